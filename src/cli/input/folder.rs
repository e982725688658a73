//! The files of a folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Purpose;
use super::format::{ARRAY_EXTENSIONS, IMAGE_EXTENSIONS, JSON_EXTENSIONS, READABLE};
use crate::cli::failure::Failure;
use crate::cli::output::printable;

/// What Windows leaves in a folder of images. Other systems hide theirs behind a dot.
const LITTER: [&str; 2] = ["thumbs.db", "desktop.ini"];

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

pub struct Listed {
    pub path: PathBuf,
    /// Beside images or JSON, a table or an array may only describe them. It counts if it reads as patterns.
    pub may_be_description: bool,
}

/// The files to read directly in a folder, in the order in which a file manager lists them.
pub fn files(folder: &Path, purpose: Purpose) -> Result<Vec<Listed>, Failure> {
    let listing = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(|error| Failure::at(folder.display(), error))?;
    paths.retain(|path| !name(path).starts_with('.') && !LITTER.contains(&&*name(path)));
    paths.sort_by_cached_key(|path| (natural_order(&name(path)), path.clone()));
    let is_a = |path: &PathBuf, extensions: &[&str]| has_extension(path, extensions) && !path.is_dir();
    let is_image_or_json = |path: &PathBuf| is_a(path, &IMAGE_EXTENSIONS) || is_a(path, &JSON_EXTENSIONS);
    let has_images_or_json = paths.iter().any(is_image_or_json);
    let is_description =
        |path: &PathBuf| name(path).starts_with("readme") || (has_images_or_json && name(path).starts_with("labels."));
    let (mut files, others): (Vec<_>, Vec<_>) = paths
        .into_iter()
        .partition(|path| is_image_or_json(path) || (is_a(path, &ARRAY_EXTENSIONS) && !is_description(path)));
    if files.is_empty() {
        let found = others.first().map(|other| format!(", only the likes of {}", other.display())).unwrap_or_default();
        return Err(Failure::at(
            folder.display(),
            format!("no file directly in this folder can be read{found}. {READABLE}"),
        ));
    }
    note_skipped("descriptions, subfolders and files of other kinds are not read", &others);
    if purpose != Purpose::Cues {
        note_skipped("a name is an id, so one image of each name is taught", &remove_namesakes(&mut files));
    }
    let listed = |path| Listed { may_be_description: has_images_or_json && !is_image_or_json(&path), path };
    Ok(files.into_iter().map(listed).collect())
}

/// Takes out the files whose id an image has too. A PNG keeps its id, because it is lossless, and else the first image.
fn remove_namesakes(files: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let mut owners = HashMap::new();
    for extensions in [&["png"][..], &IMAGE_EXTENSIONS] {
        for image in files.iter().filter(|path| has_extension(path, extensions)) {
            owners.entry(image.with_extension("")).or_insert_with(|| image.clone());
        }
    }
    let is_namesake = |path: &mut PathBuf| {
        !has_extension(path, &JSON_EXTENSIONS) && owners.get(&path.with_extension("")).is_some_and(|it| it != path)
    };
    files.extract_if(.., is_namesake).collect()
}

fn note_skipped(rule: &str, skipped: &[PathBuf]) {
    if let Some(example) = skipped.first() {
        eprintln!("note: {rule}; skipped {}, such as {}", skipped.len(), printable(&example.to_string_lossy()));
    }
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Puts 2.png before 10.png, which matters because later pairs fade earlier ones.
fn natural_order(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padding = |run: &[u8]| if run[0].is_ascii_digit() { 20usize.saturating_sub(run.len()) } else { 0 };
    runs.flat_map(|run| std::iter::repeat_n(b'0', padding(run)).chain(run.iter().copied())).collect()
}

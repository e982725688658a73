//! The files of a folder.

use std::path::{Path, PathBuf};

use super::format::{ARRAY_EXTENSIONS, IMAGE_EXTENSIONS, JSON_EXTENSIONS, READABLE};
use crate::cli::failure::Failure;
use crate::cli::output::printable;

/// What Windows leaves in a folder of images. Other systems hide theirs behind a dot.
const LITTER: [&str; 2] = ["thumbs.db", "desktop.ini"];

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

/// The files to read directly in a folder, in the order in which a file manager lists them.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let listing = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(|error| Failure::at(folder.display(), error))?;
    paths.retain(|path| !name(path).starts_with('.') && !LITTER.contains(&&*name(path)));
    paths.sort_by_cached_key(|path| (natural_order(&name(path)), path.clone()));
    let is_a = |path: &PathBuf, extensions: &[&str]| has_extension(path, extensions) && !path.is_dir();
    let is_image_or_json = |path: &PathBuf| is_a(path, &IMAGE_EXTENSIONS) || is_a(path, &JSON_EXTENSIONS);
    // Beside images or JSON, a .txt or .csv file is more often a description of them than a pattern.
    let ((files, others), rule): ((Vec<_>, Vec<_>), _) = if paths.iter().any(is_image_or_json) {
        (
            paths.into_iter().partition(is_image_or_json),
            "only this folder's JPEG, PNG, BMP, PNM and JSON files are read",
        )
    } else {
        let is_array = |path: &PathBuf| is_a(path, &ARRAY_EXTENSIONS) && !name(path).starts_with("readme");
        (paths.into_iter().partition(is_array), "only this folder's tables, text grids and .npy files are read")
    };
    let example = others.first().map(|other| other.to_string_lossy());
    if files.is_empty() {
        let found = example.map(|example| format!(", only the likes of {example}")).unwrap_or_default();
        return Err(Failure::at(
            folder.display(),
            format!("no file directly in this folder can be read{found}. {READABLE}"),
        ));
    }
    if let Some(example) = example {
        eprintln!("note: {rule}; skipped {}, such as {}", others.len(), printable(&example));
    }
    Ok(files)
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

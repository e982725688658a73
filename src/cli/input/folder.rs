//! The files of a folder.

use std::path::{Path, PathBuf};

use crate::cli::failure::Failure;
use crate::cli::output::printable;

const READABLE: [&str; 4] = ["png", "json", "jsonl", "ndjson"];
/// What Windows leaves in a folder of images. Other systems hide theirs behind a dot.
const LITTER: [&str; 2] = ["thumbs.db", "desktop.ini"];

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

/// The images and JSON files directly in a folder, in the order in which a file manager lists them.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let listing = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(|error| Failure::at(folder.display(), error))?;
    paths.retain(|path| !name(path).starts_with('.') && !LITTER.contains(&&*name(path)));
    paths.sort_by_cached_key(|path| (natural_order(&name(path)), path.clone()));
    let (files, others): (Vec<_>, Vec<_>) =
        paths.into_iter().partition(|path| has_extension(path, &READABLE) && !path.is_dir());
    if files.is_empty() {
        return Err(Failure::at(folder.display(), "there is no .png, .json or .jsonl file directly in this folder"));
    }
    if let Some(other) = others.first() {
        let (skipped, example) = (others.len(), printable(&other.to_string_lossy()));
        eprintln!("note: only .png, .json and .jsonl files are read; skipped {skipped}, such as {example}");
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

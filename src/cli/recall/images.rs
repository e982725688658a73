//! Saving what was recalled as PNG images.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::cli::failure::Failure;
use crate::cli::input::{Entry, has_extension};
use crate::cli::picture::Picture;
use crate::cli::png;
use crate::memory::{LayerSettings, RecallReply, Settings};

/// The files still to write, one for each cue.
pub struct Images<'a> {
    files: std::vec::IntoIter<PathBuf>,
    scale: u32,
    settings: &'a Settings,
}

impl<'a> Images<'a> {
    /// In a folder, an image is named after its cue's file or else its number: an id is not safe as a file name.
    pub fn plan(path: &Path, scale: u32, cues: &[Entry], settings: &'a Settings) -> Result<Self, Failure> {
        let refuse = |reason: String| Err(Failure::at("--png", reason));
        if let Some(layer) = cues.iter().map(|cue| recalled_layer(cue, settings)).find(|it| !it.kind.is_pattern()) {
            return refuse(format!("only a pattern makes an image, but the recalled layer is {}", layer.kind));
        }
        let is_file = has_extension(path, &["png"]);
        if is_file && cues.len() > 1 {
            return refuse(format!("there are {} cues, so name a folder", cues.len()));
        }
        let file = |(index, cue): (usize, &Entry)| match (cue.whole_file(), &cue.fields.id) {
            _ if is_file => path.to_owned(),
            (Some(_), Some(stem)) => path.join(format!("{stem}.png")),
            _ => path.join(format!("{}.png", index + 1)),
        };
        let files: Vec<PathBuf> = cues.iter().enumerate().map(file).collect();
        let inputs: HashSet<PathBuf> = cues.iter().filter_map(|cue| cue.whole_file()?.canonicalize().ok()).collect();
        let mut taken = HashSet::new();
        for file in &files {
            if file.canonicalize().is_ok_and(|file| inputs.contains(&file)) {
                return refuse(format!("{} is one of the cues, and would be overwritten", file.display()));
            }
            if !taken.insert(file) {
                return refuse(format!("two cues would both be saved as {}", file.display()));
            }
        }
        if !is_file {
            std::fs::create_dir_all(path).map_err(|error| Failure::cannot_write(path, error))?;
        }
        Ok(Self { files: files.into_iter(), scale, settings })
    }

    pub fn save_next(&mut self, cue: &Entry, result: &RecallReply) -> Result<(), Failure> {
        let file = self.files.next().expect("each cue has a file");
        let layer = recalled_layer(cue, self.settings);
        let value = if recalls_y(cue, self.settings) { &result.y } else { &result.x };
        let picture = value.as_ref().and_then(|value| Picture::of(value, layer));
        let picture = picture.ok_or_else(|| Failure::cannot_write(&file, "no pattern was recalled"))?;
        png::write(&file, &picture, layer.kind, self.scale).map_err(|error| Failure::cannot_write(&file, error))
    }
}

fn recalls_y(cue: &Entry, settings: &Settings) -> bool {
    cue.fields.x.is_some() && settings.y.is_some()
}

fn recalled_layer<'a>(cue: &Entry, settings: &'a Settings) -> &'a LayerSettings {
    settings.y.as_ref().filter(|_| recalls_y(cue, settings)).unwrap_or(&settings.x)
}

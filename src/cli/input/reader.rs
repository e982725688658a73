//! Opens each file, and hands it to the reader of its format.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::folder::Listed;
use super::format::Format;
use super::source::{Source, is_standard_input};
use super::table::{self, TableOptions};
use super::{Input, Origin, Place, Side, folder, has_extension, idx, image, json, npy};
use crate::cli::failure::Failure;
use crate::cli::output::progress;
use crate::cli::picture::share;
use crate::layers::Takes;
use crate::memory::{LayerSettings, Settings};

/// Enough of a file to tell its format.
const HEAD_BYTES: u64 = 16 << 10;
/// A decoded photograph can take hundreds of megabytes, so not every core gets one.
const FILES_AT_ONCE: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Pairs,
    /// Teaching, with each `x` and its `y` in different files.
    HalvesOfPairs,
    /// Only a cue may have unknown units.
    Cues,
}

#[derive(clap::Args)]
pub struct ReadOptions {
    /// Turn on what is darker than this in an image laid on white, such as 50% [default: each picture's own threshold]
    #[arg(long, value_name = "BRIGHTNESS", value_parser = share)]
    cut: Option<f64>,
    #[command(flatten)]
    table: TableOptions,
}

pub struct Reader<'a> {
    pub(super) settings: &'a Settings,
    /// What an image, a pattern or a bare value is taken to be.
    pub(super) side: Side,
    /// The layer of that side.
    pub(super) layer: &'a LayerSettings,
    pub(super) purpose: Purpose,
    pub(super) cut: Option<f64>,
    pub(super) table: &'a TableOptions,
}

impl<'a> Reader<'a> {
    pub fn new(
        settings: &'a Settings,
        side: Side,
        purpose: Purpose,
        options: &'a ReadOptions,
    ) -> Result<Self, Failure> {
        Ok(Self { settings, side, layer: side.layer(settings)?, purpose, cut: options.cut, table: &options.table })
    }

    /// No path means standard input.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Input, Failure> {
        if paths.is_empty() && io::stdin().is_terminal() {
            return Err(Failure::input("name a file or folder, give --x, or pipe JSON in"));
        }
        let named = |path: &Path| Listed { path: path.into(), may_be_description: false };
        let mut files = if paths.is_empty() { vec![named(Path::new("-"))] } else { Vec::new() };
        for path in paths {
            files.extend(if path.is_dir() { folder::files(path, self.purpose)? } else { vec![named(path)] });
        }
        // A spinner would draw over what is being typed.
        let is_piped = files.iter().any(|file| is_standard_input(&file.path));
        let bar = if is_piped { ProgressBar::hidden() } else { progress("reading", files.len()) };
        let mut input = Input::default();
        for files in files.chunks(if is_piped { 1 } else { FILES_AT_ONCE }) {
            for file in files.par_iter().map(|file| self.read_listed(file)).collect::<Vec<_>>() {
                input.append(file?);
                bar.inc(1);
            }
        }
        if input.entries.is_empty() {
            return Err(Failure::input("the input is empty: it holds no pair or cue"));
        }
        Ok(input)
    }

    fn read_listed(&self, Listed { path, may_be_description }: &Listed) -> Result<Input, Failure> {
        if !may_be_description {
            return self.read_file(path);
        }
        // Any description would pass for a list of texts.
        let patterns = (self.layer.kind.takes() != Takes::Text).then(|| self.read_file(path).ok()).flatten();
        Ok(patterns.filter(|input| !input.entries.is_empty()).unwrap_or_else(|| {
            let (mut skipped, file) = (Input::default(), Place { source: path.to_string_lossy().into(), line: None });
            skipped.notes.add(&file, "skipped, as no pattern of the layer; to have it read, name it");
            skipped
        }))
    }

    fn read_file(&self, path: &Path) -> Result<Input, Failure> {
        let source = Source::open(path)?;
        let file = Place { source: source.name.clone(), line: None };
        // What is packed in digits.csv.gz goes by the name digits.csv.
        let name = &if has_extension(path, &["gz"]) { path.with_extension("") } else { path.into() };
        let (format, bytes) = load(source, name, self.layer).map_err(|fault| Failure::at(&file, fault))?;
        let mut input = match format {
            Format::Json => json::read(&decode(&bytes, &file)?, &file, self)?,
            Format::Lines => table::read(&decode(&bytes, &file)?, name, &file, self)?,
            Format::Npy => npy::read(&bytes, &file, self)?,
            Format::Idx => idx::read(&bytes, &file, self)?,
            Format::Image(format) => image::read(&bytes, format, &file, self).map_err(|it| Failure::at(&file, it))?,
        };
        name_after_file(&mut input, name, path);
        Ok(input)
    }
}

/// A file of another kind, or one that is too large, is refused before the rest of it is read.
fn load(source: Source, path: &Path, layer: &LayerSettings) -> Result<(Format, Vec<u8>), Box<dyn std::error::Error>> {
    let Source { mut stream, mut length, .. } = source;
    let mut bytes = Vec::new();
    stream.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes)?;
    let is_packed = bytes.starts_with(b"\x1f\x8b");
    let fault = |error: io::Error| match is_packed {
        true => format!("this .gz archive is cut short or damaged ({error}): copy or download it again"),
        false => error.to_string(),
    };
    if is_packed {
        let packed = io::Cursor::new(std::mem::take(&mut bytes)).chain(stream);
        (stream, length) = (Box::new(MultiGzDecoder::new(packed)), 0);
        stream.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes).map_err(fault)?;
    }
    let format = Format::of(path, &bytes, layer.kind.takes() == Takes::Text)?;
    let most = format.most_bytes();
    // Asking a terminal for more after its end would wait for a second Ctrl-D.
    if bytes.len() as u64 == HEAD_BYTES && length <= most {
        bytes.reserve(length as usize);
        stream.take(most).read_to_end(&mut bytes).map_err(fault)?;
    }
    if length.max(bytes.len() as u64) > most {
        return Err(format!("this is larger than the limit of {} MiB a file: split it", most >> 20).into());
    }
    Ok((format, bytes))
}

fn decode<'a>(bytes: &'a [u8], file: &Place) -> Result<Cow<'a, str>, Failure> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed && let Some(at) = text.find(char::REPLACEMENT_CHARACTER) {
        let line = 1 + text[..at].matches('\n').count();
        return Err(Failure::at(file.on_line(line), "this text is not UTF-8: save it as UTF-8"));
    }
    Ok(text)
}

/// Gives the patterns that have no id of their own the file's name, with a number if there are several.
fn name_after_file(input: &mut Input, name: &Path, path: &Path) {
    let stem = name.file_stem().filter(|_| !is_standard_input(path)).map(|stem| stem.to_string_lossy());
    let is_alone = input.entries.len() == 1;
    for (index, entry) in input.entries.iter_mut().enumerate().filter(|(_, it)| it.origin == Origin::Numbered) {
        if is_alone {
            entry.fields.id = stem.as_deref().map(String::from);
            (entry.origin, entry.place.line) = (Origin::WholeFile(path.into()), None);
        } else {
            entry.fields.id = stem.as_ref().map(|stem| format!("{stem}-{}", index + 1));
        }
    }
}

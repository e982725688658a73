//! Pairs and cues, from options, files, folders and standard input.

mod folder;
mod json;

pub use folder::has_extension;

use std::fmt;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::ProgressBar;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::failure::Failure;
use super::output::progress;
use super::png;
use crate::client;
use crate::memory::{Kind, LayerSettings, Payload, Settings, Value, from_json};

/// Well within a server's default limit on a body.
const BATCH_BYTES: usize = 16 << 20;
/// The most that one number takes in JSON.
const NUMBER_BYTES: usize = 25;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Side {
    X,
    Y,
}

impl Side {
    pub fn layer(self, settings: &Settings) -> Result<&LayerSettings, Failure> {
        match self {
            Self::X => Ok(&settings.x),
            Self::Y => settings.y.as_ref().ok_or(Failure::input("this memory is auto-associative: it has no y")),
        }
    }
}

/// Where an entry was written.
#[derive(Debug, Clone)]
pub struct Place {
    source: Arc<str>,
    line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.source)?;
        self.line.map_or(Ok(()), |line| write!(formatter, ":{line}"))
    }
}

/// A pair or a cue. A file of pairs serves as cues too.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    pub x: Option<Value>,
    pub y: Option<Value>,
    pub id: Option<String>,
    pub payload: Option<Payload>,
    pub beta: Option<f64>,
}

impl Fields {
    fn of(side: Side, value: Value) -> Self {
        let mut fields = Self::default();
        *fields.side(side) = Some(value);
        fields
    }

    pub fn side(&mut self, side: Side) -> &mut Option<Value> {
        match side {
            Side::X => &mut self.x,
            Side::Y => &mut self.y,
        }
    }

    /// About the size of its JSON.
    fn bytes(&self) -> usize {
        let size = |value: &Value| match value {
            Value::Array { cells, .. } => cells.len() * NUMBER_BYTES,
            _ => serde_json::to_vec(value).map_or(0, |json| json.len()),
        };
        self.x.iter().chain(&self.y).map(size).sum::<usize>() + self.payload.as_ref().map_or(0, |json| json.get().len())
    }
}

#[derive(Debug)]
pub struct Entry {
    pub place: Place,
    pub fields: Fields,
    /// The file, if the entry is an image. Its name without the extension is then the `id`.
    pub image: Option<PathBuf>,
}

/// Everything that was read, in its order.
#[derive(Debug, Default)]
pub struct Input {
    pub entries: Vec<Entry>,
    /// The files that held a whole request.
    requests: Vec<json::Request>,
}

impl Input {
    /// An image or a bare value is taken to be `side`. No path means standard input.
    pub fn read(paths: &[PathBuf], side: Side, settings: &Settings) -> Result<Self, Failure> {
        if paths.is_empty() && io::stdin().is_terminal() {
            return Err(Failure::input("name a file or folder, give --x, or pipe JSON in"));
        }
        let (mut input, layer) = (Self::default(), side.layer(settings)?);
        let standard_input = [PathBuf::from("-")];
        for path in if paths.is_empty() { &standard_input } else { paths } {
            let files = if path.is_dir() { folder::files(path)? } else { vec![path.clone()] };
            // A spinner would draw over what is being typed.
            let bar = if path == Path::new("-") { ProgressBar::hidden() } else { progress("reading", files.len()) };
            bar.wrap_iter(files.iter()).try_for_each(|file| input.read_file(file, side, layer))?;
        }
        if input.entries.is_empty() {
            return Err(Failure::input("the input is empty: it holds no pair or cue"));
        }
        Ok(input)
    }

    /// The values of `--x` and `--y`: text as it is typed, and anything else as JSON.
    pub fn typed(x: Option<&str>, y: Option<&str>, settings: &Settings) -> Result<Self, Failure> {
        let mut fields = Fields::default();
        for (side, option, text) in [(Side::X, "--x", x), (Side::Y, "--y", y)] {
            let Some(text) = text else { continue };
            *fields.side(side) = Some(match side.layer(settings)?.kind {
                Kind::Text => text.into(),
                _ => from_json(text.as_bytes()).map_err(|error| Failure::at(option, error))?,
            });
        }
        let place = Place { source: "the command line".into(), line: None };
        Ok(Self { entries: vec![Entry { place, fields, image: None }], requests: Vec::new() })
    }

    fn read_file(&mut self, path: &Path, side: Side, layer: &LayerSettings) -> Result<(), Failure> {
        let (source, bytes) = read_bytes(path)?;
        if !bytes.starts_with(png::SIGNATURE) && !has_extension(path, &["png"]) {
            return json::read(self, source, &bytes, side);
        }
        let value = png::read(&bytes, layer).map_err(|fault| Failure::at(&source, fault))?;
        let stem = path.file_stem().filter(|_| path != Path::new("-"));
        let fields = Fields { id: stem.map(|stem| stem.to_string_lossy().into()), ..Fields::of(side, value) };
        self.entries.push(Entry { place: Place { source, line: None }, fields, image: Some(path.into()) });
        Ok(())
    }

    /// The options of the files that held a whole request with this list, as a request with the list empty.
    pub fn options<T: DeserializeOwned + Default + PartialEq>(&self, list: &str) -> Result<T, Failure> {
        let mut found = None;
        for request in self.requests.iter().filter(|request| request.list == list) {
            let options = from_json(&request.options).map_err(|error| Failure::at(&request.place, error))?;
            if found.as_ref().is_some_and(|earlier| *earlier != options) {
                return Err(Failure::at(&request.place, "its options differ from an earlier request's: send it alone"));
            }
            found = Some(options);
        }
        Ok(found.unwrap_or_default())
    }

    /// Runs of at most `most` entries, each small enough for one request.
    pub fn batches(&self, most: usize) -> Vec<&[Entry]> {
        let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0);
        for (end, entry) in self.entries.iter().enumerate() {
            bytes += entry.fields.bytes();
            if end + 1 - start == most || bytes >= BATCH_BYTES || end + 1 == self.entries.len() {
                batches.push(&self.entries[start..=end]);
                (start, bytes) = (end + 1, 0);
            }
        }
        batches
    }
}

/// A name for messages, and the contents, of a file or of `-`.
pub fn read_bytes(path: &Path) -> Result<(Arc<str>, Vec<u8>), Failure> {
    let (source, bytes): (Arc<str>, _) = if path == Path::new("-") {
        let mut bytes = Vec::new();
        ("standard input".into(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
    } else {
        (path.to_string_lossy().into(), std::fs::read(path))
    };
    let bytes = bytes.map_err(|error| Failure::at(&source, error))?;
    Ok((source, bytes))
}

/// Turns a refusal's pointer, such as `/pairs/3/x`, into the file and line of that entry.
pub fn locate(batch: &[Entry], pointer: &str, detail: &str) -> Option<Failure> {
    let mut parts = pointer.splitn(4, '/').skip(1);
    parts.next().filter(|list| json::LISTS.contains(list))?;
    let entry = batch.get(parts.next()?.parse::<usize>().ok()?)?;
    Some(match parts.next() {
        Some(field) => Failure::at(&entry.place, format!("/{field}: {detail}")),
        None => Failure::at(&entry.place, detail),
    })
}

/// Why the server refused a batch, in terms of what the user gave.
pub fn refusal(batch: &[Entry], error: &client::Error) -> Failure {
    match error {
        client::Error::Problem(client::Problem { pointer: Some(pointer), detail, .. })
            if json::LISTS.iter().any(|list| pointer.split('/').nth(1) == Some(list)) =>
        {
            locate(batch, pointer, detail).unwrap_or_else(|| Failure::input(detail))
        }
        _ => Failure::of_options(error),
    }
}

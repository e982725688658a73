//! One pair or cue, and where it was written.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::cli::failure::Failure;
use crate::memory::{Cells, LayerSettings, Payload, Settings, Value};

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
    pub(super) source: Arc<str>,
    /// In a `.npy` file, the number of the pattern.
    pub(super) line: Option<usize>,
}

impl Place {
    pub(super) fn on_line(&self, line: usize) -> Self {
        Self { source: self.source.clone(), line: Some(line) }
    }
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
    #[serde(default, deserialize_with = "text_or_whole_number")]
    pub id: Option<String>,
    pub payload: Option<Payload>,
    pub beta: Option<f64>,
}

impl Fields {
    pub(super) fn of(side: Side, value: Value) -> Self {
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
    pub(super) fn bytes(&self) -> usize {
        let size = |value: &Value| match value {
            Value::Array { cells: Cells::Small(cells), .. } => cells.len() * "null,".len(),
            Value::Array { cells, .. } => cells.len() * NUMBER_BYTES,
            _ => serde_json::to_vec(value).map_or(0, |json| json.len()),
        };
        self.x.iter().chain(&self.y).map(size).sum::<usize>() + self.payload.as_ref().map_or(0, |json| json.get().len())
    }
}

fn text_or_whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Null => Ok(None),
        serde_json::Value::String(text) => Ok(Some(text)),
        serde_json::Value::Number(number) if !number.is_f64() => Ok(Some(number.to_string())),
        _ => Err(D::Error::custom("an id is a string or a whole number")),
    }
}

#[derive(Debug)]
pub struct Entry {
    pub place: Place,
    pub fields: Fields,
    pub origin: Origin,
    /// For a cue whose transparent pixels became unknown units: the same image as `train` reads it.
    pub as_taught: Option<Value>,
}

impl Entry {
    pub(super) fn new(place: Place, fields: Fields) -> Self {
        Self { place, fields, origin: Origin::Written, as_taught: None }
    }

    /// The file, if the entry is all that it holds.
    pub fn whole_file(&self) -> Option<&PathBuf> {
        match &self.origin {
            Origin::WholeFile(path) => Some(path),
            Origin::Written | Origin::Numbered => None,
        }
    }
}

/// Where an entry's id comes from.
#[derive(Debug, PartialEq)]
pub enum Origin {
    /// The user wrote it, or there is none.
    Written,
    /// It is the name, without the extension, of the image or other file that holds just this pattern.
    WholeFile(PathBuf),
    /// It is the name of a file of several patterns, with this one's number.
    Numbered,
}

//! Pairs and cues, from options, files, folders and standard input.

mod entry;
mod folder;
mod format;
mod grid;
mod idx;
mod image;
mod json;
mod json_fault;
mod json_names;
mod levels;
mod notes;
mod npy;
mod reader;
mod source;
mod table;
mod threshold;

pub use entry::{Entry, Fields, Origin, Place, Side};
pub use folder::has_extension;
pub use reader::{Purpose, ReadOptions, Reader};
pub use source::read_bytes;

use serde::de::DeserializeOwned;

use super::failure::Failure;
use crate::client;
use crate::layers::Takes;
use crate::memory::{Settings, from_json};
use notes::Notes;

/// Well within a server's default limit on a body.
const BATCH_BYTES: usize = 16 << 20;

/// Everything that was read, in its order.
#[derive(Debug, Default)]
pub struct Input {
    pub entries: Vec<Entry>,
    pub notes: Notes,
    /// The files that held a whole request.
    requests: Vec<json::Request>,
}

impl Input {
    /// The values of `--x` and `--y`: text as it is typed, and anything else as JSON.
    pub fn typed(x: Option<&str>, y: Option<&str>, settings: &Settings, purpose: Purpose) -> Result<Self, Failure> {
        let mut fields = Fields::default();
        for (side, option, text) in [(Side::X, "--x", x), (Side::Y, "--y", y)] {
            let Some(text) = text else { continue };
            *fields.side(side) = Some(match side.layer(settings)?.kind.takes() {
                Takes::Text => text.into(),
                _ => from_json(text.as_bytes()).map_err(|error| Failure::at(option, error))?,
            });
        }
        let place = Place { source: "the command line".into(), line: None };
        let mut input = Self { entries: vec![Entry::new(place, fields)], ..Self::default() };
        json::respell(&mut input, settings, purpose);
        Ok(input)
    }

    fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.notes.append(other.notes);
        self.requests.extend(other.requests);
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

/// The start of a user's text, in quotes, for a message.
fn quoted(text: &str) -> String {
    let start: String = text.chars().take(40).collect();
    format!("\"{start}{}\"", if start.len() < text.len() { "…" } else { "" })
}

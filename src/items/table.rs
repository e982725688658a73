//! Rows of items.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use twox_hash::XxHash3_64;

use super::History;
use crate::api::{Payload, Value};
use crate::error::{Error, ErrorKind, Result};
use crate::layers::{Column, Layer};
use crate::models::{Pair, Side};

/// A slot of a record takes as much RAM in a reply as this many numbers do.
const SLOT_VALUES: usize = 16;

/// Seeded afresh in each process, so that no set of ids is slow everywhere.
pub(super) fn hash(bytes: &[u8]) -> u64 {
    static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));
    XxHash3_64::oneshot_with_seed(*SEED, bytes)
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub id: Arc<str>,
    pub payload: Option<Payload>,
    /// Rises with each item taught, so that a page cursor outlives changes.
    pub serial: u64,
    pub history: History,
    /// What its id, texts, records and payload add to a reply, in values.
    pub reply_values: u32,
    /// The bytes that JSON's escapes add to its id and texts.
    escapes: u32,
    pub(super) id_hash: u64,
    pub(super) x_hash: u64,
}

/// Rows of items, with no index.
#[derive(Debug, Clone)]
pub struct Table {
    pub x: Column,
    pub y: Option<Column>,
    pub entries: Vec<Entry>,
    /// −∞ in an empty slot.
    pub stamps: Vec<f64>,
}

impl Table {
    pub fn new(x: Layer, y: Option<Layer>) -> Self {
        Self { x: Column::new(x), y: y.map(Column::new), entries: Vec::new(), stamps: Vec::new() }
    }

    /// A table with the same layers and no rows.
    pub fn emptied(&self) -> Self {
        Self::new(self.x.layer, self.y.as_ref().map(|y| y.layer))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn column(&self, side: Side) -> &Column {
        if side == Side::X { &self.x } else { self.y.as_ref().unwrap_or(&self.x) }
    }

    /// Checks a pair and appends it, with no history, and a serial and stamp of 0. After an error the table is unusable.
    pub fn push(
        &mut self,
        id: Arc<str>,
        x: &Value,
        y: Option<&Value>,
        payload: Option<Payload>,
        text_bytes: usize,
    ) -> Result<()> {
        if !(1..=256).contains(&id.len()) {
            return Err(Error::invalid(format!("the id has {} bytes, but must have 1 to 256", id.len())).at("id"));
        }
        if let Some(bytes) = payload.as_ref().map(|payload| payload.get().len()).filter(|&bytes| bytes > text_bytes) {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!("the payload has {bytes} bytes; the limit is {text_bytes}"),
            )
            .at("payload"));
        }
        self.x.push(x, text_bytes).map_err(|error| error.at("x"))?;
        match (&mut self.y, y) {
            (Some(column), Some(y)) => column.push(y, text_bytes),
            (None, None) => Ok(()),
            (Some(_), None) => Err(Error::invalid("`y` is missing, but this memory pairs each x with a y")),
            (None, Some(_)) => Err(no_y_layer()),
        }
        .map_err(|error| error.at("y"))?;
        let (id_hash, x_hash) = (hash(id.as_bytes()), self.x.with_identity(self.len(), hash));
        let (mut bytes, mut escapes, mut slots) = (id.len(), escape_bytes(&id), 0);
        for (column, value) in [(&self.x, x)].into_iter().chain(self.y.as_ref().zip(y)) {
            bytes += column.text(self.entries.len()).len();
            match value {
                Value::Text(text) => escapes += escape_bytes(text),
                Value::Record(record) => slots += record.len(),
                _ => {}
            }
        }
        bytes += escapes + payload.as_ref().map_or(0, |payload| payload.get().len());
        let [reply_values, escapes] =
            [bytes / 8 + SLOT_VALUES * slots, escapes].map(|count| count.try_into().unwrap_or(u32::MAX));
        let history = History::default();
        self.entries.push(Entry { id, payload, serial: 0, history, reply_values, escapes, id_hash, x_hash });
        self.stamps.push(0.0);
        Ok(())
    }

    pub fn push_from(&mut self, other: &Self, row: usize) {
        self.x.push_from(&other.x, row);
        if let (Some(y), Some(theirs)) = (&mut self.y, &other.y) {
            y.push_from(theirs, row);
        }
        self.entries.push(other.entries[row].clone());
        self.stamps.push(other.stamps[row]);
    }

    /// A table of these rows, in this order.
    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        let mut table = self.emptied();
        rows.for_each(|row| table.push_from(self, row));
        table
    }

    pub fn pair(&self, row: usize, clock: f64) -> Pair<'_> {
        Pair {
            x: self.x.codes.row(row),
            y: self.column(Side::Y).codes.row(row),
            retention: (self.stamps[row] - clock).exp2(),
        }
    }

    pub fn same_value(&self, side: Side, row: usize, other: &Self, other_row: usize) -> bool {
        self.column(side)
            .with_identity(row, |ours| other.column(side).with_identity(other_row, |theirs| ours == theirs))
    }

    /// The room that a row takes, with its share of the indexes. Escapes count, so that a snapshot is little larger
    /// than its memory. Its few times are left out, so that teaching an item again is never growth.
    pub fn bytes(&self, row: usize) -> usize {
        let Entry { id, payload, escapes, .. } = &self.entries[row];
        let written = id.len() + *escapes as usize + payload.as_ref().map_or(0, |payload| payload.get().len());
        let own = size_of::<Entry>() + 48 + written;
        own + self.x.bytes(row) + self.y.as_ref().map_or(0, |y| y.bytes(row))
    }
}

fn escape_bytes(text: &str) -> usize {
    let extra = |byte: u8| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 1,
        ..b' ' => 5,
        _ => 0,
    };
    text.bytes().map(extra).sum()
}

pub fn no_y_layer() -> Error {
    Error::invalid("this memory is auto-associative and takes only `x`: create it with a `y` layer to store pairs")
}

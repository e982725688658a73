//! Writes a [`Value`], for any serializer, and whole replies as JSON.

use std::cell::Cell;
use std::io::{self, Write};
use std::sync::LazyLock;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::ser::Formatter;

use super::{Cells, Value};
use crate::flag::with_flag;

thread_local! {
    /// Set within [`to_json`], which prints a pattern five times as fast if it gets all the cells at once. serde hands
    /// over only bytes that way, and any other serializer would print those as unsigned, so the others must not get them.
    static CELLS_AS_BYTES: Cell<bool> = const { Cell::new(false) };
}

/// The same bytes as `serde_json::to_vec`, for a value that has no byte strings of its own.
pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(1024);
    let mut serializer = serde_json::Serializer::with_formatter(&mut json, BytesAsCells);
    with_flag(&CELLS_AS_BYTES, || value.serialize(&mut serializer)).expect("replies have only strings for keys");
    json
}

struct BytesAsCells;

impl Formatter for BytesAsCells {
    fn write_byte_array<W: Write + ?Sized>(&mut self, writer: &mut W, cells: &[u8]) -> io::Result<()> {
        const CHUNK: usize = 64;
        /// Each cell's text after a comma, with its length in the last byte.
        static TEXTS: LazyLock<[[u8; 8]; 256]> = LazyLock::new(|| {
            std::array::from_fn(|byte| {
                let text = if byte as i8 == Cells::UNKNOWN { ",null".into() } else { format!(",{}", byte as i8) };
                std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(text.len() as u8))
            })
        });
        let (texts, mut text, mut start) = (&*TEXTS, [0; 8 * CHUNK], 1);
        writer.write_all(b"[")?;
        for cells in cells.chunks(CHUNK) {
            let mut end = 0;
            for entry in cells.iter().map(|&cell| &texts[usize::from(cell)]) {
                text[end..][..8].copy_from_slice(entry);
                end += usize::from(entry[7]);
            }
            writer.write_all(&text[std::mem::take(&mut start)..end])?;
        }
        writer.write_all(b"]")
    }
}

/// Cells, flat or as rows that are each printed through `print`.
struct Printed<'a, T, F> {
    cells: &'a [T],
    width: Option<usize>,
    print: F,
}

impl<'a, T, P: Serialize, F: Copy + Fn(&'a [T]) -> P> Serialize for Printed<'a, T, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.width {
            None => (self.print)(self.cells).serialize(serializer),
            Some(width) => serializer.collect_seq(self.cells.chunks(width.max(1)).map(self.print)),
        }
    }
}

struct Small<'a>(&'a [i8]);

impl Serialize for Small<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if CELLS_AS_BYTES.get() {
            return serializer.serialize_bytes(bytemuck::cast_slice(self.0));
        }
        serializer.collect_seq(self.0.iter().map(|&cell| (cell != Cells::UNKNOWN).then_some(cell)))
    }
}

struct Numbers<'a>(&'a [f64]);

impl Serialize for Numbers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().copied().map(Number))
    }
}

/// A whole number prints without a fraction.
struct Number(f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as i32;
        if f64::from(whole) == self.0 { serializer.serialize_i32(whole) } else { serializer.serialize_f64(self.0) }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            &Self::Array { ref cells, width } => match cells {
                Cells::Small(cells) => Printed { cells, width, print: Small }.serialize(serializer),
                Cells::Numbers(cells) => Printed { cells, width, print: Numbers }.serialize(serializer),
                Cells::Flags(cells) => Printed { cells, width, print: std::convert::identity }.serialize(serializer),
            },
            Self::Rows(rows) => rows.serialize(serializer),
            Self::On(units) => {
                let mut map = serializer.serialize_map(Some(1))?;
                map.serialize_entry("on", units)?;
                map.end()
            }
            Self::Text(text) => text.serialize(serializer),
            Self::Record(slots) => slots.serialize(serializer),
        }
    }
}

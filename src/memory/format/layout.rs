//! Where each item lies in a file, so that a store can erase it in place.

use std::ops::Range;

use super::{VERSION, is_blank};
use crate::tensors::Encoded;

#[derive(Clone)]
pub struct Layout {
    /// By ascending serial.
    items: Vec<Place>,
    /// For `x` and `y`, if they are there: where the tensor starts, and the bytes of a row.
    tensors: Vec<(usize, usize)>,
    blank_bytes: usize,
}

#[derive(Clone)]
struct Place {
    serial: u64,
    row: usize,
    /// Without its line break.
    line: Range<usize>,
}

impl Layout {
    /// There is none if blanking would leave traces: in stored weights, or in the ids that format 1 names.
    pub fn of(file: &Encoded) -> Option<Self> {
        let (fields, mut tensors) = file.contents()?;
        let (items, rows) = (tensors.remove("items")?, ["x", "y"].map(|name| tensors.remove(name)));
        if fields["format"] != VERSION || tensors.keys().any(|name| name != "removed") {
            return None;
        }
        let lines = file.slice(items.clone())?.split_inclusive(|&byte| byte == b'\n');
        let count = lines.clone().count().max(1);
        let tensors: Vec<_> = rows.into_iter().flatten().map(|rows| (rows.start, rows.len() / count)).collect();
        let row_bytes: usize = tensors.iter().map(|(_, bytes)| bytes).sum();
        let (mut layout, mut start) = (Self { items: Vec::new(), tensors, blank_bytes: 0 }, items.start);
        for (row, line) in lines.enumerate() {
            if is_blank(line) {
                layout.blank_bytes += line.len() - 1 + row_bytes;
            } else {
                let digits = line.strip_prefix(br#"{"serial":"#)?.split(|&byte| byte == b',').next()?;
                let serial = serde_json::from_slice(digits).ok()?;
                layout.items.push(Place { serial, row, line: start..start + line.len() - 1 });
            }
            start += line.len();
        }
        Some(layout)
    }

    pub fn last_serial(&self) -> Option<u64> {
        self.items.last().map(|place| place.serial)
    }

    /// The bytes of the items that were blank already.
    pub fn blank_bytes(&self) -> usize {
        self.blank_bytes
    }

    /// An item's line, and its row of each tensor.
    pub fn bytes_of(&self, serial: u64) -> Option<impl Iterator<Item = Range<usize>>> {
        let Place { row, line, .. } =
            &self.items[self.items.binary_search_by_key(&serial, |place| place.serial).ok()?];
        let rows = self.tensors.iter().map(move |(start, bytes)| start + row * bytes..start + (row + 1) * bytes);
        Some(rows.chain([line.clone()]))
    }
}

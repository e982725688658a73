//! One side of a table of pairs: what users sent, and what the network sees.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sketch::Sketch;
use super::{Layer, Notation, Similarities, Totals, Wanted};
use crate::api::{Cells, Value};
use crate::error::Result;
use crate::linalg::{Overlaps, PartialPattern, Patterns, Row};
use crate::meter::spend;
use crate::tensors::damaged;

/// Passes over a pattern to judge whether a cue is a copy of it.
pub const JUDGING_PASSES: usize = 40;

/// What it takes, beside the network's code, to give a value back as it was sent.
#[derive(Debug, Clone)]
pub(super) enum Taught {
    Signs(Notation),
    Numbers {
        sent: Arc<[f64]>,
        width: Option<usize>,
    },
    /// A text, or a record as JSON, and its normal form.
    Written {
        sent: Arc<str>,
        folded: Arc<str>,
        sketch: Sketch,
    },
}

impl Taught {
    pub fn notation(&self) -> Notation {
        match *self {
            Self::Signs(notation) => notation,
            Self::Numbers { width, .. } => Notation::Numbers { width },
            Self::Written { .. } => Notation::FLAT,
        }
    }

    pub fn numbers(&self) -> &[f64] {
        if let Self::Numbers { sent, .. } = self { sent } else { &[] }
    }

    pub fn text(&self) -> &str {
        if let Self::Written { sent, .. } = self { sent } else { "" }
    }

    pub fn to_array(&self) -> Value {
        Value::Array { cells: Cells::Numbers(self.numbers().to_vec()), width: self.notation().width() }
    }
}

/// What an item's line in a snapshot says of one of its sides.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StoredValue {
    /// The value is this item's row of the side's tensor, and was written like this.
    Notation(Notation),
    /// A text or record.
    Value(Value),
}

impl StoredValue {
    pub(super) fn notation(self, layer: &Layer, row: usize) -> Result<Notation> {
        match self {
            Self::Notation(notation) if notation.width().is_none_or(|width| layer.size.is_multiple_of(width)) => {
                Ok(notation)
            }
            _ => Err(damaged(format!("the rows of item {row} do not fit its layer"))),
        }
    }
}

/// A cue that its layer has read: a vector, or else a text or record as sent and in its normal form.
pub struct EncodedCue {
    pub notation: Notation,
    vector: Option<PartialPattern>,
    pub(super) sent: String,
    pub(super) folded: String,
}

impl EncodedCue {
    /// From a padded vector in which NaN marks an unknown unit.
    pub fn of_units(units: Vec<f32>, layer: &Layer, notation: Notation) -> Self {
        Self {
            notation,
            vector: Some(PartialPattern::new(units, layer.size)),
            sent: String::new(),
            folded: String::new(),
        }
    }

    pub(super) fn of_text(sent: String, folded: String) -> Self {
        Self { notation: Notation::FLAT, vector: None, sent, folded }
    }

    pub fn vector(&self) -> &PartialPattern {
        self.vector.as_ref().expect("only texts and records have none")
    }
}

/// Rows, each with the column that it is in.
pub type Rows<'a> = [(&'a Column, usize)];

#[derive(Debug, Clone)]
pub struct Column {
    pub layer: Layer,
    /// What the network sees.
    pub codes: Patterns,
    /// What cues are compared with, where the codes are only a hash of it.
    pub(super) directions: Option<Patterns>,
    pub(super) taught: Vec<Taught>,
}

impl Column {
    pub fn new(layer: Layer) -> Self {
        let codes = if layer.is_graded { Patterns::floats } else { Patterns::bits }(layer.units.count);
        let directions = (layer.is_hashed() && layer.numbers() > 0).then(|| Patterns::floats(layer.size));
        Self { layer, codes, directions, taught: Vec::new() }
    }

    /// Checks a training value and appends it.
    pub fn push(&mut self, value: &Value, text_bytes: usize) -> Result<()> {
        self.layer.kind.behaviour().push(self, value, text_bytes)
    }

    pub(super) fn append(&mut self, code: Row, taught: Taught) {
        self.codes.push(code);
        self.taught.push(taught);
    }

    pub(super) fn append_written(&mut self, written: EncodedCue) {
        let (code, sketch) = (self.layer.code(&written), Sketch::of(&written.folded));
        self.append(
            Row::Floats(&code),
            Taught::Written { sent: written.sent.into(), folded: written.folded.into(), sketch },
        );
    }

    pub fn push_from(&mut self, other: &Self, row: usize) {
        self.append(other.codes.row(row), other.taught[row].clone());
        if let (Some(directions), Some(theirs)) = (&mut self.directions, &other.directions) {
            directions.push(theirs.row(row));
        }
    }

    fn vectors(&self) -> &Patterns {
        self.directions.as_ref().unwrap_or(&self.codes)
    }

    /// The pattern or direction that cues are compared with. Texts and records have none.
    pub fn vector(&self, row: usize) -> Option<Row<'_>> {
        (!matches!(self.taught[row], Taught::Written { .. })).then(|| self.vectors().row(row))
    }

    /// The value as it was sent.
    pub fn value(&self, row: usize) -> Value {
        self.layer.kind.behaviour().value(self, row)
    }

    /// A text, or a record as JSON. Patterns have none.
    pub fn text(&self, row: usize) -> &str {
        self.taught[row].text()
    }

    pub fn stored_value(&self, row: usize) -> StoredValue {
        match &self.taught[row] {
            Taught::Written { .. } => StoredValue::Value(self.value(row)),
            taught => StoredValue::Notation(taught.notation()),
        }
    }

    /// Hands `read` bytes that two rows share exactly when their values are equal.
    pub fn with_identity<R>(&self, row: usize, read: impl FnOnce(&[u8]) -> R) -> R {
        match &self.taught[row] {
            Taught::Signs(_) => read(self.codes.row(row).bytes()),
            Taught::Written { folded, .. } => read(folded.as_bytes()),
            Taught::Numbers { sent, .. } => {
                let without_negative_zero: Vec<f64> = sent.iter().map(|number| number + 0.0).collect();
                read(bytemuck::cast_slice(&without_negative_zero))
            }
        }
    }

    /// The room that a row takes.
    pub fn bytes(&self, row: usize) -> usize {
        let direction = self.directions.as_ref().map_or(0, |directions| directions.row(row).bytes().len());
        let kept = match &self.taught[row] {
            Taught::Written { sent, folded, .. } => sent.len() + folded.len(),
            taught => size_of_val(taught.numbers()),
        };
        size_of::<Taught>() + self.codes.row(row).bytes().len() + direction + kept
    }

    /// How many cues to compare in one go: many where a matrix product does it, else what stays in the cache.
    pub fn cues_at_once(&self) -> usize {
        let similarities = if matches!(self.vectors(), Patterns::Floats { .. }) { 1 << 22 } else { 1 << 17 };
        (similarities / self.taught.len().max(1)).max(1)
    }

    pub fn compare(&self, cues: &[EncodedCue], stamps: &[f64], wanted: Wanted) -> Vec<Similarities<'_>> {
        self.layer.kind.behaviour().compare(self, cues, stamps, wanted)
    }

    pub fn is_copy(&self, cue: &EncodedCue, similarities: &Similarities, row: usize, totals: &Totals) -> bool {
        spend(JUDGING_PASSES * self.layer.numbers());
        self.layer.kind.behaviour().is_copy(self, cue, similarities, row, totals)
    }

    /// Similarities from each cue's overlaps with the rows. A cue with no known unit resembles nothing.
    pub(super) fn by_overlaps<'a>(
        &'a self,
        cues: &[EncodedCue],
        similarities: impl Fn(&PartialPattern, Overlaps<'a>) -> Similarities<'a>,
    ) -> Vec<Similarities<'a>> {
        let cues = cues.iter().map(EncodedCue::vector);
        let compare = |(cue, overlaps): (&PartialPattern, Overlaps<'a>)| match cue.known_count {
            0 => Similarities::Listed { values: vec![0.0; overlaps.dots.len()], ranks: None, overlaps: Some(overlaps) },
            _ => similarities(cue, overlaps),
        };
        cues.clone().zip(self.vectors().overlaps(cues)).map(compare).collect()
    }

    /// Each row's normal form, or `None` where the row is empty.
    pub(super) fn folded_texts<'a>(
        &'a self,
        stamps: &'a [f64],
    ) -> impl Iterator<Item = Option<(&'a str, Sketch)>> + Clone {
        self.taught.iter().zip(stamps).map(|(taught, stamp)| match taught {
            Taught::Written { folded, sketch, .. } if stamp.is_finite() => Some((&**folded, *sketch)),
            _ => None,
        })
    }
}

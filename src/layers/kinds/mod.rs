//! One file for each kind of layer, behind one trait.

mod embedding;
mod real;
mod record;
pub(super) mod text;
mod two_valued;

use std::borrow::Cow;

use safetensors::Dtype;
use serde::Serialize;

use super::{Column, EncodedCue, Layer, Notation, Rows, Similarities, StoredValue, Totals, Wanted};
use crate::api::{Cells, Kind, Value};
use crate::error::{Error, Result};
use crate::models::Role;
use crate::tensors::{Reader, Writer};

/// Every kind. The command line, MCP and the playground offer what is here.
static KINDS: [&dyn LayerKind; 6] =
    [&two_valued::BIPOLAR, &two_valued::BINARY, &real::Real, &text::Text, &record::Record, &embedding::Embedding];

/// Added to a similarity, it ranks a row above all that lack it.
const RANK_FIRST: f32 = 2.0;

/// The form of a kind's values, which is all that readers of files and editors need to know.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Takes {
    /// A pattern of units that are on or off.
    TwoValues,
    /// A pattern of grey levels, within a `range` that users may set.
    Levels,
    /// Numbers that form no picture.
    Vector,
    Text,
    Slots,
}

#[derive(Debug, Serialize)]
pub struct About {
    pub kind: Kind,
    pub title: &'static str,
    pub takes: Takes,
    pub default_size: Option<usize>,
    /// The values that stand for −1 and 1, unless users set others.
    pub range: [f64; 2],
}

impl About {
    const fn new(kind: Kind, title: &'static str, takes: Takes) -> Self {
        let default_size = if matches!(takes, Takes::Text | Takes::Slots) { Some(512) } else { None };
        Self { kind, title, takes, default_size, range: [-1.0, 1.0] }
    }
}

/// How one kind of layer reads, compares, prints and saves its values. `text_bytes` is the limit on a text.
pub(super) trait LayerKind: Sync {
    fn about(&self) -> &About;

    /// What it means for the network to recall this layer.
    fn role(&self) -> Role;

    /// The network's units for a layer of this size, and whether they take values between −1 and 1.
    fn units(&self, size: usize, _needs_signs: bool) -> (usize, bool) {
        (size, self.role() == Role::Grey)
    }

    /// Checks a training value and appends it.
    fn push(&self, column: &mut Column, value: &Value, text_bytes: usize) -> Result<()>;

    fn encode(&self, layer: &Layer, value: &Value, text_bytes: usize) -> Result<EncodedCue>;

    /// What the network is given for a cue.
    fn code(&self, _layer: &Layer, cue: &EncodedCue) -> Vec<f32> {
        cue.vector().values.clone()
    }

    /// Each cue against every row. Rows whose stamp is not finite are empty, and may be given any similarity.
    fn compare<'a>(
        &self,
        column: &'a Column,
        cues: &[EncodedCue],
        stamps: &[f64],
        wanted: Wanted,
    ) -> Vec<Similarities<'a>>;

    /// Whether the cue is a row with damage, and not a new thing. `similarities` were asked for with no threshold.
    fn is_copy(
        &self,
        column: &Column,
        cue: &EncodedCue,
        similarities: &Similarities,
        row: usize,
        totals: &Totals,
    ) -> bool;

    /// The multiply-adds of comparing a cue with one row.
    fn comparison_work(&self, layer: &Layer) -> usize {
        layer.size
    }

    /// A row's value as it was sent.
    fn value(&self, column: &Column, row: usize) -> Value;

    /// The network's final state. `on` has a bit for each of `levels` that is above zero.
    fn write_state(&self, layer: &Layer, levels: &[f32], _on: &[u64], notation: Notation) -> Value {
        layer.write_unrounded(levels, notation)
    }

    /// Adds a tensor of the rows' values to a snapshot. By default that is their numbers, if they have any.
    fn save<'a>(&self, layer: &Layer, name: &'static str, rows: &Rows<'a>, file: &mut Writer<'a>) {
        let sent = |&(column, row): &(&'a Column, usize)| Cow::from(bytemuck::cast_slice(column.taught[row].numbers()));
        if layer.numbers() > 0 {
            file.rows(name, Dtype::F64, layer.size, rows.iter().map(sent).collect());
        }
    }

    /// The value that `save` wrote in this row. It is checked afterwards, as a request's would be.
    fn load(&self, layer: &Layer, name: &str, row: usize, stored: StoredValue, file: &Reader) -> Result<Value> {
        if let StoredValue::Value(value) = stored {
            return Ok(value);
        }
        let numbers = bytemuck::pod_collect_to_vec(file.row(name, Dtype::F64, layer.size, row)?);
        Ok(Value::Array { cells: Cells::Numbers(numbers), width: stored.notation(layer, row)?.width() })
    }
}

impl Kind {
    pub(super) fn behaviour(self) -> &'static dyn LayerKind {
        *KINDS.iter().find(|kind| kind.about().kind == self).expect("every kind is in the table")
    }

    #[cfg(feature = "server")]
    pub(crate) fn all() -> impl Iterator<Item = &'static About> {
        KINDS.iter().map(|kind| kind.about())
    }

    pub(crate) fn about(self) -> &'static About {
        self.behaviour().about()
    }

    pub(crate) fn takes(self) -> Takes {
        self.about().takes
    }

    /// Whether the layer's units are the user's own, so that a network state means something.
    pub fn is_pattern(self) -> bool {
        matches!(self.takes(), Takes::TwoValues | Takes::Levels)
    }

    /// Whether its values are arrays, and not texts or records.
    pub(crate) fn has_numbers(self) -> bool {
        !matches!(self.takes(), Takes::Text | Takes::Slots)
    }
}

/// Refuses a unit of a training pattern.
fn refuse_unit(unit: usize, number: f64, why: &str) -> Error {
    if number.is_nan() {
        let why = "but a training pattern needs every unit; only a cue may leave some out";
        return Error::invalid(format!("unit {unit} is unknown, {why}"));
    }
    Error::invalid(format!("unit {unit} is {number}, {why}"))
}

//! Users' values to patterns and back. Inside, every unit lies in [−1, 1] and an unknown one is 0.

mod column;
mod hashing;
mod kinds;
mod notation;
mod recognition;
mod similarities;
mod sketch;
mod totals;

use column::Taught;
pub use column::{Column, EncodedCue, JUDGING_PASSES, Rows, StoredValue};
pub use kinds::Takes;
pub use notation::Notation;
pub use similarities::{Similarities, Wanted};
pub use totals::Totals;

use crate::api::{Kind, LONGEST_LIST, LayerSettings, Limits, Value};
use crate::error::{Error, ErrorKind, Result, require};
use crate::models::{Role, Units};
use crate::tensors::{Reader, Writer};

/// A layer whose settings have been checked.
#[derive(Debug, Clone, Copy)]
pub struct Layer {
    pub kind: Kind,
    pub size: usize,
    /// What the network has of this layer.
    pub units: Units,
    /// Whether those units take values between −1 and 1.
    pub is_graded: bool,
    /// The length of a row, if the layer has a shape of two dimensions.
    width: Option<usize>,
    /// The user's values that stand for −1 and 1.
    range: [f64; 2],
    /// Whether texts are identifiers, which are taken as they are written.
    exact: bool,
}

impl Layer {
    /// Fills in the defaults. With `needs_signs`, the network takes an embedding as ±1 and not as a direction.
    pub fn check(layer: &mut LayerSettings, limits: &Limits, needs_signs: bool) -> Result<Self> {
        let kind = layer.kind;
        if let Some(shape) = &layer.shape {
            require(kind.is_pattern(), "shape", || format!("a layer of kind {kind} has no shape: give `size`"))?;
            require((1..=2).contains(&shape.len()), "shape", || {
                format!("the shape has {} dimensions, but must be [size] or [rows, columns]", shape.len())
            })?;
            let area = shape.iter().fold(1, |area: usize, &length| area.saturating_mul(length));
            let size = *layer.size.get_or_insert(area);
            require(size == area, "size", || {
                format!("size is {size}, but the shape has {area} units: give only one of them")
            })?;
        }
        layer.size = layer.size.or(kind.about().default_size);
        let size = layer.size.ok_or_else(|| {
            Error::invalid(format!(
                "a layer of kind {kind} needs a `size`{}",
                if kind.is_pattern() { " or a `shape`" } else { "" }
            ))
        })?;
        if size == 0 {
            return Err(Error::invalid("the layer has 0 units, but needs at least 1"));
        }
        let most = limits.units.min(LONGEST_LIST);
        if size > most {
            return Err(Error::new(ErrorKind::TooLarge, format!("the layer has {size} units; the limit is {most}")));
        }

        require(kind.takes() == Takes::Levels || layer.range.is_none(), "range", || {
            format!("the layer's kind is {kind}, but only a real layer has a range")
        })?;
        require(!layer.exact || !kind.has_numbers(), "exact", || {
            format!("the layer's kind is {kind}, but only a text or record layer can be exact: give a `threshold` of 1")
        })?;
        let usual = kind.about().range;
        let range @ [low, high] = if kind.takes() == Takes::Levels { *layer.range.get_or_insert(usual) } else { usual };
        require(high - low > 1e-30 && (low as f32).is_finite() && (high as f32).is_finite(), "range", || {
            format!("the range is [{low:?}, {high:?}], but must be [lowest, highest], within ±3.4e38")
        })?;
        let width = layer.shape.as_ref().and_then(|shape| shape.get(1).copied());
        let (count, is_graded) = kind.behaviour().units(size, needs_signs);
        let units = Units { count, role: kind.behaviour().role() };
        Ok(Self { kind, size, units, is_graded, width, range, exact: layer.exact })
    }

    /// Whether the network's units are the user's own, so that its state means something.
    pub fn is_pattern(&self) -> bool {
        self.units.role != Role::Code
    }

    /// Whether the network sees a ±1 code that only stands for the value.
    pub fn is_hashed(&self) -> bool {
        !self.is_pattern() && !self.is_graded
    }

    /// How many numbers a value has. A text or record has none.
    pub fn numbers(&self) -> usize {
        if self.kind.has_numbers() { self.size } else { 0 }
    }

    pub fn encode(&self, value: &Value, text_bytes: usize) -> Result<EncodedCue> {
        self.kind.behaviour().encode(self, value, text_bytes)
    }

    pub fn code(&self, cue: &EncodedCue) -> Vec<f32> {
        self.kind.behaviour().code(self, cue)
    }

    pub fn comparison_work(&self) -> usize {
        self.kind.behaviour().comparison_work(self)
    }

    pub fn write_state(&self, levels: &[f32], on: &[u64], notation: Notation) -> Value {
        self.kind.behaviour().write_state(self, levels, on, notation)
    }

    pub fn save<'a>(&self, name: &'static str, rows: &Rows<'a>, file: &mut Writer<'a>) {
        self.kind.behaviour().save(self, name, rows, file);
    }

    pub fn load(&self, name: &str, row: usize, stored: StoredValue, file: &Reader) -> Result<Value> {
        self.kind.behaviour().load(self, name, row, stored, file)
    }

    fn refuse(&self, value: &Value) -> Error {
        let accepted = match self.kind.takes() {
            Takes::TwoValues => "an array, an array of rows, rows of text or {\"on\": […]}",
            Takes::Levels => "an array of numbers, flat or in rows",
            Takes::Vector => "an array of numbers",
            Takes::Text => "a string",
            Takes::Slots => "a flat object of slots",
        };
        Error::invalid(format!("got {}, but a layer of kind `{}` takes {accepted}", value.describe(), self.kind))
    }

    fn check_bytes(&self, bytes: usize, limit: usize) -> Result<()> {
        if bytes > limit {
            let detail = format!("this {} has {bytes} bytes; the limit is {limit}", self.kind);
            return Err(Error::new(ErrorKind::TooLarge, detail));
        }
        Ok(())
    }
}

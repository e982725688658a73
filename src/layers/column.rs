//! One side of a table of pairs: what users sent, and what the network sees.

use std::sync::Arc;

use super::{Cells, Kind, Layer, Notation, Value, embedding, record, text};
use crate::error::Result;
use crate::linalg::{Patterns, Probe, Row};

/// What it takes, beside the code, to give a value back as it was sent.
#[derive(Debug, Clone)]
pub enum Taught {
    Signs(Notation),
    Numbers {
        sent: Arc<[f64]>,
        width: Option<usize>,
    },
    /// A text, or a record as JSON.
    Written {
        sent: Arc<str>,
        folded: Arc<str>,
        sketch: text::Sketch,
    },
}

#[derive(Debug, Clone)]
pub struct Column {
    pub layer: Layer,
    pub codes: Patterns,
    /// Embeddings are compared by these, where their codes are only signs.
    directions: Option<Patterns>,
    pub(super) taught: Vec<Taught>,
}

/// A cue, read by its layer.
pub struct Query {
    pub notation: Notation,
    /// The pattern or direction. Texts and records have none.
    pub probe: Option<Probe>,
    /// A text or record as it was sent, and in its normal form.
    pub(super) sent: String,
    pub(super) folded: String,
}

impl Query {
    pub fn of_pattern(probe: Probe) -> Self {
        Self { notation: Notation::FLAT, probe: Some(probe), sent: String::new(), folded: String::new() }
    }
}

impl Column {
    pub fn new(layer: Layer) -> Self {
        Self {
            codes: if layer.is_graded() { Patterns::floats(layer.units()) } else { Patterns::bits(layer.units()) },
            directions: (layer.kind == Kind::Embedding && layer.projected).then(|| Patterns::floats(layer.size)),
            taught: Vec::new(),
            layer,
        }
    }

    /// Checks a training value and appends it.
    pub fn push(&mut self, value: &Value, text_bytes: usize) -> Result<()> {
        let layer = &self.layer;
        let width = match value {
            Value::Array { width, .. } => *width,
            _ => None,
        };
        let (code, taught) = match layer.kind {
            Kind::Bipolar | Kind::Binary => {
                let (words, notation) = layer.read_signs(value)?;
                self.codes.push(Row::Bits { words: &words, units: layer.size });
                self.taught.push(Taught::Signs(notation));
                return Ok(());
            }
            Kind::Real => {
                let (code, _) = layer.read_pattern(value)?;
                (code, Taught::Numbers { sent: value.to_numbers().unwrap_or_default().into(), width })
            }
            Kind::Embedding => {
                let (mut code, sent) = embedding::direction(layer, value, false)?;
                if let Some(directions) = &mut self.directions {
                    directions.push(Row::Floats(&code));
                    code = embedding::code(&code, layer.units());
                }
                (code, Taught::Numbers { sent: sent.into(), width })
            }
            Kind::Text | Kind::Record => {
                let (sent, folded) = self.fold(value, false, text_bytes)?;
                let sketch = text::Sketch::of(&folded);
                (self.code_of(&folded), Taught::Written { sent: sent.into(), folded: folded.into(), sketch })
            }
        };
        self.codes.push(Row::Floats(&code));
        self.taught.push(taught);
        Ok(())
    }

    /// A text or record as sent and in its normal form.
    fn fold(&self, value: &Value, is_cue: bool, text_bytes: usize) -> Result<(String, String)> {
        match (self.layer.kind, value) {
            (Kind::Text, Value::Text(sent)) => {
                self.layer.check_bytes(sent.len(), text_bytes)?;
                Ok((sent.clone(), if self.layer.exact { sent.clone() } else { text::fold(sent) }))
            }
            (Kind::Record, Value::Record(slots)) => {
                let sent = serde_json::to_string(slots).expect("JSON values serialise");
                self.layer.check_bytes(sent.len(), text_bytes)?;
                Ok((sent, record::fold(slots, is_cue, self.layer.exact)?))
            }
            _ => Err(self.layer.refuse(value)),
        }
    }

    fn code_of(&self, folded: &str) -> Vec<f32> {
        match self.layer.kind {
            Kind::Text => text::code(folded, self.layer.size),
            _ => record::code(folded, self.layer.size),
        }
    }

    pub fn push_from(&mut self, other: &Self, row: usize) {
        self.codes.push(other.codes.row(row));
        if let (Some(directions), Some(theirs)) = (&mut self.directions, &other.directions) {
            directions.push(theirs.row(row));
        }
        self.taught.push(other.taught[row].clone());
    }

    pub fn taught(&self, row: usize) -> &Taught {
        &self.taught[row]
    }

    /// The patterns or directions that a cue is compared with.
    pub(super) fn vectors(&self) -> &Patterns {
        self.directions.as_ref().unwrap_or(&self.codes)
    }

    /// Texts and records have none.
    pub fn vector(&self, row: usize) -> Option<Row<'_>> {
        (!matches!(self.layer.kind, Kind::Text | Kind::Record)).then(|| self.vectors().row(row))
    }

    /// The value as it was sent.
    pub fn value(&self, row: usize) -> Value {
        match &self.taught[row] {
            Taught::Signs(notation) => self.layer.write_signs(self.codes.row(row).words(), *notation),
            Taught::Numbers { sent, width } => Value::Array { cells: Cells::Numbers(sent.to_vec()), width: *width },
            Taught::Written { sent, .. } if self.layer.kind == Kind::Text => Value::Text(sent.to_string()),
            Taught::Written { sent, .. } => Value::Record(serde_json::from_str(sent).expect("written by `fold`")),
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
            Taught::Signs(_) => 0,
            Taught::Numbers { sent, .. } => size_of_val::<[f64]>(sent),
            Taught::Written { sent, folded, .. } => sent.len() + folded.len(),
        };
        size_of::<Taught>() + self.codes.row(row).bytes().len() + direction + kept
    }

    pub fn query(&self, value: &Value, text_bytes: usize) -> Result<Query> {
        let layer = &self.layer;
        let (units, notation) = match layer.kind {
            Kind::Text | Kind::Record => {
                let (sent, folded) = self.fold(value, true, text_bytes)?;
                return Ok(Query { notation: Notation::FLAT, probe: None, sent, folded });
            }
            Kind::Embedding => (embedding::direction(layer, value, true)?.0, Notation::FLAT),
            _ => layer.read_cue(value)?,
        };
        Ok(Query { notation, ..Query::of_pattern(Probe::new(units, layer.size)) })
    }

    /// The ±1 code of a text, a record or a projected embedding.
    pub fn hash(&self, query: &Query) -> Vec<f32> {
        match &query.probe {
            Some(probe) => embedding::code(&probe.values, self.layer.units()),
            None => self.code_of(&query.folded),
        }
    }
}

//! One side of a table of pairs: what users sent, what the network sees, and how a cue compares.

use std::sync::Arc;

use super::{Cells, Kind, Layer, Notation, Value, embedding, record, text};
use crate::error::Result;
use crate::linalg::{Overlaps, Patterns, Probe, Row, dot};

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
    },
}

#[derive(Debug, Clone)]
pub struct Column {
    pub layer: Layer,
    pub codes: Patterns,
    /// Embeddings are compared by these, where their codes are only signs.
    directions: Option<Patterns>,
    taught: Vec<Taught>,
}

/// A cue, read by its layer.
pub struct Query {
    pub notation: Notation,
    /// The pattern or direction. Texts and records have none.
    probe: Option<Probe>,
    folded: String,
}

impl Query {
    pub fn of_pattern(probe: Probe) -> Self {
        Self { notation: Notation::FLAT, probe: Some(probe), folded: String::new() }
    }
}

/// A cue against every row.
pub struct Similarities {
    pub values: Vec<f32>,
    /// What to rank by, where that is not `values`.
    ranks: Option<Vec<f32>>,
    /// The cue against the codes, if they were what was compared.
    pub overlaps: Option<Overlaps>,
}

impl Similarities {
    pub fn ranks(&self) -> &[f32] {
        self.ranks.as_ref().unwrap_or(&self.values)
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
                let (code, notation) = layer.read_pattern(value)?;
                (code, Taught::Signs(notation))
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
                (self.code_of(&folded), Taught::Written { sent: sent.into(), folded: folded.into() })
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
                Ok((sent.clone(), text::fold(sent)))
            }
            (Kind::Record, Value::Record(slots)) => {
                let sent = serde_json::to_string(slots).expect("JSON values serialise");
                self.layer.check_bytes(sent.len(), text_bytes)?;
                Ok((sent, record::fold(slots, is_cue)?))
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

    /// The value as it was sent.
    pub fn value(&self, row: usize) -> Value {
        match &self.taught[row] {
            Taught::Signs(notation) => self.layer.write(&self.codes.row(row).to_vec(), *notation),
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
            Taught::Written { sent, folded } => sent.len() + folded.len(),
        };
        size_of::<Taught>() + self.codes.row(row).bytes().len() + direction + kept
    }

    pub fn query(&self, value: &Value, text_bytes: usize) -> Result<Query> {
        let layer = &self.layer;
        let (units, notation) = match layer.kind {
            Kind::Text | Kind::Record => {
                return Ok(Query {
                    notation: Notation::FLAT,
                    probe: None,
                    folded: self.fold(value, true, text_bytes)?.1,
                });
            }
            Kind::Embedding => (embedding::direction(layer, value, true)?.0, Notation::FLAT),
            _ => layer.read_cue(value)?,
        };
        Ok(Query { notation, ..Query::of_pattern(Probe::new(units, layer.size)) })
    }

    /// The cue as the network sees it.
    pub fn probe<'a>(&self, query: &'a Query) -> std::borrow::Cow<'a, Probe> {
        let units = self.layer.units();
        match (&query.probe, &self.directions) {
            (Some(probe), None) => std::borrow::Cow::Borrowed(probe),
            (Some(probe), Some(_)) => std::borrow::Cow::Owned(Probe::new(embedding::code(&probe.values, units), units)),
            (None, _) => std::borrow::Cow::Owned(Probe::new(self.code_of(&query.folded), units)),
        }
    }

    /// Each cue against every row whose stamp is finite. A similarity under `least` may be given as 0.
    pub fn compare(&self, queries: &[&Query], stamps: &[f64], least: f32) -> Vec<Similarities> {
        let probes: Vec<&Probe> = queries.iter().filter_map(|query| query.probe.as_ref()).collect();
        if probes.is_empty() {
            let of_query = |query: &&Query| {
                let values = self.compare_written(&query.folded, stamps, least);
                let ranks =
                    (self.layer.kind == Kind::Record).then(|| self.rank_whole_record_first(&values, &query.folded));
                Similarities { values, ranks, overlaps: None }
            };
            return queries.iter().map(of_query).collect();
        }
        let overlaps = self.directions.as_ref().unwrap_or(&self.codes).overlaps(&probes);
        let of_probe = |(probe, overlaps): (&Probe, Overlaps)| {
            let values = self.cosines(probe, &overlaps);
            let ranks = (self.layer.kind == Kind::Real).then(|| rank_by_norm_too(&values, probe, &overlaps));
            Similarities { values, ranks, overlaps: self.directions.is_none().then_some(overlaps) }
        };
        probes.into_iter().zip(overlaps).map(of_probe).collect()
    }

    fn compare_written(&self, cue: &str, stamps: &[f64], least: f32) -> Vec<f32> {
        let rows = self.taught.iter().zip(stamps).map(|(taught, stamp)| match taught {
            Taught::Written { folded, .. } if stamp.is_finite() => Some(&**folded),
            _ => None,
        });
        if self.layer.kind == Kind::Text {
            return text::similarities(cue, rows, least);
        }
        let slots: Vec<&str> = cue.split('\n').collect();
        rows.map(|row| row.map_or(0.0, |row| record::similarity(&slots, row))).collect()
    }

    /// A record must recall itself, even once a newer one has all of its slots and more.
    fn rank_whole_record_first(&self, shares: &[f32], cue: &str) -> Vec<f32> {
        let is_cue = |taught: &Taught| matches!(taught, Taught::Written { folded, .. } if **folded == *cue);
        shares.iter().zip(&self.taught).map(|(share, taught)| share + f32::from(is_cue(taught))).collect()
    }

    fn cosines(&self, probe: &Probe, overlaps: &Overlaps) -> Vec<f32> {
        let dots = overlaps.dots.iter();
        match self.layer.kind {
            _ if probe.known_count == 0 => vec![0.0; dots.len()],
            Kind::Bipolar => {
                let norms = (f64::from(probe.squared_norm) * probe.known_count as f64).sqrt().max(1e-30) as f32;
                dots.map(|dot| (dot / norms).clamp(-1.0, 1.0)).collect()
            }
            Kind::Binary => {
                // With u = (v + 1) / 2 on both sides, the sums over 0/1 values follow from those over ±1.
                let (known, sum) = (probe.known_count as f32, dot(&probe.values, &probe.mask()));
                let cue = (probe.squared_norm + 2.0 * sum + known) / 4.0;
                let on = self.codes.count_on(&probe.known);
                dots.zip(on).map(|(dot, on)| cosine((dot + sum) / 4.0 + on / 2.0, cue, on)).collect()
            }
            _ => dots.zip(&overlaps.squared_norms).map(|(&dot, &row)| cosine(dot, probe.squared_norm, row)).collect(),
        }
    }
}

/// Two blank patterns are alike, and rounding must not keep a pattern from equalling itself.
#[inline]
fn cosine(dot: f32, squared_norm: f32, other: f32) -> f32 {
    const BLANK: f32 = 1e-18;
    let cosine = dot / (squared_norm * other).sqrt();
    let cosine = if cosine > 1.0 - 1e-6 { 1.0 } else { cosine.max(-1.0) };
    let (blank, other_blank) = (squared_norm <= BLANK, other <= BLANK);
    if blank | other_blank { f32::from(blank & other_blank) } else { cosine }
}

/// The cosine cannot tell a pattern from a fainter copy of it, so the nearer norm breaks the tie.
fn rank_by_norm_too(cosines: &[f32], probe: &Probe, overlaps: &Overlaps) -> Vec<f32> {
    let cue = probe.squared_norm;
    let rank = |(cosine, row): (&f32, &f32)| cosine - 1e-4 * (cue - row).abs() / (cue + row + f32::MIN_POSITIVE);
    cosines.iter().zip(&overlaps.squared_norms).map(rank).collect()
}

//! What the kinds that take arrays share: shapes, numbers, and the notation that a reply follows.

use serde::{Deserialize, Serialize};

use super::Layer;
use crate::api::{Cells, Value};
use crate::error::{Error, Result};
use crate::linalg::{map_pairs, vectorized};

/// A cue is scaled down to this, so that no sum of weighted units can overflow.
const LOUDEST_CUE: f64 = 1e6;

/// How a pattern was written, so that a reply can be written the same way.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notation {
    Numbers { width: Option<usize> },
    Flags { width: Option<usize> },
    Text { width: usize, on: char, off: char },
    On,
}

impl Notation {
    pub const FLAT: Self = Self::Numbers { width: None };

    pub fn width(self) -> Option<usize> {
        match self {
            Self::Numbers { width } | Self::Flags { width } => width,
            Self::Text { width, .. } => Some(width),
            Self::On => None,
        }
    }

    /// The nearest that another layer has to the notation of a cue of `cue_size` units.
    pub fn on_layer(self, layer: &Layer, cue_size: usize) -> Self {
        let width = self.width().and_then(|width| layer.width.or((layer.size == cue_size).then_some(width)));
        match self {
            Self::Text { on, off, .. } if !layer.is_graded => {
                Self::Text { width: width.unwrap_or(layer.size), on, off }
            }
            Self::Flags { .. } if !layer.is_graded => Self::Flags { width },
            Self::On if !layer.is_graded => Self::On,
            _ => Self::Numbers { width },
        }
    }
}

impl Layer {
    pub(super) fn check_shape(&self, length: usize, width: Option<usize>) -> Result<()> {
        let fits = length == self.size && (width.is_none() || self.width.is_none() || width == self.width);
        if fits {
            return Ok(());
        }
        let describe = |length: usize, width: Option<usize>| match width {
            Some(width) if width > 0 => format!("{length} values ({} rows of {width})", length / width),
            _ => format!("{length} values"),
        };
        Err(Error::invalid(format!(
            "got {}, but the layer takes {}",
            describe(length, width),
            describe(self.size, self.width)
        )))
    }

    /// The numbers of an array that fits the layer, with NaN for `null`, and the length of its rows.
    pub(super) fn sent_numbers(&self, value: &Value) -> Result<(Vec<f64>, Option<usize>)> {
        let Value::Array { cells: cells @ (Cells::Small(_) | Cells::Numbers(_)), width } = value else {
            return Err(self.refuse(value));
        };
        self.check_shape(cells.len(), *width)?;
        Ok((cells.to_numbers(), *width))
    }

    /// Scales the layer's range to [−1, 1].
    pub(super) fn read_numbers(&self, numbers: &[f64], units: &mut [f32]) -> Result<()> {
        let largest = check_finite(numbers)?;
        let [low, high] = self.range;
        let (middle, half) = ((low + high) / 2.0, (high - low) / 2.0);
        let mut gain = 1.0 / half;
        if largest > LOUDEST_CUE * half + middle.abs() {
            gain = LOUDEST_CUE / (largest + middle.abs());
        }
        for (unit, number) in units.iter_mut().zip(numbers) {
            // Adding zero turns −0 into 0, so that equal patterns have equal bytes.
            *unit = ((number - middle) * gain) as f32 + 0.0;
        }
        Ok(())
    }

    /// A network state as numbers, with the digits that its precision supports.
    pub(crate) fn write_unrounded(&self, state: &[f32], notation: Notation) -> Value {
        let [low, high] = self.range;
        let (middle, half) = ((low + high) / 2.0, (high - low) / 2.0);
        let steps = 10f64.powi(6 - (high - low).log10().floor() as i32);
        let number = |_, unit: f32| ((middle + f64::from(unit) * half) * steps).round() / steps + 0.0;
        let mut numbers = vec![0.0; self.size];
        vectorized(
            #[inline(always)]
            || map_pairs(&mut numbers, state, number),
        );
        Value::Array { cells: Cells::Numbers(numbers), width: notation.width() }
    }
}

/// Refuses what does not fit a 32-bit float, and returns the largest magnitude.
pub(super) fn check_finite(numbers: &[f64]) -> Result<f64> {
    let largest =
        numbers.iter().fold(0.0, |largest, number| if number.abs() > largest { number.abs() } else { largest });
    if (largest as f32).is_finite() {
        return Ok(largest);
    }
    let unit = numbers.iter().position(|number| number.abs() == largest).unwrap_or(0);
    let detail =
        format!("unit {unit} is {:e}, but a number must be finite as a 32-bit float, within ±3.4e38", numbers[unit]);
    Err(Error::invalid(detail))
}

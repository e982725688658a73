//! A pattern in one form, whichever notation it came in, to draw, damage or save.

use rand::rngs::ChaCha8Rng;
use rand::seq::index;

use super::options::finite;
use crate::layers::Takes;
use crate::memory::{Cells, LayerSettings, Value};

#[derive(Debug, Clone, PartialEq)]
pub struct Picture {
    /// Row after row, from 0 (off, or the lowest grey level) to 1. NaN is unknown.
    pub levels: Vec<f64>,
    /// `None` for a flat pattern on a layer that has no rows.
    pub width: Option<usize>,
}

impl Picture {
    /// `None` unless the value is a pattern that fits the layer.
    pub fn of(value: &Value, layer: &LayerSettings) -> Option<Self> {
        let (size, [low, high]) = (layer.size?, range(layer));
        let two_valued = is_two_valued(layer);
        let (levels, width): (Vec<f64>, _) = match value {
            Value::Array { cells: cells @ Cells::Flags(_), width } if two_valued => (cells.to_numbers(), *width),
            Value::Array { cells: cells @ (Cells::Small(_) | Cells::Numbers(_)), width } if layer.kind.is_pattern() => {
                (cells.to_numbers().iter().map(|number| (number - low) / (high - low)).collect(), *width)
            }
            Value::Rows(rows) if two_valued => {
                let width = rows.first()?.chars().count();
                if rows.iter().any(|row| row.chars().count() != width) {
                    return None;
                }
                let levels = rows.iter().flat_map(|row| row.chars()).map(level_of).collect::<Option<_>>()?;
                (levels, (rows.len() > 1).then_some(width))
            }
            Value::On(units) if two_valued => {
                let mut levels = vec![0.0; size];
                for &unit in units {
                    *levels.get_mut(unit)? = 1.0;
                }
                (levels, None)
            }
            _ => return None,
        };
        let columns = shape(layer).map(|[_, columns]| columns);
        let fits = levels.len() == size && width.zip(columns).is_none_or(|(width, columns)| width == columns);
        fits.then_some(Self { levels, width: width.or(columns) })
    }

    /// In the layer's own values.
    pub fn to_value(&self, layer: &LayerSettings) -> Value {
        let [low, high] = range(layer);
        if is_two_valued(layer) && self.levels.iter().all(|&level| level == 0.0 || level == 1.0 || level.is_nan()) {
            // Bytes take an eighth of the room, and the server reads them faster.
            let cell = |level: &f64| if level.is_nan() { Cells::UNKNOWN } else { (low + (high - low) * level) as i8 };
            return Value::Array { cells: Cells::Small(self.levels.iter().map(cell).collect()), width: self.width };
        }
        // Single precision drops the rounding errors, so that a pixel of 200 is 200 on a layer of 0 to 255.
        let numbers = self.levels.iter().map(|&level| {
            let number = f64::from((low + (high - low) * level) as f32);
            if (0.0..=1.0).contains(&level) { number.clamp(low, high) } else { number }
        });
        Value::Array { cells: Cells::Numbers(numbers.collect()), width: self.width }
    }

    /// Inverts this share of the units, chosen at random.
    pub fn flip(&mut self, share: f64, random: &mut ChaCha8Rng) {
        let size = self.levels.len();
        for unit in index::sample(random, size, (share * size as f64).round() as usize) {
            self.levels[unit] = 1.0 - self.levels[unit];
        }
    }
}

/// The characters that the API takes in rows of text.
pub fn level_of(character: char) -> Option<f64> {
    match character {
        '#' | 'X' | '1' => Some(1.0),
        '.' | '0' | ' ' => Some(0.0),
        '?' => Some(f64::NAN),
        _ => None,
    }
}

/// A share of a picture's units or of its brightness, as an option gives it.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.strip_suffix('%').map_or_else(|| finite(text), |percent| Ok(finite(percent)? / 100.0));
    share.ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a share from 0 to 1, such as 0.1 or 10%")
}

pub fn is_two_valued(layer: &LayerSettings) -> bool {
    layer.kind.takes() == Takes::TwoValues
}

/// The layer's lowest and highest values.
pub fn range(layer: &LayerSettings) -> [f64; 2] {
    layer.range.unwrap_or(layer.kind.about().range)
}

/// Rows and columns, if the layer has them.
pub fn shape(layer: &LayerSettings) -> Option<[usize; 2]> {
    layer.shape.as_deref()?.try_into().ok()
}

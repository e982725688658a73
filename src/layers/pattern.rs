//! Patterns in each notation that users write them in.

use serde::{Deserialize, Serialize};

use super::{Cells, Kind, Layer, Value};
use crate::error::{Error, Result};
use crate::linalg::{Words, bit, fold_pairs, map_pairs, pack, pack_pairs, set_bits, unpack_cells, vectorized, zeros};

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
            Self::Text { on, off, .. } if layer.kind != Kind::Real => {
                Self::Text { width: width.unwrap_or(layer.size), on, off }
            }
            Self::Flags { .. } if layer.kind != Kind::Real => Self::Flags { width },
            Self::On if layer.kind != Kind::Real => Self::On,
            _ => Self::Numbers { width },
        }
    }
}

impl Layer {
    /// A cue as a padded vector, with NaN for unknown units.
    pub(super) fn read_cue(&self, value: &Value) -> Result<(Vec<f32>, Notation)> {
        let mut units = zeros(self.size);
        let two_valued = matches!(self.kind, Kind::Bipolar | Kind::Binary);
        let notation = match value {
            &Value::Array { ref cells, width } => {
                self.check_shape(cells.len(), width)?;
                match cells {
                    Cells::Small(cells) if two_valued => {
                        let (gain, offset) = if self.kind == Kind::Binary { (2.0, -1.0) } else { (1.0, 0.0) };
                        let unit = |_, cell: i8| {
                            f32::from_bits(
                                (f32::from(cell) * gain + offset).to_bits()
                                    | (u32::from(cell == Cells::UNKNOWN) * f32::NAN.to_bits()),
                            )
                        };
                        vectorized(
                            #[inline(always)]
                            || map_pairs(&mut units[..self.size], cells, unit),
                        );
                    }
                    Cells::Small(_) => self.read_numbers(&cells.to_numbers(), &mut units)?,
                    Cells::Numbers(cells) => self.read_numbers(cells, &mut units)?,
                    Cells::Flags(cells) if two_valued => {
                        units.iter_mut().zip(cells).for_each(|(unit, cell)| *unit = cell.map_or(f32::NAN, sign));
                        return Ok((units, Notation::Flags { width }));
                    }
                    Cells::Flags(_) => return Err(self.refuse(value)),
                }
                Notation::Numbers { width }
            }
            Value::Rows(rows) if two_valued => self.read_rows(rows, &mut units)?,
            Value::On(active) if two_valued => {
                units[..self.size].fill(-1.0);
                for (at, &unit) in active.iter().enumerate() {
                    if unit >= self.size {
                        let detail = format!("there is no unit {unit}: they are numbered 0 to {}", self.size - 1);
                        return Err(Error::invalid(detail).at(at).at("on"));
                    }
                    units[unit] = 1.0;
                }
                Notation::On
            }
            _ => return Err(self.refuse(value)),
        };
        Ok((units, notation))
    }

    /// A training pattern of a two-valued layer.
    pub(super) fn read_signs(&self, value: &Value) -> Result<(Words, Notation)> {
        // The usual form goes straight to bits.
        if let &Value::Array { cells: Cells::Small(ref cells), width } = value {
            self.check_shape(cells.len(), width)?;
            let off = self.range[0] as i8;
            if vectorized(
                #[inline(always)]
                move || {
                    fold_pairs(cells, cells, |others, cell, _| others | u32::from((cell != 1) & (cell != off))) == 0
                },
            ) {
                let on = pack_pairs(cells, cells, |cell, _| cell == 1);
                return Ok((on, Notation::Numbers { width }));
            }
        }
        self.read_pattern(value).map(|(units, notation)| (pack(&units), notation))
    }

    /// A training pattern as a padded vector: complete, and within the layer's values.
    pub(super) fn read_pattern(&self, value: &Value) -> Result<(Vec<f32>, Notation)> {
        let (units, notation) = self.read_cue(value)?;
        let [low, high] = self.range;
        let sent = match value {
            Value::Array { cells: Cells::Numbers(cells), .. } => Some(cells),
            _ => None,
        };
        let is_valid = |number: f64| match self.kind {
            Kind::Real => (low..=high).contains(&number),
            _ => number == low || number == high,
        };
        let first_bad = match (self.kind, sent) {
            (_, Some(sent)) => sent.iter().position(|&number| !is_valid(number)),
            (Kind::Real, None) => value.to_numbers().and_then(|sent| sent.iter().position(|&number| !is_valid(number))),
            _ if vectorized(
                #[inline(always)]
                || fold_pairs(&units[..self.size], &units, |bad, unit, _| bad | u32::from(unit.abs() != 1.0)),
            ) == 0 =>
            {
                None
            }
            _ => units.iter().position(|unit| unit.abs() != 1.0),
        };
        let Some(unit) = first_bad else { return Ok((units, notation)) };
        let number = value.to_numbers().map_or(f64::NAN, |sent| sent[unit]);
        let fault = match self.kind {
            _ if number.is_nan() => {
                "is unknown, but a training pattern needs every unit; only a cue may leave some out".into()
            }
            Kind::Real => format!("is {number}, outside the layer's `range` of [{low}, {high}]"),
            Kind::Bipolar if number == 0.0 => {
                "is 0, but a bipolar layer takes -1 and 1; for 0 and 1, create the layer with \"kind\": \"binary\""
                    .into()
            }
            Kind::Binary if number == -1.0 => {
                "is -1, but a binary layer takes 0 and 1; for -1 and 1, create the layer with \"kind\": \"bipolar\""
                    .into()
            }
            kind => format!(
                "is {number}, but a {kind} layer takes {low} and {high}; for grey levels, create the layer with \"kind\": \"real\""
            ),
        };
        Err(Error::invalid(format!("unit {unit} {fault}")))
    }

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

    fn read_numbers(&self, numbers: &[f64], units: &mut [f32]) -> Result<()> {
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

    fn read_rows(&self, rows: &[String], units: &mut [f32]) -> Result<Notation> {
        let width =
            self.width.filter(|_| rows.len() > 1).unwrap_or_else(|| rows.first().map_or(0, |row| row.chars().count()));
        let (mut on, mut off) = (None, None);
        for (at, row) in rows.iter().enumerate() {
            let mut length = 0;
            for character in row.chars() {
                let unit = match character {
                    '#' | 'X' | '1' => {
                        on = Some(character);
                        1.0
                    }
                    '.' | '0' | ' ' => {
                        off = Some(character);
                        -1.0
                    }
                    '?' => f32::NAN,
                    _ => {
                        let detail = format!(
                            "{character:?} is no pixel: '#', 'X' or '1' is on, '.', '0' or a space is off, and in a cue '?' is unknown"
                        );
                        return Err(Error::invalid(detail).at(at));
                    }
                };
                if let Some(slot) = units[..self.size].get_mut(at * width + length) {
                    *slot = unit;
                }
                length += 1;
            }
            if length != width {
                return Err(Error::invalid(format!("this row has {length} characters, but each needs {width}")).at(at));
            }
        }
        self.check_shape(rows.len() * width, (rows.len() > 1).then_some(width))?;
        let on = on.unwrap_or(if off == Some('0') { '1' } else { '#' });
        Ok(Notation::Text { width, on, off: off.unwrap_or(if on == '1' { '0' } else { '.' }) })
    }

    /// The state of a two-valued layer, in its own values.
    pub(crate) fn write_signs(&self, on: &[u64], notation: Notation) -> Value {
        match notation {
            Notation::Numbers { width } => {
                Value::Array { cells: Cells::Small(unpack_cells(on, self.size, self.range[0] as i8)), width }
            }
            Notation::Flags { width } => {
                Value::Array { cells: Cells::Flags((0..self.size).map(|unit| Some(bit(on, unit))).collect()), width }
            }
            Notation::Text { width, on: lit, off } => {
                let pixel = |unit: usize| if bit(on, unit) { lit } else { off };
                let draw = |first: usize| (first..self.size.min(first + width)).map(pixel).collect();
                Value::Rows((0..self.size).step_by(width).map(draw).collect())
            }
            Notation::On => Value::On(set_bits(on).collect()),
        }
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

fn sign(on: bool) -> f32 {
    if on { 1.0 } else { -1.0 }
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

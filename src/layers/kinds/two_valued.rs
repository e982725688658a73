//! `bipolar` and `binary`: units that are on or off, in each notation that users write them in.

use safetensors::Dtype;

use super::{About, LayerKind, Takes};
use crate::api::{Cells, Kind, Value};
use crate::error::{Error, Result};
use crate::layers::recognition::Comparison;
use crate::layers::similarities::cosine;
use crate::layers::{Column, EncodedCue, Layer, Notation, Rows, Similarities, StoredValue, Taught, Totals, Wanted};
use crate::linalg::{
    Overlaps, PartialPattern, Row, Signs, Words, bit, dot, fold_pairs, map_pairs, pack, pack_pairs, set_bits,
    unpack_cells, vectorized, zeros,
};
use crate::models::Role;
use crate::tensors::{Reader, Writer, damaged};

pub struct TwoValued {
    about: About,
    cosines: for<'a> fn(&Column, &PartialPattern, Overlaps<'a>, Wanted) -> Similarities<'a>,
}

const fn about(kind: Kind, title: &'static str, off: f64) -> About {
    About { range: [off, 1.0], ..About::new(kind, title, Takes::TwoValues) }
}

pub static BIPOLAR: TwoValued =
    TwoValued { about: about(Kind::Bipolar, "Grid of −1 and 1", -1.0), cosines: bipolar_cosines };
pub static BINARY: TwoValued =
    TwoValued { about: about(Kind::Binary, "Grid of 0 and 1", 0.0), cosines: binary_cosines };

impl LayerKind for TwoValued {
    fn about(&self) -> &About {
        &self.about
    }

    fn role(&self) -> Role {
        Role::Signs
    }

    fn push(&self, column: &mut Column, value: &Value, _: usize) -> Result<()> {
        let (words, notation) = read_item(&column.layer, value)?;
        column.append(Row::Bits { words: &words, units: column.layer.size }, Taught::Signs(notation));
        Ok(())
    }

    fn encode(&self, layer: &Layer, value: &Value, _: usize) -> Result<EncodedCue> {
        let (units, notation) = read_cue(layer, value)?;
        Ok(EncodedCue::of_units(units, layer, notation))
    }

    fn compare<'a>(&self, column: &'a Column, cues: &[EncodedCue], _: &[f64], wanted: Wanted) -> Vec<Similarities<'a>> {
        column.by_overlaps(cues, |cue, overlaps| (self.cosines)(column, cue, overlaps, wanted))
    }

    fn is_copy(&self, column: &Column, cue: &EncodedCue, _: &Similarities, row: usize, totals: &Totals) -> bool {
        Comparison { layer: &column.layer, totals, cue: cue.vector(), item: column.codes.row(row) }.is_copy()
    }

    fn comparison_work(&self, layer: &Layer) -> usize {
        layer.size / 4 + 10
    }

    fn value(&self, column: &Column, row: usize) -> Value {
        write_signs(&column.layer, column.codes.row(row).words(), column.taught[row].notation())
    }

    fn write_state(&self, layer: &Layer, _: &[f32], on: &[u64], notation: Notation) -> Value {
        write_signs(layer, on, notation)
    }

    /// Eight units to a byte, the first in the highest bit, as NumPy's `unpackbits` expects.
    fn save<'a>(&self, layer: &Layer, name: &'static str, rows: &Rows<'a>, file: &mut Writer<'a>) {
        let width = layer.size.div_ceil(8);
        let packed = |&(column, row): &(&Column, usize)| {
            column.codes.row(row).bytes()[..width].iter().map(|byte| byte.reverse_bits()).collect()
        };
        file.rows(name, Dtype::U8, width, rows.iter().map(packed).collect());
    }

    fn load(&self, layer: &Layer, name: &str, row: usize, stored: StoredValue, file: &Reader) -> Result<Value> {
        let (on, fits) = if file.dtype(name) == Some(Dtype::I8) {
            // Format 1 has a byte for each unit.
            let (cells, off) = (file.row(name, Dtype::I8, layer.size, row)?, layer.range[0] as i8 as u8);
            let fits = cells.iter().fold(true, |all, &cell| all & ((cell == 1) | (cell == off)));
            (pack_pairs(cells, cells, |cell, _| cell == 1), fits)
        } else {
            let mut on = Words::from_elem(0, layer.size.div_ceil(64));
            let packed = file.row(name, Dtype::U8, layer.size.div_ceil(8), row)?;
            let bytes = bytemuck::cast_slice_mut::<_, u8>(&mut on).iter_mut();
            bytes.zip(packed).for_each(|(byte, packed)| *byte = packed.reverse_bits());
            let fits = (layer.size..8 * packed.len()).all(|spare| !bit(&on, spare));
            (on, fits)
        };
        if !fits {
            return Err(damaged(format!(
                "row {row} of the tensor `{name}` holds a value that its layer does not take"
            )));
        }
        Ok(write_signs(layer, &on, stored.notation(layer, row)?))
    }
}

/// A cue as a padded vector, with NaN for unknown units.
fn read_cue(layer: &Layer, value: &Value) -> Result<(Vec<f32>, Notation)> {
    let mut units = zeros(layer.size);
    let notation = match value {
        &Value::Array { ref cells, width } => {
            layer.check_shape(cells.len(), width)?;
            match cells {
                Cells::Small(cells) => read_small(layer, cells, &mut units),
                Cells::Numbers(cells) => layer.read_numbers(cells, &mut units)?,
                Cells::Flags(cells) => {
                    let sign = |on| if on { 1.0 } else { -1.0 };
                    units.iter_mut().zip(cells).for_each(|(unit, cell)| *unit = cell.map_or(f32::NAN, sign));
                    return Ok((units, Notation::Flags { width }));
                }
            }
            Notation::Numbers { width }
        }
        Value::Rows(rows) => read_rows(layer, rows, &mut units)?,
        Value::On(active) => {
            units[..layer.size].fill(-1.0);
            for (at, &unit) in active.iter().enumerate() {
                if unit >= layer.size {
                    let detail = format!("there is no unit {unit}: they are numbered 0 to {}", layer.size - 1);
                    return Err(Error::invalid(detail).at(at).at("on"));
                }
                units[unit] = 1.0;
            }
            Notation::On
        }
        Value::Text(_) | Value::Record(_) => return Err(layer.refuse(value)),
    };
    Ok((units, notation))
}

fn read_small(layer: &Layer, cells: &[i8], units: &mut [f32]) {
    let gain = 2.0 / (1.0 - layer.range[0] as f32);
    // NaN is set through the bits, because a branch would keep the loop from vectorising.
    let unit = |_, cell: i8| {
        let unknown = u32::from(cell == Cells::UNKNOWN) * f32::NAN.to_bits();
        f32::from_bits((f32::from(cell) * gain + (1.0 - gain)).to_bits() | unknown)
    };
    vectorized(
        #[inline(always)]
        || map_pairs(&mut units[..layer.size], cells, unit),
    );
}

/// A training pattern, in which every unit must be on or off.
fn read_item(layer: &Layer, value: &Value) -> Result<(Words, Notation)> {
    let off = layer.range[0];
    // The usual form goes straight to bits.
    if let &Value::Array { cells: Cells::Small(ref cells), width } = value {
        layer.check_shape(cells.len(), width)?;
        let off = off as i8;
        if vectorized(
            #[inline(always)]
            move || fold_pairs(cells, cells, |others, cell, _| others | u32::from((cell != 1) & (cell != off))) == 0,
        ) {
            return Ok((pack_pairs(cells, cells, |cell, _| cell == 1), Notation::Numbers { width }));
        }
    }
    let (units, notation) = read_cue(layer, value)?;
    let first_bad = match value.to_numbers().filter(|_| matches!(notation, Notation::Numbers { .. })) {
        Some(sent) => sent.into_iter().enumerate().find(|&(_, number)| number != off && number != 1.0),
        None => units.iter().position(|unit| unit.is_nan()).map(|unit| (unit, f64::NAN)),
    };
    let Some((unit, number)) = first_bad else { return Ok((pack(&units), notation)) };
    let (meant, kind) = match number {
        0.0 => ("0 and 1", "binary"),
        -1.0 => ("-1 and 1", "bipolar"),
        _ => ("grey levels", "real"),
    };
    let advice = format!("for {meant}, create the layer with \"kind\": \"{kind}\"");
    Err(super::refuse_unit(unit, number, &format!("but a {} layer takes {off} and 1; {advice}", layer.kind)))
}

fn read_rows(layer: &Layer, rows: &[String], units: &mut [f32]) -> Result<Notation> {
    let width =
        layer.width.filter(|_| rows.len() > 1).unwrap_or_else(|| rows.first().map_or(0, |row| row.chars().count()));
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
            if let Some(slot) = units[..layer.size].get_mut(at * width + length) {
                *slot = unit;
            }
            length += 1;
        }
        if length != width {
            return Err(Error::invalid(format!("this row has {length} characters, but each needs {width}")).at(at));
        }
    }
    layer.check_shape(rows.len() * width, (rows.len() > 1).then_some(width))?;
    let on = on.unwrap_or(if off == Some('0') { '1' } else { '#' });
    Ok(Notation::Text { width, on, off: off.unwrap_or(if on == '1' { '0' } else { '.' }) })
}

/// The state of a two-valued layer, in its own values.
fn write_signs(layer: &Layer, on: &[u64], notation: Notation) -> Value {
    match notation {
        Notation::Numbers { width } => {
            Value::Array { cells: Cells::Small(unpack_cells(on, layer.size, layer.range[0] as i8)), width }
        }
        Notation::Flags { width } => {
            Value::Array { cells: Cells::Flags((0..layer.size).map(|unit| Some(bit(on, unit))).collect()), width }
        }
        Notation::Text { width, on: lit, off } => {
            let pixel = |unit: usize| if bit(on, unit) { lit } else { off };
            let draw = |first: usize| (first..layer.size.min(first + width)).map(pixel).collect();
            Value::Rows((0..layer.size).step_by(width).map(draw).collect())
        }
        Notation::On => Value::On(set_bits(on).collect()),
    }
}

fn bipolar_cosines<'a>(_: &Column, cue: &PartialPattern, overlaps: Overlaps<'a>, _: Wanted) -> Similarities<'a> {
    let norms = (f64::from(cue.squared_norm) * cue.known_count as f64).sqrt().max(1e-30) as f32;
    Similarities::OfSigns { overlaps, norms }
}

fn binary_cosines<'a>(
    column: &Column,
    cue: &PartialPattern,
    overlaps: Overlaps<'a>,
    wanted: Wanted,
) -> Similarities<'a> {
    // With u = (v + 1) / 2 on both sides, the sums over 0/1 values follow from those over ±1.
    let (known, mask) = (cue.known_count as f32, cue.mask());
    let cue_sum = dot(&cue.values, &mask);
    let cue_squares = (cue.squared_norm + 2.0 * cue_sum + known) / 4.0;
    let mut sums = vec![0.0; overlaps.dots.len()];
    column.codes.sign_dots(&mut sums, &Signs::of(&mask).expect("a mask is 0 or 1"));
    let rows = || sums.iter().zip(&overlaps.dots);
    let similarity = |(sum, dot): (&f32, &f32)| {
        let on = (sum + known) / 2.0;
        cosine((dot + cue_sum) / 4.0 + on / 2.0, cue_squares, on)
    };
    let values: Vec<f32> = rows().map(similarity).collect();
    // Noise turns on units all over a sparse cue, so its cosine favours whichever item has the most ink.
    // The correlation does not. It is 1 between any two flat patterns, so the cosine breaks ties.
    let cue_spread = cue.squared_norm - cue_sum * (cue_sum / known);
    let rank = |((sum, dot), similarity): ((&f32, &f32), &f32)| {
        cosine(dot - sum * (cue_sum / known), cue_spread, known - sum * (sum / known)) + 1e-4 * similarity
    };
    let ranks = wanted.threshold.is_none().then(|| rows().zip(&values).map(rank).collect());
    Similarities::Listed { values, ranks, overlaps: Some(overlaps) }
}

//! `embedding`: its direction, and a ±1 code of that for networks that need one.

use super::{About, LayerKind, Takes};
use crate::api::{Kind, Value};
use crate::error::{Error, Result};
use crate::layers::notation::check_finite;
use crate::layers::recognition::is_near_direction;
use crate::layers::{Column, EncodedCue, Layer, Notation, Similarities, Taught, Totals, Wanted, hashing};
use crate::linalg::{Row, zeros};
use crate::models::Role;

/// A few signs could not tell angles apart, so a short embedding gets a code of this length.
const SHORTEST_CODE: usize = 256;

pub struct Embedding;

impl LayerKind for Embedding {
    fn about(&self) -> &About {
        &const { About::new(Kind::Embedding, "Embedding", Takes::Vector) }
    }

    fn role(&self) -> Role {
        Role::Code
    }

    fn units(&self, size: usize, needs_signs: bool) -> (usize, bool) {
        if needs_signs { (size.max(SHORTEST_CODE), false) } else { (size, true) }
    }

    fn push(&self, column: &mut Column, value: &Value, _: usize) -> Result<()> {
        let (sent, width) = column.layer.sent_numbers(value)?;
        if sent.iter().any(|number| number.is_nan()) {
            return Err(Error::invalid("this embedding holds null, but training needs every number"));
        }
        let mut units = direction(&sent)?;
        if let Some(directions) = &mut column.directions {
            directions.push(Row::Floats(&units));
            units = code(&units, column.layer.units.count);
        }
        column.append(Row::Floats(&units), Taught::Numbers { sent: sent.into(), width });
        Ok(())
    }

    fn encode(&self, layer: &Layer, value: &Value, _: usize) -> Result<EncodedCue> {
        Ok(EncodedCue::of_units(direction(&layer.sent_numbers(value)?.0)?, layer, Notation::FLAT))
    }

    fn code(&self, layer: &Layer, cue: &EncodedCue) -> Vec<f32> {
        code(&cue.vector().values, layer.units.count)
    }

    fn compare<'a>(&self, column: &'a Column, cues: &[EncodedCue], _: &[f64], _: Wanted) -> Vec<Similarities<'a>> {
        column.by_overlaps(cues, |cue, overlaps| Similarities::OfLevels {
            overlaps,
            cue: cue.squared_norm,
            by_norm_too: false,
        })
    }

    fn is_copy(
        &self,
        column: &Column,
        cue: &EncodedCue,
        similarities: &Similarities,
        row: usize,
        totals: &Totals,
    ) -> bool {
        is_near_direction(similarities.value(row), cue.vector(), column.layer.size, totals)
    }

    fn value(&self, column: &Column, row: usize) -> Value {
        column.taught[row].to_array()
    }
}

/// The unit vector, padded, with NaN for unknown units.
fn direction(numbers: &[f64]) -> Result<Vec<f32>> {
    let largest = check_finite(numbers)?;
    if largest == 0.0 {
        return Err(Error::invalid("this embedding is all zeros, so it has no direction to compare"));
    }
    // Dividing by the largest first keeps the squares from underflowing.
    let squares = numbers.iter().filter(|number| !number.is_nan()).map(|number| (number / largest).powi(2));
    let norm = squares.sum::<f64>().sqrt();
    let mut direction = zeros(numbers.len());
    direction.iter_mut().zip(numbers).for_each(|(unit, number)| *unit = (number / largest / norm) as f32);
    Ok(direction)
}

/// The signs of a fixed pseudo-random rotation: three rounds of sign flips and Hadamard transforms.
///
/// It only adds and subtracts, in a fixed order, so every machine gets the same bits.
fn code(direction: &[f32], units: usize) -> Vec<f32> {
    let length = units.next_power_of_two();
    let (mut values, mut flips) = (zeros(length), zeros(length));
    values[..direction.len()].copy_from_slice(direction);
    for round in 0..3u8 {
        hashing::signs(&[round], length, &mut flips);
        values.iter_mut().zip(&flips).for_each(|(value, flip)| *value *= flip);
        for span in (0..length.ilog2()).map(|level| 1 << level) {
            for block in values.chunks_exact_mut(2 * span) {
                let (left, right) = block.split_at_mut(span);
                left.iter_mut().zip(right).for_each(|(left, right)| (*left, *right) = (*left + *right, *left - *right));
            }
        }
    }
    let mut code = zeros(units);
    code[..units].iter_mut().zip(values).for_each(|(unit, value)| *unit = if value > 0.0 { 1.0 } else { -1.0 });
    code
}

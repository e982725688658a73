//! Embeddings: their direction, and its ±1 code for networks that need one.

use super::pattern::check_finite;
use super::{Cells, Layer, Value, hashing};
use crate::error::{Error, Result};
use crate::linalg::zeros;

/// A short embedding gets a longer code, because a few signs could not tell angles apart.
pub fn code_units(size: usize) -> usize {
    size.max(256)
}

/// The unit vector, padded, with NaN for unknown units, and the numbers as they were sent.
pub fn direction(layer: &Layer, value: &Value, is_cue: bool) -> Result<(Vec<f32>, Vec<f64>)> {
    let Value::Array { cells: cells @ (Cells::Small(_) | Cells::Numbers(_)), width } = value else {
        return Err(layer.refuse(value));
    };
    layer.check_shape(cells.len(), *width)?;
    let numbers = cells.to_numbers();
    let largest = check_finite(&numbers)?;
    if !is_cue && numbers.iter().any(|number| number.is_nan()) {
        return Err(Error::invalid("this embedding holds null, but training needs every number"));
    }
    if largest == 0.0 {
        return Err(Error::invalid("this embedding is all zeros, so it has no direction to compare"));
    }
    // Dividing by the largest first keeps the squares from underflowing.
    let squares = numbers.iter().filter(|number| !number.is_nan()).map(|number| (number / largest).powi(2));
    let norm = squares.sum::<f64>().sqrt();
    let mut direction = zeros(layer.size);
    direction.iter_mut().zip(&numbers).for_each(|(unit, number)| *unit = (number / largest / norm) as f32);
    Ok((direction, numbers))
}

/// The signs of a fixed pseudo-random rotation: three rounds of sign flips and Hadamard transforms.
///
/// It only adds and subtracts, in a fixed order, so every machine gets the same bits.
pub fn code(direction: &[f32], units: usize) -> Vec<f32> {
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

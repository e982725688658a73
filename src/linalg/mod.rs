//! Weight matrices, stored patterns and their kernels.
//!
//! Every vector and matrix row is padded with zeros to a whole number of SIMD registers, so no
//! kernel has a tail to handle.

mod bits;
mod cores;
mod dots;
mod kernels;
mod low_rank;
mod matrix;
mod partial;
mod patterns;
mod product;
#[cfg(test)]
mod tests;
mod vectors;

pub use bits::{Words, bit, count_ones, pack, pack_pairs, set_bits, unpack, unpack_cells};
pub use cores::{Cores, alone, in_blocks};
pub use kernels::{
    UnitValue, dot, flushed, fold_pairs, largest_gap, map_pairs, precise_dot, saturated_dot, scan_above,
    squared_distance, vectorized, weighted_squares,
};
pub use low_rank::LowRank;
pub use matrix::{Base, Matrix};
pub use partial::{PartialPattern, Signs};
pub use patterns::{Overlaps, Patterns, Row};
pub use vectors::{by_unit, floats, squared_length};

/// Where the product of a matrix goes, and the vector that it is multiplied with.
pub type Multiplication<'a> = (&'a mut [f32], &'a [f32]);

/// Floats in the widest register.
const LANES: usize = 16;

pub fn padded(units: usize) -> usize {
    units.next_multiple_of(LANES)
}

/// A padded vector of zeros.
pub fn zeros(units: usize) -> Vec<f32> {
    vec![0.0; padded(units)]
}

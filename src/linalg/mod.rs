//! Weight matrices, stored patterns and their kernels.
//!
//! Every vector and matrix row is padded with zeros to a whole number of SIMD registers, so no
//! kernel has a tail to handle.

mod aligned;
mod backlog;
mod dots;
mod draft;
mod kernels;
mod matrix;
mod patterns;
mod product;

pub use backlog::{Backlog, LowRank};
pub use draft::{Draft, MOST_TERMS, Products};
pub use kernels::{Pick, dot, fold_pairs, map_pairs, saturated_dot, squared_distance, vectorized, weighted_squares};
pub use matrix::{Base, Matrix};
pub use patterns::{Overlaps, Patterns, Probe, Row, bit, pack, set_bits, unpack};

/// Floats in the widest register.
const LANES: usize = 16;

/// Multiply-adds below which a second thread costs more than it saves.
pub const PARALLEL_WORK: usize = 1 << 22;

pub fn padded(units: usize) -> usize {
    units.next_multiple_of(LANES)
}

/// A padded vector of zeros.
pub fn zeros(units: usize) -> Vec<f32> {
    vec![0.0; padded(units)]
}

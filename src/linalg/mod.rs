//! Weight matrices, stored patterns and their kernels.
//!
//! Every vector and matrix row is padded with zeros to a whole number of SIMD registers, so no
//! kernel has a tail to handle.

mod aligned;
mod backlog;
mod bits;
mod cores;
mod dots;
mod draft;
mod few;
mod kernels;
mod matrix;
mod patterns;
mod probe;
mod product;
#[cfg(test)]
mod tests;

pub use backlog::{Backlog, LowRank};
pub use bits::{Words, bit, count_ones, pack, pack_pairs, set_bits, unpack, unpack_cells};
pub use cores::{Cores, alone};
pub use draft::{Draft, LEAST_SCALE, MOST_TERMS, Products};
pub use few::Few;
pub use kernels::{
    Pick, dot, fold_pairs, map_into, map_pairs, saturated_dot, scan_above, squared_distance, vectorized,
    weighted_squares,
};
pub use matrix::{Base, Matrix};
pub use patterns::{Overlaps, Patterns, Row};
pub use probe::{Probe, Signs};

/// Where the product of a matrix goes, and the vector that it is multiplied with.
pub type Job<'a> = (&'a mut [f32], &'a [f32]);

/// Floats in the widest register.
const LANES: usize = 16;

pub fn padded(units: usize) -> usize {
    units.next_multiple_of(LANES)
}

/// A padded vector of zeros.
pub fn zeros(units: usize) -> Vec<f32> {
    // Asked for zeros, glibc passes over its cache of small blocks, which doubles the cost of a short vector.
    static SHORT: [f32; 256] = [0.0; 256];
    SHORT.get(..padded(units)).map_or_else(|| vec![0.0; padded(units)], |zeros| std::hint::black_box(zeros).to_vec())
}

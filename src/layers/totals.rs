//! The sum of a layer's items, unit by unit: what a new thing of the same sort would look like.

use std::sync::OnceLock;

use crate::linalg::{Row, map_pairs, vectorized};

/// Adding this and taking it away again rounds to a multiple of 2⁻²⁴. Sums of those are exact, so they do not
/// depend on the order in which items came and went, and a memory answers the same after a restart.
const ROUNDING: f64 = (3u64 << 27) as f64;

#[derive(Debug, Clone, Default)]
pub struct Totals {
    count: usize,
    exact: Vec<f64>,
    /// The same as 32-bit floats, from when they are first needed until the next change.
    rounded: OnceLock<Vec<f32>>,
}

impl Totals {
    pub fn add(&mut self, row: Row) {
        self.count += 1;
        self.shift(row, 1.0);
    }

    pub fn remove(&mut self, row: Row) {
        self.count -= 1;
        self.shift(row, -1.0);
    }

    fn shift(&mut self, row: Row, sign: f64) {
        let values = &row.to_vec()[..];
        self.exact.resize(values.len(), 0.0);
        let sums = &mut self.exact[..];
        vectorized(
            #[inline(always)]
            || map_pairs(sums, values, |sum, value| sum + sign * (f64::from(value) + ROUNDING - ROUNDING)),
        );
        self.rounded.take();
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// A padded vector.
    pub fn sums(&self) -> &[f32] {
        self.rounded.get_or_init(|| self.exact.iter().map(|&sum| sum as f32).collect())
    }
}

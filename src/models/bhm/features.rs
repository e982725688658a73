//! Hidden features: a fixed random expansion of a layer, which the weights are given in place of its units.
//!
//! Similar patterns share fewer features than units, so one layer of weights can tell them apart with wide basins.

use std::sync::OnceLock;

use ndarray::ArrayViewMut1;
use twox_hash::XxHash3_64;

use crate::linalg::{Matrix, vectorized};
use crate::meter::spend;
use crate::models::{Role, Units};

/// The most patterns of a layer that this many features can tell apart.
pub fn most_patterns(layer: Units, features: usize) -> usize {
    // Features ignore scale, so a few grey levels give few different ones: a single level gives only its sign.
    if layer.role == Role::Grey { features.min(layer.count * layer.count) } else { features }
}

/// The most pairs that the default training takes on.
pub fn capacity(x: Units, features: usize) -> usize {
    /// With fewer, even clean cues begin to fail.
    const FEATURES_A_PAIR: usize = 4;
    /// Training them grows as the square of their number, and a forget trains them all.
    const MOST_PAIRS: usize = 1024;
    most_patterns(x, features / FEATURES_A_PAIR).min(MOST_PAIRS)
}

/// Turns Rx into φ(x) = max(Rx / rms(Rx) − 1, 0), scaled to unit length. A blank state has no features.
#[inline(always)]
fn phi(mut rx: ArrayViewMut1<f32>) {
    // The scaling cancels the division by the rms, which could be zero.
    let rms = (rx.dot(&rx) / rx.len() as f32).sqrt();
    rx.mapv_inplace(|projection| (projection - rms).max(0.0));
    let length = rx.dot(&rx).sqrt();
    rx *= if length > 1e-12 { 1.0 / length } else { 0.0 };
}

/// One entry of R: an odd number from −255 to 255. Stored weights depend on these, so they must never change.
///
/// Whole numbers make Rx exact for two-valued patterns, on any CPU.
fn random_entry(unit: usize, projection: usize) -> f32 {
    let key = (unit as u64) << 32 | projection as u64;
    2.0 * f32::from(XxHash3_64::oneshot(&key.to_le_bytes()) as u8) - 255.0
}

pub struct Features {
    pub count: usize,
    units: usize,
    /// The first half of R's rows, transposed. The second half are their negatives. Made when first needed.
    projections: OnceLock<Matrix>,
}

impl Features {
    pub fn new(units: usize, count: usize) -> Self {
        Self { count, units, projections: OnceLock::new() }
    }

    /// What features add to a weight matrix, both in numbers held and in the multiply-adds of a pass.
    pub fn size(&self) -> usize {
        /// The padding of its row of weights, and φ's passes over it.
        const EACH: usize = 16;
        self.units * self.count.div_ceil(2) + EACH * self.count
    }

    fn projections(&self) -> &Matrix {
        self.projections.get_or_init(|| {
            let mut projections = Matrix::zeros(self.units, self.count.div_ceil(2));
            for (unit, row) in projections.iter_mut().enumerate() {
                (0..self.count.div_ceil(2)).for_each(|projection| row[projection] = random_entry(unit, projection));
            }
            projections
        })
    }

    /// φ of each state, one a row.
    pub fn of<'a>(&self, states: impl ExactSizeIterator<Item = &'a [f32]>) -> Matrix {
        let (projections, mut features) = (self.projections(), Matrix::zeros(states.len(), self.count));
        let (half, padded_half) = (projections.columns(), projections.row(0).len());
        let first_halves = features.iter_mut().map(|row| &mut row[..padded_half]);
        projections.add_rows_to_many(0, &mut first_halves.zip(states).collect::<Vec<_>>());
        for row in features.iter_mut() {
            spend(16 * self.count);
            vectorized(
                #[inline(always)]
                || {
                    let (first, second) = row[..self.count].split_at_mut(half);
                    second.iter_mut().zip(first).for_each(|(negative, projection)| *negative = -*projection);
                    phi((&mut row[..self.count]).into());
                },
            );
        }
        features
    }
}

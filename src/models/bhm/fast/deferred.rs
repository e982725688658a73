//! Weights under training, with their updates held back and then added by matrix products.
//!
//! Valid for any rule that only scales the weights and adds outer products, which is all that [`Weights`] allows.
//! The weights are `scale × (base + Σ inputᵀ × output)`, so a trial multiplies one number and appends one term. The
//! activations of a few tracked patterns are kept up to date, so presenting those does not read `base` at all.

use std::borrow::Cow;
use std::rc::Rc;

use ndarray::{Array1, ArrayView1};

use crate::linalg::{LowRank, Matrix, floats, flushed, map_pairs, zeros};
use crate::models::bhm::equations::Weights;

/// How many terms are added to the tracked activations at once.
const BLOCK: usize = 16;
/// With no more tracked patterns than this, their activations are cheaper to update at each term.
const FEW_TRACKED: usize = 12;
/// How many terms are added to `base` at once.
pub const MOST_TERMS: usize = 128;
/// New terms are divided by the scale, so it is applied long before they could overflow.
const LEAST_SCALE: f64 = 1e-9;

pub struct Deferred<'a> {
    /// `None` stands for zeros. It is borrowed until terms are first added to it.
    base: Option<Cow<'a, Matrix>>,
    scale: f64,
    terms: LowRank,
    /// Few enough not to outweigh a small matrix.
    most_terms: usize,
    tracked: Rc<Matrix>,
    /// `tracked × (base + the first `counted` terms)`.
    activations: Matrix,
    counted: usize,
}

impl<'a> Deferred<'a> {
    pub fn new(inputs: usize, outputs: usize, weights: Option<&'a Matrix>) -> Self {
        Self {
            base: weights.map(Cow::Borrowed),
            scale: 1.0,
            terms: LowRank::with_capacity(BLOCK, inputs, outputs),
            most_terms: (inputs * outputs / (inputs + outputs) + 1).next_multiple_of(2 * BLOCK).min(MOST_TERMS),
            tracked: Matrix::zeros(0, inputs).into(),
            activations: Matrix::zeros(0, outputs),
            counted: 0,
        }
    }

    /// Names the input patterns that [`Self::activation`] will be asked about.
    pub fn track(&mut self, patterns: Rc<Matrix>) {
        self.activations = match &self.base {
            Some(base) => patterns.times(base),
            None => Matrix::zeros(patterns.rows(), self.activations.columns()),
        };
        (self.tracked, self.counted) = (patterns, 0);
        self.catch_up();
    }

    /// The weights times a tracked pattern.
    #[inline(always)]
    pub fn activation(&self, index: usize) -> Vec<f32> {
        self.add_terms(self.counted, self.tracked.row(index), self.activations.row(index).to_vec())
    }

    /// Completes an activation that lacks the terms from `first` on, and the scale.
    #[inline(always)]
    fn add_terms(&self, first: usize, input: &[f32], mut activation: Vec<f32>) -> Vec<f32> {
        let count = self.terms.inputs.rows();
        for start in (first..count).step_by(BLOCK) {
            let overlaps = &mut [0.0; BLOCK][..BLOCK.min(count - start)];
            self.terms.inputs.dots(start, overlaps, input);
            self.terms.outputs.add_rows(start, &mut activation, overlaps);
        }
        activation.iter_mut().for_each(|unit| *unit = flushed(*unit * self.scale as f32));
        activation
    }

    /// Adds every term to the tracked activations, which makes [`Self::activation`] a copy.
    pub fn catch_up(&mut self) {
        let pending = self.counted..self.terms.inputs.rows();
        if pending.len() <= 2 || self.tracked.rows() == 0 {
            pending.clone().for_each(|term| self.count_term(term));
        } else {
            let mut overlaps = Matrix::zeros(self.tracked.rows(), pending.len());
            self.terms.inputs.dots_of_many(pending.clone(), &mut overlaps.multiplications(&self.tracked));
            self.terms.outputs.add_rows_to_many(pending.start, &mut self.activations.multiplications(&overlaps));
        }
        self.counted = pending.end;
    }

    #[inline(always)]
    fn count_term(&mut self, term: usize) {
        self.activations.add_by_overlaps(&self.tracked, self.terms.inputs.row(term), self.terms.outputs.row(term));
    }

    /// Adds the terms to `base`, and applies the scale.
    fn fold(&mut self) {
        self.catch_up();
        self.terms.scale = std::mem::replace(&mut self.scale, 1.0) as f32;
        self.activations.scale(self.terms.scale);
        match &mut self.base {
            Some(Cow::Owned(base)) => self.terms.apply(base),
            base => *base = Some(Cow::Owned(self.terms.applied_to(base.as_deref()))),
        }
        self.terms.inputs.clear();
        self.terms.outputs.clear();
        self.counted = 0;
    }

    /// Whether the terms are the whole change, and smaller than the matrix.
    pub fn is_low_rank(&self) -> bool {
        let (inputs, outputs) = (self.tracked.columns(), self.activations.columns());
        !matches!(self.base, Some(Cow::Owned(_))) && self.terms.inputs.rows() * (inputs + outputs) < inputs * outputs
    }

    pub fn into_terms(self) -> LowRank {
        LowRank { scale: self.scale as f32, ..self.terms }
    }

    pub fn into_matrix(mut self) -> Matrix {
        self.counted = self.terms.inputs.rows();
        self.fold();
        self.base.expect("folding makes it").into_owned()
    }
}

impl Weights for Deferred<'_> {
    fn times(&self, x: ArrayView1<f32>) -> Array1<f32> {
        let (input, mut activation) = (floats(x), zeros(self.activations.columns()));
        self.base.iter().for_each(|base| base.add_vector_product(&mut activation, input));
        self.add_terms(0, input, activation).into()
    }

    #[inline(always)]
    fn decay(&mut self, beta: f64) {
        self.scale *= beta;
        if self.scale < LEAST_SCALE {
            self.fold();
        }
    }

    #[inline(always)]
    fn add_outer(&mut self, eta: f32, y: ArrayView1<f32>, x: ArrayView1<f32>) {
        let (y, x) = (floats(y), floats(x));
        // A pair that comes back exactly changes nothing.
        if y.iter().all(|&unit| unit == 0.0) || x.iter().all(|&unit| unit == 0.0) {
            return;
        }
        let factor = (f64::from(eta) / self.scale) as f32;
        map_pairs(self.terms.inputs.push_row(), x, |_, x| x);
        map_pairs(self.terms.outputs.push_row(), y, |_, y| flushed(factor * y));
        let count = self.terms.outputs.rows();
        if count >= self.most_terms {
            self.fold();
        } else if self.tracked.rows() <= FEW_TRACKED {
            self.count_term(count - 1);
            self.counted = count;
        } else if count - self.counted >= BLOCK {
            self.catch_up();
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn any_run_of_decays_and_outer_products_gives_what_a_plain_array_does() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut draw = |rows, columns| Array2::from_shape_simple_fn((rows, columns), || random.random_range(-1.0..1.0));
        let is_close = |a: Array1<f32>, b: Array1<f32>| (a - b).iter().all(|gap| gap.abs() < 1e-3);
        for tracked in [FEW_TRACKED, 3 * BLOCK] {
            let (mut plain, patterns) = (draw(32, 80), draw(tracked, 80));
            let start = Matrix::from_array(plain.t());
            let mut deferred = Deferred::new(80, 32, Some(&start));
            deferred.track(Matrix::from_array(patterns.view()).into());
            for trial in 0..300 {
                let (y, x, beta) = (draw(1, 32), draw(1, 80), [1.0, 0.99, 0.3][trial / 100]);
                for weights in [&mut plain as &mut dyn Weights, &mut deferred] {
                    weights.decay(beta);
                    weights.add_outer(0.1, y.row(0), x.row(0));
                }
                assert!(is_close(deferred.times(x.row(0)), plain.times(x.row(0))));
                assert!(is_close(
                    deferred.activation(trial % tracked).into(),
                    plain.times(patterns.row(trial % tracked))
                ));
            }
            assert!((&deferred.into_matrix().view().t() - plain).iter().all(|gap| gap.abs() < 1e-4));
        }
    }
}

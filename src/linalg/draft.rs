//! A weight matrix under training, with its decay and rank-one updates held back.
//!
//! The weights are `scale × (backlog + Σ inputᵀ × output)`. A trial multiplies the scalar and appends
//! a term. It reads the weights through the products of a few tracked patterns, which are kept
//! current a block of terms at a time, so nearly all the arithmetic is in matrix products.

use std::collections::HashMap;
use std::mem::replace;

use twox_hash::XxHash3_128;

use super::{Backlog, LowRank, Matrix, kernels, map_pairs, vectorized};

/// Terms that the tracked products may lag behind.
const BLOCK: usize = 16;
/// With no more tracked patterns than this, their products are cheaper to update at each term.
const FEW_TRACKED: usize = 12;
/// Writes that may hand products on, before their rounding errors are cleared.
const MOST_AGE: usize = 64;
/// Terms held before they are folded into the matrix.
pub const MOST_TERMS: usize = 128;
/// New terms are divided by the scale, so it is folded in long before they could overflow.
pub const LEAST_SCALE: f64 = 1e-9;

/// The tracked products that one write ends with. The next tracks nearly the same patterns.
pub struct Products {
    rows_by_pattern: HashMap<u128, usize>,
    rows: Matrix,
    /// Writes since they were computed from the weights.
    age: usize,
}

impl Products {
    pub fn bytes(&self) -> usize {
        4 * self.rows.rows() * self.rows.columns()
    }
}

fn fingerprint(pattern: &[f32]) -> u128 {
    XxHash3_128::oneshot(bytemuck::cast_slice(pattern))
}

pub struct Draft<'a> {
    /// The weights before `terms`. Trials on tracked patterns do not read them, so they can be folded meanwhile.
    pub backlog: Backlog<'a>,
    /// Whether the terms alone no longer lead from the first weights to the present ones.
    rebased: bool,
    scale: f64,
    terms: LowRank,
    tracked: Matrix,
    /// `tracked × (backlog + the first `counted` terms)`.
    products: Matrix,
    counted: usize,
    /// Few enough not to outweigh a small matrix.
    most_terms: usize,
    /// Products with the first weights.
    known: Option<&'a Products>,
}

impl<'a> Draft<'a> {
    /// Starts from `weights`, which are known to be zeros if they are not given.
    pub fn new(inputs: usize, outputs: usize, weights: Option<&'a Matrix>, known: Option<&'a Products>) -> Self {
        Self {
            backlog: Backlog::over(weights),
            rebased: false,
            scale: 1.0,
            terms: LowRank::with_capacity(BLOCK, inputs, outputs),
            tracked: Matrix::zeros(0, inputs),
            products: Matrix::zeros(0, outputs),
            counted: 0,
            most_terms: (inputs * outputs / (inputs + outputs) + 1).next_multiple_of(2 * BLOCK).min(MOST_TERMS),
            known: known.filter(|known| known.age < MOST_AGE),
        }
    }

    /// Names the input patterns that [`Self::activation`] will be asked about.
    pub fn track(&mut self, patterns: Matrix) {
        self.products = match (self.backlog.weights(), self.known.filter(|_| !self.rebased)) {
            (None, _) => Matrix::zeros(patterns.rows(), self.products.columns()),
            (Some(base), None) => patterns.times(base),
            (Some(base), Some(known)) => {
                let found: Vec<Option<&usize>> =
                    patterns.iter().map(|pattern| known.rows_by_pattern.get(&fingerprint(pattern))).collect();
                let missing = patterns.iter().zip(&found).filter(|(_, row)| row.is_none()).map(|(pattern, _)| pattern);
                let computed = Matrix::from_rows(base.rows(), missing).times(base);
                let mut computed = computed.iter();
                Matrix::from_rows(
                    base.columns(),
                    found.iter().filter_map(|row| row.map(|&row| known.rows.row(row)).or_else(|| computed.next())),
                )
            }
        };
        self.tracked = patterns;
        self.counted = 0;
        self.catch_up();
    }

    pub fn most_terms(&self) -> usize {
        self.most_terms
    }

    pub fn tracked(&self) -> &Matrix {
        &self.tracked
    }

    /// The weights times a tracked pattern.
    pub fn activation(&self, index: usize, out: &mut [f32]) {
        if self.counted == self.terms.inputs.rows() {
            let scale = self.scale as f32;
            return vectorized(
                #[inline(always)]
                || map_pairs(out, self.products.row(index), |_, product| product * scale),
            );
        }
        out.copy_from_slice(self.products.row(index));
        self.finish_product(self.counted, self.tracked.row(index), out);
    }

    /// The weights times any pattern, at the cost of a pass over them.
    pub fn product(&mut self, input: &[f32], out: &mut [f32]) {
        out.fill(0.0);
        if let Some(base) = self.backlog.weights() {
            base.add_vector_product(out, input);
        }
        self.finish_product(0, input, out);
    }

    /// Adds the terms from `first` on, and scales.
    fn finish_product(&self, first: usize, input: &[f32], out: &mut [f32]) {
        let count = self.terms.inputs.rows();
        for start in (first..count).step_by(BLOCK) {
            let mut overlaps = [0.0; BLOCK];
            let overlaps = &mut overlaps[..BLOCK.min(count - start)];
            self.terms.inputs.dots(start, overlaps, input);
            self.terms.outputs.add_rows(start, out, overlaps);
        }
        kernels::scale(out, self.scale as f32);
    }

    pub fn decay(&mut self, factor: f64) {
        self.scale *= factor;
        if self.scale < LEAST_SCALE {
            self.seal();
        }
    }

    /// `weights += factor × inputᵀ × output`.
    pub fn add(&mut self, factor: f32, input: &[f32], output: &[f32]) {
        // Terms that nothing will fold need only reach the products.
        let most = if self.backlog.is_abandoned() { BLOCK } else { self.most_terms };
        if self.terms.inputs.rows() == BLOCK {
            self.terms.inputs.reserve(most - BLOCK);
            self.terms.outputs.reserve(most - BLOCK);
        }
        self.terms.inputs.push(input);
        self.terms.outputs.push(output);
        let count = self.terms.outputs.rows();
        kernels::scale(self.terms.outputs.row_mut(count - 1), (f64::from(factor) / self.scale) as f32);
        if count >= most {
            self.seal();
        } else if count - self.counted >= BLOCK || self.tracked.rows() <= FEW_TRACKED {
            self.catch_up();
        }
    }

    /// Brings the tracked products up to date, which makes [`Self::activation`] a copy.
    pub fn catch_up(&mut self) {
        let pending = self.terms.inputs.rows() - self.counted;
        if pending <= 2 || self.tracked.rows() == 0 {
            (self.counted..self.counted + pending).for_each(|term| self.count_term(term));
        } else {
            let mut overlaps = Matrix::zeros(self.tracked.rows(), pending);
            self.terms.inputs.dots_of_many(self.counted..self.counted + pending, &mut overlaps.jobs(&self.tracked));
            self.terms.outputs.add_rows_to_many(self.counted, &mut self.products.jobs(&overlaps));
        }
        self.counted += pending;
    }

    fn count_term(&mut self, term: usize) {
        let (input, output) = (self.terms.inputs.row(term), self.terms.outputs.row(term));
        for first in (0..self.tracked.rows()).step_by(BLOCK) {
            let mut overlaps = [0.0; BLOCK];
            let overlaps = &mut overlaps[..BLOCK.min(self.tracked.rows() - first)];
            self.tracked.dots(first, overlaps, input);
            vectorized(
                #[inline(always)]
                || {
                    for at in 0..overlaps.len() {
                        let overlap = overlaps[at];
                        map_pairs(self.products.row_mut(first + at), output, |product, output| {
                            product + overlap * output
                        });
                    }
                },
            );
        }
    }

    /// The tracked products, if the next write would gain by them and they are small beside the weights.
    /// No pattern is tracked afterwards.
    pub fn take_products(&mut self) -> Option<Products> {
        let (inputs, outputs) = (self.tracked.columns(), self.products.columns());
        let is_worthwhile = inputs * outputs >= 128 * 128 && self.tracked.rows() <= inputs / 2;
        if is_worthwhile {
            self.catch_up();
        }
        let tracked = replace(&mut self.tracked, Matrix::zeros(0, inputs));
        let mut rows = replace(&mut self.products, Matrix::zeros(0, outputs));
        is_worthwhile.then(|| {
            rows.scale(self.scale as f32);
            let age = self.known.map_or(0, |known| known.age + 1);
            Products { rows_by_pattern: tracked.iter().map(fingerprint).zip(0..).collect(), rows, age }
        })
    }

    /// Hands the terms and the scale to the backlog.
    pub fn seal(&mut self) {
        self.rebased = true;
        if self.terms.inputs.rows() == 0 && self.scale == 1.0 {
            return;
        }
        self.catch_up();
        self.terms.scale = replace(&mut self.scale, 1.0) as f32;
        self.products.scale(self.terms.scale);
        self.backlog.push(&mut self.terms);
        self.counted = 0;
    }

    /// Whether the terms are the whole change, and smaller than the matrix.
    pub fn is_low_rank(&self) -> bool {
        let (inputs, outputs) = (self.tracked.columns(), self.products.columns());
        !self.rebased && self.terms.inputs.rows() * (inputs + outputs) < inputs * outputs
    }

    pub fn into_update(mut self) -> LowRank {
        debug_assert!(!self.rebased);
        self.terms.scale = self.scale as f32;
        self.terms
    }

    pub fn into_weights(mut self) -> Matrix {
        self.seal();
        let zeros = || Matrix::zeros(self.tracked.columns(), self.products.columns());
        self.backlog.abandon().map_or_else(zeros, |weights| weights.into_owned())
    }
}

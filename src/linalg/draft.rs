//! A weight matrix under training, with its decay and rank-one updates held back.
//!
//! The weights are `scale × (base + Σ inputᵀ × output)`. A trial multiplies the scalar and appends
//! a term. It reads the weights through the products of a few tracked patterns, which are kept
//! current a block of terms at a time, so nearly all the arithmetic is in matrix products.

use std::borrow::Cow;
use std::collections::HashMap;

use twox_hash::XxHash3_128;

use super::{Matrix, kernels, map_pairs, vectorized};

/// Terms that the tracked products may lag behind.
const BLOCK: usize = 16;
/// With no more tracked patterns than this, their products are cheaper to update at each term.
const FEW_TRACKED: usize = 12;
/// Writes that may hand products on, before their rounding errors are cleared.
const MOST_AGE: usize = 64;
/// Terms held before they are folded into the matrix.
const MOST_TERMS: usize = 128;
/// New terms are divided by the scale, so it is folded in long before they could overflow.
const LEAST_SCALE: f64 = 1e-9;

/// The update `weights ← scale × (weights + inputsᵀ × outputs)`.
#[derive(Debug, Clone)]
pub struct LowRank {
    pub scale: f32,
    pub inputs: Matrix,
    pub outputs: Matrix,
}

impl LowRank {
    pub fn apply(&self, weights: &mut Matrix) {
        const FEW: usize = 8;
        let rank = self.inputs.rows();
        if rank == 0 || rank > FEW {
            weights.add_product(self.inputs.view().transpose(), self.outputs.padded_view(0));
            return weights.scale(self.scale);
        }
        // A few terms cost only their memory traffic, so add and scale each row while it is at hand.
        let mut factors = [0.0; FEW];
        for (input, row) in weights.iter_mut().enumerate() {
            (0..rank).for_each(|term| factors[term] = self.inputs.row(term)[input]);
            self.outputs.add_rows(0, row, &factors[..rank]);
            if self.scale != 1.0 {
                kernels::scale(row, self.scale);
            }
        }
    }
}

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
    /// `None` stands for zeros that replace whatever was there.
    base: Option<Cow<'a, Matrix>>,
    /// Whether the terms alone no longer lead from the first weights to the present ones.
    rebased: bool,
    scale: f64,
    terms: LowRank,
    tracked: Matrix,
    /// `tracked × (base + the first `counted` terms)`.
    products: Matrix,
    counted: usize,
    /// Products with the first weights.
    known: Option<&'a Products>,
}

impl<'a> Draft<'a> {
    pub fn over(weights: &'a Matrix, known: Option<&'a Products>) -> Self {
        let base = (!weights.is_zero()).then_some(Cow::Borrowed(weights));
        let known = known.filter(|known| known.age < MOST_AGE);
        Self { base, known, rebased: false, ..Self::blank(weights.rows(), weights.columns()) }
    }

    pub fn blank(inputs: usize, outputs: usize) -> Self {
        let rows = |columns| Matrix::zeros(0, columns);
        Self {
            base: None,
            rebased: true,
            scale: 1.0,
            terms: LowRank {
                scale: 1.0,
                inputs: Matrix::with_capacity(BLOCK, inputs),
                outputs: Matrix::with_capacity(BLOCK, outputs),
            },
            tracked: rows(inputs),
            products: rows(outputs),
            counted: 0,
            known: None,
        }
    }

    /// Names the input patterns that [`Self::activation`] will be asked about.
    pub fn track(&mut self, patterns: Matrix) {
        self.products = match (&self.base, self.known.filter(|_| !self.rebased)) {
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

    pub fn tracked(&self, index: usize) -> &[f32] {
        self.tracked.row(index)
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
    pub fn product(&self, input: &[f32], out: &mut [f32]) {
        out.fill(0.0);
        if let Some(base) = &self.base {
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
        if self.scale != 1.0 {
            kernels::scale(out, self.scale as f32);
        }
    }

    pub fn decay(&mut self, factor: f64) {
        self.scale *= factor;
        if self.scale < LEAST_SCALE {
            self.fold();
        }
    }

    /// `weights += factor × inputᵀ × output`.
    pub fn add(&mut self, factor: f32, input: &[f32], output: &[f32]) {
        if self.terms.inputs.rows() == BLOCK {
            [&mut self.terms.inputs, &mut self.terms.outputs]
                .into_iter()
                .for_each(|factor| factor.reserve(MOST_TERMS - BLOCK));
        }
        self.terms.inputs.push(input);
        self.terms.outputs.push(output);
        let count = self.terms.outputs.rows();
        kernels::scale(self.terms.outputs.row_mut(count - 1), (f64::from(factor) / self.scale) as f32);
        if count >= MOST_TERMS {
            self.fold();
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
            overlaps.add_product(self.tracked.padded_view(0), self.terms.inputs.padded_view(self.counted).transpose());
            self.products.add_product(overlaps.view(), self.terms.outputs.padded_view(self.counted));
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
    pub fn products(&mut self) -> Option<Products> {
        let (inputs, count) = (self.tracked.columns(), self.tracked.rows());
        if inputs * self.products.columns() < 128 * 128 || count > inputs / 2 {
            return None;
        }
        self.catch_up();
        let mut rows = self.products.clone();
        rows.scale(self.scale as f32);
        let age = self.known.map_or(0, |known| known.age + 1);
        Some(Products { rows_by_pattern: self.tracked.iter().map(fingerprint).zip(0..).collect(), rows, age })
    }

    fn fold(&mut self) {
        self.catch_up();
        self.terms.scale = std::mem::replace(&mut self.scale, 1.0) as f32;
        self.products.scale(self.terms.scale);
        let blank = || Cow::Owned(Matrix::zeros(self.tracked.columns(), self.products.columns()));
        self.terms.apply(self.base.get_or_insert_with(blank).to_mut());
        self.terms.inputs.clear();
        self.terms.outputs.clear();
        self.counted = 0;
        self.rebased = true;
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
        self.tracked.clear();
        self.fold();
        self.base.expect("folding makes the matrix").into_owned()
    }
}

//! A weight matrix under training, with its decay and rank-one updates held back.
//!
//! The weights are `scale × (base + Σ inputᵀ × output)`. A trial multiplies the scalar and appends
//! a term. It reads the weights through the products of a few tracked patterns, which are kept
//! current a block of terms at a time, so nearly all the arithmetic is in matrix products.

use std::borrow::Cow;

use super::{Matrix, Pick};

/// Terms that the tracked products may lag behind.
const BLOCK: usize = 16;
/// Terms held before they are folded into the matrix.
const MOST_TERMS: usize = 256;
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
        weights.add_product(self.inputs.view().transpose(), self.outputs.padded_view(0));
        weights.scale(self.scale);
    }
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
}

impl<'a> Draft<'a> {
    pub fn over(weights: &'a Matrix) -> Self {
        let base = (!weights.is_zero()).then_some(Cow::Borrowed(weights));
        Self { base, rebased: false, ..Self::blank(weights.rows(), weights.columns()) }
    }

    pub fn blank(inputs: usize, outputs: usize) -> Self {
        let rows = |columns| Matrix::zeros(0, columns);
        Self {
            base: None,
            rebased: true,
            scale: 1.0,
            terms: LowRank { scale: 1.0, inputs: rows(inputs), outputs: rows(outputs) },
            tracked: rows(inputs),
            products: rows(outputs),
            counted: 0,
        }
    }

    /// Names the input patterns that [`Self::activation`] will be asked about.
    pub fn track(&mut self, patterns: Matrix) {
        self.products = match &self.base {
            Some(base) => patterns.times(base),
            None => Matrix::zeros(patterns.rows(), self.products.columns()),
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
            let mut picks: [Pick; BLOCK] = [(0, 0.0); BLOCK];
            for (term, &overlap) in overlaps.iter().enumerate() {
                picks[term] = ((start + term) as u32, overlap);
            }
            self.terms.outputs.combine(out, &picks[..overlaps.len()]);
        }
        if self.scale != 1.0 {
            super::kernels::scale(out, self.scale as f32);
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
        self.terms.inputs.push(input);
        self.terms.outputs.push(output);
        let count = self.terms.outputs.rows();
        super::kernels::scale(self.terms.outputs.row_mut(count - 1), (f64::from(factor) / self.scale) as f32);
        if count >= MOST_TERMS {
            self.fold();
        } else if count - self.counted >= BLOCK {
            self.catch_up();
        }
    }

    /// Brings the tracked products up to date, which makes [`Self::activation`] a copy.
    pub fn catch_up(&mut self) {
        let pending = self.terms.inputs.rows() - self.counted;
        if pending > 0 && self.tracked.rows() > 0 {
            let mut overlaps = Matrix::zeros(self.tracked.rows(), pending);
            overlaps.add_product(self.tracked.padded_view(0), self.terms.inputs.padded_view(self.counted).transpose());
            self.products.add_product(overlaps.view(), self.terms.outputs.padded_view(self.counted));
        }
        self.counted += pending;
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

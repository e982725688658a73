//! An update to a matrix, as a few outer products.

use super::{Base, Matrix};

/// The update `weights ← scale × (weights + inputsᵀ × outputs)`.
#[derive(Debug, Clone)]
pub struct LowRank {
    pub scale: f32,
    pub inputs: Matrix,
    pub outputs: Matrix,
}

impl LowRank {
    pub fn with_capacity(rank: usize, inputs: usize, outputs: usize) -> Self {
        Self { scale: 1.0, inputs: Matrix::with_capacity(rank, inputs), outputs: Matrix::with_capacity(rank, outputs) }
    }

    pub fn apply(&self, weights: &mut Matrix) {
        weights.set_outer_products(Base::Itself, &self.inputs, &self.outputs, self.scale);
    }

    /// The same as [`Self::apply`] on a copy of `weights`, or on zeros.
    pub fn applied_to(&self, weights: Option<&Matrix>) -> Matrix {
        let mut result = Matrix::zeros(self.inputs.columns(), self.outputs.columns());
        result.set_outer_products(weights.map_or(Base::Zeros, Base::Other), &self.inputs, &self.outputs, self.scale);
        result
    }
}

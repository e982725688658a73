//! Low-rank updates, and a matrix with some that are still to be folded in.

use std::borrow::Cow;

use super::{Base, Matrix, kernels};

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
        const FEW: usize = 8;
        let rank = self.inputs.rows();
        if rank > FEW {
            return weights.set_outer_products(Base::Itself, &self.inputs, &self.outputs, self.scale);
        }
        // A few terms cost only their memory traffic, so add and scale each row while it is at hand.
        let mut factors = [0.0; FEW];
        for (input, row) in weights.iter_mut().enumerate() {
            (0..rank).for_each(|term| factors[term] = self.inputs.row(term)[input]);
            self.outputs.add_rows(0, row, &factors[..rank]);
            kernels::scale(row, self.scale);
        }
    }

    /// The same as [`Self::apply`] on a copy of `weights`, or on zeros.
    pub fn applied_to(&self, weights: Option<&Matrix>) -> Matrix {
        let mut result = Matrix::zeros(self.inputs.columns(), self.outputs.columns());
        result.set_outer_products(weights.map_or(Base::Zeros, Base::Other), &self.inputs, &self.outputs, self.scale);
        result
    }
}

/// What becomes of a new update.
#[derive(Default, Clone, Copy, PartialEq)]
enum Policy {
    #[default]
    Fold,
    Queue,
    Ignore,
}

/// A matrix, and the updates that are due to it.
#[derive(Default)]
pub struct Backlog<'a> {
    /// `None` stands for zeros.
    matrix: Option<Cow<'a, Matrix>>,
    due: Vec<LowRank>,
    /// An update that is done with, whose room the next can use.
    spare: Option<LowRank>,
    policy: Policy,
}

impl<'a> Backlog<'a> {
    pub fn over(matrix: Option<&'a Matrix>) -> Self {
        Self { matrix: matrix.map(Cow::Borrowed), ..Self::default() }
    }

    /// Takes the terms of `update`, and leaves it empty.
    pub fn push(&mut self, update: &mut LowRank) {
        match self.policy {
            Policy::Fold => {
                self.fold();
                self.fold_in(update);
            }
            Policy::Queue => {
                let blank = || LowRank::with_capacity(0, update.inputs.columns(), update.outputs.columns());
                let next = self.spare.take().unwrap_or_else(blank);
                self.due.push(std::mem::replace(update, next));
            }
            Policy::Ignore => {}
        }
        update.inputs.clear();
        update.outputs.clear();
    }

    fn fold_in(&mut self, update: &LowRank) {
        match &mut self.matrix {
            Some(Cow::Owned(matrix)) => update.apply(matrix),
            base => *base = Some(Cow::Owned(update.applied_to(base.as_deref()))),
        }
    }

    pub fn fold(&mut self) {
        for update in std::mem::take(&mut self.due) {
            self.fold_in(&update);
            self.spare = Some(update);
        }
    }

    pub fn weights(&mut self) -> Option<&Matrix> {
        self.fold();
        self.matrix.as_deref()
    }

    /// Gives up the weights, and ignores updates until [`Self::resume`].
    pub fn abandon(&mut self) -> Option<Cow<'a, Matrix>> {
        self.fold();
        std::mem::replace(self, Self { policy: Policy::Ignore, ..Self::default() }).matrix
    }

    pub fn is_abandoned(&self) -> bool {
        self.policy == Policy::Ignore
    }

    pub fn resume(&mut self, matrix: Option<Matrix>) {
        *self = Self { matrix: matrix.map(Cow::Owned), ..Self::default() };
    }

    /// Gives up the weights, so that they can be folded elsewhere. New updates wait for [`Self::take_back`].
    pub fn lend(&mut self) -> Self {
        let policy = if self.is_abandoned() { Policy::Ignore } else { Policy::Queue };
        let stand_in = Self { spare: self.spare.take(), policy, ..Self::default() };
        std::mem::replace(self, stand_in)
    }

    pub fn take_back(&mut self, mut lent: Self) {
        lent.due.append(&mut self.due);
        *self = lent;
    }
}

//! A sum of outer products, W = Σ gain · y xᵀ, held in whichever form is cheaper to apply.

use super::Side;
use crate::linalg::{Matrix, dot, zeros};

#[derive(Debug, Clone)]
pub enum Coupling {
    /// One row a unit of x.
    Dense(Matrix),
    /// The patterns themselves, one row a unit: a pass costs pairs × units, not units².
    Factored { x: Matrix, y: Option<Matrix>, gains: Vec<f32> },
}

impl Coupling {
    /// `patterns(side, range)` stacks those patterns. Without a size for y, y is x.
    pub fn new(
        units: (usize, Option<usize>),
        gains: &[f32],
        patterns: impl Fn(Side, std::ops::Range<usize>) -> Matrix,
    ) -> Self {
        const BLOCK: usize = 256;
        let (x, y) = (units.0, units.1.unwrap_or(units.0));
        if gains.len() * (x + y) < x * y {
            let by_unit = |side| patterns(side, 0..gains.len()).transposed();
            let mut padded = zeros(gains.len().max(1));
            padded[..gains.len()].copy_from_slice(gains);
            return Self::Factored { x: by_unit(Side::X), y: units.1.map(|_| by_unit(Side::Y)), gains: padded };
        }
        let mut weights = Matrix::zeros(x, y);
        for start in (0..gains.len()).step_by(BLOCK) {
            let block = start..gains.len().min(start + BLOCK);
            let mut outputs = patterns(Side::Y, block.clone());
            for (row, gain) in outputs.iter_mut().zip(&gains[block.clone()]) {
                row.iter_mut().for_each(|unit| *unit *= gain);
            }
            weights.add_product(patterns(Side::X, block).view().transpose(), outputs.padded_view(0));
        }
        Self::Dense(weights)
    }

    /// The fields on the other side, for each row of `states`.
    pub fn fields(&self, from: Side, states: &Matrix) -> Matrix {
        match self {
            Self::Dense(weights) if from == Side::X => states.times(weights),
            Self::Dense(weights) => states.times_transposed(weights),
            Self::Factored { x, y, gains } => {
                let y = y.as_ref().unwrap_or(x);
                let (source, target) = if from == Side::X { (x, y) } else { (y, x) };
                let mut overlaps = states.times(source);
                overlaps
                    .iter_mut()
                    .for_each(|row| row.iter_mut().zip(gains).for_each(|(overlap, gain)| *overlap *= gain));
                overlaps.times_transposed(target)
            }
        }
    }

    pub fn to_dense(&self) -> Matrix {
        match self {
            Self::Dense(weights) => weights.clone(),
            Self::Factored { x, y, gains } => {
                let mut inputs = x.clone();
                inputs.iter_mut().for_each(|row| row.iter_mut().zip(gains).for_each(|(unit, gain)| *unit *= gain));
                inputs.times_transposed(y.as_ref().unwrap_or(x))
            }
        }
    }

    /// The diagonal of a square coupling, padded.
    pub fn diagonal(&self) -> Vec<f32> {
        let mut diagonal: Vec<f32> = match self {
            Self::Dense(weights) => (0..weights.rows()).map(|unit| weights.row(unit)[unit]).collect(),
            Self::Factored { x, gains, .. } => {
                x.iter().map(|row| crate::linalg::sum_pairs(row, gains, |unit, gain| unit * unit * gain)).collect()
            }
        };
        diagonal.resize(crate::linalg::padded(diagonal.len()), 0.0);
        diagonal
    }

    /// Follows the fields of a square coupling while single units change.
    pub fn follow(&self, state: &[f32]) -> Follower<'_> {
        let (Self::Dense(rows) | Self::Factored { x: rows, .. }) = self;
        let mut sums = zeros(rows.columns());
        rows.add_vector_product(&mut sums, state);
        if let Self::Factored { gains, .. } = self {
            sums.iter_mut().zip(gains).for_each(|(sum, gain)| *sum *= gain);
        }
        Follower { coupling: self, sums }
    }
}

pub struct Follower<'a> {
    coupling: &'a Coupling,
    /// The fields if the coupling is dense, else the weighted overlaps.
    sums: Vec<f32>,
}

impl Follower<'_> {
    pub fn field(&self, unit: usize) -> f32 {
        match self.coupling {
            Coupling::Dense(_) => self.sums[unit],
            Coupling::Factored { x, .. } => dot(x.row(unit), &self.sums),
        }
    }

    pub fn change(&mut self, unit: usize, by: f32) {
        match self.coupling {
            Coupling::Dense(weights) => weights.combine(&mut self.sums, &[(unit as u32, by)]),
            Coupling::Factored { x, gains, .. } => {
                self.sums
                    .iter_mut()
                    .zip(x.row(unit))
                    .zip(gains)
                    .for_each(|((sum, value), gain)| *sum += by * value * gain);
            }
        }
    }
}

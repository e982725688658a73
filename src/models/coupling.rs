//! A sum of outer products, W = Σ gain · y xᵀ, held in whichever form is cheaper to apply.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Shape, Side};
use crate::linalg::{Base, Matrix, Multiplication, dot, map_pairs, zeros};
use crate::meter::spend;

pub enum Coupling {
    /// One row a unit of x.
    Dense(Matrix),
    Factored(Factors),
}

/// The patterns themselves, so that a pass costs pairs × units and not units².
pub struct Factors {
    x: Matrix,
    y: Option<Matrix>,
    /// Padded.
    gains: Vec<f32>,
    /// x with one row a unit, for updating one unit at a time.
    by_unit: OnceLock<Matrix>,
}

impl Factors {
    fn side(&self, side: Side) -> &Matrix {
        self.y.as_ref().filter(|_| side == Side::Y).unwrap_or(&self.x)
    }

    fn weigh(&self, overlaps: &mut [f32]) {
        overlaps.iter_mut().zip(&self.gains).for_each(|(overlap, gain)| *overlap *= gain);
    }
}

/// `weights += Σ gain · xᵀ y`.
fn add_outer_products(weights: &mut Matrix, x: &Matrix, mut y: Matrix, gains: &[f32]) {
    y.iter_mut().zip(gains).for_each(|(row, gain)| row.iter_mut().for_each(|unit| *unit *= gain));
    weights.set_outer_products(Base::Itself, x, &y, 1.0);
}

impl Coupling {
    /// `patterns(side, range)` stacks those patterns. Without a size for y, y is x.
    pub fn new(units: (usize, Option<usize>), gains: &[f32], patterns: impl Fn(Side, Range<usize>) -> Matrix) -> Self {
        const BLOCK: usize = 256;
        let (x, y, count) = (units.0, units.1.unwrap_or(units.0), gains.len());
        if count * (x + y) < x * y {
            // With no pairs, one blank pattern stands in, because a matrix needs a column.
            let stack = |side, units| if count == 0 { Matrix::zeros(1, units) } else { patterns(side, 0..count) };
            let mut padded = zeros(count.max(1));
            padded[..count].copy_from_slice(gains);
            let y = units.1.map(|y| stack(Side::Y, y));
            return Self::Factored(Factors { x: stack(Side::X, x), y, gains: padded, by_unit: OnceLock::new() });
        }
        let mut weights = Matrix::zeros(x, y);
        for block in (0..count).step_by(BLOCK).map(|start| start..count.min(start + BLOCK)) {
            add_outer_products(
                &mut weights,
                &patterns(Side::X, block.clone()),
                patterns(Side::Y, block.clone()),
                &gains[block],
            );
        }
        Self::Dense(weights)
    }

    pub fn pass_work(shape: Shape, patterns: usize) -> usize {
        shape.area().min(patterns * (shape.x.count + shape.side(Side::Y).count))
    }

    /// For each `(fields, state)`, the fields that the state gives the other side.
    pub fn fields(&self, from: Side, jobs: &mut [Multiplication]) {
        jobs.iter_mut().for_each(|(fields, _)| fields.fill(0.0));
        match self {
            Self::Dense(weights) if from == Side::X => weights.add_rows_to_many(0, jobs),
            Self::Dense(weights) => weights.dots_of_many(0..weights.rows(), jobs),
            Self::Factored(factors) => {
                let count = factors.x.rows();
                let mut overlaps = vec![0.0; jobs.len() * count];
                let states = jobs.iter().map(|&(_, state)| state);
                let mut products: Vec<Multiplication> = overlaps.chunks_exact_mut(count).zip(states).collect();
                factors.side(from).dots_of_many(0..count, &mut products);
                overlaps.chunks_exact_mut(count).for_each(|overlaps| factors.weigh(overlaps));
                let sums = jobs.iter_mut().map(|(fields, _)| &mut **fields).zip(overlaps.chunks_exact(count));
                factors.side(from.other()).add_rows_to_many(0, &mut sums.collect::<Vec<_>>());
            }
        }
    }

    pub fn to_dense(&self) -> Matrix {
        match self {
            Self::Dense(weights) => weights.clone(),
            Self::Factored(factors) => {
                let mut weights = Matrix::zeros(factors.x.columns(), factors.side(Side::Y).columns());
                add_outer_products(&mut weights, &factors.x, factors.side(Side::Y).clone(), &factors.gains);
                weights
            }
        }
    }

    /// The diagonal of a square coupling, padded.
    pub fn diagonal(&self) -> Vec<f32> {
        let (Self::Dense(rows) | Self::Factored(Factors { x: rows, .. })) = self;
        let mut diagonal = zeros(rows.columns());
        match self {
            Self::Dense(weights) => weights.iter().enumerate().for_each(|(unit, row)| diagonal[unit] = row[unit]),
            Self::Factored(factors) => rows.iter().zip(&factors.gains).for_each(|(pattern, gain)| {
                map_pairs(&mut diagonal, pattern, |sum, unit| sum + unit * unit * gain);
            }),
        }
        diagonal
    }

    /// Follows the fields of a square coupling while single units change.
    pub fn follow(&self, state: &[f32]) -> Follower<'_> {
        let (rows, factors) = match self {
            Self::Dense(weights) => (weights, None),
            Self::Factored(factors) => (factors.by_unit.get_or_init(|| factors.x.transposed()), Some(factors)),
        };
        let mut sums = zeros(rows.columns());
        rows.add_vector_product(&mut sums, state);
        factors.inspect(|factors| factors.weigh(&mut sums));
        Follower { rows, factors, sums }
    }
}

pub struct Follower<'a> {
    /// One a unit.
    rows: &'a Matrix,
    factors: Option<&'a Factors>,
    /// The fields if the coupling is dense, else the weighted overlaps.
    sums: Vec<f32>,
}

impl Follower<'_> {
    pub fn field(&self, unit: usize) -> f32 {
        if self.factors.is_none() {
            return self.sums[unit];
        }
        spend(2 * self.sums.len());
        dot(self.rows.row(unit), &self.sums)
    }

    pub fn change(&mut self, unit: usize, by: f32) {
        let Some(factors) = self.factors else { return self.rows.combine(&mut self.sums, &[(unit as u32, by)]) };
        let changes = self.rows.row(unit).iter().zip(&factors.gains).map(|(value, gain)| by * value * gain);
        self.sums.iter_mut().zip(changes).for_each(|(sum, change)| *sum += change);
    }
}

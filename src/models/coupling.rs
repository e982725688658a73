//! A sum of outer products, W = Σ gain · y xᵀ, held in whichever form is cheaper to apply.

use std::ops::Range;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::Side;
use crate::linalg::{Base, Few, Job, Matrix, Patterns, Row, Signs, dot, map_pairs, vectorized, zeros};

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
    /// x, and y if there is one, as bits. Empty unless they are ±1 and many enough for that to pay.
    signs: Vec<Patterns>,
}

impl Factors {
    fn side(&self, side: Side) -> &Matrix {
        self.y.as_ref().filter(|_| side == Side::Y).unwrap_or(&self.x)
    }

    /// Each state against each pattern of a side.
    fn overlaps(&self, side: Side, jobs: &mut [Job]) {
        let patterns = self.side(side);
        let Some(signs) = self.signs.get(side as usize).or(self.signs.first()) else {
            return patterns.dots_of_many(0..patterns.rows(), jobs);
        };
        for (overlaps, state) in jobs {
            match Signs::of(state) {
                Some(state) => signs.sign_dots(overlaps, &state),
                None => patterns.dots(0, overlaps, state),
            }
        }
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
            return Self::Factored(Factors {
                x: stack(Side::X, x),
                y,
                gains: padded,
                by_unit: OnceLock::new(),
                signs: Vec::new(),
            });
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

    /// Declares the patterns to be ±1, so that overlaps with them can be counted in bits.
    pub fn of_signs(mut self) -> Self {
        const WORTHWHILE: usize = 32;
        if let Self::Factored(factors) = &mut self
            && factors.x.rows() >= WORTHWHILE
        {
            let packed = |patterns: &Matrix| {
                let mut signs = Patterns::bits(patterns.columns());
                patterns.iter().for_each(|pattern| signs.push(Row::Floats(pattern)));
                signs
            };
            factors.signs = [&factors.x].into_iter().chain(&factors.y).map(packed).collect();
        }
        self
    }

    /// For each `(fields, state)`, the fields that the state gives the other side.
    pub fn fields(&self, from: Side, jobs: &mut [Job]) {
        jobs.iter_mut().for_each(|(fields, _)| fields.fill(0.0));
        match self {
            Self::Dense(weights) if from == Side::X => weights.add_rows_to_many(0, jobs),
            Self::Dense(weights) => weights.dots_of_many(0..weights.rows(), jobs),
            Self::Factored(factors) => {
                let count = factors.x.rows();
                let mut overlaps = SmallVec::<[f32; 32]>::from_elem(0.0, jobs.len() * count);
                let mut rest = &mut overlaps[..];
                let mut next = || rest.split_off_mut(..count).expect("there is room for each job");
                let mut steps: Few<Job> = jobs.iter().map(|&(_, state)| (next(), state)).collect();
                factors.overlaps(from, &mut steps);
                steps.iter_mut().for_each(|(overlaps, _)| factors.weigh(overlaps));
                let mut steps =
                    steps.zip_map(jobs.iter_mut(), |(overlaps, _), (fields, _)| (&mut **fields, &*overlaps));
                factors.side(from.other()).add_rows_to_many(0, &mut steps);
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
            Self::Factored(factors) => vectorized(
                #[inline(always)]
                || {
                    for (pattern, gain) in rows.iter().zip(&factors.gains) {
                        map_pairs(&mut diagonal, pattern, |sum, unit| sum + unit * unit * gain);
                    }
                },
            ),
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
        if self.factors.is_some() { dot(self.rows.row(unit), &self.sums) } else { self.sums[unit] }
    }

    pub fn change(&mut self, unit: usize, by: f32) {
        let Some(factors) = self.factors else { return self.rows.combine(&mut self.sums, &[(unit as u32, by)]) };
        let changes = self.rows.row(unit).iter().zip(&factors.gains).map(|(value, gain)| by * value * gain);
        self.sums.iter_mut().zip(changes).for_each(|(sum, change)| *sum += change);
    }
}

//! The Bidirectional Heteroassociative Memory with a recency parameter (Tremblay, Berberian and
//! Chartier, "Bidirectional Associative Memory for Short-term Memory Learning"). Equation numbers
//! are that paper's.

mod epochs;
mod fields;
mod mirror;
mod recall;
mod rehearsal;
mod trial;

use std::sync::OnceLock;

pub use rehearsal::{Course, needs_one_way};

use super::{
    LEAST_STRENGTH, Network, Pair, Recall, Role, Settled, Shape, Side, Standing, Stored, decide, in_blocks,
    recalls_by_settling, strength,
};
use crate::linalg::{Few, LowRank, Matrix, Products, Row};

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub delta: f32,
    pub eta: f32,
    /// t: passes through the network before each update.
    pub iterations: usize,
    /// Eq. 5 rather than eq. 4.
    pub symmetric: bool,
}

/// Eq. 3: learning converges for any η below this.
pub fn eta_bound(delta: f64, shape: Shape) -> f64 {
    1.0 / (2.0 * (1.0 - 2.0 * delta) * shape.x.count.max(shape.side(Side::Y).count) as f64)
}

/// Eq. 1. The clamp comes first: the cubic alone would turn 3 into −1.
#[inline(always)]
fn transmit(activation: f32, delta: f32) -> f32 {
    let a = activation.clamp(-1.0, 1.0);
    // (δ + 1)a − δa³, in a form that is exact at ±1.
    a + delta * a * (1.0 - a * a)
}

/// A pair to present, with the β of its trial. Its retention is the one that it will end with.
#[derive(Debug, Clone, Copy)]
pub struct Lesson<'a> {
    pub pair: Pair<'a>,
    pub beta: f64,
    /// A later lesson has the same x.
    pub superseded: bool,
}

pub struct Bhm {
    settings: Settings,
    shape: Shape,
    /// W, then V. With y = x the two stay equal, so an auto-associative network keeps only W. Empty while
    /// they are all zeros.
    matrices: Vec<Matrix>,
    /// Zeros to recall from meanwhile.
    blanks: OnceLock<Vec<Matrix>>,
    /// The way back could not be learned, so recall is a single pass.
    one_way: bool,
    echoes: OnceLock<fields::Echoes>,
    /// For each matrix, what the last write left for the next. Recall never depends on them.
    products: Vec<Option<Products>>,
}

/// What training or decay does to the weights.
pub struct Update {
    /// One for each matrix, if they are smaller than it.
    pub terms: Option<Vec<LowRank>>,
    /// The updated network: always there if `terms` is not.
    pub whole: Option<Box<Bhm>>,
    pub one_way: bool,
    pub products: Vec<Option<Products>>,
}

/// What a course of training found out about each of its pairs.
pub struct Trained {
    pub update: Update,
    /// For each rehearsed pair, whether its activations alone show that it has lost nothing.
    pub intact: Vec<bool>,
    /// For each lesson, [`Bhm::has_learned`], where the activations alone settle that.
    pub verdicts: Vec<Option<bool>>,
    /// Each epoch's mean squared error.
    pub errors: Vec<f32>,
}

impl Update {
    /// The updated network, built beside the present one.
    pub fn network(&mut self, before: &Bhm) -> &Bhm {
        self.whole.get_or_insert_with(|| {
            let terms = self.terms.iter().flatten().enumerate();
            let matrices = terms.map(|(leg, terms)| terms.applied_to(before.matrices.get(leg)));
            Box::new(Bhm::with(before.settings, before.shape, matrices.collect(), self.one_way))
        })
    }

    /// Does a long update now, so that applying it never keeps a reader waiting.
    pub fn prepare(&mut self, before: &Bhm) {
        const SLOW: usize = 1 << 25;
        let rank: usize = self
            .terms
            .iter()
            .flatten()
            .map(|terms| terms.inputs.rows() + 8 * usize::from(terms.scale != 1.0 || terms.inputs.rows() > 0))
            .sum();
        if rank * before.shape.area() > SLOW {
            self.network(before);
        }
    }
}

impl Bhm {
    pub fn new(settings: Settings, shape: Shape) -> Self {
        Self::with(settings, shape, Vec::new(), false)
    }

    pub fn with(settings: Settings, shape: Shape, mut matrices: Vec<Matrix>, one_way: bool) -> Self {
        if matrices.iter().all(Matrix::is_zero) {
            matrices.clear();
        }
        let (blanks, echoes) = (OnceLock::new(), OnceLock::new());
        Self { settings, shape, matrices, blanks, one_way, echoes, products: Vec::new() }
    }

    /// W and V, or nothing if they are all zeros.
    pub fn matrices(&self) -> &[Matrix] {
        &self.matrices
    }

    /// The most that the caches take, with this many items.
    pub fn cache_bytes(&self, items: usize) -> usize {
        let outputs: usize = self.shape.legs().map(|(_, outputs)| outputs).sum();
        let echoes = if self.keeps_echoes(items) { 4 * items * outputs } else { 0 };
        echoes + self.products.iter().flatten().map(Products::bytes).sum::<usize>()
    }

    pub fn is_one_way(&self) -> bool {
        self.one_way
    }

    /// Whether a direction that is trained ends on grey levels, which fading dims. Signs survive any scaling.
    pub fn recalls_grey(&self, one_way: bool) -> bool {
        self.shape.side(Side::Y).role == Role::Grey || (self.shape.has_grey_return() && !one_way)
    }

    /// The update of trials in which nothing is presented.
    pub fn decay(&self, factor: f64) -> Update {
        let nothing =
            |(inputs, outputs)| LowRank { scale: factor as f32, ..LowRank::with_capacity(0, inputs, outputs) };
        Update {
            terms: Some(self.shape.legs().map(nothing).collect()),
            whole: None,
            one_way: self.one_way,
            products: Vec::new(),
        }
    }

    pub fn apply(&mut self, update: Update) {
        match update.whole {
            Some(whole) => *self = *whole,
            None => self.add(update.terms.as_deref().unwrap_or_default()),
        }
        self.one_way = update.one_way;
        self.products = update.products;
        self.echoes.take();
    }

    fn add(&mut self, terms: &[LowRank]) {
        if !self.matrices.is_empty() {
            self.matrices.iter_mut().zip(terms).for_each(|(weights, terms)| terms.apply(weights));
        } else if terms.iter().any(|terms| terms.inputs.rows() > 0) {
            self.matrices = terms.iter().map(|terms| terms.applied_to(None)).collect();
            self.blanks.take();
        }
    }

    /// Whether each pair's x recalls its y, with the strength for a match.
    pub fn has_learned(&self, pairs: &[Pair], is_stored: &(dyn Fn(&Settled) -> bool + Sync)) -> Vec<bool> {
        let recalled = self.recalls(pairs, is_stored);
        // Only signs can be right while the weights are faint.
        if self.shape.side(Side::Y).role != Role::Signs {
            return recalled;
        }
        decide(pairs, recalled.iter().map(|recalled| (!recalled).then_some(false)), |pairs| self.holds(pairs))
    }

    /// Whether each pair has the strength for a match.
    fn holds(&self, pairs: &[Pair]) -> Vec<bool> {
        in_blocks(pairs, self.shape.area(), |pairs| {
            let activations =
                Row::stack(self.shape.x.count, pairs.iter().map(|pair| pair.x)).times(self.matrix(Side::X));
            activations
                .iter()
                .zip(pairs)
                .map(|(activation, pair)| strength(activation, 1.0, &pair.y.to_vec()) > LEAST_STRENGTH)
                .collect()
        })
    }

    /// The matrix that leads away from `side`.
    fn matrix(&self, side: Side) -> &Matrix {
        let zeros = || self.shape.legs().map(|(inputs, outputs)| Matrix::zeros(inputs, outputs)).collect();
        let matrices = if self.matrices.is_empty() { self.blanks.get_or_init(zeros) } else { &self.matrices };
        matrices.get(side as usize).unwrap_or(&matrices[0])
    }
}

impl Network for Bhm {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn recall(&self, recall: &Recall) -> Few<Settled> {
        self.settle(recall)
    }

    fn strength(&self, stored: &Stored, slot: usize) -> f32 {
        strength(&self.echo(stored, Side::X, slot), 1.0, &stored.y.row(slot).to_vec())
    }

    fn weights(&self) -> Option<(Matrix, Option<Matrix>)> {
        Some((self.matrix(Side::X).clone(), Some(self.matrix(Side::Y).clone())))
    }

    fn recalls(&self, pairs: &[Pair], is_stored: &(dyn Fn(&Settled) -> bool + Sync)) -> Vec<bool> {
        if self.shape.side(Side::Y).role != Role::Code {
            return recalls_by_settling(self, Side::X, pairs, is_stored);
        }
        self.holds(pairs)
    }

    fn standings(&self, pairs: &[Pair], is_stored: &(dyn Fn(&Settled) -> bool + Sync)) -> Vec<Standing> {
        let recalled = self.recalls(pairs, is_stored);
        let held = if self.shape.side(Side::Y).role == Role::Code { recalled.clone() } else { self.holds(pairs) };
        let standing = |(recalled, held)| Standing { recalled, held, ..Standing::INTACT };
        let mut standings: Vec<Standing> = recalled.into_iter().zip(held).map(standing).collect();
        if self.shape.has_grey_return() {
            let returns = recalls_by_settling(self, Side::Y, pairs, is_stored);
            standings.iter_mut().zip(returns).for_each(|(standing, returns)| standing.grey_returns = returns);
        }
        standings
    }
}

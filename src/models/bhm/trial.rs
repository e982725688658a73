//! The weights under training: presenting pairs to them, and measuring how well each comes back.

use std::rc::Rc;

use super::Bhm;
use super::equations::{Parameters, Presented, Weights, transmit};
use super::fast::Deferred;
use super::trained::{Terms, Trained};
use crate::linalg::{Matrix, Row, fold_pairs, largest_gap, map_pairs, vectorized};
use crate::meter::spend;
use crate::models::standing::{LARGEST_GREY_GAP, strength};
use crate::models::work::OVERHEAD;
use crate::models::{LEAST_STRENGTH, Pair, Role, Side};

/// One trial, on W alone or on W and V. `presented` gives the side that a matrix takes its input from.
#[inline(always)]
pub fn present<'a, W: Weights>(
    parameters: &Parameters,
    weights: &mut [W],
    presented: impl Fn(&W, Side) -> Presented<'a>,
    beta: f64,
) -> f32 {
    let x = presented(&weights[0], Side::X);
    match weights {
        [w, v] => {
            let y = presented(v, Side::Y);
            parameters.trial([w, v], x, y, beta)
        }
        _ => parameters.auto_trial(&mut weights[0], x, beta),
    }
}

/// A direction is named by the side that it starts from: `Side::X` for W, and `Side::Y` for V.
pub struct Learner<'a> {
    pub network: &'a Bhm,
    weights: Vec<Deferred<'a>>,
    /// For each side, the patterns of the tracked pairs.
    patterns: Vec<Rc<Matrix>>,
    /// What those give the weights: the same, or their features.
    inputs: Vec<Rc<Matrix>>,
}

impl<'a> Learner<'a> {
    pub fn new(network: &'a Bhm) -> Self {
        let deferred = |(side, (inputs, outputs))| Deferred::new(inputs, outputs, network.matrices.get(side));
        let weights = network.sizes().enumerate().map(deferred).collect();
        Self { network, weights, patterns: Vec::new(), inputs: Vec::new() }
    }

    /// Takes up the pairs that the other methods refer to by index.
    pub fn track<'p>(&mut self, pairs: impl ExactSizeIterator<Item = Pair<'p>> + Clone) {
        let shape = self.network.shape;
        let stack = |&side: &Side| Row::stack(shape.side(side).count, pairs.clone().map(|pair| pair.side(side))).into();
        self.patterns = shape.sides().iter().map(stack).collect();
        let inputs = |(&side, patterns): (&Side, &Rc<Matrix>)| {
            self.network.features(side).map_or_else(|| patterns.clone(), |features| features.of(patterns.iter()).into())
        };
        self.inputs = shape.sides().iter().zip(&self.patterns).map(inputs).collect();
        self.weights.iter_mut().zip(&self.inputs).for_each(|(weights, inputs)| weights.track(inputs.clone()));
    }

    /// The patterns that a direction leads to.
    fn targets(&self, from: Side) -> &Rc<Matrix> {
        &self.patterns[self.patterns.len() - 1 - from as usize]
    }

    pub fn decay(&mut self, beta: f64) {
        self.weights.iter_mut().for_each(|weights| weights.decay(beta));
    }

    /// Makes margins quick to read until the next trial.
    pub fn catch_up(&mut self) {
        self.weights.iter_mut().for_each(Deferred::catch_up);
    }

    /// One trial of eq. 4 or 5. Returns its squared error.
    pub fn present(&mut self, pair: usize, beta: f64) -> f32 {
        spend(OVERHEAD + 16 * self.network.shape.units());
        vectorized(
            #[inline(always)]
            || {
                present(
                    &self.network.parameters,
                    &mut self.weights,
                    #[inline(always)]
                    |weights: &Deferred, side: Side| Presented {
                        state: self.patterns[side as usize].row(pair).into(),
                        input: self.inputs[side as usize].row(pair).into(),
                        activation: weights.activation(pair).into(),
                        features: self.network.features(side),
                    },
                    beta,
                )
            },
        )
    }

    /// One step of the delta rule, in one direction.
    pub fn correct(&mut self, pair: usize, from: Side) {
        let targets = self.targets(from).clone();
        let weights = &mut self.weights[from as usize];
        let presented = Presented {
            state: self.patterns[from as usize].row(pair).into(),
            input: self.inputs[from as usize].row(pair).into(),
            activation: weights.activation(pair).into(),
            features: self.network.features(from),
        };
        self.network.parameters.delta_rule(weights, presented, targets.row(pair).into());
    }

    /// How far past merely coming back a pair is, in one direction. Negative if it does not come back.
    pub fn margin(&self, pair: usize, from: Side) -> f32 {
        let (units, delta) = (self.network.shape.side(from.other()), self.network.parameters.delta);
        spend(500 + 8 * units.count);
        let (mut activation, target) = (self.weights[from as usize].activation(pair), self.targets(from).row(pair));
        vectorized(
            #[inline(always)]
            || match units.role {
                Role::Signs => {
                    // The least of activation × target. As 1 minus the largest shortfall, it vectorises.
                    let worst = |worst: u32, activation: f32, target: f32| {
                        worst.max((1.0 - activation * target).max(0.0).to_bits())
                    };
                    1.0 - f32::from_bits(fold_pairs(&activation[..units.count], target, worst))
                }
                Role::Grey => {
                    map_pairs(&mut activation, target, |activation, _| transmit(activation, delta));
                    LARGEST_GREY_GAP / 2.0 - largest_gap(&activation, target)
                }
                Role::Code => strength(&activation, 1.0, target) - LEAST_STRENGTH,
            },
        )
    }

    /// Whether a pair's x recalls its y with the strength for a match, if the margins alone show that.
    pub fn verdict(&self, pair: usize, one_way: bool) -> Option<bool> {
        const CLEAR: f32 = 1e-5;
        let (shape, forward) = (self.network.shape, self.margin(pair, Side::X));
        let strength = || strength(&self.weights[0].activation(pair), 1.0, self.targets(Side::X).row(pair));
        let returns = || shape.y.is_none() || self.margin(pair, Side::Y) > CLEAR;
        match (shape.side(Side::Y).role, shape.x.role) {
            (Role::Code, _) => Some(forward > 0.0),
            // The strength is never below the margin, so it need only be worked out when that is low.
            (Role::Signs, _) if forward <= LEAST_STRENGTH && strength() <= LEAST_STRENGTH => Some(false),
            (Role::Signs, cue) if one_way || cue == Role::Code => (forward > CLEAR).then_some(true),
            (Role::Signs, Role::Signs) => (forward > CLEAR && returns()).then_some(true),
            _ => None,
        }
    }

    /// Whether the margins alone show that a pair has lost nothing.
    pub fn is_intact(&self, pair: usize, one_way: bool) -> bool {
        self.network.shape.x.role != Role::Grey && self.verdict(pair, one_way) == Some(true)
    }

    pub fn finish(self, one_way: bool) -> Trained {
        if self.weights.iter().all(Deferred::is_low_rank) {
            return Trained::from_terms(Terms {
                terms: self.weights.into_iter().map(Deferred::into_terms).collect(),
                one_way,
            });
        }
        Trained::from_network(
            self.network.with_weights(self.weights.into_iter().map(Deferred::into_matrix).collect(), one_way),
        )
    }
}

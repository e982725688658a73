//! Hopfield's network: a zero diagonal, +1 for a zero field, and energy −½ sᵀWs + θᵀs.

use std::borrow::Cow;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use super::coupling::Coupling;
use super::dynamics::{MOST_STEPS, Run, iterate};
use super::standing::strength;
use super::{
    About, IsStored, Network, Pair, Pairs, Recall, Settled, Shape, Side, Standing, Stored, as_printed, check_weights,
};
use crate::api::{Bias, Dynamics, Kind, Model, Rule, Settings, Weights};
use crate::error::{Result, require};
use crate::linalg::{
    Matrix, Multiplication, Row, UnitValue, bit, dot, fold_pairs, in_blocks, map_pairs, precise_dot, vectorized, zeros,
};
use crate::meter::spend;

pub static ABOUT: About = About {
    title: "Hopfield",
    summary: "One layer that rolls down an energy landscape.",
    kinds: Some(&[Kind::Bipolar, Kind::Binary]),
    takes_y: false,
    rules: &[Rule::Hebb, Rule::Storkey, Rule::Projection, Rule::Covariance],
    dynamics: &[Dynamics::Async, Dynamics::Sync],
    numbers: &[("sparsity", "covariance only"), ("bias", "default")],
    ..About::usual(Model::Hopfield, build)
};

#[derive(Clone)]
struct Parameters {
    rule: Rule,
    /// The expected share of active units, under the covariance rule, whose states are 0/1.
    sparsity: Option<f32>,
    /// θ, padded.
    bias: Vec<f32>,
}

struct Hopfield {
    parameters: Parameters,
    shape: Shape,
    coupling: Coupling,
    /// What the coupling has on its diagonal, to be taken out of each field.
    diagonal: Vec<f32>,
    /// The projection rule's orthonormal basis of the patterns.
    basis: Matrix,
}

fn build(settings: &mut Settings, shape: Shape) -> Result<Box<dyn Network>> {
    let (units, rule) = (shape.x.count, settings.rule.unwrap_or(Rule::Hebb));
    require(rule == Rule::Covariance || settings.sparsity.is_none(), "sparsity", || {
        format!("the rule is {rule}, but only covariance has a sparsity")
    })?;
    let sparsity = (rule == Rule::Covariance).then(|| *settings.sparsity.get_or_insert(0.5));
    let a = sparsity.unwrap_or(0.5);
    require((0.0..1.0).contains(&a), "sparsity", || format!("sparsity is {a:?}, but must be at least 0 and below 1"))?;
    // Midway between the na(1 − a)² that a stored pattern gives its active units and the −na²(1 − a) of the rest.
    let usual_bias = (units as f64 * a * (1.0 - a) * (0.5 - a) * 1e6).round() / 1e6;
    let each = match settings.bias.get_or_insert(Bias::All(usual_bias)) {
        Bias::All(bias) => vec![*bias; units],
        Bias::Each(each) => each.clone(),
    };
    require(each.len() == units, "bias", || {
        format!("bias has {} values, but the layer has {units} units", each.len())
    })?;
    let mut bias = zeros(units);
    for (unit, value) in bias.iter_mut().zip(each) {
        require(value.abs() <= 1e30, "bias", || format!("a bias is {value:e}, but must be within ±1e30"))?;
        *unit = value as f32;
    }
    let parameters = Parameters { rule, sparsity: sparsity.map(|a| a as f32), bias };
    Ok(Hopfield::learn(parameters, shape, Matrix::zeros(0, units), &[]))
}

/// Storkey's rule. With h = Wξ and a zero diagonal it is ΔW = (ξξᵀ − ξhᵀ − hξᵀ + 2W) / n.
fn add_storkey(weights: &mut Matrix, pattern: &[f32]) {
    // Far past capacity the rule grows without bound.
    const LARGEST: f32 = 1e6;
    let (units, mut fields) = (weights.rows(), zeros(weights.rows()));
    spend(4 * units * units);
    let rate = 1.0 / units as f32;
    weights.dots(0, &mut fields[..units], pattern);
    vectorized(
        #[inline(always)]
        || {
            for unit in 0..units {
                let (own, own_field, row) = (pattern[unit], fields[unit], weights.row_mut(unit));
                let (pattern, fields) = (&pattern[..row.len()], &fields[..row.len()]);
                for other in 0..row.len() {
                    let change =
                        own * pattern[other] - (own * fields[other] + own_field * pattern[other]) + 2.0 * row[other];
                    row[other] = (row[other] + rate * change).clamp(-LARGEST, LARGEST);
                }
                row[unit] = 0.0;
            }
        },
    );
}

/// Gram–Schmidt, twice over so that rounding cannot pass for a new direction.
fn add_to_basis(basis: &mut Matrix, mut pattern: Vec<f32>) {
    let mut overlaps = vec![0.0; basis.rows()];
    for _ in 0..2 {
        basis.dots(0, &mut overlaps, &pattern);
        overlaps.iter_mut().for_each(|overlap| *overlap = -*overlap);
        basis.add_rows(0, &mut pattern, &overlaps);
    }
    let squared_norm = dot(&pattern, &pattern);
    if squared_norm > 1e-7 * basis.columns() as f32 {
        pattern.iter_mut().for_each(|unit| *unit /= squared_norm.sqrt());
        basis.push(&pattern);
    }
}

impl Hopfield {
    /// `earlier` is what earlier pairs left, if any: Storkey's weights, or the projection rule's basis.
    fn learn(parameters: Parameters, shape: Shape, mut earlier: Matrix, pairs: &[Pair]) -> Box<Self> {
        let units = shape.x.count;
        let coupling = match parameters.rule {
            Rule::Storkey if !pairs.is_empty() || earlier.rows() > 0 => {
                let earlier = std::mem::replace(&mut earlier, Matrix::zeros(0, units));
                let mut weights = if earlier.rows() == 0 { Matrix::zeros(units, units) } else { earlier };
                pairs.iter().for_each(|pair| add_storkey(&mut weights, &pair.x.to_vec()));
                Coupling::Dense(weights)
            }
            Rule::Projection => {
                pairs.iter().for_each(|pair| add_to_basis(&mut earlier, pair.x.to_vec()));
                Coupling::new((units, None), &vec![1.0; earlier.rows()], |_, block| {
                    Matrix::from_rows(units, block.map(|row| earlier.row(row)))
                })
            }
            _ => {
                let gains: Vec<f32> = pairs.iter().map(|pair| pair.retention as f32).collect();
                Coupling::new((units, None), &gains, |_, block| {
                    let mut patterns = Row::stack(units, pairs[block].iter().map(|pair| pair.x));
                    if let Some(sparsity) = parameters.sparsity {
                        let all = patterns.iter_mut().flat_map(|row| &mut row[..units]);
                        all.for_each(|unit| *unit = (*unit + 1.0) / 2.0 - sparsity);
                    }
                    patterns
                })
            }
        };
        Box::new(Self { diagonal: coupling.diagonal(), parameters, shape, coupling, basis: earlier })
    }

    fn is_sparse(&self) -> bool {
        self.parameters.sparsity.is_some()
    }

    /// Whether each pair's change to the weights depends on those before it, so that none can fade by itself.
    fn is_sequential(&self) -> bool {
        matches!(self.parameters.rule, Rule::Storkey | Rule::Projection)
    }

    /// The field that a stored pattern typically gives its own units.
    fn gain(&self) -> f32 {
        let units = self.shape.x.count as f32;
        match self.parameters.sparsity {
            Some(sparsity) => (units * sparsity * (1.0 - sparsity)).max(1.0),
            None if self.is_sequential() => 1.0,
            None => units,
        }
    }

    /// A field this close to θ is a tie, whatever the rounding. It stays below 1, so whole-number fields are exact.
    fn tie(&self) -> f32 {
        (1e-5 * self.gain()).min(0.25)
    }

    /// A state as the weights see it: 0/1 under the covariance rule.
    fn activities<'a>(&self, state: &'a [f32]) -> Cow<'a, [f32]> {
        let mut activities = Cow::Borrowed(state);
        if self.is_sparse() {
            activities.to_mut()[..self.shape.x.count].iter_mut().for_each(|unit| *unit = (*unit + 1.0) / 2.0);
        }
        activities
    }

    /// For each `(fields, state)`: Ws − θ.
    fn fields(&self, jobs: &mut [Multiplication]) {
        let activities: Vec<_> = jobs.iter().map(|(_, state)| self.activities(state)).collect();
        let jobs = jobs.iter_mut().zip(&activities).map(|((fields, _), activities)| (&mut **fields, &**activities));
        let jobs = &mut jobs.collect::<Vec<_>>();
        self.coupling.fields(Side::X, jobs);
        vectorized(
            #[inline(always)]
            || {
                for (fields, activities) in jobs {
                    let (diagonal, bias) = (&self.diagonal[..fields.len()], &self.parameters.bias[..fields.len()]);
                    let activities = &activities[..fields.len()];
                    for unit in 0..fields.len() {
                        fields[unit] = fields[unit] - diagonal[unit] * activities[unit] - bias[unit];
                    }
                }
            },
        );
    }

    fn is_fixed(&self, state: &[f32], fields: &[f32]) -> bool {
        let (units, tie) = (self.shape.x.count, self.tie());
        let moves = |moved: u32, unit: f32, field: f32| moved | u32::from(unit != threshold(field, tie));
        vectorized(
            #[inline(always)]
            || fold_pairs(&state[..units], fields, moves) == 0,
        )
    }

    /// A pattern's strength, from its Ws − θ, which this overwrites.
    fn strength_from(&self, pattern: &[f32], fields: &mut [f32]) -> f32 {
        map_pairs(fields, &self.parameters.bias, |field, bias| field + bias);
        strength(fields, self.gain(), &self.activities(pattern))
    }

    /// Gives each run the fields of its state.
    fn measure<'a, 'cue: 'a>(&self, runs: impl Iterator<Item = &'a mut Run<'cue, Vec<f32>>>) {
        let job = |run: &'a mut Run<Vec<f32>>| -> Multiplication {
            run.carried.resize(run.layers[0].len(), 0.0);
            (&mut run.carried, &run.layers[0])
        };
        self.fields(&mut runs.map(job).collect::<Vec<_>>());
    }

    fn energy(&self, state: &[f32], fields: &[f32]) -> f64 {
        let state = self.activities(state);
        (precise_dot(&state, &self.parameters.bias) - precise_dot(&state, fields)) / 2.0
    }

    fn update_at_once(&self, run: &mut Run<Vec<f32>>) {
        let (state, tie) = (&mut run.layers[0][..self.shape.x.count], self.tie());
        // Under the covariance rule a silenced unit is off, not at its pinned value.
        let pinned: Vec<UnitValue> = run.start.pins[0].iter().map(|&(unit, _)| (unit, state[unit as usize])).collect();
        vectorized(
            #[inline(always)]
            || map_pairs(state, &run.carried, |_, field| threshold(field, tie)),
        );
        pinned.into_iter().for_each(|(unit, value)| state[unit as usize] = value);
    }

    fn sweep(&self, state: &mut [f32], order: impl Iterator<Item = usize>) {
        let (tie, step) = (self.tie(), if self.is_sparse() { 0.5 } else { 1.0 });
        let activities = self.activities(state).into_owned();
        spend(200 * state.len());
        let mut follower = self.coupling.follow(&activities);
        for unit in order {
            let field = follower.field(unit) - self.diagonal[unit] * activities[unit] - self.parameters.bias[unit];
            let change = threshold(field, tie) - state[unit];
            if change != 0.0 {
                state[unit] = threshold(field, tie);
                follower.change(unit, change * step);
            }
        }
    }
}

#[inline(always)]
fn threshold(field: f32, tie: f32) -> f32 {
    if field >= -tie { 1.0 } else { -1.0 }
}

impl Network for Hopfield {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn cannot_fade(&self) -> Option<String> {
        self.is_sequential().then(|| format!("the {} rule", self.parameters.rule))
    }

    fn bytes(&self) -> usize {
        (if self.parameters.rule == Rule::Projection { 8 } else { 4 }) * self.shape.area()
    }

    fn pass_work(&self, items: usize) -> usize {
        if self.parameters.rule == Rule::Storkey { self.shape.area() } else { Coupling::pass_work(self.shape, items) }
    }

    fn holding(&self, pairs: Pairs, _: u64) -> Box<dyn Network> {
        Self::learn(self.parameters.clone(), self.shape, Matrix::zeros(0, self.shape.x.count), &pairs())
    }

    fn recall(&self, recall: &Recall) -> Vec<Settled> {
        let units = self.shape.x.count;
        let mut shuffled = None;
        let max_steps = recall.options.max_steps.unwrap_or(MOST_STEPS);
        iterate(recall, self.shape, max_steps, false, |runs: &mut [Run<Vec<f32>>]| {
            if runs[0].steps == 0 {
                for run in runs.iter_mut().filter(|_| self.is_sparse()) {
                    let unknown = (0..units).filter(|&unit| !bit(&run.start.pattern.known, unit));
                    unknown.for_each(|unit| run.layers[0][unit] = -1.0);
                }
                self.measure(runs.iter_mut());
            }
            let mut moving: Vec<_> =
                runs.iter_mut().filter(|run| !self.is_fixed(&run.layers[0], &run.carried)).collect();
            if recall.options.dynamics == Some(Dynamics::Sync) {
                moving.iter_mut().for_each(|run| self.update_at_once(run));
            } else if !moving.is_empty() {
                let (random, order) = shuffled
                    .get_or_insert_with(|| (ChaCha8Rng::seed_from_u64(recall.options.seed), Vec::from_iter(0..units)));
                order.shuffle(random);
                for run in moving.iter_mut() {
                    let mut pinned = vec![false; units];
                    run.start.pins[0].iter().for_each(|&(unit, _)| pinned[unit as usize] = true);
                    self.sweep(&mut run.layers[0], order.iter().copied().filter(|&unit| !pinned[unit]));
                }
            }
            if !moving.is_empty() {
                moving.iter_mut().for_each(|run| run.energy = None);
                self.measure(moving.iter_mut().map(|run| &mut **run));
            }
            drop(moving);
            for run in runs.iter_mut().filter(|run| run.energy.is_none()) {
                run.energy = Some(self.energy(&run.layers[0], &run.carried));
            }
        })
    }

    fn strength(&self, stored: &Stored, slot: usize) -> f32 {
        let (pattern, mut fields) = (stored.x.row(slot).to_vec(), zeros(self.shape.x.count));
        self.fields(&mut [(&mut fields, &pattern)]);
        self.strength_from(&pattern, &mut fields)
    }

    fn weights(&self) -> Result<Weights> {
        check_weights(self.shape.area())?;
        let mut weights = self.coupling.to_dense();
        weights.iter_mut().enumerate().for_each(|(unit, row)| row[unit] = 0.0);
        Ok(Weights { w: as_printed(&weights), v: None })
    }

    /// Energy only falls, so a pattern that is left is never regained.
    fn standings(&self, pairs: &[Pair], _: IsStored) -> Vec<Standing> {
        in_blocks(pairs, self.pass_work(pairs.len()), |pairs| {
            let states = Row::stack(self.shape.x.count, pairs.iter().map(|pair| pair.x));
            let mut fields = Matrix::zeros(pairs.len(), self.shape.x.count);
            self.fields(&mut fields.multiplications(&states));
            let standing = |(state, fields): (&[f32], &mut [f32])| {
                Standing::new(self.is_fixed(state, fields), self.strength_from(state, fields))
            };
            states.iter().zip(fields.iter_mut()).map(standing).collect()
        })
    }

    fn extended(&self, pairs: &[Pair]) -> Option<Box<dyn Network>> {
        let earlier = match (self.parameters.rule, &self.coupling) {
            (Rule::Storkey, Coupling::Dense(weights)) => weights.clone(),
            (Rule::Projection, _) => self.basis.clone(),
            _ => return None,
        };
        Some(Self::learn(self.parameters.clone(), self.shape, earlier, pairs))
    }
}

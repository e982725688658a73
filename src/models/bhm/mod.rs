//! The Bidirectional Heteroassociative Memory with a recency parameter (Tremblay, Berberian and
//! Chartier, "Bidirectional Associative Memory for Short-term Memory Learning"). `equations.rs` has the model, and
//! the other files decide what is presented to it and when.

mod advice;
mod epochs;
mod equations;
mod fast;
mod features;
mod plan;
mod recall;
mod rehearsal;
mod relearn;
mod trained;
mod trial;

use std::sync::{Arc, OnceLock};

use super::standing::strength;
use super::{
    About, IsStored, Network, Pair, Pairs, Plan, Recall, Settled, Shape, Side, Standing, Stored, Task, USUAL_STEPS,
    Update, Write, as_printed, check_weights, step_work,
};
use crate::api::{Dynamics, Model, Rule, Settings, Weights, product};
use crate::error::{Result, require};
use crate::linalg::{Matrix, Row};
use crate::tensors::{Reader, Writer};
use equations::Parameters;
use features::Features;

/// The bound on η has a pole at δ = ½. Above this the weights could overflow.
const LARGEST_ETA: f64 = 1e3;
/// Presentations of a pair in typical default training.
const USUAL_PRESENTATIONS: usize = 10;
const MOST_FEATURES: usize = 16_384;

pub static ABOUT: About = About {
    title: "BHM",
    summary: "Learns from its errors. Its items blur, interfere and fade.",
    rules: &[Rule::Bidirectional, Rule::Symmetric],
    dynamics: &[Dynamics::Auto, Dynamics::Sign, Dynamics::Cubic],
    numbers: &[("features", "none; try 2048"), ("delta", "0.2"), ("eta", "half its bound"), ("iterations", "1")],
    learns_by_trials: true,
    needs_signs: true,
    ..About::usual(Model::Bhm, build)
};

struct Bhm {
    parameters: Parameters,
    shape: Shape,
    /// For each side, unless the weights are given the units themselves.
    features: Option<Arc<[Features]>>,
    /// Whether the memory's own β is below 1.
    fades: bool,
    /// The most pairs that the default training takes on.
    capacity: usize,
    /// W, and V unless y is x. Empty while they are all zeros, so that an untrained network takes no room.
    matrices: Vec<Matrix>,
    /// Those zeros, if a recall has needed them.
    zeros: OnceLock<Vec<Matrix>>,
    /// The way back could not be learned for every pair, so recall is a single pass.
    one_way: bool,
    item_activations: OnceLock<fast::ItemActivations>,
}

fn build(settings: &mut Settings, shape: Shape) -> Result<Box<dyn Network>> {
    let delta = *settings.delta.get_or_insert(0.2);
    require((0.0..0.5).contains(&delta), "delta", || {
        format!("delta is {delta:?}, but must be at least 0 and below 0.5")
    })?;
    let features = settings.features;
    require(features.is_none_or(|count| (16..=MOST_FEATURES).contains(&count)), "features", || {
        let count = features.unwrap_or_default();
        format!("features is {count}, but must be from 16 to {MOST_FEATURES}, such as 2048; leave it out for none")
    })?;
    let squared_length = |side| if features.is_some() { 1 } else { shape.side(side).count };
    let bound = equations::eta_bound(delta, squared_length(Side::X), squared_length(Side::Y)).min(LARGEST_ETA);
    let eta = *settings.eta.get_or_insert(bound / 2.0);
    require(eta > 0.0 && eta < bound, "eta", || {
        format!(
            "eta is {eta:?}, but must be above 0 and below {bound}, the bound for convergence at this size and delta"
        )
    })?;
    let iterations = *settings.iterations.get_or_insert(1);
    require((1..=1000).contains(&iterations), "iterations", || {
        format!("iterations is {iterations}, but must be from 1 to 1000")
    })?;
    let symmetric = settings.rule == Some(Rule::Symmetric);
    require(!symmetric || shape.y.is_none(), "rule", || {
        "the symmetric rule is auto-associative only: leave out `y`".into()
    })?;
    require(!symmetric || features.is_none(), "features", || {
        "the symmetric rule needs square weights, so it cannot have features: leave out `rule`".into()
    })?;
    require(iterations <= 2 || features.is_none(), "iterations", || {
        format!("iterations is {iterations}, but with features it must be 1 or 2: past that, learning fails")
    })?;
    let expand = |count| shape.sides().iter().map(|&side| Features::new(shape.side(side).count, count)).collect();
    Ok(Box::new(Bhm {
        features: features.map(expand),
        parameters: Parameters { delta: delta as f32, eta: eta as f32, iterations, symmetric },
        shape,
        fades: settings.beta != Some(1.0),
        capacity: features.map_or(settings.x.size.unwrap_or(shape.x.count), |count| features::capacity(shape.x, count)),
        matrices: Vec::new(),
        zeros: OnceLock::new(),
        one_way: false,
        item_activations: OnceLock::new(),
    }))
}

impl Bhm {
    /// A network with the same settings and other weights.
    fn with_weights(&self, mut matrices: Vec<Matrix>, one_way: bool) -> Self {
        if matrices.iter().all(Matrix::is_zero) {
            matrices.clear();
        }
        let features = self.features.clone();
        Self { matrices, one_way, features, zeros: OnceLock::new(), item_activations: OnceLock::new(), ..*self }
    }

    fn features(&self, side: Side) -> Option<&Features> {
        self.features.as_ref().map(|features| features.get(side as usize).unwrap_or(&features[0]))
    }

    /// How many inputs a side gives the weights.
    fn input_count(&self, side: Side) -> usize {
        self.features(side).map_or(self.shape.side(side).count, |features| features.count)
    }

    /// What a side's patterns give the weights, one a row.
    fn inputs<'a>(&self, side: Side, patterns: impl ExactSizeIterator<Item = Row<'a>>) -> Matrix {
        let patterns = Row::stack(self.shape.side(side).count, patterns);
        self.features(side).map(|features| features.of(patterns.iter())).unwrap_or(patterns)
    }

    /// The inputs and outputs of each matrix.
    fn sizes(&self) -> impl Iterator<Item = (usize, usize)> {
        self.shape.sides().iter().map(|&side| (self.input_count(side), self.shape.side(side.other()).count))
    }

    /// The entries of all the matrices, with those that make the features.
    fn entries(&self) -> usize {
        let projections = self.features.iter().flat_map(|features| features.iter().map(Features::size));
        self.sizes().map(|(inputs, outputs)| inputs * outputs).chain(projections).sum()
    }

    /// The matrix that leads away from `side`.
    fn matrix(&self, side: Side) -> &Matrix {
        let zeros = || self.sizes().map(|(inputs, outputs)| Matrix::zeros(inputs, outputs)).collect();
        let matrices = if self.matrices.is_empty() { self.zeros.get_or_init(zeros) } else { &self.matrices };
        matrices.get(side as usize).unwrap_or(&matrices[0])
    }

    /// Teaching `pairs`, and checking them and `older` ones.
    fn teaching_work(&self, pairs: usize, older: usize, epochs: Option<usize>) -> u64 {
        // Passes after the first cannot be batched, so they run at a quarter of the speed.
        let (passes, step) = (4 * self.parameters.iterations - 3, step_work(self, 0));
        // Each update is applied to the features of every tracked pair, and those can outnumber the units.
        let tracked = if epochs.is_none() { (older + pairs).min(self.capacity) } else { pairs.min(32) };
        let step = step + self.features(Side::X).map_or(0, |features| 2 * tracked * features.count);
        let teaching = product([pairs, epochs.unwrap_or(USUAL_PRESENTATIONS), passes, step]);
        teaching.saturating_add(product([older + pairs + 2, step]))
    }
}

impl Network for Bhm {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn bytes(&self) -> usize {
        4 * self.entries()
    }

    fn cache_bytes(&self, items: usize) -> usize {
        if self.caches_activations(items) { 4 * items * self.shape.units() } else { 0 }
    }

    fn pass_work(&self, _: usize) -> usize {
        self.entries() / self.shape.sides().len()
    }

    fn work(&self, task: Task, stored: Stored) -> u64 {
        match task {
            Task::Strength => step_work(self, 0) as u64,
            Task::Train { pairs, epochs: None } => self.teaching_work(pairs, stored.live, None),
            Task::Train { pairs, epochs } => self.teaching_work(pairs, stored.young_after(1.0), epochs),
            Task::Rebuild => self.teaching_work(stored.live, 0, None),
            Task::Decay { factor } => match stored.young_after(factor) {
                young if young == 0 || factor == 1.0 => 0,
                young if !self.recalls_grey(self.one_way) => self.teaching_work(0, young, None),
                // Grey levels are checked before and after, and rehearsed in between.
                young => self.teaching_work(young, 0, None).saturating_add(product([
                    young,
                    2 * USUAL_STEPS,
                    step_work(self, 0),
                ])),
            },
        }
    }

    fn holding(&self, pairs: Pairs, budget: u64) -> Box<dyn Network> {
        Box::new(self.relearned(&pairs(), budget))
    }

    fn plan(&self, write: &Write) -> Result<Plan> {
        self.plan_write(write)
    }

    fn advice(&self, pairs: usize, has_epochs: bool) -> Option<String> {
        Some(self.advise(pairs, has_epochs))
    }

    fn save<'a>(&'a self, file: &mut Writer<'a>) {
        self.save_weights(file);
    }

    fn load(&self, file: &Reader) -> Result<Update> {
        self.load_update(file)
    }

    fn recall(&self, recall: &Recall) -> Vec<Settled> {
        self.settle(recall)
    }

    fn strength(&self, stored: &Stored, slot: usize) -> f32 {
        strength(&self.item_activation(stored, Side::X, slot), 1.0, &stored.y.row(slot).to_vec())
    }

    fn standings(&self, pairs: &[Pair], is_stored: IsStored) -> Vec<Standing> {
        self.test_pairs(pairs, false, is_stored)
    }

    fn weights(&self) -> Result<Weights> {
        let entries = |from: Side| self.input_count(from) * self.shape.side(from.other()).count;
        check_weights(entries(Side::X) + entries(Side::Y))?;
        Ok(Weights { w: as_printed(self.matrix(Side::X)), v: Some(as_printed(self.matrix(Side::Y))) })
    }
}

//! Stepping a batch of cues together until each is stable, cycles or runs out of steps.

use twox_hash::XxHash3_64;

use super::work::OVERHEAD;
use super::{Shape, Side, Stored};
use crate::api::{Dynamics, Stopped};
use crate::linalg::{Overlaps, PartialPattern, UnitValue, Words, largest_gap, pack, vectorized, zeros};
use crate::meter::spend;

/// A state that moves no further than this in a step is stable.
const STILL: f32 = 1e-4;
/// The default cap on steps.
pub const MOST_STEPS: usize = 100;

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub dynamics: Option<Dynamics>,
    pub max_steps: Option<usize>,
    /// If there is to be a trace, whether it has the states of x and of y.
    pub trace: Option<[bool; 2]>,
    pub seed: u64,
}

/// Where the network starts for one cue.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub pattern: &'a PartialPattern,
    /// Units that are held at a value, on the cued side and on the other: clamped ones, or silenced ones at 0.
    pub pins: [&'a [UnitValue]; 2],
    /// The slot of the most similar pair that is allowed. A search starts from it.
    pub nearest: Option<usize>,
    /// Of the pattern with the stored ones, if they are already known.
    pub overlaps: Option<&'a Overlaps<'a>>,
}

impl<'a> Start<'a> {
    pub fn at(pattern: &'a PartialPattern) -> Self {
        Self { pattern, pins: [&[], &[]], nearest: None, overlaps: None }
    }
}

/// Cues for one side.
#[derive(Clone, Copy)]
pub struct Recall<'a> {
    pub side: Side,
    pub starts: &'a [Start<'a>],
    pub options: Options,
    pub stored: Option<Stored<'a>>,
    /// Whether the pair in a slot may take part. Weights cannot leave one out, but a network that reads the pairs can.
    pub allows: &'a dyn Fn(usize) -> bool,
    /// Whether the cue with this index ended on a stored pair.
    pub is_stored: &'a dyn Fn(usize, &Settled) -> bool,
}

#[derive(Debug, Clone)]
pub struct State {
    /// x, and y unless the network is auto-associative.
    pub sides: [Vec<f32>; 2],
    pub energy: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct Settled {
    pub last: State,
    /// The units of x and of y that are above zero.
    on: [Words; 2],
    pub steps: usize,
    pub stopped: Stopped,
    pub trace: Vec<State>,
    /// Whether the cued side is still the cue, because nothing flowed back.
    pub one_way: bool,
}

impl Settled {
    pub fn state(&self, side: Side) -> &[f32] {
        &self.last.sides[side as usize]
    }

    pub fn on(&self, side: Side) -> &[u64] {
        &self.on[side as usize]
    }
}

/// One cue on its way.
pub struct Run<'a, T> {
    pub start: &'a Start<'a>,
    /// The cued side and the other.
    pub layers: [Vec<f32>; 2],
    pub energy: Option<f64>,
    /// What the model carries from step to step.
    pub carried: T,
    index: usize,
    pub steps: usize,
    stopped: Stopped,
    /// The cued side a step ago. Empty while that is the cue.
    before: Vec<f32>,
    /// A hash of the cued side at each step so far.
    visited: Vec<u64>,
    trace: Vec<State>,
}

impl<T> Run<'_, T> {
    /// Sets a layer from its activation, and then its pinned units. Returns false if that changed nothing.
    #[inline(always)]
    pub fn update(&mut self, layer: usize, activation: &[f32], transfer: impl Fn(f32, f32) -> f32) -> bool {
        let units = &mut self.layers[layer][..];
        let changes = vectorized(
            #[inline(always)]
            move || {
                let (mut changes, activation) = (0, &activation[..units.len()]);
                for at in 0..units.len() {
                    let (before, unit) = (units[at], transfer(activation[at], units[at]));
                    units[at] = unit;
                    changes += u32::from(unit != before);
                }
                changes
            },
        );
        self.pin(layer);
        changes != 0
    }

    pub fn pin(&mut self, layer: usize) {
        self.start.pins[layer].iter().for_each(|&(unit, value)| self.layers[layer][unit as usize] = value);
    }

    /// Whether this step has changed the cued side.
    pub fn moved(&self) -> bool {
        let before = if self.before.is_empty() { &self.start.pattern.values } else { &self.before };
        vectorized(
            #[inline(always)]
            || largest_gap(&self.layers[0], before) > STILL,
        )
    }

    fn has_cycled(&mut self) -> bool {
        let hash = |state: &[f32]| XxHash3_64::oneshot(bytemuck::cast_slice(state));
        if self.visited.is_empty() {
            self.visited.push(hash(&self.start.pattern.values));
        }
        // Most cycles have two states. Longer ones are looked for once the usual few steps are over.
        let now = hash(&self.layers[0]);
        let repeated =
            self.visited.iter().nth_back(1) == Some(&now) || self.visited.iter().skip(4).any(|&was| was == now);
        self.visited.push(now);
        repeated
    }
}

/// The sign of the field. Within `tie` of zero, the unit keeps the sign that it had.
#[inline(always)]
pub fn sign_or_keep(field: f32, unit: f32, tie: f32) -> f32 {
    let deciding = if field.abs() <= tie { unit } else { field };
    if deciding == 0.0 { 0.0 } else { 1f32.copysign(deciding) }
}

/// Calls `step` on the runs that are still moving. With `one_way` it is called once.
pub fn iterate<'a, T: Default>(
    recall: &Recall<'a>,
    shape: Shape,
    max_steps: usize,
    one_way: bool,
    mut step: impl FnMut(&mut [Run<'a, T>]),
) -> Vec<Settled> {
    let begin = |(index, start): (usize, &'a Start<'a>)| Run {
        start,
        layers: [
            start.pattern.values.clone(),
            shape.y.map_or_else(Vec::new, |_| zeros(shape.side(recall.side.other()).count)),
        ],
        energy: None,
        carried: T::default(),
        index,
        steps: 0,
        stopped: Stopped::Limit,
        before: Vec::new(),
        visited: Vec::new(),
        trace: Vec::new(),
    };
    let state = |[cued, other]: [Vec<f32>; 2], energy| State {
        sides: if recall.side == Side::X { [cued, other] } else { [other, cued] },
        energy,
    };
    let mut runs: Vec<Run<T>> = recall.starts.iter().enumerate().map(begin).collect();
    // Runs that stop are moved to the end, so the first `moving` are still under way.
    let mut moving = runs.len();
    while moving > 0 {
        spend(moving * (OVERHEAD + 16 * shape.units()));
        step(&mut runs[..moving]);
        for at in (0..moving).rev() {
            let run = &mut runs[at];
            run.steps += 1;
            if let Some(is_traced) = recall.options.trace {
                let layer =
                    |at: usize, side: Side| if is_traced[side as usize] { run.layers[at].clone() } else { Vec::new() };
                run.trace.push(state([layer(0, recall.side), layer(1, recall.side.other())], run.energy));
            }
            spend(8 * run.visited.len());
            run.stopped = match () {
                () if one_way => Stopped::Limit,
                () if !run.moved() => Stopped::Stable,
                () if run.has_cycled() => Stopped::Cycle,
                () if run.steps >= max_steps => Stopped::Limit,
                () => {
                    run.before.clone_from(&run.layers[0]);
                    continue;
                }
            };
            moving -= 1;
            if at != moving {
                runs.swap(at, moving);
            }
        }
    }
    runs.sort_unstable_by_key(|run| run.index);
    let settled = |run: Run<T>| {
        let last = state(run.layers, run.energy);
        let on = [pack(&last.sides[0]), pack(&last.sides[1])];
        Settled { last, on, steps: run.steps, stopped: run.stopped, trace: run.trace, one_way }
    };
    runs.into_iter().map(settled).collect()
}

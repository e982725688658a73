//! Stepping a batch of cues together until each is stable, cycles or runs out of steps.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::{Shape, Side, Stored, largest_gap};
use crate::linalg::{Few, Overlaps, Pick, Probe, Words, pack, vectorized, zeros};

/// A state that moves no further than this in a step is stable.
const STILL: f32 = 1e-4;
/// The default cap on steps.
pub const MOST_STEPS: usize = 100;

/// How a state is updated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dynamics {
    /// `bhm`: `sign`, and `cubic` where only that ends on a stored item.
    Auto,
    /// `bhm`: threshold at each step.
    Sign,
    /// `bhm`: the cubic transmission function.
    Cubic,
    /// `hopfield`: one unit at a time, in a seeded order.
    Async,
    /// `hopfield`: all units at once.
    Sync,
}

/// Why the network stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stopped {
    Stable,
    Cycle,
    Limit,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'a> {
    pub dynamics: Option<Dynamics>,
    pub max_steps: Option<usize>,
    pub trace: bool,
    pub seed: u64,
    /// Ascending slots, for a network that reads the stored pairs to leave out. Weights cannot.
    pub excluded: &'a [usize],
}

#[derive(Clone, Copy)]
pub struct Cue<'a> {
    pub probe: &'a Probe,
    /// Units that are held at a value, on the cued side and on the other: clamped ones, or lost ones at 0.
    pub pins: [&'a [Pick]; 2],
    /// The slot of the most similar stored pair that is not excluded. A search starts from it.
    pub nearest: Option<usize>,
    pub overlaps: Option<&'a Overlaps<'a>>,
}

impl<'a> Cue<'a> {
    pub fn plain(probe: &'a Probe) -> Self {
        Self { probe, pins: [&[], &[]], nearest: None, overlaps: None }
    }
}

/// Cues for one side.
#[derive(Clone, Copy)]
pub struct Recall<'a> {
    pub side: Side,
    pub cues: &'a [Cue<'a>],
    pub options: &'a Options<'a>,
    pub stored: Option<Stored<'a>>,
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
    pub cue: &'a Cue<'a>,
    /// The cued side and the other.
    pub layers: [Vec<f32>; 2],
    pub energy: Option<f64>,
    /// What the model carries from step to step.
    pub carried: T,
    index: usize,
    pub steps: usize,
    stopped: Stopped,
    /// The cued side one and two steps ago. Empty while that is the cue.
    before: Vec<f32>,
    earlier: Vec<f32>,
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
        self.cue.pins[layer].iter().for_each(|&(unit, value)| self.layers[layer][unit as usize] = value);
    }

    /// Whether this step has changed the cued side.
    pub fn moved(&self) -> bool {
        let before = if self.before.is_empty() { &self.cue.probe.values } else { &self.before };
        vectorized(
            #[inline(always)]
            || largest_gap(&self.layers[0], before) > STILL,
        )
    }

    fn has_cycled(&mut self) -> bool {
        let steps = self.steps;
        // Most runs end within a few steps, and most cycles have two states, so hashing can wait.
        let earlier = if steps == 2 { &self.cue.probe.values } else { &self.earlier };
        if steps >= 2 && self.layers[0] == *earlier {
            return true;
        }
        if steps >= 2 {
            std::mem::swap(&mut self.earlier, &mut self.before);
        }
        if steps < 4 {
            return false;
        }
        let now = XxHash3_64::oneshot(bytemuck::cast_slice(&self.layers[0]));
        let repeated = self.visited.contains(&now);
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
) -> Few<Settled> {
    let start = |(index, cue): (usize, &'a Cue<'a>)| Run {
        cue,
        layers: [
            cue.probe.values.clone(),
            shape.y.map_or_else(Vec::new, |_| zeros(shape.side(recall.side.other()).count)),
        ],
        energy: None,
        carried: T::default(),
        index,
        steps: 0,
        stopped: Stopped::Limit,
        before: Vec::new(),
        earlier: Vec::new(),
        visited: Vec::new(),
        trace: Vec::new(),
    };
    let state = |[cued, other]: [Vec<f32>; 2], energy| State {
        sides: if recall.side == Side::X { [cued, other] } else { [other, cued] },
        energy,
    };
    let mut runs: Few<Run<T>> = recall.cues.iter().enumerate().map(start).collect();
    // Those from here on have stopped.
    let mut moving = runs.len();
    while moving > 0 {
        step(&mut runs[..moving]);
        for at in (0..moving).rev() {
            let run = &mut runs[at];
            run.steps += 1;
            if recall.options.trace {
                run.trace.push(state(run.layers.clone(), run.energy));
            }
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
    let settled = |run: &mut Run<T>| {
        let last = state(std::mem::take(&mut run.layers), run.energy);
        let on = [pack(&last.sides[0]), pack(&last.sides[1])];
        Settled { last, on, steps: run.steps, stopped: run.stopped, trace: std::mem::take(&mut run.trace), one_way }
    };
    runs.iter_mut().map(settled).collect()
}

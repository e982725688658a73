//! The networks: equations only. Each takes and gives patterns whose units lie in [−1, 1].

pub mod bhm;
mod coupling;
mod dynamics;
pub mod hopfield;
mod kosko;
mod modern;
mod willshaw;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use dynamics::{Cue, Dynamics, MOST_STEPS, Options, Recall, Settled, State, Stopped};

use crate::linalg::{Cores, Few, Matrix, Patterns, Probe, Row, dot, fold_pairs, saturated_dot, vectorized};

/// An item with no more strength than this is no longer held by the weights.
pub const LEAST_STRENGTH: f32 = 1.0 / 16.0;
/// A grey level has come back if it is within 3% of its range.
const GREY_TOLERANCE: f32 = 0.06;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    X = 0,
    Y = 1,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::X { Self::Y } else { Self::X }
    }
}

/// What a layer's units hold, and so what it means to recall them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// ±1, each of which must come back.
    Signs,
    /// Grey levels, which must come back closely.
    Grey,
    /// A code that nobody reads: it only has to be activated.
    Code,
}

#[derive(Debug, Clone, Copy)]
pub struct Units {
    pub count: usize,
    pub role: Role,
}

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub x: Units,
    /// `None` in an auto-associative network.
    pub y: Option<Units>,
}

impl Shape {
    /// An auto-associative network's x stands in for its y.
    pub fn side(&self, side: Side) -> Units {
        if side == Side::X { self.x } else { self.y.unwrap_or(self.x) }
    }

    /// The sides that exist.
    pub fn sides(&self) -> &'static [Side] {
        if self.y.is_some() { &[Side::X, Side::Y] } else { &[Side::X] }
    }

    /// The inputs and outputs of each weight matrix.
    pub fn legs(self) -> impl Iterator<Item = (usize, usize)> {
        self.sides().iter().map(move |&side| (self.side(side).count, self.side(side.other()).count))
    }

    /// Whether the way back from y ends on grey levels.
    pub fn has_grey_return(&self) -> bool {
        self.y.is_some() && self.x.role == Role::Grey
    }

    /// The entries of one weight matrix.
    pub fn area(&self) -> usize {
        self.x.count * self.side(Side::Y).count
    }
}

/// A stored pair. In an auto-associative network `y` is `x`.
#[derive(Debug, Clone, Copy)]
pub struct Pair<'a> {
    pub x: Row<'a>,
    pub y: Row<'a>,
    pub retention: f64,
}

impl<'a> Pair<'a> {
    pub fn side(&self, side: Side) -> Row<'a> {
        if side == Side::X { self.x } else { self.y }
    }
}

/// Every pair of a memory, by slot.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub x: &'a Patterns,
    pub y: &'a Patterns,
    /// A slot's retention is `2^(stamp − clock)`, and an empty slot's stamp is −∞.
    pub stamps: &'a [f64],
    pub clock: f64,
    pub live: usize,
}

impl<'a> Stored<'a> {
    pub fn side(&self, side: Side) -> &'a Patterns {
        if side == Side::X { self.x } else { self.y }
    }

    pub fn pair(&self, slot: usize) -> Pair<'a> {
        Pair { x: self.x.row(slot), y: self.y.row(slot), retention: (self.stamps[slot] - self.clock).exp2() }
    }
}

/// How well a network still serves one pair.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// Its x recalls its y on the default dynamics.
    pub recalled: bool,
    /// It has the strength that a match needs.
    pub held: bool,
    /// Its y recalls the grey levels of its x. Always so where x has none.
    pub grey_returns: bool,
}

impl Standing {
    pub const INTACT: Self = Self { recalled: true, held: true, grey_returns: true };

    fn new(recalled: bool, strength: f32) -> Self {
        Self { recalled, held: strength > LEAST_STRENGTH, ..Self::INTACT }
    }
}

pub trait Network: Send + Sync {
    fn shape(&self) -> Shape;

    fn recall(&self, recall: &Recall) -> Few<Settled>;

    /// How far a stored pair's x activates its y, from −1 to 1.
    fn strength(&self, stored: &Stored, slot: usize) -> f32;

    /// W and, if it is separate, V, each with one row an input unit.
    fn weights(&self) -> Option<(Matrix, Option<Matrix>)>;

    /// Whether each pair's own x recalls its y on the default dynamics.
    fn recalls(&self, pairs: &[Pair], is_stored: &(dyn Fn(&Settled) -> bool + Sync)) -> Vec<bool> {
        recalls_by_settling(self, Side::X, pairs, is_stored)
    }

    /// Each pair's standing. A network in which a pair's strength can fail must say more than this default.
    fn standings(&self, pairs: &[Pair], is_stored: &(dyn Fn(&Settled) -> bool + Sync)) -> Vec<Standing> {
        self.recalls(pairs, is_stored).into_iter().map(|recalled| Standing { recalled, ..Standing::INTACT }).collect()
    }

    /// This network with more pairs, if that gives the same bits as deriving it anew, for less work.
    fn extended(&self, _pairs: &[Pair]) -> Option<Box<dyn Network>> {
        None
    }
}

/// A network whose weights are a function of its pairs and their retentions.
#[derive(Debug, Clone)]
pub enum Derived {
    Hopfield(hopfield::Settings),
    Kosko,
    Willshaw,
    Modern { sharpness: f64 },
}

impl Derived {
    /// `pairs` go from oldest to newest.
    pub fn build(&self, shape: Shape, pairs: &[Pair]) -> Box<dyn Network> {
        match self {
            Self::Hopfield(settings) => Box::new(hopfield::Hopfield::new(settings.clone(), shape, pairs)),
            Self::Kosko => Box::new(kosko::Kosko::new(shape, pairs)),
            Self::Willshaw => Box::new(willshaw::Willshaw::new(shape, pairs)),
            &Self::Modern { sharpness } => Box::new(modern::Modern { shape, sharpness }),
        }
    }

    /// Whether the network has weights of its own, rather than reading the stored pairs.
    pub fn has_weights(&self) -> bool {
        !matches!(self, Self::Modern { .. })
    }

    /// The most that the weights can take.
    pub fn bytes(&self, shape: Shape) -> usize {
        match self {
            Self::Hopfield(settings) if settings.rule == hopfield::Rule::Projection => 8 * shape.area(),
            Self::Hopfield(_) | Self::Kosko => 4 * shape.area(),
            Self::Willshaw => shape.area() / 8,
            Self::Modern { .. } => 0,
        }
    }

    /// Multiply-adds in one pass from x to y.
    pub fn pass_work(&self, shape: Shape, items: usize) -> usize {
        let units = shape.x.count + shape.side(Side::Y).count;
        match self {
            Self::Hopfield(settings) if settings.rule == hopfield::Rule::Storkey => shape.area(),
            Self::Hopfield(_) | Self::Kosko => shape.area().min(items * units),
            Self::Willshaw => shape.area() / 256,
            Self::Modern { .. } => items * units / 8,
        }
    }
}

/// Whether each pair's `cued` side recalls its other side.
fn recalls_by_settling<N: Network + ?Sized>(
    network: &N,
    cued: Side,
    pairs: &[Pair],
    is_stored: &(dyn Fn(&Settled) -> bool + Sync),
) -> Vec<bool> {
    let shape = network.shape();
    let target = if shape.y.is_some() { cued.other() } else { cued };
    in_blocks(pairs, shape.area(), |pairs| {
        let probe = |pair: &Pair| Probe::new(pair.side(cued).to_vec(), shape.side(cued).count);
        let probes: Vec<Probe> = pairs.iter().map(probe).collect();
        let cues: Vec<Cue> = probes.iter().map(Cue::plain).collect();
        let options = Options::default();
        let recall = Recall {
            side: cued,
            cues: &cues,
            options: &options,
            stored: None,
            is_stored: &|_, settled| is_stored(settled),
        };
        let agrees = |(settled, pair): (&Settled, &Pair)| match pair.side(target) {
            Row::Bits { words, .. } => settled.on(target) == words,
            Row::Floats(levels) => largest_gap(settled.state(target), levels) <= GREY_TOLERANCE,
        };
        network.recall(&recall).iter().zip(pairs).map(agrees).collect()
    })
}

/// Fills in the missing verdicts on `pairs` with one call of `test`.
pub fn decide<T>(
    pairs: &[Pair],
    verdicts: impl Iterator<Item = Option<T>> + Clone,
    test: impl FnOnce(&[Pair]) -> Vec<T>,
) -> Vec<T> {
    let doubtful = pairs.iter().zip(verdicts.clone()).filter(|(_, verdict)| verdict.is_none());
    let doubtful: Vec<Pair> = doubtful.map(|(&pair, _)| pair).collect();
    let mut tested = if doubtful.is_empty() { Vec::new() } else { test(&doubtful) }.into_iter();
    verdicts.map(|verdict| verdict.or_else(|| tested.next()).expect("each doubtful pair was tested")).collect()
}

/// Maps blocks that are large enough for matrix products, on all cores if the work is worth it.
pub fn in_blocks<T: Sync, R: Send>(inputs: &[T], work_each: usize, map: impl Fn(&[T]) -> Vec<R> + Sync) -> Vec<R> {
    // Small work gains more from staying in the cache than from larger products.
    let block = if work_each < 1 << 20 { 24 } else { 252 };
    // Fewer than this would each fetch the same weights, whose products are shared out anyway.
    const FEWEST_SPLIT: usize = 12;
    if inputs.len() < FEWEST_SPLIT {
        return map(inputs);
    }
    let Some(_cores) = Cores::for_work(4 * inputs.len() * work_each) else {
        return if inputs.len() <= block { map(inputs) } else { inputs.chunks(block).flat_map(&map).collect() };
    };
    let blocks = inputs.len().div_ceil(block).next_multiple_of(rayon::current_num_threads());
    inputs.par_chunks(inputs.len().div_ceil(blocks)).flat_map_iter(&map).collect()
}

/// The share of `target` that `activation / gain` supplies, with each unit saturating at ±1.
fn strength(activation: &[f32], gain: f32, target: &[f32]) -> f32 {
    let (supplied, wanted) = (saturated_dot(activation, target, 1.0 / gain), dot(target, target));
    if wanted < 1e-12 { 1.0 } else { (supplied / wanted).clamp(-1.0, 1.0) }
}

#[inline(always)]
fn largest_gap(a: &[f32], b: &[f32]) -> f32 {
    // Non-negative floats order as their bits do, and an integer maximum vectorises.
    f32::from_bits(fold_pairs(a, b, |largest, a, b| largest.max((a - b).abs().to_bits())))
}

/// A dot product whose whole-number results stay exact beyond 2²⁴.
fn precise_dot(a: &[f32], b: &[f32]) -> f64 {
    let mut lanes = [0.0; 16];
    vectorized(
        #[inline(always)]
        || {
            let (a, b) = (a.as_chunks::<16>().0, b.as_chunks::<16>().0);
            for at in 0..a.len().min(b.len()) {
                for lane in 0..16 {
                    lanes[lane] += f64::from(a[at][lane]) * f64::from(b[at][lane]);
                }
            }
        },
    );
    lanes.iter().sum()
}

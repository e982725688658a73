//! What a network is told of a write, and what it plans.

use super::{Network, Pair, Settled, Shape, Standing, Stored, is_among, is_young};
use crate::tensors::Writer;

/// A pair to present. Its retention is the one that it will end with.
#[derive(Debug, Clone, Copy)]
pub struct Lesson<'a> {
    pub pair: Pair<'a>,
    /// The β of its trials.
    pub beta: f64,
    /// A later lesson has the same x.
    pub superseded: bool,
    /// After the write, an item that can be matched has this x and y.
    pub has_item: bool,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    /// With `epochs`, `schedule` has the lesson of each trial.
    Train {
        lessons: &'a [Lesson<'a>],
        schedule: Option<&'a [u32]>,
    },
    /// Trials with nothing presented, which multiply each retention by `factor`.
    Decay {
        factor: f64,
    },
    Forget,
}

pub struct Write<'a> {
    pub cause: Cause<'a>,
    pub before: Stored<'a>,
    /// Gives the pairs that there will be after the write, newest first.
    pub after: &'a (dyn Fn() -> Box<dyn Iterator<Item = Pair<'a>> + 'a> + Sync),
    /// How many of those the write adds.
    pub added: usize,
    /// The network is up to date, and the write neither removes nor fades any of its pairs.
    pub only_adds: bool,
    /// The multiply-adds that planning may spend.
    pub budget: u64,
}

pub fn oldest_first<'a>(newest_first: impl Iterator<Item = Pair<'a>>) -> Vec<Pair<'a>> {
    let mut pairs: Vec<Pair> = newest_first.collect();
    pairs.reverse();
    pairs
}

impl<'a> Write<'a> {
    pub fn lessons(&self) -> &'a [Lesson<'a>] {
        if let Cause::Train { lessons, .. } = self.cause { lessons } else { &[] }
    }

    /// The earlier pairs that the write could lose, oldest first: those that are still young after it.
    pub fn young(&self) -> Vec<Pair<'a>> {
        if matches!(self.cause, Cause::Decay { factor: 1.0 }) {
            return Vec::new();
        }
        oldest_first((self.after)().skip(self.added).take_while(|pair| is_young(pair.retention)))
    }

    pub fn is_stored(&self, shape: Shape) -> impl Fn(&Settled) -> bool + Sync {
        is_among(shape, self.after)
    }
}

/// What a write will do to a network, and to its pairs.
#[derive(Default)]
pub struct Plan {
    pub update: Update,
    /// For each lesson, whether its x will recall its y with the strength for a match.
    pub learned: Vec<bool>,
    /// How [`Write::young`] will stand. Empty if the write cannot harm them.
    pub young: Vec<Standing>,
    /// With `epochs`, each one's mean squared error.
    pub errors: Vec<f32>,
}

impl Plan {
    /// Replaces the network by `next`, and tests the pairs in it.
    pub fn replacing(next: Box<dyn Network>, write: &Write) -> Self {
        let is_stored = write.is_stored(next.shape());
        let taught: Vec<Pair> = write.lessons().iter().map(|lesson| lesson.pair).collect();
        let learned =
            next.standings(&taught, &is_stored).into_iter().map(|standing| standing == Standing::INTACT).collect();
        let young = next.standings(&write.young(), &is_stored);
        Self { update: Update { next: Some(next), patch: None }, learned, young, errors: Vec::new() }
    }
}

/// The way to the next network. With neither part, it is worked out from the pairs when it is first needed.
#[derive(Default)]
pub struct Update {
    pub next: Option<Box<dyn Network>>,
    /// A change that leads to the same network, and is smaller to store.
    pub patch: Option<Box<dyn Patch>>,
}

/// A small change to stored weights, which a model may offer in place of a whole new network.
pub trait Patch: Send + Sync {
    fn apply(&self, network: &mut dyn Network);

    /// The same, on a copy.
    fn applied_to(&self, network: &dyn Network) -> Box<dyn Network>;

    /// The multiply-adds of applying it, which each loading pays until the next snapshot.
    fn work(&self) -> usize;

    fn save<'a>(&'a self, file: &mut Writer<'a>);
}

//! Estimates of a network's work, in multiply-adds.

use super::{Network, Stored};
use crate::api::product;

/// The cost of a step or trial, however small the layers.
pub const OVERHEAD: usize = 2000;
/// Steps in a typical recall.
pub const USUAL_STEPS: usize = 4;

#[derive(Clone, Copy)]
pub enum Task {
    /// Finding one item's strength.
    Strength,
    Train {
        pairs: usize,
        epochs: Option<usize>,
    },
    /// Multiplying each retention by `factor`, and checking the items that stay young.
    Decay {
        factor: f64,
    },
    /// [`Network::holding`] the present pairs.
    Rebuild,
}

/// One round trip, with this many items.
pub fn step_work(network: &(impl Network + ?Sized), items: usize) -> usize {
    network.pass_work(items) * network.shape().sides().len() + 4 * network.shape().units() + OVERHEAD
}

/// For a network that each write builds anew and then tests.
pub(super) fn by_rebuilding(network: &(impl Network + ?Sized), task: Task, stored: Stored) -> u64 {
    let rebuilding = |items: usize| product([items, step_work(network, items), USUAL_STEPS]);
    match task {
        Task::Strength => step_work(network, stored.live) as u64,
        Task::Train { pairs, .. } => rebuilding(stored.live + pairs),
        Task::Decay { factor } if factor == 1.0 || stored.young_after(factor) == 0 => 0,
        Task::Decay { .. } | Task::Rebuild => rebuilding(stored.live),
    }
}

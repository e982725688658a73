//! The networks: one file or folder for each model, behind one trait. Every unit lies in [−1, 1].

mod about;
mod bhm;
mod coupling;
mod dynamics;
mod hopfield;
mod kosko;
mod modern;
mod pairs;
mod shape;
mod standing;
mod willshaw;
mod work;
mod write;

use std::any::Any;

pub use about::{About, listed};
pub use dynamics::{MOST_STEPS, Options, Recall, Settled, Start, State};
pub use pairs::{Pair, Stored, is_kept, is_matchable, is_young};
pub use shape::{Role, Shape, Side, Units};
pub use standing::{IsStored, LEAST_STRENGTH, Standing, is_among};
pub use work::{Task, USUAL_STEPS, step_work};
pub use write::{Cause, Lesson, Patch, Plan, Update, Write, oldest_first};

use crate::api::{WeightMatrix, Weights, check_reply};
use crate::error::Result;
use crate::linalg::Matrix;
use crate::tensors::{Reader, Writer};

/// Every model. The command line, MCP and the playground offer what is here.
pub static MODELS: [&About; 5] = [&bhm::ABOUT, &hopfield::ABOUT, &kosko::ABOUT, &willshaw::ABOUT, &modern::ABOUT];

/// Gives a memory's pairs, oldest first.
pub type Pairs<'a> = &'a dyn Fn() -> Vec<Pair<'a>>;

/// A model with checked settings, and whatever it has learned.
///
/// The default methods suit a model whose weights follow from its pairs, so that they need not be stored.
pub trait Network: Any + Send + Sync {
    fn shape(&self) -> Shape;

    /// If β must be 1, what to call the network in saying so.
    fn cannot_fade(&self) -> Option<String> {
        None
    }

    /// The most room that the weights take.
    fn bytes(&self) -> usize;

    /// The most room that caches take beside them.
    fn cache_bytes(&self, _items: usize) -> usize {
        0
    }

    /// The multiply-adds of one pass from x to y.
    fn pass_work(&self, items: usize) -> usize;

    fn work(&self, task: Task, stored: Stored) -> u64 {
        work::by_rebuilding(self, task, stored)
    }

    /// A network with these settings that has learned `pairs`, and owes nothing to what this one has.
    fn holding(&self, pairs: Pairs, budget: u64) -> Box<dyn Network>;

    /// This network with more pairs, if that gives the same bits as [`Self::holding`] for less work.
    fn extended(&self, _pairs: &[Pair]) -> Option<Box<dyn Network>> {
        None
    }

    /// Works out what a write will do, and changes nothing.
    fn plan(&self, write: &Write) -> Result<Plan> {
        if matches!(write.cause, Cause::Decay { .. }) && write.young().is_empty() {
            return Ok(Plan::default());
        }
        let extended = write.only_adds.then(|| self.extended(&oldest_first((write.after)().take(write.added))));
        let next = extended.flatten().unwrap_or_else(|| self.holding(&|| oldest_first((write.after)()), write.budget));
        Ok(Plan::replacing(next, write))
    }

    /// What users can do when training fails on a pair or loses one, with this many young pairs to hold.
    fn advice(&self, _pairs: usize, _has_epochs: bool) -> Option<String> {
        None
    }

    /// Adds to a snapshot whatever does not follow from the pairs.
    fn save<'a>(&'a self, _file: &mut Writer<'a>) {}

    /// Reads what [`Self::save`] or [`Patch::save`] wrote.
    fn load(&self, _file: &Reader) -> Result<Update> {
        Ok(Update::default())
    }

    fn recall(&self, recall: &Recall) -> Vec<Settled>;

    /// How far a stored pair's x activates its y, from −1 to 1.
    fn strength(&self, stored: &Stored, slot: usize) -> f32;

    /// How well the network serves each pair.
    fn standings(&self, pairs: &[Pair], is_stored: IsStored) -> Vec<Standing>;

    fn weights(&self) -> Result<Weights>;
}

/// Refuses weights that are too many for a reply, before they are copied.
fn check_weights(count: usize) -> Result<()> {
    check_reply(count as u64, "take a snapshot instead")
}

/// With one row an output unit, as in the equations. Adding zero turns −0 into 0.
fn as_printed(weights: &Matrix) -> WeightMatrix {
    WeightMatrix(&weights.transposed().view() + 0.0)
}

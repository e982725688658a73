//! A memory: a network, its layers and its items. No I/O and no async.
//!
//! A write is planned, which only reads the memory and gives a [`Change`], and then applied. In
//! between, a server commits the change to its store.

mod change;
mod contents;
mod evaluate;
mod format;
mod recall;
mod reply;
mod spec;
mod train;
mod work;
mod write;

use std::sync::{Arc, OnceLock};

pub use change::Change;
#[cfg(feature = "server")]
pub(crate) use format::Layout;

pub use crate::api::*;
pub use crate::tensors::Encoded;

use crate::error::Result;
use crate::items::{Items, Progress, Table};
#[cfg(feature = "server")]
use crate::layers::Layer;
use crate::linalg::alone;
use crate::meter::uncounted;
use crate::models::{Network, Task};
use spec::Spec;

/// One associative memory. See the [crate] page for an example.
///
/// A clone shares the weights until either is written to.
#[derive(Clone)]
pub struct Memory {
    spec: Spec,
    limits: Limits,
    revision: u64,
    items: Items,
    /// Empty if it follows from the items and has not been needed since they changed.
    network: OnceLock<Arc<dyn Network>>,
    /// Each slot's strength, from when it is first needed until the next write.
    strengths: OnceLock<Box<[OnceLock<f32>]>>,
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Memory");
        fields.field("settings", self.settings()).field("revision", &self.revision).field("items", &self.len()).finish()
    }
}

impl Memory {
    pub fn new(settings: &Settings, limits: Limits) -> Result<Self> {
        let spec = Spec::check(settings, &Limits { memory_bytes: u64::MAX, ..limits })?;
        limits.check_room(spec.untaught.bytes(), spec.shape.units()).map_err(|error| error.at("x"))?;
        let items = Items::new(Table::new(spec.x, spec.y), Progress::default());
        Ok(Self::of(spec, limits, 0, items, None))
    }

    fn of(spec: Spec, limits: Limits, revision: u64, items: Items, network: Option<Box<dyn Network>>) -> Self {
        let network = network.map(Arc::from).map_or_else(OnceLock::new, OnceLock::from);
        Self { spec, limits, revision, items, network, strengths: OnceLock::new() }
    }

    /// The settings, with the defaults filled in.
    pub fn settings(&self) -> &Settings {
        &self.spec.settings
    }

    /// The number of writes so far.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// About how much RAM the memory takes once it has been in use.
    pub fn bytes(&self) -> usize {
        let untaught = &self.spec.untaught;
        size_of::<Self>() + untaught.bytes() + untaught.cache_bytes(self.len()) + self.items.bytes() * 5 / 4
    }

    /// A guess at [`Self::bytes`] for a memory with these settings and this much in a store.
    #[cfg(feature = "server")]
    pub(crate) fn bytes_once_loaded(settings: &Settings, stored_bytes: u64) -> Result<u64> {
        let spec = Spec::check(settings, &Limits::NONE)?;
        let weights = spec.untaught.bytes() as u64;
        let items = stored_bytes.saturating_sub(if spec.model.learns_by_trials { weights } else { 0 });
        // Beside what was sent, RAM holds a folded copy of a text, and a 32-bit one of numbers.
        let halves = |layer: &Layer| match layer.numbers() {
            0 => 4,
            _ if layer.is_graded || layer.is_hashed() => 3,
            _ => 2,
        };
        Ok(weights + items * halves(&spec.x).max(spec.y.as_ref().map_or(0, halves)) / 2 * 5 / 4)
    }

    fn network(&self) -> &dyn Network {
        let pairs = || self.items.stored().pairs().collect();
        // Finished even if the request is stopped, or each retry of an impatient client would start it again.
        let build = || self.spec.untaught.holding(&pairs, self.limits.work).into();
        &**self.network.get_or_init(|| uncounted(|| alone(build)))
    }

    /// For planning, saving and estimates, which need no weights that follow from the items.
    fn network_as_is(&self) -> &dyn Network {
        self.network.get().map_or(&*self.spec.untaught, |network| &**network)
    }

    fn strength(&self, slot: usize) -> f32 {
        let compute = || alone(|| self.network().strength(&self.items.stored(), slot));
        if self.work(Task::Strength) == 0 {
            return compute();
        }
        *self.strengths.get_or_init(|| vec![OnceLock::new(); self.items.table.len()].into())[slot].get_or_init(compute)
    }

    /// Presents pairs.
    pub fn train(&mut self, request: &TrainRequest) -> Result<TrainReply> {
        let (change, reply) = self.plan_train(request)?;
        self.apply(change);
        Ok(reply)
    }

    /// Lets trials pass with nothing presented.
    pub fn decay(&mut self, request: &DecayRequest) -> Result<Written> {
        Ok(self.apply_now(self.plan_decay(request)?))
    }

    /// Empties the memory and keeps its settings.
    pub fn reset(&mut self) -> Written {
        self.apply_now(self.plan_reset())
    }

    /// Removes an item, and every trace of it in the weights. The reply names the young items that this cost.
    pub fn forget(&mut self, id: &str) -> Result<Written> {
        Ok(self.apply_now(self.plan_forget(id)?))
    }

    fn apply_now(&mut self, change: Change) -> Written {
        let written = change.written();
        self.apply(change);
        written
    }
}

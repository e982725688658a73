//! A memory: a network, its layers and its items. No I/O and no async.
//!
//! A write is planned, which only reads the memory and gives a [`Change`], and then applied. In
//! between, a server commits the change to its store.

mod attractor;
mod change;
mod contents;
mod decay;
mod evaluate;
mod forget;
mod format;
mod items;
mod json;
mod limits;
mod losses;
mod matching;
mod recall;
mod replies;
mod requests;
mod schedule;
mod settings;
mod spec;
mod train;
mod work;

use std::sync::OnceLock;

pub use change::Change;
pub use format::Encoded;
pub use json::from_json;
pub use limits::Limits;
pub use replies::{
    Attractor, AttractorKind, BatchReply, EvaluateReply, Item, ItemPage, Match, MemoryInfo, PairOutcome, Point,
    RecallReply, TraceStep, TrainReply, WeightMatrix, Weights, Written,
};
pub use requests::{
    BatchRequest, ConsolidateRequest, Cue, DecayRequest, EvaluateRequest, Order, Pair, Payload, RecallRequest,
    TrainRequest,
};
pub use settings::{Bias, LayerSettings, Model, Rule, Settings};

pub use crate::layers::print::to_json;
pub use crate::layers::{Cells, Kind, Value};
pub use crate::models::{Dynamics, Stopped};

use crate::error::Result;
use crate::linalg::alone;
use crate::models::bhm::Bhm;
use crate::models::{self, Derived, Network};
use items::{Items, Table};
use spec::{Equations, Spec};

enum Net {
    /// The weights are state of their own, and are stored.
    Learned(Bhm),
    /// The weights follow from the items, and are worked out when first needed.
    Derived(Derived, OnceLock<Box<dyn Network>>),
}

/// One associative memory. See the [crate] page for an example.
pub struct Memory {
    spec: Spec,
    limits: Limits,
    revision: u64,
    items: Items,
    net: Net,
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
        Ok(Self::empty(Spec::check(settings, &limits)?, limits))
    }

    fn empty(spec: Spec, limits: Limits) -> Self {
        let net = match &spec.equations {
            Equations::Learned(settings) => Net::Learned(Bhm::new(*settings, spec.shape)),
            Equations::Derived(derived) => Net::Derived(derived.clone(), OnceLock::new()),
        };
        Self {
            items: Items::new(Table::new(&spec), 0.0, 0),
            spec,
            limits,
            revision: 0,
            net,
            strengths: OnceLock::new(),
        }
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
        let cached_activations =
            if let Net::Learned(network) = &self.net { network.cache_bytes(self.len()) } else { 0 };
        size_of::<Self>() + self.spec.weight_bytes() + cached_activations + self.items.bytes() * 5 / 4
    }

    fn network(&self) -> &dyn Network {
        match &self.net {
            Net::Learned(network) => network,
            Net::Derived(derived, network) => &**network.get_or_init(|| {
                let slots = self.items.slots().take(if derived.has_weights() { usize::MAX } else { 0 });
                let pairs: Vec<models::Pair> =
                    slots.map(|slot| self.items.table.pair(slot, self.items.clock)).collect();
                alone(|| derived.build(self.spec.shape, &pairs))
            }),
        }
    }

    fn strength(&self, slot: usize) -> f32 {
        let compute = || alone(|| self.network().strength(&self.items.stored(), slot));
        if !self.spec.has_weights() {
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

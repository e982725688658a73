//! A planned write, and applying it.

use std::sync::{Arc, OnceLock};

use super::items::{Edit, Items, Table};
use super::{Memory, Net, Written};
use crate::models::bhm::Update;
use crate::models::{Derived, Network, Pair};

/// The outcome of a write: never the request, since replayed training could drift on another CPU.
pub struct Change {
    pub(super) written: Written,
    pub(super) body: Body,
}

pub(super) enum Body {
    /// Replaces the memory, and owes nothing to what was there.
    Whole(Box<Memory>),
    Delta(Box<Delta>),
}

pub(super) struct Delta {
    pub edit: Edit,
    /// Slots differ from one loading to the next, so the store names removed items by id.
    pub removed_ids: Vec<Arc<str>>,
    pub net: NetChange,
}

pub(super) enum NetChange {
    Learned(Update),
    /// The next network, if planning has built it anyway.
    Derived(Option<Box<dyn Network>>),
}

impl Change {
    /// The revision and item count once this is applied, and the young items that planning found it to cost.
    pub fn written(&self) -> Written {
        self.written.clone()
    }

    /// Whether the write is meant to leave no trace of something, so that older records must go.
    pub fn erases(&self) -> bool {
        self.is_whole()
    }

    /// Whether the encoding is a full snapshot.
    pub fn is_whole(&self) -> bool {
        matches!(self.body, Body::Whole(_))
    }

    pub(super) fn whole(memory: Memory) -> Self {
        Self {
            written: Written { revision: memory.revision, items: memory.len(), lost: Vec::new() },
            body: Body::Whole(Box::new(memory)),
        }
    }

    pub(super) fn losing(mut self, lost: Vec<String>) -> Self {
        self.written.lost = lost;
        self
    }
}

impl Memory {
    pub(super) fn delta(&self, edit: Edit, net: NetChange) -> Change {
        let written = Written { revision: self.revision + 1, items: self.items.count_after(&edit), lost: Vec::new() };
        let removed_ids = edit.removed.iter().map(|&slot| self.items.table.entries[slot].id.clone()).collect();
        Change { written, body: Body::Delta(Box::new(Delta { edit, removed_ids, net })) }
    }

    /// Applies a change that was planned on, or decoded by, this memory at its present revision.
    pub fn apply(&mut self, change: Change) {
        assert_eq!(change.written.revision, self.revision + 1, "the change is for another revision");
        match change.body {
            Body::Whole(memory) => *self = *memory,
            Body::Delta(delta) => {
                match (&mut self.net, delta.net) {
                    (Net::Learned(network), NetChange::Learned(update)) => network.apply(update),
                    (Net::Derived(_, network), NetChange::Derived(next)) => {
                        *network = next.map_or_else(OnceLock::new, OnceLock::from)
                    }
                    _ => panic!("the change is for another memory"),
                }
                self.items.apply(delta.edit);
                self.strengths.take();
                self.revision += 1;
            }
        }
    }

    /// An edit that adds nothing.
    pub(super) fn bare_edit(&self, clock: f64, removed: Vec<usize>) -> Edit {
        Edit { clock, removed, added: Table::new(&self.spec), next_serial: self.items.next_serial }
    }

    /// The network that follows from the items after an edit.
    pub(super) fn derive_after(&self, derived: &Derived, edit: &Edit) -> Box<dyn Network> {
        let oldest_first = |count: usize| {
            let mut pairs: Vec<Pair> = self.items.pairs_after(edit).take(count).collect();
            pairs.reverse();
            pairs
        };
        let only_adds = edit.removed.is_empty() && edit.clock == self.items.clock;
        let extended = match &self.net {
            Net::Derived(_, network) if only_adds => {
                network.get().and_then(|network| network.extended(&oldest_first(edit.added.len())))
            }
            _ => None,
        };
        extended.unwrap_or_else(|| {
            derived.build(self.spec.shape, &oldest_first(if derived.has_weights() { usize::MAX } else { 0 }))
        })
    }

    pub fn plan_reset(&self) -> Change {
        Change::whole(self.successor(Table::new(&self.spec)))
    }

    /// The next revision, with these items and blank weights.
    pub(super) fn successor(&self, table: Table) -> Self {
        let items = Items::new(table, self.items.clock, self.items.next_serial);
        Self { items, revision: self.revision + 1, ..Self::empty(self.spec.clone(), self.limits) }
    }
}

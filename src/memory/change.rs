//! A planned write, and the writes other than training.

use std::sync::{Arc, OnceLock};

use super::items::{Edit, Items, Table};
use super::schedule::advance;
use super::{DecayRequest, Memory, Net, Written};
use crate::error::Result;
use crate::models::Network;
use crate::models::bhm::{Lesson, Update};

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
    /// The revision and item count once this is applied.
    pub fn written(&self) -> Written {
        self.written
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
            written: Written { revision: memory.revision, items: memory.len() },
            body: Body::Whole(Box::new(memory)),
        }
    }
}

impl Memory {
    pub(super) fn delta(&self, edit: Edit, net: NetChange) -> Change {
        let written = Written { revision: self.revision + 1, items: self.items.count_after(&edit) };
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

    pub fn plan_decay(&self, request: &DecayRequest) -> Result<Change> {
        let beta = request.beta.unwrap_or(self.spec.beta);
        self.spec.check_beta(beta).map_err(|error| error.at("beta"))?;
        let fade = if request.trials == 0 { 0.0 } else { request.trials as f64 * beta.log2() };
        let edit = Edit {
            clock: advance(self.items.clock, fade),
            removed: Vec::new(),
            added: Table::new(&self.spec),
            next_serial: self.items.next_serial,
        };
        let net = match &self.net {
            Net::Learned(network) => {
                let mut update = network.decay(fade.exp2());
                update.prepare(network);
                NetChange::Learned(update)
            }
            Net::Derived(..) => NetChange::Derived(None),
        };
        Ok(self.delta(edit, net))
    }

    pub fn plan_reset(&self) -> Change {
        Change::whole(self.successor(Table::new(&self.spec)))
    }

    /// The next revision, with these items and blank weights.
    fn successor(&self, table: Table) -> Self {
        let items = Items::new(table, self.items.clock, self.items.next_serial);
        Self { items, revision: self.revision + 1, ..Self::empty(self.spec.clone(), self.limits) }
    }

    /// An error-correcting rule cannot unlearn one pair, so the others are taught again from zero.
    pub fn plan_forget(&self, id: &str) -> Result<Change> {
        let forgotten = self.slot_of(id)?;
        self.limits.check_work(self.forget_work(), "reset the memory instead")?;
        let mut next = self.successor(self.items.table.select(self.items.slots().filter(|&slot| slot != forgotten)));
        let (Net::Learned(network), Some(&newest)) = (&self.net, next.items.table.stamps.last()) else {
            return Ok(Change::whole(next));
        };
        let table = &next.items.table;
        let lesson = |row: usize| Lesson {
            pair: table.pair(row, newest),
            beta: (table.stamps[row] - table.stamps[row.saturating_sub(1)]).exp2(),
            superseded: false,
        };
        let lessons: Vec<Lesson> = (0..table.len()).map(lesson).collect();
        let young = lessons.iter().rev().map(|lesson| lesson.pair);
        let mut rebuilt =
            self.teach(network, &lessons, &[], young, true).update.whole.expect("starting afresh replaces the weights");
        rebuilt.apply(rebuilt.decay((newest - next.items.clock).exp2()));
        next.net = Net::Learned(*rebuilt);
        Ok(Change::whole(next))
    }
}

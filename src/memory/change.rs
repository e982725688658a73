//! A planned write, and applying it.

use std::sync::{Arc, OnceLock};

use super::{Memory, Written};
use crate::items::Edit;
use crate::meter::uncounted;
use crate::models::{Network, Update};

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
    /// The serials of the items that leave, which unlike their slots are the same after each loading.
    pub departing: Vec<u64>,
    pub erases: bool,
    pub update: Update,
}

impl Change {
    /// The revision and item count once this is applied, and the young items that planning found it to cost.
    pub fn written(&self) -> Written {
        self.written.clone()
    }

    /// Whether the write is meant to leave no trace of something, so that older records must go or be blanked.
    pub fn erases(&self) -> bool {
        !matches!(&self.body, Body::Delta(delta) if !delta.erases)
    }

    /// The serials of the items that are replaced, forgotten or faded out. A snapshot names none.
    pub fn departing(&self) -> &[u64] {
        if let Body::Delta(delta) = &self.body { &delta.departing } else { &[] }
    }

    /// The multiply-adds of applying this when it is read back from a store.
    pub fn replay_work(&self) -> u64 {
        let Body::Delta(delta) = &self.body else { return 0 };
        delta.update.patch.as_ref().map_or(0, |patch| patch.work() as u64)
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
    pub(super) fn delta(&self, edit: Edit, update: Update, erases: bool) -> Change {
        let departing: Vec<u64> = self.items.leaving(&edit).map(|slot| self.items.table.entries[slot].serial).collect();
        let items = self.len() - departing.len() + edit.added.len();
        let written = Written { revision: self.revision + 1, items, lost: Vec::new() };
        Change { written, body: Body::Delta(Box::new(Delta { edit, departing, erases, update })) }
    }

    /// Applies a change that was planned on, or decoded by, this memory at its present revision.
    pub fn apply(&mut self, change: Change) {
        assert_eq!(change.written.revision, self.revision + 1, "the change is for another revision");
        let Delta { edit, update, .. } = match change.body {
            Body::Whole(memory) => return *self = *memory,
            Body::Delta(delta) => *delta,
        };
        match update {
            Update { next: Some(next), .. } => self.network = Arc::<dyn Network>::from(next).into(),
            Update { patch: Some(patch), .. } => {
                self.network();
                let network = self.network.get_mut().expect("it has just been built");
                uncounted(|| match Arc::get_mut(network) {
                    Some(own) => patch.apply(own),
                    None => *network = patch.applied_to(&**network).into(),
                });
            }
            _ => self.network = OnceLock::new(),
        }
        self.items.apply(edit);
        self.strengths.take();
        self.revision += 1;
    }
}

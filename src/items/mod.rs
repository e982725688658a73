//! A memory's items, oldest first.
//!
//! Decay moves one clock, and an item's retention is `2^(stamp − clock)`. A removed item leaves an
//! empty slot until enough have gathered. So a write costs nothing for the items it leaves alone.

mod history;
mod index;
pub mod schedule;
mod table;

pub use history::History;
pub use index::Index;
pub use table::{Table, no_y_layer};

use crate::layers::Totals;
use crate::linalg::Row;
use crate::models::{Pair, Side, Stored, is_kept};

/// How far a memory has come.
#[derive(Debug, Clone, Copy, Default)]
pub struct Progress {
    /// The half-lives that have passed.
    pub clock: f64,
    /// The trials that have passed.
    pub time: f64,
    pub next_serial: u64,
}

/// What a write does to the items. Those that the new clock expires go without being named.
#[derive(Debug, Clone)]
pub struct Edit {
    pub now: Progress,
    /// Slots, in ascending order.
    pub removed: Vec<usize>,
    pub added: Table,
}

#[derive(Debug, Clone)]
pub struct Items {
    pub table: Table,
    pub now: Progress,
    index: Index,
    /// Of the live items' x and y.
    totals: [Totals; 2],
    /// Every slot before this one is empty.
    first: usize,
    live: usize,
    bytes: usize,
}

impl Items {
    /// From rows that are all live, with distinct ids.
    pub fn new(table: Table, now: Progress) -> Self {
        let mut index = Index::with_capacity(table.len());
        (0..table.len()).for_each(|row| index.insert(&table, row));
        let bytes = (0..table.len()).map(|row| table.bytes(row)).sum();
        let mut items = Self { live: table.len(), table, now, index, totals: Default::default(), first: 0, bytes };
        (0..items.live).for_each(|slot| items.count_in_totals(slot, Totals::add));
        items
    }

    fn count_in_totals(&mut self, slot: usize, count: fn(&mut Totals, Row)) {
        for (column, totals) in [&self.table.x].into_iter().chain(&self.table.y).zip(&mut self.totals) {
            column.vector(slot).into_iter().for_each(|vector| count(totals, vector));
        }
    }

    pub fn totals(&self, side: Side) -> &Totals {
        &self.totals[side as usize]
    }

    pub fn len(&self) -> usize {
        self.live
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn with_id(&self, id: &str) -> Option<usize> {
        self.index.with_id(&self.table, id)
    }

    pub fn with_serial(&self, serial: u64) -> Option<usize> {
        let slot = self.table.entries.binary_search_by_key(&serial, |entry| entry.serial).ok();
        slot.filter(|&slot| self.table.stamps[slot].is_finite())
    }

    pub fn with_x<'a>(&'a self, other: &'a Table, row: usize) -> impl Iterator<Item = usize> {
        self.index.with_x(&self.table, other, row)
    }

    /// The occupied slots, oldest first.
    pub fn slots(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.slots_before(self.table.len())
    }

    pub fn slots_before(&self, end: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (self.first..end).filter(|&slot| self.table.stamps[slot].is_finite())
    }

    /// Rounded to nine digits, which hides the rounding errors of the clock.
    pub fn retention(&self, slot: usize) -> f64 {
        ((self.table.stamps[slot] - self.now.clock).exp2() * 1e9).round() / 1e9
    }

    pub fn stored(&self) -> Stored<'_> {
        let table = &self.table;
        Stored {
            x: &table.x.codes,
            y: &table.column(Side::Y).codes,
            stamps: &table.stamps,
            clock: self.now.clock,
            live: self.live,
        }
    }

    /// The slots that outlive an edit, newest first.
    pub fn survivors<'a>(&'a self, edit: &'a Edit) -> impl Iterator<Item = usize> + Clone + 'a {
        let kept = self.slots().rev().take_while(|&slot| is_kept(self.table.stamps[slot], edit.now.clock));
        kept.filter(|slot| edit.removed.binary_search(slot).is_err())
    }

    /// Every pair that there will be after an edit, newest first.
    pub fn pairs_after<'a>(&'a self, edit: &'a Edit) -> impl Iterator<Item = Pair<'a>> + Clone + 'a {
        let added = (0..edit.added.len()).rev().map(|row| edit.added.pair(row, edit.now.clock));
        added.chain(self.survivors(edit).map(|slot| self.table.pair(slot, edit.now.clock)))
    }

    /// The slots that an edit empties.
    pub fn leaving<'a>(&'a self, edit: &'a Edit) -> impl Iterator<Item = usize> + 'a {
        let is_kept = |slot: &usize| is_kept(self.table.stamps[*slot], edit.now.clock);
        self.slots().take_while(move |slot| !is_kept(slot)).chain(edit.removed.iter().copied().filter(is_kept))
    }

    /// An edit that adds nothing.
    pub fn edit(&self, removed: Vec<usize>) -> Edit {
        Edit { now: self.now, removed, added: self.table.emptied() }
    }

    /// The count and the bytes after an edit.
    pub fn size_after(&self, edit: &Edit) -> (usize, usize) {
        let (count, bytes) =
            self.leaving(edit).fold((0, 0), |(count, bytes), slot| (count + 1, bytes + self.table.bytes(slot)));
        let added: usize = (0..edit.added.len()).map(|row| edit.added.bytes(row)).sum();
        (self.live - count + edit.added.len(), self.bytes - bytes + added)
    }

    pub fn apply(&mut self, edit: Edit) {
        if self.survivors(&edit).next().is_none() {
            *self = Self::new(edit.added, edit.now);
            return;
        }
        let (live, bytes) = self.size_after(&edit);
        for slot in self.leaving(&edit).collect::<Vec<_>>() {
            self.index.remove(&self.table, slot);
            self.count_in_totals(slot, Totals::remove);
            self.table.stamps[slot] = f64::NEG_INFINITY;
        }
        for row in 0..edit.added.len() {
            self.table.push_from(&edit.added, row);
            self.index.insert(&self.table, self.table.len() - 1);
            self.count_in_totals(self.table.len() - 1, Totals::add);
        }
        let first = self.slots().next().unwrap_or(0);
        (self.now, self.first, self.live, self.bytes) = (edit.now, first, live, bytes);
        if self.table.len() > live + live / 4 + 8 {
            *self = Self::new(self.table.select(self.slots()), self.now);
        }
    }
}

//! A memory's items, oldest first.
//!
//! Decay moves one clock, and an item's retention is `2^(stamp − clock)`. A removed item leaves an
//! empty slot until enough have gathered. So a write costs nothing for the items it leaves alone.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use hashbrown::HashTable;
use twox_hash::XxHash3_64;

use super::spec::Spec;
use super::{Payload, Value};
use crate::error::{Error, Result};
use crate::layers::{Column, Totals};
use crate::linalg::Row;
use crate::models::{Pair, Side, Stored};

/// The clock sums rounded logarithms, so "exactly one half-life" needs this much slack.
const SLACK: f64 = 1e-6;
/// Half-lives after which an item is dropped.
const LIFETIME: f64 = 4.0;

pub fn is_young(retention: f64) -> bool {
    retention >= 0.5 * (1.0 - SLACK)
}

/// Whether an item with this stamp is still listed.
pub fn is_kept(stamp: f64, clock: f64) -> bool {
    stamp - clock >= -LIFETIME - SLACK
}

/// Whether it may still be matched: at exactly four half-lives it is listed but not.
pub fn is_matchable(stamp: f64, clock: f64) -> bool {
    stamp - clock > -LIFETIME + SLACK
}

/// Seeded afresh in each process, so that no set of ids is slow everywhere.
fn hash(bytes: &[u8]) -> u64 {
    static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));
    XxHash3_64::oneshot_with_seed(*SEED, bytes)
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub id: Arc<str>,
    pub payload: Option<Payload>,
    /// Rises with each item taught, so that a page cursor outlives changes.
    pub serial: u64,
    id_hash: u64,
    x_hash: u64,
}

/// Rows of items, with no index.
#[derive(Debug, Clone)]
pub struct Table {
    pub x: Column,
    pub y: Option<Column>,
    pub entries: Vec<Entry>,
    /// −∞ in an empty slot.
    pub stamps: Vec<f64>,
}

impl Table {
    pub fn new(spec: &Spec) -> Self {
        Self { x: Column::new(spec.x), y: spec.y.map(Column::new), entries: Vec::new(), stamps: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn column(&self, side: Side) -> &Column {
        if side == Side::X { &self.x } else { self.y.as_ref().unwrap_or(&self.x) }
    }

    /// Checks a pair and appends it, with a serial and stamp of 0. After an error the table is unusable.
    pub fn push(
        &mut self,
        id: Arc<str>,
        x: &Value,
        y: Option<&Value>,
        payload: Option<Payload>,
        text_bytes: usize,
    ) -> Result<()> {
        if !(1..=256).contains(&id.len()) {
            return Err(Error::invalid(format!("the id has {} bytes, but must have 1 to 256", id.len())).at("id"));
        }
        if let Some(bytes) = payload.as_ref().map(|payload| payload.get().len()).filter(|&bytes| bytes > text_bytes) {
            return Err(Error::new(
                crate::ErrorKind::TooLarge,
                format!("the payload has {bytes} bytes; the limit is {text_bytes}"),
            )
            .at("payload"));
        }
        self.x.push(x, text_bytes).map_err(|error| error.at("x"))?;
        match (&mut self.y, y) {
            (Some(column), Some(y)) => column.push(y, text_bytes),
            (None, None) => Ok(()),
            (Some(_), None) => Err(Error::invalid("`y` is missing, but this memory pairs each x with a y")),
            (None, Some(_)) => Err(no_y_layer()),
        }
        .map_err(|error| error.at("y"))?;
        let (id_hash, x_hash) = (hash(id.as_bytes()), self.x.with_identity(self.len(), hash));
        self.entries.push(Entry { id, payload, serial: 0, id_hash, x_hash });
        self.stamps.push(0.0);
        Ok(())
    }

    pub fn push_from(&mut self, other: &Self, row: usize) {
        self.x.push_from(&other.x, row);
        if let (Some(y), Some(theirs)) = (&mut self.y, &other.y) {
            y.push_from(theirs, row);
        }
        self.entries.push(other.entries[row].clone());
        self.stamps.push(other.stamps[row]);
    }

    /// A table of these rows, in this order.
    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        let like = |column: &Column| Column::new(column.layer);
        let mut table =
            Self { x: like(&self.x), y: self.y.as_ref().map(like), entries: Vec::new(), stamps: Vec::new() };
        rows.for_each(|row| table.push_from(self, row));
        table
    }

    pub fn pair(&self, row: usize, clock: f64) -> Pair<'_> {
        Pair {
            x: self.x.codes.row(row),
            y: self.column(Side::Y).codes.row(row),
            retention: (self.stamps[row] - clock).exp2(),
        }
    }

    pub fn same_value(&self, side: Side, row: usize, other: &Self, other_row: usize) -> bool {
        self.column(side)
            .with_identity(row, |ours| other.column(side).with_identity(other_row, |theirs| ours == theirs))
    }

    /// The room that a row takes, with its share of the indexes.
    pub fn bytes(&self, row: usize) -> usize {
        let Entry { id, payload, .. } = &self.entries[row];
        let own = size_of::<Entry>() + 48 + id.len() + payload.as_ref().map_or(0, |payload| payload.get().len());
        own + self.x.bytes(row) + self.y.as_ref().map_or(0, |y| y.bytes(row))
    }
}

pub fn no_y_layer() -> Error {
    Error::invalid("this memory is auto-associative and takes only `x`: create it with a `y` layer to store pairs")
}

/// Finds a table's rows by id and by x.
#[derive(Debug, Clone, Default)]
pub struct Index {
    by_id: HashTable<u32>,
    by_x: HashTable<u32>,
}

impl Index {
    pub fn with_capacity(rows: usize) -> Self {
        Self { by_id: HashTable::with_capacity(rows), by_x: HashTable::with_capacity(rows) }
    }

    pub fn with_id(&self, table: &Table, id: &str) -> Option<usize> {
        if self.by_id.is_empty() {
            return None;
        }
        self.by_id.find(hash(id.as_bytes()), |&row| &*table.entries[row as usize].id == id).map(|&row| row as usize)
    }

    /// The row whose x equals that of a row in another table.
    pub fn with_x(&self, table: &Table, other: &Table, other_row: usize) -> Option<usize> {
        let is_same = |&row: &u32| table.same_value(Side::X, row as usize, other, other_row);
        self.by_x.find(other.entries[other_row].x_hash, is_same).map(|&row| row as usize)
    }

    pub fn insert(&mut self, table: &Table, row: usize) {
        let id_hash = |&row: &u32| table.entries[row as usize].id_hash;
        self.by_id.insert_unique(id_hash(&(row as u32)), row as u32, id_hash);
        self.by_x.insert_unique(table.entries[row].x_hash, row as u32, |&row| table.entries[row as usize].x_hash);
    }

    /// Lets a later row take over this one's x, while its id stays taken.
    pub fn release_x(&mut self, table: &Table, row: usize) {
        release(&mut self.by_x, table.entries[row].x_hash, row);
    }

    fn remove(&mut self, table: &Table, row: usize) {
        release(&mut self.by_id, table.entries[row].id_hash, row);
        self.release_x(table, row);
    }
}

fn release(rows: &mut HashTable<u32>, hash: u64, row: usize) {
    if let Ok(entry) = rows.find_entry(hash, |&found| found as usize == row) {
        entry.remove();
    }
}

/// What a write does to the items. Those that the new clock expires go without being named.
#[derive(Debug, Clone)]
pub struct Edit {
    pub clock: f64,
    /// Slots, in ascending order.
    pub removed: Vec<usize>,
    pub added: Table,
    pub next_serial: u64,
}

#[derive(Debug, Clone)]
pub struct Items {
    pub table: Table,
    pub clock: f64,
    pub next_serial: u64,
    index: Index,
    /// Of the live items' x and y.
    totals: [Totals; 2],
    /// Every slot before this one is empty.
    first: usize,
    live: usize,
    bytes: usize,
}

impl Items {
    /// From rows that are all live, with distinct ids and x.
    pub fn new(table: Table, clock: f64, next_serial: u64) -> Self {
        let mut index = Index::with_capacity(table.len());
        (0..table.len()).for_each(|row| index.insert(&table, row));
        let bytes = (0..table.len()).map(|row| table.bytes(row)).sum();
        let mut items =
            Self { live: table.len(), table, clock, next_serial, index, totals: Default::default(), first: 0, bytes };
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

    pub fn with_x(&self, other: &Table, row: usize) -> Option<usize> {
        self.index.with_x(&self.table, other, row)
    }

    /// The occupied slots, oldest first.
    pub fn slots(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.slots_before(self.table.len())
    }

    pub fn slots_before(&self, end: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (self.first..end).filter(|&slot| self.table.stamps[slot].is_finite())
    }

    /// With the digits that the clock's rounding leaves intact.
    pub fn retention(&self, slot: usize) -> f64 {
        ((self.table.stamps[slot] - self.clock).exp2() * 1e9).round() / 1e9
    }

    pub fn stored(&self) -> Stored<'_> {
        let table = &self.table;
        Stored {
            x: &table.x.codes,
            y: &table.column(Side::Y).codes,
            stamps: &table.stamps,
            clock: self.clock,
            live: self.live,
        }
    }

    /// The slots that outlive an edit, newest first.
    pub fn survivors<'a>(&'a self, edit: &'a Edit) -> impl Iterator<Item = usize> + Clone + 'a {
        let kept = self.slots().rev().take_while(|&slot| is_kept(self.table.stamps[slot], edit.clock));
        kept.filter(|slot| edit.removed.binary_search(slot).is_err())
    }

    /// Every pair that there will be after an edit, newest first.
    pub fn pairs_after<'a>(&'a self, edit: &'a Edit) -> impl Iterator<Item = Pair<'a>> + Clone + 'a {
        let added = (0..edit.added.len()).rev().map(|row| edit.added.pair(row, edit.clock));
        added.chain(self.survivors(edit).map(|slot| self.table.pair(slot, edit.clock)))
    }

    fn leaving<'a>(&'a self, edit: &'a Edit) -> impl Iterator<Item = usize> + 'a {
        let is_kept = |slot: &usize| is_kept(self.table.stamps[*slot], edit.clock);
        self.slots().take_while(move |slot| !is_kept(slot)).chain(edit.removed.iter().copied().filter(is_kept))
    }

    pub fn count_after(&self, edit: &Edit) -> usize {
        self.live - self.leaving(edit).count() + edit.added.len()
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
            *self = Self::new(edit.added, edit.clock, edit.next_serial);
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
        (self.clock, self.next_serial, self.first, self.live, self.bytes) =
            (edit.clock, edit.next_serial, first, live, bytes);
        if self.table.len() > live + live / 4 + 8 {
            *self = Self::new(self.table.select(self.slots()), self.clock, self.next_serial);
        }
    }
}

//! Finding a table's rows by id and by x.

use hashbrown::HashTable;

use super::Table;
use super::table::hash;
use crate::models::Side;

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

    pub(super) fn remove(&mut self, table: &Table, row: usize) {
        release(&mut self.by_id, table.entries[row].id_hash, row);
        self.release_x(table, row);
    }
}

fn release(rows: &mut HashTable<u32>, hash: u64, row: usize) {
    if let Ok(entry) = rows.find_entry(hash, |&found| found as usize == row) {
        entry.remove();
    }
}

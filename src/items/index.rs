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

    /// The rows whose x equals that of a row in another table. There are several only if texts that differed when
    /// they were stored are folded alike by a newer version of Unicode.
    pub fn with_x<'a>(&'a self, table: &'a Table, other: &'a Table, other_row: usize) -> impl Iterator<Item = usize> {
        let alike = self.by_x.iter_hash(other.entries[other_row].x_hash).map(|&row| row as usize);
        alike.filter(move |&row| table.same_value(Side::X, row, other, other_row))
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

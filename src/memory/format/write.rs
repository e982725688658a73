//! Encoding a memory or a change.

use std::borrow::Cow;

use super::{ItemLine, VERSION};
use crate::items::{Progress, Table};
use crate::memory::change::{Body, Delta};
use crate::memory::{Change, Encoded, Memory};
use crate::models::{Network, Side};
use crate::tensors::Writer;

/// An item, by its table and its row there.
type ItemRow<'a> = (&'a Table, usize);

fn all_rows(table: &Table) -> impl Iterator<Item = ItemRow<'_>> {
    (0..table.len()).map(move |row| (table, row))
}

fn begin<'a>(revision: u64, Progress { clock, time, next_serial }: Progress) -> Writer<'a> {
    let mut file = Writer::default();
    file.field("format", VERSION);
    file.field("revision", revision);
    file.field("clock", clock);
    file.field("time", time);
    file.field("next_serial", next_serial);
    file
}

/// `layers` is any table of the same memory.
fn write_items<'a>(file: &mut Writer<'a>, layers: &Table, rows: &[ItemRow<'a>]) {
    for (name, side, column) in [("x", Side::X, Some(&layers.x)), ("y", Side::Y, layers.y.as_ref())] {
        let rows: Vec<_> = rows.iter().map(|&(table, row)| (table.column(side), row)).collect();
        column.inspect(|column| column.layer.save(name, &rows, file));
    }
    let line = |&(table, row): &ItemRow<'a>| ItemLine {
        id: Cow::Borrowed(&table.entries[row].id),
        serial: table.entries[row].serial,
        stamp: table.stamps[row],
        times: Some(Cow::Borrowed(&table.entries[row].history.times)),
        omitted_times: Some(table.entries[row].history.omitted).filter(|&omitted| omitted > 0),
        x: table.x.stored_value(row),
        y: table.y.as_ref().map(|y| y.stored_value(row)),
        payload: table.entries[row].payload.clone(),
    };
    file.lines("items", rows.iter().map(line));
}

impl Memory {
    /// The whole memory as one safetensors file.
    pub fn snapshot(&self) -> Encoded<'_> {
        let rows: Vec<_> = self.items.slots().map(|slot| (&self.items.table, slot)).collect();
        self.snapshot_of(begin(self.revision, self.items.now), &rows, self.network_as_is())
    }

    /// The snapshot that the memory will have once `change` is applied. There is none if the change lacks
    /// the weights, or is a snapshot already.
    pub fn snapshot_after<'a>(&'a self, change: &'a Change) -> Option<Encoded<'a>> {
        let Body::Delta(delta) = &change.body else { return None };
        let Delta { edit, update, .. } = &**delta;
        let network = update.next.as_deref().or(update.patch.is_none().then_some(&*self.spec.untaught))?;
        let mut rows: Vec<_> = self.items.survivors(edit).map(|slot| (&self.items.table, slot)).collect();
        rows.reverse();
        rows.extend(all_rows(&edit.added));
        Some(self.snapshot_of(begin(change.written.revision, edit.now), &rows, network))
    }

    fn snapshot_of<'a>(&self, mut file: Writer<'a>, rows: &[ItemRow<'a>], network: &'a dyn Network) -> Encoded<'a> {
        file.field("settings", self.settings());
        write_items(&mut file, &self.items.table, rows);
        network.save(&mut file);
        file.finish()
    }
}

impl Change {
    /// What a store keeps of this change.
    pub fn encode(&self) -> Encoded<'_> {
        let Delta { edit, departing, erases, update } = match &self.body {
            Body::Whole(memory) => return memory.snapshot(),
            Body::Delta(delta) => &**delta,
        };
        let mut file = begin(self.written.revision, edit.now);
        write_items(&mut file, &edit.added, &all_rows(&edit.added).collect::<Vec<_>>());
        file.lines("removed", departing.iter());
        if *erases {
            file.field("erases", true);
        }
        match &update.patch {
            Some(patch) => patch.save(&mut file),
            None => update.next.iter().for_each(|next| next.save(&mut file)),
        }
        file.finish()
    }
}

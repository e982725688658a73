//! Encoding, with the weights borrowed rather than copied.

use std::borrow::Cow;
use std::collections::HashMap;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Serialize;

use super::{FACTORS, ItemLine, MANIFEST, MATRICES, Manifest, SideForm, VERSION};
use crate::layers::{Column, Kind, Layer, Notation, Taught};
use crate::linalg::{Matrix, unpack_cells};
use crate::memory::change::{Body, Delta, NetChange};
use crate::memory::items::Table;
use crate::memory::{Change, Memory, Net};
use crate::models::bhm::Bhm;
use crate::models::{Network, Side};

/// A safetensors file, in pieces.
pub struct Encoded<'a> {
    parts: Vec<Cow<'a, [u8]>>,
}

impl Encoded<'_> {
    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        self.parts.iter().map(|part| &**part)
    }

    pub fn len(&self) -> usize {
        self.parts().map(<[u8]>::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.parts.concat()
    }
}

struct Tensor<'a> {
    name: &'static str,
    dtype: Dtype,
    shape: Vec<usize>,
    parts: Vec<Cow<'a, [u8]>>,
}

impl<'a> Tensor<'a> {
    fn of_matrix(name: &'static str, matrix: &'a Matrix) -> Self {
        let parts = matrix.iter().map(|row| Cow::Borrowed(bytemuck::cast_slice(&row[..matrix.columns()]))).collect();
        Self { name, dtype: Dtype::F32, shape: vec![matrix.rows(), matrix.columns()], parts }
    }

    fn of_zeros(name: &'static str, rows: usize, columns: usize) -> Self {
        static ZEROS: [u8; 16 << 10] = [0; 16 << 10];
        let len = 4 * rows * columns;
        let parts = (0..len).step_by(ZEROS.len()).map(|start| Cow::Borrowed(&ZEROS[..ZEROS.len().min(len - start)]));
        Self { name, dtype: Dtype::F32, shape: vec![rows, columns], parts: parts.collect() }
    }

    fn of_lines(name: &'static str, lines: impl Iterator<Item = impl Serialize>) -> Self {
        let mut text = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut text, &line).expect("writing to memory");
            text.push(b'\n');
        }
        Self { name, dtype: Dtype::U8, shape: vec![text.len()], parts: vec![text.into()] }
    }

    /// The values of a pattern or embedding layer, as they were sent.
    fn of_values(name: &'static str, layer: &Layer, side: Side, rows: &[ItemRow<'a>]) -> Option<Self> {
        let dtype = match layer.kind {
            Kind::Bipolar | Kind::Binary => Dtype::I8,
            Kind::Real | Kind::Embedding => Dtype::F64,
            Kind::Text | Kind::Record => return None,
        };
        let part = |&(table, row): &ItemRow<'a>| match table.column(side).taught(row) {
            Taught::Numbers { sent, .. } => Cow::Borrowed(bytemuck::cast_slice(sent)),
            _ => {
                let cells = unpack_cells(table.column(side).codes.row(row).words(), layer.size, layer.range[0] as i8);
                bytemuck::cast_vec(cells).into()
            }
        };
        Some(Self { name, dtype, shape: vec![rows.len(), layer.size], parts: rows.iter().map(part).collect() })
    }
}

/// An item, by its table and its row there.
type ItemRow<'a> = (&'a Table, usize);

fn all_rows(table: &Table) -> impl Iterator<Item = ItemRow<'_>> {
    (0..table.len()).map(move |row| (table, row))
}

/// `layers` is any table of the same memory.
fn item_tensors<'a>(layers: &Table, rows: &[ItemRow<'a>]) -> Vec<Tensor<'a>> {
    let line = |&(table, row): &ItemRow<'a>| {
        let form = |column: &Column| match *column.taught(row) {
            Taught::Signs(notation) => SideForm::Notation(notation),
            Taught::Numbers { width, .. } => SideForm::Notation(Notation::Numbers { width }),
            Taught::Written { .. } => SideForm::Value(column.value(row)),
        };
        let entry = &table.entries[row];
        ItemLine {
            id: Cow::Borrowed(&entry.id),
            serial: entry.serial,
            stamp: table.stamps[row],
            x: form(&table.x),
            y: table.y.as_ref().map(form),
            payload: entry.payload.clone(),
        }
    };
    let x = Tensor::of_values("x", &layers.x.layer, Side::X, rows);
    let y = layers.y.as_ref().and_then(|y| Tensor::of_values("y", &y.layer, Side::Y, rows));
    [x, y, Some(Tensor::of_lines("items", rows.iter().map(line)))].into_iter().flatten().collect()
}

fn matrix_tensors(network: &Bhm) -> impl Iterator<Item = Tensor<'_>> {
    let tensor = |(leg, (inputs, outputs)): (usize, _)| match network.matrices().get(leg) {
        Some(matrix) => Tensor::of_matrix(MATRICES[leg], matrix),
        None => Tensor::of_zeros(MATRICES[leg], inputs, outputs),
    };
    network.shape().legs().enumerate().map(tensor)
}

fn assemble<'a>(manifest: &Manifest, mut tensors: Vec<Tensor<'a>>) -> Encoded<'a> {
    // Widest first, so that every tensor is aligned.
    tensors.sort_by_key(|tensor| std::cmp::Reverse(tensor.dtype.bitsize()));
    let mut end = 0;
    let describe = |tensor: &Tensor| {
        let start = end;
        end += tensor.shape.iter().product::<usize>() * tensor.dtype.bitsize() / 8;
        (
            tensor.name.into(),
            TensorInfo { dtype: tensor.dtype, shape: tensor.shape.clone(), data_offsets: (start, end) },
        )
    };
    let metadata =
        HashMap::from([(MANIFEST.into(), serde_json::to_string(manifest).expect("the manifest serialises"))]);
    let metadata = Metadata::new(Some(metadata), tensors.iter().map(describe).collect())
        .expect("the offsets follow from the shapes");
    let mut header = vec![0; 8];
    serde_json::to_writer(&mut header, &metadata).expect("writing to memory");
    header.resize(header.len().next_multiple_of(8), b' ');
    let length = header.len() as u64 - 8;
    header[..8].copy_from_slice(&length.to_le_bytes());
    Encoded { parts: [header.into()].into_iter().chain(tensors.into_iter().flat_map(|tensor| tensor.parts)).collect() }
}

impl Memory {
    /// The whole memory as one safetensors file.
    pub fn snapshot(&self) -> Encoded<'_> {
        let rows: Vec<_> = self.items.slots().map(|slot| (&self.items.table, slot)).collect();
        let network = if let Net::Learned(network) = &self.net { Some(network) } else { None };
        self.snapshot_of(&rows, network, self.revision, self.items.clock, self.items.next_serial)
    }

    /// The snapshot that the memory will have once `change` is applied. There is none if the change lacks
    /// the weights, or is a snapshot already.
    pub fn snapshot_after<'a>(&'a self, change: &'a Change) -> Option<Encoded<'a>> {
        let Body::Delta(delta) = &change.body else { return None };
        let Delta { edit, net, .. } = &**delta;
        let network = if let NetChange::Learned(update) = net { Some(update.whole.as_deref()?) } else { None };
        let mut rows: Vec<_> = self.items.survivors(edit).map(|slot| (&self.items.table, slot)).collect();
        rows.reverse();
        rows.extend(all_rows(&edit.added));
        Some(self.snapshot_of(&rows, network, change.written.revision, edit.clock, edit.next_serial))
    }

    fn snapshot_of<'a>(
        &'a self,
        rows: &[ItemRow<'a>],
        network: Option<&'a Bhm>,
        revision: u64,
        clock: f64,
        next_serial: u64,
    ) -> Encoded<'a> {
        let mut tensors = item_tensors(&self.items.table, rows);
        tensors.extend(network.into_iter().flat_map(matrix_tensors));
        let manifest = Manifest {
            format: VERSION,
            revision,
            settings: Some(Cow::Borrowed(self.settings())),
            clock,
            next_serial,
            one_way: network.is_some_and(Bhm::is_one_way),
            scales: Vec::new(),
        };
        assemble(&manifest, tensors)
    }
}

impl Change {
    /// What a store keeps of this change.
    pub fn encode(&self) -> Encoded<'_> {
        let delta = match &self.body {
            Body::Whole(memory) => return memory.snapshot(),
            Body::Delta(delta) => delta,
        };
        let mut manifest = Manifest {
            format: VERSION,
            revision: self.written.revision,
            settings: None,
            clock: delta.edit.clock,
            next_serial: delta.edit.next_serial,
            one_way: false,
            scales: Vec::new(),
        };
        let mut tensors = item_tensors(&delta.edit.added, &all_rows(&delta.edit.added).collect::<Vec<_>>());
        tensors.push(Tensor::of_lines("removed", delta.removed_ids.iter()));
        if let NetChange::Learned(update) = &delta.net {
            manifest.one_way = update.one_way;
            for ([inputs, outputs], terms) in FACTORS.into_iter().zip(update.terms.iter().flatten()) {
                manifest.scales.push(terms.scale);
                tensors.extend([Tensor::of_matrix(inputs, &terms.inputs), Tensor::of_matrix(outputs, &terms.outputs)]);
            }
            if let (None, Some(network)) = (&update.terms, &update.whole) {
                tensors.extend(matrix_tensors(network));
            }
        }
        assemble(&manifest, tensors)
    }
}

//! Encoding, with the weights borrowed rather than copied.

use std::borrow::Cow;
use std::collections::HashMap;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Serialize;

use super::{FACTORS, ItemLine, MANIFEST, MATRICES, Manifest, SideForm, VERSION};
use crate::layers::{Column, Kind, Notation, Taught};
use crate::linalg::{Matrix, unpack_cells};
use crate::memory::change::{Body, NetChange};
use crate::memory::items::Table;
use crate::memory::{Change, Memory, Net};
use crate::models::Network;
use crate::models::bhm::Bhm;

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
    fn of_column(name: &'static str, column: &'a Column, slots: &[usize]) -> Option<Self> {
        let (layer, shape) = (&column.layer, vec![slots.len(), column.layer.size]);
        let part = |&slot: &usize| match column.taught(slot) {
            Taught::Numbers { sent, .. } => Cow::Borrowed(bytemuck::cast_slice(sent)),
            _ => bytemuck::cast_vec(unpack_cells(column.codes.row(slot).words(), layer.size, layer.range[0] as i8))
                .into(),
        };
        let dtype = match layer.kind {
            Kind::Bipolar | Kind::Binary => Dtype::I8,
            Kind::Real | Kind::Embedding => Dtype::F64,
            Kind::Text | Kind::Record => return None,
        };
        Some(Self { name, dtype, shape, parts: slots.iter().map(part).collect() })
    }
}

fn item_tensors<'a>(table: &'a Table, slots: &[usize]) -> Vec<Tensor<'a>> {
    let line = |&slot: &usize| {
        let form = |column: &Column| match *column.taught(slot) {
            Taught::Signs(notation) => SideForm::Notation(notation),
            Taught::Numbers { width, .. } => SideForm::Notation(Notation::Numbers { width }),
            Taught::Written { .. } => SideForm::Value(column.value(slot)),
        };
        let entry = &table.entries[slot];
        ItemLine {
            id: Cow::Borrowed(&entry.id),
            serial: entry.serial,
            stamp: table.stamps[slot],
            x: form(&table.x),
            y: table.y.as_ref().map(form),
            payload: entry.payload.clone(),
        }
    };
    let values =
        [Tensor::of_column("x", &table.x, slots), table.y.as_ref().and_then(|y| Tensor::of_column("y", y, slots))];
    values.into_iter().flatten().chain([Tensor::of_lines("items", slots.iter().map(line))]).collect()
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
        let mut tensors = item_tensors(&self.items.table, &self.items.slots().collect::<Vec<_>>());
        let mut one_way = false;
        if let Net::Learned(network) = &self.net {
            tensors.extend(matrix_tensors(network));
            one_way = network.is_one_way();
        }
        let manifest = Manifest {
            format: VERSION,
            revision: self.revision,
            settings: Some(Cow::Borrowed(self.settings())),
            clock: self.items.clock,
            next_serial: self.items.next_serial,
            one_way,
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
        let mut tensors = item_tensors(&delta.edit.added, &(0..delta.edit.added.len()).collect::<Vec<_>>());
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

//! Decoding. A file is trusted no more than a request: every size and value is checked.

use std::fmt::Display;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, SafeTensors};
use serde::Deserialize;

use super::{FACTORS, ItemLine, MANIFEST, MATRICES, Manifest, SideForm, VERSION};
use crate::error::{Error, ErrorKind, Result};
use crate::layers::{Cells, Kind, Layer, Value};
use crate::linalg::{LowRank, Matrix, pack_pairs};
use crate::memory::change::NetChange;
use crate::memory::items::{Edit, Index, Items, Table, is_kept};
use crate::memory::spec::{Equations, Spec};
use crate::memory::{Change, Limits, Memory, Net};
use crate::models::Shape;
use crate::models::bhm::{self, Bhm, Update};

/// The largest numbers that a file may hold.
#[derive(Clone, Copy)]
struct Bounds {
    counter: u64,
    clock: f64,
    weight: f32,
}

impl Bounds {
    /// More than any memory reaches by itself. Counters stay exact in every JSON reader for 2⁵² more writes.
    const IMPORTED: Self = Self { counter: 1 << 52, clock: 1e10, weight: 1e19 };
    /// So far beyond those that no writes lead from the one to the other. Counters still fit a database's signed
    /// integers, and no activation can overflow.
    const STORED: Self = Self { counter: 1 << 62, clock: 1e15, weight: 1e20 };
}

fn damaged(detail: impl Display) -> Error {
    let detail: String = detail.to_string().chars().take(400).collect();
    Error::new(ErrorKind::InvalidSnapshot, format!("this is not a valid snapshot: {detail}"))
}

/// A limit stays a limit, but any other fault in a file is the file's and has no field to point at.
fn in_file(error: Error) -> Error {
    if error.kind == ErrorKind::TooLarge { Error { pointer: None, ..error } } else { damaged(error) }
}

struct File<'a> {
    manifest: Manifest<'static>,
    tensors: Metadata,
    data: &'a [u8],
    bounds: Bounds,
}

impl<'a> File<'a> {
    fn open(bytes: &'a [u8], bounds: Bounds) -> Result<Self> {
        /// Room for settings with a bias for each unit of the largest layer.
        const LONGEST_HEADER: u64 = 32 << 20;
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        if bytes.first_chunk().is_some_and(|length| u64::from_le_bytes(*length) > LONGEST_HEADER) {
            return Err(damaged("it is no safetensors file, or its header is too long"));
        }
        let (header, tensors) =
            SafeTensors::read_metadata(bytes).map_err(|error| damaged(format!("as a safetensors file, {error}")))?;
        let manifest = tensors.metadata().as_ref().and_then(|metadata| metadata.get(MANIFEST));
        let manifest = manifest.ok_or_else(|| damaged(format!("its metadata has no `{MANIFEST}` entry")))?;
        let Versioned { format } = serde_json::from_str(manifest).map_err(damaged)?;
        if format != VERSION {
            let detail = format!(
                "the snapshot has format {format}, but this release reads format {VERSION}: use a newer release"
            );
            return Err(Error::new(ErrorKind::InvalidSnapshot, detail));
        }
        let manifest: Manifest = serde_json::from_str(manifest).map_err(damaged)?;
        for (name, counter) in [("revision", manifest.revision), ("next_serial", manifest.next_serial)] {
            if counter > bounds.counter {
                return Err(damaged(format!("its `{name}` is {counter}, but must be at most {}", bounds.counter)));
            }
        }
        if !(0.0..=bounds.clock).contains(&manifest.clock) {
            return Err(damaged(format!(
                "its `clock` is {:?}, but must be from 0 to {:e}",
                manifest.clock, bounds.clock
            )));
        }
        Ok(Self { manifest, tensors, data: &bytes[8 + header..], bounds })
    }

    /// A tensor's bytes and its number of rows. `columns` is `None` for a vector.
    fn tensor(&self, name: &str, dtype: Dtype, columns: Option<usize>) -> Result<(&'a [u8], usize)> {
        let info = self.tensors.info(name).ok_or_else(|| damaged(format!("it has no tensor `{name}`")))?;
        match info.shape.split_first() {
            Some((&rows, rest)) if info.dtype == dtype && rest == columns.as_slice() => {
                Ok((&self.data[info.data_offsets.0..info.data_offsets.1], rows))
            }
            _ => Err(damaged(format!("the tensor `{name}` has the wrong type or shape"))),
        }
    }

    fn lines(&self, name: &str) -> Result<impl Iterator<Item = &'a [u8]> + Clone + use<'a>> {
        Ok(self.tensor(name, Dtype::U8, None)?.0.split_inclusive(|&byte| byte == b'\n'))
    }

    fn matrix(&self, name: &str, rows: Option<usize>, columns: usize) -> Result<Matrix> {
        let (bytes, found) = self.tensor(name, Dtype::F32, Some(columns))?;
        if rows.is_some_and(|rows| rows != found) {
            return Err(damaged(format!("the tensor `{name}` has the wrong number of rows")));
        }
        let mut matrix = Matrix::zeros(found, columns);
        for (row, bytes) in matrix.iter_mut().zip(bytes.chunks_exact(4 * columns)) {
            bytemuck::cast_slice_mut(&mut row[..columns]).copy_from_slice(bytes);
            if !row.iter().fold(true, |all, weight| all & (weight.abs() <= self.bounds.weight)) {
                return Err(damaged(format!("the tensor `{name}` holds a value that is not finite, or too large")));
            }
        }
        Ok(matrix)
    }

    fn network(&self, settings: bhm::Settings, shape: Shape) -> Result<Bhm> {
        let matrices =
            shape.legs().zip(MATRICES).map(|((inputs, outputs), name)| self.matrix(name, Some(inputs), outputs));
        Ok(Bhm::with(settings, shape, matrices.collect::<Result<_>>()?, self.manifest.one_way))
    }

    fn update(&self, settings: bhm::Settings, shape: Shape) -> Result<Update> {
        let Manifest { one_way, ref scales, .. } = self.manifest;
        if scales.is_empty() {
            return Ok(Update {
                terms: None,
                whole: Some(self.network(settings, shape)?.into()),
                one_way,
                products: Vec::new(),
            });
        }
        let terms = shape.sides().iter().zip(FACTORS).map(|(&side, [inputs, outputs])| {
            let scale = scales
                .get(side as usize)
                .filter(|scale| (0.0..=1.0).contains(*scale))
                .ok_or_else(|| damaged("a scale is missing or out of range"))?;
            let inputs = self.matrix(inputs, None, shape.side(side).count)?;
            let outputs = self.matrix(outputs, Some(inputs.rows()), shape.side(side.other()).count)?;
            Ok(LowRank { scale: *scale, inputs, outputs })
        });
        Ok(Update { terms: Some(terms.collect::<Result<_>>()?), whole: None, one_way, products: Vec::new() })
    }

    fn value(&self, name: &str, layer: &Layer, row: usize, form: SideForm) -> Result<Value> {
        let notation = match form {
            SideForm::Value(value) => return Ok(value),
            SideForm::Notation(notation) if notation.width().is_none_or(|width| layer.size.is_multiple_of(width)) => {
                notation
            }
            SideForm::Notation(_) => return Err(damaged(format!("the rows of item {row} do not fit its layer"))),
        };
        let is_signs = matches!(layer.kind, Kind::Bipolar | Kind::Binary);
        let (dtype, width) = if is_signs { (Dtype::I8, layer.size) } else { (Dtype::F64, 8 * layer.size) };
        let bytes = self.tensor(name, dtype, Some(layer.size))?.0.chunks_exact(width).nth(row);
        let bytes = bytes.ok_or_else(|| damaged(format!("the tensor `{name}` has no row for item {row}")))?;
        if !is_signs {
            return Ok(Value::Array {
                cells: Cells::Numbers(bytemuck::pod_collect_to_vec(bytes)),
                width: notation.width(),
            });
        }
        let off = layer.range[0] as i8 as u8;
        if !bytes.iter().fold(true, |all, &cell| all & ((cell == 1) | (cell == off))) {
            return Err(damaged(format!(
                "row {row} of the tensor `{name}` holds a value that its layer does not take"
            )));
        }
        Ok(layer.write_signs(&pack_pairs(bytes, bytes, |cell, _| cell == 1), notation))
    }

    /// Only its position ties a row to a line, so one too many or too few would give items each other's patterns.
    fn check_rows(&self, lines: usize) -> Result<()> {
        for name in ["x", "y"] {
            let rows = self.tensors.info(name).and_then(|info| info.shape.first());
            if let Some(rows) = rows.filter(|&&rows| rows != lines) {
                return Err(damaged(format!("`items` has {lines} lines, but the tensor `{name}` has {rows} rows")));
            }
        }
        Ok(())
    }

    fn items(&self, spec: &Spec, limits: &Limits) -> Result<Table> {
        let lines = self.lines("items")?;
        let count = lines.clone().count();
        limits.check_size(count, 0)?;
        self.check_rows(count)?;
        let (mut table, mut index, mut bytes) = (Table::new(spec), Index::default(), spec.weight_bytes());
        let Manifest { clock, next_serial, .. } = self.manifest;
        for (row, line) in lines.enumerate() {
            let ItemLine { id, serial, stamp, x, y, payload } =
                serde_json::from_slice(line).map_err(|error| damaged(format!("item {row}: {error}")))?;
            let x = self.value("x", &spec.x, row, x)?;
            let y = y.map(|y| self.value("y", spec.y.as_ref().unwrap_or(&spec.x), row, y)).transpose()?;
            table
                .push(id.into(), &x, y.as_ref(), payload, limits.text_bytes)
                .map_err(|error| in_file(error.at(row).at("items")))?;
            (table.entries[row].serial, table.stamps[row]) = (serial, stamp);
            let follows = row == 0 || (table.entries[row - 1].serial < serial && table.stamps[row - 1] <= stamp);
            if !(follows
                && serial < next_serial
                && stamp <= clock
                && is_kept(stamp, clock)
                && spec.check_beta((stamp - clock).exp2()).is_ok())
            {
                return Err(damaged(format!("item {row} is out of order, or its retention is out of range")));
            }
            if index.with_id(&table, &table.entries[row].id).or_else(|| index.with_x(&table, &table, row)).is_some() {
                return Err(damaged(format!("item {row} has the id or the x of an earlier one")));
            }
            index.insert(&table, row);
            bytes += table.bytes(row);
            limits.check_size(0, bytes)?;
        }
        Ok(table)
    }

    /// `checked` are the limits that the file must meet, `limits` those that the memory then has.
    fn memory(&self, checked: &Limits, limits: Limits) -> Result<Memory> {
        let settings = self.manifest.settings.as_ref().ok_or_else(|| damaged("it has no settings"))?;
        let spec = Spec::check(settings, checked).map_err(in_file)?;
        let net = match &spec.equations {
            Equations::Learned(settings) => Net::Learned(self.network(*settings, spec.shape)?),
            Equations::Derived(derived) => Net::Derived(derived.clone(), std::sync::OnceLock::new()),
        };
        let items = Items::new(self.items(&spec, checked)?, self.manifest.clock, self.manifest.next_serial);
        Ok(Memory { spec, limits, revision: self.manifest.revision, items, net, strengths: Default::default() })
    }
}

impl Memory {
    /// Opens a snapshot, which must be within the limits.
    pub fn from_snapshot(bytes: &[u8], limits: Limits) -> Result<Self> {
        let memory = File::open(bytes, Bounds::IMPORTED)?.memory(&limits, limits)?;
        if matches!(memory.net, Net::Derived(..)) {
            limits.check_work(memory.forget_work(), "its weights take that much to work out")?;
        }
        Ok(memory)
    }

    /// Opens a snapshot from one's own store, even if the limits have since been lowered.
    pub fn restore(bytes: &[u8], limits: Limits) -> Result<Self> {
        File::open(bytes, Bounds::STORED)?.memory(&Limits::NONE, limits)
    }

    /// Reads the change that leads from this revision to the next.
    pub fn decode_change(&self, bytes: &[u8]) -> Result<Change> {
        let file = File::open(bytes, Bounds::STORED)?;
        let Manifest { revision, clock, next_serial, .. } = file.manifest;
        if revision != self.revision + 1 {
            return Err(damaged(format!("it is for revision {revision}, but the next is {}", self.revision + 1)));
        }
        if file.manifest.settings.is_some() {
            return Ok(Change::whole(file.memory(&Limits::NONE, self.limits)?));
        }
        let slot = |line| self.slot_of(&serde_json::from_slice::<String>(line).map_err(damaged)?).map_err(damaged);
        let mut removed = file.lines("removed")?.map(slot).collect::<Result<Vec<_>>>()?;
        removed.sort_unstable();
        removed.dedup();
        let net = match &self.spec.equations {
            Equations::Learned(settings) => NetChange::Learned(file.update(*settings, self.spec.shape)?),
            Equations::Derived(_) => NetChange::Derived(None),
        };
        Ok(self.delta(Edit { clock, removed, added: file.items(&self.spec, &Limits::NONE)?, next_serial }, net))
    }
}

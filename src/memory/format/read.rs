//! Decoding. A file is trusted no more than a request: every size and value is checked.

use super::{ItemLine, VERSION, is_blank};
use crate::error::{Error, ErrorKind, Result};
use crate::items::{Edit, History, Index, Items, Progress, Table};
use crate::memory::spec::Spec;
use crate::memory::{Change, Limits, Memory, Settings};
use crate::models::{Task, is_kept};
use crate::tensors::{Reader, damaged};

/// The largest numbers that a file may hold, and whether it may have erased lines.
#[derive(Clone, Copy)]
struct Bounds {
    counter: u64,
    clock: f64,
    time: f64,
    weight: f32,
    blanks: bool,
}

impl Bounds {
    /// More than any memory reaches by itself. Counters stay exact in every JSON reader for 2⁵² more writes.
    const IMPORTED: Self = Self { counter: 1 << 52, clock: 1e10, time: 1e18, weight: 1e19, blanks: false };
    /// Far larger, so that a memory imported at those bounds still opens after any number of writes. Counters still
    /// fit a database's signed integers, and no activation can overflow.
    const STORED: Self = Self { counter: 1 << 62, clock: 1e15, time: 1e30, weight: 1e20, blanks: true };
}

/// A limit stays a limit, but any other fault in a file is the file's and has no field to point at.
fn in_file(error: Error) -> Error {
    if error.kind == ErrorKind::TooLarge { Error { pointer: None, ..error } } else { damaged(error) }
}

struct File<'a> {
    reader: Reader<'a>,
    bounds: Bounds,
    format: u32,
    revision: u64,
    now: Progress,
    /// Only in a snapshot.
    settings: Option<Settings>,
}

impl<'a> File<'a> {
    fn open(bytes: &'a [u8], bounds: Bounds) -> Result<Self> {
        let reader = Reader::open(bytes, bounds.weight)?;
        let format: u32 = reader.field("format")?;
        if !(1..=VERSION).contains(&format) {
            let detail = format!(
                "the snapshot has format {format}, but this release reads formats 1 to {VERSION}: use a newer release"
            );
            return Err(Error::new(ErrorKind::InvalidSnapshot, detail));
        }
        let counter = |name: &str| match reader.field(name)? {
            counter if counter <= bounds.counter => Ok(counter),
            counter => Err(damaged(format!("its `{name}` is {counter}, but must be at most {}", bounds.counter))),
        };
        let measure = |name: &str, most: f64| match reader.field(name)? {
            measure if (0.0..=most).contains(&measure) => Ok(measure),
            measure => Err(damaged(format!("its `{name}` is {measure:?}, but must be from 0 to {most:e}"))),
        };
        let (revision, next_serial, clock) =
            (counter("revision")?, counter("next_serial")?, measure("clock", bounds.clock)?);
        // Format 1 has no times, so there each item counts as one trial.
        let time = if format == 1 { next_serial as f64 } else { measure("time", bounds.time)? };
        let now = Progress { clock, time, next_serial };
        Ok(Self { bounds, format, revision, now, settings: reader.field("settings")?, reader })
    }

    /// Only its position ties a row to a line, so one too many or too few would give items each other's patterns.
    fn check_rows(&self, lines: usize) -> Result<()> {
        for name in ["x", "y"] {
            if let Some(rows) = self.reader.row_count(name).filter(|&rows| rows != lines) {
                return Err(damaged(format!("`items` has {lines} lines, but the tensor `{name}` has {rows} rows")));
            }
        }
        Ok(())
    }

    fn items(&self, spec: &Spec, limits: &Limits) -> Result<Table> {
        let lines = self.reader.lines("items")?;
        let count = lines.clone().count();
        limits.check_size(count, 0)?;
        self.check_rows(count)?;
        let (mut table, mut index, mut bytes) = (Table::new(spec.x, spec.y), Index::default(), spec.untaught.bytes());
        let Progress { clock, next_serial, .. } = self.now;
        for (row, line) in lines.enumerate().filter(|(_, line)| !(self.bounds.blanks && is_blank(line))) {
            let ItemLine { id, serial, stamp, times, omitted_times, x, y, payload } =
                serde_json::from_slice(line).map_err(|error| damaged(format!("item {row}: {error}")))?;
            let x = spec.x.load("x", row, x, &self.reader)?;
            let y = y.map(|y| spec.y.unwrap_or(spec.x).load("y", row, y, &self.reader)).transpose()?;
            let follows = table.entries.last().is_none_or(|last| last.serial < serial)
                && table.stamps.last().is_none_or(|&last| last <= stamp);
            if !(follows
                && serial < next_serial
                && stamp <= clock
                && is_kept(stamp, clock)
                && spec.check_beta((stamp - clock).exp2()).is_ok())
            {
                return Err(damaged(format!("item {row} is out of order, or its retention is out of range")));
            }
            let history = match times {
                None => History::at(self.now.time.min((serial + 1) as f64)),
                Some(times) => History::checked(&times, omitted_times.unwrap_or(0), self.now.time)
                    .ok_or_else(|| damaged(format!("the times of item {row} are missing, too many or out of order")))?,
            };
            let slot = table.len();
            table
                .push(id.into(), &x, y.as_ref(), payload, limits.text_bytes)
                .map_err(|error| in_file(error.at(row).at("items")))?;
            (table.entries[slot].serial, table.entries[slot].history, table.stamps[slot]) = (serial, history, stamp);
            // Texts that differed when they were stored may be folded alike by a newer version of Unicode.
            let repeats_x = spec.settings.x.kind.has_numbers() && index.with_x(&table, &table, slot).next().is_some();
            if repeats_x || index.with_id(&table, &table.entries[slot].id).is_some() {
                return Err(damaged(format!("item {row} has the id or the x of an earlier one")));
            }
            index.insert(&table, slot);
            bytes += table.bytes(slot);
            limits.check_size(0, bytes)?;
        }
        Ok(table)
    }

    /// `checked` are the limits that the file must meet, `limits` those that the memory then has.
    fn memory(&self, checked: &Limits, limits: Limits) -> Result<Memory> {
        let settings = self.settings.as_ref().ok_or_else(|| damaged("it has no settings"))?;
        let spec = Spec::check(settings, checked).map_err(in_file)?;
        let update = spec.untaught.load(&self.reader)?;
        if update.patch.is_some() {
            return Err(damaged("it holds a change to the weights, and not the weights"));
        }
        let items = Items::new(self.items(&spec, checked)?, self.now);
        Ok(Memory::of(spec, limits, self.revision, items, update.next))
    }
}

impl Memory {
    /// Opens a snapshot, which must be within the limits.
    pub fn from_snapshot(bytes: &[u8], limits: Limits) -> Result<Self> {
        let memory = File::open(bytes, Bounds::IMPORTED)?.memory(&limits, limits)?;
        if memory.network.get().is_none() {
            limits.check_work(memory.work(Task::Rebuild), "its weights take that much to work out")?;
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
        let File { revision, now, .. } = file;
        if revision != self.revision + 1 {
            return Err(damaged(format!("it is for revision {revision}, but the next is {}", self.revision + 1)));
        }
        if file.settings.is_some() {
            return Ok(Change::whole(file.memory(&Limits::NONE, self.limits)?));
        }
        let mut removed = Vec::new();
        for line in file.reader.lines("removed")? {
            if file.format == 1 {
                removed.push(self.slot_of(&serde_json::from_slice::<String>(line).map_err(damaged)?).map_err(damaged)?);
            } else {
                // An item that was erased from an earlier record has not been loaded.
                removed.extend(self.items.with_serial(serde_json::from_slice(line).map_err(damaged)?));
            }
        }
        removed.sort_unstable();
        removed.dedup();
        let update = self.spec.untaught.load(&file.reader)?;
        let edit = Edit { now, removed, added: file.items(&self.spec, &Limits::NONE)? };
        Ok(self.delta(edit, update, file.reader.field::<Option<bool>>("erases")? == Some(true)))
    }
}

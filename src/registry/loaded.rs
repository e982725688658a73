//! A memory in RAM, and its two locks.

use std::sync::{Arc, Mutex};

use tokio::sync::RwLock;

use super::Error;
use super::queue::Ticket;
use crate::memory::Memory;
use crate::store::{self, Head, Record};

/// A record takes at least a page of the file, and reading it costs a row.
const RECORD_OVERHEAD: usize = 4096;
/// A shorter log loads too quickly to be worth compacting.
const SHORT_LOG: usize = 128 * 1024;

pub(super) struct Loaded {
    pub uid: String,
    /// Long readers share this, and a writer holds it alone before it asks for `memory`. So a
    /// writer waits for long readers here, where short readers do not queue up behind it.
    pub gate: Arc<RwLock<()>>,
    pub memory: RwLock<Memory>,
    pub log: Mutex<Log>,
}

/// What the store holds for a loaded memory.
#[derive(Default, Clone, Copy)]
pub(super) struct Log {
    pub revision: u64,
    pub expires_at: Option<i64>,
    pub snapshot_bytes: usize,
    pub change_bytes: usize,
}

impl Log {
    pub fn add(&mut self, revision: u64, whole: bool, bytes: usize) {
        self.revision = revision;
        if whole {
            self.compacted(bytes);
        } else {
            self.change_bytes += bytes + RECORD_OVERHEAD;
        }
    }

    pub fn compacted(&mut self, bytes: usize) {
        (self.snapshot_bytes, self.change_bytes) = (bytes, 0);
    }

    /// Waiting until the changes outweigh the snapshot makes compaction cost each write a fixed
    /// multiple of its own size.
    pub fn is_long(&self) -> bool {
        self.change_bytes > self.snapshot_bytes.max(SHORT_LOG)
    }

    /// Whether a change of this size would be followed at once by a compaction that is little larger.
    pub fn prefers_snapshot(&self, bytes: usize) -> bool {
        2 * bytes >= self.snapshot_bytes
            && Self { change_bytes: self.change_bytes + bytes + RECORD_OVERHEAD, ..*self }.is_long()
    }

    /// Applies the changes in `records` that `memory` lacks.
    pub fn replay(
        &mut self,
        memory: &mut Memory,
        records: impl IntoIterator<Item = Record>,
    ) -> Result<(), store::Error> {
        for Record { revision, whole, bytes } in records {
            if revision <= memory.revision() {
                continue;
            }
            if revision != memory.revision() + 1 {
                return Err(missing(memory.revision() + 1));
            }
            let change = memory.decode_change(&bytes).map_err(unreadable(revision))?;
            memory.apply(change);
            self.add(revision, whole, bytes.len());
        }
        Ok(())
    }
}

pub(super) fn missing(revision: u64) -> store::Error {
    store::Error::Damaged(format!("the record of revision {revision} is missing"))
}

pub(super) fn unreadable(revision: u64) -> impl Fn(crate::Error) -> store::Error {
    move |error| store::Error::Damaged(format!("the record of revision {revision} cannot be read ({error})"))
}

impl Loaded {
    pub fn new(uid: String, memory: Memory, log: Log) -> Arc<Self> {
        Arc::new(Self { uid, gate: Arc::default(), memory: RwLock::new(memory), log: Mutex::new(log) })
    }

    pub fn log(&self) -> Log {
        *self.log.lock().unwrap()
    }

    pub fn has_expired(&self) -> bool {
        self.log().expires_at.is_some_and(|time| time <= store::now())
    }

    pub fn has_reached(&self, head: &Head) -> bool {
        self.uid == head.uid && self.log().revision >= head.revision
    }

    /// Reads the memory in the ticket's lane.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        ticket: &Ticket,
        job: impl FnOnce(&Memory) -> Result<T, crate::Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (loaded, long) = (self.clone(), ticket.long);
        ticket
            .run(async move {
                let _gate = if long { Some(loaded.gate.read().await) } else { None };
                Ok(job(&*loaded.memory.read().await)?)
            })
            .await
    }
}

/// The head of a memory that is written now.
pub(super) fn head_after_write(uid: String, memory: &Memory, revision: u64) -> Head {
    let milliseconds = |seconds: u64| i64::try_from(seconds.saturating_mul(1000)).unwrap_or(i64::MAX);
    let expires_at = memory.settings().ttl_seconds.map(|ttl| store::now().saturating_add(milliseconds(ttl)));
    Head { uid, revision, expires_at }
}

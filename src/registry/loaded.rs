//! A memory in RAM, and its two locks.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use tokio::sync::RwLock;

use super::Error;
use super::budget::Share;
use super::log::Log;
use super::queue::{Queue, Ticket};
use crate::memory::Memory;
use crate::meter::{Meter, Owner};
use crate::store::{self, Head, Revision};

pub(super) struct Loaded {
    pub uid: String,
    /// Long readers share this, and a writer holds it alone before it asks for `memory`. So a
    /// writer waits for long readers here, where short readers do not queue up behind it.
    pub gate: Arc<RwLock<()>>,
    pub memory: RwLock<Memory>,
    /// Only for those who hold the gate.
    pub log: tokio::sync::Mutex<Log>,
    position: Mutex<Position>,
    /// Of the RAM budget. A copy counts for as long as it lives, in the cache or not.
    pub room: Share,
}

/// How far a loaded memory has come.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub revision: Revision,
    pub expires_at: Option<i64>,
    /// The store had no later revision at some time after this.
    pub checked_at: Instant,
}

impl Position {
    pub fn at(head: &Head, checked_at: Instant) -> Self {
        Self { revision: head.revision, expires_at: head.expires_at, checked_at }
    }
}

impl Loaded {
    pub fn new(uid: String, memory: Memory, log: Log, position: Position, room: Share) -> Arc<Self> {
        let (memory, log, position) = (memory.into(), log.into(), position.into());
        Arc::new(Self { uid, gate: Arc::default(), memory, log, position, room })
    }

    pub fn position(&self) -> Position {
        *self.position.lock().unwrap()
    }

    pub fn move_to(&self, position: Position) {
        *self.position.lock().unwrap() = position;
    }

    pub fn has_expired(&self) -> bool {
        self.position().expires_at.is_some_and(|time| time <= store::now())
    }

    /// Whether it has every write that was acknowledged when the store was `asked` for `head`, and no lost one.
    pub fn is_current(&self, head: &Head, asked: Instant) -> bool {
        let position = self.position();
        self.uid == head.uid && (position.revision == head.revision || position.checked_at > asked)
    }

    /// Reads the memory in the ticket's lane, or in a longer one if the job outgrows that.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        queue: &Queue,
        ticket: &mut Ticket,
        job: impl Fn(&Memory) -> Result<T, crate::Error> + Send + 'static,
    ) -> Result<T, Error> {
        let loaded = self.clone();
        // The lock is fair, so it is refused to a reader while a writer waits for it.
        let holds_up_a_write = move || loaded.memory.try_read().is_err();
        let attempt = |job, meter, is_long| self.clone().attempt(job, meter, is_long);
        Ok(queue.run_metered(ticket, job, holds_up_a_write, attempt).await??)
    }

    async fn attempt<R, Job: Fn(&Memory) -> R>(
        self: Arc<Self>,
        job: Job,
        meter: Arc<Meter>,
        is_long: bool,
    ) -> Result<R, Job> {
        let _gate = if is_long { Some(self.gate.read().await) } else { None };
        let memory = self.memory.read().await;
        meter.run(Owner::Server, || job(&memory)).ok_or(job)
    }
}

/// The head of a memory that is written now.
pub(super) fn head_after_write(uid: String, memory: &Memory, revision: u64) -> Head {
    let milliseconds = |seconds: u64| i64::try_from(seconds.saturating_mul(1000)).unwrap_or(i64::MAX);
    let expires_at = memory.settings().ttl_seconds.map(|ttl| store::now().saturating_add(milliseconds(ttl)));
    Head { uid, revision: Revision::new(revision), expires_at }
}

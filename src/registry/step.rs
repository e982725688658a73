//! The part of a write that goes on when its client has left: commit, apply, and compact if it is due.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use super::loaded::{Loaded, Position, head_after_write};
use super::log::Log;
use super::queue::{is_heavy, isolate};
use super::write::won;
use super::{Error, Registry};
use crate::memory::{Change, Encoded, Layout, Memory, Written};
use crate::store::{self, Action, Blank, Commit, Head, Receipt, Turn};

#[derive(Clone)]
pub(super) struct Step {
    pub registry: Registry,
    pub name: String,
    pub loaded: Arc<Loaded>,
}

/// What a memory is like after a write.
pub(super) struct Applied {
    bytes: usize,
    has_long_log: bool,
}

/// How a change is stored.
struct Record<'a> {
    bytes: Encoded<'a>,
    whole: bool,
    blanks: Vec<Blank>,
}

impl<'a> Record<'a> {
    fn of(change: &'a Change, memory: &'a Memory, log: &Log) -> Self {
        let plain = Self { bytes: change.encode(), whole: change.is_whole(), blanks: Vec::new() };
        let snapshot = || memory.snapshot_after(change).map(|bytes| Self { bytes, whole: true, blanks: Vec::new() });
        if plain.whole || !change.erases() {
            return log.prefers_snapshot(plain.bytes.len()).then(snapshot).flatten().unwrap_or(plain);
        }
        // A forget makes a compaction that is under way fail, so a stream of them could keep the log long for ever.
        // If it is long already, the snapshot is written now.
        match log.blanks(change).filter(|_| !log.is_long()) {
            Some(blanks) => Self { blanks, ..plain },
            None => snapshot().expect("a change that erases in place has no weights"),
        }
    }
}

impl Step {
    /// Returns `None` if another writer came first. The caller holds the gate.
    pub async fn commit_and_apply(
        self,
        change: Change,
        receipt: Option<Receipt>,
        mut turn: Option<Turn>,
    ) -> Result<Option<Applied>, Error> {
        let Self { registry, name, loaded } = self;
        let Written { revision, items, .. } = change.written();
        let (mut log, memory) = (loaded.log.lock().await, loaded.memory.read().await);
        // The copy has caught up with another replica since the planning.
        if memory.revision() + 1 != revision {
            return Ok(None);
        }
        let (planned_on, head) = (loaded.position().revision, head_after_write(loaded.uid.clone(), &memory, revision));
        let position = Position::at(&head, Instant::now());
        loop {
            let Record { bytes: encoded, whole, blanks } = Record::of(&change, &memory, &log);
            let commit = Commit {
                name: name.clone(),
                head: head.clone(),
                action: Action::Advance { planned_on, items, whole, erases: change.erases(), blanks },
                record: encoded.parts().map(Cow::from).collect(),
                receipt: receipt.clone(),
            };
            let committed = registry.timed_commit(commit, turn.take()).await;
            if let Err(store::Error::CannotBlank) = committed {
                log.lose_track();
                continue;
            }
            if !won(committed, &name)? {
                return Ok(None);
            }
            if whole {
                *log = Log::new(revision, encoded.len(), Layout::of(&encoded));
            } else {
                log.add(&change, encoded.len(), || Layout::of(&encoded));
            }
            break;
        }
        drop(memory);
        let mut memory = loaded.memory.write().await;
        memory.apply(change);
        loaded.move_to(position);
        Ok(Some(Applied { bytes: memory.bytes(), has_long_log: log.is_long() }))
    }

    /// Leaves the cache in agreement with the store, whatever became of the commit.
    pub async fn settle(self, applied: Result<Option<Applied>, Error>) -> Result<bool, Error> {
        let inner = &self.registry.0;
        let agrees = match &applied {
            Ok(Some(applied)) => inner.cache.resize(&self.name, &self.loaded, applied.bytes),
            Ok(None) => inner.store.is_shared(),
            Err(_) => false,
        };
        if !agrees {
            // A load that holds the name may be waiting for this copy's room.
            drop(self.loaded);
            self.registry.unload(&self.name).await;
            return applied.map(|applied| applied.is_some());
        }
        let Some(Applied { bytes, has_long_log }) = applied? else { return Ok(false) };
        if has_long_log {
            // Taken now, ahead of the next write, so that one compaction is started and not several.
            let gate = self.loaded.gate.clone().read_owned().await;
            let registry = self.registry.clone();
            let compacting = isolate(is_heavy(bytes), async move {
                let _gate = gate;
                self.compact().await
            });
            drop(registry.outlive_client(async move {
                compacting.await.inspect_err(|error| tracing::warn!(%error, "compaction failed"))
            }));
        }
        Ok(true)
    }

    async fn compact(self) -> Result<bool, Error> {
        let Self { registry, name, loaded } = self;
        let (mut log, memory) = (loaded.log.lock().await, loaded.memory.read().await);
        let snapshot = memory.snapshot();
        let head = Head { uid: loaded.uid.clone(), revision: loaded.position().revision, expires_at: None };
        let record = snapshot.parts().map(Cow::from).collect();
        let compacted =
            registry.commit(Commit { name, head, action: Action::Compact, record, receipt: None }, None).await;
        match compacted {
            Ok(true) => *log = Log::new(memory.revision(), snapshot.len(), Layout::of(&snapshot)),
            // Another replica compacted or erased first. The next write tries again.
            Ok(false) => {}
            // On a full disk, not every write should try again.
            Err(_) => log.put_off_compaction(snapshot.len()),
        }
        compacted
    }
}

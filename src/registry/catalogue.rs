//! Creating, describing, deleting and expiring memories. None of it loads one.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::error::check_name;
use super::loaded::{Loaded, Position, head_after_write};
use super::log::Log;
use super::{ATTEMPTS, Error, Idempotency, Outcome, Registry, Running};
use crate::memory::{Layout, Memory, MemoryInfo, Settings};
use crate::meter::{Meter, Owner};
use crate::store::{self, Action, Commit, Entry, Head, Receipt};

/// The work of reading one byte of a snapshot.
const IMPORT_WORK_PER_BYTE: u64 = 10;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Created {
    pub info: MemoryInfo,
    /// False if the memory existed with the same settings.
    pub new: bool,
}

/// One page of memories, in order of name.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MemoryPage {
    pub memories: Vec<MemoryInfo>,
    /// Pass this as `after` for the next page. It is null on the last one.
    #[schema(required)]
    pub next: Option<String>,
}

impl Registry {
    /// Creates a memory, under a UUID if no name is given.
    pub async fn create(
        &self,
        name: Option<&str>,
        settings: &Settings,
        key: Option<Idempotency>,
    ) -> Result<Outcome<Created>, Error> {
        name.map(check_name).transpose()?;
        let memory = Memory::new(settings, self.0.limits);
        let key = key.map(|key| key.within(&name_scope(name.unwrap_or_default())));
        let name = name.map_or_else(|| Uuid::new_v4().to_string(), String::from);
        self.add(name, memory, true, key).await
    }

    /// Creates a memory from a snapshot file.
    pub async fn import(
        &self,
        name: &str,
        snapshot: Bytes,
        key: Option<Idempotency>,
    ) -> Result<Outcome<Created>, Error> {
        check_name(name)?;
        let (limits, mut ticket) = (self.0.limits, self.0.queue.admit(snapshot.len() as u64 * IMPORT_WORK_PER_BYTE)?);
        let read = move |snapshot: Bytes, meter: Arc<Meter>, _| async move {
            meter.run(Owner::Server, || Memory::from_snapshot(&snapshot, limits)).ok_or(snapshot)
        };
        let memory = self.0.queue.run_metered(&mut ticket, snapshot, || false, read).await?;
        drop(ticket);
        self.add(name.into(), memory, false, key.map(|key| key.within(&name_scope(name)))).await
    }

    async fn add(
        &self,
        name: String,
        memory: Result<Memory, crate::Error>,
        accept_same: bool,
        key: Option<Idempotency>,
    ) -> Result<Outcome<Created>, Error> {
        let memory = match memory {
            Ok(memory) => memory,
            // The first request may have come before the limits were lowered.
            Err(refusal) => {
                return match self.replay(key.as_ref()).await {
                    Ok(Some(first)) => Ok(first),
                    _ => Err(refusal.into()),
                };
            }
        };
        let (registry, ticket) = (self.clone(), self.0.queue.admit(memory.bytes() as u64)?);
        let adding = async move { registry.add_to_store(name, memory, accept_same, key).await };
        self.outlive_client(async move { ticket.run(adding).await }).await
    }

    async fn add_to_store(
        &self,
        name: String,
        memory: Memory,
        accept_same: bool,
        key: Option<Idempotency>,
    ) -> Result<Outcome<Created>, Error> {
        let settings = memory.settings();
        for _ in 0..ATTEMPTS {
            let existing = self.0.store.entry(&name).await.map_err(Error::in_memory(&name))?;
            if let Some(first) = self.replay(key.as_ref()).await? {
                return Ok(first);
            }
            match existing {
                Some(entry) if entry.head.has_expired() => {
                    self.remove(&name, entry.head, Action::Expire, None).await?;
                }
                Some(entry) => {
                    let (head, info) = (entry.head.clone(), describe(entry)?);
                    if !(accept_same && info.settings.same_as(settings)) {
                        return Err(Error::Exists(name));
                    }
                    let reply = Created { info, new: false };
                    if self.confirm(&name, head, key.as_ref().map(|key| key.receipt(&reply))).await {
                        return Ok(Outcome { reply, replayed: false });
                    }
                    continue;
                }
                None => {}
            }
            let reply = Created { info: info_of(&name, &memory), new: true };
            let head = head_after_write(Uuid::new_v4().simple().to_string(), &memory, memory.revision());
            let position = Position::at(&head, Instant::now());
            let _loading = self.0.loading.lock(&name).await;
            let log = {
                let snapshot = memory.snapshot();
                let settings = serde_json::to_vec(settings).expect("settings serialise");
                let commit = Commit {
                    name: name.clone(),
                    head: head.clone(),
                    action: Action::Create { settings, items: memory.len() },
                    record: snapshot.parts().map(Cow::from).collect(),
                    receipt: key.as_ref().map(|key| key.receipt(&reply)),
                };
                self.commit(commit, None)
                    .await?
                    .then(|| Log::new(memory.revision(), snapshot.len(), Layout::of(&snapshot)))
            };
            if let Some(log) = log {
                let (bytes, room) = (memory.bytes(), self.0.cache.copies.empty_share());
                self.0.cache.insert(&name, &Loaded::new(head.uid, memory, log, position, room), bytes);
                return Ok(Outcome { reply, replayed: false });
            }
        }
        Err(Error::contended(&name))
    }

    /// Keeps the reply to a create that found its memory there, lest a repeat bring the memory back once it is
    /// deleted. Returns false if another writer came first.
    async fn confirm(&self, name: &str, head: Head, receipt: Option<Receipt>) -> bool {
        if receipt.is_none() {
            return true;
        }
        let commit = Commit { name: name.into(), head, action: Action::Confirm, record: Vec::new(), receipt };
        // Clients open a memory by creating it, which must still work on a full disk.
        self.commit(commit, None)
            .await
            .inspect_err(|error| tracing::warn!(%error, "a key was not kept"))
            .unwrap_or(true)
    }

    pub async fn info(&self, name: &str) -> Result<MemoryInfo, Error> {
        check_name(name)?;
        let entry = self.0.store.entry(name).await.map_err(Error::in_memory(name))?;
        describe(entry.filter(|entry| !entry.head.has_expired()).ok_or_else(|| Error::NotFound(name.into()))?)
    }

    pub async fn list(&self, limit: usize, after: Option<&str>) -> Result<MemoryPage, Error> {
        let after = after.filter(|after| !after.is_empty());
        after.map(check_name).transpose()?;
        let entries = self.0.store.list(after.unwrap_or_default(), limit.saturating_add(1)).await;
        let mut entries = entries.map_err(Error::unavailable)?;
        let more = entries.len() > limit;
        entries.truncate(limit);
        let next = entries.last().filter(|_| more).map(|entry| entry.name.clone());
        let readable = |entry| describe(entry).inspect_err(|error| tracing::error!("{error}")).ok();
        Ok(MemoryPage { memories: entries.into_iter().filter_map(readable).collect(), next })
    }

    pub async fn delete(&self, name: &str, key: Option<Idempotency>) -> Result<Outcome<()>, Error> {
        check_name(name)?;
        let key = key.map(|key| key.within(&name_scope(name)));
        for _ in 0..ATTEMPTS {
            let head = self.0.store.head(name).await.map_err(Error::in_memory(name))?;
            if let Some(first) = self.replay(key.as_ref()).await? {
                return Ok(first);
            }
            let head = head.filter(|head| !head.has_expired()).ok_or_else(|| Error::NotFound(name.into()))?;
            if self.remove(name, head, Action::Delete, key.as_ref().map(|key| key.receipt(&()))).await? {
                return Ok(Outcome { reply: (), replayed: false });
            }
        }
        Err(Error::contended(name))
    }

    /// Deletes some of the memories whose time is up. Returns whether there may be more.
    pub(super) async fn expire(&self) -> Result<bool, Error> {
        let expired = self.0.store.expired().await.map_err(Error::unavailable)?;
        let removals: Vec<_> =
            expired.into_iter().map(|entry| self.remove(&entry.name, entry.head, Action::Expire, None)).collect();
        let mut removed_any = false;
        for removal in removals {
            removed_any |= removal.await?;
        }
        Ok(removed_any)
    }

    /// Starts at once. Returns false if another writer came first.
    fn remove(&self, name: &str, head: Head, action: Action, receipt: Option<Receipt>) -> Running<bool> {
        let (registry, name) = (self.clone(), name.to_owned());
        self.outlive_client(async move {
            // Not under the `loading` lock: a writer that holds the memory's row may be waiting for that.
            let removed =
                registry.commit(Commit { name: name.clone(), head, action, record: Vec::new(), receipt }, None).await;
            registry.unload(&name).await;
            removed
        })
    }
}

/// Creating and deleting are about a name, whereas other writes are about one creation of it.
fn name_scope(name: &str) -> String {
    format!("name/{name}")
}

fn info_of(name: &str, memory: &Memory) -> MemoryInfo {
    MemoryInfo::new(name.into(), memory.settings().clone(), memory.revision(), memory.len())
}

fn describe(entry: Entry) -> Result<MemoryInfo, Error> {
    let unreadable = |error| store::Error::Damaged(format!("its settings cannot be read ({error})"));
    let settings = entry.settings().and_then(|settings| serde_json::from_slice(settings).map_err(unreadable));
    let settings = settings.map_err(Error::in_memory(&entry.name))?;
    Ok(MemoryInfo::new(entry.name, settings, entry.head.revision.number, entry.items))
}

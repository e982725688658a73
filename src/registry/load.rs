//! Finds a memory's current state: in RAM, by catching up, or from the store.

use std::sync::Arc;
use std::time::Duration;

use super::error::check_name;
use super::loaded::{Loaded, Log, missing, unreadable};
use super::queue::{is_heavy, isolate};
use super::{Error, Registry};
use crate::memory::{Limits, Memory};
use crate::store::{self, Head, Record};

/// Roughly how fast a memory loads, to weigh waiting for its long readers against loading it anew.
const LOADED_BYTES_PER_MS: usize = 200_000;
const SHORTEST_WAIT_MS: usize = 50;

impl Registry {
    /// The memory, with every write that any server acknowledged before this call.
    pub(super) async fn current(&self, name: &str) -> Result<Arc<Loaded>, Error> {
        match self.0.cache.get(name) {
            Some(loaded) if !self.0.store.is_shared() && !loaded.has_expired() => Ok(loaded),
            // Boxed so that the common case keeps a small future.
            cached => Box::pin(self.refresh(name, cached)).await,
        }
    }

    pub(super) async fn live_head(&self, name: &str) -> Result<Head, Error> {
        check_name(name)?;
        let head = self.0.store.head(name).await.map_err(Error::in_memory(name))?;
        head.filter(|head| !head.has_expired()).ok_or_else(|| Error::NotFound(name.into()))
    }

    async fn refresh(&self, name: &str, cached: Option<Arc<Loaded>>) -> Result<Arc<Loaded>, Error> {
        if let Some(loaded) = cached {
            let known = loaded.log().revision;
            match self.live_head(name).await {
                // The database was put back to an earlier state.
                Ok(head) if head.uid == loaded.uid && head.revision < known => self.unload(name).await,
                Ok(head) if loaded.has_reached(&head) => return Ok(loaded),
                Ok(_) => {}
                Err(error @ Error::NotFound(_)) => {
                    self.unload(name).await;
                    return Err(error);
                }
                Err(error) => return Err(error),
            }
        }
        // Asking first lets requests fail side by side when the store is down, not one by one.
        let wanted = if self.0.store.is_shared() { Some(self.live_head(name).await?) } else { None };
        let _loading = self.0.loading.lock(name).await;
        let mut head = match wanted {
            Some(head) => head,
            None => self.live_head(name).await?,
        };
        loop {
            match self.reach(name, &head).await {
                // A memory that another replica has just deleted looks the same.
                Err(damaged @ Error::Damaged { .. }) => {
                    self.0.cache.remove(name);
                    let latest = self.live_head(name).await?;
                    if latest.uid == head.uid {
                        tracing::error!("{damaged}");
                        return Err(damaged);
                    }
                    head = latest;
                }
                result => return result,
            }
        }
    }

    /// Puts a copy that has reached `head` in the cache. The caller holds the name's `loading` lock.
    async fn reach(&self, name: &str, head: &Head) -> Result<Arc<Loaded>, Error> {
        let Some(loaded) = self.0.cache.get(name).filter(|loaded| loaded.uid == head.uid) else {
            return self.load(name, head).await;
        };
        // With one server, a copy that lags has a writer who is about to apply the difference.
        if loaded.has_reached(head) || !self.0.store.is_shared() {
            return Ok(loaded);
        }
        let records =
            self.0.store.records(&head.uid, loaded.log().revision + 1).await.map_err(Error::in_memory(name))?;
        if records.first().is_some_and(|record| record.whole) {
            return self.install(name, head, records).await;
        }
        let bytes = loaded.memory.read().await.bytes();
        let patience = Duration::from_millis((SHORTEST_WAIT_MS + bytes / LOADED_BYTES_PER_MS) as u64);
        let Ok(gate) = tokio::time::timeout(patience, loaded.gate.clone().write_owned()).await else {
            // Long readers keep the old copy to themselves.
            return self.load(name, head).await;
        };
        let (registry, name, head) = (self.clone(), name.to_owned(), head.clone());
        isolate(is_heavy(bytes + size(&records)), async move {
            let _gate = gate;
            let mut memory = loaded.memory.write().await;
            let mut log = Log { expires_at: head.expires_at, ..loaded.log() };
            let replayed = log.replay(&mut memory, records).and_then(|()| check_reached(&log, &head));
            *loaded.log.lock().unwrap() = log;
            registry.0.cache.resize(&name, &loaded, memory.bytes());
            drop(memory);
            replayed.map(|()| loaded).map_err(Error::in_memory(&name))
        })
        .await
    }

    async fn load(&self, name: &str, head: &Head) -> Result<Arc<Loaded>, Error> {
        let _permit = self.0.loads.acquire().await;
        let records = self.0.store.records(&head.uid, 0).await.map_err(Error::in_memory(name))?;
        self.install(name, head, records).await
    }

    async fn install(&self, name: &str, head: &Head, records: Vec<Record>) -> Result<Arc<Loaded>, Error> {
        let (limits, wanted) = (self.0.limits, head.clone());
        let rebuilt = isolate(is_heavy(size(&records)), async move { Ok(rebuild(records, &wanted, limits)) }).await?;
        let (memory, log) = rebuilt.map_err(Error::in_memory(name))?;
        let bytes = memory.bytes();
        let loaded = Loaded::new(head.uid.clone(), memory, log);
        self.0.cache.insert(name, &loaded, bytes);
        Ok(loaded)
    }

    /// Drops the loaded copy, and any that is being loaded, so that the next request asks the store.
    pub(super) async fn unload(&self, name: &str) {
        let _loading = self.0.loading.lock(name).await;
        self.0.cache.remove(name);
    }
}

fn size(records: &[Record]) -> usize {
    records.iter().map(|record| record.bytes.len()).sum()
}

fn rebuild(records: Vec<Record>, head: &Head, limits: Limits) -> Result<(Memory, Log), store::Error> {
    let mut records = records.into_iter();
    let Some(Record { revision, whole: true, bytes }) = records.next() else {
        return Err(store::Error::Damaged("its snapshot is missing".into()));
    };
    let mut memory = Memory::restore(&bytes, limits).map_err(unreadable(revision))?;
    let mut log = Log { expires_at: head.expires_at, ..Log::default() };
    log.add(revision, true, bytes.len());
    drop(bytes);
    log.replay(&mut memory, records)?;
    check_reached(&log, head)?;
    Ok((memory, log))
}

fn check_reached(log: &Log, head: &Head) -> Result<(), store::Error> {
    if log.revision < head.revision { Err(missing(log.revision + 1)) } else { Ok(()) }
}

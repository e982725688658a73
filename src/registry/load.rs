//! Finds a memory's current state: in RAM, by catching up, or from the store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::budget::Share;
use super::cache::SMALL_LOAD;
use super::error::check_name;
use super::loaded::{Loaded, Position};
use super::log::Log;
use super::queue::isolate;
use super::{ATTEMPTS, Error, Registry};
use crate::memory::{Encoded, Layout, Limits, Memory};
use crate::store::{self, Head, Record, Revision};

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
        let (asked, shared) = (Instant::now(), self.0.store.is_shared());
        let mut wanted = None;
        // Asking before the lock lets requests fail side by side when the store is down, not one by one.
        if shared || cached.is_some() {
            // A write of this server may move the copy past the answer while that is on its way.
            let before = cached.as_ref().map(|loaded| loaded.position().revision);
            let head = self.live_head(name).await;
            if cached.is_some() && matches!(head, Err(Error::NotFound(_))) {
                self.unload(name).await;
            }
            let head = head?;
            let was_current = |loaded: &Loaded| loaded.uid == head.uid && before == Some(head.revision);
            if let Some(loaded) = cached.filter(|loaded| was_current(loaded) || loaded.is_current(&head, asked)) {
                return Ok(loaded);
            }
            wanted = shared.then_some(head);
        }
        let loading = self.0.loading.lock(name).await;
        let (registry, name) = (self.clone(), name.to_owned());
        // A task of its own outlives the client, so a retry waits for this load and does not start another.
        let task = tokio::spawn(async move {
            let _loading = loading;
            registry.reach_head(&name, wanted, asked).await
        });
        task.await.unwrap_or(Err(Error::Internal))
    }

    async fn reach_head(&self, name: &str, wanted: Option<Head>, asked: Instant) -> Result<Arc<Loaded>, Error> {
        let mut head = match wanted {
            Some(head) => head,
            None => self.live_head(name).await?,
        };
        let mut attempts = 0;
        loop {
            match self.reach(name, &head, asked).await {
                // It looks the same if the memory was deleted, or the database put back, since the head was read.
                Err(damaged @ Error::Damaged { .. }) => {
                    self.0.cache.remove(name);
                    let latest = self.live_head(name).await?;
                    attempts += usize::from(latest.uid == head.uid);
                    if latest == head || attempts == ATTEMPTS {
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
    async fn reach(&self, name: &str, head: &Head, asked: Instant) -> Result<Arc<Loaded>, Error> {
        let Some(loaded) = self.0.cache.get(name).filter(|loaded| loaded.uid == head.uid) else {
            return self.load(name, head).await;
        };
        // With one server, a copy that lags has a writer who is about to apply the difference.
        if loaded.is_current(head, asked) || !self.0.store.is_shared() {
            return Ok(loaded);
        }
        let bytes = loaded.memory.read().await.bytes();
        let patience = Duration::from_millis((SHORTEST_WAIT_MS + bytes / LOADED_BYTES_PER_MS) as u64);
        // Taken first, so that no writer moves the copy on from the revision that the records follow.
        let Ok(gate) = tokio::time::timeout(patience, loaded.gate.clone().write_owned()).await else {
            // Long readers keep the old copy to themselves.
            self.give_up(name, loaded);
            return self.load(name, head).await;
        };
        if loaded.is_current(head, asked) {
            return Ok(loaded);
        }
        let (known, checked_at) = (loaded.position().revision, Instant::now());
        let behind = self.0.store.record_bytes(&head.uid, Some(known)).await.map_err(Error::in_memory(name))?;
        // Reading so much needs room in RAM, which only a load waits for.
        if behind > SMALL_LOAD.max(bytes as u64 / 2) {
            drop(gate);
            self.give_up(name, loaded);
            return self.load(name, head).await;
        }
        let records = self.0.store.records(&head.uid, Some(known)).await.map_err(Error::in_memory(name))?;
        // The copy's revision was compacted away, or lost when the database was put back.
        if records.first().is_some_and(|record| record.whole) {
            drop(gate);
            self.give_up(name, loaded);
            return self.install(name, head, records, checked_at, self.0.cache.copies.empty_share()).await;
        }
        let (registry, name, head) = (self.clone(), name.to_owned(), head.clone());
        isolate(true, async move {
            let _gate = gate;
            let (mut log, mut memory) = (loaded.log.lock().await, loaded.memory.write().await);
            let revision = replay(&mut memory, &mut log, known, records, &head).map_err(Error::in_memory(&name))?;
            loaded.move_to(Position { revision, ..Position::at(&head, checked_at) });
            registry.0.cache.resize(&name, &loaded, memory.bytes());
            drop((log, memory));
            Ok(loaded)
        })
        .await
    }

    /// Lets go of a stale copy, whose room its successor may need.
    fn give_up(&self, name: &str, stale: Arc<Loaded>) {
        drop(stale);
        self.0.cache.remove(name);
    }

    async fn load(&self, name: &str, head: &Head) -> Result<Arc<Loaded>, Error> {
        let bytes = self.0.store.record_bytes(&head.uid, None).await.map_err(Error::in_memory(name))?;
        let _records_room = self.0.cache.room_for_records(bytes).await?;
        let room = self.0.cache.copies.empty_share();
        if bytes > SMALL_LOAD {
            self.0.cache.make_room(&room, self.expected_bytes(name, bytes).await).await?;
        }
        let checked_at = Instant::now();
        let records = self.0.store.records(&head.uid, None).await.map_err(Error::in_memory(name))?;
        self.install(name, head, records, checked_at, room).await
    }

    /// The RAM to set aside before records of this size are read. `install` corrects it.
    async fn expected_bytes(&self, name: &str, stored: u64) -> u64 {
        let settings = self.info(name).await.ok().map(|info| info.settings);
        let expected = settings.and_then(|settings| Memory::bytes_once_loaded(&settings, stored).ok());
        expected.unwrap_or(stored).min(stored.max(self.0.limits.memory_bytes.saturating_mul(5) / 4))
    }

    async fn install(
        &self,
        name: &str,
        head: &Head,
        records: Vec<Record>,
        checked_at: Instant,
        room: Share,
    ) -> Result<Arc<Loaded>, Error> {
        let (limits, wanted) = (self.0.limits, head.clone());
        // Even short records can be long work: each text is hashed again.
        let rebuilt = isolate(true, async move { Ok(rebuild(records, &wanted, limits)) }).await?;
        let (memory, log, revision) = rebuilt.map_err(Error::in_memory(name))?;
        let bytes = memory.bytes();
        // Weights that follow from the items are not built yet, so there is still time to make room for them.
        if bytes as u64 > room.bytes() {
            // Two loads that each kept their share while they waited for more could wait for each other.
            room.set(0);
            self.0.cache.make_room(&room, bytes as u64).await?;
        }
        let position = Position { revision, ..Position::at(head, checked_at) };
        let loaded = Loaded::new(head.uid.clone(), memory, log, position, room);
        self.0.cache.insert(name, &loaded, bytes);
        Ok(loaded)
    }

    /// Drops the loaded copy, and any that is being loaded, so that the next request asks the store.
    pub(super) async fn unload(&self, name: &str) {
        let _loading = self.0.loading.lock(name).await;
        self.0.cache.remove(name);
    }
}

pub(super) fn rebuild(
    records: Vec<Record>,
    head: &Head,
    limits: Limits,
) -> Result<(Memory, Log, Revision), store::Error> {
    let mut records = records.into_iter();
    let Some(Record { revision, whole: true, bytes }) = records.next() else {
        return Err(store::Error::Damaged("its snapshot is missing".into()));
    };
    let mut memory = Memory::restore(&bytes, limits).map_err(unreadable(revision))?;
    let mut log = Log::new(revision.number, bytes.len(), Layout::of(&Encoded::of(&bytes)));
    drop(bytes);
    let revision = replay(&mut memory, &mut log, revision, records, head)?;
    Ok((memory, log, revision))
}

/// Applies the changes that follow `reached`, which must lead to `head` or past it. Returns the last one's revision.
fn replay(
    memory: &mut Memory,
    log: &mut Log,
    mut reached: Revision,
    records: impl IntoIterator<Item = Record>,
    head: &Head,
) -> Result<Revision, store::Error> {
    let missing = |number: u64| store::Error::Damaged(format!("the record of revision {number} is missing"));
    for Record { revision, bytes, .. } in records {
        if revision.number != reached.number + 1 {
            return Err(missing(reached.number + 1));
        }
        let change = memory.decode_change(&bytes).map_err(unreadable(revision))?;
        log.add(&change, bytes.len(), || Layout::of(&Encoded::of(&bytes)));
        memory.apply(change);
        reached = revision;
    }
    if reached.number <= head.revision.number && reached != head.revision {
        return Err(missing(head.revision.number.min(reached.number + 1)));
    }
    Ok(reached)
}

fn unreadable(Revision { number, .. }: Revision) -> impl Fn(crate::Error) -> store::Error {
    move |error| store::Error::Damaged(format!("the record of revision {number} cannot be read ({error})"))
}

//! The memories that are in RAM, within a budget.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};

use super::Error;
use super::budget::{Budget, Share};
use super::loaded::Loaded;

/// A load of this much never waits for room.
pub(super) const SMALL_LOAD: u64 = 1 << 20;
/// However large a load, it goes ahead beside this much. Otherwise small memories could keep it out for ever.
const ALWAYS_BESIDE: u64 = 8 << 20;
/// After this long a load evicts memories that are in use, so that their next requests cannot hold on to the room.
const WAIT_FOR_IDLE: Duration = Duration::from_millis(250);
const WAIT_FOR_ROOM: Duration = Duration::from_secs(30);

pub(super) struct Cache {
    /// Every copy of a memory: those in the cache, those being built, and evicted ones that requests still use.
    pub copies: Budget,
    /// The records that loads are reading.
    records: Budget,
    /// Moves on at each load and write: as fine as eviction needs, and recalls only read it.
    clock: AtomicU64,
    contents: RwLock<Contents>,
}

#[derive(Default)]
struct Contents {
    slots: HashMap<String, Slot>,
    bytes: u64,
}

struct Slot {
    loaded: Arc<Loaded>,
    bytes: u64,
    used_at: AtomicU64,
}

impl Slot {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.loaded) == 1
    }
}

impl Contents {
    /// Idle ones first, and then the least recently used.
    fn in_order_of_eviction(&self, may_go: fn(&Slot) -> bool) -> Vec<(&String, &Slot)> {
        let mut slots: Vec<_> = self.slots.iter().filter(|(_, slot)| may_go(slot)).collect();
        // Both can change meanwhile, so each is read once.
        slots.sort_by_cached_key(|(_, slot)| (!slot.is_idle(), slot.used_at.load(Relaxed)));
        slots
    }

    fn remove_all(&mut self, names: Vec<String>) -> Vec<Slot> {
        names.iter().filter_map(|name| self.remove(name)).collect()
    }

    fn remove(&mut self, name: &str) -> Option<Slot> {
        self.slots.remove(name).inspect(|slot| self.bytes -= slot.bytes)
    }
}

impl Cache {
    pub fn new(budget: u64) -> Self {
        let (copies, records) = (Budget::new(budget), Budget::new(budget / 2));
        Self { copies, records, clock: AtomicU64::new(0), contents: RwLock::default() }
    }

    /// The number of memories and their bytes.
    pub fn size(&self) -> (usize, u64) {
        let contents = self.contents.read().unwrap();
        (contents.slots.len(), contents.bytes)
    }

    pub fn get(&self, name: &str) -> Option<Arc<Loaded>> {
        let contents = self.contents.read().unwrap();
        let slot = contents.slots.get(name)?;
        slot.used_at.store(self.clock.load(Relaxed), Relaxed);
        Some(slot.loaded.clone())
    }

    pub fn insert(&self, name: &str, loaded: &Arc<Loaded>, bytes: usize) {
        loaded.room.set(bytes as u64);
        let slot =
            Slot { loaded: loaded.clone(), bytes: bytes as u64, used_at: self.clock.fetch_add(1, Relaxed).into() };
        let mut contents = self.contents.write().unwrap();
        let replaced = contents.remove(name);
        contents.bytes += slot.bytes;
        contents.slots.insert(name.into(), slot);
        let evicted = self.evict(&mut contents);
        drop(contents);
        drop((replaced, evicted)); // Freeing large memories is too slow to do under the lock.
    }

    /// Notes a memory's new size. Returns false if `loaded` is not the copy that the cache holds.
    pub fn resize(&self, name: &str, loaded: &Arc<Loaded>, bytes: usize) -> bool {
        loaded.room.set(bytes as u64);
        let mut contents = self.contents.write().unwrap();
        let Some(slot) = contents.slots.get_mut(name).filter(|slot| Arc::ptr_eq(&slot.loaded, loaded)) else {
            return false;
        };
        *slot.used_at.get_mut() = self.clock.fetch_add(1, Relaxed);
        let before = std::mem::replace(&mut slot.bytes, bytes as u64);
        contents.bytes = contents.bytes - before + bytes as u64;
        let evicted = self.evict(&mut contents);
        drop(contents);
        drop(evicted);
        true
    }

    pub fn remove(&self, name: &str) {
        let _freed_after_unlocking = self.contents.write().unwrap().remove(name);
    }

    /// Evicts what was still in use when the budget was last exceeded, except the latest memory.
    pub fn trim(&self) {
        let _freed_after_unlocking = self.evict(&mut self.contents.write().unwrap());
    }

    /// Takes out idle memories. Going a tenth below the budget pays for the sorting. The last one stays, or a memory
    /// larger than the budget would load on every use.
    fn evict(&self, contents: &mut Contents) -> Vec<Slot> {
        if contents.bytes <= self.copies.limit {
            return Vec::new();
        }
        let mut idle = contents.in_order_of_eviction(Slot::is_idle);
        idle.truncate(contents.slots.len() - 1);
        let names = first_to_free(idle, contents.bytes - self.copies.limit / 10 * 9);
        contents.remove_all(names)
    }

    /// Waits until records of this size may be read.
    pub async fn room_for_records(&self, bytes: u64) -> Result<Share, Error> {
        let share = self.records.empty_share();
        grow(&share, bytes, self.records.limit, |_, _| {}).await?;
        Ok(share)
    }

    /// Evicts and waits until a copy's share can grow to this size.
    pub async fn make_room(&self, share: &Share, bytes: u64) -> Result<(), Error> {
        grow(share, bytes, self.copies.limit, |others, waited| {
            let mut contents = self.contents.write().unwrap();
            let excess = self.copies.used().saturating_sub(share.bytes() + others);
            let idle = contents.in_order_of_eviction(Slot::is_idle);
            let names = if idle.iter().map(|(_, slot)| slot.bytes).sum::<u64>() >= excess {
                first_to_free(idle, excess)
            } else if waited >= WAIT_FOR_IDLE {
                first_to_free(contents.in_order_of_eviction(|_| true), contents.bytes.saturating_sub(others))
            } else {
                return;
            };
            let evicted = contents.remove_all(names);
            drop(contents);
            drop(evicted);
        })
        .await
    }
}

/// `free` is told how much the other shares may keep, and how long this has waited.
async fn grow(share: &Share, bytes: u64, limit: u64, free: impl Fn(u64, Duration)) -> Result<(), Error> {
    let others = if bytes <= SMALL_LOAD.max(share.bytes()) { u64::MAX } else { limit.saturating_sub(bytes) };
    let (others, started) = (others.max(ALWAYS_BESIDE), Instant::now());
    while !share.try_set(bytes, others) {
        free(others, started.elapsed());
        if share.try_set(bytes, others) {
            break;
        }
        if started.elapsed() > WAIT_FOR_ROOM {
            return Err(Error::NoRoom);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(())
}

/// The names of as few of the first slots as hold this many bytes.
fn first_to_free(slots: Vec<(&String, &Slot)>, mut bytes: u64) -> Vec<String> {
    let is_needed = |(_, slot): &(_, &Slot)| {
        let is_needed = bytes > 0;
        bytes = bytes.saturating_sub(slot.bytes);
        is_needed
    };
    slots.into_iter().take_while(is_needed).map(|(name, _)| name.clone()).collect()
}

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
/// Any load may start while the other memories hold up to this much. Otherwise small ones could keep it out for ever.
const ALWAYS_BESIDE: u64 = 8 << 20;
/// After this long a load evicts memories that are in use, so that their next requests cannot hold on to the room.
const WAIT_FOR_IDLE: Duration = Duration::from_millis(250);
const WAIT_FOR_ROOM: Duration = Duration::from_secs(30);

pub(super) struct Cache {
    /// Every copy of a memory: those in the cache, those being built, and evicted ones that requests still use.
    pub copies: Budget,
    /// The records that loads are reading.
    records: Budget,
    /// Each load that waits for room holds a clone of this.
    waiting: Arc<()>,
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
        Self { copies, records, waiting: Arc::default(), clock: AtomicU64::new(0), contents: RwLock::default() }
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

    /// Puts an equal copy in the place of `original`, if the cache still holds that.
    pub fn replace(&self, name: &str, original: &Arc<Loaded>, copy: &Arc<Loaded>) {
        let mut contents = self.contents.write().unwrap();
        if let Some(slot) = contents.slots.get_mut(name).filter(|slot| Arc::ptr_eq(&slot.loaded, original)) {
            slot.loaded = copy.clone();
        }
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
        wait_until(|_| share.try_set(bytes, most_for_others(bytes, &self.records))).await?;
        Ok(share)
    }

    /// Evicts and waits until an empty share of the copies can have this size.
    pub async fn make_room(&self, share: &Share, bytes: u64) -> Result<(), Error> {
        let _waiting = self.waiting.clone();
        wait_until(|waited| self.try_to_make_room(share, bytes, waited >= WAIT_FOR_IDLE)).await
    }

    /// If evicting idle memories is enough. Loads come first, or a run of second copies could keep them out.
    pub fn room_for_second_copy(&self, bytes: u64) -> Option<Share> {
        let share = self.copies.empty_share();
        let is_allowed =
            bytes <= self.copies.limit / 2 && (bytes <= SMALL_LOAD || Arc::strong_count(&self.waiting) == 1);
        (is_allowed && self.try_to_make_room(&share, bytes, false)).then_some(share)
    }

    fn try_to_make_room(&self, share: &Share, bytes: u64, evicts_used: bool) -> bool {
        let others = most_for_others(bytes, &self.copies);
        if share.try_set(bytes, others) {
            return true;
        }
        let mut contents = self.contents.write().unwrap();
        let (used, idle) = (self.copies.used(), contents.in_order_of_eviction(Slot::is_idle));
        let excess = used.saturating_sub(others);
        let names = if idle.iter().map(|(_, slot)| slot.bytes).sum::<u64>() >= excess {
            first_to_free(idle, excess)
        } else if evicts_used && contents.bytes >= excess {
            // Copies that have left the cache already will free their room by themselves.
            first_to_free(contents.in_order_of_eviction(|_| true), contents.bytes.saturating_sub(others))
        } else {
            return false;
        };
        let evicted = contents.remove_all(names);
        drop(contents);
        drop(evicted);
        share.try_set(bytes, others)
    }
}

fn most_for_others(bytes: u64, budget: &Budget) -> u64 {
    if bytes <= SMALL_LOAD { u64::MAX } else { budget.limit.saturating_sub(bytes).max(ALWAYS_BESIDE) }
}

/// `has_room` is told how long this has waited.
async fn wait_until(has_room: impl Fn(Duration) -> bool) -> Result<(), Error> {
    let started = Instant::now();
    while !has_room(started.elapsed()) {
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

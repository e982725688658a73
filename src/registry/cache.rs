//! The memories that are in RAM, within a budget.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, RwLock};

use super::loaded::Loaded;

pub(super) struct Cache {
    budget: u64,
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

impl Contents {
    fn remove(&mut self, name: &str) -> Option<Slot> {
        self.slots.remove(name).inspect(|slot| self.bytes -= slot.bytes)
    }
}

impl Cache {
    pub fn new(budget: u64) -> Self {
        Self { budget, clock: AtomicU64::new(0), contents: RwLock::default() }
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

    /// Takes out idle memories, least recently used first. Going a tenth below the budget pays for
    /// the sorting. The last one stays, or a memory larger than the budget would load on every use.
    fn evict(&self, contents: &mut Contents) -> Vec<Slot> {
        if contents.bytes <= self.budget {
            return Vec::new();
        }
        let mut idle: Vec<_> = contents.slots.iter().filter(|(_, slot)| Arc::strong_count(&slot.loaded) == 1).collect();
        idle.sort_unstable_by_key(|(_, slot)| slot.used_at.load(Relaxed));
        let mut excess = contents.bytes - self.budget / 10 * 9;
        let mut names = Vec::new();
        for (name, slot) in idle.into_iter().take(contents.slots.len() - 1) {
            if excess == 0 {
                break;
            }
            excess = excess.saturating_sub(slot.bytes);
            names.push(name.clone());
        }
        names.iter().filter_map(|name| contents.remove(name)).collect()
    }
}

//! A budget of bytes, in shares that give themselves back.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone)]
pub(crate) struct Budget {
    pub limit: u64,
    used: Arc<AtomicU64>,
}

/// Bytes that count against a budget until this is dropped. Two threads must not change it at once.
pub(crate) struct Share {
    budget: Budget,
    bytes: AtomicU64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, used: Arc::default() }
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub fn empty_share(&self) -> Share {
        Share { budget: self.clone(), bytes: AtomicU64::new(0) }
    }
}

impl Share {
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// Counts bytes that are in use already, whether or not they fit.
    pub fn set(&self, bytes: u64) {
        // It wraps, so this subtracts too.
        self.budget.used.fetch_add(bytes.wrapping_sub(self.bytes.swap(bytes, Relaxed)), Relaxed);
    }

    /// Becomes `bytes`, unless the other shares together are too large.
    pub fn try_set(&self, bytes: u64, most_for_others: u64) -> bool {
        let held = self.bytes();
        let with_this = |used: u64| (used - held).checked_add(bytes).filter(|_| used - held <= most_for_others);
        let fits = self.budget.used.fetch_update(Relaxed, Relaxed, with_this).is_ok();
        if fits {
            self.bytes.store(bytes, Relaxed);
        }
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}

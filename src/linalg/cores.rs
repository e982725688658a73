//! Who may use the other cores.
//!
//! Work that is handed to rayon waits behind whatever is there. So one request at a time has the
//! pool, and the others do all of their work on their own thread.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::flag::with_flag;

/// Multiply-adds below which waking another core costs more than it saves.
const WORTH_SHARING: usize = 1 << 22;

static TAKEN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Leave to use rayon, for as long as this lives.
pub struct Cores {
    is_outermost: bool,
}

impl Cores {
    /// If they are free, and `work` multiply-adds are worth it.
    #[inline]
    pub fn for_work(work: usize) -> Option<Self> {
        if work < WORTH_SHARING || ALONE.get() || rayon::current_num_threads() == 1 {
            return None;
        }
        let is_outermost = rayon::current_thread_index().is_none();
        if is_outermost && TAKEN.swap(true, Ordering::Acquire) {
            return None;
        }
        Some(Self { is_outermost })
    }
}

impl Drop for Cores {
    fn drop(&mut self) {
        if self.is_outermost {
            TAKEN.store(false, Ordering::Release);
        }
    }
}

/// Does `work` on this thread only, as any must that holds a lock which rayon's threads may ask for:
/// they could all be waiting for it, and a thread that waits for them takes up their jobs.
pub fn alone<R>(work: impl FnOnce() -> R) -> R {
    with_flag(&ALONE, work)
}

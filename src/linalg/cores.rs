//! Who may use the other cores.
//!
//! Work that is handed to rayon waits behind whatever is there. So one request at a time has the
//! pool, and the others do all of their work on their own thread.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use crate::flag::with_flag;
use crate::meter::across_threads;

/// Multiply-adds below which waking another core costs more than it saves.
const WORTH_SHARING: usize = 1 << 22;

static TAKEN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Permission to use rayon, for as long as this lives.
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

/// Does `work` on this thread only. Code that holds a lock needs this: rayon's threads could all be waiting for that
/// lock, and then work that is handed to them would never finish.
pub fn alone<R>(work: impl FnOnce() -> R) -> R {
    with_flag(&ALONE, work)
}

/// Maps blocks that are large enough for matrix products, on all cores if the work is worth it.
pub fn in_blocks<T: Sync, R: Send>(inputs: &[T], work_each: usize, map: impl Fn(&[T]) -> Vec<R> + Sync) -> Vec<R> {
    // Small work gains more from staying in the cache than from larger products.
    let block = if work_each < 1 << 20 { 24 } else { 252 };
    // With fewer inputs, each core would fetch all the weights for little work. The product itself is shared instead.
    const FEWEST_SPLIT: usize = 12;
    if inputs.is_empty() {
        return Vec::new();
    }
    if inputs.len() < FEWEST_SPLIT {
        return map(inputs);
    }
    let Some(_cores) = Cores::for_work(4 * inputs.len() * work_each) else {
        return if inputs.len() <= block { map(inputs) } else { inputs.chunks(block).flat_map(&map).collect() };
    };
    let blocks = inputs.len().div_ceil(block).next_multiple_of(rayon::current_num_threads());
    let blocks = inputs.par_chunks(inputs.len().div_ceil(blocks));
    across_threads(|meters| blocks.flat_map_iter(|block| meters.clone().count(|| map(block))).collect())
}

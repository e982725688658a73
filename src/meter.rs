//! Counting work as it is done, and stopping what has done too much or is no longer wanted.
//!
//! The unit is one multiply-add of a matrix product. Other work counts as the multiply-adds that take as long, at 20
//! to 40 a nanosecond. Work is stopped by unwinding, so no loop needs an exit and no cache keeps half a result.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// A thread gathers this much before it tells the meters, which other threads share.
const BATCH: usize = 100_000;

thread_local! {
    static METERS: RefCell<Meters> = const { RefCell::new(Meters([None, None])) };
    static GATHERED: Cell<usize> = const { Cell::new(0) };
}

/// Who set a meter. The same work can count on one of each.
#[derive(Clone, Copy)]
pub enum Owner {
    /// A memory, for its limit on a request.
    Memory,
    /// The server, for what the thread may be used for and for whether the client is still there.
    #[cfg(feature = "server")]
    Server,
}

pub struct Meter {
    spent: AtomicU64,
    most: u64,
    may_go_on: Box<dyn Fn() -> bool + Send + Sync>,
    is_stopped: AtomicBool,
}

/// What the stack is unwound with.
struct Stopped;

impl Meter {
    pub fn new(most: u64) -> Arc<Self> {
        Self::lenient(most, || false)
    }

    /// Past `most`, the job runs only for as long as it `may_go_on`.
    pub fn lenient(most: u64, may_go_on: impl Fn() -> bool + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { spent: 0.into(), most, may_go_on: Box::new(may_go_on), is_stopped: false.into() })
    }

    #[cfg(feature = "server")]
    pub fn spent(&self) -> u64 {
        self.spent.load(Relaxed)
    }

    /// Stops the job at its next piece of work.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    fn add(&self, work: u64) {
        if self.spent.fetch_add(work, Relaxed).saturating_add(work) > self.most && !(self.may_go_on)() {
            self.stop();
        }
    }

    /// Runs a job that changes nothing. Gives `None` if this meter stopped it.
    pub fn run<R>(self: &Arc<Self>, owner: Owner, job: impl FnOnce() -> R) -> Option<R> {
        let mut meters = METERS.with_borrow(Meters::clone);
        meters.0[owner as usize] = Some(self.clone());
        GATHERED.set(0);
        match panic::catch_unwind(AssertUnwindSafe(|| meters.count(job))) {
            Ok(result) => Some(result),
            Err(cause) if cause.is::<Stopped>() && self.is_stopped.load(Relaxed) => None,
            Err(cause) => panic::resume_unwind(cause),
        }
    }
}

/// The meters that a thread's work counts on.
#[derive(Clone, Default)]
pub struct Meters([Option<Arc<Meter>>; 2]);

impl Meters {
    /// Does `job` with these as the thread's meters.
    pub fn count<R>(self, job: impl FnOnce() -> R) -> R {
        struct Restore(Meters);

        impl Drop for Restore {
            fn drop(&mut self) {
                METERS.set(std::mem::take(&mut self.0));
            }
        }

        let _restore = Restore(METERS.replace(self));
        job()
    }
}

/// For work that must be finished once it has begun.
pub fn uncounted<R>(job: impl FnOnce() -> R) -> R {
    Meters::default().count(job)
}

/// Gives `share` the meters to hand to other threads. This thread has none meanwhile, because while it waits for them,
/// rayon may give it somebody else's work.
pub fn across_threads<R>(share: impl FnOnce(&Meters) -> R) -> R {
    let meters = METERS.with_borrow(Meters::clone);
    uncounted(|| share(&meters))
}

/// Counts work that is about to be done. It does not return if that is too much.
#[inline(always)]
pub fn spend(work: usize) {
    let gathered = GATHERED.get().saturating_add(work);
    if gathered < BATCH { GATHERED.set(gathered) } else { tell_meters(gathered as u64) }
}

#[cold]
#[inline(never)]
fn tell_meters(work: u64) {
    GATHERED.set(0);
    let must_stop = METERS.with_borrow(|meters| {
        meters.0.iter().flatten().for_each(|meter| meter.add(work));
        meters.0.iter().flatten().any(|meter| meter.is_stopped.load(Relaxed))
    });
    // A program that is built to abort on panic has only the estimates to limit its work.
    if must_stop && cfg!(panic = "unwind") {
        panic::resume_unwind(Box::new(Stopped));
    }
}

//! Keeps long work off the async threads, and bounds how much of it may wait.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Error;

/// The work, in multiply-adds, of parsing or printing one byte of JSON.
pub const WORK_PER_BYTE: u64 = 25;
/// About 0.15 ms. Below this, changing threads costs too large a share.
pub(super) const IN_LINE: u64 = 2_000_000;
/// About 10 ms.
const BRIEF: u64 = 100_000_000;
/// Brief jobs drain so much faster that more of them may wait.
const BRIEF_JOBS_PER_PLACE: usize = 16;

/// Two lanes, so that a recall on a large memory never waits behind training.
pub(super) struct Queue {
    brief: Lane,
    long: Lane,
}

struct Lane {
    capacity: usize,
    places: Arc<Semaphore>,
    workers: Arc<Semaphore>,
}

impl Lane {
    fn new(waiting: usize) -> Self {
        let workers = std::thread::available_parallelism().map_or(1, usize::from);
        let capacity = workers.saturating_add(waiting).min(Semaphore::MAX_PERMITS);
        Self { capacity, places: Arc::new(Semaphore::new(capacity)), workers: Arc::new(Semaphore::new(workers)) }
    }
}

impl Queue {
    pub fn new(waiting: usize) -> Self {
        Self { brief: Lane::new(waiting.saturating_mul(BRIEF_JOBS_PER_PLACE)), long: Lane::new(waiting) }
    }

    /// Jobs that are waiting or running.
    pub fn depth(&self) -> usize {
        [&self.brief, &self.long].iter().map(|lane| lane.capacity - lane.places.available_permits()).sum()
    }

    pub fn admit(&self, work: u64) -> Result<Ticket, Error> {
        if work <= IN_LINE {
            return Ok(Ticket { place: None, long: false });
        }
        let long = work > BRIEF;
        let lane = if long { &self.long } else { &self.brief };
        let place = lane.places.clone().try_acquire_owned().map_err(|_| Error::Overloaded)?;
        Ok(Ticket { place: Some(Arc::new((place, lane.workers.clone()))), long })
    }
}

/// A place in a lane, or leave to run in line.
pub(super) struct Ticket {
    place: Option<Arc<(OwnedSemaphorePermit, Arc<Semaphore>)>>,
    pub long: bool,
}

impl Ticket {
    pub fn is_in_line(&self) -> bool {
        self.place.is_none()
    }

    /// If this future is dropped, a job that has not started never does.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        let Some(place) = self.place.clone() else { return isolate(false, job).await };
        let worker = place.1.clone().acquire_owned().await;
        isolate(true, async move {
            let _held = (place, worker);
            job.await
        })
        .await
    }
}

/// Runs a job, on a thread of its own if it is `heavy`, and turns its panic into an error.
pub(super) async fn isolate<T: Send + 'static>(
    heavy: bool,
    job: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    let finished = if heavy {
        tokio::task::spawn_blocking(|| Handle::current().block_on(job)).await.ok()
    } else {
        AssertUnwindSafe(job).catch_unwind().await.ok()
    };
    finished.unwrap_or(Err(Error::Internal))
}

pub(super) fn catch_panic<T>(job: impl FnOnce() -> T) -> Result<T, Error> {
    std::panic::catch_unwind(AssertUnwindSafe(job)).map_err(|_| Error::Internal)
}

/// Whether encoding or decoding this much of a memory is too long for an async thread.
pub(super) fn is_heavy(bytes: usize) -> bool {
    bytes as u64 > IN_LINE / 8
}

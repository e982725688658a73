//! Keeps long work off the async threads, and bounds how much of it may wait.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Error;
use crate::meter::Meter;

/// The work, in multiply-adds, of parsing or printing one byte of JSON.
pub const WORK_PER_BYTE: u64 = 25;
/// About 0.1 ms. Below this, changing threads costs too large a share.
pub(super) const IN_LINE: u64 = 2_000_000;
/// For each lane, the most work that it is for, and what `--max-queue` is multiplied by for its waiting jobs.
/// The first takes a few milliseconds, and the second under a second.
const LANES: [(u64, usize); 3] = [(100_000_000, 16), (10_000_000_000, 1), (u64::MAX, 1)];
/// A job that has done this many times the work that its lane is for starts again in a longer one, as soon as it is in
/// the way of another.
const OVERRUN: u64 = 8;

/// Each lane has a worker for every core, so that a job never waits behind one of a longer sort.
pub(super) struct Queue([Lane; 3]);

struct Lane {
    work: u64,
    capacity: usize,
    places: Arc<Semaphore>,
    workers: Arc<Semaphore>,
}

impl Lane {
    fn new(work: u64, waiting: usize) -> Self {
        let workers = std::thread::available_parallelism().map_or(1, usize::from);
        let capacity = workers.saturating_add(waiting).min(Semaphore::MAX_PERMITS);
        Self { work, capacity, places: Arc::new(Semaphore::new(capacity)), workers: Arc::new(Semaphore::new(workers)) }
    }
}

impl Queue {
    pub fn new(waiting: usize) -> Self {
        Self(LANES.map(|(work, jobs)| Lane::new(work, waiting.saturating_mul(jobs))))
    }

    /// Jobs that are waiting or running.
    pub fn depth(&self) -> usize {
        self.0.iter().map(|lane| lane.capacity - lane.places.available_permits()).sum()
    }

    pub fn admit(&self, work: u64) -> Result<Ticket, Error> {
        if work <= IN_LINE {
            return Ok(Ticket::IN_LINE);
        }
        let lane = self.0.iter().find(|lane| work <= lane.work).expect("the last lane takes any work");
        let place = lane.places.clone().try_acquire_owned().map_err(|_| Error::Overloaded)?;
        Ok(Ticket { place: Some(Arc::new((place, lane.workers.clone()))), work: lane.work })
    }

    /// Attempts a job in the ticket's lane, and in a longer one each time that it outgrows its lane. An attempt is told
    /// whether its lane is long, and hands the job back if its meter stopped it. Dropping this stops the job too.
    pub async fn run_metered<Job, T: Send + 'static, Attempt>(
        &self,
        ticket: &mut Ticket,
        mut job: Job,
        holds_up_a_write: impl Fn() -> bool + Clone + Send + Sync + 'static,
        attempt: impl Fn(Job, Arc<Meter>, bool) -> Attempt,
    ) -> Result<T, Error>
    where
        Job: Send + 'static,
        Attempt: Future<Output = Result<T, Job>> + Send + 'static,
    {
        loop {
            let wanted = Wanted(ticket.meter(holds_up_a_write.clone()));
            match ticket.run(attempt(job, wanted.0.clone(), ticket.work > LANES[0].0).map(Ok)).await? {
                Ok(result) => return Ok(result),
                Err(unfinished) => job = unfinished,
            }
            *ticket = self.admit(wanted.0.spent())?;
        }
    }
}

/// Stops a job once nobody waits for it.
struct Wanted(Arc<Meter>);

impl Drop for Wanted {
    fn drop(&mut self) {
        self.0.stop();
    }
}

/// A place in a lane, or leave to run in line.
pub(super) struct Ticket {
    place: Option<Arc<(OwnedSemaphorePermit, Arc<Semaphore>)>>,
    work: u64,
}

impl Ticket {
    pub const IN_LINE: Self = Self { place: None, work: IN_LINE };

    pub fn is_in_line(&self) -> bool {
        self.place.is_none()
    }

    /// It stops a job that has outgrown this lane. Starting again wastes what was done, so on a worker that happens only
    /// once the lane has no other worker free, or a write is waiting.
    pub fn meter(&self, holds_up_a_write: impl Fn() -> bool + Send + Sync + 'static) -> Arc<Meter> {
        let most = self.work.saturating_mul(OVERRUN);
        let Some(workers) = self.place.as_ref().map(|place| place.1.clone()) else { return Meter::new(most) };
        Meter::lenient(most, move || workers.available_permits() > 0 && !holds_up_a_write())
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

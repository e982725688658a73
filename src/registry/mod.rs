//! Named memories: loading, eviction, and the order of commits.
//!
//! Each memory is locked by itself. A writer takes, in this order, the name's `writing` lock, the
//! loaded memory's `gate`, and for the instant of applying a change its `memory` lock. The name's
//! `loading` lock is held to give the cache a copy from the store.

mod budget;
mod cache;
mod catalogue;
mod copy;
mod error;
mod gate;
mod idempotency;
mod load;
mod loaded;
mod log;
mod queue;
mod step;
mod write;

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::RwLock;

pub(crate) use budget::{Budget, Share};
use cache::Cache;
pub use catalogue::{Created, MemoryPage};
pub use copy::{backup, migrate};
pub use error::Error;
pub use idempotency::Idempotency;
pub use queue::WORK_PER_BYTE;
use queue::{IN_LINE, Queue, Ticket, catch_panic};

use crate::memory::{Limits, Memory};
use crate::meter::Owner;
use crate::store::{Locks, OpenError, Store};

/// A second attempt at a write wins its race, so only a damaged store uses these up.
const ATTEMPTS: usize = 8;
const UPKEEP_PERIOD: Duration = Duration::from_secs(1);

/// How to open a [`Registry`].
#[derive(Clone)]
pub struct Options {
    /// The path of a SQLite file, `:memory:` or a `postgres://` URL.
    pub store: String,
    pub limits: Limits,
    /// Bytes of loaded memories, above which idle ones are evicted. Records that are being loaded get half as much again.
    pub ram_budget: u64,
    /// How many long jobs may wait for a core.
    pub queue: usize,
    /// Is told how long each commit took.
    pub on_commit: Option<Arc<dyn Fn(Duration) + Send + Sync>>,
}

impl Default for Options {
    fn default() -> Self {
        Self { store: "recency.db".into(), limits: Limits::default(), ram_budget: 1 << 30, queue: 64, on_commit: None }
    }
}

/// The result of a write.
#[derive(Debug)]
pub struct Outcome<T> {
    pub reply: T,
    /// The reply is that of an earlier request with the same key, and nothing was changed.
    pub replayed: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Stats {
    pub loaded_memories: usize,
    pub loaded_bytes: u64,
    /// Jobs that are waiting for a worker thread or running on one.
    pub queue_depth: usize,
}

/// Durable named memories. Clones share them. Any of its futures may be dropped: a write then
/// happens whole or not at all.
#[derive(Clone)]
pub struct Registry(Arc<Inner>);

struct Inner {
    store: Store,
    limits: Limits,
    cache: Cache,
    queue: Queue,
    writing: Locks,
    loading: Locks,
    /// Shared by the tasks that commit, so that `close` can wait for them.
    open: Arc<RwLock<()>>,
    on_commit: Option<Arc<dyn Fn(Duration) + Send + Sync>>,
}

/// A task that goes on if this is dropped.
type Running<T> = BoxFuture<'static, Result<T, Error>>;

impl Registry {
    /// Opens the store, or creates it. No memory is loaded until it is used.
    pub async fn open(options: Options) -> Result<Self, OpenError> {
        let inner = Arc::new(Inner {
            store: Store::open(&options.store).await?,
            limits: options.limits,
            cache: Cache::new(options.ram_budget),
            queue: Queue::new(options.queue),
            writing: Locks::default(),
            loading: Locks::default(),
            open: Arc::default(),
            on_commit: options.on_commit,
        });
        tokio::spawn(keep_up(Arc::downgrade(&inner)));
        tokio::spawn(delete_leftovers(Arc::downgrade(&inner)));
        Ok(Self(inner))
    }

    /// Waits for the commits under way, and closes the store.
    pub async fn close(&self) {
        let _no_commits = self.0.open.write().await;
        self.0.store.close().await;
    }

    /// Whether the store answers.
    pub async fn ready(&self) -> Result<(), Error> {
        self.0.store.check().await.map_err(Error::unavailable)
    }

    /// Names the store, without credentials.
    pub fn describe(&self) -> &str {
        self.0.store.describe()
    }

    pub fn limits(&self) -> Limits {
        self.0.limits
    }

    pub fn stats(&self) -> Stats {
        let (loaded_memories, loaded_bytes) = self.0.cache.size();
        Stats { loaded_memories, loaded_bytes, queue_depth: self.0.queue.depth() }
    }

    /// Reads a memory. `work` estimates the multiply-adds of `run`: little is done in line, and more goes through the
    /// bounded queue. If it turns out to be far more, `run` is stopped and called again there.
    pub async fn read<I: Send + 'static, T: Send + 'static>(
        &self,
        name: &str,
        input: I,
        work: impl FnOnce(&Memory, &I) -> u64 + Send,
        run: impl Fn(&Memory, &I) -> Result<T, crate::Error> + Send + 'static,
    ) -> Result<T, Error> {
        let loaded = self.current(name).await?;
        let memory = loaded.memory.read().await;
        let mut work = catch_panic(|| work(&memory, &input))?;
        if work <= IN_LINE {
            let meter = Ticket::IN_LINE.meter(|| false);
            match catch_panic(|| meter.run(Owner::Server, || run(&memory, &input)))? {
                Some(result) => return Ok(result?),
                None => work = meter.spent(),
            }
        }
        drop(memory);
        let mut ticket = self.0.queue.admit(work)?;
        Box::pin(loaded.read(&self.0.queue, &mut ticket, move |memory| run(memory, &input))).await
    }

    /// Does work that needs no memory, in line or through the queue as [`Registry::read`] does.
    pub async fn run<T: Send + 'static>(
        &self,
        work: u64,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        if work <= IN_LINE {
            return catch_panic(job);
        }
        let ticket = self.0.queue.admit(work)?;
        Box::pin(ticket.run(async move { Ok(job()) })).await
    }

    fn outlive_client<T: Send + 'static>(
        &self,
        job: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Running<T> {
        let Ok(open) = self.0.open.clone().try_read_owned() else {
            return Box::pin(async { Err(Error::Unavailable("the server is shutting down".into())) });
        };
        let task = tokio::spawn(async move {
            let _open = open;
            job.await
        });
        Box::pin(async { task.await.unwrap_or(Err(Error::Internal)) })
    }
}

/// Expires memories and receipts for as long as the registry lives. Replicas may do so at once.
async fn keep_up(registry: Weak<Inner>) {
    loop {
        tokio::time::sleep(UPKEEP_PERIOD).await;
        let Some(registry) = registry.upgrade().map(Registry) else { return };
        registry.0.cache.trim();
        // What fails here is tried again in the next round, and requests report a failing store.
        while let Ok(true) = registry.expire().await {}
        while let Ok(true) = registry.0.store.tidy().await {}
    }
}

/// Apart from the other upkeep, because it can take seconds.
async fn delete_leftovers(registry: Weak<Inner>) {
    loop {
        tokio::time::sleep(UPKEEP_PERIOD).await;
        let Some(registry) = registry.upgrade() else { return };
        registry.store.delete_all_leftovers().await;
    }
}

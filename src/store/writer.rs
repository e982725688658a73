//! Transactions: one a commit on PostgreSQL, and shared by waiting commits on SQLite.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sqlx::Row;
use tokio::sync::{mpsc, oneshot};

use super::pool::{Lease, Pool};
use super::record::Chunk;
use super::{Commit, Error, commit};

const LARGEST_GROUP: usize = 128;

pub(super) type Waiting = (Commit<'static>, oneshot::Sender<Result<(), Error>>);

pub(super) struct Writer {
    pub pool: Arc<Pool>,
    /// SQLite's log may still hold erased bytes.
    unscrubbed: AtomicBool,
}

impl Writer {
    pub fn new(pool: Arc<Pool>) -> Arc<Self> {
        Arc::new(Self { pool, unscrubbed: AtomicBool::new(false) })
    }

    /// Commits whatever arrived during the last sync with one sync. Ends when the sender is dropped.
    pub async fn commit_groups(self: Arc<Self>, mut waiting: mpsc::UnboundedReceiver<Waiting>) {
        let mut group = Vec::new();
        while waiting.recv_many(&mut group, LARGEST_GROUP).await > 0 {
            let (commits, replies): (Vec<_>, Vec<_>) = group.drain(..).unzip();
            let results = match self.pool.take().await {
                Ok(mut lease) => self.commit_group(&mut lease, &commits).await,
                Err(error) => vec![Err(error); commits.len()],
            };
            for (reply, result) in replies.into_iter().zip(results) {
                let _ = reply.send(result);
            }
        }
    }

    async fn commit_group(&self, lease: &mut Lease, commits: &[Commit<'_>]) -> Vec<Result<(), Error>> {
        if let Err(error) = lease.begin().await {
            return vec![Err(error); commits.len()];
        }
        if execute(lease, commits).await.is_ok() {
            return vec![self.finish(lease, commits).await; commits.len()];
        }
        // Nothing was written, and one commit's conflict or damage must not fail the others.
        let mut results = Vec::new();
        for commit in commits {
            results.push(match lease.begin().await {
                Ok(()) => self.commit_begun(lease, commit).await,
                Err(error) => Err(error),
            });
        }
        results
    }

    pub async fn begin(&self) -> Result<Lease, Error> {
        let mut lease = self.pool.take().await?;
        lease.begin().await?;
        Ok(lease)
    }

    /// Ends the transaction of one piece of a large write.
    pub async fn finish_piece(&self, mut lease: Lease, written: Result<(), Error>) -> Result<(), Error> {
        if written.is_err() {
            lease.roll_back().await;
            return written;
        }
        lease.commit().await?;
        // Left to itself, the log would grow until moving it to the file stalled the other writes.
        checkpoint(&mut lease, "PRAGMA wal_checkpoint(PASSIVE)").await;
        Ok(())
    }

    /// Commits a write whose chunks are all in the store but for the `first`.
    pub async fn commit_after_pieces(&self, commit: &Commit<'_>, first: Vec<Chunk>) -> Result<(), Error> {
        let mut lease = self.begin().await?;
        if let Err(error) = commit::execute_after_pieces(&mut lease, commit, first).await {
            lease.roll_back().await;
            return Err(error);
        }
        lease.commit().await
    }

    /// Commits alone, in the transaction that `lease` has begun.
    pub async fn commit_begun(&self, lease: &mut Lease, commit: &Commit<'_>) -> Result<(), Error> {
        let commits = std::slice::from_ref(commit);
        execute(lease, commits).await?;
        self.finish(lease, commits).await
    }

    async fn finish(&self, lease: &mut Lease, commits: &[Commit<'_>]) -> Result<(), Error> {
        lease.commit().await?;
        if commits.iter().any(Commit::erases) {
            self.scrub(lease).await;
        }
        Ok(())
    }

    /// Empties SQLite's log, whose old frames hold what was erased. While a long reader such as a
    /// backup needs them this cannot be done, and `retry_scrub` does it later.
    pub async fn scrub(&self, lease: &mut Lease) {
        if lease.is_postgres() {
            return;
        }
        // Truncating waits for readers and stalls all writes, so it is not tried twice on one reader.
        let blocked_before = self.unscrubbed.load(Ordering::Relaxed);
        let scrubbed = (!blocked_before || checkpoint(lease, "PRAGMA wal_checkpoint(PASSIVE)").await)
            && checkpoint(lease, "PRAGMA wal_checkpoint(TRUNCATE)").await;
        self.unscrubbed.store(!scrubbed, Ordering::Relaxed);
    }

    pub async fn retry_scrub(&self) -> Result<(), Error> {
        if self.unscrubbed.load(Ordering::Relaxed) {
            self.scrub(&mut self.pool.take().await?).await;
        }
        Ok(())
    }
}

async fn execute(lease: &mut Lease, commits: &[Commit<'_>]) -> Result<(), Error> {
    let executed = commit::execute(lease, commits).await;
    if executed.is_err() {
        lease.roll_back().await;
    }
    executed
}

/// Whether the whole log reached the file.
async fn checkpoint(lease: &mut Lease, pragma: &'static str) -> bool {
    let Ok(Some(row)) = lease.row(sqlx::query(pragma)).await else { return false };
    matches!([0, 1, 2].map(|column| row.try_get::<i64, _>(column)), [Ok(0), Ok(frames), Ok(moved)] if frames == moved)
}

//! Snapshots and a change log, in SQLite or PostgreSQL. The store does not know what a record means.
//!
//! A memory is a row in the catalogue, one snapshot, and one change for each later revision.

mod blank;
mod commit;
mod connection;
mod copy;
mod error;
mod location;
mod locks;
mod pieces;
mod pool;
mod postgres_url;
mod record;
mod rows;
mod schema;
mod writer;

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use sqlx::any::AnyRow;
use tokio::sync::{mpsc, oneshot};

pub(crate) use blank::Blank;
pub(crate) use commit::{Action, Commit};
use connection::Query;
pub use copy::Copied;
pub(crate) use copy::{backup, migrate};
pub(crate) use error::Error;
pub use error::OpenError;
use location::Location;
pub(crate) use locks::Locks;
use pieces::Unfinished;
use pool::{Lease, Pool};
pub(crate) use record::Record;
pub(crate) use rows::{Entry, Head, Receipt, Revision, now};
use writer::{Waiting, Writer};
#[cfg(all(unix, feature = "cli"))]
pub(crate) use {location::authorities, postgres_url::replaces_system_authorities};

const SQLITE_READERS: u32 = 4;
/// For reading, and as many again for writing.
const POSTGRES_CONNECTIONS: u32 = 8;
const RECEIPT_LIFE_MS: i64 = 24 * 60 * 60 * 1000;

/// The sole right, among replicas, to commit to one memory next.
pub(crate) struct Turn(Lease);

pub(crate) struct Store {
    description: String,
    readers: Arc<Pool>,
    writer: Arc<Writer>,
    /// SQLite's group commit. PostgreSQL groups its syncs by itself.
    group: Option<mpsc::UnboundedSender<Waiting>>,
    unfinished: Unfinished,
    claim: Option<File>,
}

impl Store {
    pub async fn open(store: &str) -> Result<Self, OpenError> {
        let location = Location::parse(store)?;
        Self::open_at(&location).await.map_err(|reason| location.refuse(reason))
    }

    async fn open_at(location: &Location) -> Result<Self, Error> {
        let claim = location.claim()?;
        let writers = Pool::new(location, if location.is_postgres() { POSTGRES_CONNECTIONS } else { 1 });
        let readers = match location {
            Location::Ram => writers.clone(),
            Location::File(_) => {
                schema::inspect(location).await?;
                Pool::new(location, SQLITE_READERS)
            }
            Location::Postgres(_) => Pool::new(location, POSTGRES_CONNECTIONS),
        };
        let writer = Writer::new(writers);
        let mut lease = writer.pool.take().await?;
        schema::set_up(&mut lease).await?;
        // A crash may have come between an erasing commit and its scrub.
        writer.scrub(&mut lease).await;
        let group = (!location.is_postgres()).then(|| {
            let (sender, receiver) = mpsc::unbounded_channel();
            tokio::spawn(writer.clone().commit_groups(receiver));
            sender
        });
        drop(lease);
        let unfinished = Unfinished::default();
        let store = Self { description: location.describe(), readers, writer, group, unfinished, claim };
        if !store.is_shared() {
            store.finish_unfinished().await?;
        }
        Ok(store)
    }

    pub fn describe(&self) -> &str {
        &self.description
    }

    /// Whether other servers may write to it too.
    pub fn is_shared(&self) -> bool {
        self.group.is_none()
    }

    pub async fn check(&self) -> Result<(), Error> {
        let checked = async { schema::check(&mut self.readers.take().await?).await }.await;
        if checked.is_err() && self.is_shared() {
            // A session keeps its role's and its database's settings, so only a new one would see them put right.
            self.readers.drop_idle();
            self.writer.pool.drop_idle();
        }
        checked
    }

    async fn find<T>(&self, query: Query<'_>, read: fn(&AnyRow) -> Result<T, Error>) -> Result<Option<T>, Error> {
        self.readers.take().await?.row(query).await?.as_ref().map(read).transpose()
    }

    pub async fn head(&self, name: &str) -> Result<Option<Head>, Error> {
        let query = sqlx::query("SELECT uid, revision, token, expires_at FROM recency_catalogue WHERE name = $1");
        self.find(query.bind(name), Head::from_row).await
    }

    pub async fn entry(&self, name: &str) -> Result<Option<Entry>, Error> {
        self.find(sqlx::query("SELECT * FROM recency_catalogue WHERE name = $1").bind(name), Entry::from_row).await
    }

    pub async fn receipt(&self, id: &[u8]) -> Result<Option<Receipt>, Error> {
        self.find(sqlx::query("SELECT * FROM recency_receipts WHERE id = $1").bind(id), Receipt::from_row).await
    }

    /// Unexpired memories in order of name.
    pub async fn list(&self, after: &str, limit: usize) -> Result<Vec<Entry>, Error> {
        let query = sqlx::query(
            "SELECT * FROM recency_catalogue WHERE name > $1 AND (expires_at IS NULL OR expires_at > $2)
             ORDER BY name LIMIT $3",
        );
        self.entries(query.bind(after).bind(now()).bind(i64::try_from(limit).unwrap_or(i64::MAX))).await
    }

    /// Some of the memories whose time is up.
    pub async fn expired(&self) -> Result<Vec<Entry>, Error> {
        self.entries(sqlx::query("SELECT * FROM recency_catalogue WHERE expires_at <= $1 LIMIT 64").bind(now())).await
    }

    async fn entries(&self, query: Query<'_>) -> Result<Vec<Entry>, Error> {
        self.readers.take().await?.rows(query).await?.iter().map(Entry::from_row).collect()
    }

    /// A memory's changes since `after`. If its log does not hold that revision, all its records: the snapshot first.
    pub async fn records(&self, uid: &str, after: Option<Revision>) -> Result<Vec<Record>, Error> {
        record::read(&mut self.readers.take().await?, uid, after).await
    }

    /// The size of what [`Self::records`] would give.
    pub async fn record_bytes(&self, uid: &str, after: Option<Revision>) -> Result<u64, Error> {
        record::size(&mut self.readers.take().await?, uid, after).await
    }

    /// Keeps other replicas from writing to a memory until the turn is used or dropped, or has
    /// idled for `patience`. Only a shared store has turns.
    pub async fn take_turn(&self, name: &str, patience: Duration) -> Result<Turn, Error> {
        let mut lease = self.writer.begin().await?;
        let lock = sqlx::query(
            "SELECT set_config('idle_in_transaction_session_timeout', $2, true)
             FROM recency_catalogue WHERE name = $1 FOR UPDATE",
        );
        lease.execute(lock.bind(name).bind(patience.as_millis().to_string())).await?;
        Ok(Turn(lease))
    }

    /// Returns once the write is synced. The future must be run to its end.
    pub async fn commit(&self, commit: Commit<'_>, turn: Option<Turn>) -> Result<(), Error> {
        if self.is_shared() { self.commit_at_once(commit, turn).await } else { self.commit_to_sqlite(commit).await }
    }

    async fn commit_at_once(&self, commit: Commit<'_>, turn: Option<Turn>) -> Result<(), Error> {
        let mut lease = match (turn, &self.group) {
            (Some(Turn(lease)), _) => lease,
            (None, Some(group)) if commit.len() <= record::CHUNK => {
                let (reply, result) = oneshot::channel();
                let _ = group.send((commit.into_owned(), reply));
                return result.await.unwrap_or_else(|_| Err(Error::Failed("the writer has stopped".into())));
            }
            (None, _) => self.writer.begin().await?,
        };
        let committed = self.writer.commit_begun(&mut lease, &commit).await;
        if matches!(committed, Err(Error::Failed(_))) && self.is_shared() {
            // Older sessions may not have seen what this one has, such as that the database is read-only now.
            self.readers.drop_idle();
        }
        committed
    }

    /// Does a little of the work that waits for no request. Returns whether more is left.
    pub async fn tidy(&self) -> Result<bool, Error> {
        self.writer.retry_scrub().await?;
        let cutoff = now() - RECEIPT_LIFE_MS;
        let any =
            sqlx::query("SELECT written_at FROM recency_receipts WHERE written_at < $1 ORDER BY written_at LIMIT 1");
        if self.find(any.bind(cutoff), |_| Ok(())).await?.is_none() {
            return Ok(false);
        }
        let delete = sqlx::query(
            "DELETE FROM recency_receipts WHERE id IN
             (SELECT id FROM recency_receipts WHERE written_at < $1 ORDER BY written_at LIMIT 1000)",
        );
        Ok(self.writer.pool.take().await?.execute(delete.bind(cutoff)).await? > 0)
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.pool.close().await;
        if let Some(claim) = &self.claim {
            let _ = claim.unlock();
        }
    }
}

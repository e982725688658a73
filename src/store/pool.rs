//! Connections that cannot hang.
//!
//! sqlx's pool pings every connection that comes back, without a deadline. That doubles the round
//! trips of a recall, and a network that drops packets would empty the pool for many minutes.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use sqlx::AssertSqlSafe;
use sqlx::any::AnyRow;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Error;
use super::connection::{Connection, Query};
use super::location::Location;

/// How long PostgreSQL may take over a connection or a row. It exceeds the session's `lock_timeout`.
const READ_PATIENCE: Duration = Duration::from_secs(3);
/// A write may have to sync or delete hundreds of megabytes.
const WRITE_PATIENCE: Duration = Duration::from_secs(15);
/// A connection that idled this long is tested before use: the database may have restarted.
const TRUSTED_IDLE: Duration = Duration::from_secs(1);

/// Each length of a `VALUES` list is a statement to prepare and keep, so there are only a few.
const LONGEST_VALUES: usize = 16;

pub(super) struct Pool {
    pub location: Location,
    size: u32,
    permits: Arc<Semaphore>,
    idle: Mutex<Vec<(Connection, Instant)>>,
}

impl Pool {
    pub fn new(location: &Location, size: u32) -> Arc<Self> {
        Arc::new(Self {
            location: location.clone(),
            size,
            permits: Arc::new(Semaphore::new(size as usize)),
            idle: Mutex::default(),
        })
    }

    pub async fn take(self: &Arc<Self>) -> Result<Lease, Error> {
        let permit = async {
            let permit = self.permits.clone().acquire_owned().await;
            permit.map_err(|_| Error::Failed("the server is shutting down".into()))
        };
        let permit = self.watch(READ_PATIENCE, permit).await?;
        let connection = self.watch(READ_PATIENCE, self.reuse_or_connect()).await?;
        Ok(Lease {
            pool: self.clone(),
            connection: Some(connection),
            busy: false,
            in_transaction: false,
            _permit: permit,
        })
    }

    async fn reuse_or_connect(&self) -> Result<Connection, Error> {
        let idle = self.idle.lock().unwrap().pop();
        if let Some((mut connection, since)) = idle {
            let trusted = !self.location.is_postgres() || since.elapsed() < TRUSTED_IDLE;
            if trusted || connection.ping().await.is_ok() {
                return Ok(connection);
            }
        }
        Box::pin(self.location.connect()).await
    }

    /// Gives a step on PostgreSQL a deadline. When one connection fails, the idle ones are suspect too.
    async fn watch<T, E: Into<Error>>(
        &self,
        patience: Duration,
        step: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Error> {
        if !self.location.is_postgres() {
            return step.await.map_err(Into::into);
        }
        let result = match tokio::time::timeout(patience, step).await {
            Ok(result) => result.map_err(Into::into),
            Err(_) => Err(Error::Failed(format!("the database did not answer within {patience:?}"))),
        };
        if let Err(Error::Failed(_)) = result {
            self.drop_idle();
        }
        result
    }

    pub fn drop_idle(&self) {
        self.idle.lock().unwrap().clear();
    }

    /// Waits for the leases to come back, and closes every connection.
    pub async fn close(&self) {
        let _all = self.permits.acquire_many(self.size).await;
        self.permits.close();
        let idle = std::mem::take(&mut *self.idle.lock().unwrap());
        for (connection, _) in idle {
            let _ = self.watch(READ_PATIENCE, connection.close()).await;
        }
    }
}

/// A borrowed connection.
pub(super) struct Lease {
    pool: Arc<Pool>,
    connection: Option<Connection>,
    busy: bool,
    in_transaction: bool,
    _permit: OwnedSemaphorePermit,
}

impl Lease {
    pub fn is_postgres(&self) -> bool {
        self.pool.location.is_postgres()
    }

    fn start(&mut self) -> (&Pool, &mut Connection) {
        self.busy = true;
        (&self.pool, self.connection.as_mut().expect("held until drop"))
    }

    /// Returns the number of rows changed.
    pub async fn execute(&mut self, query: Query<'_>) -> Result<u64, Error> {
        let (pool, connection) = self.start();
        let changed = pool.watch(WRITE_PATIENCE, connection.execute(query)).await?;
        self.busy = false;
        Ok(changed)
    }

    /// Runs `sql` with its `{rows}` replaced by as many rows of `columns` parameters as there are
    /// `rows`, which saves their round trips. Unless each changes one row, that is a conflict.
    pub async fn execute_rows<T>(
        &mut self,
        sql: &'static str,
        columns: usize,
        rows: Vec<T>,
        bind: impl Fn(Query<'static>, T) -> Query<'static>,
    ) -> Result<(), Error> {
        let mut rows = rows.into_iter();
        while rows.len() > 0 {
            let count = rows.len().min(LONGEST_VALUES);
            let row = |row| (1..=columns).map(|n| format!("${}", row * columns + n)).collect::<Vec<_>>().join(",");
            let values = (0..count).map(row).collect::<Vec<_>>().join("),(");
            let query = sqlx::query(AssertSqlSafe(sql.replace("{rows}", &format!("({values})"))));
            let query = rows.by_ref().take(count).fold(query, &bind);
            if self.execute(query).await? != count as u64 {
                return Err(Error::Conflict);
            }
        }
        Ok(())
    }

    pub async fn each_row(
        &mut self,
        query: Query<'_>,
        mut visit: impl FnMut(AnyRow) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (pool, connection) = self.start();
        let mut rows = connection.rows(query);
        while let Some(row) = pool.watch(READ_PATIENCE, rows.try_next()).await? {
            visit(row)?;
        }
        drop(rows);
        self.busy = false;
        Ok(())
    }

    pub async fn rows(&mut self, query: Query<'_>) -> Result<Vec<AnyRow>, Error> {
        let mut rows = Vec::new();
        self.each_row(query, |row| {
            rows.push(row);
            Ok(())
        })
        .await?;
        Ok(rows)
    }

    pub async fn row(&mut self, query: Query<'_>) -> Result<Option<AnyRow>, Error> {
        Ok(self.rows(query).await?.pop())
    }

    /// Starts a write transaction. On SQLite it must be run to `commit` or `roll_back`.
    pub async fn begin(&mut self) -> Result<(), Error> {
        let begin = if self.is_postgres() { "BEGIN" } else { "BEGIN IMMEDIATE" };
        self.in_transaction = true;
        self.execute(sqlx::query(begin)).await.map(drop)
    }

    pub async fn commit(&mut self) -> Result<(), Error> {
        if let Err(error) = self.execute(sqlx::query("COMMIT")).await {
            self.roll_back().await;
            // Whatever the cause, the outcome is unknown, so it must not pass for a conflict.
            return Err(Error::Failed(error.to_string()));
        }
        self.in_transaction = false;
        Ok(())
    }

    pub async fn roll_back(&mut self) {
        if self.busy && self.is_postgres() {
            return; // The connection may be dead, and dropping it rolls back.
        }
        // SQLite refuses this when a fault has already ended the transaction.
        self.in_transaction = self.execute(sqlx::query("ROLLBACK")).await.is_err();
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A SQLite connection always goes back: with `:memory:` it is the store.
        let reusable = !self.is_postgres() || !(self.busy || self.in_transaction);
        if let Some(connection) = self.connection.take().filter(|_| reusable) {
            self.pool.idle.lock().unwrap().push((connection, Instant::now()));
        }
    }
}

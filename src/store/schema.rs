//! The tables, and the format version that guards them.

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};

use super::Error;
use super::location::Location;
use super::pool::Lease;

const FORMAT: i64 = 1;

/// In SQLite's words. `for_postgres` translates it.
const TABLES: &str = "
    CREATE TABLE recency_format (version BIGINT NOT NULL);
    CREATE TABLE recency_memories (
        name TEXT COLLATE BINARY PRIMARY KEY,
        uid TEXT NOT NULL,
        revision BIGINT NOT NULL,
        expires_at BIGINT,
        items BIGINT NOT NULL,
        checksum BIGINT NOT NULL,
        settings BLOB NOT NULL
    );
    CREATE INDEX recency_expiry ON recency_memories (expires_at) WHERE expires_at IS NOT NULL;
    CREATE TABLE recency_records (
        uid TEXT COLLATE BINARY NOT NULL,
        revision BIGINT NOT NULL,
        start BIGINT NOT NULL,
        size BIGINT NOT NULL,
        whole BIGINT NOT NULL,
        checksum BIGINT NOT NULL,
        padding BLOB NOT NULL,
        bytes BLOB NOT NULL,
        PRIMARY KEY (uid, revision, start)
    );
    CREATE TABLE recency_receipts (
        id BLOB PRIMARY KEY,
        written_at BIGINT NOT NULL,
        proof BLOB NOT NULL,
        reply BLOB NOT NULL
    );
    CREATE INDEX recency_receipt_age ON recency_receipts (written_at);";

fn for_postgres(tables: &str) -> String {
    // Weights do not compress, and trying is slow.
    tables.replace("BLOB", "BYTEA").replace("BINARY", "\"C\"")
        + "ALTER TABLE recency_records ALTER bytes SET STORAGE EXTERNAL;"
}

const POSTGRES_TABLES: &str = "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'recency_format'";
const SQLITE_TABLES: &str = "SELECT name FROM sqlite_schema WHERE type = 'table'";
const VERSION: &str = "SELECT version FROM recency_format";

/// Whether the database holds a store. One that this release must not touch is an error.
pub(super) async fn exists(connection: &mut AnyConnection, postgres: bool) -> Result<bool, Error> {
    let query = if postgres { POSTGRES_TABLES } else { SQLITE_TABLES };
    let tables: Vec<String> = sqlx::query_scalar(query).fetch_all(&mut *connection).await?;
    if tables.is_empty() {
        return Ok(false);
    }
    if !tables.iter().any(|table| table == "recency_format") {
        return Err(Error::Failed("it is another program's database".into()));
    }
    accept(sqlx::query_scalar(VERSION).fetch_one(connection).await?)?;
    Ok(true)
}

fn accept(version: i64) -> Result<(), Error> {
    if version == FORMAT {
        return Ok(());
    }
    Err(Error::Failed(format!(
        "it has format {version}, and this release reads format {FORMAT}; use a newer release of recency"
    )))
}

/// Refuses a file that is not ours to change, before anything is written to it.
pub(super) async fn inspect(location: &Location) -> Result<(), Error> {
    let mut connection = location.connect_to_inspect().await?;
    let found = exists(&mut connection, location.is_postgres()).await;
    connection.close().await?;
    found.map(drop)
}

/// Creates the tables unless they exist. Replicas may do so at once.
pub(super) async fn set_up(lease: &mut Lease) -> Result<(), Error> {
    let postgres = lease.is_postgres();
    if !postgres {
        lease.execute(sqlx::query("PRAGMA journal_mode = WAL")).await?;
    }
    lease.begin().await?;
    if postgres {
        lease.execute(sqlx::query("SET LOCAL lock_timeout = 0")).await?;
        lease.execute(sqlx::query("SELECT pg_advisory_xact_lock(7411)")).await?;
    }
    if lease.rows(sqlx::query(if postgres { POSTGRES_TABLES } else { SQLITE_TABLES })).await?.is_empty() {
        let tables = if postgres { for_postgres(TABLES) } else { TABLES.into() };
        for statement in tables.split_terminator(';') {
            lease.execute(sqlx::query(AssertSqlSafe(statement))).await?;
        }
        lease.execute(sqlx::query("INSERT INTO recency_format VALUES ($1)").bind(FORMAT)).await?;
    }
    check(lease).await?;
    lease.commit().await
}

pub(super) async fn check(lease: &mut Lease) -> Result<(), Error> {
    let row = lease.row(sqlx::query(VERSION)).await?;
    accept(row.ok_or_else(|| Error::Damaged("its format version is missing".into()))?.try_get(0)?)
}

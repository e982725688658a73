//! The tables, the format version that guards them, and the migration from an older format.

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::Error;
use super::connection::Connection;
use super::location::Location;
use super::pool::Lease;
use super::record;

const FORMAT: i64 = 2;

/// The tables of format 1, in SQLite's dialect. A new store creates them and is then migrated, so all stores are alike.
const TABLES: &str = "
    CREATE TABLE recency_format (version BIGINT NOT NULL);
    INSERT INTO recency_format VALUES (1);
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

/// Touches no row: both databases keep a new column's constant default with the table's definition.
///
/// A server of format 1 that is still running begins every request at `recency_memories`. Without that table it can
/// neither write nor take a newer record for a damaged one.
const TO_FORMAT_2: &str = "
    ALTER TABLE recency_memories RENAME TO recency_catalogue;
    ALTER TABLE recency_catalogue ADD COLUMN token BIGINT NOT NULL DEFAULT {token};
    ALTER TABLE recency_catalogue ADD COLUMN last_erasure BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE recency_records ADD COLUMN token BIGINT NOT NULL DEFAULT {token};
    {own};
    UPDATE recency_format SET version = 2;";
const SQLITES_OWN: &str = "CREATE TABLE recency_unfinished (uid TEXT PRIMARY KEY, first_kept BIGINT NOT NULL)";
/// Under logical replication, a table with no key cannot be updated without this.
const POSTGRES_OWN: &str = "ALTER TABLE recency_format REPLICA IDENTITY FULL";

/// The queries for the catalogue and the records of a store of this format, as rows of the present one.
pub(super) fn select_all(format: i64, postgres: bool) -> [String; 2] {
    if format == FORMAT {
        let records = format!("SELECT * FROM recency_records record WHERE {}", record::counts(postgres));
        return ["SELECT * FROM recency_catalogue".into(), records];
    }
    let token = rand::random::<i64>();
    ["recency_memories", "recency_records"]
        .map(|table| format!("SELECT *, CAST({token} AS BIGINT) AS token FROM {table}"))
}

/// A store counts anywhere on the search path, because a new schema can come before it: by default, one with the role's
/// name. Past the first schema it is somebody else's if this role may not write to it, or if the URL set the path.
const POSTGRES_TABLES: &str = "SELECT CAST(relname AS TEXT) FROM pg_class
    WHERE relname = 'recency_format' AND pg_table_is_visible(oid)
        AND (relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
            OR has_table_privilege(oid, 'INSERT')
                AND (SELECT source FROM pg_settings WHERE name = 'search_path') <> 'client')";
const SQLITE_TABLES: &str = "SELECT name FROM sqlite_schema WHERE type = 'table'";
const VERSION: &str = "SELECT version FROM recency_format";

/// The format of the store in this database, if there is one. One that this release must not touch is an error.
pub(super) async fn format(connection: &mut Connection, postgres: bool) -> Result<Option<i64>, Error> {
    let query = if postgres { POSTGRES_TABLES } else { SQLITE_TABLES };
    let tables = connection.all_rows(sqlx::query(query)).await?;
    if tables.is_empty() {
        return Ok(None);
    }
    if !tables.iter().any(|table| table.try_get(0).is_ok_and(|name: String| name == "recency_format")) {
        return Err(Error::Failed("it is another program's database".into()));
    }
    accept(connection.all_rows(sqlx::query(VERSION)).await?.pop()).map(Some)
}

fn accept(version: Option<AnyRow>) -> Result<i64, Error> {
    let format = version.ok_or_else(|| Error::Damaged("its format version is missing".into()))?.try_get(0)?;
    if (1..=FORMAT).contains(&format) {
        return Ok(format);
    }
    Err(Error::Failed(format!(
        "it has format {format}, and this release reads formats up to {FORMAT}; use a newer release of recency"
    )))
}

/// Refuses a file that is not ours to change, before anything is written to it.
pub(super) async fn inspect(location: &Location) -> Result<(), Error> {
    let mut connection = location.connect_to_inspect().await?;
    let found = format(&mut connection, location.is_postgres()).await;
    connection.close().await?;
    found.map(drop)
}

/// Creates the tables or migrates them, in one transaction. Replicas may do so at once.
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
        run(lease, &if postgres { for_postgres(TABLES) } else { TABLES.into() }).await?;
    }
    if stored_format(lease).await? < FORMAT {
        migrate(lease).await?;
    }
    lease.commit().await
}

async fn migrate(lease: &mut Lease) -> Result<(), Error> {
    if lease.is_postgres() {
        // Requests to the older servers queue behind this wait, so it must end.
        run(lease, "SET LOCAL lock_timeout = '5s'").await?;
    }
    let own = if lease.is_postgres() { POSTGRES_OWN } else { SQLITES_OWN };
    // Drawn anew, since a database that is put back to format 1 may take another course before it is migrated again.
    let token = rand::random::<i64>().to_string();
    run(lease, &TO_FORMAT_2.replace("{token}", &token).replace("{own}", own)).await.map_err(|error| {
        let cause = match error {
            Error::Conflict => "a backup or a long transaction is using its tables; start again when that ends".into(),
            error => error.to_string(),
        };
        Error::Failed(format!("it was not migrated to format {FORMAT}, and is unchanged: {cause}"))
    })
}

async fn run(lease: &mut Lease, statements: &str) -> Result<(), Error> {
    for statement in statements.split_terminator(';') {
        lease.execute(sqlx::query(AssertSqlSafe(statement))).await?;
    }
    Ok(())
}

async fn stored_format(lease: &mut Lease) -> Result<i64, Error> {
    accept(lease.row(sqlx::query(VERSION)).await?)
}

pub(super) async fn check(lease: &mut Lease) -> Result<(), Error> {
    let read_only = sqlx::query("SELECT 1 WHERE current_setting('transaction_read_only') = 'on'");
    if lease.is_postgres() && lease.row(read_only).await?.is_some() {
        return Err(Error::Failed("the database is read-only".into()));
    }
    match stored_format(lease).await? {
        FORMAT => Ok(()),
        older => Err(Error::Failed(format!("it was put back to format {older}; restart this server to migrate it"))),
    }
}

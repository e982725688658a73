//! A store of format 1 becomes one of format 2 at start-up, whole or not at all.

use std::process::Stdio;

use futures_util::future::join_all;
use sqlx::{AssertSqlSafe, Connection, Row};

use super::fixtures::{assert_opens_whole, recorded_store};
use super::*;
use crate::stores;
use crate::support::{eventually, serve};

/// As release 0.1.0 made them.
const POSTGRES_TABLES: &str = r#"
    CREATE TABLE recency_format (version BIGINT NOT NULL);
    CREATE TABLE recency_memories (
        name TEXT COLLATE "C" PRIMARY KEY, uid TEXT NOT NULL, revision BIGINT NOT NULL, expires_at BIGINT,
        items BIGINT NOT NULL, checksum BIGINT NOT NULL, settings BYTEA NOT NULL);
    CREATE INDEX recency_expiry ON recency_memories (expires_at) WHERE expires_at IS NOT NULL;
    CREATE TABLE recency_records (
        uid TEXT COLLATE "C" NOT NULL, revision BIGINT NOT NULL, start BIGINT NOT NULL, size BIGINT NOT NULL,
        whole BIGINT NOT NULL, checksum BIGINT NOT NULL, padding BYTEA NOT NULL, bytes BYTEA NOT NULL,
        PRIMARY KEY (uid, revision, start));
    CREATE TABLE recency_receipts (
        id BYTEA PRIMARY KEY, written_at BIGINT NOT NULL, proof BYTEA NOT NULL, reply BYTEA NOT NULL);
    CREATE INDEX recency_receipt_age ON recency_receipts (written_at);
    ALTER TABLE recency_records ALTER bytes SET STORAGE EXTERNAL;"#;

/// Prints the rows of a SQLite store as statements for PostgreSQL.
const DUMP: &str = r"
    SELECT printf('INSERT INTO recency_format VALUES (%d);', version) FROM recency_format
    UNION ALL SELECT printf('INSERT INTO recency_memories VALUES (%Q, %Q, %d, %s, %d, %d, ''\x%s'');',
        name, uid, revision, quote(expires_at), items, checksum, hex(settings)) FROM recency_memories
    UNION ALL SELECT printf('INSERT INTO recency_records VALUES (%Q, %d, %d, %d, %d, %d, '''', ''\x%s'');',
        uid, revision, start, size, whole, checksum, hex(bytes)) FROM recency_records
    UNION ALL SELECT printf('INSERT INTO recency_receipts VALUES (''\x%s'', %d, ''\x%s'', ''\x%s'');',
        hex(id), written_at, hex(proof), hex(reply)) FROM recency_receipts";

/// The recorded store of format 1, in the kind of database that the suite is running against.
async fn old_store() -> TestStore {
    let (file, store) = (recorded_store(1), stores::fresh());
    if !store.is_shared() {
        return file;
    }
    let inserts: Vec<String> = sqlx::query_scalar(DUMP).fetch_all(&mut file.connect().await).await.unwrap();
    store.sql(&(POSTGRES_TABLES.to_owned() + &inserts.concat()));
    store
}

fn checksums(store: &TestStore) -> Vec<i64> {
    store.sql("SELECT checksum FROM recency_records ORDER BY uid, revision, start")
}

async fn assert_format_1(store: &TestStore) {
    assert_eq!(store.sql("SELECT version FROM recency_format"), [1]);
    let mut connection = store.connect().await;
    for (rows, columns) in [("SELECT * FROM recency_memories", 7), ("SELECT * FROM recency_records", 8)] {
        assert_eq!(sqlx::query(rows).fetch_all(&mut connection).await.unwrap()[0].len(), columns);
    }
    connection.close().await.unwrap();
}

#[tokio::test]
async fn replicas_that_start_at_once_migrate_once_and_rewrite_no_record() {
    let store = old_store().await;
    let before = checksums(&store);
    let replicas = join_all((0..if store.is_shared() { 6 } else { 1 }).map(|_| open(&store))).await;
    join_all(replicas.iter().map(Registry::close)).await;
    assert_eq!((store.sql("SELECT version FROM recency_format"), checksums(&store)), (vec![2], before));
    assert_opens_whole(&store, 1).await;
}

#[tokio::test]
async fn a_migration_that_fails_at_its_last_step_changes_nothing() {
    let store = old_store().await;
    let (obstacle, removal) = if store.is_shared() {
        (
            "ALTER TABLE recency_format ADD CONSTRAINT no CHECK (version = 1)",
            "ALTER TABLE recency_format DROP CONSTRAINT no",
        )
    } else {
        ("CREATE TRIGGER no BEFORE UPDATE ON recency_format BEGIN SELECT raise(FAIL, 'no'); END", "DROP TRIGGER no")
    };
    store.sql(obstacle);
    let refusal = Registry::open(options(&store)).await.map(drop).unwrap_err().to_string();
    assert!(refusal.contains("not migrated to format 2"), "{refusal}");
    assert_format_1(&store).await;
    store.sql(removal);
    assert_opens_whole(&store, 1).await;
}

#[tokio::test]
async fn a_server_that_is_killed_at_the_last_step_changes_nothing() {
    let store = old_store().await;
    let mut other = store.connect().await;
    // PostgreSQL waits for a locked row. SQLite has one writer, so there a trigger keeps the step from ending: its
    // rows spill into the log, and the changed tables with them.
    let obstacle = if store.is_shared() {
        "BEGIN; SELECT * FROM recency_format FOR UPDATE"
    } else {
        "CREATE TABLE filler (bytes);
         CREATE TRIGGER endless AFTER UPDATE ON recency_format BEGIN
             INSERT INTO filler VALUES (randomblob(8000000));
             SELECT count(*) FROM (WITH RECURSIVE up (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up) SELECT n FROM up);
         END"
    };
    sqlx::raw_sql(obstacle).execute(&mut other).await.unwrap();
    let mut server = serve(store.url(), &[]).stdout(Stdio::null()).spawn().unwrap();
    let waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'recency_format'::regclass AND NOT granted";
    let spilled = || store.files().iter().any(|file| file.metadata().is_ok_and(|file| file.len() > 4_000_000));
    eventually("the last step", async || {
        if store.is_shared() { store.sql(waiting) == [1] } else { spilled() }.then_some(())
    })
    .await;
    server.kill().unwrap();
    server.wait().unwrap();

    let removal = if store.is_shared() { "ROLLBACK" } else { "DROP TRIGGER endless" };
    sqlx::raw_sql(removal).execute(&mut other).await.unwrap();
    other.close().await.unwrap();
    assert_format_1(&store).await;
    assert_opens_whole(&store, 1).await;
}

#[tokio::test]
async fn a_server_of_format_1_that_is_still_running_can_neither_read_nor_write() {
    let store = old_store().await;
    // How its reads and each sort of its writes begin. They are prepared before the migration, as its own are.
    let statements = [
        "SELECT uid, revision, expires_at FROM recency_memories WHERE name = 'kosko'",
        "INSERT INTO recency_memories VALUES ('new', 'uid', 0, NULL, 0, 0, '') ON CONFLICT DO NOTHING",
        "UPDATE recency_memories SET revision = revision + 1 WHERE name = 'new'",
        "DELETE FROM recency_memories WHERE name = 'new'",
    ];
    let mut old = store.connect().await;
    for statement in statements {
        sqlx::query(AssertSqlSafe(statement)).execute(&mut old).await.unwrap();
    }
    open(&store).await.close().await;
    for statement in statements {
        assert!(sqlx::query(AssertSqlSafe(statement)).execute(&mut old).await.is_err(), "{statement}");
    }
}

#[tokio::test]
async fn copying_reads_format_1_and_leaves_it_as_it_is() {
    let (source, backup, target) = (old_store().await, stores::sqlite(), stores::fresh());
    let contents = || (checksums(&source), (!source.is_shared()).then(|| std::fs::read(source.path()).unwrap()));
    let before = contents();
    copies::run(&["backup", backup.url(), "--store", source.url()]).await.unwrap();
    copies::run(&["migrate", "--from", source.url(), "--to", target.url()]).await.unwrap();
    assert!(contents() == before);
    assert_format_1(&source).await;
    assert_opens_whole(&backup, 1).await;
    assert_opens_whole(&target, 1).await;
}

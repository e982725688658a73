//! Empty stores for tests: SQLite files, or schemas in the database at `RECENCY_TEST_POSTGRES`,
//! which should be one to throw away.

use std::path::{Path, PathBuf};

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};
use tempfile::TempDir;

pub struct TestStore {
    url: String,
    directory: Option<TempDir>,
}

/// A store of the kind that the suite is running against.
pub fn fresh() -> TestStore {
    let Ok(server) = std::env::var("RECENCY_TEST_POSTGRES") else { return sqlite() };
    let schema = format!("test_{}", uuid::Uuid::new_v4().simple());
    let separator = if server.contains('?') { '&' } else { '?' };
    let url = format!("{server}{separator}options=-csearch_path%3D{schema}");
    let store = TestStore { url, directory: None };
    store.sql(&format!("CREATE SCHEMA {schema}"));
    store
}

pub fn sqlite() -> TestStore {
    let directory = TempDir::new().unwrap();
    let url = directory.path().join("recency.db").to_str().unwrap().into();
    TestStore { url, directory: Some(directory) }
}

impl TestStore {
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn is_shared(&self) -> bool {
        self.directory.is_none()
    }

    /// A SQLite store's file and those beside it.
    pub fn files(&self) -> Vec<PathBuf> {
        let directory = self.directory.as_ref().expect("a SQLite store");
        directory.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.url)
    }

    /// A connection behind the server's back.
    pub async fn connect(&self) -> AnyConnection {
        sqlx::any::install_default_drivers();
        let url = if self.is_shared() { self.url.clone() } else { format!("sqlite:{}?mode=rwc", self.url) };
        AnyConnection::connect(&url).await.unwrap()
    }

    /// Runs SQL on a connection of its own. Returns the first column, which must hold integers.
    pub fn sql(&self, sql: &str) -> Vec<i64> {
        let run = async {
            let mut connection = self.connect().await;
            let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap();
            connection.close().await.unwrap();
            rows.iter().map(|row| row.get(0)).collect()
        };
        // On a thread of its own, so that it can be called inside and outside a runtime.
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::scope(|scope| scope.spawn(|| runtime().block_on(run)).join().unwrap())
    }
}

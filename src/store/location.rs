//! Where a store is, and how a connection to it is made.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Row};

use super::{Error, OpenError};

/// The page size is fixed because `record::padding` depends on it. Compaction keeps reusing the same
/// pages, so a longer log between checkpoints has each of them copied to the file less often.
const SQLITE_SESSION: &str = "
    PRAGMA page_size = 4096;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = 67108864;
    PRAGMA busy_timeout = 2000";

/// The timeouts free the rows that a vanished replica had locked.
const POSTGRES_SESSION: &str = "
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '2s';
    SET idle_in_transaction_session_timeout = '5s';
    SET client_min_messages = error;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[cfg(unix)]
const OWNER_ONLY: u32 = 0o600;

#[derive(Clone)]
pub(super) enum Location {
    Ram,
    File(PathBuf),
    Postgres(Box<AnyConnectOptions>),
}

impl Location {
    pub fn parse(store: &str) -> Result<Self, OpenError> {
        let refuse = |store: String, reason: String| OpenError { store, reason: Error::Failed(reason) };
        let accepted = "give the path of a SQLite file, `:memory:` or a postgres:// URL";
        match store.split_once("://") {
            Some(("postgres" | "postgresql", _)) => match store.parse() {
                Ok(options) => Ok(Self::Postgres(Box::new(options))),
                Err(error) => Err(refuse(
                    "postgres://…".into(),
                    format!("{error}; percent-encode any of @ / : ? # in the password"),
                )),
            },
            Some((scheme, _)) => Err(refuse(format!("{scheme}://…"), accepted.into())),
            None if store.is_empty() => Err(refuse("\"\"".into(), accepted.into())),
            None if store == ":memory:" => Ok(Self::Ram),
            None => Ok(Self::File(store.into())),
        }
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// Names the store for logs and messages, without credentials.
    pub fn describe(&self) -> String {
        match self {
            Self::Ram => ":memory:".into(),
            Self::File(path) => path.display().to_string(),
            Self::Postgres(options) => {
                let url = &options.database_url;
                let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
                format!("postgres://{}{port}{}", url.host_str().unwrap_or_default(), url.path())
            }
        }
    }

    pub fn refuse(&self, reason: Error) -> OpenError {
        OpenError { store: self.describe(), reason }
    }

    /// Makes sure that the file exists and that no other server has it. The claim lasts as long as the result.
    pub fn claim(&self) -> Result<Option<File>, Error> {
        let Self::File(path) = self else { return Ok(None) };
        // Closing any handle to a file drops the POSIX locks that SQLite holds on it in this
        // process. So an existing file is never opened here, and the claim is a file of its own.
        match path.metadata() {
            Err(_) => drop(open_private(path)?),
            Ok(found) if !found.is_file() => {
                return Err(Error::Failed("it is a directory or a device; name a file".into()));
            }
            #[cfg(unix)]
            Ok(found) if found.len() == 0 => {
                std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(OWNER_ONLY))?;
            }
            Ok(_) => {}
        }
        let claim = open_private(&beside(&path.canonicalize()?, "-lock"))?;
        match claim.try_lock() {
            Ok(()) => Ok(Some(claim)),
            Err(TryLockError::Error(error)) => Err(error.into()),
            Err(TryLockError::WouldBlock) => {
                Err(Error::Failed("it is in use by another server; stop that one, or share a PostgreSQL store".into()))
            }
        }
    }

    pub async fn connect(&self) -> Result<AnyConnection, Error> {
        self.connect_as("rw").await
    }

    /// A connection that leaves the files as it finds them.
    pub async fn connect_to_inspect(&self) -> Result<AnyConnection, Error> {
        // On closing, a writable connection folds in a log that it found, and a read-only one
        // leaves behind a log that it made.
        let has_log = matches!(self, Self::File(path) if beside(path, "-wal").exists());
        self.connect_as(if has_log { "ro" } else { "rw" }).await
    }

    async fn connect_as(&self, sqlite_mode: &str) -> Result<AnyConnection, Error> {
        sqlx::any::install_default_drivers();
        let (options, session) = match self {
            Self::Ram => ("sqlite::memory:".parse()?, SQLITE_SESSION),
            Self::File(path) => {
                let path = path.canonicalize()?;
                let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
                (format!("sqlite:{path}?mode={sqlite_mode}").parse()?, SQLITE_SESSION)
            }
            Self::Postgres(options) => (AnyConnectOptions::clone(options), POSTGRES_SESSION),
        };
        let mut connection = options.disable_statement_logging().connect().await?;
        sqlx::raw_sql(session).execute(&mut connection).await?;
        if self.is_postgres() {
            let standby = sqlx::query("SELECT pg_is_in_recovery()").fetch_one(&mut connection).await?;
            if standby.try_get(0)? {
                return Err(Error::Failed("the database is a standby, whose answers may be stale".into()));
            }
        }
        Ok(connection)
    }
}

pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// SQLite gives its log the permissions of the file.
fn open_private(path: &Path) -> std::io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, OWNER_ONLY);
    options.write(true).create(true).truncate(false).open(path)
}

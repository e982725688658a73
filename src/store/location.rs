//! Where a store is, and how a connection to it is made.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};

use sqlx::Row;
use sqlx::sqlite::SqliteConnectOptions;

use super::connection::Connection;
use super::postgres_url::{PostgresUrl, replaces_system_authorities};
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

/// The timeouts free the rows that a vanished replica had locked. A load or a backup is one long statement, so a role's
/// limits on those are lifted.
const POSTGRES_SESSION: &str = "
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '2s';
    SET idle_in_transaction_session_timeout = '5s';
    SET client_min_messages = error;
    SELECT set_config(name, '0', false) FROM unnest(ARRAY['statement_timeout', 'transaction_timeout']) AS name
        WHERE current_setting(name, true) IS NOT NULL;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[cfg(unix)]
const OWNER_ONLY: u32 = 0o600;

#[derive(Clone)]
pub(super) enum Location {
    Ram,
    File(PathBuf),
    Postgres(Box<PostgresUrl>),
}

impl Location {
    pub fn parse(store: &str) -> Result<Self, OpenError> {
        let refuse = |store: String, reason: String| OpenError { store, reason: Error::Failed(reason) };
        let accepted = "give the path of a SQLite file, `:memory:` or a postgres:// URL";
        match store.split_once("://") {
            Some(("postgres" | "postgresql", _)) => match PostgresUrl::parse(store) {
                Ok(url) => Ok(Self::Postgres(Box::new(url))),
                Err(reason) => Err(refuse("postgres://…".into(), reason)),
            },
            _ if may_hold_a_password(store) => {
                let reason = "it looks like a database's address, but is no postgres:// URL; write it as \
                    postgres://USER@HOST:PORT/DATABASE, or if it is a file, start it with ./";
                Err(refuse("that was given".into(), reason.into()))
            }
            Some(_) => Err(refuse("that was given".into(), accepted.into())),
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
            Self::Postgres(url) => url.description.clone(),
        }
    }

    /// Whether a file's disk is known to have this much free.
    pub fn has_room_for(&self, bytes: u64) -> bool {
        let Self::File(path) = self else { return true };
        fs4::available_space(path).is_ok_and(|free| free >= bytes)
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

    pub async fn connect(&self) -> Result<Connection, Error> {
        self.connect_as(false).await
    }

    /// A connection that leaves the files as it finds them.
    pub async fn connect_to_inspect(&self) -> Result<Connection, Error> {
        // On closing, a writable connection folds in a log that it found, and a read-only one
        // leaves behind a log that it made.
        let has_log = matches!(self, Self::File(path) if beside(path, "-wal").exists());
        self.connect_as(has_log).await
    }

    async fn connect_as(&self, is_read_only: bool) -> Result<Connection, Error> {
        let options = match self {
            Self::Ram => "sqlite::memory:".parse()?,
            Self::File(path) => SqliteConnectOptions::new().filename(path.canonicalize()?).read_only(is_read_only),
            Self::Postgres(url) => return connect_to_primary(url).await,
        };
        let mut connection = Connection::open(options).await?;
        connection.execute(sqlx::raw_sql(SQLITE_SESSION)).await?;
        Ok(connection)
    }
}

async fn connect_to_primary(url: &PostgresUrl) -> Result<Connection, Error> {
    if let Some(file) = url.authorities.as_deref().filter(|file| !replaces_system_authorities(file)) {
        return Err(Error::Failed(format!(
            "other authorities would be trusted beside {file:?}; set SSL_CERT_FILE to that path, and unset SSL_CERT_DIR"
        )));
    }
    let mut connection = Connection::open(url.options.clone()).await?;
    connection.execute(sqlx::raw_sql(POSTGRES_SESSION)).await?;
    for standby in connection.all_rows(sqlx::query("SELECT pg_is_in_recovery()")).await? {
        if standby.try_get(0)? {
            return Err(Error::Failed("the database is a standby, whose answers may be stale".into()));
        }
    }
    Ok(connection)
}

/// Whether this is a list of settings such as `host=db password=…`, or a mistyped URL with `user:password@` in it.
pub(super) fn may_hold_a_password(store: &str) -> bool {
    const KEYS: [&str; 9] = ["host", "hostaddr", "server", "port", "dbname", "database", "user", "service", "sslmode"];
    let store = store.to_lowercase();
    let ends_in_key = |before: &str| {
        let key = before.trim_end().rsplit([' ', '\t', '\n', ';', '?', '&', '"', '\'']).next().unwrap_or_default();
        KEYS.contains(&key) || key.ends_with("password") || key.ends_with("pwd")
    };
    // What comes before the colon is no user if it is a folder or a Windows drive.
    let is_user =
        |(user, rest): (&str, &str)| !user.contains('/') && (user.len() > 1 || !rest.starts_with(['/', '\\']));
    let has_credentials = store.rsplit_once('@').is_some_and(|(before, _)| before.split_once(':').is_some_and(is_user));
    !store.starts_with(['.', '/']) && (has_credentials || store.rsplit('=').skip(1).any(ends_in_key))
}

/// The file of the only authorities that this store's server may be signed by.
#[cfg(all(unix, feature = "cli"))]
pub(crate) fn authorities(store: &str) -> Option<PathBuf> {
    if let Ok(Location::Postgres(url)) = Location::parse(store) { url.authorities } else { None }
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

//! Copies a store as it is at one instant, while servers go on using it.

use std::path::Path;

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Row};

use super::connection::Connection;
use super::location::{Location, beside, may_hold_a_password};
use super::record::Chunk;
use super::{Entry, Error, Head, OpenError, Receipt, Record, Store, schema};

/// Whether a memory's records can be loaded and lead to its head.
type Loads = fn(Vec<Record>, &Head) -> bool;

/// What a copy holds.
#[derive(Debug)]
pub struct Copied {
    /// Names the copy, without credentials.
    pub target: String,
    pub memories: u64,
    /// Memories that cannot be loaded. They are copied as they are.
    pub damaged: Vec<String>,
}

pub async fn backup(store: &str, file: &Path, loads: Loads) -> Result<Copied, OpenError> {
    if may_hold_a_password(&file.to_string_lossy()) {
        let reason = "a backup goes to a file; name the source with --store, or start the file's name with ./";
        return Err(OpenError { store: "that was given".into(), reason: Error::Failed(reason.into()) });
    }
    let refuse = |reason| Location::File(file.into()).refuse(reason);
    if file.exists() || beside(file, "-wal").exists() {
        return Err(refuse(Error::Failed("it exists already, or its log does; name a new file".into())));
    }
    let partial = beside(file, &format!(".{}.partial", std::process::id()));
    let copied = copy(&Location::parse(store)?, &Location::File(partial.clone()), loads, &refuse).await;
    let copied = copied.and_then(|copied| {
        publish(&partial, file).map_err(refuse)?;
        Ok(Copied { target: file.display().to_string(), ..copied })
    });
    for suffix in ["", "-wal", "-shm", "-lock"] {
        let _ = std::fs::remove_file(beside(&partial, suffix));
    }
    copied
}

fn publish(partial: &Path, file: &Path) -> Result<(), Error> {
    // SQLite removes the log once all of it is in the file.
    if beside(partial, "-wal").exists() {
        return Err(Error::Failed("it could not be written in full; is the disk full?".into()));
    }
    std::fs::rename(partial, file)?;
    #[cfg(unix)]
    if let Some(directory) = file.canonicalize()?.parent() {
        std::fs::File::open(directory)?.sync_all()?;
    }
    Ok(())
}

pub async fn migrate(from: &str, to: &str, loads: Loads) -> Result<Copied, OpenError> {
    let (from, to) = (Location::parse(from)?, Location::parse(to)?);
    if let Location::Ram = to {
        return Err(to.refuse(Error::Failed("a copy there would be gone at once".into())));
    }
    if matches!((&from, &to), (Location::Postgres(from), Location::Postgres(to)) if !from.can_be_used_beside(to)) {
        let reason = "the two stores have different sslrootcert; name one file for both, or migrate from a backup";
        return Err(to.refuse(Error::Failed(reason.into())));
    }
    // A running server would go on to acknowledge writes that the copy lacks.
    let _claim = match &from {
        Location::File(path) if path.exists() => from.claim().map_err(|reason| from.refuse(reason))?,
        _ => None,
    };
    copy(&from, &to, loads, &|reason| to.refuse(reason)).await
}

enum Fault {
    Source(Error),
    Target(Error),
}

impl From<sqlx::Error> for Fault {
    fn from(error: sqlx::Error) -> Self {
        Self::Source(error.into())
    }
}

async fn copy(
    from: &Location,
    to: &Location,
    loads: Loads,
    refuse_target: &(impl Fn(Error) -> OpenError + Sync),
) -> Result<Copied, OpenError> {
    let (mut source, format) = begin_reading(from).await.map_err(|reason| from.refuse(reason))?;
    let target = Store::open_at(to).await.map_err(refuse_target)?;
    let entries = transfer(&mut source, schema::select_all(format, from.is_postgres()), &target).await;
    let _ = source.close().await;
    let copied = match entries {
        Ok(entries) => check(entries, &target, loads).await.map_err(Fault::Target),
        Err(fault) => Err(fault),
    };
    target.close().await;
    copied.map_err(|fault| match fault {
        Fault::Source(reason) => from.refuse(reason),
        Fault::Target(reason) => refuse_target(reason),
    })
}

/// Also gives the store's format: an older one is read as it is, and not migrated.
async fn begin_reading(location: &Location) -> Result<(Connection, i64), Error> {
    let postgres = location.is_postgres();
    let mut connection = location.connect_to_inspect().await?;
    let begin = if postgres {
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"
    } else {
        "BEGIN"
    };
    connection.execute(sqlx::raw_sql(begin)).await?;
    let format = schema::format(&mut connection, postgres).await?;
    Ok((connection, format.ok_or_else(|| Error::Failed("it holds no memories: no server has used it".into()))?))
}

/// Returns the catalogue of what it copied.
async fn transfer(
    source: &mut Connection,
    [catalogue, records]: [String; 2],
    target: &Store,
) -> Result<Vec<Entry>, Fault> {
    let mut lease = target.writer.begin().await.map_err(Fault::Target)?;
    let (mut entries, mut rows) = (Vec::new(), source.rows(sqlx::query(AssertSqlSafe(catalogue))));
    while let Some(row) = rows.try_next().await? {
        let entry = Entry::from_row(&row).map_err(Fault::Source)?;
        if lease.execute(entry.insert()).await.map_err(Fault::Target)? == 0 {
            let taken = format!("it has a memory named {:?} already; nothing was copied", entry.name);
            return Err(Fault::Target(Error::Failed(taken)));
        }
        entries.push(entry);
    }
    drop(rows);
    let mut rows = source.rows(sqlx::query(AssertSqlSafe(records)));
    while let Some(row) = rows.try_next().await? {
        let chunk = Chunk::from_row(&row).map_err(Fault::Source)?;
        Chunk::insert(&mut lease, vec![chunk]).await.map_err(Fault::Target)?;
    }
    drop(rows);
    let mut rows = source.rows(sqlx::query("SELECT * FROM recency_receipts"));
    while let Some(row) = rows.try_next().await? {
        let receipt = Receipt::from_row(&row).map_err(Fault::Source)?;
        match Receipt::insert(&mut lease, vec![(receipt, row.try_get("written_at")?)]).await {
            Ok(()) | Err(Error::Conflict) => {}
            Err(error) => return Err(Fault::Target(error)),
        }
    }
    lease.commit().await.map_err(Fault::Target)?;
    Ok(entries)
}

/// Loads each memory from the copy, since records can pass their checksums and still not follow from each other.
async fn check(entries: Vec<Entry>, copy: &Store, loads: Loads) -> Result<Copied, Error> {
    let mut copied = Copied { target: copy.describe().into(), memories: entries.len() as u64, damaged: Vec::new() };
    for entry in entries {
        let is_sound = match copy.records(&entry.head.uid, None).await {
            Ok(records) => entry.settings().is_ok() && loads(records, &entry.head),
            Err(Error::Damaged(_)) => false,
            Err(error) => return Err(Error::Failed(format!("it was written, but cannot be read back: {error}"))),
        };
        // A server on the target may have changed or removed the memory meanwhile.
        if !is_sound && copy.head(&entry.name).await?.is_some_and(|head| head == entry.head) {
            copied.damaged.push(entry.name);
        }
    }
    Ok(copied)
}

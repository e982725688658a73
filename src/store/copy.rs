//! Copies a store as it is at one instant, while servers go on using it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use futures_util::TryStreamExt;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};

use super::location::{Location, beside};
use super::pool::Lease;
use super::record::Chunk;
use super::{Entry, Error, OpenError, Receipt, Store, schema};

/// What a copy holds.
#[derive(Debug)]
pub struct Copied {
    /// Names the copy, without credentials.
    pub target: String,
    pub memories: u64,
    /// Memories that fail a checksum. They are copied as they are.
    pub damaged: Vec<String>,
}

/// Copies a store of either kind to a new SQLite file, which appears only once it is complete.
pub async fn backup(store: &str, file: &Path) -> Result<Copied, OpenError> {
    let refuse = |reason| Location::File(file.into()).refuse(reason);
    if file.exists() || beside(file, "-wal").exists() {
        return Err(refuse(Error::Failed("it exists already, or its log does; name a new file".into())));
    }
    let partial = beside(file, &format!(".{}.partial", std::process::id()));
    let copied = copy(&Location::parse(store)?, &Location::File(partial.clone()), &refuse).await;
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

/// Adds every memory of one store to another: all of them, or none if a name is taken.
pub async fn migrate(from: &str, to: &str) -> Result<Copied, OpenError> {
    let (from, to) = (Location::parse(from)?, Location::parse(to)?);
    if let Location::Ram = to {
        return Err(to.refuse(Error::Failed("a copy there would be gone at once".into())));
    }
    // A running server would go on to acknowledge writes that the copy lacks.
    let _claim = match &from {
        Location::File(path) if path.exists() => from.claim().map_err(|reason| from.refuse(reason))?,
        _ => None,
    };
    copy(&from, &to, &|reason| to.refuse(reason)).await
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
    refuse_target: &(impl Fn(Error) -> OpenError + Sync),
) -> Result<Copied, OpenError> {
    let (mut source, format) = begin_reading(from).await.map_err(|reason| from.refuse(reason))?;
    let target = Store::open_at(to).await.map_err(refuse_target)?;
    let copied = transfer(&mut source, format, &target).await;
    let _ = source.close().await;
    target.close().await;
    copied.map_err(|fault| match fault {
        Fault::Source(reason) => from.refuse(reason),
        Fault::Target(reason) => refuse_target(reason),
    })
}

/// Also gives the store's format: an older one is read as it is, and not migrated.
async fn begin_reading(location: &Location) -> Result<(AnyConnection, i64), Error> {
    let postgres = location.is_postgres();
    let mut connection = location.connect_to_inspect().await?;
    let begin = if postgres {
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"
    } else {
        "BEGIN"
    };
    sqlx::raw_sql(begin).execute(&mut connection).await?;
    let format = schema::format(&mut connection, postgres).await?;
    Ok((connection, format.ok_or_else(|| Error::Failed("it holds no memories: no server has used it".into()))?))
}

async fn transfer(source: &mut AnyConnection, format: i64, target: &Store) -> Result<Copied, Fault> {
    let [entries, records] = schema::select_all(format);
    let mut lease = target.writer.pool.take().await.map_err(Fault::Target)?;
    lease.begin().await.map_err(Fault::Target)?;
    let mut names = HashMap::new();
    let mut copied = Copied { target: target.describe().into(), memories: 0, damaged: Vec::new() };
    let mut entries = sqlx::query(AssertSqlSafe(entries)).fetch(&mut *source);
    while let Some(row) = entries.try_next().await? {
        let entry = Entry::from_row(&row).map_err(Fault::Source)?;
        if lease.execute(entry.insert()).await.map_err(Fault::Target)? == 0 {
            let taken = format!("it has a memory named {:?} already; nothing was copied", entry.name);
            return Err(Fault::Target(Error::Failed(taken)));
        }
        copied.memories += 1;
        if entry.settings().is_ok() {
            names.insert(entry.head.uid, entry.name);
        } else {
            copied.damaged.push(entry.name);
        }
    }
    drop(entries);
    copied.damaged.extend(copy_records(source, records, &mut lease).await?.iter().filter_map(|uid| names.remove(uid)));
    let mut receipts = sqlx::query("SELECT * FROM recency_receipts").fetch(source);
    while let Some(row) = receipts.try_next().await? {
        let receipt = Receipt::from_row(&row).map_err(Fault::Source)?;
        match Receipt::insert(&mut lease, vec![(receipt, row.try_get("written_at")?)]).await {
            Ok(()) | Err(Error::Conflict) => {}
            Err(error) => return Err(Fault::Target(error)),
        }
    }
    lease.commit().await.map_err(Fault::Target)?;
    Ok(copied)
}

/// Returns the uids of the memories with a damaged record.
async fn copy_records(
    source: &mut AnyConnection,
    select: String,
    target: &mut Lease,
) -> Result<HashSet<String>, Fault> {
    let mut damaged = HashSet::new();
    let mut rows = sqlx::query(AssertSqlSafe(select)).fetch(source);
    while let Some(row) = rows.try_next().await? {
        let chunk = Chunk::from_row(&row).map_err(Fault::Source)?;
        if !chunk.is_intact() {
            damaged.insert(chunk.uid.clone());
        }
        Chunk::insert(target, vec![chunk]).await.map_err(Fault::Target)?;
    }
    Ok(damaged)
}

//! Large writes to SQLite, in pieces. It has one writer, so one large transaction would stall all other memories.
//!
//! A record counts only once its first chunk is there. So the other chunks are written beforehand, a piece at a time,
//! and the commit itself adds the first. The records that it replaces are likewise only ruled out, and deleted later.
//! Meanwhile the memory has a row in `recency_unfinished`, and its rows that do not count are *leftovers*.

use std::collections::HashSet;
use std::sync::Mutex;

use sqlx::{AssertSqlSafe, Row};

use super::locks::Locks;
use super::record::{self, Chunk, IS_LEFTOVER};
use super::{Commit, Error, Store, commit};

/// The most bytes that one commit writes or deletes by itself.
const MOST_AT_ONCE: usize = 16 << 20;
const PIECE: usize = 2 << 20;
/// A row takes at least this much of the file.
const SHORTEST_ROW: usize = 4608;

/// The memories that may have leftovers, by uid.
#[derive(Default)]
pub(super) struct Unfinished {
    uids: Mutex<HashSet<String>>,
    /// Held to write a memory's pieces or to delete its leftovers, since those look alike.
    locks: Locks,
}

impl Store {
    /// Deletes what an earlier server left, as far as that can be done now. It may be of an erasure.
    pub(super) async fn finish_unfinished(&self) -> Result<(), Error> {
        for row in self.readers.take().await?.rows(sqlx::query("SELECT uid FROM recency_unfinished")).await? {
            self.unfinished.uids.lock().unwrap().insert(row.try_get(0)?);
        }
        self.delete_all_leftovers().await;
        Ok(())
    }

    fn may_have_leftovers(&self, uid: &str) -> bool {
        self.unfinished.uids.lock().unwrap().contains(uid)
    }

    pub(super) async fn commit_to_sqlite(&self, commit: Commit<'_>) -> Result<(), Error> {
        // A leftover can have the key of any chunk but a record's first.
        let is_small =
            commit.len() <= record::CHUNK || commit.len() <= MOST_AT_ONCE && !self.may_have_leftovers(&commit.head.uid);
        if is_small && !commit.replaces_records() && !commit.erases() {
            return self.commit_at_once(commit, None).await;
        }
        let uid = commit.head.uid.clone();
        let _lock = self.unfinished.locks.lock(&uid).await;
        self.delete_leftovers(&uid).await?;
        let replaced = if commit.replaces_records() { self.record_bytes(&uid, None).await? } else { 0 };
        // Pieces that filled the disk would leave no room to delete them, whereas one transaction just rolls back.
        let fits = || self.writer.pool.location.has_room_for(2 * commit.len() as u64);
        if commit.len().max(replaced as usize) <= MOST_AT_ONCE || !fits() {
            return self.commit_at_once(commit, None).await;
        }
        let committed = self.commit_in_pieces(&commit).await;
        match committed {
            Ok(()) if commit.erases() => self.delete_leftovers(&uid).await,
            Ok(()) if commit.replaces_records() => Ok(()),
            _ => {
                // If this fails, it is tried again later.
                let _ = self.delete_leftovers(&uid).await;
                committed
            }
        }
    }

    async fn commit_in_pieces(&self, commit: &Commit<'_>) -> Result<(), Error> {
        // The pieces of a commit that an erasure has overtaken would put the erased bytes back in the file.
        let mut lease = self.writer.begin().await?;
        let claimed = commit::claim(&mut lease, commit).await;
        lease.roll_back().await;
        claimed?;
        let uid = commit.head.uid.as_str();
        self.unfinished.uids.lock().unwrap().insert(uid.into());
        lease.execute(sqlx::query("INSERT INTO recency_unfinished VALUES ($1, 0)").bind(uid)).await?;
        drop(lease);

        // A compaction's first chunks have the keys of the change that it replaces, so they too wait for the commit.
        let taken = sqlx::query("SELECT size FROM recency_records WHERE uid = $1 AND revision = $2 AND start = 0");
        let taken = taken.bind(uid).bind(commit.head.revision.number.cast_signed());
        let taken: Option<i64> = self.find(taken, |row| Ok(row.try_get(0)?)).await?;
        let kept_back = (taken.unwrap_or(1) as usize).div_ceil(record::CHUNK);

        let mut chunks = commit.chunks();
        let first: Vec<Chunk> = chunks.by_ref().take(kept_back).collect();
        while let Some(piece) = next_piece(&mut chunks, Chunk::stored_bytes) {
            let mut lease = self.writer.begin().await?;
            let inserted = Chunk::insert(&mut lease, piece).await;
            self.writer.finish_piece(lease, inserted).await?;
        }
        self.writer.commit_after_pieces(commit, first).await
    }

    /// The caller holds the memory's lock.
    async fn delete_leftovers(&self, uid: &str) -> Result<(), Error> {
        if !self.may_have_leftovers(uid) {
            return Ok(());
        }
        let select =
            format!("SELECT rowid, length(bytes) FROM recency_records record WHERE uid = $1 AND {IS_LEFTOVER}");
        let rows = self.readers.take().await?.rows(sqlx::query(AssertSqlSafe(select)).bind(uid)).await?;
        let rows: Result<Vec<(i64, i64)>, sqlx::Error> =
            rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect();
        let mut rows = rows?.into_iter();
        while let Some(piece) = next_piece(&mut rows, |&(_, bytes)| bytes as usize) {
            let mut lease = self.writer.begin().await?;
            let delete = "DELETE FROM recency_records WHERE rowid IN (VALUES {rows})";
            let deleted = lease.execute_rows(delete, 1, piece, |query, (rowid, _)| query.bind(rowid)).await;
            self.writer.finish_piece(lease, deleted).await?;
        }
        let mut lease = self.writer.pool.take().await?;
        lease.execute(sqlx::query("DELETE FROM recency_unfinished WHERE uid = $1").bind(uid)).await?;
        self.writer.scrub(&mut lease).await;
        self.unfinished.uids.lock().unwrap().remove(uid);
        Ok(())
    }

    /// Deletes the leftovers that no request has waited for. What fails is left for the next call.
    pub async fn delete_all_leftovers(&self) {
        let uids = self.unfinished.uids.lock().unwrap().clone();
        for uid in uids {
            let _lock = self.unfinished.locks.lock(&uid).await;
            if let Err(error) = self.delete_leftovers(&uid).await {
                tracing::debug!(%error, "the leftovers of a large write were not deleted");
            }
        }
    }
}

fn next_piece<T>(rows: &mut impl Iterator<Item = T>, bytes: impl Fn(&T) -> usize) -> Option<Vec<T>> {
    let (mut piece, mut total) = (Vec::new(), 0);
    while total < PIECE
        && let Some(row) = rows.next()
    {
        total += bytes(&row).max(SHORTEST_ROW);
        piece.push(row);
    }
    (!piece.is_empty()).then_some(piece)
}

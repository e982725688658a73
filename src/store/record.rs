//! Records, and the checksummed chunks that they are stored as.

use std::borrow::Cow;
use std::ops::Range;

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::connection::Query;
use super::pool::Lease;
use super::rows::checksum;
use super::{Error, Revision};

/// What one of SQLite's 4096-byte overflow pages holds.
const OVERFLOW_PAGE: usize = 4092;
/// Part of the format: it says how long a chunk of zeros is.
pub(super) const CHUNK: usize = 64 * OVERFLOW_PAGE;

/// Whether the row called `record` does not count: a large write has replaced it, or has not committed it. The size
/// tells it from a small record that took the same revision after a large write failed.
pub(super) const IS_LEFTOVER: &str = "EXISTS (
    SELECT 1 FROM recency_unfinished unfinished WHERE unfinished.uid = record.uid
        AND (record.revision < unfinished.first_kept OR NOT EXISTS (
            SELECT 1 FROM recency_records opening WHERE opening.uid = record.uid AND opening.revision = record.revision
                AND opening.start = 0 AND opening.whole = record.whole AND opening.size = record.size)))";

/// The condition on a row called `record` that it counts. PostgreSQL has many writers, so it needs no pieces.
pub(super) fn counts(postgres: bool) -> String {
    if postgres { "true".into() } else { format!("NOT {IS_LEFTOVER}") }
}

/// A snapshot or a change, read back and verified.
pub struct Record {
    pub revision: Revision,
    /// A snapshot, which needs no earlier record.
    pub whole: bool,
    pub bytes: Vec<u8>,
}

/// One row of `recency_records`.
pub(super) struct Chunk {
    uid: String,
    revision: Revision,
    start: i64,
    size: i64,
    whole: i64,
    checksum: i64,
    /// Empty for a chunk of zeros, so that a large memory costs little until it is trained.
    bytes: Vec<u8>,
}

impl Chunk {
    /// The token is not covered, because the migration gives one to rows of format 1 without rewriting them. Instead,
    /// loading compares the last record's token with the catalogue's.
    fn checksum(&self) -> i64 {
        let place = [self.revision.number.cast_signed(), self.start, self.size, self.whole].map(i64::to_le_bytes);
        checksum(&self.uid, place.as_flattened(), &self.bytes)
    }

    /// Makes new bytes ready to be stored.
    fn sealed(mut self) -> Self {
        if self.bytes.chunks(1024).all(|block| block == &[0; 1024][..block.len()]) {
            self.bytes.clear();
        }
        Self { checksum: self.checksum(), ..self }
    }

    pub fn from_row(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self {
            uid: row.try_get("uid")?,
            revision: Revision::from_row(row)?,
            start: row.try_get("start")?,
            size: row.try_get("size")?,
            whole: row.try_get("whole")?,
            checksum: row.try_get("checksum")?,
            bytes: row.try_get("bytes")?,
        })
    }

    pub fn stored_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_intact(&self) -> bool {
        self.checksum == self.checksum()
    }

    pub async fn insert(lease: &mut Lease, chunks: Vec<Self>) -> Result<(), Error> {
        let postgres = lease.is_postgres();
        let bind = |query: Query<'static>, Self { uid, revision, start, size, whole, checksum, bytes }| {
            let query = revision.bind(query.bind(uid)).bind(start).bind(size).bind(whole).bind(checksum);
            query.bind(padding(&bytes, postgres)).bind(bytes)
        };
        let insert = "INSERT INTO recency_records (uid, revision, token, start, size, whole, checksum, padding, bytes)
                      VALUES {rows}";
        lease.execute_rows(insert, 9, chunks, bind).await
    }

    /// Stores the chunk again, with zeros in these ranges of its bytes.
    pub async fn blank(mut self, lease: &mut Lease, ranges: Vec<Range<usize>>) -> Result<(), Error> {
        self.bytes.resize(CHUNK.min((self.size - self.start) as usize), 0);
        for range in ranges {
            self.bytes.get_mut(range).ok_or(Error::CannotBlank)?.fill(0);
        }
        let Self { uid, revision, start, checksum, bytes, .. } = self.sealed();
        let update = sqlx::query(
            "UPDATE recency_records SET checksum = $4, padding = $5, bytes = $6
             WHERE uid = $1 AND revision = $2 AND start = $3",
        );
        let update = update.bind(uid).bind(revision.number.cast_signed()).bind(start).bind(checksum);
        lease.execute(update.bind(padding(&bytes, lease.is_postgres())).bind(bytes)).await.map(drop)
    }
}

/// The zeros that must come before `bytes` for SQLite to keep all of those on overflow pages.
///
/// `secure_delete` wipes overflow pages, but not the stale copies of rows that rebalancing leaves
/// in b-tree pages. A long row keeps in its b-tree page whatever does not fill whole overflow
/// pages, if that is at least 489 bytes (<https://www.sqlite.org/fileformat2.html#b_tree_pages>).
fn padding(bytes: &[u8], postgres: bool) -> Vec<u8> {
    // The token is the last column, so it takes room on the overflow pages too.
    let len = bytes.len() + size_of::<i64>();
    vec![0; if postgres || bytes.is_empty() { 0 } else { 512 + len.next_multiple_of(OVERFLOW_PAGE) - len }]
}

/// Cuts up the concatenation of `parts`, copying one chunk at a time.
pub(super) fn chunks<'a>(
    uid: &'a str,
    revision: Revision,
    whole: bool,
    parts: &'a [Cow<'a, [u8]>],
) -> impl Iterator<Item = Chunk> + Send + 'a {
    let size: usize = parts.iter().map(|part| part.len()).sum();
    let mut parts = parts.iter();
    let mut rest: &[u8] = &[];
    (0..size).step_by(CHUNK).map(move |start| {
        let len = CHUNK.min(size - start);
        let mut bytes = Vec::with_capacity(len);
        while bytes.len() < len {
            if rest.is_empty() {
                rest = parts.next().expect("the parts add up to size").as_ref();
            }
            let (taken, left) = rest.split_at(rest.len().min(len - bytes.len()));
            bytes.extend_from_slice(taken);
            rest = left;
        }
        let (start, size) = (start as i64, size as i64);
        Chunk { uid: uid.into(), revision, start, size, whole: whole.into(), checksum: 0, bytes }.sealed()
    })
}

/// Selects from the rows that follow `after`, or from all of a memory's if its log does not hold that revision.
fn select_since(lease: &Lease, columns: &str, rest: &str, uid: &str, after: Option<Revision>) -> Query<'static> {
    let counts = counts(lease.is_postgres());
    let select = format!(
        "SELECT {columns} FROM recency_records record WHERE uid = $1 AND {counts} AND revision > coalesce(
             (SELECT revision FROM recency_records WHERE uid = $1 AND revision = $2 AND token = $3 AND start = 0), -1)
         {rest}"
    );
    let query = sqlx::query(AssertSqlSafe(select)).bind(uid);
    query.bind(after.map(|after| after.number.cast_signed())).bind(after.map(|after| after.token))
}

pub(super) async fn size(lease: &mut Lease, uid: &str, after: Option<Revision>) -> Result<u64, Error> {
    let query = select_since(lease, "CAST(coalesce(sum(size), 0) AS BIGINT)", "AND start = 0", uid, after);
    let bytes: Option<i64> = lease.row(query).await?.map(|row| row.try_get(0)).transpose()?;
    Ok(bytes.unwrap_or(0).max(0).cast_unsigned())
}

/// Reads in one statement, which sees each commit whole or not at all.
pub(super) async fn read(lease: &mut Lease, uid: &str, after: Option<Revision>) -> Result<Vec<Record>, Error> {
    let query = select_since(
        lease,
        "uid, revision, token, start, size, whole, checksum, bytes",
        "ORDER BY revision, start",
        uid,
        after,
    );
    let incomplete = |number| Error::Damaged(format!("a part of the record of revision {number} is missing"));
    let mut records = Vec::new();
    let mut open: Option<Record> = None;
    lease
        .each_row(query, |row| {
            let chunk = Chunk::from_row(&row)?;
            let revision = chunk.revision;
            if !chunk.is_intact() {
                return Err(Error::Damaged(format!("the record of revision {} fails its checksum", revision.number)));
            }
            let size = chunk.size as usize;
            let record = open.get_or_insert_with(|| Record {
                revision,
                whole: chunk.whole != 0,
                bytes: Vec::with_capacity(size),
            });
            if (record.revision, record.bytes.len()) != (revision, chunk.start as usize) {
                return Err(incomplete(record.revision.number));
            }
            record.bytes.extend_from_slice(&chunk.bytes);
            record.bytes.resize(size.min(chunk.start as usize + CHUNK), 0);
            records.extend(open.take_if(|record| record.bytes.len() == size));
            Ok(())
        })
        .await?;
    open.map_or(Ok(records), |record| Err(incomplete(record.revision.number)))
}

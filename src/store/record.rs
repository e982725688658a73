//! Records, and the checksummed chunks that they are stored as.

use std::borrow::Cow;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::Error;
use super::pool::{Lease, Query};
use super::rows::checksum;

/// What one of SQLite's 4096-byte overflow pages holds.
const OVERFLOW_PAGE: usize = 4092;
/// Part of the format: it says how long a chunk of zeros is.
pub(super) const CHUNK: usize = 64 * OVERFLOW_PAGE;

/// A snapshot or a change, read back and verified.
pub struct Record {
    pub revision: u64,
    /// A snapshot, which needs no earlier record.
    pub whole: bool,
    pub bytes: Vec<u8>,
}

/// One row of `recency_records`.
pub(super) struct Chunk {
    pub uid: String,
    revision: i64,
    start: i64,
    size: i64,
    whole: i64,
    checksum: i64,
    /// Empty for a chunk of zeros, so that a large memory costs little until it is trained.
    bytes: Vec<u8>,
}

impl Chunk {
    fn checksum(&self) -> i64 {
        let place = [self.revision, self.start, self.size, self.whole].map(i64::to_le_bytes);
        checksum(&self.uid, place.as_flattened(), &self.bytes)
    }

    pub fn from_row(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self {
            uid: row.try_get("uid")?,
            revision: row.try_get("revision")?,
            start: row.try_get("start")?,
            size: row.try_get("size")?,
            whole: row.try_get("whole")?,
            checksum: row.try_get("checksum")?,
            bytes: row.try_get("bytes")?,
        })
    }

    pub fn is_intact(&self) -> bool {
        self.checksum == self.checksum()
    }

    pub async fn insert(lease: &mut Lease, chunks: Vec<Self>) -> Result<(), Error> {
        let padded = !lease.is_postgres();
        let bind = |query: Query<'static>, Self { uid, revision, start, size, whole, checksum, bytes }| {
            let padding = vec![0_u8; if padded && !bytes.is_empty() { padding(bytes.len()) } else { 0 }];
            query.bind(uid).bind(revision).bind(start).bind(size).bind(whole).bind(checksum).bind(padding).bind(bytes)
        };
        lease.execute_rows("INSERT INTO recency_records VALUES {rows}", 8, chunks, bind).await
    }
}

/// How many zeros must come before `len` bytes for SQLite to keep all of those on overflow pages.
///
/// `secure_delete` wipes overflow pages, but not the stale copies of rows that rebalancing leaves
/// in b-tree pages. A long row keeps in its b-tree page whatever does not fill whole overflow
/// pages, if that is at least 489 bytes (<https://www.sqlite.org/fileformat2.html#b_tree_pages>).
fn padding(len: usize) -> usize {
    512 + len.next_multiple_of(OVERFLOW_PAGE) - len
}

/// Cuts up the concatenation of `parts`, copying one chunk at a time.
pub(super) fn chunks<'a>(
    uid: &'a str,
    revision: i64,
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
        if bytes.chunks(1024).all(|block| block == &[0; 1024][..block.len()]) {
            bytes.clear();
        }
        let mut chunk = Chunk {
            uid: uid.into(),
            revision,
            start: start as i64,
            size: size as i64,
            whole: whole.into(),
            checksum: 0,
            bytes,
        };
        chunk.checksum = chunk.checksum();
        chunk
    })
}

/// Reads in one statement, which sees a compaction whole or not at all.
pub(super) async fn read(lease: &mut Lease, uid: &str, from: u64) -> Result<Vec<Record>, Error> {
    let query = sqlx::query(
        "SELECT uid, revision, start, size, whole, checksum, bytes FROM recency_records
         WHERE uid = $1 AND revision >= $2 ORDER BY revision, start",
    );
    let incomplete = |revision| Error::Damaged(format!("a part of the record of revision {revision} is missing"));
    let mut records = Vec::new();
    let mut open: Option<Record> = None;
    lease
        .each_row(query.bind(uid).bind(from.cast_signed()), |row| {
            let chunk = Chunk::from_row(&row)?;
            let revision = chunk.revision.cast_unsigned();
            if !chunk.is_intact() {
                return Err(Error::Damaged(format!("the record of revision {revision} fails its checksum")));
            }
            let size = chunk.size as usize;
            let record = open.get_or_insert_with(|| Record {
                revision,
                whole: chunk.whole != 0,
                bytes: Vec::with_capacity(size),
            });
            if (record.revision, record.bytes.len()) != (revision, chunk.start as usize) {
                return Err(incomplete(record.revision));
            }
            record.bytes.extend_from_slice(&chunk.bytes);
            record.bytes.resize(size.min(chunk.start as usize + CHUNK), 0);
            records.extend(open.take_if(|record| record.bytes.len() == size));
            Ok(())
        })
        .await?;
    open.map_or(Ok(records), |record| Err(incomplete(record.revision)))
}

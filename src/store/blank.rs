//! Erases parts of earlier records in place.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Error;
use super::pool::Lease;
use super::record::{CHUNK, Chunk};

/// Bytes of a record that are to become zeros.
pub struct Blank {
    /// With `whole`, this names the record: a compaction gives its snapshot the revision of the last change.
    pub revision: u64,
    pub whole: bool,
    pub bytes: Range<usize>,
}

/// Rewrites each chunk that the blanks touch, once. The transaction must have locked the memory's row.
pub(super) async fn execute(lease: &mut Lease, uid: &str, blanks: &[Blank]) -> Result<(), Error> {
    let mut chunks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Blank { revision, whole, bytes } in blanks {
        for start in (bytes.start / CHUNK * CHUNK..bytes.end).step_by(CHUNK) {
            let within = bytes.start.saturating_sub(start)..CHUNK.min(bytes.end - start);
            chunks.entry((revision.cast_signed(), i64::from(*whole), start as i64)).or_default().push(within);
        }
    }
    for ((revision, whole, start), ranges) in chunks {
        let select =
            sqlx::query("SELECT * FROM recency_records WHERE uid = $1 AND revision = $2 AND whole = $3 AND start = $4");
        let row = lease.row(select.bind(uid).bind(revision).bind(whole).bind(start)).await?;
        // A new checksum must not make damaged bytes pass for sound ones.
        let chunk = row.as_ref().map(Chunk::from_row).transpose()?.filter(Chunk::is_intact);
        chunk.ok_or(Error::CannotBlank)?.blank(lease, ranges).await?;
    }
    Ok(())
}

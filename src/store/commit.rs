//! The writes that a store knows, as SQL.

use std::borrow::Cow;

use super::connection::Query;
use super::pool::Lease;
use super::record::Chunk;
use super::{Blank, Entry, Error, Head, Receipt, Revision, blank, now, record};

/// One atomic write. It ends in `Error::Conflict` if the memory is not as `action` expects.
pub struct Commit<'a> {
    pub name: String,
    /// The memory's head once this is committed.
    pub head: Head,
    pub action: Action,
    /// The record for `head.revision`, in parts. `Confirm`, `Delete` and `Expire` have none.
    pub record: Vec<Cow<'a, [u8]>>,
    pub receipt: Option<Receipt>,
}

pub enum Action {
    /// Takes a free name. The record is a snapshot.
    Create {
        settings: Vec<u8>,
        items: usize,
    },
    /// Follows the revision that it was planned on. A `whole` record replaces the older ones, and a change may
    /// blank parts of them. A commit that `erases` leaves none of those bytes in a SQLite file.
    Advance {
        planned_on: Revision,
        items: usize,
        whole: bool,
        erases: bool,
        blanks: Vec<Blank>,
    },
    /// Replaces the records up to `head.revision` by a snapshot.
    Compact,
    /// Keeps a receipt if the memory is still there, and changes nothing else.
    Confirm,
    Delete,
    /// Deletes a memory if its time is up.
    Expire,
}

impl Commit<'_> {
    pub(super) fn len(&self) -> usize {
        self.record.iter().map(|part| part.len()).sum()
    }

    pub(super) fn erases(&self) -> bool {
        matches!(self.action, Action::Delete | Action::Expire | Action::Advance { erases: true, .. })
    }

    /// Whether all earlier records of the memory go.
    pub(super) fn replaces_records(&self) -> bool {
        self.is_whole() && !matches!(self.action, Action::Create { .. } | Action::Confirm)
    }

    pub(super) fn chunks(&self) -> impl Iterator<Item = Chunk> + Send {
        record::chunks(&self.head.uid, self.head.revision, self.is_whole(), &self.record)
    }

    pub(super) fn into_owned(self) -> Commit<'static> {
        let Self { name, head, action, record, receipt } = self;
        Commit { name, head, action, record: vec![record.concat().into()], receipt }
    }

    fn is_whole(&self) -> bool {
        !matches!(self.action, Action::Advance { whole: false, .. })
    }

    /// The statement on the memory's row, which changes nothing on a conflict. `advance` has the rest.
    fn claim(&self) -> Option<Query<'static>> {
        let on_row = |sql: &'static str| sqlx::query(sql).bind(self.name.as_str()).bind(self.head.uid.as_str());
        Some(match &self.action {
            Action::Advance { .. } => return None,
            Action::Create { settings, items } => Entry::new(&self.name, &self.head, *items, settings).insert(),
            // A snapshot from before an erasure would bring back what that erased.
            Action::Compact => {
                on_row("UPDATE recency_catalogue SET items = items WHERE name = $1 AND uid = $2 AND last_erasure <= $3")
                    .bind(self.head.revision.number.cast_signed())
            }
            Action::Confirm => on_row("UPDATE recency_catalogue SET items = items WHERE name = $1 AND uid = $2"),
            Action::Delete => on_row("DELETE FROM recency_catalogue WHERE name = $1 AND uid = $2"),
            Action::Expire => {
                on_row("DELETE FROM recency_catalogue WHERE name = $1 AND uid = $2 AND expires_at <= $3").bind(now())
            }
        })
    }

    async fn clear_older_records(&self, lease: &mut Lease) -> Result<(), Error> {
        let uid = self.head.uid.as_str();
        match &self.action {
            Action::Create { .. } | Action::Confirm => Ok(()),
            Action::Advance { whole: false, blanks, .. } => blank::execute(lease, uid, blanks).await,
            // The log must hold this very commit, as a change. A snapshot is never replaced by another of the same
            // revision, because other replicas hold byte offsets into it.
            Action::Compact => {
                let delete = sqlx::query(
                    "DELETE FROM recency_records WHERE uid = $1 AND revision <= $2 AND EXISTS
                     (SELECT 1 FROM recency_records WHERE uid = $1 AND revision = $2 AND token = $3 AND whole = 0)",
                );
                change_some(lease, self.head.revision.bind(delete.bind(uid))).await
            }
            _ => lease.execute(sqlx::query("DELETE FROM recency_records WHERE uid = $1").bind(uid)).await.map(drop),
        }
    }
}

/// Changes the memory's row, or finds the conflict.
pub(super) async fn claim(lease: &mut Lease, commit: &Commit<'_>) -> Result<(), Error> {
    advance(lease, &[commit]).await?;
    match commit.claim() {
        Some(claim) => change_some(lease, claim).await,
        None => Ok(()),
    }
}

/// As [`execute`], but it adds only the `first` chunks, and makes leftovers of the records that it replaces.
pub(super) async fn execute_after_pieces(
    lease: &mut Lease,
    commit: &Commit<'_>,
    first: Vec<Chunk>,
) -> Result<(), Error> {
    let Head { uid, revision, .. } = &commit.head;
    claim(lease, commit).await?;
    if let Action::Compact = commit.action {
        let delete =
            sqlx::query("DELETE FROM recency_records WHERE uid = $1 AND revision = $2 AND whole = 0 AND token = $3");
        change_some(lease, revision.bind(delete.bind(uid.as_str()))).await?;
    }
    if commit.replaces_records() {
        let first_kept = if first.is_empty() { i64::MAX } else { revision.number.cast_signed() };
        let rule_out = sqlx::query("UPDATE recency_unfinished SET first_kept = $2 WHERE uid = $1");
        change_some(lease, rule_out.bind(uid.as_str()).bind(first_kept)).await?;
    } else {
        commit.clear_older_records(lease).await?;
    }
    Chunk::insert(lease, first).await?;
    Receipt::insert(lease, commit.receipt.clone().map(|receipt| (receipt, now())).into_iter().collect()).await
}

/// Runs inside a transaction, which must be rolled back on any error.
pub(super) async fn execute(lease: &mut Lease, commits: &[Commit<'_>]) -> Result<(), Error> {
    // Changes share their statements. They go last, so that the pages which the others free are
    // reused in this transaction, and written once instead of being wiped first.
    let mut changes = Vec::new();
    for commit in commits {
        if commit.is_whole() {
            execute_together(lease, &[commit]).await?;
        } else {
            changes.push(commit);
        }
    }
    execute_together(lease, &changes).await
}

/// The commits are for different memories.
async fn execute_together(lease: &mut Lease, commits: &[&Commit<'_>]) -> Result<(), Error> {
    // The memory's row comes first: its lock orders everything else.
    advance(lease, commits).await?;
    let (mut chunks, mut receipts) = (Vec::new(), Vec::new());
    for commit in commits {
        if let Some(claim) = commit.claim() {
            change_some(lease, claim).await?;
        }
        commit.clear_older_records(lease).await?;
        for chunk in commit.chunks() {
            chunks.push(chunk);
            if chunks.len() == commits.len() {
                Chunk::insert(lease, std::mem::take(&mut chunks)).await?;
            }
        }
        receipts.extend(commit.receipt.clone().map(|receipt| (receipt, now())));
    }
    Chunk::insert(lease, chunks).await?;
    Receipt::insert(lease, receipts).await
}

/// Moves on the row of each memory that is advancing, if it is as the write found it and has not expired.
async fn advance(lease: &mut Lease, commits: &[&Commit<'_>]) -> Result<(), Error> {
    let mut rows = Vec::new();
    for commit in commits {
        if let Action::Advance { planned_on, items, erases, .. } = commit.action {
            let erasure = erases.then_some(commit.head.revision.number.cast_signed());
            rows.push((commit.name.clone(), commit.head.clone(), planned_on.token, items as i64, erasure));
        }
    }
    let bind = |query: Query<'static>, (name, Head { uid, revision, expires_at }, planned_on, items, erasure)| {
        let query = revision.bind(query.bind(name).bind(uid)).bind(planned_on);
        query.bind(expires_at).bind(items).bind(erasure).bind(now())
    };
    let update = "
        WITH next (name, uid, revision, token, planned_on, expires_at, items, erasure, now) AS (VALUES {rows})
        UPDATE recency_catalogue AS memory
        SET revision = next.revision, token = next.token, expires_at = next.expires_at, items = next.items,
            last_erasure = coalesce(next.erasure, memory.last_erasure)
        FROM next
        WHERE memory.name = next.name AND memory.uid = next.uid
            AND memory.revision = next.revision - 1 AND memory.token = next.planned_on
            AND (memory.expires_at IS NULL OR memory.expires_at > next.now)";
    lease.execute_rows(update, 9, rows, bind).await
}

async fn change_some(lease: &mut Lease, query: Query<'_>) -> Result<(), Error> {
    match lease.execute(query).await? {
        0 => Err(Error::Conflict),
        _ => Ok(()),
    }
}

//! The writes that a store knows, as SQL.

use std::borrow::Cow;

use super::pool::{Lease, Query};
use super::record::Chunk;
use super::{Entry, Error, Head, Receipt, now, record};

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
    /// Follows the revision before. A `whole` record replaces the older ones, and one that
    /// `erases` leaves none of their bytes in a SQLite file.
    Advance {
        items: usize,
        whole: bool,
        erases: bool,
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
            Action::Compact | Action::Confirm => {
                on_row("UPDATE recency_memories SET items = items WHERE name = $1 AND uid = $2")
            }
            Action::Delete => on_row("DELETE FROM recency_memories WHERE name = $1 AND uid = $2"),
            Action::Expire => {
                on_row("DELETE FROM recency_memories WHERE name = $1 AND uid = $2 AND expires_at <= $3").bind(now())
            }
        })
    }

    async fn drop_older_records(&self, lease: &mut Lease) -> Result<(), Error> {
        let up_to = |revision: i64| {
            let delete = sqlx::query("DELETE FROM recency_records WHERE uid = $1 AND revision <= $2");
            delete.bind(self.head.uid.as_str()).bind(revision)
        };
        match self.action {
            Action::Create { .. } | Action::Confirm | Action::Advance { whole: false, .. } => Ok(()),
            // With nothing to drop, a later snapshot exists, and this one could revive what that erased.
            Action::Compact => change_some(lease, up_to(self.head.revision.cast_signed())).await,
            _ => lease.execute(up_to(i64::MAX)).await.map(drop),
        }
    }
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
        commit.drop_older_records(lease).await?;
        let Head { uid, revision, .. } = &commit.head;
        for chunk in record::chunks(uid, revision.cast_signed(), commit.is_whole(), &commit.record) {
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

/// Moves on the row of each memory that is advancing, if it is at the revision before and has not expired.
async fn advance(lease: &mut Lease, commits: &[&Commit<'_>]) -> Result<(), Error> {
    let mut rows = Vec::new();
    for commit in commits {
        if let Action::Advance { items, .. } = commit.action {
            rows.push((commit.name.clone(), commit.head.clone(), items as i64));
        }
    }
    let bind = |query: Query<'static>, (name, Head { uid, revision, expires_at }, items)| {
        query.bind(name).bind(uid).bind(revision.cast_signed()).bind(expires_at).bind(items).bind(now())
    };
    let update = "
        WITH next (name, uid, revision, expires_at, items, now) AS (VALUES {rows})
        UPDATE recency_memories AS memory
        SET revision = next.revision, expires_at = next.expires_at, items = next.items FROM next
        WHERE memory.name = next.name AND memory.uid = next.uid AND memory.revision = next.revision - 1
            AND (memory.expires_at IS NULL OR memory.expires_at > next.now)";
    lease.execute_rows(update, 6, rows, bind).await
}

async fn change_some(lease: &mut Lease, query: Query<'_>) -> Result<(), Error> {
    match lease.execute(query).await? {
        0 => Err(Error::Conflict),
        _ => Ok(()),
    }
}

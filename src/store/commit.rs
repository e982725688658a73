//! The writes that a store knows, as SQL.

use std::borrow::Cow;

use super::pool::{Lease, Query};
use super::{Entry, Error, Head, Receipt, now, record};

/// One atomic write. It ends in `Error::Conflict` if the memory is not as `action` expects.
pub struct Commit<'a> {
    pub name: String,
    /// The memory's head once this is committed.
    pub head: Head,
    pub action: Action,
    /// The record for `head.revision`, in parts. `Delete` and `Expire` have none.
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

    /// Runs inside a transaction, which must be rolled back on any error.
    pub(super) async fn execute(&self, lease: &mut Lease) -> Result<(), Error> {
        let uid = self.head.uid.as_str();
        let revision = self.head.revision.cast_signed();
        // The memory's row comes first: its lock orders everything else.
        change_some(lease, self.claim()).await?;
        let drop_up_to = |revision: i64| {
            sqlx::query("DELETE FROM recency_records WHERE uid = $1 AND revision <= $2").bind(uid).bind(revision)
        };
        match self.action {
            Action::Create { .. } | Action::Advance { whole: false, .. } => {}
            // With nothing to drop, a later snapshot exists, and this one could revive what that erased.
            Action::Compact => change_some(lease, drop_up_to(revision)).await?,
            _ => drop(lease.execute(drop_up_to(i64::MAX)).await?),
        }
        let whole = !matches!(self.action, Action::Advance { whole: false, .. });
        record::write(lease, uid, revision, whole, &self.record).await?;
        match &self.receipt {
            Some(receipt) => change_some(lease, receipt.insert(now())).await,
            None => Ok(()),
        }
    }

    /// The statement on the memory's row, which changes nothing on a conflict.
    fn claim(&self) -> Query<'static> {
        let Head { uid, revision, expires_at } = &self.head;
        let on_row = |sql: &'static str| sqlx::query(sql).bind(self.name.as_str()).bind(uid.as_str());
        match &self.action {
            Action::Create { settings, items } => Entry::new(&self.name, &self.head, *items, settings).insert(),
            Action::Advance { items, .. } => on_row(
                "UPDATE recency_memories SET revision = $3, expires_at = $4, items = $5
                 WHERE name = $1 AND uid = $2 AND revision = $3 - 1 AND (expires_at IS NULL OR expires_at > $6)",
            )
            .bind(revision.cast_signed())
            .bind(*expires_at)
            .bind(*items as i64)
            .bind(now()),
            Action::Compact => on_row("UPDATE recency_memories SET items = items WHERE name = $1 AND uid = $2"),
            Action::Delete => on_row("DELETE FROM recency_memories WHERE name = $1 AND uid = $2"),
            Action::Expire => {
                on_row("DELETE FROM recency_memories WHERE name = $1 AND uid = $2 AND expires_at <= $3").bind(now())
            }
        }
    }
}

async fn change_some(lease: &mut Lease, query: Query<'_>) -> Result<(), Error> {
    match lease.execute(query).await? {
        0 => Err(Error::Conflict),
        _ => Ok(()),
    }
}

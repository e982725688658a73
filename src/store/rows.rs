//! The rows of the catalogue, and receipts.

use std::time::SystemTime;

use sqlx::Row;
use sqlx::any::AnyRow;
use twox_hash::XxHash3_64;

use super::Error;
use super::connection::Query;
use super::pool::Lease;

/// Covers whose the bytes are and their place too, so that misplaced bytes are damaged ones.
pub(super) fn checksum(uid: &str, place: &[u8], bytes: &[u8]) -> i64 {
    [uid.as_bytes(), place, bytes].into_iter().fold(0, XxHash3_64::oneshot_with_seed).cast_signed()
}

/// Milliseconds since the Unix epoch.
pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as i64)
}

/// One state of a memory. A database that is put back to an earlier time gives its numbers out again, so each
/// commit also draws a token.
#[derive(Default, Clone, Copy, PartialEq)]
pub(crate) struct Revision {
    pub number: u64,
    pub token: i64,
}

impl Revision {
    pub fn new(number: u64) -> Self {
        Self { number, token: rand::random() }
    }

    pub(super) fn from_row(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self { number: row.try_get::<i64, _>("revision")?.cast_unsigned(), token: row.try_get("token")? })
    }

    /// Binds the number and then the token.
    pub(super) fn bind(self, query: Query<'_>) -> Query<'_> {
        query.bind(self.number.cast_signed()).bind(self.token)
    }
}

/// Which creation of a name is current, and how far it has come.
#[derive(Clone, PartialEq)]
pub(crate) struct Head {
    pub uid: String,
    pub revision: Revision,
    pub expires_at: Option<i64>,
}

impl Head {
    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|time| time <= now())
    }

    pub(super) fn from_row(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self {
            uid: row.try_get("uid")?,
            revision: Revision::from_row(row)?,
            expires_at: row.try_get("expires_at")?,
        })
    }
}

/// A row of the catalogue.
pub(crate) struct Entry {
    pub name: String,
    pub head: Head,
    pub items: usize,
    settings: Vec<u8>,
    checksum: i64,
}

impl Entry {
    pub(super) fn new(name: &str, head: &Head, items: usize, settings: &[u8]) -> Self {
        let checksum = checksum(&head.uid, name.as_bytes(), settings);
        Self { name: name.into(), head: head.clone(), items, settings: settings.into(), checksum }
    }

    pub fn settings(&self) -> Result<&[u8], Error> {
        if self.checksum != checksum(&self.head.uid, self.name.as_bytes(), &self.settings) {
            return Err(Error::Damaged("its settings fail their checksum".into()));
        }
        Ok(&self.settings)
    }

    /// Changes no row if the name is taken.
    pub(super) fn insert(&self) -> Query<'static> {
        sqlx::query("INSERT INTO recency_catalogue VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $3) ON CONFLICT DO NOTHING")
            .bind(self.name.as_str())
            .bind(self.head.uid.as_str())
            .bind(self.head.revision.number.cast_signed())
            .bind(self.head.expires_at)
            .bind(self.items as i64)
            .bind(self.checksum)
            .bind(self.settings.as_slice())
            .bind(self.head.revision.token)
    }

    pub(super) fn from_row(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self {
            name: row.try_get("name")?,
            head: Head::from_row(row)?,
            items: row.try_get::<i64, _>("items")? as usize,
            settings: row.try_get("settings")?,
            checksum: row.try_get("checksum")?,
        })
    }
}

/// The reply to a write, committed with it and kept for a day.
#[derive(Clone)]
pub(crate) struct Receipt {
    pub id: Vec<u8>,
    pub proof: Vec<u8>,
    pub reply: Vec<u8>,
}

impl Receipt {
    /// Takes each with its time of writing. An id that is taken is a conflict.
    pub(super) async fn insert(lease: &mut Lease, receipts: Vec<(Self, i64)>) -> Result<(), Error> {
        let bind = |query: Query<'static>, (Self { id, proof, reply }, written_at)| {
            query.bind(id).bind(written_at).bind(proof).bind(reply)
        };
        lease.execute_rows("INSERT INTO recency_receipts VALUES {rows} ON CONFLICT DO NOTHING", 4, receipts, bind).await
    }

    pub(super) fn from_row(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self { id: row.try_get("id")?, proof: row.try_get("proof")?, reply: row.try_get("reply")? })
    }
}

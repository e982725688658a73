//! Copying a store, and finding out whether each memory of the copy loads.

use std::path::Path;

use super::load::rebuild;
use crate::memory::Limits;
use crate::store::{self, Copied, Head, OpenError, Record};

fn loads(records: Vec<Record>, head: &Head) -> bool {
    rebuild(records, head, Limits::default()).is_ok_and(|(.., revision)| revision == head.revision)
}

/// Copies a store of either kind to a new SQLite file, which appears only once it is complete.
pub async fn backup(store: &str, file: &Path) -> Result<Copied, OpenError> {
    store::backup(store, file, loads).await
}

/// Adds every memory of one store to another: all of them, or none if a name is taken.
pub async fn migrate(from: &str, to: &str) -> Result<Copied, OpenError> {
    store::migrate(from, to, loads).await
}

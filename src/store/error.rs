//! What can go wrong with a store.

/// A failed operation on an open store.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Another writer came first. Nothing was written.
    #[error("another writer came first")]
    Conflict,
    /// A record that was to be blanked has been compacted away, or is damaged. Nothing was written.
    #[error("a record is not as the writer knew it")]
    CannotBlank,
    /// Stored bytes are not the ones that were written.
    #[error("{0}")]
    Damaged(String),
    /// The database is unreachable, full or failing. A commit may or may not have happened.
    #[error("{0}")]
    Failed(String),
}

const SQLITE_CORRUPT: &str = "11";
const POSTGRES_DATA_CORRUPTED: &str = "XX001";
const POSTGRES_LOCK_NOT_AVAILABLE: &str = "55P03";

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match &error {
            sqlx::Error::Database(cause) => match cause.code().as_deref() {
                Some(SQLITE_CORRUPT | POSTGRES_DATA_CORRUPTED) => Self::Damaged(cause.message().into()),
                Some(POSTGRES_LOCK_NOT_AVAILABLE) => Self::Conflict,
                _ => Self::Failed(cause.message().into()),
            },
            sqlx::Error::ColumnDecode { .. } | sqlx::Error::Decode(_) => Self::Damaged(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Why a store cannot be opened or copied. Its text is a whole message and holds no password.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the store {store}: {reason}")]
pub struct OpenError {
    pub(super) store: String,
    pub(super) reason: Error,
}

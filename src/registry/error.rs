//! Why the registry did not do what it was asked.

use crate::store;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The memory refused the request.
    #[error(transparent)]
    Memory(#[from] crate::Error),
    #[error("{0:?} is not a valid name: use 1 to 128 of A-Z a-z 0-9 . _ - and start with a letter or digit")]
    InvalidName(String),
    #[error("there is no memory named {0:?}")]
    NotFound(String),
    #[error("a different memory named {0:?} exists already: delete it or choose another name")]
    Exists(String),
    #[error("this Idempotency-Key was used for a different request: give each new request a new key")]
    KeyReused,
    #[error("too much heavy work is waiting: try again shortly")]
    Overloaded,
    #[error("the memories in use leave no room in RAM to load this one: try again, or raise --ram-budget")]
    NoRoom,
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("the memory {name:?} is damaged in the store: {detail}; delete it, or restore it from a backup")]
    Damaged { name: String, detail: String },
    /// A panic, which the panic hook has reported.
    #[error("an internal error stopped this request")]
    Internal,
}

impl Error {
    /// Blames damage on the memory that was being read or written.
    pub(super) fn in_memory(name: &str) -> impl Fn(store::Error) -> Self {
        move |error| match error {
            store::Error::Damaged(detail) => Self::Damaged { name: name.into(), detail },
            other => Self::unavailable(other),
        }
    }

    pub(super) fn contended(name: &str) -> Self {
        Self::Unavailable(format!("its entry for {name:?} conflicts with every attempt at this write"))
    }

    pub(super) fn unavailable(error: store::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

pub(super) fn check_name(name: &str) -> Result<(), Error> {
    const LONGEST: usize = 128;
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if name.len() <= LONGEST && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.bytes().all(allowed) {
        return Ok(());
    }
    Err(Error::InvalidName(name.chars().take(LONGEST + 1).collect()))
}

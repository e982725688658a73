//! Why a memory refused a request.

use std::fmt::Display;

/// The classes of refusal that callers tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    MalformedJson,
    InvalidField,
    UnknownField,
    InvalidSnapshot,
    TooLarge,
    TooMuchWork,
    MemoryFull,
    ItemNotFound,
}

/// A refusal. The memory is as it was.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}{detail}", pointer.as_ref().map(|at| format!("{at}: ")).unwrap_or_default())]
pub struct Error {
    pub kind: ErrorKind,
    /// The bad value and what is accepted.
    pub detail: String,
    /// The JSON pointer of the field at fault.
    pub pointer: Option<String>,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(kind: ErrorKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), pointer: None }
    }

    pub(crate) fn invalid(detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidField, detail)
    }

    /// Places the fault inside `field`, so that callers build the pointer from the inside out.
    pub fn at(mut self, field: impl Display) -> Self {
        let field = field.to_string().replace('~', "~0").replace('/', "~1");
        self.pointer = Some(format!("/{field}{}", self.pointer.unwrap_or_default()));
        self
    }
}

/// Refuses `field` unless the condition holds.
pub(crate) fn require(holds: bool, field: &str, detail: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(detail()).at(field)) }
}

/// Users' text for a message: quoted, escaped and cut short.
pub(crate) fn quoted(text: &str) -> String {
    let start: String = text.chars().take(60).collect();
    let ellipsis = if start.len() < text.len() { "…" } else { "" };
    format!("{start:?}{ellipsis}")
}

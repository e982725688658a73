//! Why a call failed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The server's account of a refusal (RFC 9457).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub title: String,
    /// The HTTP status.
    pub status: u16,
    /// Stable, such as `memory_not_found` or `invalid_field`.
    pub code: String,
    /// The bad value, and what is accepted.
    pub detail: String,
    /// The JSON pointer of the field at fault, such as `/pairs/3/x`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.pointer {
            Some(pointer) => write!(formatter, "{pointer}: {}", self.detail),
            None => formatter.write_str(&self.detail),
        }
    }
}

/// A failed call, after any retries.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server refused the request.
    #[error("{0}")]
    Problem(Problem),
    /// No reply came. A write may have been applied all the same.
    #[error("no server answers at {url}: {}", root_cause(source))]
    Unreachable { url: String, source: reqwest::Error },
    /// The reply was not Recency's: it came from a proxy, or from another service.
    #[error("the reply from {url} (HTTP {status}) is not from a Recency server: {detail}")]
    UnexpectedReply { url: String, status: u16, detail: String },
    /// A URL, key or name that no request can carry. Nothing was sent.
    #[error("{0}")]
    Argument(String),
}

impl Error {
    /// The [`Problem::code`], if the server refused the request.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Problem(problem) => Some(&problem.code),
            _ => None,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Problem(Problem { status, .. }) | Self::UnexpectedReply { status, .. } => {
                matches!(status, 408 | 429 | 502 | 503 | 504)
            }
            Self::Unreachable { .. } => true,
            Self::Argument(_) => false,
        }
    }
}

pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

//! Error replies (RFC 9457), and the one table from error codes to statuses.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Error, ErrorKind, registry};

pub const MEDIA_TYPE: &str = "application/problem+json";

/// What went wrong. Codes are stable, so programs may rely on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ProblemCode)]
pub enum Code {
    MalformedJson,
    IncompleteBody,
    Unauthorized,
    ForbiddenHost,
    ForbiddenOrigin,
    ReadOnlyKey,
    RouteNotFound,
    MemoryNotFound,
    ItemNotFound,
    MethodNotAllowed,
    RequestTimeout,
    MemoryExists,
    MemoryFull,
    TooLarge,
    TooMuchWork,
    InvalidField,
    UnknownField,
    InvalidName,
    InvalidParameter,
    InvalidSnapshot,
    IdempotencyKeyReused,
    Internal,
    MemoryDamaged,
    Overloaded,
    StoreUnavailable,
}

impl Code {
    fn status_and_title(self) -> (u16, &'static str) {
        match self {
            Self::MalformedJson => (400, "Malformed JSON"),
            Self::IncompleteBody => (400, "Incomplete body"),
            Self::Unauthorized => (401, "Missing or wrong key"),
            Self::ForbiddenHost => (403, "Host not allowed"),
            Self::ForbiddenOrigin => (403, "Origin not allowed"),
            Self::ReadOnlyKey => (403, "Read-only key"),
            Self::RouteNotFound => (404, "No such route"),
            Self::MemoryNotFound => (404, "No such memory"),
            Self::ItemNotFound => (404, "No such item"),
            Self::MethodNotAllowed => (405, "Method not allowed"),
            Self::RequestTimeout => (408, "Request too slow"),
            Self::MemoryExists => (409, "Memory exists"),
            Self::MemoryFull => (409, "Memory full"),
            Self::TooLarge => (413, "Too large"),
            Self::TooMuchWork => (413, "Too much work"),
            Self::InvalidField => (422, "Invalid field"),
            Self::UnknownField => (422, "Unknown field"),
            Self::InvalidName => (422, "Invalid name"),
            Self::InvalidParameter => (422, "Invalid parameter"),
            Self::InvalidSnapshot => (422, "Invalid snapshot"),
            Self::IdempotencyKeyReused => (422, "Idempotency key reused"),
            Self::Internal => (500, "Internal error"),
            Self::MemoryDamaged => (500, "Memory damaged"),
            Self::Overloaded => (503, "Overloaded"),
            Self::StoreUnavailable => (503, "Store unavailable"),
        }
    }
}

/// The body of every error (RFC 9457).
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Problem {
    /// The code in words.
    #[schema(example = "Invalid field")]
    pub title: &'static str,
    /// The HTTP status.
    #[schema(example = 422)]
    pub status: u16,
    pub code: Code,
    /// The bad value, and what is accepted.
    pub detail: String,
    /// A JSON pointer to the field at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = "/pairs/3/x")]
    pub pointer: Option<String>,
}

impl Problem {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        let (status, title) = code.status_and_title();
        Self { title, status, code, detail: detail.into(), pointer: None }
    }

    /// A fault of ours, such as a panic.
    pub fn internal() -> Self {
        registry::Error::Internal.into()
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            ErrorKind::MalformedJson => Code::MalformedJson,
            ErrorKind::InvalidField => Code::InvalidField,
            ErrorKind::UnknownField => Code::UnknownField,
            ErrorKind::InvalidSnapshot => Code::InvalidSnapshot,
            ErrorKind::TooLarge => Code::TooLarge,
            ErrorKind::TooMuchWork => Code::TooMuchWork,
            ErrorKind::MemoryFull => Code::MemoryFull,
            ErrorKind::ItemNotFound => Code::ItemNotFound,
        };
        Self { pointer: error.pointer, ..Self::new(code, error.detail) }
    }
}

impl From<registry::Error> for Problem {
    fn from(error: registry::Error) -> Self {
        use registry::Error::*;
        let code = match error {
            Memory(refusal) => return refusal.into(),
            InvalidName(_) => Code::InvalidName,
            NotFound(_) => Code::MemoryNotFound,
            Exists(_) => Code::MemoryExists,
            KeyReused => Code::IdempotencyKeyReused,
            Overloaded | NoRoom => Code::Overloaded,
            Unavailable(_) => Code::StoreUnavailable,
            Damaged { .. } => Code::MemoryDamaged,
            Internal => Code::Internal,
        };
        Self::new(code, error.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("the table holds only HTTP statuses");
        // The extension is for the log.
        let mut response = (status, Extension(self.clone()), Json(self)).into_response();
        let mut set = |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
        set(CONTENT_TYPE, MEDIA_TYPE);
        match status {
            StatusCode::UNAUTHORIZED => set(WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => set(RETRY_AFTER, "1"),
            _ => None,
        };
        response
    }
}

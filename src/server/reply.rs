//! Writing successful replies.

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::App;
use super::problem::Problem;
use crate::Error;
use crate::memory::{self, Memory};
use crate::registry::Outcome;

pub static REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

pub type Reply = Result<Response, Problem>;

/// JSON with a final line break, which keeps a shell's prompt off the reply.
pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = memory::to_json(value);
    bytes.push(b'\n');
    bytes
}

/// A reply whose body is JSON already.
pub fn from_json_bytes(bytes: impl Into<Body>) -> Response {
    let mut response = Response::new(bytes.into());
    response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
    response
}

pub fn json(value: &impl Serialize) -> Response {
    from_json_bytes(to_json(value))
}

/// Reads a memory and prints the answer, both on the thread that `work` calls for.
pub async fn read<I: Send + 'static, T: Serialize>(
    app: &App,
    name: &str,
    input: I,
    work: impl FnOnce(&Memory, &I) -> u64 + Send,
    answer: impl Fn(&Memory, &I) -> Result<T, Error> + Send + 'static,
) -> Reply {
    let print = move |memory: &Memory, input: &I| Ok(to_json(&answer(memory, input)?));
    let bytes = app.registry.read(name, input, work, print).await?;
    Ok(from_json_bytes(app.buffers.hold(bytes)?))
}

/// The reply to a write, marked if it repeats the reply to an earlier request.
pub fn written<T, R: IntoResponse>(outcome: Outcome<T>, reply: impl FnOnce(T) -> R) -> Response {
    let mark = outcome.replayed.then(|| [(REPLAYED.clone(), "true")]);
    (mark, reply(outcome.reply)).into_response()
}

//! Writing successful replies.

use std::io::{self, Write};

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

use super::App;
use super::problem::Problem;
use crate::Error;
use crate::memory::Memory;
use crate::registry::Outcome;

pub static REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

pub type Reply = Result<Response, Problem>;

/// JSON with a final line break, which keeps a shell's prompt off the reply.
pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut text = Text(Vec::with_capacity(1024));
    value
        .serialize(&mut Serializer::with_formatter(&mut text, QuickUnits))
        .expect("replies have only strings for keys");
    text.0.push(b'\n');
    text.0
}

/// Most of a reply is units in no predictable order, so they are printed without branching on their value.
struct QuickUnits;

impl Formatter for QuickUnits {
    #[inline]
    fn write_i8<W: Write + ?Sized>(&mut self, writer: &mut W, unit: i8) -> io::Result<()> {
        if !(-1..=1).contains(&unit) {
            return CompactFormatter.write_i8(writer, unit);
        }
        writer.write_all(&[b'-', b'0' + unit.unsigned_abs()][usize::from(unit >= 0)..])
    }
}

/// A buffer that takes one or two bytes without a call to `memcpy`.
struct Text(Vec<u8>);

impl Write for Text {
    #[inline(always)]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let end = self.0.len() + bytes.len();
        match bytes.len() {
            length @ (1 | 2) => self.0.extend_from_slice(&[bytes[0], bytes[length - 1]]),
            _ => self.0.extend_from_slice(bytes),
        }
        self.0.truncate(end);
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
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
    answer: impl FnOnce(&Memory, &I) -> Result<T, Error> + Send + 'static,
) -> Reply {
    let print = move |memory: &Memory, input: I| Ok(to_json(&answer(memory, &input)?));
    let bytes = app.registry.read(name, input, work, print).await?;
    Ok(from_json_bytes(app.buffers.hold(bytes)?))
}

/// The reply to a write, marked if it repeats the reply to an earlier request.
pub fn written<T, R: IntoResponse>(outcome: Outcome<T>, reply: impl FnOnce(T) -> R) -> Response {
    let mark = outcome.replayed.then(|| [(REPLAYED.clone(), "true")]);
    (mark, reply(outcome.reply)).into_response()
}

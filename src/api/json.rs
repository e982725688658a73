//! Reading requests, so that an error names its field.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_path_to_error::Segment;

use super::parse::{TOO_LONG, Whole, list};
use crate::error::{Error, ErrorKind, Result, quoted};

/// Parses a request body. A byte-order mark is skipped.
pub fn from_json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    // Tracking the path slows parsing, so only a body that has failed is parsed that way.
    serde_json::from_slice(body).map_err(|error| explain::<T>(body, &error))
}

fn explain<T: DeserializeOwned>(body: &[u8], error: &serde_json::Error) -> Error {
    if body.trim_ascii().is_empty() {
        return Error::new(ErrorKind::MalformedJson, "the body is empty, but a JSON object is needed");
    }
    let malformed = |error: &serde_json::Error| match std::str::from_utf8(body) {
        Ok(text) => {
            Error::new(ErrorKind::MalformedJson, format!("this is not valid JSON: {error}{}", context(text, error)))
        }
        Err(error) => {
            Error::new(ErrorKind::MalformedJson, format!("JSON must be saved as UTF-8, and this is not: {error}"))
        }
    };
    if let Err(error) = serde_json::from_slice::<serde::de::IgnoredAny>(body) {
        return malformed(&error);
    }
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&message[..], |(message, _)| message);
    let fault = match message {
        "number out of range" => {
            Error::invalid("this number is too large: it must be finite as a 32-bit float, within ±3.4e38")
        }
        _ if message.starts_with(TOO_LONG) => Error::new(ErrorKind::TooLarge, message),
        _ if message.starts_with("unknown field") => Error::new(ErrorKind::UnknownField, shortened(message)),
        "expected value" => Error::invalid("this field takes a string"),
        _ if error.is_data() => Error::invalid(shortened(message)),
        _ => return malformed(error),
    };
    let fault = match message.strip_prefix("missing field `") {
        Some(field) => fault.at(field.trim_end_matches('`')),
        None => fault,
    };
    let Err(traced) = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(body)) else {
        return fault;
    };
    traced.path().iter().rev().fold(fault, |fault, segment| match segment {
        Segment::Seq { index } => fault.at(index),
        Segment::Map { key } if key.len() <= 256 => fault.at(key),
        _ => fault,
    })
}

/// The text at a syntax error, and its cause if it is one of the usual ones.
fn context(text: &str, error: &serde_json::Error) -> String {
    let line = text.split('\n').nth(error.line().saturating_sub(1)).filter(|_| !error.is_eof()).unwrap_or_default();
    let rest = line[line.floor_char_boundary(error.column().saturating_sub(1))..].trim_end();
    let hint = match rest.chars().next() {
        None => return String::new(),
        Some('N' | 'I') => "; JSON has no NaN, Infinity or None: in a cue, an unknown unit is null",
        Some(']' | '}') => "; JSON allows no comma after the last entry",
        Some('/' | '#') => "; JSON has no comments",
        Some('\'' | '“' | '‘') => "; JSON strings are in straight double quotes",
        _ => "",
    };
    format!(", near {}{hint}", quoted(&rest[..rest.floor_char_boundary(20)]))
}

/// serde quotes the bad value whole, however long. What is accepted comes after it.
fn shortened(message: &str) -> String {
    const KEPT: usize = 200;
    if message.len() <= 3 * KEPT {
        return message.into();
    }
    let (start, end) = (message.floor_char_boundary(KEPT), message.floor_char_boundary(message.len() - 2 * KEPT));
    format!("{}…{}", &message[..start], &message[end..])
}

pub(super) fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<u64, D::Error> {
    Ok(Whole::deserialize(deserializer)?.0)
}

pub(super) fn maybe_whole<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<u64>, D::Error> {
    Ok(Option::<Whole>::deserialize(deserializer)?.map(|whole| whole.0))
}

pub(super) fn maybe_size<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<usize>, D::Error> {
    Ok(Option::<Whole>::deserialize(deserializer)?.map(Whole::size))
}

pub(super) fn maybe_sizes<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Option<Vec<usize>>, D::Error> {
    #[derive(Deserialize)]
    struct Sizes(#[serde(deserialize_with = "list")] Vec<Whole>);
    Ok(Option::<Sizes>::deserialize(deserializer)?.map(|sizes| sizes.0.into_iter().map(Whole::size).collect()))
}

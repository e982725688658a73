//! JSON and JSON Lines. A file is a run of values: entries, arrays of entries, or whole requests.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Entry, Fields, Input, Place, Side};
use crate::cli::failure::Failure;
use crate::memory::from_json;

/// The fields in which a request has its entries.
pub const LISTS: [&str; 2] = ["pairs", "cues"];

/// What is left of a whole request once its entries are taken out.
#[derive(Debug)]
pub struct Request {
    pub place: Place,
    pub list: &'static str,
    pub options: Vec<u8>,
}

#[derive(Deserialize)]
struct Lists<'a> {
    #[serde(borrow)]
    pairs: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    cues: Option<Vec<&'a RawValue>>,
}

/// Finds the lines of slices of one text, which are asked for in their order.
struct Lines<'a> {
    source: Arc<str>,
    text: &'a str,
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    fn place(&mut self, slice: &str) -> Place {
        let offset = slice.as_ptr().addr() - self.text.as_ptr().addr();
        self.line += self.text[self.offset..offset].matches('\n').count();
        self.offset = offset;
        Place { source: self.source.clone(), line: Some(self.line) }
    }
}

pub fn read(input: &mut Input, source: Arc<str>, bytes: &[u8], side: Side) -> Result<(), Failure> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let mut lines = Lines { source, text: &text, offset: 0, line: 1 };
    if is_malformed && let Some(at) = text.find(char::REPLACEMENT_CHARACTER) {
        return Err(Failure::at(lines.place(&text[at..]), "this is neither a PNG image nor UTF-8: save text as UTF-8"));
    }
    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>();
    loop {
        let place = lines.place(text[values.byte_offset()..].trim_start());
        let json = match values.next() {
            None => return Ok(()),
            Some(Ok(json)) => json,
            Some(Err(error)) => return Err(malformed(place, &text, &error)),
        };
        for json in entries(json, &place, &mut input.requests).map_err(|fault| Failure::at(&place, fault))? {
            let (place, bytes) = (lines.place(json.get()), json.get().as_bytes());
            let fields =
                if is_object(json) { from_json(bytes) } else { from_json(bytes).map(|it| Fields::of(side, it)) };
            input.entries.push(Entry {
                fields: fields.map_err(|error| Failure::at(&place, error))?,
                place,
                image: None,
            });
        }
    }
}

fn is_object(json: &RawValue) -> bool {
    json.get().starts_with('{')
}

/// The entries of one top-level value.
fn entries<'a>(json: &'a RawValue, place: &Place, requests: &mut Vec<Request>) -> Result<Vec<&'a RawValue>, String> {
    if !is_object(json) {
        // Any other array is itself a pattern.
        let is_list = json.get().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
        return if is_list {
            serde_json::from_str(json.get()).map_err(|error| error.to_string())
        } else {
            Ok(vec![json])
        };
    }
    let (list, entries) = match serde_json::from_str(json.get()) {
        Ok(Lists { pairs: None, cues: None }) => return Ok(vec![json]),
        Ok(Lists { pairs: Some(pairs), cues: None }) => (LISTS[0], pairs),
        Ok(Lists { pairs: None, cues: Some(cues) }) => (LISTS[1], cues),
        _ => return Err("a request holds one array of `pairs` or of `cues`".into()),
    };
    let options = serde_json::from_str(json.get()).and_then(|mut options: BTreeMap<String, &RawValue>| {
        options.insert(list.into(), serde_json::from_str("[]")?);
        serde_json::to_vec(&options)
    });
    requests.push(Request { place: place.clone(), list, options: options.map_err(|error| error.to_string())? });
    Ok(entries)
}

/// A line that was cut short shows only on the next one, so the message gives the value's start as well.
fn malformed(start: Place, text: &str, error: &serde_json::Error) -> Failure {
    if error.is_eof() {
        return Failure::at(start, "this is not valid JSON: the input ends inside the value that starts here");
    }
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let (before, rest) = line.split_at(line.floor_char_boundary(error.column().saturating_sub(1)));
    let message = error.to_string();
    let cause = match message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message) {
        "expected value" | "key must be a string" if rest.starts_with(['}', ']']) => {
            "a value is missing, or there is a trailing comma"
        }
        "expected value" if rest.starts_with("NaN") || rest.starts_with("Inf") => {
            "it has no NaN or Infinity, and an unknown unit is null"
        }
        _ if rest.starts_with(['/', '#']) => "it has no comments",
        _ if rest.starts_with('`') => "remove the Markdown fence",
        _ if rest.starts_with(['\'', '“', '‘']) => "text goes in straight double quotes",
        message => message,
    };
    let near: String = line[before.floor_char_boundary(before.len().saturating_sub(15))..].chars().take(30).collect();
    let context = match start.line {
        Some(first) if first < error.line() => format!(", in the value that starts on line {first}"),
        _ => String::new(),
    };
    let place = Place { line: Some(error.line()), ..start };
    Failure::at(place, format!("this is not valid JSON: {cause} (near: {}){context}", near.trim()))
}

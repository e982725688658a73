//! JSON and JSON Lines. A file is a run of values: entries, arrays of entries, or whole requests.
//!
//! An entry is an object, a bare value or `[x, y]`. The layers tell a value in rows from a list of values.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json_fault::malformed;
use super::{Entry, Fields, Input, Place, Purpose, Reader, grid};
use crate::cli::failure::Failure;
use crate::cli::picture::Picture;
use crate::memory::{Kind, LayerSettings, Value, from_json};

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

pub fn read(text: &str, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let mut input = Input::default();
    let mut lines = Lines { source: file.source.clone(), text, offset: 0, line: 1 };
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    loop {
        let place = lines.place(text[values.byte_offset()..].trim_start());
        let json = match values.next() {
            None => return Ok(input),
            Some(Ok(json)) => json,
            Some(Err(error)) => return Err(malformed(place, text, &error)),
        };
        let entries = if is_object(json) {
            object_entries(json, &place, &mut input.requests).map_err(|fault| Failure::at(&place, fault))?
        } else {
            list_entries(json, reader).unwrap_or_else(|| vec![json])
        };
        for json in entries {
            let place = lines.place(json.get());
            let fields = fields(json, reader).map_err(|error| Failure::at(&place, error))?;
            input.entries.push(Entry::new(place, fields));
        }
    }
}

fn is_object(json: &RawValue) -> bool {
    json.get().starts_with('{')
}

fn fields(json: &RawValue, reader: &Reader) -> crate::error::Result<Fields> {
    let bytes = json.get().as_bytes();
    let fields: Fields = if is_object(json) {
        from_json(bytes)?
    } else if let Some(pair) = as_pair(json, reader) {
        pair
    } else {
        Fields::of(reader.side, from_json(bytes)?)
    };
    Ok(Fields { x: fields.x.map(grid::respelled), y: fields.y.map(grid::respelled), ..fields })
}

/// The entries of an array, unless the array is itself one value or one pair.
fn list_entries<'a>(json: &'a RawValue, reader: &Reader) -> Option<Vec<&'a RawValue>> {
    let first = json.get().strip_prefix('[')?.trim_start().chars().next()?;
    let elements = || serde_json::from_str::<Vec<&RawValue>>(json.get()).ok();
    let is_value = |json: &RawValue| value_on(json, reader.layer).is_some();
    match first {
        '{' | ']' => elements(),
        '[' | '"' if !is_value(json) => {
            let elements = elements()?;
            // Two values that could each be a cue are a pair only to a command that needs pairs.
            let is_pair = as_pair(json, reader).is_some()
                && (reader.purpose == Purpose::Pairs || !elements.iter().all(|element| is_value(element)));
            let holds_entries = elements.iter().any(|element| is_value(element) || as_pair(element, reader).is_some());
            (holds_entries && !is_pair).then_some(elements)
        }
        _ => None,
    }
}

fn as_pair(json: &RawValue, reader: &Reader) -> Option<Fields> {
    let y_layer = reader.settings.y.as_ref()?;
    let [x, y]: [&RawValue; 2] = serde_json::from_str(json.get()).ok()?;
    let (x, y) = (value_on(x, &reader.settings.x)?, value_on(y, y_layer)?);
    value_on(json, reader.layer).is_none().then(|| Fields { x: Some(x), y: Some(y), ..Fields::default() })
}

/// The value, if it has the layer's kind and size.
fn value_on(json: &RawValue, layer: &LayerSettings) -> Option<Value> {
    let value = grid::respelled(serde_json::from_str(json.get()).ok()?);
    let fits = match (&value, layer.kind) {
        (Value::Text(_), Kind::Text) | (Value::Record(_), Kind::Record) => true,
        (Value::Array { cells, .. }, Kind::Embedding) => Some(cells.len()) == layer.size,
        _ => Picture::of(&value, layer).is_some(),
    };
    fits.then_some(value)
}

/// The entries of a whole request, or else the object itself.
fn object_entries<'a>(
    json: &'a RawValue,
    place: &Place,
    requests: &mut Vec<Request>,
) -> Result<Vec<&'a RawValue>, String> {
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

//! JSON and JSON Lines. A file is a run of values: entries, arrays of entries, or whole requests.
//!
//! An entry is an object, a bare value or `[x, y]`. The layers tell a value in rows from a list of values.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json_fault::malformed;
use super::{Entry, Fields, Input, Place, Purpose, Reader, Side, grid, json_names};
use crate::cli::failure::Failure;
use crate::cli::picture::{Picture, is_two_valued};
use crate::layers::Takes;
use crate::memory::{Cells, LayerSettings, Settings, Value, from_json};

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
            None => break,
            Some(Ok(json)) => json,
            Some(Err(error)) => return Err(malformed(place, text, &error)),
        };
        let is_alone = json.get().len() == text.trim().len();
        if is_alone && let Some(members) = json_names::members(json, reader) {
            input.notes.add(file, json_names::note(reader));
            for (key, json) in members {
                let place = lines.place(json.get());
                let fields = json_names::fields(key, json, reader).map_err(|error| Failure::at(&place, error))?;
                input.entries.push(Entry::new(place, fields));
            }
            break;
        }
        let entries = if is_object(json) {
            object_entries(json, &place, &mut input.requests).map_err(|fault| Failure::at(&place, fault))?
        } else {
            let list = list_entries(json, is_alone, reader);
            if list.is_some() && as_pair(json, reader).is_some() {
                input.notes.add(&place, "read as a list of two values; for one pair, write [[x, y]]");
            }
            list.unwrap_or_else(|| vec![json])
        };
        for json in entries {
            let place = lines.place(json.get());
            let fields = fields(json, reader).map_err(|error| Failure::at(&place, error))?;
            input.entries.push(Entry::new(place, fields));
        }
    }
    respell(&mut input, reader.settings, reader.purpose);
    Ok(input)
}

/// Writes one file's patterns as their layers take them. Each side is judged whole, as one pattern may be blank.
pub fn respell(input: &mut Input, settings: &Settings, purpose: Purpose) {
    let Some(place) = input.entries.first().map(|entry| entry.place.clone()) else { return };
    for side in [Side::X, Side::Y] {
        let Some(layer) = side.layer(settings).ok().filter(|layer| is_two_valued(layer)) else { continue };
        let mut values: Vec<_> = input.entries.iter_mut().filter_map(|it| it.fields.side(side).as_mut()).collect();
        grid::respell(&mut values);

        let other_off = if layer.kind.about().range[0] == 0.0 { -1.0 } else { 0.0 };
        values.retain(|value| matches!(value, Value::Array { cells: Cells::Small(_) | Cells::Numbers(_), .. }));
        let numbers = || values.iter().flat_map(|value| value.to_numbers().unwrap_or_default());
        if !(numbers().all(|it| it == 1.0 || it == other_off) && numbers().any(|it| it == other_off)) {
            continue;
        }
        if purpose == Purpose::Cues && other_off == 0.0 {
            input.notes.add(&place, "in a JSON cue for a bipolar layer, 0 is an unknown unit; for off, write -1");
            continue;
        }
        input.notes.add(&place, format!("{other_off} is read as off"));
        for value in values {
            if let Value::Array { cells, width } = value {
                let levels = cells.to_numbers().into_iter().map(|it| f64::from(it == 1.0)).collect();
                *value = Picture { levels, width: *width }.to_value(layer);
            }
        }
    }
}

fn is_object(json: &RawValue) -> bool {
    json.get().starts_with('{')
}

fn fields(json: &RawValue, reader: &Reader) -> crate::error::Result<Fields> {
    let bytes = json.get().as_bytes();
    if is_object(json) {
        from_json(bytes)
    } else if let Some(pair) = as_pair(json, reader) {
        Ok(pair)
    } else {
        Ok(Fields::of(reader.side, from_json(bytes)?))
    }
}

/// The entries of an array, unless the array is itself one value or one pair.
fn list_entries<'a>(json: &'a RawValue, is_alone: bool, reader: &Reader) -> Option<Vec<&'a RawValue>> {
    let first = json.get().strip_prefix('[')?.trim_start().chars().next()?;
    let elements = || serde_json::from_str::<Vec<&RawValue>>(json.get()).ok();
    let is_value = |json: &RawValue| value_on(json, reader.layer).is_some();
    match first {
        '{' | ']' => elements(),
        '[' | '"' if !is_value(json) => {
            let elements = elements()?;
            // Two values that could each be a cue are a list only if they are the whole file and no pair is needed.
            let is_pair = as_pair(json, reader).is_some()
                && (reader.purpose == Purpose::Pairs || !is_alone || !elements.iter().all(|element| is_value(element)));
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
    let value = serde_json::from_str(json.get()).ok()?;
    let fits = match (&value, layer.kind.takes()) {
        (Value::Text(_), Takes::Text) | (Value::Record(_), Takes::Slots) => true,
        (Value::Array { cells, .. }, Takes::Vector) => Some(cells.len()) == layer.size,
        // What the characters mean is settled later, for the whole file.
        (Value::Rows(_), _) => {
            let mut respelled = value.clone();
            grid::respell(&mut [&mut respelled]);
            Picture::of(&respelled, layer).is_some()
        }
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

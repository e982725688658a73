//! Records: their normal form, their code and their similarity.

use serde_json::{Map, Number, Value as Json};
use unicode_normalization::UnicodeNormalization;

use super::{hashing, text};
use crate::error::{Error, Result};

/// One line a slot, sorted, with the key and the value as JSON. Equal slots have equal lines.
///
/// In a cue `null` asks for a slot, so it is left out, unless nothing else is given.
pub fn fold(slots: &Map<String, Json>, is_cue: bool, exact: bool) -> Result<String> {
    if slots.is_empty() {
        return Err(Error::invalid("got an empty object, but a record needs at least one slot"));
    }
    let skip_nulls = is_cue && !slots.values().all(Json::is_null);
    let mut lines = Vec::with_capacity(slots.len());
    for (key, value) in slots {
        let value = match value {
            Json::Null if skip_nulls => continue,
            Json::Null | Json::Bool(_) => value.to_string(),
            Json::Number(number) => fold_number(number),
            Json::String(_) if exact => value.to_string(),
            Json::String(string) => Json::from(text::fold(string)).to_string(),
            _ => return Err(Error::invalid("a record is flat: a slot holds a string, number, boolean or null").at(key)),
        };
        lines.push(format!("{}:{value}", Json::from(key.nfc().collect::<String>())));
    }
    lines.sort_unstable();
    Ok(lines.join("\n"))
}

/// 3 equals 3.0, and integers too large for a float stay apart.
fn fold_number(number: &Number) -> String {
    match number.as_f64() {
        Some(float) if number.is_f64() && float.fract() == 0.0 => format!("{:.0}", float + 0.0),
        Some(float) if number.is_f64() => format!("{float:e}"),
        _ => number.to_string(),
    }
}

/// The signed sum of the slots' codes.
pub fn code(folded: &str, units: usize) -> Vec<f32> {
    hashing::bundle(folded.split('\n'), &format!("\0{folded}"), units)
}

/// The share of the cue's slots that the record has. Both are sorted.
pub fn similarity(cue: &[&str], record: &str) -> f32 {
    let mut slots = record.split('\n').peekable();
    let shared = cue.iter().filter(|&&wanted| {
        while slots.next_if(|&slot| slot < wanted).is_some() {}
        slots.peek() == Some(&wanted)
    });
    shared.count() as f32 / cue.len() as f32
}

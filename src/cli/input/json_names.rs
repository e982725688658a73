//! A JSON object whose keys are data: `{"A": pattern, "B": pattern}` or `{"France": "Paris"}`.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::table::{is_column_name, label_is_y};
use super::{Fields, Purpose, Reader, Side};
use crate::error::Result;
use crate::layers::Takes;
use crate::memory::from_json;

/// The API's own keys, besides `x` and `y`.
const FIELDS: [&str; 6] = ["id", "payload", "beta", "pairs", "cues", "on"];

/// The keys and values in the file's order. `None` if the object is rather one entry, perhaps with a misspelt field.
pub fn members<'a>(json: &'a RawValue, reader: &Reader) -> Option<Vec<(String, &'a RawValue)>> {
    let mut members = Vec::from_iter(serde_json::from_str::<BTreeMap<String, &RawValue>>(json.get()).ok()?);
    members.sort_by_key(|(_, value)| value.get().as_ptr());
    let side = if key_is_x(reader) { Side::Y } else { reader.side };
    let opening = match side.layer(reader.settings).ok()?.kind.takes() {
        Takes::Text => '"',
        Takes::Slots => '{',
        _ => '[',
    };
    let is_field = |key: &str| {
        // X and Y may well be pictures of those letters.
        FIELDS.contains(&key) || is_column_name(key) || (opening == '"' && is_column_name(&key.to_lowercase()))
    };
    let fields = members.iter().filter(|(key, _)| is_field(key)).count();
    (2 * fields < members.len() && members.iter().all(|(_, value)| value.get().starts_with(opening))).then_some(members)
}

pub fn note(reader: &Reader) -> &'static str {
    if key_is_x(reader) { "each key is read as an x, and its value as the y" } else { "each key is read as an id" }
}

pub fn fields(key: String, json: &RawValue, reader: &Reader) -> Result<Fields> {
    let value = from_json(json.get().as_bytes())?;
    if key_is_x(reader) {
        return Ok(Fields { x: Some(key.into()), y: Some(value), ..Fields::default() });
    }
    let mut fields = Fields::of(reader.side, value);
    // As a file's name does, the id serves as the y on a text layer.
    if label_is_y(reader) {
        fields.y = Some(key.as_str().into());
    }
    Ok(Fields { id: Some(key), ..fields })
}

fn key_is_x(reader: &Reader) -> bool {
    reader.settings.x.kind.takes() == Takes::Text
        && reader.settings.y.is_some()
        && reader.purpose != Purpose::HalvesOfPairs
}

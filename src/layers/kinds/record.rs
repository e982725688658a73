//! `record`: a flat object of slots.

use serde_json::{Map, Number, Value as Json};
use unicode_normalization::UnicodeNormalization;

use super::{About, LayerKind, RANK_FIRST, Takes, text};
use crate::api::{Kind, Value};
use crate::error::{Error, Result};
use crate::layers::{Column, EncodedCue, Layer, Similarities, Totals, Wanted, hashing};
use crate::meter::spend;
use crate::models::Role;

pub struct Record;

impl LayerKind for Record {
    fn about(&self) -> &About {
        &const { About::new(Kind::Record, "Record", Takes::Slots) }
    }

    fn role(&self) -> Role {
        Role::Code
    }

    fn push(&self, column: &mut Column, value: &Value, text_bytes: usize) -> Result<()> {
        column.append_written(read(&column.layer, value, false, text_bytes)?);
        Ok(())
    }

    fn encode(&self, layer: &Layer, value: &Value, text_bytes: usize) -> Result<EncodedCue> {
        read(layer, value, true, text_bytes)
    }

    /// The signed sum of the slots' codes.
    fn code(&self, layer: &Layer, EncodedCue { folded, .. }: &EncodedCue) -> Vec<f32> {
        hashing::bundle(folded.split('\n'), &format!("\0{folded}"), layer.size)
    }

    fn compare<'a>(&self, column: &'a Column, cues: &[EncodedCue], stamps: &[f64], _: Wanted) -> Vec<Similarities<'a>> {
        let records = || column.folded_texts(stamps).map(|record| record.map(|(record, _)| record));
        let compare = |cue: &str| {
            let slots: Vec<&str> = cue.split('\n').collect();
            let values: Vec<f32> =
                records().map(|record| record.map_or(0.0, |record| similarity(&slots, record))).collect();
            // A record must recall itself, even once a newer one has all of its slots and more.
            let rank = |(share, record)| if record == Some(cue) { share + RANK_FIRST } else { share };
            let ranks = values.iter().copied().zip(records()).map(rank).collect();
            Similarities::Listed { values, ranks: Some(ranks), overlaps: None }
        };
        cues.iter().map(|cue| compare(&cue.folded)).collect()
    }

    fn is_copy(&self, _: &Column, _: &EncodedCue, similarities: &Similarities, row: usize, _: &Totals) -> bool {
        similarities.value(row) >= 1.0
    }

    fn comparison_work(&self, _: &Layer) -> usize {
        text::COMPARISON_WORK
    }

    fn value(&self, column: &Column, row: usize) -> Value {
        Value::Record(serde_json::from_str(column.taught[row].text()).expect("`read` wrote it"))
    }
}

fn read(layer: &Layer, value: &Value, is_cue: bool, text_bytes: usize) -> Result<EncodedCue> {
    let Value::Record(slots) = value else { return Err(layer.refuse(value)) };
    let sent = serde_json::to_string(slots).expect("JSON values serialise");
    layer.check_bytes(sent.len(), text_bytes)?;
    Ok(EncodedCue::of_text(sent, fold(slots, is_cue, layer.exact)?))
}

/// One line a slot, sorted, with the key and the value as JSON. Equal slots have equal lines.
///
/// In a cue `null` asks for a slot, so it is left out, unless nothing else is given.
fn fold(slots: &Map<String, Json>, is_cue: bool, exact: bool) -> Result<String> {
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

/// The share of the cue's slots that the record has. Both are sorted.
fn similarity(cue: &[&str], record: &str) -> f32 {
    spend(text::COMPARISON_WORK + 10 * record.len() + 100 * cue.len());
    let mut slots = record.split('\n').peekable();
    let shared = cue.iter().filter(|&&wanted| {
        while slots.next_if(|&slot| slot < wanted).is_some() {}
        slots.peek() == Some(&wanted)
    });
    shared.count() as f32 / cue.len() as f32
}

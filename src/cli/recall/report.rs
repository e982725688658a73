//! What `recall` prints.

use std::io;

use crate::cli::input::Entry;
use crate::cli::output::{Table, meter, payload, print, print_field, print_values, words};
use crate::memory::{Attractor, AttractorKind, Match, RecallReply, Settings, Value};

/// One line of `--json`: the API's reply, and where its cue was written.
#[derive(serde::Serialize)]
pub struct Line<'a> {
    pub source: String,
    #[serde(flatten)]
    pub result: &'a RecallReply,
}

fn cue(entry: &Entry) -> Option<&Value> {
    entry.fields.x.as_ref().or(entry.fields.y.as_ref())
}

/// The side of an item that the cue asks for, in words.
fn answer(entry: &Entry, item: &Match) -> String {
    let side = if entry.fields.x.is_some() && item.y.is_some() { &item.y } else { &item.x };
    words(side.as_ref()).unwrap_or_default()
}

fn state(attractor: &Attractor) -> String {
    match (attractor.kind, &attractor.id) {
        (AttractorKind::Stored, Some(id)) => format!("stored {id}"),
        (AttractorKind::Inverse, Some(id)) => format!("inverse of {id}"),
        (kind, _) => kind.to_string(),
    }
}

pub fn row(entry: &Entry, result: &RecallReply) -> [String; 6] {
    let label = words(cue(entry)).unwrap_or_else(|| entry.place.to_string());
    let state = result.attractor.as_ref().map(state).unwrap_or_default();
    match &result.matched {
        Some(found) => {
            let similarity = format!("{:.2}", found.similarity);
            [label, found.id.clone(), similarity, answer(entry, found), state, payload(found.payload.as_ref())]
        }
        None => [label, "(none)".into(), String::new(), String::new(), state, String::new()],
    }
}

pub fn table(rows: Vec<[String; 6]>) -> Table<6> {
    Table::new(["cue", "match", "similarity", "recalled", "network", "payload"], rows)
}

pub fn print_in_full(entry: &Entry, result: &RecallReply, settings: &Settings, one_of_many: bool) -> io::Result<()> {
    if one_of_many {
        print_field("source", &entry.place.to_string())?;
    }
    let (x_layer, y_layer, found) = (Some(&settings.x), settings.y.as_ref(), result.matched.as_ref());
    print_values(&[
        ("cue", cue(entry), if entry.fields.x.is_some() { x_layer } else { y_layer }),
        ("x", result.x.as_ref().or(found.and_then(|found| found.x.as_ref())), x_layer),
        ("y", result.y.as_ref().or(found.and_then(|found| found.y.as_ref())), y_layer),
    ])?;
    if let (Some(attractor), Some(stopped), Some(steps)) = (&result.attractor, result.stopped, result.steps) {
        print_field("network", &format!("{} ({stopped} at step {steps})", state(attractor)))?;
    }
    let describe = |Match { id, similarity, retention, strength, .. }: &Match| {
        format!("{id} (similarity {similarity:.2}, retention {retention:.2}, strength {strength:.2})")
    };
    print_field("match", &found.map_or("(none)".into(), describe))?;
    print_field("payload", &payload(found.and_then(|found| found.payload.as_ref())))?;
    if let Some(candidates) = result.candidates.as_ref().filter(|candidates| !candidates.is_empty()) {
        let row = |item: &Match| {
            let accepted = if item.accepted == Some(true) { "yes" } else { "no" };
            let [x, y] = [&item.x, &item.y].map(|value| words(value.as_ref()).unwrap_or_default());
            [item.id.clone(), meter(item.similarity.into()), accepted.into(), x, y]
        };
        let table = Table::new(["candidate", "similarity", "accepted", "x", "y"], candidates.iter().map(row));
        print(format!("\n{table}"))?;
    }
    if one_of_many { print("") } else { Ok(()) }
}

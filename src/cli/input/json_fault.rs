//! Why a text is not JSON, in terms of what people type by mistake.

use super::Place;
use crate::cli::failure::Failure;

/// As `print` and `repr` give it. It is not read, because they round numbers and leave out the middle of a large array.
fn is_printed_array(text: &str) -> bool {
    let text = text.trim();
    let has_only_values = || text.split(['[', ']', ' ', '\r', '\n']).all(is_value);
    text.starts_with("array([") || (text.starts_with('[') && has_only_values())
}

fn is_value(word: &str) -> bool {
    ["", "...", "True", "False"].contains(&word) || word.parse::<f64>().is_ok()
}

/// A line that was cut short shows only on the next one, so the message gives the value's start as well.
pub fn malformed(start: Place, text: &str, error: &serde_json::Error) -> Failure {
    if error.is_eof() {
        return Failure::at(start, "this is not valid JSON: the input ends inside the value that starts here");
    }
    if is_printed_array(text) {
        let fix = "save it with numpy.savetxt or numpy.save, or as JSON with commas between the values";
        return Failure::at(start, format!("this is an array as NumPy prints it: {fix}"));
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

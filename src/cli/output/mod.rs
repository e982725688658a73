//! What the terminal shows. Users' text passes through [`printable`] or [`print_json`] on its way there.

mod grid;
mod table;

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

pub use grid::side_by_side;
pub use table::Table;

use super::picture::Picture;
use crate::memory::{LayerSettings, Payload, Value};

/// Unlike `println!`, it does not panic when the pipe has closed.
pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string(value)?;
    // JSON escapes the ASCII controls itself. The others occur only within strings, where an escape means the same.
    print(escaped(&json, |character| (character > '~').then(|| format!("\\u{:04x}", u32::from(character)))))
}

/// Text on one line, with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> String {
    escaped(text, |character| Some(character.escape_default().to_string()))
}

fn escaped(text: &str, escape: impl Fn(char) -> Option<String>) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        let moves_text = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match (character.is_control() || moves_text).then(|| escape(character)).flatten() {
            Some(escape) => result.push_str(&escape),
            None => result.push(character),
        }
    }
    result
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A share from 0 to 1, as a bar and a number.
pub fn meter(share: f64) -> String {
    let full = (share.clamp(0.0, 1.0) * 10.0).round() as usize;
    format!("{}{} {share:.2}", "█".repeat(full), "·".repeat(10 - full))
}

/// A text or record as it reads. A pattern or embedding has no such form.
pub fn words(value: Option<&Value>) -> Option<String> {
    match value? {
        Value::Text(text) => Some(text.clone()),
        Value::Record(slots) => serde_json::to_string(slots).ok(),
        _ => None,
    }
}

pub fn payload(payload: Option<&Payload>) -> String {
    payload.map(Payload::get).unwrap_or_default().into()
}

/// Values under their titles: patterns as grids beside each other, then texts and records.
pub fn print_values(values: &[(&str, Option<&Value>, Option<&LayerSettings>)]) -> io::Result<()> {
    let pictures: Vec<(&str, Picture)> =
        values.iter().filter_map(|&(title, value, layer)| Some((title, Picture::of(value?, layer?)?))).collect();
    if !pictures.is_empty() {
        print(side_by_side(&pictures))?;
    }
    values.iter().try_for_each(|&(title, value, _)| print_field(title, &words(value).unwrap_or_default()))
}

/// A titled line, unless there is nothing to say.
pub fn print_field(title: &str, text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    print(format!("{} {}", console::style(format!("{title:<11}")).bold(), printable(text)))
}

/// The terminal's columns, if the output goes to one.
fn terminal_width() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_, columns)| columns.into())
}

/// Shown on standard error, if that is a terminal, until it is dropped.
pub fn progress(doing: &'static str, total: usize) -> ProgressBar {
    let template =
        if total > 1 { "{spinner} {msg} {wide_bar} {pos}/{len} {elapsed}" } else { "{spinner} {msg} {elapsed}" };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = ProgressBar::new(total as u64).with_style(style).with_message(doing);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

/// Shows a spinner if one request is slow.
pub async fn waiting<T>(doing: &'static str, request: impl Future<Output = T>) -> T {
    let mut request = std::pin::pin!(request);
    if let Ok(reply) = tokio::time::timeout(Duration::from_millis(200), &mut request).await {
        return reply;
    }
    let _spinner = progress(doing, 1);
    request.await
}

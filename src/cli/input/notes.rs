//! What was done to the input that its author may not expect.

use super::Place;
use crate::cli::output::printable;

/// Files that get the same note share one line.
#[derive(Debug, Default)]
pub struct Notes(Vec<Note>);

#[derive(Debug)]
struct Note {
    text: String,
    first: Place,
    others: usize,
}

impl Notes {
    pub fn add(&mut self, place: &Place, text: impl Into<String>) {
        self.merge(Note { text: text.into(), first: place.clone(), others: 0 });
    }

    pub fn append(&mut self, other: Self) {
        other.0.into_iter().for_each(|note| self.merge(note));
    }

    fn merge(&mut self, note: Note) {
        match self.0.iter_mut().find(|earlier| earlier.text == note.text) {
            Some(earlier) => earlier.others += 1 + note.others,
            None => self.0.push(note),
        }
    }

    /// On standard error, so that the output of `--json` stays JSON.
    pub fn print(&self) {
        for Note { text, first, others } in &self.0 {
            let more = if *others > 0 { format!(" and {others} more") } else { String::new() };
            eprintln!("note: {}", printable(&format!("{first}{more}: {text}")));
        }
    }
}

//! Text: its normal form, its code and its similarity.

use caseless::Caseless;
use rapidfuzz::distance::{levenshtein, osa};
use unicode_normalization::UnicodeNormalization;

use super::hashing;

/// Similarity below this is reported as 0, which bounds the work on long texts.
const FAINTEST: f32 = 0.02;

/// Unicode's compatibility caseless form (definition D146), composed, with single spaces.
pub fn fold(text: &str) -> String {
    let folded: String = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfd().default_case_fold().nfkd().default_case_fold().nfkc().collect()
    };
    folded.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The signed sum of the hashed 2- and 3-grams.
pub fn code(folded: &str, units: usize) -> Vec<f32> {
    let text = format!(" {folded} ");
    let edges: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let grams = edges.windows(3).chain(edges.windows(4)).map(|gram| &text[gram[0]..gram[gram.len() - 1]]);
    hashing::bundle(grams, &format!("\0{folded}"), units)
}

/// A cue, ready to be compared with many texts.
pub struct Comparer<'a> {
    cue: &'a str,
    length: usize,
    /// Counts a swap of neighbours as one edit, but takes quadratic time, so only short cues have it.
    swaps: Option<osa::BatchComparator<char>>,
}

impl<'a> Comparer<'a> {
    pub fn new(cue: &'a str) -> Self {
        let length = cue.chars().count();
        Self { cue, length, swaps: (length <= 256).then(|| osa::BatchComparator::new(cue.chars())) }
    }

    /// `(n − d) / (n − d + d²)` for `d` edits in `n` characters, or 0 if that is under `least`.
    ///
    /// The square lets a typo through in a short name, but not another first name before a long surname.
    pub fn similarity(&self, text: &str, least: f32) -> f32 {
        let other = text.chars().count();
        let length = self.length.max(other);
        let most_edits = (length as f32 * (1.0 / least.clamp(FAINTEST, 1.0) - 1.0)).sqrt().ceil() as usize;
        if self.length.abs_diff(other) > most_edits {
            return 0.0;
        }
        let edits = match &self.swaps {
            Some(swaps) => Some(swaps.distance(text.chars())),
            None => levenshtein::distance_with_args(
                self.cue.chars(),
                text.chars(),
                &levenshtein::Args::default().score_cutoff(most_edits),
            ),
        };
        match edits.filter(|&edits| edits <= most_edits) {
            None => 0.0,
            Some(0) => 1.0,
            Some(edits) => (length - edits) as f32 / (length - edits + edits * edits) as f32,
        }
    }
}

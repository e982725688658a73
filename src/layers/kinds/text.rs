//! `text`: its normal form, its code and its similarity.

use std::cell::LazyCell;

use caseless::Caseless;
use rapidfuzz::distance::{levenshtein, osa};
use unicode_normalization::UnicodeNormalization;

use super::{About, LayerKind, RANK_FIRST, Takes};
use crate::api::{Kind, Value};
use crate::error::Result;
use crate::layers::recognition::{copies_among, differ_as_written};
use crate::layers::sketch::{SPLITTING_WORK, Sketch, words_in_use};
use crate::layers::{Column, EncodedCue, Layer, Similarities, Totals, Wanted, hashing};
use crate::meter::spend;
use crate::models::Role;

pub const COMPARISON_WORK: usize = 400;
/// The work of one character of a text against 64 of the cue, in an edit distance.
const EDITING_WORK: usize = 100;
/// Similarity below this is reported as 0, which bounds the work on long texts.
const FAINTEST: f32 = 0.02;
/// Extra edits where the cue differs by a word that another text has: among Marys, "mary lee" is no typo of "mark lee".
const REAL_WORD_EDITS: usize = 2;

pub struct Text;

impl LayerKind for Text {
    fn about(&self) -> &About {
        &const { About::new(Kind::Text, "Text", Takes::Text) }
    }

    fn role(&self) -> Role {
        Role::Code
    }

    fn push(&self, column: &mut Column, value: &Value, text_bytes: usize) -> Result<()> {
        column.append_written(self.encode(&column.layer, value, text_bytes)?);
        Ok(())
    }

    fn encode(&self, layer: &Layer, value: &Value, text_bytes: usize) -> Result<EncodedCue> {
        let Value::Text(sent) = value else { return Err(layer.refuse(value)) };
        layer.check_bytes(sent.len(), text_bytes)?;
        Ok(EncodedCue::of_text(sent.clone(), if layer.exact { sent.clone() } else { fold(sent) }))
    }

    /// The signed sum of the hashed 2- and 3-grams.
    fn code(&self, layer: &Layer, EncodedCue { folded, .. }: &EncodedCue) -> Vec<f32> {
        let text = format!(" {folded} ");
        let edges: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        let grams = edges.windows(3).chain(edges.windows(4)).map(|gram| &text[gram[0]..gram[gram.len() - 1]]);
        hashing::bundle(grams, &format!("\0{folded}"), layer.size)
    }

    fn compare<'a>(
        &self,
        column: &'a Column,
        cues: &[EncodedCue],
        stamps: &[f64],
        wanted: Wanted,
    ) -> Vec<Similarities<'a>> {
        cues.iter().map(|cue| compare(column, cue, stamps, wanted)).collect()
    }

    fn is_copy(&self, _: &Column, _: &EncodedCue, similarities: &Similarities, row: usize, _: &Totals) -> bool {
        similarities.rank(row) >= RANK_FIRST
    }

    fn comparison_work(&self, _: &Layer) -> usize {
        COMPARISON_WORK
    }

    fn value(&self, column: &Column, row: usize) -> Value {
        column.taught[row].text().into()
    }
}

/// Without a threshold, the texts that the cue is a copy of rank first.
fn compare(column: &Column, cue: &EncodedCue, stamps: &[f64], wanted: Wanted) -> Similarities<'static> {
    spend(COMPARISON_WORK * stamps.len() + SPLITTING_WORK * cue.folded.len());
    let (folded, texts) = (cue.folded.as_str(), column.folded_texts(stamps));
    if let Some(threshold) = wanted.threshold {
        let values = similarities(folded, texts, |_| true, if wanted.near_misses { 0.0 } else { threshold });
        return Similarities::Listed { values, ranks: None, overlaps: None };
    }
    let copies: Vec<usize> = if column.layer.exact {
        texts.clone().position(|text| text.is_some_and(|(text, _)| text == folded)).into_iter().collect()
    } else {
        let is_same_as_written = |&row: &usize| !differ_as_written(&cue.sent, column.taught[row].text());
        copies_among(folded, texts.clone()).into_iter().filter(is_same_as_written).collect()
    };
    let values = similarities(folded, texts, |row| wanted.near_misses || copies.binary_search(&row).is_ok(), 0.0);
    let mut ranks = values.clone();
    copies.into_iter().for_each(|row| ranks[row] += RANK_FIRST);
    Similarities::Listed { values, ranks: Some(ranks), overlaps: None }
}

/// Unicode's compatibility caseless form (definition D146), composed, with single spaces.
pub fn fold(text: &str) -> String {
    let folded: String = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        spend(2000 * text.len());
        text.nfd().default_case_fold().nfkd().default_case_fold().nfkc().collect()
    };
    folded.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// "order 1077" is no typo of "order 1047", however long the rest is.
fn differ_in_numbers(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| text.chars().filter(|character| character.is_numeric()));
    a.clone().next().is_some() && b.clone().next().is_some() && !a.eq(b)
}

/// The cue against each text that is `wanted`, as `(n − d) / (n − d + d²)` for `d` edits in `n` characters, and
/// otherwise, or if that is under `least`, 0.
///
/// The square lets a typo through in a short name, but not another first name before a long surname.
fn similarities<'a>(
    cue: &str,
    texts: impl Iterator<Item = Option<(&'a str, Sketch)>> + Clone,
    wanted: impl Fn(usize) -> bool,
    least: f32,
) -> Vec<f32> {
    let cue_sketch = Sketch::of(cue);
    // Counting a swap of neighbours as one edit takes quadratic time, so only short cues get it.
    let with_swaps = (cue_sketch.length <= 256).then(|| osa::BatchComparator::new(cue.chars()));
    let slack = 1.0 / least.clamp(FAINTEST, 1.0) - 1.0;
    let real_words =
        LazyCell::new(|| words_in_use(&cue.split(' ').collect(), texts.clone().flatten(), |text| text.split(' ')));
    let similarity = |(text, sketch): (&str, Sketch)| {
        let length = sketch.length.max(cue_sketch.length) as usize;
        let most_edits = (length as f32 * slack).sqrt() as usize;
        if sketch.fewest_edits(cue_sketch) > most_edits {
            return None;
        }
        let compared = if with_swaps.is_some() { cue_sketch.length as usize } else { 2 * most_edits };
        // Between unrelated texts the count soon passes the cutoff, so the rest of the work counts only if it does not.
        let work = EDITING_WORK * length * (1 + compared / 64);
        spend(work / 4);
        let edits = match &with_swaps {
            Some(comparator) => Some(comparator.distance(text.chars())),
            None => levenshtein::distance_with_args(
                cue.chars(),
                text.chars(),
                &levenshtein::Args::default().score_cutoff(most_edits),
            ),
        };
        let mut edits = edits.filter(|&edits| edits <= most_edits)?;
        spend(work - work / 4);
        if edits == 0 {
            return Some(1.0);
        }
        spend(2 * SPLITTING_WORK * text.len());
        if !real_words.is_subset(&text.split(' ').collect()) {
            edits = length.min(edits + REAL_WORD_EDITS);
        }
        let similarity = (length - edits) as f32 / (length - edits + edits * edits) as f32;
        Some(if differ_in_numbers(cue, text) { similarity / 2.0 } else { similarity })
    };
    texts
        .clone()
        .enumerate()
        .map(|(at, text)| text.filter(|_| wanted(at)).and_then(similarity).unwrap_or(0.0))
        .collect()
}

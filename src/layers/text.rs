//! Text: its normal form, its code and its similarity.

use std::cell::LazyCell;
use std::collections::HashSet;

use caseless::Caseless;
use rapidfuzz::distance::{levenshtein, osa};
use unicode_normalization::UnicodeNormalization;

use super::hashing;
use super::recognition::base_letter;

/// Similarity below this is reported as 0, which bounds the work on long texts.
const FAINTEST: f32 = 0.02;
/// Extra edits where the cue differs by a word that another text has: among Marys, "mary lee" is no typo of "mark lee".
const REAL_WORD_EDITS: usize = 2;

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

/// Enough of a text to show, without reading it, that most others are many edits away.
#[derive(Debug, Clone, Copy)]
pub struct Sketch {
    /// For each of 32 classes of letter and digit: whether there is one, and whether there are two.
    counts: u64,
    /// Letters and digits.
    letters: u32,
    /// All characters.
    length: u32,
}

impl Sketch {
    pub fn of(text: &str) -> Self {
        let mut sketch = Self { counts: 0, letters: 0, length: text.chars().count() as u32 };
        for letter in text.chars().filter(|character| character.is_alphanumeric()) {
            let once = 1 << (u32::from(base_letter(letter)) % 32);
            sketch.counts |= once | (sketch.counts & once) << 32;
            sketch.letters += 1;
        }
        sketch
    }

    fn lacks(self, other: Self) -> usize {
        (other.counts & !self.counts).count_ones() as usize
    }

    /// The edits to letters and digits alone. An edit supplies at most one, and takes away at most one.
    pub fn fewest_slips(self, other: Self) -> usize {
        (self.letters.abs_diff(other.letters) as usize).max(self.lacks(other)).max(other.lacks(self))
    }

    fn fewest_edits(self, other: Self) -> usize {
        self.fewest_slips(other).max(self.length.abs_diff(other.length) as usize)
    }
}

/// Those of `words` that some text has, once it is taken apart by `split`.
pub fn words_in_use<'a, 'w, Words: Iterator<Item = &'a str>>(
    words: &HashSet<&'w str>,
    texts: impl Iterator<Item = (&'a str, Sketch)> + Clone,
    split: impl Fn(&'a str) -> Words,
) -> HashSet<&'w str> {
    /// With more words than this, reading every text is quicker than looking for each word.
    const FEW: usize = 16;
    if words.len() > FEW {
        return texts.flat_map(|(text, _)| split(text)).filter_map(|word| words.get(word).copied()).collect();
    }
    let is_in_use = |word: &&str| {
        let needed = Sketch::of(word);
        let mut likely = texts.clone().filter(|(text, sketch)| sketch.lacks(needed) == 0 && text.contains(word));
        likely.any(|(text, _)| split(text).any(|own| own == *word))
    };
    words.iter().copied().filter(is_in_use).collect()
}

/// The words of the cue that some text has.
fn real_words<'a, 'w>(cue: &'w str, texts: impl Iterator<Item = (&'a str, Sketch)> + Clone) -> HashSet<&'w str> {
    words_in_use(&cue.split(' ').collect(), texts, |text| text.split(' '))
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
pub fn similarities<'a>(
    cue: &str,
    texts: impl Iterator<Item = Option<(&'a str, Sketch)>> + Clone,
    wanted: impl Fn(usize) -> bool,
    least: f32,
) -> Vec<f32> {
    let cue_sketch = Sketch::of(cue);
    // Counting a swap of neighbours as one edit takes quadratic time, so only short cues get it.
    let with_swaps = (cue_sketch.length <= 256).then(|| osa::BatchComparator::new(cue.chars()));
    let slack = 1.0 / least.clamp(FAINTEST, 1.0) - 1.0;
    let real_words = LazyCell::new(|| real_words(cue, texts.clone().flatten()));
    let similarity = |(text, sketch): (&str, Sketch)| {
        let length = sketch.length.max(cue_sketch.length) as usize;
        let most_edits = (length as f32 * slack).sqrt() as usize;
        let edits = match &with_swaps {
            _ if sketch.fewest_edits(cue_sketch) > most_edits => None,
            Some(comparator) => Some(comparator.distance(text.chars())),
            None => levenshtein::distance_with_args(
                cue.chars(),
                text.chars(),
                &levenshtein::Args::default().score_cutoff(most_edits),
            ),
        };
        let mut edits = edits.filter(|&edits| edits <= most_edits)?;
        if edits == 0 {
            return Some(1.0);
        }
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_sketch_never_rules_out_a_near_text_or_a_word(a in "[abcA1é ]{0,8}", b in "[abcA1é ]{0,8}") {
            prop_assert!(Sketch::of(&a).fewest_edits(Sketch::of(&b)) <= osa::distance(a.chars(), b.chars()));
            let shared: HashSet<&str> = b.split(' ').filter(|word| a.split(' ').any(|own| own == *word)).collect();
            prop_assert_eq!(real_words(&a, [(b.as_str(), Sketch::of(&b))].into_iter()), shared);
        }
    }
}

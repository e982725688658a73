//! Ruling out most texts without reading them.

use std::collections::HashSet;

use super::recognition::base_letter;
use crate::meter::spend;

/// The work, for each byte, of taking a text apart into words and looking them up.
pub const SPLITTING_WORK: usize = 150;

/// Enough of a text to show, without reading it, that most others are many edits away.
#[derive(Debug, Clone, Copy)]
pub struct Sketch {
    /// For each of 32 classes of letter and digit: whether there is one, and whether there are two.
    counts: u64,
    /// Letters and digits.
    letters: u32,
    /// All characters.
    pub length: u32,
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

    pub fn fewest_edits(self, other: Self) -> usize {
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
    let split = |text: &'a str| {
        spend(SPLITTING_WORK * text.len());
        split(text)
    };
    if words.len() > FEW {
        return texts.flat_map(|(text, _)| split(text)).filter_map(|word| words.get(word).copied()).collect();
    }
    let is_in_use = |word: &&str| {
        let needed = Sketch::of(word);
        let mut likely = texts.clone().filter(|(text, sketch)| {
            let may_have_it = sketch.lacks(needed) == 0;
            spend(50 + if may_have_it { 4 * text.len() } else { 0 });
            may_have_it && text.contains(word)
        });
        likely.any(|(text, _)| split(text).any(|own| own == *word))
    };
    words.iter().copied().filter(is_in_use).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use rapidfuzz::distance::osa;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_sketch_never_rules_out_a_near_text_or_a_word(a in "[abcA1é ]{0,8}", b in "[abcA1é ]{0,8}") {
            prop_assert!(Sketch::of(&a).fewest_edits(Sketch::of(&b)) <= osa::distance(a.chars(), b.chars()));
            let shared: HashSet<&str> = b.split(' ').filter(|word| a.split(' ').any(|own| own == *word)).collect();
            let texts = [(b.as_str(), Sketch::of(&b))].into_iter();
            prop_assert_eq!(words_in_use(&a.split(' ').collect(), texts, |text| text.split(' ')), shared);
        }
    }
}

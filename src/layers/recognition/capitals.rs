//! What folding a text loses that can matter: "mW" is not "MW", nor "-d" "-D", nor "10²" "102".

use std::cell::LazyCell;

use super::spelling::{base_letter, is_listed};
use crate::layers::kinds::text::fold;
use crate::layers::sketch::SPLITTING_WORK;
use crate::meter::spend;

/// Whether a cue and an item, as they were sent, are different keys although their folded forms are alike.
pub fn differ_as_written(cue: &str, item: &str) -> bool {
    spend(2 * SPLITTING_WORK * (cue.len() + item.len()));
    powers(cue) != powers(item)
        || flags(cue).zip(flags(item)).any(|(a, b)| a != b)
        || units(cue).zip(units(item)).any(|(a, b)| is_other_unit(a, b))
        || misses_a_code(cue, item)
}

fn powers(text: &str) -> usize {
    let is_power = |after: &&str| after.starts_with(['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹']);
    text.split(|character: char| character.is_ascii_digit()).skip(1).filter(is_power).count()
}

/// A command's short options.
fn flags(text: &str) -> impl Iterator<Item = &str> {
    let is_flag = |letters: &&str| (1..=3).contains(&letters.len()) && letters.bytes().all(|b| b.is_ascii_alphabetic());
    text.split_whitespace().filter_map(|token| token.strip_prefix('-')).filter(is_flag)
}

fn runs_of_letters(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphabetic()).filter(|run| !run.is_empty())
}

/// Whatever could be a unit with a prefix.
fn units(text: &str) -> impl Iterator<Item = &[u8]> {
    let is_unit = |run: &&[u8]| (2..=4).contains(&run.len()) && b"kmgtp".contains(&run[0].to_ascii_lowercase());
    runs_of_letters(text).map(str::as_bytes).filter(is_unit)
}

/// Milli or mega, pico or peta, bits or bytes. Whoever types no capitals at all says nothing by that.
fn is_other_unit(a: &[u8], b: &[u8]) -> bool {
    let has_capital = |unit: &[u8]| unit.iter().any(u8::is_ascii_uppercase);
    let differs_at = |at: usize, letters: &[u8]| a[at] != b[at] && letters.contains(&a[at].to_ascii_lowercase());
    a.eq_ignore_ascii_case(b) && has_capital(a) && has_capital(b) && (differs_at(0, b"mp") || differs_at(1, b"b"))
}

/// A run of capitals that is no word, such as a booking reference, has no typos: the cue must hold it.
fn misses_a_code(cue: &str, item: &str) -> bool {
    let is_code = |run: &&str| run.len() >= 5 && run.bytes().all(|letter| letter.is_ascii_uppercase());
    let mut codes = runs_of_letters(item).filter(is_code).map(str::to_lowercase).filter(|code| !is_listed(code));
    let letters =
        LazyCell::new(|| runs_of_letters(&fold(cue)).flat_map(str::chars).map(base_letter).collect::<String>());
    // Each code is sought after the one before it, so a long text is read once.
    let mut at = 0;
    codes.any(|code| letters[at..].find(&code).map(|found| at += found + code.len()).is_none())
}

//! Texts. A copy has the item's words in their order, and differs only by slips of spelling, accents, spaces and
//! the punctuation of a sentence. Whatever has a digit or a symbol in it must be exact.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::spelling::{is_same_word, is_slip, most_slips};
use crate::layers::sketch::{SPLITTING_WORK, Sketch, words_in_use};
use crate::meter::spend;

const STOPS: [char; 7] = ['.', ',', ';', ':', '!', '?', '。'];
const QUOTES: [char; 12] = ['"', '\'', '“', '”', '‘', '’', '«', '»', '(', ')', '¿', '¡'];
const JOINERS: [char; 4] = ['-', '‐', '\'', '’'];

/// Hyphens and apostrophes part words of letters as a space does, and are kept in anything else: "-5", "us-east-1".
fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(' ').flat_map(|token| {
        let (word, is_letters) = without_punctuation(token);
        word.split(move |character| is_letters && JOINERS.contains(&character)).filter(|word| !word.is_empty())
    })
}

/// Also says whether what is left is letters, perhaps with hyphens or apostrophes between them.
fn without_punctuation(token: &str) -> (&str, bool) {
    if token.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return (token, false);
    }
    // A factorial, a derivative or a drive: "5!", "f'", "c:".
    if matches!(token.as_bytes(), [.., b'0'..=b'9', b'!'] | [_, b'\'' | b':']) {
        return (token, false);
    }
    let bare = token.trim_start_matches(QUOTES).trim_end_matches(|end| QUOTES.contains(&end) || STOPS.contains(&end));
    if bare.starts_with(char::is_alphabetic)
        && bare.ends_with(char::is_alphabetic)
        && bare.chars().all(|character| character.is_alphabetic() || JOINERS.contains(&character))
    {
        return (bare, true);
    }
    // The dots of ".." and "../.." end no sentence.
    let unstopped = token.trim_end_matches(STOPS);
    (if unstopped.is_empty() || unstopped.ends_with(['/', '\\']) { token } else { unstopped }, false)
}

/// If `joined` is `first` and the next words of `rest` without their spaces, moves `rest` past those.
fn take_joined<'a>(joined: &str, first: &'a str, rest: &mut (impl Iterator<Item = &'a str> + Clone)) -> bool {
    // "1 5" is not "15", nor "m s" "ms", nor "a typical" "atypical".
    let may_join = |left: &str, right: &str| {
        let (end, start) = (left.chars().next_back().unwrap_or(' '), right.chars().next().unwrap_or(' '));
        let are_symbols = left.len() + right.len() == 2 && end.is_alphabetic() && start.is_alphabetic();
        let are_numbers = end.is_numeric() && start.is_numeric();
        end.is_alphanumeric() && start.is_alphanumeric() && !(are_symbols || are_numbers || left == "a")
    };
    let Some(mut tail) = joined.strip_prefix(first) else { return false };
    let (mut ahead, mut last) = (rest.clone(), first);
    while !tail.is_empty() {
        let Some(next) = ahead.next().filter(|next| tail.starts_with(next) && may_join(last, next)) else {
            return false;
        };
        (tail, last) = (&tail[next.len()..], next);
    }
    *rest = ahead;
    true
}

/// Whether a slip has hit the space after `meant`, by swapping it with a letter or putting a letter in its place.
/// If so, moves both texts on to the word after the next.
fn take_slipped_space<'a, 'b>(
    (word, typed): (&str, &mut (impl Iterator<Item = &'a str> + Clone)),
    (original, meant): (&str, &mut (impl Iterator<Item = &'b str> + Clone)),
    is_suspect: impl Fn(&str) -> bool,
) -> bool {
    if !(word.starts_with(original) || original.starts_with(word)) {
        return false;
    }
    let Some(second) = meant.clone().next() else { return false };
    let between = word.strip_prefix(original).and_then(|tail| tail.strip_suffix(second));
    let is_swapped = |next: &str| {
        word.len().abs_diff(original.len()) == 1
            && word.chars().chain(next.chars()).eq(original.chars().chain(second.chars()))
            && [word, next].iter().all(|word| word.chars().all(char::is_alphabetic))
            && (is_suspect(word) || is_suspect(next))
    };
    if typed.clone().next().is_some_and(is_swapped) {
        typed.next();
    } else if !(between.is_some_and(|between| between.len() == 1) && is_suspect(word)) {
        return false;
    }
    meant.next();
    true
}

/// The positions of the texts that the cue is a copy of. Both are folded.
pub fn copies_among<'a>(cue: &str, texts: impl Iterator<Item = Option<(&'a str, Sketch)>> + Clone) -> Vec<usize> {
    let (sketch, mut suspects, mut slips) = (Sketch::of(cue), HashSet::new(), 0);
    for (word, most) in words(cue).map(|word| (word, most_slips(word))).filter(|&(_, most)| most > 0) {
        suspects.insert(word);
        slips += most;
    }
    // In a memory that knows a Priyal, "Priyal" is no slip for "Priya".
    let in_use = LazyCell::new(|| words_in_use(&suspects, texts.clone().flatten(), words));
    let is_suspect = |word: &str| suspects.contains(word) && !in_use.contains(word);
    let is_copy_of = |text: &str| {
        // Keys often begin alike, so the comparison starts at the first word that differs.
        let alike = cue.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
        spend(10 * alike);
        let start = cue.as_bytes()[..alike].iter().rposition(|&byte| byte == b' ').map_or(0, |space| space + 1);
        let (mut typed, mut meant) = (words(&cue[start..]), words(&text[start..]));
        let mut follows_number = cue[..start].trim_end().ends_with(char::is_numeric);
        loop {
            let next = (typed.next(), meant.next());
            spend(SPLITTING_WORK * [next.0, next.1].into_iter().flatten().map(str::len).sum::<usize>());
            let (word, original) = match next {
                (Some(word), Some(original)) => (word, original),
                (word, original) => return word == original,
            };
            if !(is_same_word(word, original)
                || take_joined(word, original, &mut meant)
                || take_joined(original, word, &mut typed)
                || suspects.contains(word) && is_slip(word, original, follows_number) && is_suspect(word)
                || take_slipped_space((word, &mut typed), (original, &mut meant), is_suspect))
            {
                return false;
            }
            follows_number = word.ends_with(char::is_numeric);
        }
    };
    let is_copy = |(text, its_sketch): (&str, Sketch)| {
        its_sketch.fewest_slips(sketch) <= slips && (text == cue || is_copy_of(text))
    };
    texts.clone().enumerate().filter(|&(_, text)| text.is_some_and(is_copy)).map(|(at, _)| at).collect()
}

//! Features to a ±1 code, such that values that share features have similar codes.
//!
//! Stored weights depend on these codes, so they must never change; golden tests pin them.

use twox_hash::XxHash3_64;

use crate::linalg::{map_pairs, unpack, zeros};
use crate::meter::spend;

/// `units` pseudo-random signs that depend only on `feature`.
pub fn signs(feature: &[u8], units: usize, out: &mut [f32]) {
    spend(1000 + 4 * units);
    let seed = XxHash3_64::oneshot(feature).to_le_bytes();
    let words: Vec<u64> =
        (0..units.div_ceil(64) as u64).map(|word| XxHash3_64::oneshot_with_seed(word, &seed)).collect();
    unpack(&words, units, out);
}

/// The majority of the features' signs. `whole`, the entire value, breaks ties.
pub fn bundle<'a>(features: impl Iterator<Item = &'a str>, whole: &str, units: usize) -> Vec<f32> {
    let (mut votes, mut vote) = (zeros(units), zeros(units));
    signs(whole.as_bytes(), units, &mut votes);
    for feature in features {
        signs(feature.as_bytes(), units, &mut vote);
        map_pairs(&mut votes, &vote, |sum, vote| sum + 2.0 * vote);
    }
    votes[..units].iter_mut().for_each(|sum| *sum = sum.signum());
    votes
}

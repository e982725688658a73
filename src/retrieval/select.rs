//! Selecting by score, whatever the score means.

use std::cmp::Ordering;

use crate::meter::spend;

/// The `count` slots with the highest scores, best first. Of equal ones, the newer comes first.
pub fn best(slots: impl Iterator<Item = usize>, score: impl Fn(usize) -> f32, count: usize) -> Vec<usize> {
    let mut scored: Vec<(f32, usize)> = slots.map(|slot| (score(slot), slot)).collect();
    spend(200 * (scored.len() + 4 * count.min(scored.len())));
    let order = |a: &(f32, usize), b: &(f32, usize)| b.partial_cmp(a).unwrap_or(Ordering::Equal);
    if count < scored.len() {
        scored.select_nth_unstable_by(count, order);
        scored.truncate(count);
    }
    scored.sort_unstable_by(order);
    scored.into_iter().map(|(_, slot)| slot).collect()
}

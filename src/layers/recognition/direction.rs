//! Embeddings. Each model has its own cosine for unrelated texts, 0.06 for MiniLM and 0.75 for e5, so the bar is set
//! from the items' cosines with each other.

use super::{MOST_FROM_A_LEVEL, evidence_needed, evidence_of_correlation};
use crate::layers::Totals;
use crate::linalg::{PartialPattern, dot};

/// How far a cue must be along the way from the items' usual cosine to 1.
const SHARE_OF_THE_WAY: f32 = 0.55;
/// One item does not show which model made it, so it is taken for one whose vectors all lie close together.
const USUAL_WITH_ONE_ITEM: f32 = 0.7;
/// Items that lie closer than this are versions of one thing, and say nothing about unrelated ones.
const HIGHEST_USUAL: f32 = 0.9;

/// Whether this cosine makes the cue a copy of the item.
pub fn is_near_direction(cosine: f32, cue: &PartialPattern, size: usize, totals: &Totals) -> bool {
    let count = totals.count() as f32;
    // For unit vectors, the squared length of the sum is their number plus each one's cosine with each other one.
    let mean_cosine = || (dot(totals.sums(), totals.sums()) - count) / (count * (count - 1.0));
    let usual = if count > 1.0 { mean_cosine().clamp(0.0, HIGHEST_USUAL) } else { USUAL_WITH_ONE_ITEM };
    let needed = evidence_needed(totals.count()).min(MOST_FROM_A_LEVEL * (size - 1) as f32);
    cosine >= usual + SHARE_OF_THE_WAY * (1.0 - usual)
        && evidence_of_correlation(cosine, cue.known_count.saturating_sub(1)) >= needed
}

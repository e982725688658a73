//! Whether a cue is a damaged copy of an item, or a new thing of the same sort.
//!
//! No one threshold can tell. Three quarters of 1,024 random units agreeing is far beyond chance, while a blank
//! page agrees better than that with a handwritten 1. `docs/recognition.md` has the rules and what they score.

mod capitals;
mod direction;
mod fit;
mod pattern;
mod spelling;
mod words;

pub use capitals::differ_as_written;
pub use direction::is_near_direction;
pub use pattern::{Comparison, FEWEST_TO_FIT};
pub use spelling::base_letter;
pub use words::copies_among;

/// Evidence is in nats: a stranger reaches e of it about once in exp(e) tries, or more rarely. Each item is one
/// more try, so this much is needed beyond the logarithm of their number.
const SPARE_EVIDENCE: f32 = 3.5;
/// A memory with few items is no more lenient than one with this many.
const FEWEST_TRIES: usize = 25;
/// A layer of a few units cannot give that much, so from each unit that takes any value, no more than this is asked.
const MOST_FROM_A_LEVEL: f32 = 0.7;

fn evidence_needed(items: usize) -> f32 {
    (items.max(FEWEST_TRIES) as f32).ln() + SPARE_EVIDENCE
}

/// The evidence in a correlation between vectors that are free to differ in this many ways.
fn evidence_of_correlation(correlation: f32, freedom: usize) -> f32 {
    if correlation > 0.0 { -0.5 * freedom as f32 * (1.0 - correlation * correlation).max(1e-3).ln() } else { 0.0 }
}

//! Finding items for a cue: filter them, score them, and select the best.

mod attractor;
mod filter;
mod ranking;
mod select;

pub use attractor::FinalState;
pub use filter::Filter;
pub use ranking::{Found, Ranking, Search};

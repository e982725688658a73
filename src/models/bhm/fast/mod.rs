//! Shortcuts that give what the equations give, to rounding. Each says what it is valid for.

mod activations;
mod deferred;

pub use activations::{ItemActivations, Sender, Signal};
pub use deferred::{Deferred, MOST_TERMS};

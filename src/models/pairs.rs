//! A memory's items as its network sees them, and how they age.

use super::Side;
use crate::linalg::{Patterns, Row};

/// The clock sums rounded logarithms, so "exactly one half-life" needs this much slack.
const SLACK: f64 = 1e-6;
/// Half-lives after which an item is dropped.
const LIFETIME: f64 = 4.0;

/// Whether at most one half-life has passed. Writes protect such items, and name those that they lose.
pub fn is_young(retention: f64) -> bool {
    retention >= 0.5 * (1.0 - SLACK)
}

/// Whether an item with this stamp is still listed.
pub fn is_kept(stamp: f64, clock: f64) -> bool {
    stamp - clock >= -LIFETIME - SLACK
}

/// Whether it may still be matched: at exactly four half-lives it is listed but not.
pub fn is_matchable(stamp: f64, clock: f64) -> bool {
    stamp - clock > -LIFETIME + SLACK
}

/// A stored pair. In an auto-associative network `y` is `x`.
#[derive(Debug, Clone, Copy)]
pub struct Pair<'a> {
    pub x: Row<'a>,
    pub y: Row<'a>,
    pub retention: f64,
}

impl<'a> Pair<'a> {
    pub fn side(&self, side: Side) -> Row<'a> {
        if side == Side::X { self.x } else { self.y }
    }
}

/// Every pair of a memory, by slot.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub x: &'a Patterns,
    pub y: &'a Patterns,
    /// A slot's retention is `2^(stamp − clock)`, and an empty slot's stamp is −∞.
    pub stamps: &'a [f64],
    pub clock: f64,
    pub live: usize,
}

impl<'a> Stored<'a> {
    pub fn side(&self, side: Side) -> &'a Patterns {
        if side == Side::X { self.x } else { self.y }
    }

    pub fn pair(&self, slot: usize) -> Pair<'a> {
        Pair { x: self.x.row(slot), y: self.y.row(slot), retention: (self.stamps[slot] - self.clock).exp2() }
    }

    /// Oldest first.
    pub fn pairs(self) -> impl DoubleEndedIterator<Item = Pair<'a>> {
        (0..self.stamps.len()).filter(move |&slot| self.stamps[slot].is_finite()).map(move |slot| self.pair(slot))
    }

    /// How many will be young once every retention is multiplied by `factor`.
    pub fn young_after(self, factor: f64) -> usize {
        self.pairs().rev().take_while(|pair| is_young(pair.retention * factor)).count()
    }
}

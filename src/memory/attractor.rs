//! Which item, if any, a final state is.

use super::items::Items;
use super::{AttractorKind, Memory};
use crate::linalg::{Pick, Row, Words, squared_distance};
use crate::models::{Settled, Side};

/// Grey levels are an item's if their root mean square error is within 5% of the range.
const GREY_TOLERANCE: f32 = 0.1;

/// One side of a state, over the units that are not lost.
enum Reading<'a> {
    Signs { on: &'a [u64], counted: Words },
    Grey { levels: &'a [f32], lost: &'a [Pick], units: usize },
}

pub struct Judge<'a> {
    items: &'a Items,
    sides: [Option<Reading<'a>>; 2],
}

impl Memory {
    /// Judges a state by its pattern layers. `lost` lists silenced units, of x and of y.
    pub(super) fn judge<'a>(
        &'a self,
        settled: &'a Settled,
        sides: impl Fn(Side) -> bool,
        lost: [&'a [Pick]; 2],
    ) -> Judge<'a> {
        let read = |side: Side| {
            let (layer, state) = (&self.items.table.column(side).layer, settled.state(side));
            if layer.is_graded() {
                return Reading::Grey { levels: state, lost: lost[side as usize], units: layer.size };
            }
            let mut counted = Words::from_elem(u64::MAX, layer.size.div_ceil(64));
            counted[(layer.size - 1) / 64] >>= layer.size.next_multiple_of(64) - layer.size;
            lost[side as usize].iter().for_each(|&(unit, _)| counted[unit as usize / 64] &= !(1 << (unit % 64)));
            Reading::Signs { on: settled.on(side), counted }
        };
        let reading = |side: Side| (self.shows(side) && sides(side)).then(|| read(side));
        Judge { items: &self.items, sides: [reading(Side::X), reading(Side::Y)] }
    }

    /// Whether a side exists and has a state that users can read.
    pub(super) fn shows(&self, side: Side) -> bool {
        if side == Side::X { Some(&self.spec.x) } else { self.spec.y.as_ref() }
            .is_some_and(|layer| layer.kind.is_pattern())
    }
}

impl Judge<'_> {
    /// The mean squared error against an item or its inverse, if the state is within tolerance of it.
    fn error(&self, slot: usize, inverse: bool) -> Option<f32> {
        let mut total = 0.0;
        for (side, reading) in [Side::X, Side::Y].into_iter().zip(&self.sides) {
            match (reading, self.items.table.column(side).codes.row(slot)) {
                (Some(Reading::Signs { on, counted }), Row::Bits { words, .. }) => {
                    let flip = if inverse { u64::MAX } else { 0 };
                    if words.iter().zip(*on).zip(counted).any(|((word, on), counted)| (word ^ on ^ flip) & counted != 0)
                    {
                        return None;
                    }
                }
                (Some(Reading::Grey { levels, lost, units }), Row::Floats(stored)) => {
                    let sign = if inverse { -1.0 } else { 1.0 };
                    let squared_gap = |level: f32, stored: f32| (level - sign * stored).powi(2);
                    let of_lost: f32 =
                        lost.iter().map(|&(unit, _)| squared_gap(levels[unit as usize], stored[unit as usize])).sum();
                    let error = (squared_distance(levels, stored, sign) - of_lost) / (units - lost.len()).max(1) as f32;
                    if error > GREY_TOLERANCE.powi(2) {
                        return None;
                    }
                    total += error;
                }
                _ => {}
            }
        }
        Some(total)
    }

    pub fn is_item(&self, slot: usize) -> bool {
        self.error(slot, false).is_some()
    }

    /// The item that the state is or is the inverse of. `likely` is tried first, and wins a tie.
    pub fn find(&self, likely: Option<usize>, inverse: bool) -> Option<usize> {
        if likely.and_then(|slot| self.error(slot, inverse)).is_some_and(|error| error < 1e-9) {
            return likely;
        }
        let near = self.items.slots().rev().filter_map(|slot| Some((slot, self.error(slot, inverse)?)));
        near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(slot, _)| slot)
    }

    pub fn attractor(&self, likely: Option<usize>) -> (AttractorKind, Option<usize>) {
        if let Some(slot) = self.find(likely, false) {
            return (AttractorKind::Stored, Some(slot));
        }
        let inverse = self.find(likely, true);
        (inverse.map_or(AttractorKind::Spurious, |_| AttractorKind::Inverse), inverse)
    }
}

//! Which item, if any, a final state is.

use crate::api::AttractorKind;
use crate::items::Items;
use crate::linalg::{Row, UnitValue, Words, squared_distance};
use crate::meter::spend;
use crate::models::{Settled, Side};

/// Grey levels are an item's if their root mean square error is within 5% of the range.
const LARGEST_GREY_ERROR: f32 = 0.1;

/// One side of a state, over the units that are not silenced.
enum Reading<'a> {
    Signs { on: &'a [u64], counted: Words },
    Grey { levels: &'a [f32], silenced: &'a [UnitValue], units: usize },
}

pub struct FinalState<'a> {
    items: &'a Items,
    sides: [Option<Reading<'a>>; 2],
}

impl<'a> FinalState<'a> {
    /// Reads the sides that are `compared`, without the units of x and of y that are `silenced`.
    pub fn new(
        items: &'a Items,
        settled: &'a Settled,
        compared: impl Fn(Side) -> bool,
        silenced: &'a [Vec<UnitValue>; 2],
    ) -> Self {
        let read = |side: Side| {
            let (layer, silenced) = (&items.table.column(side).layer, &silenced[side as usize]);
            if layer.is_graded {
                return Reading::Grey { levels: settled.state(side), silenced, units: layer.size };
            }
            let mut counted = Words::from_elem(u64::MAX, layer.size.div_ceil(64));
            counted[(layer.size - 1) / 64] >>= layer.size.next_multiple_of(64) - layer.size;
            silenced.iter().for_each(|&(unit, _)| counted[unit as usize / 64] &= !(1 << (unit % 64)));
            Reading::Signs { on: settled.on(side), counted }
        };
        Self { items, sides: [Side::X, Side::Y].map(|side| compared(side).then(|| read(side))) }
    }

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
                (Some(Reading::Grey { levels, silenced, units }), Row::Floats(stored)) => {
                    let sign = if inverse { -1.0 } else { 1.0 };
                    let squared_gap = |level: f32, stored: f32| (level - sign * stored).powi(2);
                    let of_silenced: f32 = silenced
                        .iter()
                        .map(|&(unit, _)| squared_gap(levels[unit as usize], stored[unit as usize]))
                        .sum();
                    let error =
                        (squared_distance(levels, stored, sign) - of_silenced) / (units - silenced.len()).max(1) as f32;
                    if error > LARGEST_GREY_ERROR.powi(2) {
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
        let levels = |reading: &Reading| if let Reading::Grey { units, .. } = reading { 2 * units } else { 0 };
        spend(self.items.len() * (100 + self.sides.iter().flatten().map(levels).sum::<usize>()));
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

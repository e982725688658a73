//! Which item a cue is recognised as: of those that the weights still hold, the most similar, then the newest.

use std::cmp::Ordering;

use super::items::is_matchable;
use super::{Kind, Match, Memory};
use crate::layers::{Column, Similarities};
use crate::models::LEAST_STRENGTH;

/// Each item that is similar enough but turns out not to be held costs a pass over the weights.
const MOST_TRIED: usize = 1000;

/// The items, as one cue sees them.
pub struct Ranking<'a> {
    memory: &'a Memory,
    pub similarities: &'a Similarities,
    /// Ascending slots.
    excluded: &'a [usize],
    threshold: f32,
    /// The most similar slot, held or not.
    pub nearest: Option<usize>,
}

impl<'a> Ranking<'a> {
    pub fn new(memory: &'a Memory, similarities: &'a Similarities, excluded: &'a [usize], threshold: f32) -> Self {
        let (mut nearest, mut best) = (None, f32::NEG_INFINITY);
        let stamps = &memory.items.table.stamps;
        for (slot, &rank) in similarities.ranks().iter().enumerate().rev() {
            if rank > best && stamps[slot].is_finite() && excluded.binary_search(&slot).is_err() {
                (nearest, best) = (Some(slot), rank);
            }
        }
        Self { memory, similarities, excluded, threshold, nearest }
    }

    fn is_similar(&self, slot: usize) -> bool {
        self.similarities.values[slot] >= self.threshold
    }

    fn accepts(&self, slot: usize, strength: f32) -> bool {
        let items = &self.memory.items;
        self.is_similar(slot) && strength > LEAST_STRENGTH && is_matchable(items.table.stamps[slot], items.clock)
    }

    /// The best `count` of the slots that pass `test`, best first.
    fn best(&self, count: usize, test: impl Fn(usize) -> bool) -> Vec<usize> {
        let ranks = self.similarities.ranks();
        let order = |a: &usize, b: &usize| ranks[*b].partial_cmp(&ranks[*a]).unwrap_or(Ordering::Equal).then(b.cmp(a));
        let mut slots: Vec<usize> = self
            .memory
            .items
            .slots()
            .filter(|&slot| test(slot) && self.excluded.binary_search(&slot).is_err())
            .collect();
        if count < slots.len() {
            slots.select_nth_unstable_by(count, order);
            slots.truncate(count);
        }
        slots.sort_unstable_by(order);
        slots
    }

    /// The matching slot and its strength.
    pub fn winner(&self) -> Option<(usize, f32)> {
        let held = |slot: usize| {
            Some((slot, self.memory.strength(slot))).filter(|&(slot, strength)| self.accepts(slot, strength))
        };
        let nearest = self.nearest.filter(|&slot| self.is_similar(slot))?;
        held(nearest).or_else(|| {
            self.best(MOST_TRIED, |slot| slot != nearest && self.is_similar(slot)).into_iter().find_map(held)
        })
    }

    pub fn candidates(&self, count: usize, patterns: bool) -> Vec<Match> {
        let candidate = |slot: usize| {
            let strength = self.memory.strength(slot);
            Match { accepted: Some(self.accepts(slot, strength)), ..self.describe(slot, strength, patterns) }
        };
        self.best(count, |_| true).into_iter().map(candidate).collect()
    }

    pub fn describe(&self, slot: usize, strength: f32, patterns: bool) -> Match {
        let table = &self.memory.items.table;
        let value = |column: &Column| {
            (patterns || matches!(column.layer.kind, Kind::Text | Kind::Record)).then(|| column.value(slot))
        };
        Match {
            id: String::from(&*table.entries[slot].id),
            x: value(&table.x),
            y: table.y.as_ref().and_then(value),
            payload: table.entries[slot].payload.clone(),
            retention: self.memory.items.retention(slot),
            similarity: self.similarities.values[slot],
            strength,
            accepted: None,
        }
    }
}

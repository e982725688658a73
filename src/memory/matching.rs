//! Which item a cue is recognised as: of those that the weights still hold, the most similar, then the newest.

use std::cell::OnceCell;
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
    pub similarities: &'a Similarities<'a>,
    /// Ascending slots.
    excluded: &'a [usize],
    threshold: f32,
    /// The most similar slot, held or not.
    pub nearest: Option<usize>,
    winner: OnceCell<Option<(usize, f32)>>,
}

impl<'a> Ranking<'a> {
    pub fn new(memory: &'a Memory, similarities: &'a Similarities<'a>, excluded: &'a [usize], threshold: f32) -> Self {
        let stamps = &memory.items.table.stamps;
        let nearest = similarities.best(|slot| stamps[slot].is_finite() && excluded.binary_search(&slot).is_err());
        Self { memory, similarities, excluded, threshold, nearest, winner: OnceCell::new() }
    }

    fn is_similar(&self, slot: usize) -> bool {
        self.similarities.value(slot) >= self.threshold
    }

    fn accepts(&self, slot: usize, strength: f32) -> bool {
        let items = &self.memory.items;
        self.is_similar(slot) && strength > LEAST_STRENGTH && is_matchable(items.table.stamps[slot], items.clock)
    }

    /// The best `count` of the slots that pass `test`, best first.
    fn best(&self, count: usize, test: impl Fn(usize) -> bool) -> Vec<usize> {
        let open = self.memory.items.slots().filter(|&slot| test(slot) && self.excluded.binary_search(&slot).is_err());
        let mut ranked: Vec<(f32, usize)> = open.map(|slot| (self.similarities.rank(slot), slot)).collect();
        let order = |a: &(f32, usize), b: &(f32, usize)| b.partial_cmp(a).unwrap_or(Ordering::Equal);
        if count < ranked.len() {
            ranked.select_nth_unstable_by(count, order);
            ranked.truncate(count);
        }
        ranked.sort_unstable_by(order);
        ranked.into_iter().map(|(_, slot)| slot).collect()
    }

    /// The matching slot and its strength.
    pub fn winner(&self) -> Option<(usize, f32)> {
        *self.winner.get_or_init(|| self.find_winner())
    }

    fn find_winner(&self) -> Option<(usize, f32)> {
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
            similarity: self.similarities.value(slot),
            strength,
            accepted: None,
        }
    }
}

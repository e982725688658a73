//! Which item a cue is recognised as: of those that the weights still hold, the most similar, then the newest,
//! provided that it is similar enough.

use std::cell::OnceCell;
use std::cmp::Ordering;

use super::items::is_matchable;
use super::{Kind, Match, Memory};
use crate::layers::{Column, Query, Similarities};
use crate::models::{LEAST_STRENGTH, Side};

/// Each item that is similar enough but turns out not to be held costs a pass over the weights.
const MOST_TRIED: usize = 1000;

/// What makes an item similar enough to match.
#[derive(Clone, Copy)]
pub enum Similar<'a> {
    AtLeast(f32),
    /// This cue, on this side, is a damaged copy of it.
    Copy(Side, &'a Query),
}

/// The items, as one cue sees them.
pub struct Ranking<'a> {
    memory: &'a Memory,
    pub similarities: &'a Similarities<'a>,
    /// Ascending slots.
    excluded: &'a [usize],
    similar: Similar<'a>,
    /// The most similar slot, held or not.
    pub nearest: Option<usize>,
    winner: OnceCell<Option<(usize, f32)>>,
}

impl<'a> Ranking<'a> {
    pub fn new(
        memory: &'a Memory,
        similarities: &'a Similarities<'a>,
        excluded: &'a [usize],
        similar: Similar<'a>,
    ) -> Self {
        let stamps = &memory.items.table.stamps;
        let nearest = similarities.best(|slot| stamps[slot].is_finite() && excluded.binary_search(&slot).is_err());
        Self { memory, similarities, excluded, similar, nearest, winner: OnceCell::new() }
    }

    fn is_similar(&self, slot: usize) -> bool {
        let items = &self.memory.items;
        match self.similar {
            Similar::AtLeast(threshold) => self.similarities.value(slot) >= threshold,
            Similar::Copy(side, query) => {
                items.table.column(side).is_copy(query, self.similarities, slot, items.totals(side))
            }
        }
    }

    fn is_held(&self, slot: usize, strength: f32) -> bool {
        let items = &self.memory.items;
        strength > LEAST_STRENGTH && is_matchable(items.table.stamps[slot], items.clock)
    }

    /// The best `count` slots, best first.
    fn best(&self, count: usize) -> Vec<usize> {
        let open = self.memory.items.slots().filter(|slot| self.excluded.binary_search(slot).is_err());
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
            Some((slot, self.memory.strength(slot))).filter(|&(slot, strength)| self.is_held(slot, strength))
        };
        let nearest = self.nearest.filter(|&slot| self.is_similar(slot))?;
        held(nearest)
            .or_else(|| self.best(MOST_TRIED).into_iter().take_while(|&slot| self.is_similar(slot)).find_map(held))
    }

    pub fn candidates(&self, count: usize, patterns: bool) -> Vec<Match> {
        let candidate = |slot: usize| {
            let strength = self.memory.strength(slot);
            let accepted = self.winner().is_some() && self.is_held(slot, strength) && self.is_similar(slot);
            Match { accepted: Some(accepted), ..self.describe(slot, strength, patterns) }
        };
        self.best(count).into_iter().map(candidate).collect()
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

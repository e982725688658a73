//! Which item a cue is recognised as: of those that the weights still hold, the most similar, then the newest,
//! provided that it is similar enough.

use std::cell::OnceCell;

use super::{Filter, select};
use crate::layers::{EncodedCue, Similarities};
use crate::models::{LEAST_STRENGTH, Side, is_matchable};

/// Each item that is similar enough but turns out not to be held costs a pass over the weights.
const MOST_TRIED: usize = 1000;

/// What the cues of one request share.
pub struct Search<'a> {
    pub filter: &'a Filter<'a>,
    pub side: Side,
    /// The least similarity of a match. Without one, the cue must be a damaged copy of the item.
    pub threshold: Option<f32>,
    /// Of the item in a slot.
    pub strength: &'a dyn Fn(usize) -> f32,
}

/// An item that answers a cue.
pub struct Found {
    pub slot: usize,
    pub similarity: f32,
    pub strength: f32,
    /// For a candidate, whether it would do as the match.
    pub accepted: Option<bool>,
}

/// The items, as one cue sees them.
pub struct Ranking<'a> {
    search: &'a Search<'a>,
    pub cue: &'a EncodedCue,
    pub similarities: &'a Similarities<'a>,
    /// The most similar slot, held or not.
    pub nearest: Option<usize>,
    winner: OnceCell<Option<(usize, f32)>>,
}

impl<'a> Ranking<'a> {
    pub fn new(search: &'a Search<'a>, cue: &'a EncodedCue, similarities: &'a Similarities<'a>) -> Self {
        let nearest = similarities.best(|slot| search.filter.allows(slot));
        Self { search, cue, similarities, nearest, winner: OnceCell::new() }
    }

    fn is_similar(&self, slot: usize) -> bool {
        let Search { filter: Filter { items, .. }, side, threshold, .. } = *self.search;
        match threshold {
            Some(threshold) => self.similarities.value(slot) >= threshold,
            None => items.table.column(side).is_copy(self.cue, self.similarities, slot, items.totals(side)),
        }
    }

    fn is_held(&self, slot: usize, strength: f32) -> bool {
        let items = self.search.filter.items;
        strength > LEAST_STRENGTH && is_matchable(items.table.stamps[slot], items.now.clock)
    }

    fn best(&self, count: usize) -> Vec<usize> {
        select::best(self.search.filter.slots(), |slot| self.similarities.rank(slot), count)
    }

    /// The matching slot and its strength.
    pub fn winner(&self) -> Option<(usize, f32)> {
        *self.winner.get_or_init(|| self.find_winner())
    }

    fn find_winner(&self) -> Option<(usize, f32)> {
        let held = |slot: usize| {
            Some((slot, (self.search.strength)(slot))).filter(|&(slot, strength)| self.is_held(slot, strength))
        };
        let nearest = self.nearest.filter(|&slot| self.is_similar(slot))?;
        held(nearest)
            .or_else(|| self.best(MOST_TRIED).into_iter().take_while(|&slot| self.is_similar(slot)).find_map(held))
    }

    pub fn matched(&self) -> Option<Found> {
        let (slot, strength) = self.winner()?;
        Some(Found { slot, similarity: self.similarities.value(slot), strength, accepted: None })
    }

    pub fn candidates(&self, count: usize) -> Vec<Found> {
        let candidate = |slot: usize| {
            let strength = (self.search.strength)(slot);
            let accepted = self.winner().is_some() && self.is_held(slot, strength) && self.is_similar(slot);
            Found { slot, similarity: self.similarities.value(slot), strength, accepted: Some(accepted) }
        };
        self.best(count).into_iter().map(candidate).collect()
    }
}

//! What a write costs the young items that it does not remove.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::items::{Edit, is_young};
use super::{Memory, Net};
use crate::models::bhm::{Bhm, Update, needs_one_way};
use crate::models::{Network, Pair, Role, Settled, Shape, Standing, decide};

/// The items that are there before an edit and still young after it, oldest first.
pub(super) struct YoungItems<'a> {
    memory: &'a Memory,
    edit: &'a Edit,
    slots: Vec<usize>,
    /// At the retentions that they will have.
    pub pairs: Vec<Pair<'a>>,
    /// After the edit, the way back from y to x cannot be learned.
    pub one_way: bool,
}

impl<'a> YoungItems<'a> {
    /// There are none to watch in a memory without weights, where items do not touch each other.
    pub fn after(memory: &'a Memory, edit: &'a Edit) -> Self {
        let (items, has_weights) = (&memory.items, memory.spec.has_weights());
        let pair = |slot: usize| items.table.pair(slot, edit.clock);
        let is_watched = |pair: &Pair| has_weights && is_young(pair.retention);
        let mut slots: Vec<usize> = items.survivors(edit).take_while(|&slot| is_watched(&pair(slot))).collect();
        slots.reverse();
        let one_way = matches!(memory.net, Net::Learned(_))
            && needs_one_way(memory.spec.shape, items.pairs_after(edit).take_while(is_watched));
        Self { memory, edit, pairs: slots.iter().copied().map(pair).collect(), slots, one_way }
    }

    /// Those that come back before the write, in either direction.
    pub fn recalled_before(&self) -> Vec<Pair<'a>> {
        let has_grey_return = self.memory.spec.shape.has_grey_return() && !self.one_way;
        let comes_back = |standing: &Standing| standing.recalled || (has_grey_return && standing.grey_returns);
        let standings = self.pairs.iter().zip(self.standings_before(&self.slots));
        standings.filter(|(_, standing)| comes_back(standing)).map(|(&pair, _)| pair).collect()
    }

    /// The ids of those that the network after the write serves worse than the present one.
    pub fn lost_in(&self, after: &dyn Network) -> Vec<String> {
        self.lost(&self.standings_in(after, &self.pairs))
    }

    /// The same for an update. `intact` vouches for some of the newest, and if for all, no network is built.
    pub fn lost_by(&self, update: &mut Update, before: &Bhm, intact: &[bool]) -> Vec<String> {
        let unseen = std::iter::repeat_n(None, self.pairs.len() - intact.len());
        let known = unseen.chain(intact.iter().map(|intact| intact.then_some(Standing::INTACT)));
        self.lost(&decide(&self.pairs, known, |doubtful| self.standings_in(update.network(before), doubtful)))
    }

    /// The standings of any pairs in the network after the write.
    pub fn standings_in(&self, after: &dyn Network, pairs: &[Pair]) -> Vec<Standing> {
        if pairs.is_empty() {
            return Vec::new();
        }
        after.standings(pairs, &is_among(after.shape(), self.memory.items.pairs_after(self.edit)))
    }

    fn standings_before(&self, slots: &[usize]) -> Vec<Standing> {
        if slots.is_empty() {
            return Vec::new();
        }
        let items = &self.memory.items;
        let pair = |slot: usize| items.table.pair(slot, items.clock);
        let pairs: Vec<Pair> = slots.iter().copied().map(pair).collect();
        self.memory.network().standings(&pairs, &is_among(self.memory.spec.shape, items.slots().map(pair)))
    }

    fn has_lost(&self, before: &Standing, after: &Standing) -> bool {
        (before.recalled && !after.recalled)
            || (before.held && !after.held)
            || (before.grey_returns && !after.grey_returns && !self.one_way)
    }

    pub fn is_intact(&self, standing: &Standing) -> bool {
        !self.has_lost(&Standing::INTACT, standing)
    }

    fn lost(&self, after: &[Standing]) -> Vec<String> {
        // The present network is asked only about those that fall short in the next.
        let (slots, after): (Vec<usize>, Vec<Standing>) =
            self.slots.iter().zip(after).filter(|(_, after)| !self.is_intact(after)).unzip();
        let lost = slots.iter().zip(self.standings_before(&slots).into_iter().zip(after));
        lost.filter(|(_, (before, after))| self.has_lost(before, after))
            .map(|(&slot, _)| self.memory.items.table.entries[slot].id.to_string())
            .collect()
    }
}

/// A test of whether a state's two-valued layers are those of one of `pairs`.
pub(super) fn is_among<'a>(
    shape: Shape,
    pairs: impl Iterator<Item = Pair<'a>> + Clone + Sync,
) -> impl Fn(&Settled) -> bool + Sync {
    let sides = move || shape.sides().iter().copied().filter(move |&side| shape.side(side).role == Role::Signs);
    let stored: OnceLock<HashSet<Vec<u64>>> = OnceLock::new();
    move |settled| {
        let words = |pair: Pair| sides().flat_map(|side| pair.side(side).words()).copied().collect();
        let stored = stored.get_or_init(|| pairs.clone().map(words).collect());
        stored.contains(&sides().flat_map(|side| settled.on(side)).copied().collect::<Vec<_>>())
    }
}

//! Which items a request may be answered with.

use crate::items::Items;

pub struct Filter<'a> {
    pub items: &'a Items,
    /// Ascending slots.
    excluded: Vec<usize>,
}

impl<'a> Filter<'a> {
    pub fn new(items: &'a Items, excluded_ids: &[String]) -> Self {
        let mut excluded: Vec<usize> = excluded_ids.iter().filter_map(|id| items.with_id(id)).collect();
        excluded.sort_unstable();
        Self { items, excluded }
    }

    pub fn allows(&self, slot: usize) -> bool {
        self.items.table.stamps[slot].is_finite() && self.excluded.binary_search(&slot).is_err()
    }

    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.items.slots().filter(|&slot| self.allows(slot))
    }
}

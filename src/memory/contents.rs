//! Reading a memory's items and weights.

use super::work::VALUE;
use super::{Item, ItemPage, Memory, Pair, TrainRequest, Weights};
use crate::api::REPLY_VALUES;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::meter::spend;

impl Memory {
    pub(super) fn slot_of(&self, id: &str) -> Result<usize> {
        let missing = || {
            format!(
                "there is no item {}: it was never taught, or has faded, been replaced or been forgotten",
                quoted(id)
            )
        };
        self.items.with_id(id).ok_or_else(|| Error::new(ErrorKind::ItemNotFound, missing()))
    }

    fn item_in(&self, slot: usize) -> Item {
        spend(VALUE * self.item_values(slot));
        let table = &self.items.table;
        Item {
            id: table.entries[slot].id.to_string(),
            x: table.x.value(slot),
            y: table.y.as_ref().map(|y| y.value(slot)),
            payload: table.entries[slot].payload.clone(),
            retention: self.items.retention(slot),
        }
    }

    pub fn item(&self, id: &str) -> Result<Item> {
        Ok(self.item_in(self.slot_of(id)?))
    }

    /// Up to `limit` items, newest first, and fewer if a reply cannot hold them. `after` is the `next` of the page before.
    pub fn items(&self, limit: usize, after: Option<&str>) -> Result<ItemPage> {
        let not_a_cursor = |after: &str| {
            Error::invalid(format!("`after` is {}, but must be the `next` of an earlier page", quoted(after)))
        };
        let before = after.map_or(Ok(u64::MAX), |after| after.parse().map_err(|_| not_a_cursor(after)))?;
        let entries = &self.items.table.entries;
        let mut slots = self.items.slots_before(entries.partition_point(|entry| entry.serial < before)).rev();
        let (mut page, mut values) = (Vec::new(), 0);
        while page.len() < limit
            && values < REPLY_VALUES
            && let Some(slot) = slots.next()
        {
            values += self.item_values(slot) as u64;
            page.push(slot);
        }
        let next = slots.next().and(page.last()).map(|&slot| entries[slot].serial.to_string());
        Ok(ItemPage { items: page.into_iter().map(|slot| self.item_in(slot)).collect(), next })
    }

    /// The items, oldest first, as a request that teaches them to another memory.
    pub fn as_training(&self) -> TrainRequest {
        TrainRequest::of(self.items.slots().map(|slot| {
            let Item { id, x, y, payload, .. } = self.item_in(slot);
            Pair { x, y, id: Some(id), payload, beta: None }
        }))
    }

    /// Refuses items that [`Self::as_training`] would swell to far more RAM than a memory may take.
    #[cfg(feature = "server")]
    pub(crate) fn check_copy(&self) -> Result<()> {
        let pattern =
            |layer: &crate::layers::Layer| layer.numbers() * if layer.is_pattern() && !layer.is_graded { 1 } else { 8 };
        let patterns: usize = self.layers().map(pattern).sum();
        let entries = self.items.slots().map(|slot| &self.items.table.entries[slot]);
        let bytes: usize = entries.map(|entry| patterns + 8 * entry.reply_values as usize).sum();
        if bytes as u64 / 2 <= self.limits.memory_bytes {
            return Ok(());
        }
        let detail = "its items are too large to be copied at once: list them in pages, and train on each page";
        Err(Error::new(ErrorKind::TooLarge, detail))
    }

    pub fn weights(&self) -> Result<Weights> {
        self.network().weights()
    }
}

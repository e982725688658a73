//! Reading a memory's items and weights.

use ndarray::Array2;

use super::limits::check_reply;
use super::{Item, ItemPage, Memory, Model, Pair, TrainRequest, WeightMatrix, Weights};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::linalg::Matrix;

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

    /// Up to `limit` items, newest first. `after` is the `next` of the page before.
    pub fn items(&self, limit: usize, after: Option<&str>) -> Result<ItemPage> {
        let not_a_cursor = |after: &str| {
            Error::invalid(format!("`after` is {}, but must be the `next` of an earlier page", quoted(after)))
        };
        let before = after.map_or(Ok(u64::MAX), |after| after.parse().map_err(|_| not_a_cursor(after)))?;
        let entries = &self.items.table.entries;
        let mut slots = self.items.slots_before(entries.partition_point(|entry| entry.serial < before)).rev();
        let page: Vec<usize> = slots.by_ref().take(limit).collect();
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

    pub fn weights(&self) -> Result<Weights> {
        let matrices = match self.spec.settings.model {
            Model::Bhm => 2,
            Model::Modern => 0,
            _ => 1,
        };
        check_reply(matrices * self.spec.shape.area() as u64, "take a snapshot instead")?;
        let no_weights =
            || Error::invalid("a modern memory has no weight matrix: it recalls from its items, so read those");
        let (w, v) = self.network().weights().ok_or_else(no_weights)?;
        Ok(Weights { w: by_output(&w), v: v.as_ref().map(by_output) })
    }
}

fn by_output(weights: &Matrix) -> WeightMatrix {
    let by_output = weights.transposed();
    let shape = (by_output.rows(), by_output.columns());
    WeightMatrix(Array2::from_shape_fn(shape, |(row, column)| by_output.row(row)[column] + 0.0))
}

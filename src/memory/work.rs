//! Estimates of a request's work in multiply-adds, made before any of it is done. The meter catches what they miss.

use super::{BatchRequest, DecayRequest, Memory, RecallRequest, TrainRequest, Value};
use crate::api::{RecallOptions, product};
use crate::layers::{JUDGING_PASSES, Layer};
use crate::models::{MOST_STEPS, Task, USUAL_STEPS, step_work};

/// The cost of reading or printing one value.
pub(super) const VALUE: usize = 50;
/// Beside patterns and texts, the reply to a cue, each item in it and each step of its trace take the room of this many
/// numbers.
const CUE_VALUES: usize = 32;
const ITEM_VALUES: usize = 32;
const STEP_VALUES: usize = 12;
/// Steps allowed for in a batch, where the many that strange cues take would add up.
const BATCH_STEPS: usize = 25;

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.len(),
        Value::Record(slots) => slots.len(),
        _ => 0,
    }
}

impl Memory {
    pub(super) fn work(&self, task: Task) -> u64 {
        self.network_as_is().work(task, self.items.stored())
    }

    pub(super) fn layers(&self) -> impl Iterator<Item = &Layer> {
        [&self.spec.x].into_iter().chain(&self.spec.y)
    }

    /// An estimate, for the limit and for choosing where to run the request.
    pub fn train_work(&self, request: &TrainRequest) -> u64 {
        let (pairs, units) = (request.pairs.len(), self.spec.shape.units());
        let values = request.pairs.iter().flat_map(|pair| [Some(&pair.x), pair.y.as_ref()]).flatten();
        let reading = product([values.map(text_bytes).sum(), 2, units]).saturating_add(product([pairs, units, 10]));
        self.work(Task::Train { pairs, epochs: request.epochs }).saturating_add(reading)
    }

    /// An estimate, for the limit and for choosing where to run the request.
    pub fn decay_work(&self, request: &DecayRequest) -> u64 {
        self.work(Task::Decay { factor: self.fade_of(request).exp2() })
    }

    /// An estimate, for choosing where to run the request.
    pub fn forget_work(&self) -> u64 {
        self.work(Task::Rebuild)
    }

    /// An estimate, for choosing where to run the request.
    pub fn recall_work(&self, request: &RecallRequest) -> u64 {
        self.cue_work(1, request.x.iter().chain(&request.y).map(text_bytes).sum(), &request.options())
    }

    /// An estimate, for choosing where to run the request.
    pub fn batch_work(&self, request: &BatchRequest) -> u64 {
        let text = request.cues.iter().flat_map(|cue| cue.x.iter().chain(&cue.y)).map(text_bytes).sum();
        self.cue_work(request.cues.len(), text, &request.options())
    }

    pub(super) fn cue_work(&self, cues: usize, text_bytes: usize, options: &RecallOptions) -> u64 {
        let largest_pattern = self.layers().filter(|layer| layer.is_pattern()).map(|layer| layer.size).max();
        let steps = options.max_steps.unwrap_or(if cues > 1 { BATCH_STEPS } else { USUAL_STEPS });
        let judged = 1 + options.top_k.unwrap_or(0).min(self.len());
        [
            product([cues, self.len(), self.layers().map(Layer::comparison_work).max().unwrap_or(0)]),
            product([cues, largest_pattern.map_or(0, |_| steps), step_work(self.network_as_is(), self.len())]),
            product([cues, judged]).saturating_mul(self.work(Task::Strength)),
            product([cues, judged, JUDGING_PASSES, largest_pattern.unwrap_or(0)]),
            product([text_bytes, 20 * self.len() + 2 * self.spec.shape.units()]),
            self.reply_values(cues, options).saturating_mul(VALUE as u64),
            product([options.exclude.len(), VALUE]),
            if self.network.get().is_none() { self.work(Task::Rebuild) } else { 0 },
        ]
        .into_iter()
        .fold(0, u64::saturating_add)
    }

    /// The most values that the replies to these cues can hold, apart from the items' texts, records and payloads.
    pub(super) fn reply_values(&self, cues: usize, options: &RecallOptions) -> u64 {
        let pattern = if options.patterns { self.pattern_values() } else { 0 };
        let traced = if options.trace { options.max_steps.unwrap_or(MOST_STEPS) } else { 0 };
        let items = 1 + options.top_k.unwrap_or(0).min(self.len());
        let parts = [(1, CUE_VALUES), (items, ITEM_VALUES), (traced, STEP_VALUES)];
        parts.map(|(count, own)| product([cues, count, pattern + own])).into_iter().fold(0, u64::saturating_add)
    }

    /// The values in a reply that has the whole item.
    pub(super) fn item_values(&self, slot: usize) -> usize {
        ITEM_VALUES + self.pattern_values() + self.items.table.entries[slot].reply_values as usize
    }

    fn pattern_values(&self) -> usize {
        self.layers().map(Layer::numbers).sum()
    }
}

//! Estimates of a request's work in multiply-adds, made before any of it is done.

use super::items::is_young;
use super::limits::product;
use super::requests::RecallOptions;
use super::{BatchRequest, DecayRequest, Kind, Memory, Net, RecallRequest, TrainRequest, Value};
use crate::models::Side;

/// The cost of a step or trial, however small the layers.
const OVERHEAD: usize = 2000;
/// The cost of reading or printing one value.
const VALUE: usize = 50;
/// Passes over a pattern to judge whether a cue is a copy of it.
const JUDGING_PASSES: usize = 40;
/// Steps in a typical recall.
const USUAL_STEPS: usize = 4;
/// Steps allowed for in a batch, where the many that strange cues take would add up.
const BATCH_STEPS: usize = 25;
/// Presentations of a pair in typical default training.
const USUAL_PRESENTATIONS: usize = 10;

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.len(),
        Value::Record(slots) => slots.len(),
        _ => 0,
    }
}

impl Memory {
    fn units(&self) -> usize {
        self.spec.shape.x.count + self.spec.shape.y.map_or(0, |y| y.count)
    }

    /// One round trip, with this many items.
    fn step_work(&self, items: usize) -> usize {
        let shape = self.spec.shape;
        let pass = match &self.net {
            Net::Learned(_) => shape.area(),
            Net::Derived(derived, _) => derived.pass_work(shape, items),
        };
        pass * shape.sides().len() + 4 * self.units() + OVERHEAD
    }

    /// Teaching `pairs` to a memory that has `older` items.
    fn teaching_work(&self, pairs: usize, older: usize, epochs: Option<usize>) -> u64 {
        let items = older + pairs;
        let step = self.step_work(items);
        match &self.net {
            Net::Learned(_) => {
                // Passes after the first cannot be batched, so they run at a quarter of the speed.
                let passes = 4 * self.spec.settings.iterations.unwrap_or(1) - 3;
                product([pairs, epochs.unwrap_or(USUAL_PRESENTATIONS), passes, step])
                    .saturating_add(product([items + 2, step]))
            }
            Net::Derived(derived, _) if derived.has_weights() => product([items, step, USUAL_STEPS]),
            Net::Derived(..) => product([pairs, OVERHEAD]),
        }
    }

    /// An estimate, for choosing where to run the request.
    pub fn train_work(&self, request: &TrainRequest) -> u64 {
        let values = request.pairs.iter().flat_map(|pair| [Some(&pair.x), pair.y.as_ref()]).flatten();
        let encoding = product([values.map(text_bytes).sum(), 2, self.units()]);
        let reading = product([request.pairs.len(), self.units(), 10]);
        let older = if request.epochs.is_some() { self.young_after(0.0) } else { self.len() };
        self.teaching_work(request.pairs.len(), older, request.epochs).saturating_add(encoding).saturating_add(reading)
    }

    /// How many items will be young once every retention is multiplied by 2^`fade`.
    fn young_after(&self, fade: f64) -> usize {
        let items = &self.items;
        items.slots().rev().take_while(|&slot| is_young((items.table.stamps[slot] - items.clock + fade).exp2())).count()
    }

    /// An estimate, for the limit and for choosing where to run the request. It is all in the items that stay young.
    pub fn decay_work(&self, request: &DecayRequest) -> u64 {
        let (fade, step) = (self.fade_of(request), self.step_work(self.len()));
        let young = if fade < 0.0 && self.spec.has_weights() { self.young_after(fade) } else { 0 };
        match &self.net {
            _ if young == 0 => 0,
            // Checked before and after, and rehearsed in between.
            Net::Learned(network) if network.recalls_grey(network.is_one_way()) => {
                self.teaching_work(young, 0, None).saturating_add(product([young, 2 * USUAL_STEPS, step]))
            }
            Net::Learned(_) => self.teaching_work(0, young, None),
            Net::Derived(..) => self.teaching_work(0, self.len(), None),
        }
    }

    pub(super) fn forget_work(&self) -> u64 {
        self.teaching_work(self.len(), 0, None)
    }

    /// What a forget may spend on one generation of items. The young get half of the limit. Nothing is promised of
    /// the older ones, of which there are four at most, so they get a few times the usual work.
    pub(super) fn relearning_budget(&self, items: usize, are_young: bool) -> u64 {
        let usual = self.teaching_work(items, 0, None);
        if are_young { self.limits.work / 2 } else { usual.saturating_mul(4).min(self.limits.work / 16) }
    }

    /// What a forget may then spend on the items that it would lose.
    pub(super) fn mending_budget(&self) -> u64 {
        self.limits.work / 4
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
        let layers = || self.spec.shape.sides().iter().map(|&side| &self.items.table.column(side).layer);
        let compare = layers().map(|layer| match layer.kind {
            Kind::Bipolar | Kind::Binary => layer.size / 4 + 10,
            Kind::Real | Kind::Embedding => layer.size,
            Kind::Text | Kind::Record => 400,
        });
        let step = self.step_work(self.len());
        let steps = if layers().any(|layer| layer.kind.is_pattern()) {
            options.max_steps.unwrap_or(if cues > 1 { BATCH_STEPS } else { USUAL_STEPS })
        } else {
            0
        };
        let judged = 1 + options.top_k.unwrap_or(0).min(self.len());
        let patterns = layers().filter(|layer| layer.kind.is_pattern()).map(|layer| layer.size);
        let strengths = if self.spec.has_weights() { judged } else { 0 };
        let unbuilt =
            matches!(&self.net, Net::Derived(derived, network) if derived.has_weights() && network.get().is_none());
        [
            product([cues, self.len(), compare.max().unwrap_or(0)]),
            product([cues, steps.saturating_add(strengths), step]),
            product([cues, judged, JUDGING_PASSES, patterns.max().unwrap_or(0)]),
            product([text_bytes, 20 * self.len() + 2 * self.units()]),
            self.reply_values(cues, options).saturating_mul(VALUE as u64),
            product([options.exclude.len(), VALUE]),
            if unbuilt { self.forget_work() } else { 0 },
        ]
        .into_iter()
        .fold(0, u64::saturating_add)
    }

    /// About the most values that the replies to these cues can hold.
    pub(super) fn reply_values(&self, cues: usize, options: &RecallOptions) -> u64 {
        let size = |&side: &Side| {
            Some(self.items.table.column(side).layer)
                .filter(|layer| layer.kind.is_pattern() || layer.kind == Kind::Embedding)
        };
        let pattern: usize = self.spec.shape.sides().iter().filter_map(size).map(|layer| layer.size).sum();
        let pattern = if options.patterns { pattern } else { 0 };
        let traced = if options.trace { options.max_steps.unwrap_or(crate::models::MOST_STEPS) } else { 0 };
        // A text or payload counts as one value for each eight bytes.
        let item = pattern + 8 + self.items.bytes() / self.len().max(1) / 8 * usize::from(self.has_long_items());
        let items = 1 + options.top_k.unwrap_or(0).min(self.len());
        product([cues, traced.saturating_add(1), pattern + 2]).saturating_add(product([cues, items, item]))
    }

    /// Whether the items hold much beside their patterns.
    fn has_long_items(&self) -> bool {
        self.items.bytes() > self.len() * (16 * self.units() + 1024)
    }
}

//! Activations during recall, computed from what is already known wherever that is less work.
//!
//! Valid because an activation is linear in the state, whatever the learning rule. A state differs in few units from
//! the one before it, or from the stored pattern that it is near. So its activation is theirs plus the weights of
//! those few units. Hidden features are not linear in the state, but most are zero, so only the rest are summed.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::linalg::{Matrix, Row, UnitValue, Words, count_ones, pack, pack_pairs, padded, set_bits, zeros};
use crate::models::bhm::Bhm;
use crate::models::bhm::features::Features;
use crate::models::{Side, Stored};

/// Below this many weights a plain product is quicker than looking for a short cut.
const SMALL: usize = 100 * 100;

/// For each slot and side, the activation that the stored pattern gives. Filled in as needed.
pub type ItemActivations = Box<[[OnceLock<Vec<f32>>; 2]]>;

/// The activation that a layer last sent, and its state at the time.
#[derive(Default)]
pub struct Signal<'a> {
    /// Empty if the state was the nearest stored pattern.
    state: Vec<f32>,
    pub activation: Cow<'a, [f32]>,
}

/// A layer whose signal is to be brought up to date.
pub struct Sender<'run, 'a> {
    pub state: &'run [f32],
    pub signal: &'run mut Signal<'a>,
    pub nearest: Option<usize>,
}

/// The units that differ, if there are at most `most`. Never for huge values, which would cost digits.
fn changes(state: &[f32], from: &[f32], most: usize) -> Option<Vec<UnitValue>> {
    let differing: Words = pack_pairs(state, from.get(..state.len())?, |a, b| a != b);
    let count = Some(count_ones(&differing)).filter(|&count| count <= most)?;
    let mut units = set_bits(&differing);
    let change = |_| units.next().map_or((0, 0.0), |unit| (unit as u32, state[unit] - from[unit]));
    let changed: Vec<UnitValue> = (0..count).map(change).collect();
    changed.iter().all(|(_, gap)| gap.abs() <= 8.0).then_some(changed)
}

impl Bhm {
    /// Whether the cache is of use and would not outgrow the weights.
    pub fn caches_activations(&self, items: usize) -> bool {
        self.features.is_none()
            && self.shape.area() >= SMALL
            && items <= self.shape.x.count.min(self.shape.side(Side::Y).count)
    }

    fn cache(&self, stored: &Stored) -> Option<&ItemActivations> {
        self.caches_activations(stored.live)
            .then(|| self.item_activations.get_or_init(|| stored.stamps.iter().map(|_| Default::default()).collect()))
    }

    /// The activation that a stored pattern gives the other side.
    pub fn item_activation(&self, stored: &Stored, side: Side, slot: usize) -> Cow<'_, [f32]> {
        let compute = || {
            let mut activation = zeros(self.matrix(side).columns());
            let input = self.inputs(side, [stored.side(side).row(slot)].into_iter());
            self.matrix(side).add_vector_product(&mut activation, input.row(0));
            activation
        };
        match self.cache(stored) {
            Some(cache) => Cow::Borrowed(cache[slot][side as usize].get_or_init(compute)),
            None => Cow::Owned(compute()),
        }
    }

    /// Computes many missing activations in one pass over the weights.
    fn fill_cache(&self, cache: &ItemActivations, stored: &Stored, side: Side, mut slots: Vec<usize>) {
        slots.retain(|&slot| cache[slot][side as usize].get().is_none());
        slots.sort_unstable();
        slots.dedup();
        let weights = self.matrix(side);
        let patterns = Row::stack(weights.rows(), slots.iter().map(|&slot| stored.side(side).row(slot)));
        let activations = patterns.times(weights);
        for (slot, activation) in slots.into_iter().zip(activations.iter()) {
            cache[slot][side as usize].get_or_init(|| activation.to_vec());
        }
    }

    /// Gives each sender, which is on `side`, the signal of its present state.
    pub fn send<'run, 'a: 'run>(
        &'a self,
        side: Side,
        stored: Option<&Stored>,
        senders: impl Iterator<Item = Sender<'run, 'a>>,
    ) {
        let weights = self.matrix(side);
        if let Some(features) = self.features(side) {
            return multiply_features(features, weights, senders.collect());
        }
        if self.shape.area() < SMALL {
            return multiply(weights, senders);
        }
        // The two ways round differently, so the choice must not depend on how many cues are run together.
        let most_changes = weights.rows() / 2;
        let cache = stored.and_then(|stored| Some((stored, self.cache(stored)?)));
        let (mut dense, mut sparse) = (Vec::new(), Vec::new());
        let mut pattern = zeros(weights.rows());
        for sender in senders {
            let from_last = changes(sender.state, &sender.signal.state, most_changes);
            let fewer = from_last.as_ref().map_or(Some(most_changes), |changed| changed.len().checked_sub(1));
            let from_stored = sender.nearest.zip(cache).zip(fewer).and_then(|((slot, (stored, _)), fewer)| {
                stored.side(side).row(slot).write(&mut pattern);
                changes(sender.state, &pattern, fewer)
            });
            match (from_stored, from_last) {
                (Some(changed), _) => sparse.push((changed, sender.nearest, sender)),
                (None, Some(changed)) => sparse.push((changed, None, sender)),
                (None, None) => dense.push(sender),
            }
        }
        if let Some((stored, cache)) = cache.filter(|_| sparse.len() > 1) {
            self.fill_cache(cache, stored, side, sparse.iter().filter_map(|(_, slot, _)| *slot).collect());
        }
        for (changes, slot, Sender { state, signal, .. }) in sparse {
            if let Some((slot, stored)) = slot.zip(stored) {
                signal.activation = self.item_activation(stored, side, slot);
                signal.state.clear();
            }
            if !changes.is_empty() {
                state.clone_into(&mut signal.state);
                weights.combine(signal.activation.to_mut(), &changes);
            }
        }
        dense.iter_mut().for_each(|sender| sender.state.clone_into(&mut sender.signal.state));
        multiply(weights, dense.into_iter());
    }
}

fn multiply<'run, 'a: 'run>(weights: &Matrix, senders: impl Iterator<Item = Sender<'run, 'a>>) {
    let blank = |Sender { state, signal, .. }: Sender<'run, 'a>| {
        let activation = signal.activation.to_mut();
        activation.clear();
        activation.resize(padded(weights.columns()), 0.0);
        (&mut activation[..], state)
    };
    weights.add_rows_to_many(0, &mut senders.map(blank).collect::<Vec<_>>());
}

fn multiply_features(features: &Features, weights: &Matrix, senders: Vec<Sender>) {
    let inputs = features.of(senders.iter().map(|sender| sender.state));
    for (Sender { signal, .. }, input) in senders.into_iter().zip(inputs.iter()) {
        let active: Vec<UnitValue> = set_bits(&pack(input)).map(|feature| (feature as u32, input[feature])).collect();
        signal.activation = zeros(weights.columns()).into();
        weights.combine(signal.activation.to_mut(), &active);
    }
}

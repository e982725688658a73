//! Activations during recall, computed from what is already known wherever that is less work.
//!
//! A state differs in few units from the one before it, or from the stored pattern that it is
//! near. Then its activation is theirs plus the weights of those few units.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::Bhm;
use crate::linalg::{Few, Matrix, Pick, Row, Words, count_ones, pack_pairs, padded, set_bits, zeros};
use crate::models::{Side, Stored};

/// Below this many weights a plain product is quicker than looking for a short cut.
const SMALL: usize = 100 * 100;

/// For each slot and side, the activation that the stored pattern gives. Filled in as needed.
pub type Echoes = Box<[[OnceLock<Vec<f32>>; 2]]>;

/// A state and its activation.
#[derive(Default)]
pub struct Field<'a> {
    /// Empty if the state is the nearest stored pattern.
    state: Vec<f32>,
    pub activation: Cow<'a, [f32]>,
}

pub struct Job<'run, 'a> {
    pub state: &'run [f32],
    pub field: &'run mut Field<'a>,
    pub nearest: Option<usize>,
}

/// The units that differ, if there are at most `most`. A loud cue has too many, since subtracting it would lose digits.
fn changes(state: &[f32], from: &[f32], most: usize) -> Option<Vec<Pick>> {
    let differing: Words = pack_pairs(state, from.get(..state.len())?, |a, b| a != b);
    let count = Some(count_ones(&differing)).filter(|&count| count <= most)?;
    let mut units = set_bits(&differing);
    let pick = |_| units.next().map_or((0, 0.0), |unit| (unit as u32, state[unit] - from[unit]));
    let picks: Vec<Pick> = (0..count).map(pick).collect();
    picks.iter().all(|(_, gap)| gap.abs() <= 8.0).then_some(picks)
}

impl Bhm {
    /// Whether the cache is of use and would not outgrow the weights.
    pub(super) fn keeps_echoes(&self, items: usize) -> bool {
        self.shape.area() >= SMALL && items <= self.shape.x.count.min(self.shape.side(Side::Y).count)
    }

    fn echoes(&self, stored: &Stored) -> Option<&Echoes> {
        self.keeps_echoes(stored.live)
            .then(|| self.echoes.get_or_init(|| stored.stamps.iter().map(|_| Default::default()).collect()))
    }

    /// The activation that a stored pattern gives the other side.
    pub(super) fn echo(&self, stored: &Stored, side: Side, slot: usize) -> Cow<'_, [f32]> {
        let compute = || {
            let mut activation = zeros(self.matrix(side).columns());
            self.matrix(side).add_vector_product(&mut activation, &stored.side(side).row(slot).to_vec());
            activation
        };
        match self.echoes(stored) {
            Some(echoes) => Cow::Borrowed(echoes[slot][side as usize].get_or_init(compute)),
            None => Cow::Owned(compute()),
        }
    }

    /// Computes many missing echoes in one pass over the weights.
    fn prime(&self, echoes: &Echoes, stored: &Stored, side: Side, mut slots: Vec<usize>) {
        slots.retain(|&slot| echoes[slot][side as usize].get().is_none());
        slots.sort_unstable();
        slots.dedup();
        let weights = self.matrix(side);
        let patterns = Row::stack(weights.rows(), slots.iter().map(|&slot| stored.side(side).row(slot)));
        let activations = patterns.times(weights);
        for (slot, activation) in slots.into_iter().zip(activations.iter()) {
            echoes[slot][side as usize].get_or_init(|| activation.to_vec());
        }
    }

    /// Makes each job's field that of its state, which is on `side`.
    pub(super) fn refresh<'run, 'a: 'run>(
        &'a self,
        side: Side,
        stored: Option<&Stored>,
        jobs: impl Iterator<Item = Job<'run, 'a>>,
    ) {
        let weights = self.matrix(side);
        if self.shape.area() < SMALL {
            return multiply(weights, jobs);
        }
        let most_jobs = jobs.size_hint().1.unwrap_or(0);
        // A matrix product does about four times the arithmetic of single rows in the same time.
        let most_changes = if most_jobs < 4 { weights.rows() * 3 / 4 } else { weights.rows() / 4 };
        let cache = stored.and_then(|stored| Some((stored, self.echoes(stored)?)));
        let (mut dense, mut sparse) = (Vec::new(), Vec::with_capacity(most_jobs));
        let mut pattern = zeros(weights.rows());
        for job in jobs {
            let from_last = changes(job.state, &job.field.state, most_changes);
            let fewer = from_last.as_ref().map_or(Some(most_changes), |picks| picks.len().checked_sub(1));
            let from_stored = job.nearest.zip(cache).zip(fewer).and_then(|((slot, (stored, _)), fewer)| {
                stored.side(side).row(slot).write(&mut pattern);
                changes(job.state, &pattern, fewer)
            });
            match (from_stored, from_last) {
                (Some(picks), _) => sparse.push((picks, job.nearest, job)),
                (None, Some(picks)) => sparse.push((picks, None, job)),
                (None, None) => dense.push(job),
            }
        }
        if let Some((stored, echoes)) = cache.filter(|_| sparse.len() > 1) {
            self.prime(echoes, stored, side, sparse.iter().filter_map(|(_, slot, _)| *slot).collect());
        }
        for (picks, slot, job) in &mut sparse {
            if let Some((slot, stored)) = slot.zip(stored) {
                job.field.activation = self.echo(stored, side, slot);
                job.field.state.clear();
            }
            if !picks.is_empty() {
                job.state.clone_into(&mut job.field.state);
            }
        }
        let changed = sparse.iter_mut().filter(|(picks, ..)| !picks.is_empty());
        let sums = changed.map(|(picks, _, job)| (&mut job.field.activation.to_mut()[..], &picks[..]));
        weights.combine_many(&mut sums.collect::<Few<_>>());
        dense.iter_mut().for_each(|job| job.state.clone_into(&mut job.field.state));
        multiply(weights, dense.into_iter());
    }
}

fn multiply<'run, 'a: 'run>(weights: &Matrix, jobs: impl Iterator<Item = Job<'run, 'a>>) {
    let blank = |Job { state, field, .. }: Job<'run, 'a>| {
        let activation = field.activation.to_mut();
        activation.clear();
        activation.resize(padded(weights.columns()), 0.0);
        (&mut activation[..], state)
    };
    weights.add_rows_to_many(0, &mut jobs.map(blank).collect::<Few<_>>());
}

//! Activations during recall, computed from what is already known wherever that is less work.
//!
//! A state differs in few units from the one before it, or from the stored pattern that it is
//! near. Then its activation is theirs plus the weights of those few units.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::Bhm;
use crate::linalg::{Matrix, Pick, fold_pairs, map_pairs, pack, set_bits, vectorized, zeros};
use crate::models::{Side, Stored};

/// Below this many weights a plain product is quicker than looking for a short cut.
const SMALL: usize = 100 * 100;

/// For each slot and side, the activation that the stored pattern gives. Filled in as needed.
pub type Echoes = Box<[[OnceLock<Vec<f32>>; 2]]>;

/// A state and its activation.
#[derive(Default)]
pub struct Field {
    state: Vec<f32>,
    pub activation: Vec<f32>,
}

pub struct Job<'a> {
    pub state: &'a [f32],
    pub field: &'a mut Field,
    pub nearest: Option<usize>,
}

/// How many units differ. A loud cue counts as all of them, since subtracting it would lose digits.
fn count_changes(state: &[f32], from: &[f32]) -> usize {
    if from.is_empty() {
        return usize::MAX;
    }
    let count = |count: u32, a: f32, b: f32| count + u32::from(a != b);
    let loud = |loud: u32, a: f32, b: f32| loud | u32::from((a - b).abs() > 8.0);
    vectorized(
        #[inline(always)]
        || if fold_pairs(state, from, loud) == 0 { fold_pairs(state, from, count) as usize } else { usize::MAX },
    )
}

fn changes(state: &[f32], from: &[f32], count: usize) -> Vec<Pick> {
    let mut picks = Vec::with_capacity(count);
    if count > 0 {
        let mut gaps = state.to_vec();
        vectorized(
            #[inline(always)]
            || map_pairs(&mut gaps, from, |a, b| a - b),
        );
        set_bits(&pack(&gaps, |gap| gap != 0.0)).for_each(|unit| picks.push((unit as u32, gaps[unit])));
    }
    picks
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
        let all_units = |&slot: &usize| (0..weights.rows() as u32).zip(stored.side(side).row(slot).to_vec()).collect();
        let picks: Vec<Vec<Pick>> = slots.iter().map(all_units).collect();
        let mut activations = vec![zeros(weights.columns()); slots.len()];
        weights.combine_many(
            &mut activations.iter_mut().zip(&picks).map(|(out, picks)| (&mut out[..], &picks[..])).collect::<Vec<_>>(),
        );
        for (slot, activation) in slots.into_iter().zip(activations) {
            echoes[slot][side as usize].get_or_init(|| activation);
        }
    }

    /// Makes each job's field that of its state, which is on `side`.
    pub(super) fn refresh<'a>(
        &self,
        side: Side,
        stored: Option<&Stored>,
        jobs: impl ExactSizeIterator<Item = Job<'a>>,
    ) {
        let weights = self.matrix(side);
        if self.shape.area() < SMALL {
            return multiply(weights, jobs);
        }
        // A matrix product does about four times the arithmetic of single rows in the same time.
        let most_changes = if jobs.len() < 4 { weights.rows() * 3 / 4 } else { weights.rows() / 4 };
        let cache = stored.and_then(|stored| Some((stored, self.echoes(stored)?)));
        let (mut dense, mut sparse) = (Vec::new(), Vec::new());
        let mut pattern = zeros(weights.rows());
        for job in jobs {
            let from_last = count_changes(job.state, &job.field.state);
            let nearest = job.nearest.zip(cache).filter(|_| from_last > 0);
            let from_stored = nearest.map_or(usize::MAX, |(slot, (stored, _))| {
                stored.side(side).row(slot).write(&mut pattern);
                count_changes(job.state, &pattern)
            });
            if from_last.min(from_stored) > most_changes {
                dense.push(job);
            } else if from_last <= from_stored {
                sparse.push((changes(job.state, &job.field.state, from_last), None, job));
            } else {
                sparse.push((changes(job.state, &pattern, from_stored), job.nearest, job));
            }
        }
        if let Some((stored, echoes)) = cache.filter(|_| sparse.len() > 1) {
            self.prime(echoes, stored, side, sparse.iter().filter_map(|(_, slot, _)| *slot).collect());
        }
        let mut sums = Vec::with_capacity(sparse.len());
        for (picks, slot, job) in &mut sparse {
            if let Some((slot, stored)) = slot.zip(stored) {
                (*self.echo(stored, side, slot)).clone_into(&mut job.field.activation);
            }
            job.state.clone_into(&mut job.field.state);
            sums.push((&mut job.field.activation[..], &picks[..]));
        }
        weights.combine_many(&mut sums);
        dense.iter_mut().for_each(|job| job.state.clone_into(&mut job.field.state));
        multiply(weights, dense.into_iter());
    }
}

fn multiply<'a>(weights: &Matrix, jobs: impl ExactSizeIterator<Item = Job<'a>>) {
    if jobs.len() < 4 {
        for Job { state, field, .. } in jobs {
            field.activation.clear();
            field.activation.resize(crate::linalg::padded(weights.columns()), 0.0);
            weights.add_vector_product(&mut field.activation, state);
        }
        return;
    }
    let jobs: Vec<Job> = jobs.collect();
    let activations = Matrix::from_rows(weights.rows(), jobs.iter().map(|job| job.state)).times(weights);
    jobs.into_iter()
        .zip(activations.iter())
        .for_each(|(job, activation)| activation.clone_into(&mut job.field.activation));
}

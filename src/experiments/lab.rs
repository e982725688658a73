//! What every study shares: the seed, the number of repeats and the threads.

use std::num::NonZeroUsize;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::Table;
use super::table::Row;
use crate::error::Result;

pub(super) type Random = ChaCha8Rng;

/// Follows a study's work. `()` ignores it.
pub trait Progress: Sync {
    /// Work begins on a table, which takes this many steps.
    fn begin(&self, _table: &'static str, _steps: usize) {}
    /// One of those steps is done.
    fn step(&self) {}
}

impl Progress for () {}

/// How studies are run.
pub struct Lab<'a> {
    pub seed: u64,
    /// Tests of each condition. The paper has 200. Costly conditions take a fixed share of them.
    pub repeats: NonZeroUsize,
    pub progress: &'a dyn Progress,
}

impl Lab<'_> {
    /// One for every `each` repeats, and at least one.
    pub(super) fn one_in(&self, each: usize) -> usize {
        self.repeats.get().div_ceil(each)
    }

    /// Random numbers that depend on the seed and the label alone, and so on no thread. Conditions
    /// that use the same label meet the same patterns and noise.
    pub(super) fn random(&self, label: &str) -> Random {
        let mut random = Random::seed_from_u64(self.seed);
        random.set_stream(XxHash3_64::oneshot(label.as_bytes()));
        random
    }

    /// Measures the conditions on all threads, and keeps their rows in order.
    pub(super) fn tabulate<C: Sync>(
        &self,
        name: &'static str,
        conditions: impl IntoIterator<Item = C>,
        measure: impl Fn(&C) -> Result<Vec<Row>> + Sync,
    ) -> Result<Table> {
        let conditions: Vec<C> = conditions.into_iter().collect();
        self.progress.begin(name, conditions.len());
        let measured =
            conditions.par_iter().with_max_len(1).map(|condition| measure(condition).inspect(|_| self.progress.step()));
        Ok(Table::new(name, measured.collect::<Result<Vec<_>>>()?.concat()))
    }
}

/// Every combination of one from each.
pub(super) fn cross<A: Copy, B: Copy>(
    first: impl IntoIterator<Item = A>,
    second: impl IntoIterator<Item = B> + Clone,
) -> impl Iterator<Item = (A, B)> {
    first.into_iter().flat_map(move |a| second.clone().into_iter().map(move |b| (a, b)))
}

/// A running mean. Of booleans, it is the share that are true.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Mean {
    sum: f64,
    pub count: usize,
}

impl Mean {
    pub fn add(&mut self, value: impl Into<f64>) {
        self.sum += value.into();
        self.count += 1;
    }

    /// Rounded to four decimals, as it is printed.
    pub fn get(&self) -> f64 {
        (self.sum / self.count as f64 * 1e4).round() / 1e4 + 0.0
    }
}

impl<T: Into<f64>> Extend<T> for Mean {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.add(value));
    }
}

//! Learning a memory's pairs again from zero. That is how one is forgotten, because an error-correcting rule cannot
//! unlearn it.

use super::Bhm;
use super::rehearsal::Course;
use crate::models::{Lesson, Pair, Standing, is_among, is_young};

/// Pairs that were all young at one time, and are taught again together.
struct Generation<'a> {
    pairs: &'a [Pair<'a>],
    /// What everything has faded by since that time.
    faded: f64,
}

/// Oldest first. The last is of the pairs that are young now, if there are any.
fn generations<'a>(mut pairs: &'a [Pair<'a>]) -> Vec<Generation<'a>> {
    let mut generations = Vec::new();
    while let Some(newest) = pairs.last() {
        let faded = if is_young(newest.retention) { 1.0 } else { newest.retention };
        let (older, young) = pairs.split_at(pairs.partition_point(|pair| !is_young(pair.retention / faded)));
        generations.insert(0, Generation { pairs: young, faded });
        pairs = older;
    }
    generations
}

impl Bhm {
    /// Teaches `pairs` to a blank network, with the fading that there has been between them and since.
    pub(super) fn relearned(&self, pairs: &[Pair], budget: u64) -> Self {
        let mut network = self.with_weights(Vec::new(), false);
        // How far the replay has come, as the present retention of what is taught at that point.
        let mut now = pairs.first().map_or(1.0, |pair| pair.retention);
        for Generation { pairs, faded } in generations(pairs) {
            let beta = |pair: &Pair| std::mem::replace(&mut now, pair.retention) / pair.retention;
            let betas: Vec<f64> = pairs.iter().map(beta).collect();
            let lessons: Vec<Lesson> = std::iter::zip(pairs, betas)
                .map(|(&pair, beta)| Lesson {
                    pair: Pair { retention: pair.retention / faded, ..pair },
                    beta,
                    superseded: false,
                    has_item: true,
                })
                .collect();
            // Nothing is promised of old pairs, so they get only a few times the usual work.
            let usual = self.teaching_work(pairs.len(), 0, None);
            let budget = if faded == 1.0 { budget / 2 } else { usual.saturating_mul(4).min(budget / 16) };
            let course = Course {
                idle: now / faded,
                // The young pairs of a lasting memory keep its wide margins, whatever decay there has been.
                fading: self.fades || faded != 1.0,
                relearning: true,
                ..self.course(&lessons, &[], self.needs_one_way(pairs.iter().copied()), budget)
            };
            network.train(&course).apply(&mut network);
            now = faded;
        }
        if now < 1.0 {
            network.scaled(now, &[]).apply(&mut network);
        }
        network.mend(pairs, budget / 4);
        network
    }

    /// Rehearses the young pairs once more if some do not come back, and keeps that if it helps.
    ///
    /// It never asks the old weights which came back before, since a forgotten item had a hand in that.
    fn mend(&mut self, pairs: &[Pair], budget: u64) {
        let young = &pairs[pairs.partition_point(|pair| !is_young(pair.retention))..];
        let (one_way, is_stored) =
            (self.needs_one_way(young.iter().copied()), is_among(self.shape, || pairs.iter().copied()));
        let intact = |network: &Self| {
            network.test_pairs(young, one_way, &is_stored).iter().filter(|&&now| now == Standing::INTACT).count()
        };
        let before = intact(self);
        if before < young.len() {
            let mut mended = self.restore(1.0, young, one_way, budget);
            if intact(mended.network(self)) > before {
                mended.apply(self);
            }
        }
    }
}

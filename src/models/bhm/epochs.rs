//! Trials whose order is known in advance, and the paper's procedure, which is nothing else.

use std::ops::Range;

use super::trial::Learner;
use super::{Bhm, Lesson, Trained};
use crate::linalg::{Backlog, Cores, MOST_TERMS};
use crate::models::Side;

/// Weights that decay by this much leave nothing that a 32-bit float would show beside newer ones.
const FADED: f64 = 1.0 / (1 << 26) as f64;

/// The pair and the β of the trial with this number.
type Schedule<'a> = &'a (dyn Fn(usize) -> (usize, f64) + Sync);
/// Takes each trial's mean squared error.
type OnError<'a> = &'a mut (dyn FnMut(f32) + Send);

impl Learner<'_> {
    /// Presents `lessons` in `count` trials. Returns whether all are now tracked.
    pub fn run(&mut self, lessons: &[Lesson], count: usize, schedule: Schedule, on_error: OnError) -> bool {
        // Keeping the products of many pairs current costs more than computing a few anew.
        if lessons.len() <= (self.shape.x.count.min(self.shape.side(Side::Y).count) / 2).max(32) {
            self.track(lessons.iter().map(|lesson| lesson.pair));
            self.present_tracked(count, schedule, on_error);
            return true;
        }
        let length = (self.shape.x.count / 4).clamp(16, MOST_TERMS);
        for stretch in stretches(0..count, length) {
            self.track(stretch.clone().map(|trial| lessons[schedule(trial).0].pair));
            stretch.enumerate().for_each(|(pair, trial)| on_error(self.present(pair, schedule(trial).1)));
        }
        false
    }

    /// Updates that will have faded by the end are never folded into the weights, and the others are
    /// folded on other cores while the next trials run.
    fn present_tracked(&mut self, count: usize, schedule: Schedule, on_error: OnError) {
        let mut present = |learner: &mut Self, trials: Range<usize>| {
            trials.map(schedule).for_each(|(pair, beta)| on_error(learner.present(pair, beta)));
        };
        if self.settings.iterations > 1 {
            return present(self, 0..count);
        }
        let mut retention = 1.0;
        let is_faded = |&trial: &usize| {
            retention *= schedule(trial).1;
            retention < FADED
        };
        let first_lasting = (0..count).rev().find(is_faded).unwrap_or(0);
        if first_lasting > 0 {
            self.fleetingly(|learner| present(learner, 0..first_lasting));
        }
        self.expect(count - first_lasting);
        let is_long = count - first_lasting > MOST_TERMS;
        for stretch in stretches(first_lasting..count, MOST_TERMS) {
            let Some(_cores) = Cores::for_work(if is_long { self.shape.area() * MOST_TERMS / 4 } else { 0 }) else {
                present(self, stretch);
                continue;
            };
            self.apart(|learner, weights| {
                rayon::join(|| present(learner, stretch), || weights.iter_mut().for_each(Backlog::fold));
            });
        }
    }
}

fn stretches(trials: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    trials.clone().step_by(length).map(move |first| first..trials.end.min(first + length))
}

impl Bhm {
    /// The paper's procedure: `schedule` lists the lesson of each trial, epoch after epoch.
    pub fn train_epochs(&self, lessons: &[Lesson], schedule: &[u32], one_way: bool) -> Trained {
        let mut learner = Learner::new(self);
        let trial = |trial: usize| (schedule[trial] as usize, lessons[schedule[trial] as usize].beta);
        let (mut errors, mut sum, mut count) = (Vec::new(), 0.0, 0);
        let tracked = learner.run(lessons, schedule.len(), &trial, &mut |error| {
            (sum, count) = (sum + f64::from(error), count + 1);
            if count == lessons.len() {
                errors.push((sum / count as f64) as f32);
                (sum, count) = (0.0, 0);
            }
        });
        learner.catch_up();
        let verdicts =
            (0..lessons.len()).map(|pair| if tracked { learner.verdict(pair, one_way) } else { None }).collect();
        Trained { update: learner.finish(one_way), intact: Vec::new(), verdicts, errors }
    }
}

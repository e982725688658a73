//! Trials whose order is known in advance, and the paper's procedure, which is nothing else.

use ndarray::{Array2, AxisDescription, Slice};

use super::Bhm;
use super::equations::{Presented, Weights};
use super::fast::MOST_TERMS;
use super::trained::Trained;
use super::trial::{Learner, present};
use crate::linalg::{Matrix, Row, padded};
use crate::meter::spend;
use crate::models::{Lesson, Side};

/// The index of a lesson, and the β of its trial.
type Trial = (usize, f64);

impl Learner<'_> {
    /// Hands each trial's squared error to `on_error`. Returns whether all of `lessons` are now tracked.
    pub fn run(
        &mut self,
        lessons: &[Lesson],
        mut trials: impl Iterator<Item = Trial>,
        mut on_error: impl FnMut(f32),
    ) -> bool {
        let shape = self.network.shape;
        if lessons.len() <= (shape.x.count.min(shape.side(Side::Y).count) / 2).max(32) {
            self.track(lessons.iter().map(|lesson| lesson.pair));
            trials.for_each(|(lesson, beta)| on_error(self.present(lesson, beta)));
            return true;
        }
        // Keeping the activations of so many pairs up to date costs more than computing a few at a time.
        loop {
            let next: Vec<Trial> = trials.by_ref().take((shape.x.count / 4).clamp(16, MOST_TERMS)).collect();
            if next.is_empty() {
                return false;
            }
            self.track(next.iter().map(|&(lesson, _)| lessons[lesson].pair));
            next.iter().enumerate().for_each(|(pair, &(_, beta))| on_error(self.present(pair, beta)));
        }
    }
}

impl Bhm {
    /// The paper's procedure: `schedule` lists the lesson of each trial, epoch after epoch.
    pub(super) fn train_epochs(&self, lessons: &[Lesson], schedule: &[u32], one_way: bool) -> Trained {
        let trials = schedule.iter().map(|&lesson| (lesson as usize, lessons[lesson as usize].beta));
        let (mut errors, mut sum, mut count) = (Vec::new(), 0.0, 0);
        let on_error = |error: f32| {
            (sum, count) = (sum + f64::from(error), count + 1);
            if count == lessons.len() {
                errors.push((sum / (count * self.shape.units()) as f64) as f32);
                (sum, count) = (0.0, 0);
            }
        };
        // Passes after the first start from states that cannot be tracked, so deferring the updates gains little.
        if self.parameters.iterations > 1 {
            let next = self.with_weights(self.run_plainly(lessons, trials, on_error), one_way);
            return Trained { verdicts: vec![None; lessons.len()], errors, ..Trained::from_network(next) };
        }
        let mut learner = Learner::new(self);
        let tracked = learner.run(lessons, trials, on_error);
        learner.catch_up();
        let verdicts =
            (0..lessons.len()).map(|pair| tracked.then(|| learner.verdict(pair, one_way)).flatten()).collect();
        Trained { verdicts, errors, ..learner.finish(one_way) }
    }

    /// The trials with no shortcut, on plain arrays. They are padded with zeros, as the patterns are.
    fn run_plainly(
        &self,
        lessons: &[Lesson],
        trials: impl Iterator<Item = Trial>,
        mut on_error: impl FnMut(f32),
    ) -> Vec<Matrix> {
        let unpadded = |(inputs, outputs): (usize, usize)| {
            move |axis: AxisDescription| Slice::from(..[outputs, inputs][axis.axis.index()])
        };
        let plain = |(size, &side): ((usize, usize), &Side)| {
            let mut weights = Array2::zeros((padded(size.1), padded(size.0)));
            weights.slice_each_axis_mut(unpadded(size)).assign(&self.matrix(side).view().t());
            weights
        };
        let mut weights: Vec<Array2<f32>> = self.sizes().zip(self.shape.sides()).map(plain).collect();
        for (lesson, beta) in trials {
            spend(2 * (self.parameters.iterations + 2) * self.entries());
            let patterns = [Side::X, Side::Y].map(|side| lessons[lesson].pair.side(side));
            let states = patterns.map(Row::to_vec);
            let inputs = [Side::X, Side::Y].map(|side| self.inputs(side, [patterns[side as usize]].into_iter()));
            let presented = |weights: &Array2<f32>, side: Side| {
                let (state, input) = ((&states[side as usize]).into(), inputs[side as usize].row(0).into());
                Presented { state, input, activation: weights.times(input), features: self.features(side) }
            };
            on_error(present(&self.parameters, &mut weights, presented, beta));
        }
        let stored =
            |(weights, size): (&Array2<f32>, _)| Matrix::from_array(weights.slice_each_axis(unpadded(size)).t());
        weights.iter().zip(self.sizes()).map(stored).collect()
    }
}

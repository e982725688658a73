//! V worked out from W, which halves the arithmetic of long training.
//!
//! With e = y(0) − y(t) and d = x(0) − x(t), eq. 4 adds η e (2x − d)ᵀ to W and η d (2y − e)ᵀ to V. The
//! product of the two errors is in both, so V − Wᵀ gains only 2η (d yᵀ − x eᵀ). There x and y are
//! the pair's own, and any number of its trials sum to two terms.

use crate::linalg::{Draft, LEAST_SCALE, LowRank, Matrix, map_pairs, vectorized};

/// Errors summed for each pair and leg, on average, before they are folded. Those of pairs that
/// contradict each other grow without end and cancel, which would cost digits.
const MOST_SUMMED: usize = 64;

pub struct Mirror {
    /// V − Wᵀ without the sums, and the decay that it has had since. `None` stands for zeros.
    difference: Option<Matrix>,
    difference_scale: f64,
    /// For each leg, one row a pair: Σ 2η × error, divided by `scale`.
    sums: [Matrix; 2],
    scale: f64,
    summed: usize,
}

impl Mirror {
    /// The number of trials from which it costs less than folding V's own terms.
    pub fn break_even(pairs: usize) -> usize {
        2 * pairs + 48
    }

    /// From here on, `v` keeps only its tracked products current.
    pub fn begin(w: &mut Draft, v: &mut Draft) -> Self {
        w.seal();
        v.seal();
        let sums = [&*v, &*w].map(|draft| Matrix::zeros(draft.tracked().rows(), draft.tracked().columns()));
        let mut difference = v.backlog.abandon().map(|weights| weights.into_owned());
        if let Some(w) = w.backlog.weights() {
            difference.get_or_insert_with(|| Matrix::zeros(w.columns(), w.rows())).add_transposed(w, -1.0);
        }
        Self { difference, difference_scale: 1.0, sums, scale: 1.0, summed: 0 }
    }

    pub fn decay(&mut self, factor: f64) {
        self.difference_scale *= factor;
        self.scale *= factor;
        if self.scale < LEAST_SCALE {
            self.sums.iter_mut().for_each(|sums| sums.scale(self.scale as f32));
            self.scale = 1.0;
        }
    }

    /// Follows a step of eq. 4 on one leg, which must come with the other's, or of the delta rule.
    pub fn add(&mut self, leg: usize, pair: usize, rate: f32, error: &[f32], drafts: &[Draft]) {
        let factor = (2.0 * f64::from(rate) / self.scale) as f32;
        vectorized(
            #[inline(always)]
            || map_pairs(self.sums[leg].row_mut(pair), error, |sum, error| sum + factor * error),
        );
        self.summed += 1;
        if self.summed == 2 * MOST_SUMMED * self.sums[leg].rows() {
            self.fold(drafts[0].tracked(), drafts[1].tracked());
        }
    }

    fn fold(&mut self, xs: &Matrix, ys: &Matrix) {
        let [of_y, of_x] = &mut self.sums;
        of_y.scale(-self.scale as f32);
        of_x.scale(self.scale as f32);
        let update = LowRank {
            scale: 1.0,
            inputs: Matrix::from_rows(ys.columns(), ys.iter().chain(of_y.iter())),
            outputs: Matrix::from_rows(xs.columns(), of_x.iter().chain(xs.iter())),
        };
        match &mut self.difference {
            Some(difference) => {
                difference.scale(self.difference_scale as f32);
                update.apply(difference);
            }
            None => self.difference = Some(update.applied_to(None)),
        }
        self.sums.iter_mut().flat_map(Matrix::iter_mut).for_each(|sums| sums.fill(0.0));
        (self.difference_scale, self.scale, self.summed) = (1.0, 1.0, 0);
    }

    /// Gives `v` its weights back.
    pub fn end(mut self, w: &mut Draft, v: &mut Draft) {
        w.seal();
        v.seal();
        self.fold(w.tracked(), v.tracked());
        let mut weights = self.difference.expect("folding makes the matrix");
        w.backlog.weights().inspect(|w| weights.add_transposed(w, 1.0));
        v.backlog.resume(Some(weights));
    }
}

//! Where to cut grey levels in two.

/// The levels on either side of a cut, by their means.
#[derive(Debug, Clone, Copy)]
pub struct Split {
    pub low: f64,
    pub high: f64,
}

impl Split {
    /// Otsu's method: the cut with the most variance between its sides. NaN is left out. `None` if all are equal.
    pub fn of(levels: impl Iterator<Item = f64>) -> Option<Self> {
        let mut sorted: Vec<f64> = levels.filter(|level| !level.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let (total, count) = (sorted.iter().sum::<f64>(), sorted.len() as f64);
        let (mut best, mut most_variance, mut sum_below) = (None, 0.0, 0.0);
        for (index, pair) in sorted.windows(2).enumerate() {
            let below = (index + 1) as f64;
            sum_below += pair[0];
            let split = Self { low: sum_below / below, high: (total - sum_below) / (count - below) };
            let variance = below * (count - below) * split.gap().powi(2);
            if pair[0] < pair[1] && variance > most_variance {
                (best, most_variance) = (Some(split), variance);
            }
        }
        best
    }

    /// The best cut always lies midway between the two means.
    pub fn threshold(self) -> f64 {
        self.low.midpoint(self.high)
    }

    pub fn gap(self) -> f64 {
        self.high - self.low
    }
}

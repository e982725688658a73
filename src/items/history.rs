//! The times at which an item was taught.

use smallvec::{SmallVec, smallvec};

/// With the first time and the count, this many recent ones are enough for a law of practice and forgetting.
const NEWEST_KEPT: usize = 16;

#[derive(Debug, Clone, Default)]
pub struct History {
    /// The first time, and then the newest ones.
    pub times: SmallVec<[f64; 1]>,
    /// How many times are left out after the first.
    pub omitted: u64,
}

impl History {
    pub fn at(time: f64) -> Self {
        Self { times: smallvec![time], omitted: 0 }
    }

    /// A history from a file, if this is one that a memory could have at time `now`.
    pub fn checked(times: &[f64], omitted: u64, now: f64) -> Option<Self> {
        let is_ordered = [0.0].iter().chain(times).chain([&now]).is_sorted();
        (is_ordered && (1..=1 + NEWEST_KEPT).contains(&times.len())).then(|| Self { times: times.into(), omitted })
    }

    /// This history with one more time.
    pub fn and(&self, time: f64) -> Self {
        let mut next = self.clone();
        // Shuffled epochs can present the later of two equal pairs first.
        next.times.insert(self.times.partition_point(|&earlier| earlier <= time), time);
        if next.times.len() > 1 + NEWEST_KEPT {
            next.times.remove(1);
            next.omitted = next.omitted.saturating_add(1);
        }
        next
    }
}

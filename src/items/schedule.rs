//! The order of a request's trials, and how far they fade each pair.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use crate::api::{Order, TrainRequest};

/// The pair of each trial, epoch after epoch.
pub fn trials(request: &TrainRequest) -> Vec<u32> {
    let mut epoch: Vec<u32> = (0..request.pairs.len() as u32).collect();
    let Some(epochs) = request.epochs else { return epoch };
    let mut random = ChaCha8Rng::seed_from_u64(request.seed.unwrap_or(0));
    let mut trials = Vec::with_capacity(epochs * epoch.len());
    for _ in 0..epochs {
        if request.order != Some(Order::Given) {
            epoch.shuffle(&mut random);
        }
        trials.extend_from_slice(&epoch);
    }
    trials
}

/// The clock after every retention is multiplied by 2^`fade`. It moves 8 half-lives at most: by then every item is
/// gone, and a larger clock would only cost precision.
pub fn advance(clock: f64, fade: f64) -> f64 {
    clock - fade.max(-8.0)
}

/// The clock after the trials, and each pair's stamp. A trial's β fades what came before it, not its own pair.
pub fn stamps(clock: f64, betas: &[f64], trials: &[u32]) -> (f64, Vec<f64>) {
    let (mut fades, mut epoch_fade) = (vec![0.0; betas.len()], 0.0);
    for &pair in trials.iter().rev().take(betas.len()) {
        fades[pair as usize] = epoch_fade;
        epoch_fade += betas[pair as usize].log2();
    }
    let after = advance(clock, epoch_fade * (trials.len() / betas.len().max(1)) as f64);
    // Rounding must not make a new pair older than the items before it.
    (after, fades.into_iter().map(|fade| (after + fade).max(clock)).collect())
}

/// The time of each pair's last trial, for trials that begin after `time`.
pub fn times(time: f64, pairs: usize, trials: &[u32]) -> Vec<f64> {
    let mut times = vec![time; pairs];
    trials.iter().enumerate().rev().take(pairs).for_each(|(trial, &pair)| times[pair as usize] += (trial + 1) as f64);
    times
}

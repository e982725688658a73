//! The modern Hopfield network: a state becomes the softmax-weighted mean of the stored patterns.
//!
//! A pattern's logit is −½ · sharpness · distance² + ln(retention). For patterns of equal norm that
//! is the usual sharpness · xᵀq. For others it keeps a bright pattern from capturing every cue.
//! The energy is −ln Σ exp(logit) / sharpness.

use std::f64::consts::LN_2;

use super::dynamics::{MOST_STEPS, Run, iterate};
use super::{Network, Pair, Recall, Role, Settled, Shape, Stored};
use crate::linalg::{
    self, Matrix, Patterns, Probe, Row, map_pairs, pack, set_bits, vectorized, weighted_squares, zeros,
};

/// A logit this far below the best changes no digit of the result.
const NEGLIGIBLE: f64 = 25.0;

pub struct Modern {
    pub shape: Shape,
    pub sharpness: f64,
}

/// One scan of the patterns, which then bounds the distances of every later state.
#[derive(Default)]
struct Attention {
    /// A lower bound on each pattern's squared distance from the cue, over its known units.
    bounds: Vec<f32>,
    /// 1 for each known unit of the cue.
    mask: Vec<f32>,
    best: usize,
    shares: Vec<(usize, f32)>,
}

fn squared_distance(a: &[f32], b: &[f32], mask: Option<&[f32]>, scratch: &mut [f32]) -> f64 {
    let Some(mask) = mask else { return linalg::squared_distance(a, b, 1.0).into() };
    scratch.copy_from_slice(a);
    map_pairs(scratch, b, |a, b| a - b);
    weighted_squares(scratch, mask).into()
}

/// A row as floats, without a copy if it already is.
fn floats<'a>(row: Row<'a>, scratch: &'a mut [f32]) -> &'a [f32] {
    match row {
        Row::Floats(values) => values,
        Row::Bits { .. } => {
            row.write(scratch);
            scratch
        }
    }
}

impl Modern {
    fn scan(&self, run: &Run<Attention>, stored: &Stored, patterns: &Patterns) -> Attention {
        let probe: &Probe = run.cue.probe;
        let scanned = run.cue.overlaps.is_none().then(|| patterns.overlaps(&[probe]).remove(0));
        let overlaps = run.cue.overlaps.or(scanned.as_ref()).expect("one of the two is there");
        // Rounding in the expanded square must not rule out a pattern that is in fact near.
        let bound = |dot: f32, norm: f32| (probe.squared_norm + norm) * (1.0 - 1e-5) - 2.0 * dot;
        let bounds: Vec<f32> = match patterns {
            Patterns::Bits { .. } => overlaps.dots.iter().map(|&dot| bound(dot, probe.known_count as f32)).collect(),
            Patterns::Floats { .. } => {
                overlaps.dots.iter().zip(&overlaps.squared_norms).map(|(&dot, &norm)| bound(dot, norm)).collect()
            }
        };
        let live = || (0..bounds.len()).filter(|&slot| stored.stamps[slot].is_finite());
        let best = run.cue.nearest.or_else(|| live().min_by(|&a, &b| bounds[a].total_cmp(&bounds[b])));
        Attention { best: best.unwrap_or(0), bounds, mask: probe.mask(), shares: Vec::new() }
    }

    /// Sets the softmax shares and the energy of the run's state.
    fn attend(&self, run: &mut Run<Attention>, stored: &Stored, patterns: &Patterns, is_cue: bool) {
        let Attention { bounds, mask, best, shares } = &mut run.carried;
        let (state, cue) = (&run.layers[0], run.cue.probe);
        let (mut row, mut scratch) = (zeros(patterns.units()), zeros(patterns.units()));
        let drift = squared_distance(state, &cue.values, Some(mask), &mut scratch).sqrt();
        let mask = (is_cue && cue.known_count < patterns.units()).then_some(&mask[..]);
        let mut logit = |slot: usize| {
            let distance = squared_distance(state, floats(patterns.row(slot), &mut row), mask, &mut scratch);
            (stored.stamps[slot] - stored.clock) * LN_2 - self.sharpness * distance / 2.0
        };
        // By the triangle inequality, no pattern beyond this distance from the cue can compete.
        let reach = (drift + (2.0 * (NEGLIGIBLE - logit(*best)) / self.sharpness).sqrt()).powi(2) as f32 * 1.0001;
        bounds[*best] = 0.0;
        let near = pack(bounds, |bound| bound <= reach);
        let near = set_bits(&near).filter(|&slot| stored.stamps[slot].is_finite());
        let logits: Vec<(usize, f64)> = near.map(|slot| (slot, logit(slot))).collect();
        let (top, top_logit) =
            logits.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)).expect("the best is among them");
        let competing = logits.iter().filter(|(_, logit)| top_logit - logit < NEGLIGIBLE);
        *shares = competing.map(|&(slot, logit)| (slot, ((logit - top_logit) as f32).exp())).collect();
        let total: f64 = shares.iter().map(|&(_, share)| f64::from(share)).sum();
        shares.iter_mut().for_each(|(_, share)| *share /= total as f32);
        *best = top;
        run.energy = Some(-(top_logit + total.ln()) / self.sharpness);
    }
}

fn mean(patterns: &Patterns, shares: &[(usize, f32)], out: &mut [f32]) {
    let mut scratch = zeros(patterns.units());
    out.fill(0.0);
    vectorized(
        #[inline(always)]
        || {
            for &(slot, share) in shares {
                map_pairs(out, floats(patterns.row(slot), &mut scratch), |sum, unit| sum + share * unit);
            }
        },
    );
}

impl Network for Modern {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn recall(&self, recall: &Recall) -> Vec<Settled> {
        let one_way = self.shape.side(recall.side).role == Role::Code;
        let max_steps = recall.options.max_steps.unwrap_or(MOST_STEPS);
        iterate(recall, self.shape, max_steps, one_way, |runs: &mut [Run<Attention>]| {
            for run in runs {
                let Some(stored) = recall.stored.as_ref().filter(|stored| stored.live > 0) else {
                    run.energy = Some(0.0);
                    continue;
                };
                let cued = stored.side(recall.side);
                if run.energy.is_none() {
                    run.carried = self.scan(run, stored, cued);
                    self.attend(run, stored, cued, true);
                }
                for (layer, side) in
                    [recall.side, recall.side.other()].into_iter().enumerate().take(self.shape.sides().len())
                {
                    mean(stored.side(side), &run.carried.shares, &mut run.layers[layer]);
                    run.pin(layer);
                }
                if run.moved() {
                    self.attend(run, stored, cued, false);
                }
            }
        })
    }

    /// Each pair is held whole, so only time weakens it.
    fn strength(&self, stored: &Stored, slot: usize) -> f32 {
        stored.pair(slot).retention as f32
    }

    fn weights(&self) -> Option<(Matrix, Option<Matrix>)> {
        None
    }

    /// A pair's own x is at distance zero, so it has the largest logit that its retention allows.
    fn recalls(&self, pairs: &[Pair], _: &(dyn Fn(&Settled) -> bool + Sync)) -> Vec<bool> {
        vec![true; pairs.len()]
    }
}

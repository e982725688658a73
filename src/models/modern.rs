//! The modern Hopfield network: a state becomes the softmax-weighted mean of the stored patterns.
//!
//! A pattern's logit is −½ · sharpness · distance² + ln(retention). For patterns of equal norm that
//! is the usual sharpness · xᵀq. For others it keeps a bright pattern from capturing every cue.
//! The energy is −ln Σ exp(logit) / sharpness.

use std::borrow::Cow;
use std::f64::consts::LN_2;

use super::dynamics::{MOST_STEPS, Run, iterate};
use super::work::{OVERHEAD, Task};
use super::{About, IsStored, Network, Pair, Pairs, Plan, Recall, Role, Settled, Shape, Side, Standing, Stored, Write};
use crate::api::{Model, Settings, Weights, product};
use crate::error::{Error, Result, require};
use crate::linalg::{
    self, Overlaps, PartialPattern, Patterns, Row, map_pairs, scan_above, vectorized, weighted_squares, zeros,
};
use crate::meter::spend;

/// A logit this far below the best changes no digit of the result.
const NEGLIGIBLE: f64 = 25.0;
/// The work of giving one pattern its share, beside that of its distance.
const PATTERN_WORK: usize = 600;

pub static ABOUT: About = About {
    title: "Modern",
    summary: "Softmax over the stored pairs. The most accurate.",
    numbers: &[("sharpness", "10000")],
    has_weights: false,
    ..About::usual(Model::Modern, build)
};

#[derive(Clone, Copy)]
struct Modern {
    shape: Shape,
    sharpness: f64,
}

fn build(settings: &mut Settings, shape: Shape) -> Result<Box<dyn Network>> {
    let sharpness = *settings.sharpness.get_or_insert(1e4);
    require((1e-6..=1e9).contains(&sharpness), "sharpness", || {
        format!("sharpness is {sharpness:?}, but must be from 1e-6 to 1e9")
    })?;
    Ok(Box::new(Modern { shape, sharpness }))
}

#[derive(Default)]
struct Attention<'a> {
    /// Of the cue with each pattern. They bound the distances of every later state, so one scan is enough.
    overlaps: Option<Cow<'a, Overlaps<'a>>>,
    /// 1 for each known unit of the cue, unless all are.
    mask: Option<Vec<f32>>,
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

/// The patterns whose squared distance from the cue, over its known units, may be within `reach`.
fn within(cue: &PartialPattern, Overlaps { dots, squared_norms }: &Overlaps, reach: f32) -> Vec<usize> {
    let (own, of_signs, mut slots) = (cue.squared_norm, cue.known_count as f32, Vec::new());
    // Rounding in the expanded square must not rule out a pattern that is in fact near.
    let nearness = |dot: f32, norm: f32| 2.0 * dot - (own + norm) * (1.0 - 1e-5);
    let visit = |slot: usize, _| {
        slots.push(slot);
        None
    };
    if squared_norms.is_empty() {
        scan_above((dots, dots), |dot, _| nearness(dot, of_signs), -reach, visit);
    } else {
        scan_above((dots, squared_norms), nearness, -reach, visit);
    }
    slots
}

impl Modern {
    /// Sets the softmax shares and the energy of the run's state.
    fn attend(&self, run: &mut Run<Attention>, stored: &Stored, recall: &Recall, is_cue: bool) {
        let patterns = stored.side(recall.side);
        let Attention { overlaps, mask, best, shares } = &mut run.carried;
        let (state, cue) = (&run.layers[0], run.start.pattern);
        let (mut row, mut scratch) = (zeros(patterns.units()), zeros(patterns.units()));
        let drift = squared_distance(state, &cue.values, mask.as_deref(), &mut scratch).sqrt();
        let mask = mask.as_deref().filter(|_| is_cue);
        let mut logit = |slot: usize| {
            let distance = squared_distance(state, floats(patterns.row(slot), &mut row), mask, &mut scratch);
            (stored.stamps[slot] - stored.clock) * LN_2 - self.sharpness * distance / 2.0
        };
        // By the triangle inequality, no pattern beyond this distance from the cue can compete.
        let best_logit = logit(*best);
        let reach = (drift + (2.0 * (NEGLIGIBLE - best_logit) / self.sharpness).sqrt()).powi(2) as f32 * 1.0001;
        let near = within(cue, overlaps.as_ref().expect("the first step found them"), reach);
        spend(4 * patterns.len() + near.len() * (PATTERN_WORK + 4 * patterns.units()));
        let others = near.into_iter().filter(|&slot| slot != *best && (recall.allows)(slot));
        let mut logits: Vec<(usize, f64)> =
            others.map(|slot| (slot, logit(slot))).chain([(*best, best_logit)]).collect();
        logits.sort_unstable_by_key(|&(slot, _)| slot);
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
    spend(4 * shares.len() * patterns.units());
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

    fn bytes(&self) -> usize {
        0
    }

    fn pass_work(&self, items: usize) -> usize {
        items * (self.shape.x.count + self.shape.side(Side::Y).count) / 8
    }

    fn work(&self, task: Task, _: Stored) -> u64 {
        if let Task::Train { pairs, .. } = task { product([pairs, OVERHEAD]) } else { 0 }
    }

    fn holding(&self, _: Pairs, _: u64) -> Box<dyn Network> {
        Box::new(*self)
    }

    /// The pairs share no weights, so a write harms none, and a pair is learned if it has an item.
    fn plan(&self, write: &Write) -> Result<Plan> {
        Ok(Plan { learned: write.lessons().iter().map(|lesson| lesson.has_item).collect(), ..Plan::default() })
    }

    fn recall(&self, recall: &Recall) -> Vec<Settled> {
        let one_way = self.shape.side(recall.side).role == Role::Code;
        let max_steps = recall.options.max_steps.unwrap_or(MOST_STEPS);
        iterate(recall, self.shape, max_steps, one_way, |runs: &mut [Run<Attention>]| {
            for run in runs {
                // A cue has a nearest item unless there is none, or all are excluded.
                let (Some(stored), Some(nearest)) = (&recall.stored, run.start.nearest) else {
                    run.energy = Some(0.0);
                    continue;
                };
                if run.energy.is_none() {
                    let pattern = run.start.pattern;
                    run.carried.mask = (pattern.known_count < stored.side(recall.side).units()).then(|| pattern.mask());
                    let scan = || Cow::Owned(stored.side(recall.side).overlaps([pattern].into_iter()).remove(0));
                    run.carried.overlaps = Some(run.start.overlaps.map_or_else(scan, Cow::Borrowed));
                    run.carried.best = nearest;
                    self.attend(run, stored, recall, true);
                }
                for (layer, side) in
                    [recall.side, recall.side.other()].into_iter().enumerate().take(self.shape.sides().len())
                {
                    mean(stored.side(side), &run.carried.shares, &mut run.layers[layer]);
                    run.pin(layer);
                }
                if run.moved() {
                    self.attend(run, stored, recall, false);
                }
            }
        })
    }

    /// Each pair is held whole, so only time weakens it.
    fn strength(&self, stored: &Stored, slot: usize) -> f32 {
        stored.pair(slot).retention as f32
    }

    /// A pair's own x is at distance zero, so it has the largest logit that its retention allows.
    fn standings(&self, pairs: &[Pair], _: IsStored) -> Vec<Standing> {
        vec![Standing::INTACT; pairs.len()]
    }

    fn weights(&self) -> Result<Weights> {
        Err(Error::invalid("a modern memory has no weight matrix: it recalls from its items, so read those"))
    }
}

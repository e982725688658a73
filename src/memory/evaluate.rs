//! A memory's own curve of accuracy against noise.

use std::borrow::Cow;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::{SliceRandom, index};

use super::recall::Lesion;
use super::{EvaluateReply, EvaluateRequest, Memory, Point};
use crate::api::{RecallOptions, product};
use crate::error::{Error, Result};
use crate::layers::{EncodedCue, Notation};
use crate::linalg::in_blocks;
use crate::meter::spend;
use crate::models::{Side, is_young};
use crate::retrieval::FinalState;

const REPEATS: usize = 200;

impl Memory {
    /// Cues the young items, or all of them if none is young, with damaged copies of their x.
    pub fn evaluate(&self, request: &EvaluateRequest) -> Result<EvaluateReply> {
        let (size, kind) = (self.spec.x.size, self.spec.x.kind);
        if !kind.is_pattern() {
            return Err(Error::invalid(format!(
                "evaluate flips the units of x, but a layer of kind {kind} has none to flip"
            )));
        }
        let flips = self.flips(request);
        if let Some(at) = flips.iter().position(|&flips| flips > size) {
            return Err(Error::invalid(format!("{} flips are more than the layer's {size} units", flips[at]))
                .at(at)
                .at("flips"));
        }
        let (repeats, lesion, seed) =
            (request.repeats.unwrap_or(REPEATS), request.lesion.unwrap_or(0.0), request.seed.unwrap_or(0));
        if !(1..=1_000_000).contains(&repeats) {
            return Err(Error::invalid(format!("repeats is {repeats}, but must be from 1 to 1000000")).at("repeats"));
        }
        if !(0.0..=1.0).contains(&lesion) {
            return Err(Error::invalid(format!("lesion is {lesion:?}, but must be a share from 0 to 1")).at("lesion"));
        }
        let options = RecallOptions {
            dynamics: request.dynamics,
            max_steps: request.max_steps,
            seed,
            ..RecallOptions::default()
        };
        let checked = self.check_options(options, 0, self.evaluate_work(request))?;
        if self.is_empty() {
            return Err(Error::invalid("the memory has no items to evaluate: train it first"));
        }

        let mut slots: Vec<usize> =
            self.items.slots().rev().take_while(|&slot| is_young(self.items.retention(slot))).collect();
        if slots.is_empty() {
            slots.extend(self.items.slots());
        }
        slots.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let trials: Vec<(u64, usize)> = (0..).zip(slots.into_iter().cycle().take(repeats)).collect();
        let judged = if self.shows(Side::Y) { Side::Y } else { Side::X };
        let point = |&flips: &usize| {
            let results = in_blocks(&trials, self.damaged_cue_work(request) as usize, |trials| {
                let damaged = |&(repeat, slot): &(u64, usize)| {
                    // A stream for each cue, so that no result depends on the threads or the other points.
                    let mut random = ChaCha8Rng::seed_from_u64(seed);
                    random.set_stream((flips as u64) << 32 | (repeat + 1));
                    self.damage(slot, flips, lesion, &mut random)
                };
                let (cues, lesions): (Vec<EncodedCue>, Vec<Lesion>) = trials.iter().map(damaged).unzip();
                self.run(Side::X, &cues, &lesions, &checked, |at, ranking, settled| {
                    let (slot, lesion) = (trials[at].1, &lesions[at]);
                    let is_exact =
                        |settled| FinalState::new(&self.items, settled, |side| side == judged, lesion).is_item(slot);
                    let survives = lesion[judged as usize].len() < self.spec.shape.side(judged).count;
                    [
                        survives && settled.is_some_and(is_exact),
                        ranking.winner().is_some_and(|(winner, _)| winner == slot),
                    ]
                })
            });
            let share =
                |measure: usize| results.iter().filter(|result| result[measure]).count() as f64 / repeats as f64;
            Point { flips, exact: share(0), matched: share(1) }
        };
        let remedy = "ask for fewer `flips` or `repeats` at a time";
        self.limits.metered(1, remedy, || Ok(EvaluateReply { points: flips.iter().map(point).collect() }))
    }

    /// An estimate, for the limit and for choosing where to run the request.
    pub fn evaluate_work(&self, request: &EvaluateRequest) -> u64 {
        let cues = product([request.repeats.unwrap_or(REPEATS), self.flips(request).len()]);
        self.damaged_cue_work(request).saturating_mul(cues)
    }

    fn damaged_cue_work(&self, request: &EvaluateRequest) -> u64 {
        // Damaged cues take many steps to settle.
        self.cue_work(1, 0, &RecallOptions { max_steps: request.max_steps.or(Some(20)), ..RecallOptions::default() })
    }

    fn flips<'a>(&self, request: &'a EvaluateRequest) -> Cow<'a, [usize]> {
        let half = self.spec.x.size / 2;
        request.flips.as_deref().map_or_else(|| (0..=half).step_by(half.div_ceil(12).max(1)).collect(), Cow::Borrowed)
    }

    fn damage(&self, slot: usize, flips: usize, lesion: f64, random: &mut ChaCha8Rng) -> (EncodedCue, Lesion) {
        spend(5000 + 200 * flips + 20 * self.spec.shape.units());
        let (shape, mut cue) = (self.spec.shape, self.items.table.x.codes.row(slot).to_vec());
        index::sample(random, shape.x.count, flips).into_iter().for_each(|unit| cue[unit] = -cue[unit]);
        let silenced = [Some(shape.x), shape.y].map(|layer| {
            let units = layer.map_or(0, |layer| layer.count);
            index::sample(random, units, (lesion * units as f64).round() as usize)
                .into_iter()
                .map(|unit| (unit as u32, 0.0))
                .collect::<Vec<_>>()
        });
        silenced[0].iter().for_each(|&(unit, _)| cue[unit as usize] = f32::NAN);
        (EncodedCue::of_units(cue, &self.spec.x, Notation::FLAT), silenced)
    }
}

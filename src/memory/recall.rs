//! Answering cues: the network's state and the match.

use std::borrow::Cow;

use super::attractor::Judge;
use super::items::no_y_layer;
use super::limits::check_reply;
use super::matching::Ranking;
use super::requests::RecallOptions;
use super::{
    Attractor, BatchReply, BatchRequest, Dynamics, Kind, Memory, Model, RecallReply, RecallRequest, TraceStep, Value,
};
use crate::error::{Error, Result};
use crate::layers::{Notation, Query};
use crate::linalg::{Pick, Probe, set_bits};
use crate::models::{self, Cue, Recall, Settled, Side, in_blocks};

/// Similarities held at once, as cues × items: many where a matrix product computes them, else what stays in the cache.
const MOST_BY_PRODUCT: usize = 1 << 23;
const MOST_BY_SCAN: usize = 1 << 17;

/// A cue that has been read.
pub(super) struct Question {
    pub side: Side,
    pub query: Query,
    /// Silenced units, of x and of y.
    pub lost: [Vec<Pick>; 2],
}

impl Question {
    pub fn lost(&self) -> [&[Pick]; 2] {
        [&self.lost[0], &self.lost[1]]
    }
}

/// Options that have been checked against the memory.
pub(super) struct Asking<'a> {
    options: RecallOptions<'a>,
    excluded: Vec<usize>,
}

impl Memory {
    /// Recalls one cue. The same request on the same memory gives the same reply.
    pub fn recall(&self, request: &RecallRequest) -> Result<RecallReply> {
        let asking = self.check_options(request.options(), 1, self.recall_work(request))?;
        let question = self.question(request.x.as_ref(), request.y.as_ref())?;
        Ok(self.reply(&[question], &asking).remove(0))
    }

    /// Recalls many cues, with matrix products and on all cores.
    pub fn recall_batch(&self, request: &BatchRequest) -> Result<BatchReply> {
        let asking = self.check_options(request.options(), request.cues.len(), self.batch_work(request))?;
        let cues: Vec<_> = request.cues.iter().enumerate().collect();
        let blocks = in_blocks(&cues, self.cue_work(1, 0, &asking.options) as usize, |cues| {
            let read = |&(at, cue): &(usize, &super::Cue)| {
                self.question(cue.x.as_ref(), cue.y.as_ref()).map_err(|error| error.at(at).at("cues"))
            };
            vec![cues.iter().map(read).collect::<Result<Vec<_>>>().map(|questions| self.reply(&questions, &asking))]
        });
        let mut results = Vec::with_capacity(cues.len());
        for block in blocks {
            results.extend(block?);
        }
        Ok(BatchReply { results })
    }

    pub(super) fn check_options<'a>(
        &self,
        options: RecallOptions<'a>,
        replies: usize,
        work: u64,
    ) -> Result<Asking<'a>> {
        let model = self.spec.settings.model;
        match (model, options.dynamics) {
            (_, None)
            | (Model::Bhm, Some(Dynamics::Auto | Dynamics::Sign | Dynamics::Cubic))
            | (Model::Hopfield, Some(Dynamics::Async | Dynamics::Sync)) => {}
            (_, Some(dynamics)) => {
                let accepted = match model {
                    Model::Bhm => "auto, sign and cubic",
                    Model::Hopfield => "async and sync",
                    _ => "no choice of dynamics",
                };
                return Err(
                    Error::invalid(format!("dynamics is {dynamics}, but {model} has {accepted}")).at("dynamics")
                );
            }
        }
        if let Some(steps) = options.max_steps.filter(|steps| !(1..=10_000).contains(steps)) {
            return Err(Error::invalid(format!("max_steps is {steps}, but must be from 1 to 10000")).at("max_steps"));
        }
        if let Some(threshold) = options.threshold.filter(|threshold| !(-1.0..=1.0).contains(threshold)) {
            return Err(Error::invalid(format!("threshold is {threshold:?}, but must be from -1 to 1")).at("threshold"));
        }
        if let Some(top_k) = options.top_k.filter(|&top_k| top_k > 1000) {
            return Err(Error::invalid(format!("top_k is {top_k}, but must be at most 1000")).at("top_k"));
        }
        check_reply(
            self.reply_values(replies, &options),
            "send fewer cues, or `\"patterns\": false`, or trace fewer `max_steps`",
        )?;
        self.limits.check_work(work, "ask for fewer cues or steps at a time")?;
        let mut excluded: Vec<usize> = options.exclude.iter().filter_map(|id| self.items.with_id(id)).collect();
        excluded.sort_unstable();
        Ok(Asking { options, excluded })
    }

    fn question(&self, x: Option<&Value>, y: Option<&Value>) -> Result<Question> {
        let (side, field, value) = match (x, y) {
            (_, Some(_)) if self.spec.y.is_none() => return Err(no_y_layer().at("y")),
            (Some(x), None) => (Side::X, "x", x),
            (None, Some(y)) => (Side::Y, "y", y),
            (None, None) => return Err(Error::invalid("there is no cue: give `x`, or `y` to recall backwards").at("x")),
            (Some(_), Some(_)) => {
                return Err(Error::invalid("a cue is `x` or `y`, not both: the other side is what is recalled").at("y"));
            }
        };
        let query =
            self.items.table.column(side).query(value, self.limits.text_bytes).map_err(|error| error.at(field))?;
        Ok(Question { side, query, lost: Default::default() })
    }

    /// Ranks the items and runs the network for each question, and hands both to `answer`.
    pub(super) fn ask<R>(
        &self,
        questions: &[Question],
        asking: &Asking,
        mut answer: impl FnMut(&Question, &Ranking, Option<Settled>) -> R,
    ) -> Vec<R> {
        let options = &asking.options;
        let mut answers = Vec::with_capacity(questions.len());
        let has_floats = [Some(self.spec.x), self.spec.y]
            .iter()
            .flatten()
            .any(|layer| matches!(layer.kind, Kind::Real | Kind::Embedding));
        let at_once = (if has_floats { MOST_BY_PRODUCT } else { MOST_BY_SCAN } / self.items.table.len().max(1)).max(1);
        for questions in questions.chunk_by(|a, b| a.side == b.side).flat_map(|questions| questions.chunks(at_once)) {
            let column = self.items.table.column(questions[0].side);
            let threshold =
                options.threshold.map_or(column.layer.kind.default_threshold(), |threshold| threshold as f32);
            let queries: Vec<&Query> = questions.iter().map(|question| &question.query).collect();
            let similarities = column.compare(
                &queries,
                &self.items.table.stamps,
                if options.top_k.is_some() { 0.0 } else { threshold },
            );
            let rankings: Vec<Ranking> = similarities
                .iter()
                .map(|similarities| Ranking::new(self, similarities, &asking.excluded, threshold))
                .collect();
            let has_state = self.shows(Side::X) || self.shows(Side::Y);
            let mut states =
                if has_state { self.settle(questions, &rankings, options) } else { Vec::new() }.into_iter();
            answers.extend(
                questions.iter().zip(&rankings).map(|(question, ranking)| answer(question, ranking, states.next())),
            );
        }
        answers
    }

    fn settle(&self, questions: &[Question], rankings: &[Ranking], options: &RecallOptions) -> Vec<Settled> {
        let side = questions[0].side;
        let column = self.items.table.column(side);
        // A typo changes much of a short text's code, so once it is recognised the network gets the item's own.
        let is_hashed = !column.layer.kind.is_pattern() && !column.layer.is_graded();
        let probes = questions.iter().zip(rankings).map(|(question, ranking)| {
            let probe = match is_hashed.then(|| ranking.winner()).flatten() {
                Some((slot, _)) => Cow::Owned(Probe::new(column.codes.row(slot).to_vec(), column.codes.units())),
                None => column.probe(&question.query),
            };
            let clamped: Vec<Pick> = if options.clamp {
                set_bits(&probe.known).map(|unit| (unit as u32, probe.values[unit])).collect()
            } else {
                Vec::new()
            };
            (probe, clamped)
        });
        let probes: Vec<_> = probes.collect();
        let cue = |index: usize| {
            let ((probe, clamped), lost) = (&probes[index], questions[index].lost());
            Cue {
                probe,
                pins: [if options.clamp { clamped } else { lost[side as usize] }, lost[side.other() as usize]],
                nearest: rankings[index].nearest,
                overlaps: rankings[index].similarities.overlaps.as_ref(),
            }
        };
        self.network().recall(&Recall {
            side,
            cues: &(0..questions.len()).map(cue).collect::<Vec<_>>(),
            options: &models::Options {
                dynamics: options.dynamics,
                max_steps: options.max_steps,
                trace: options.trace,
                seed: options.seed,
            },
            stored: Some(self.items.stored()),
            is_stored: &|index, settled| {
                self.judge_recalled(&questions[index], settled).find(rankings[index].nearest, false).is_some()
            },
        })
    }

    /// Judges the sides that the network produced: after a single pass, the cued side is still just the cue.
    fn judge_recalled<'a>(&'a self, question: &'a Question, settled: &'a Settled) -> Judge<'a> {
        let skips_cue = settled.one_way && self.shows(question.side.other());
        self.judge(settled, |side| !(skips_cue && side == question.side), question.lost())
    }

    fn reply(&self, questions: &[Question], asking: &Asking) -> Vec<RecallReply> {
        let RecallOptions { patterns, top_k, trace, .. } = asking.options;
        self.ask(questions, asking, |question, ranking, settled| {
            let mut reply = RecallReply {
                matched: ranking.winner().map(|(slot, strength)| ranking.describe(slot, strength, patterns)),
                candidates: top_k.map(|count| ranking.candidates(count, patterns)),
                ..RecallReply::default()
            };
            let Some(settled) = settled else { return reply };
            let (kind, slot) = self.judge_recalled(question, &settled).attractor(ranking.nearest);
            reply.attractor =
                Some(Attractor { kind, id: slot.map(|slot| String::from(&*self.items.table.entries[slot].id)) });
            (reply.steps, reply.stopped, reply.energy) =
                (Some(settled.steps), Some(settled.stopped), settled.last.energy.map(|energy| energy + 0.0));

            let layer = |side: Side| &self.items.table.column(side).layer;
            let notation = |side: Side| -> Option<Notation> {
                let cued = question.query.notation;
                (patterns && self.shows(side)).then(|| {
                    if side == question.side { cued } else { cued.on_layer(layer(side), layer(question.side).size) }
                })
            };
            [reply.x, reply.y] =
                [Side::X, Side::Y].map(|side| Some(layer(side).write(settled.state(side), notation(side)?)));
            let step = |state: &models::State| {
                let [x, y] = [Side::X, Side::Y]
                    .map(|side| Some(layer(side).write_unrounded(&state.sides[side as usize], notation(side)?)));
                TraceStep { x, y, energy: state.energy }
            };
            reply.trace = trace.then(|| settled.trace.iter().map(step).collect());
            reply
        })
    }
}

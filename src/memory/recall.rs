//! Answering cues: the network's state and the match.

use super::attractor::Judge;
use super::items::no_y_layer;
use super::limits::check_reply;
use super::matching::{Ranking, Similar};
use super::requests::RecallOptions;
use super::spec::check_threshold;
use super::{
    Attractor, BatchReply, BatchRequest, Dynamics, Kind, Memory, Model, RecallReply, RecallRequest, TraceStep, Value,
};
use crate::error::{Error, Result};
use crate::layers::{Notation, Query, Wanted};
use crate::linalg::{Few, Pick, Probe, set_bits};
use crate::models::{self, Cue, Recall, Settled, Side, in_blocks};

/// Similarities held at once, as cues × items: many where a matrix product computes them, else what stays in the cache.
const MOST_BY_PRODUCT: usize = 1 << 22;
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
        let mut reply = RecallReply::default();
        self.ask(&[question], &asking, |question, ranking, settled| {
            reply = self.reply(question, ranking, settled, &asking.options);
        });
        Ok(reply)
    }

    /// Recalls many cues, with matrix products and on all cores.
    pub fn recall_batch(&self, request: &BatchRequest) -> Result<BatchReply> {
        let asking = self.check_options(request.options(), request.cues.len(), self.batch_work(request))?;
        let cues: Vec<_> = request.cues.iter().enumerate().collect();
        let blocks = in_blocks(&cues, self.cue_work(1, 0, &asking.options) as usize, |cues| {
            let read = |&(at, cue): &(usize, &super::Cue)| {
                self.question(cue.x.as_ref(), cue.y.as_ref()).map_err(|error| error.at(at).at("cues"))
            };
            let answer = |questions: Vec<Question>| {
                let mut replies = Vec::with_capacity(questions.len());
                self.ask(&questions, &asking, |question, ranking, settled| {
                    replies.push(self.reply(question, ranking, settled, &asking.options));
                });
                replies
            };
            vec![cues.iter().map(read).collect::<Result<_>>().map(answer)]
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
        check_threshold(options.threshold)?;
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
    pub(super) fn ask(
        &self,
        questions: &[Question],
        asking: &Asking,
        mut answer: impl FnMut(&Question, &Ranking, Option<&Settled>),
    ) {
        let (options, table) = (&asking.options, &self.items.table);
        let has_state = self.shows(Side::X) || self.shows(Side::Y);
        let threshold = options.threshold.or(self.spec.settings.threshold).map(|threshold| threshold as f32);
        let wanted = Wanted { threshold, near_misses: options.top_k.is_some() };
        for questions in questions.chunk_by(|a, b| a.side == b.side) {
            let column = table.column(questions[0].side);
            let kind = column.layer.kind;
            let most = if matches!(kind, Kind::Real | Kind::Embedding) { MOST_BY_PRODUCT } else { MOST_BY_SCAN };
            for questions in questions.chunks((most / table.len().max(1)).max(1)) {
                let similarities =
                    column.compare(questions.iter().map(|question| &question.query), &table.stamps, wanted);
                let rank = |at: usize| {
                    let copy = Similar::Copy(questions[at].side, &questions[at].query);
                    Ranking::new(self, &similarities[at], &asking.excluded, threshold.map_or(copy, Similar::AtLeast))
                };
                let rankings: Few<Ranking> = (0..questions.len()).map(rank).collect();
                let states = if has_state { self.settle(questions, &rankings, asking) } else { Few::default() };
                for (at, (question, ranking)) in questions.iter().zip(rankings.iter()).enumerate() {
                    answer(question, ranking, states.get(at));
                }
            }
        }
    }

    fn settle(&self, questions: &[Question], rankings: &[Ranking], asking: &Asking) -> Few<Settled> {
        let (side, options) = (questions[0].side, &asking.options);
        let column = self.items.table.column(side);
        // A typo changes much of a short text's code, so once it is recognised the network gets the item's own.
        let is_hashed = !column.layer.kind.is_pattern() && !column.layer.is_graded();
        let hashed = questions.iter().zip(rankings).take_while(|_| is_hashed).map(|(question, ranking)| {
            let code = ranking.winner().map(|(slot, _)| column.codes.row(slot).to_vec());
            Probe::new(code.unwrap_or_else(|| column.hash(&question.query)), column.codes.units())
        });
        let hashed: Vec<Probe> = hashed.collect();
        let probe = |index: usize| hashed.get(index).or(questions[index].query.probe.as_ref()).expect("one is there");
        let known = |probe: &Probe| set_bits(&probe.known).map(|unit| (unit as u32, probe.values[unit])).collect();
        let clamped: Vec<Vec<Pick>> =
            (0..questions.len()).take_while(|_| options.clamp).map(probe).map(known).collect();
        // Comparing a pattern with the items has found its overlaps with their codes, which `modern` needs.
        let needs_overlaps = !self.spec.has_weights();
        let overlaps = if needs_overlaps && is_hashed { column.codes.overlaps(hashed.iter()) } else { Few::default() };
        let cue = |index: usize| {
            let lost = questions[index].lost();
            Cue {
                probe: probe(index),
                pins: [clamped.get(index).map_or(lost[side as usize], Vec::as_slice), lost[side.other() as usize]],
                nearest: rankings[index].nearest,
                overlaps: if is_hashed { overlaps.get(index) } else { rankings[index].similarities.overlaps() },
            }
        };
        self.network().recall(&Recall {
            side,
            cues: &(0..questions.len()).map(cue).collect::<Few<_>>(),
            options: &models::Options {
                dynamics: options.dynamics,
                max_steps: options.max_steps,
                trace: options.trace,
                seed: options.seed,
                excluded: &asking.excluded,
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

    fn reply(
        &self,
        question: &Question,
        ranking: &Ranking,
        settled: Option<&Settled>,
        &RecallOptions { patterns, top_k, trace, .. }: &RecallOptions,
    ) -> RecallReply {
        let matched = ranking.winner().map(|(slot, strength)| ranking.describe(slot, strength, patterns));
        let candidates = top_k.map(|count| ranking.candidates(count, patterns));
        let Some(settled) = settled else { return RecallReply { matched, candidates, ..RecallReply::default() } };
        let (kind, slot) = self.judge_recalled(question, settled).attractor(ranking.nearest);

        let layer = |side: Side| &self.items.table.column(side).layer;
        let notation = |side: Side| -> Option<Notation> {
            let cued = question.query.notation;
            (patterns && self.shows(side)).then(|| {
                if side == question.side { cued } else { cued.on_layer(layer(side), layer(question.side).size) }
            })
        };
        let unrounded = |state: &models::State, side: Side| {
            Some(layer(side).write_unrounded(&state.sides[side as usize], notation(side)?))
        };
        let last = |side: Side| match layer(side).kind {
            Kind::Real => unrounded(&settled.last, side),
            _ => Some(layer(side).write_signs(settled.on(side), notation(side)?)),
        };
        let step =
            |state| TraceStep { x: unrounded(state, Side::X), y: unrounded(state, Side::Y), energy: state.energy };
        RecallReply {
            x: last(Side::X),
            y: last(Side::Y),
            steps: Some(settled.steps),
            stopped: Some(settled.stopped),
            attractor: Some(Attractor { kind, id: slot.map(|slot| String::from(&*self.items.table.entries[slot].id)) }),
            energy: settled.last.energy.map(|energy| energy + 0.0),
            matched,
            candidates,
            trace: trace.then(|| settled.trace.iter().map(step).collect()),
        }
    }
}

//! Answering cues: the network's state and the match.

use super::reply::Answer;
use super::spec::check_threshold;
use super::{BatchReply, BatchRequest, Cue, Memory, RecallReply, RecallRequest, Value};
use crate::api::{RecallOptions, check_reply};
use crate::error::{Error, Result, require};
use crate::items::no_y_layer;
use crate::layers::{EncodedCue, Wanted};
use crate::linalg::{PartialPattern, UnitValue, in_blocks, set_bits};
use crate::models::{Options, Recall, Settled, Side, Start};
use crate::retrieval::{Filter, FinalState, Ranking, Search};

/// The units of x and of y that are silenced, each with the value 0.
pub(super) type Lesion = [Vec<UnitValue>; 2];

static NO_LESION: Lesion = [Vec::new(), Vec::new()];

const LESS_WORK: &str = "ask for fewer cues, candidates or steps at a time";

pub(super) struct CheckedOptions<'a> {
    options: RecallOptions<'a>,
    filter: Filter<'a>,
}

impl Memory {
    /// Recalls one cue. The same request on the same memory gives the same reply.
    pub fn recall(&self, request: &RecallRequest) -> Result<RecallReply> {
        let checked = self.check_options(request.options(), 1, self.recall_work(request))?;
        self.limits.metered(1, LESS_WORK, || {
            let (side, cue) = self.encode(request.x.as_ref(), request.y.as_ref())?;
            Ok(self.replies(self.answers(side, &[cue], &checked), &checked.options)?.remove(0))
        })
    }

    /// Recalls many cues, with matrix products and on all cores.
    pub fn recall_batch(&self, request: &BatchRequest) -> Result<BatchReply> {
        let checked = self.check_options(request.options(), request.cues.len(), self.batch_work(request))?;
        let encode = |&(at, cue): &(usize, &Cue)| {
            self.encode(cue.x.as_ref(), cue.y.as_ref()).map_err(|error| error.at(at).at("cues"))
        };
        let answer = |cues: &[(usize, &Cue)]| {
            let (sides, cues): (Vec<Side>, Vec<EncodedCue>) = cues.iter().map(encode).collect::<Result<_>>()?;
            Ok(self.answers(sides[0], &cues, &checked))
        };
        let cues: Vec<_> = request.cues.iter().enumerate().collect();
        self.limits.metered(1, LESS_WORK, || {
            let blocks = in_blocks(&cues, self.cue_work(1, 0, &checked.options) as usize, |cues| {
                cues.chunk_by(|a, b| a.1.x.is_some() == b.1.x.is_some()).map(answer).collect()
            });
            let mut answers = Vec::with_capacity(cues.len());
            blocks.into_iter().try_for_each(|block: Result<_>| block.map(|block| answers.extend(block)))?;
            Ok(BatchReply { results: self.replies(answers, &checked.options)? })
        })
    }

    pub(super) fn check_options<'a>(
        &'a self,
        options: RecallOptions<'a>,
        replies: usize,
        work: u64,
    ) -> Result<CheckedOptions<'a>> {
        options.dynamics.map_or(Ok(()), |dynamics| self.spec.model.check_dynamics(dynamics))?;
        let (steps, top_k) = (options.max_steps.unwrap_or(1), options.top_k.unwrap_or(0));
        require((1..=10_000).contains(&steps), "max_steps", || {
            format!("max_steps is {steps}, but must be from 1 to 10000")
        })?;
        check_threshold(options.threshold)?;
        require(top_k <= 1000, "top_k", || format!("top_k is {top_k}, but must be at most 1000"))?;
        let remedy = "send fewer cues, or lower `top_k`, or send `\"patterns\": false`, or trace fewer `max_steps`";
        check_reply(self.reply_values(replies, &options), remedy)?;
        self.limits.check_work(work, LESS_WORK)?;
        Ok(CheckedOptions { options, filter: Filter::new(&self.items, options.exclude) })
    }

    fn encode(&self, x: Option<&Value>, y: Option<&Value>) -> Result<(Side, EncodedCue)> {
        let (side, field, value) = match (x, y) {
            (_, Some(_)) if self.spec.y.is_none() => return Err(no_y_layer().at("y")),
            (Some(x), None) => (Side::X, "x", x),
            (None, Some(y)) => (Side::Y, "y", y),
            (None, None) => return Err(Error::invalid("there is no cue: give `x`, or `y` to recall backwards").at("x")),
            (Some(_), Some(_)) => {
                return Err(Error::invalid("a cue is `x` or `y`, not both: the other side is what is recalled").at("y"));
            }
        };
        let cue = self.items.table.column(side).layer.encode(value, self.limits.text_bytes);
        Ok((side, cue.map_err(|error| error.at(field))?))
    }

    fn answers(&self, side: Side, cues: &[EncodedCue], checked: &CheckedOptions) -> Vec<Answer> {
        self.run(side, cues, &[], checked, |_, ranking, settled| self.answer(side, ranking, settled, &checked.options))
    }

    /// Ranks the items and runs the network for each cue, and hands both to `answer` with the cue's index.
    /// `lesions` is empty, or has one for each cue.
    pub(super) fn run<R>(
        &self,
        side: Side,
        cues: &[EncodedCue],
        lesions: &[Lesion],
        checked: &CheckedOptions,
        answer: impl Fn(usize, &Ranking, Option<&Settled>) -> R,
    ) -> Vec<R> {
        let (CheckedOptions { options, filter }, table) = (checked, &self.items.table);
        let threshold = options.threshold.or(self.spec.settings.threshold).map(|threshold| threshold as f32);
        let search = Search { filter, side, threshold, strength: &|slot| self.strength(slot) };
        let column = table.column(side);
        let mut answers = Vec::with_capacity(cues.len());
        for cues in cues.chunks(column.cues_at_once()) {
            let similarities =
                column.compare(cues, &table.stamps, Wanted { threshold, near_misses: options.top_k.is_some() });
            let rankings: Vec<Ranking> =
                cues.iter().zip(&similarities).map(|(cue, all)| Ranking::new(&search, cue, all)).collect();
            let states = self.settle(side, &rankings, lesions.get(answers.len()..).unwrap_or_default(), checked);
            for (at, ranking) in rankings.iter().enumerate() {
                answers.push(answer(answers.len(), ranking, states.get(at)));
            }
        }
        answers
    }

    /// Whether a side exists and has a state that users can read.
    pub(super) fn shows(&self, side: Side) -> bool {
        [Some(&self.spec.x), self.spec.y.as_ref()][side as usize].is_some_and(|layer| layer.is_pattern())
    }

    /// The network's final states, unless nobody could read them.
    fn settle(&self, side: Side, rankings: &[Ranking], lesions: &[Lesion], checked: &CheckedOptions) -> Vec<Settled> {
        if !self.shows(Side::X) && !self.shows(Side::Y) {
            return Vec::new();
        }
        let (column, RecallOptions { dynamics, max_steps, trace, seed, clamp, .. }) =
            (self.items.table.column(side), checked.options);
        // A typo changes much of a short text's code, so once it is recognised the network gets the item's own.
        let is_hashed = column.layer.is_hashed();
        let codes = rankings.iter().take_while(|_| is_hashed).map(|ranking| {
            let code = ranking.winner().map(|(slot, _)| column.codes.row(slot).to_vec());
            PartialPattern::new(code.unwrap_or_else(|| column.layer.code(ranking.cue)), column.codes.units())
        });
        let codes: Vec<PartialPattern> = codes.collect();
        let pattern = |at: usize| codes.get(at).unwrap_or_else(|| rankings[at].cue.vector());
        let known = |pattern: &PartialPattern| {
            set_bits(&pattern.known).map(|unit| (unit as u32, pattern.values[unit])).collect()
        };
        let clamped: Vec<Vec<UnitValue>> = (0..rankings.len()).take_while(|_| clamp).map(pattern).map(known).collect();
        let lesion = |at: usize| lesions.get(at).unwrap_or(&NO_LESION);
        let start = |at: usize| Start {
            pattern: pattern(at),
            pins: [clamped.get(at).unwrap_or(&lesion(at)[side as usize]), &lesion(at)[side.other() as usize]],
            nearest: rankings[at].nearest,
            overlaps: rankings[at].similarities.overlaps().filter(|_| !is_hashed),
        };
        let trace = trace.then(|| [Side::X, Side::Y].map(|side| checked.options.patterns && self.shows(side)));
        self.network().recall(&Recall {
            side,
            starts: &(0..rankings.len()).map(start).collect::<Vec<_>>(),
            options: Options { dynamics, max_steps, trace, seed },
            stored: Some(self.items.stored()),
            allows: &|slot| checked.filter.allows(slot),
            is_stored: &|at, settled| {
                self.final_state(side, settled, lesion(at)).find(rankings[at].nearest, false).is_some()
            },
        })
    }

    /// The sides that the network produced: after a single pass, the cued side is still just the cue.
    pub(super) fn final_state<'a>(&'a self, cued: Side, settled: &'a Settled, lesion: &'a Lesion) -> FinalState<'a> {
        let skips_cue = settled.one_way && self.shows(cued.other());
        FinalState::new(&self.items, settled, |side| self.shows(side) && !(skips_cue && side == cued), lesion)
    }
}

//! The replies to cues. Items are copied into them last, once it is known that they fit.

use super::recall::Lesion;
use super::work::VALUE;
use super::{Attractor, Match, Memory, RecallReply, TraceStep};
use crate::api::{RecallOptions, check_reply};
use crate::error::Result;
use crate::layers::{Column, Notation};
use crate::meter::spend;
use crate::models::{Settled, Side, State};
use crate::retrieval::{Found, Ranking};

/// A reply that lacks its items, and which those are.
pub(super) struct Answer {
    reply: RecallReply,
    matched: Option<Found>,
    candidates: Option<Vec<Found>>,
}

impl Memory {
    pub(super) fn answer(
        &self,
        cued: Side,
        ranking: &Ranking,
        settled: Option<&Settled>,
        options: &RecallOptions,
    ) -> Answer {
        let RecallOptions { patterns, top_k, trace, .. } = *options;
        let (matched, candidates) = (ranking.matched(), top_k.map(|count| ranking.candidates(count)));
        let Some(settled) = settled else { return Answer { reply: RecallReply::default(), matched, candidates } };
        let (kind, slot) = self.final_state(cued, settled, &Lesion::default()).attractor(ranking.nearest);

        let layer = |side: Side| &self.items.table.column(side).layer;
        let notation = |side: Side| -> Option<Notation> {
            let own = ranking.cue.notation;
            (patterns && self.shows(side))
                .then(|| if side == cued { own } else { own.on_layer(layer(side), layer(cued).size) })
        };
        let last = |side: Side| Some(layer(side).write_state(settled.state(side), settled.on(side), notation(side)?));
        let unrounded =
            |state: &State, side: Side| Some(layer(side).write_unrounded(&state.sides[side as usize], notation(side)?));
        let step =
            |state| TraceStep { x: unrounded(state, Side::X), y: unrounded(state, Side::Y), energy: state.energy };
        let reply = RecallReply {
            x: last(Side::X),
            y: last(Side::Y),
            steps: Some(settled.steps),
            stopped: Some(settled.stopped),
            attractor: Some(Attractor { kind, id: slot.map(|slot| self.items.table.entries[slot].id.to_string()) }),
            energy: settled.last.energy.map(|energy| energy + 0.0),
            matched: None,
            candidates: None,
            trace: trace.then(|| settled.trace.iter().map(step).collect()),
        };
        Answer { reply, matched, candidates }
    }

    pub(super) fn replies(&self, answers: Vec<Answer>, options: &RecallOptions) -> Result<Vec<RecallReply>> {
        let found = answers.iter().flat_map(|answer| answer.matched.iter().chain(answer.candidates.iter().flatten()));
        let of_items: u64 = found.map(|found| u64::from(self.items.table.entries[found.slot].reply_values)).sum();
        let values = self.reply_values(answers.len(), options) + of_items;
        check_reply(values, "each eight bytes of an item count as one, so send fewer cues or lower `top_k`")?;
        spend(VALUE * values as usize);
        let describe = |found| self.describe(found, options.patterns);
        let complete = |Answer { reply, matched, candidates }| RecallReply {
            matched: matched.map(describe),
            candidates: candidates.map(|candidates| candidates.into_iter().map(describe).collect()),
            ..reply
        };
        Ok(answers.into_iter().map(complete).collect())
    }

    fn describe(&self, Found { slot, similarity, strength, accepted }: Found, patterns: bool) -> Match {
        let table = &self.items.table;
        let value = |column: &Column| (patterns || column.layer.numbers() == 0).then(|| column.value(slot));
        Match {
            id: String::from(&*table.entries[slot].id),
            x: value(&table.x),
            y: table.y.as_ref().and_then(value),
            payload: table.entries[slot].payload.clone(),
            retention: self.items.retention(slot),
            similarity,
            strength,
            accepted,
        }
    }
}

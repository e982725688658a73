//! Planning a write: the network's plan, and the young items that it would lose.

use super::{Change, DecayRequest, Memory};
use crate::error::Result;
use crate::items::{Edit, Items, Table, schedule};
use crate::models::{Cause, Network, Pair, Plan, Standing, Write, is_among};

const MORE_DECAY: &str = "let more trials pass at once, so that fewer items stay young";
const RESET: &str = "reset the memory instead";

impl Memory {
    pub fn plan_decay(&self, request: &DecayRequest) -> Result<Change> {
        self.spec.check_beta(request.beta.unwrap_or(self.spec.beta)).map_err(|error| error.at("beta"))?;
        self.limits.check_work(self.decay_work(request), MORE_DECAY)?;
        let fade = self.fade_of(request);
        let mut edit = self.items.edit(Vec::new());
        edit.now.clock = schedule::advance(edit.now.clock, fade);
        // A time too large to count single trials would give all later items the same one.
        edit.now.time += request.trials.min(u32::MAX.into()) as f64;
        let (plan, lost) = self.plan(Cause::Decay { factor: fade.exp2() }, &edit)?;
        Ok(self.delta(edit, plan.update, false).losing(lost))
    }

    /// log₂ of what the request multiplies each retention by.
    pub(super) fn fade_of(&self, request: &DecayRequest) -> f64 {
        if request.trials == 0 { 0.0 } else { request.trials as f64 * request.beta.unwrap_or(self.spec.beta).log2() }
    }

    pub fn plan_forget(&self, id: &str) -> Result<Change> {
        let forgotten = self.slot_of(id)?;
        self.limits.check_work(self.forget_work(), RESET)?;
        let edit = self.items.edit(vec![forgotten]);
        let (plan, lost) = self.plan(Cause::Forget, &edit)?;
        // Stored weights hold traces of the item, so then all that is stored must be replaced.
        if !self.spec.model.learns_by_trials {
            return Ok(self.delta(edit, plan.update, true).losing(lost));
        }
        let rest = self.items.table.select(self.items.slots().filter(|&slot| slot != forgotten));
        Ok(self.replaced_by(rest, plan.update.next).losing(lost))
    }

    pub fn plan_reset(&self) -> Change {
        self.replaced_by(self.items.table.emptied(), None)
    }

    fn replaced_by(&self, table: Table, network: Option<Box<dyn Network>>) -> Change {
        let items = Items::new(table, self.items.now);
        Change::whole(Self::of(self.spec.clone(), self.limits, self.revision + 1, items, network))
    }

    /// Also gives the ids of the young items that the plan loses.
    pub(super) fn plan(&self, cause: Cause, edit: &Edit) -> Result<(Plan, Vec<String>)> {
        // Rehearsal counts its own presentations, and at the limit settles for what it has. It must not be stopped
        // before that, and checking its margins and testing its result can cost twice as much again.
        let rehearses = self.spec.model.learns_by_trials && !matches!(cause, Cause::Train { schedule: Some(_), .. });
        let remedy = match cause {
            Cause::Train { .. } => "send fewer pairs or epochs at a time, or keep fewer items in this memory",
            Cause::Decay { .. } => MORE_DECAY,
            Cause::Forget => RESET,
        };
        self.limits.metered(if rehearses { 3 } else { 1 }, remedy, || self.plan_unmetered(cause, edit))
    }

    fn plan_unmetered(&self, cause: Cause, edit: &Edit) -> Result<(Plan, Vec<String>)> {
        let plan = self.network_as_is().plan(&Write {
            cause,
            before: self.items.stored(),
            after: &|| Box::new(self.items.pairs_after(edit)),
            added: edit.added.len(),
            only_adds: self.network.get().is_some()
                && edit.removed.is_empty()
                && edit.now.clock == self.items.now.clock,
            budget: self.limits.work,
        })?;
        let lost = self.lost(edit, &plan.young);
        Ok((plan, lost))
    }

    /// `after` has the standings of the newest items that outlive the edit, oldest first.
    fn lost(&self, edit: &Edit, after: &[Standing]) -> Vec<String> {
        // The present network is asked only about those that fall short in the next.
        let young = after.iter().rev().zip(self.items.survivors(edit));
        let weak: Vec<(&Standing, usize)> = young.filter(|(after, _)| **after != Standing::INTACT).collect();
        if weak.is_empty() {
            return Vec::new();
        }
        let stored = self.items.stored();
        let pairs: Vec<Pair> = weak.iter().map(|&(_, slot)| stored.pair(slot)).collect();
        let before = self.network().standings(&pairs, &is_among(self.spec.shape, || stored.pairs()));
        let lost = weak.into_iter().zip(before).rev().filter(|((after, _), before)| after.is_worse_than(*before));
        lost.map(|((_, slot), _)| self.items.table.entries[slot].id.to_string()).collect()
    }
}

//! Planning to forget an item. An error-correcting rule cannot unlearn one pair, so the others are taught again
//! from zero.

use std::ops::Range;

use super::items::{Table, is_young};
use super::losses::YoungItems;
use super::{Change, Memory, Net};
use crate::error::Result;
use crate::models::bhm::{Bhm, Course, Lesson, needs_one_way};

/// Items that were all young at one time, and are taught again together.
struct Generation {
    rows: Range<usize>,
    /// That time, on the memory's clock.
    taught_at: f64,
}

/// Oldest first. The last is of the items that are young now, if there are any.
fn generations(stamps: &[f64], clock: f64) -> Vec<Generation> {
    let (mut generations, mut end) = (Vec::new(), stamps.len());
    while let Some(&newest) = stamps[..end].last() {
        let taught_at = if is_young((newest - clock).exp2()) { clock } else { newest };
        let start = stamps[..end].partition_point(|stamp| !is_young((stamp - taught_at).exp2()));
        generations.push(Generation { rows: start..end, taught_at });
        end = start;
    }
    generations.reverse();
    generations
}

impl Memory {
    pub fn plan_forget(&self, id: &str) -> Result<Change> {
        let forgotten = self.slot_of(id)?;
        self.limits.check_work(self.forget_work(), "reset the memory instead")?;
        let mut next = self.successor(self.items.table.select(self.items.slots().filter(|&slot| slot != forgotten)));
        let edit = self.bare_edit(self.items.clock, vec![forgotten]);
        let young = YoungItems::after(self, &edit);
        if let Net::Learned(network) = &mut next.net {
            self.relearn(network, &next.items.table);
            self.mend(network, &young);
        }
        let lost = young.lost_in(next.network());
        Ok(Change::whole(next).losing(lost))
    }

    /// Teaches `items` to a blank network, with the fading that there has been between them and since.
    fn relearn(&self, network: &mut Bhm, items: &Table) {
        let (stamps, clock) = (&items.stamps, self.items.clock);
        let mut now = stamps.first().copied().unwrap_or(clock);
        for Generation { rows, taught_at } in generations(stamps, clock) {
            let lesson = |row: usize| {
                let beta = (std::mem::replace(&mut now, stamps[row]) - stamps[row]).exp2();
                Lesson { pair: items.pair(row, taught_at), beta, superseded: false }
            };
            let lessons: Vec<Lesson> = rows.clone().map(lesson).collect();
            let one_way = needs_one_way(self.spec.shape, lessons.iter().map(|lesson| lesson.pair));
            let course = Course {
                idle: (now - taught_at).exp2(),
                // The young items of a lasting memory keep its wide margins, whatever decay there has been.
                fading: self.spec.beta < 1.0 || taught_at != clock,
                relearning: true,
                budget: self.relearning_budget(rows.len(), taught_at == clock),
                ..self.course(&lessons, &[], one_way)
            };
            network.apply(network.train(&course).update);
            now = taught_at;
        }
        if now < clock {
            network.apply(network.decay((now - clock).exp2()));
        }
    }

    /// Rehearses the young items once more if some do not come back, and keeps that if it helps.
    ///
    /// It never asks the old weights which came back before, since the forgotten item had a hand in that.
    fn mend(&self, network: &mut Bhm, young: &YoungItems) {
        let intact = |network: &Bhm| {
            young.standings_in(network, &young.pairs).iter().filter(|standing| young.is_intact(standing)).count()
        };
        let before = intact(network);
        if before == young.pairs.len() {
            return;
        }
        let mut mending = network.restore(1.0, &young.pairs, young.one_way, self.mending_budget());
        if intact(mending.network(network)) > before {
            network.apply(mending);
        }
    }
}

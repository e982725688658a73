//! Planning to forget an item. An error-correcting rule cannot unlearn one pair, so the others are taught again
//! from zero.

use super::items::{Table, is_young};
use super::losses::YoungItems;
use super::{Change, Memory, Net};
use crate::error::Result;
use crate::models::bhm::{Bhm, Course, Lesson, needs_one_way};

impl Memory {
    pub fn plan_forget(&self, id: &str) -> Result<Change> {
        let edit = self.bare_edit(self.items.clock, vec![self.slot_of(id)?]);
        self.limits.check_work(self.forget_work(), "reset the memory instead")?;
        let mut next =
            self.successor(self.items.table.select(self.items.slots().filter(|slot| *slot != edit.removed[0])));
        let young = YoungItems::after(self, &edit);
        let lost = match &self.net {
            Net::Learned(network) if !next.is_empty() => {
                let (rebuilt, lost) = self.rebuild(network, &next.items.table, &young);
                next.net = Net::Learned(rebuilt);
                lost
            }
            _ => young.lost_in(next.network()),
        };
        Ok(Change::whole(next).losing(lost))
    }

    /// A network that has known only `others`, and the ids of the young items that it loses.
    fn rebuild(&self, network: &Bhm, others: &Table, young: &YoungItems) -> (Bhm, Vec<String>) {
        let mending_budget = self.limits.work / 4;
        let relearned = self.relearn(network, others, young.one_way, self.limits.work - mending_budget);
        let lost = young.lost_in(&relearned);
        if lost.is_empty() {
            return (relearned, lost);
        }
        // Not all can be learned, so aim at those that came back before: there were weights that served them all.
        let mut mending = relearned.restore(1.0, &young.recalled_before(), young.one_way, mending_budget);
        let still_lost = young.lost_by(&mut mending, &relearned, &[]);
        if still_lost.len() >= lost.len() {
            return (relearned, lost);
        }
        let mut mended = relearned;
        mended.apply(mending);
        (mended, still_lost)
    }

    /// Teaches `items` to blank weights, with the fading that there has been between them and since.
    fn relearn(&self, network: &Bhm, items: &Table, one_way: bool, budget: u64) -> Bhm {
        let (stamps, clock) = (&items.stamps, self.items.clock);
        let newest = stamps[items.len() - 1];
        // Only young items are presented until they are learned. If none is young now, go back to when the newest was.
        let taught_at = if is_young((newest - clock).exp2()) { clock } else { newest };
        let lesson = |row: usize| Lesson {
            pair: items.pair(row, taught_at),
            beta: (stamps[row.saturating_sub(1)] - stamps[row]).exp2(),
            superseded: false,
        };
        let lessons: Vec<Lesson> = (0..items.len()).map(lesson).collect();
        let usual = self.course(&lessons, &[], one_way);
        let pursued = lessons[usual.first_young..].iter().map(|lesson| lesson.pair);
        let course = Course {
            idle: (newest - taught_at).exp2(),
            // A little decay long ago does not make a lasting memory a fading one, whose margins are narrower.
            fading: self.spec.beta < 1.0 || !is_young(lessons[0].pair.retention),
            one_way: one_way || needs_one_way(self.spec.shape, pursued),
            afresh: true,
            budget,
            ..usual
        };
        let mut relearned = *network.train(&course).update.whole.expect("starting afresh replaces the weights");
        if taught_at < clock {
            relearned.apply(relearned.decay((taught_at - clock).exp2()));
        }
        relearned
    }
}

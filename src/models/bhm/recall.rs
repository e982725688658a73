//! The BHM's three dynamics.

use super::Bhm;
use super::equations::transmit;
use super::fast::{Sender, Signal};
use crate::api::Dynamics;
use crate::models::dynamics::{MOST_STEPS, Run, iterate, sign_or_keep};
use crate::models::{Options, Recall, Role, Settled, Side, Start};

/// Grey levels drift when iterated for long.
const GREY_STEPS: usize = 3;

#[derive(Default)]
struct Flow<'a> {
    /// Of the cued layer and of the other.
    signals: [Signal<'a>; 2],
    /// Whether the far layer has changed. If not, it would send back what it did before.
    returns: bool,
}

impl Bhm {
    pub(super) fn settle(&self, recall: &Recall) -> Vec<Settled> {
        let dynamics = recall.options.dynamics.unwrap_or(Dynamics::Auto);
        let mut settled = self.run(recall, dynamics == Dynamics::Cubic);
        let all_grey = self.shape.sides().iter().all(|&side| self.shape.side(side).role == Role::Grey);
        if dynamics != Dynamics::Auto || all_grey {
            return settled;
        }
        // Cues that did not end on an item get a second try, which counts only if it does. After a single pass that
        // is sign dynamics, since the way back has often been learned for most pairs. Otherwise it is eq. 1.
        let all_signs = self.shape.sides().iter().all(|&side| self.shape.side(side).role == Role::Signs);
        let tries_way_back = self.one_way && all_signs && recall.options.max_steps.is_none();
        let astray: Vec<usize> = (0..settled.len())
            .filter(|&cue| (tries_way_back || !settled[cue].one_way) && !(recall.is_stored)(cue, &settled[cue]))
            .collect();
        if !astray.is_empty() {
            let starts: Vec<Start> = astray.iter().map(|&cue| recall.starts[cue]).collect();
            let max_steps = recall.options.max_steps.or(tries_way_back.then_some(MOST_STEPS));
            let again = Recall { starts: &starts, options: Options { max_steps, ..recall.options }, ..*recall };
            for (cue, second) in astray.into_iter().zip(self.run(&again, !tries_way_back)) {
                if (recall.is_stored)(cue, &second) {
                    settled[cue] = second;
                }
            }
        }
        settled
    }

    fn run(&self, recall: &Recall, cubic: bool) -> Vec<Settled> {
        let usual = match () {
            () if self.one_way => 1,
            () if self.shape.has_grey() => GREY_STEPS,
            () => MOST_STEPS,
        };
        let max_steps = recall.options.max_steps.unwrap_or(usual);
        let one_way = self.shape.side(recall.side).role == Role::Code || (self.one_way && max_steps == 1);
        iterate(recall, self.shape, max_steps, one_way, |runs| {
            self.pass(recall, runs, 0, cubic);
            if self.shape.y.is_some() && !one_way {
                self.pass(recall, runs, 1, cubic);
            }
        })
    }

    /// Sends layer `source` of each run through the weights.
    fn pass<'a>(&'a self, recall: &Recall, runs: &mut [Run<Flow<'a>>], source: usize, cubic: bool) {
        let from: Side = if source == 0 { recall.side } else { recall.side.other() };
        let target = if self.shape.y.is_some() { 1 - source } else { 0 };
        let flows = |run: &&mut Run<Flow>| source == 0 || run.carried.returns;
        let senders = runs.iter_mut().filter(flows).map(|run| Sender {
            state: &run.layers[source],
            signal: &mut run.carried.signals[source],
            nearest: run.start.nearest,
        });
        self.send(from, recall.stored.as_ref(), senders);
        let delta = self.parameters.delta;
        for run in runs.iter_mut().filter(flows) {
            let activation = std::mem::take(&mut run.carried.signals[source].activation);
            let changed = if cubic || self.shape.side(from.other()).role == Role::Grey {
                // A state that has died out is set to zero before it turns denormal, which is slow.
                run.update(target, &activation, move |activation, _| {
                    if activation.abs() < 1e-15 { 0.0 } else { transmit(activation, delta) }
                })
            } else {
                run.update(target, &activation, |activation, unit| sign_or_keep(activation, unit, 0.0))
            };
            run.carried.returns = changed || run.steps == 0;
            run.carried.signals[source].activation = activation;
        }
    }
}

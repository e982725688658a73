//! One learning trial (eq. 4 and 5).

use super::mirror::Mirror;
use super::{Bhm, Settings, Update, transmit};
use crate::linalg::{Backlog, Draft, Row, dot, fold_pairs, map_into, vectorized, zeros};
use crate::models::{GREY_TOLERANCE, LEAST_STRENGTH, Pair, Role, Shape, Side, largest_gap, strength};

/// The leg from x to y, through W. The other, through V, is 1.
pub const FORWARD: usize = 0;

/// The weights under training, with a few pairs at hand.
pub struct Learner<'a> {
    pub settings: Settings,
    pub shape: Shape,
    drafts: Vec<Draft<'a>>,
    mirror: Option<Mirror>,
    /// For each leg: y(t) and x(t), and room for the two factors of an update.
    outputs: Vec<Vec<f32>>,
    errors: Vec<Vec<f32>>,
    sums: Vec<Vec<f32>>,
}

impl<'a> Learner<'a> {
    pub fn new(network: &'a Bhm) -> Self {
        let legs = || network.shape.legs();
        let draft = |(leg, (inputs, outputs)): (usize, _)| {
            let known = network.products.get(leg).and_then(Option::as_ref);
            Draft::new(inputs, outputs, network.matrices.get(leg), known)
        };
        Self {
            settings: network.settings,
            shape: network.shape,
            drafts: legs().enumerate().map(draft).collect(),
            mirror: None,
            outputs: legs().map(|(_, outputs)| zeros(outputs)).collect(),
            errors: legs().map(|(_, outputs)| zeros(outputs)).collect(),
            sums: legs().map(|(inputs, _)| zeros(inputs)).collect(),
        }
    }

    pub fn legs(&self) -> std::ops::Range<usize> {
        0..self.drafts.len()
    }

    /// The leg that runs the other way.
    fn opposite(&self, leg: usize) -> usize {
        self.drafts.len() - 1 - leg
    }

    /// The role of the layer that a leg leads to.
    pub fn role(&self, leg: usize) -> Role {
        self.shape.side(if leg == FORWARD { Side::Y } else { Side::X }).role
    }

    /// Takes up the pairs that the other methods refer to by index.
    pub fn track<'p>(&mut self, pairs: impl ExactSizeIterator<Item = Pair<'p>> + Clone) {
        self.stop_mirroring();
        for (draft, &side) in self.drafts.iter_mut().zip(self.shape.sides()) {
            draft.track(Row::stack(self.shape.side(side).count, pairs.clone().map(|pair| pair.side(side))));
        }
    }

    /// Says that about this many trials on the tracked pairs are to come. A few stay as terms, which are a
    /// small change to store.
    pub fn expect(&mut self, trials: usize) {
        if let [w, v] = &mut self.drafts[..]
            && self.mirror.is_none()
            && self.settings.iterations == 1
            && trials > Mirror::break_even(w.tracked().rows()).max(w.most_terms())
        {
            self.mirror = Some(Mirror::begin(w, v));
        }
    }

    fn stop_mirroring(&mut self) {
        if let (Some(mirror), [w, v]) = (self.mirror.take(), &mut self.drafts[..]) {
            mirror.end(w, v);
        }
    }

    pub fn decay(&mut self, beta: f64) {
        self.drafts.iter_mut().for_each(|draft| draft.decay(beta));
        self.mirror.iter_mut().for_each(|mirror| mirror.decay(beta));
    }

    pub fn catch_up(&mut self) {
        self.drafts.iter_mut().for_each(Draft::catch_up);
    }

    /// One trial of eq. 4 or 5. Returns its mean squared error.
    pub fn present(&mut self, pair: usize, beta: f64) -> f32 {
        // y(1) and x(1) both come from the inputs, and every pass uses the weights from before the trial.
        for leg in self.legs() {
            self.drafts[leg].activation(pair, &mut self.outputs[leg]);
        }
        self.transmit();
        for _ in 1..self.settings.iterations {
            for leg in self.legs() {
                let input = &self.outputs[self.opposite(leg)];
                self.drafts[leg].product(input, &mut self.errors[leg]);
            }
            std::mem::swap(&mut self.outputs, &mut self.errors);
            self.transmit();
        }
        self.decay(beta);
        let mut squared_error = 0.0;
        for leg in self.legs() {
            squared_error += self.correct(pair, leg, false);
        }
        squared_error / self.shape.sides().iter().map(|&side| self.shape.side(side).count).sum::<usize>() as f32
    }

    /// A step of the delta rule, which eq. 4 turns into as x(t) nears x(0).
    ///
    /// Eq. 4 stalls where a unit saturates wrongly, since that zeroes its term of x(0) + x(t).
    pub fn nudge(&mut self, pair: usize, leg: usize) {
        self.drafts[leg].activation(pair, &mut self.outputs[leg]);
        self.transmit();
        self.correct(pair, leg, true);
    }

    fn transmit(&mut self) {
        let delta = self.settings.delta;
        vectorized(
            #[inline(always)]
            || {
                for output in &mut self.outputs {
                    for unit in output {
                        *unit = transmit(*unit, delta);
                    }
                }
            },
        );
    }

    /// W += η (y(0) − y(t)) (x(0) + x(t))ᵀ, or the same for V. Returns the squared error.
    fn correct(&mut self, pair: usize, leg: usize, delta_rule: bool) -> f32 {
        let opposite = self.opposite(leg);
        let (input, target) = (self.drafts[leg].tracked().row(pair), self.drafts[opposite].tracked().row(pair));
        let feedback = if delta_rule { input } else { &self.outputs[opposite] };
        let rate = if delta_rule { 0.4 / dot(input, input).max(1e-4) } else { self.settings.eta };
        let (error, sum, output) = (&mut self.errors[leg][..], &mut self.sums[leg][..], &self.outputs[leg][..]);
        vectorized(
            #[inline(always)]
            || {
                map_into(error, target, output, |target, output| target - output);
                map_into(sum, input, feedback, |input, feedback| input + feedback);
            },
        );
        let squared_error = dot(error, error);
        if squared_error == 0.0 {
            return 0.0;
        }
        if self.settings.symmetric {
            // Eq. 5's x(0)x(0)ᵀ − x(t)x(t)ᵀ, in a form whose two terms do not cancel.
            self.drafts[leg].add(rate / 2.0, sum, error);
            self.drafts[leg].add(rate / 2.0, error, sum);
        } else {
            self.drafts[leg].add(rate, sum, error);
        }
        if let Some(mirror) = &mut self.mirror {
            mirror.add(leg, pair, rate, error, &self.drafts);
        }
        squared_error
    }

    /// How far past merely coming back a pair is, on one leg. Negative if it does not come back.
    pub fn margin(&mut self, pair: usize, leg: usize) -> f32 {
        let (opposite, role, delta) = (self.opposite(leg), self.role(leg), self.settings.delta);
        let units = self.shape.side(if leg == FORWARD { Side::Y } else { Side::X }).count;
        let activation = &mut self.outputs[leg];
        self.drafts[leg].activation(pair, activation);
        let target = self.drafts[opposite].tracked().row(pair);
        vectorized(
            #[inline(always)]
            || match role {
                Role::Signs => {
                    // The least signed activation, as the largest shortfall, which vectorises.
                    let worst = |worst: u32, activation: f32, target: f32| {
                        worst.max((1.0 - activation * target).max(0.0).to_bits())
                    };
                    1.0 - f32::from_bits(fold_pairs(&activation[..units], target, worst))
                }
                Role::Grey => {
                    for unit in activation.iter_mut() {
                        *unit = transmit(*unit, delta);
                    }
                    GREY_TOLERANCE / 2.0 - largest_gap(activation, target)
                }
                Role::Code => strength(activation, 1.0, target) - LEAST_STRENGTH,
            },
        )
    }

    /// Whether a pair's x recalls its y with the strength for a match, if that follows without running the network.
    pub fn verdict(&mut self, pair: usize, one_way: bool) -> Option<bool> {
        const CLEAR: f32 = 1e-5;
        let forward = self.margin(pair, FORWARD);
        let back = self.opposite(FORWARD);
        match (self.role(FORWARD), self.role(back)) {
            (Role::Code, _) => Some(forward > 0.0),
            // The strength is the mean of the activations whose least is the margin.
            (Role::Signs, _) if forward <= LEAST_STRENGTH && self.strength(pair) <= LEAST_STRENGTH => Some(false),
            (Role::Signs, cue) if one_way || cue == Role::Code => (forward > CLEAR).then_some(true),
            (Role::Signs, Role::Signs) => (forward > CLEAR && self.margin(pair, back) > CLEAR).then_some(true),
            _ => None,
        }
    }

    /// Whether a pair has all of its standing, if that follows without running the network.
    pub fn is_intact(&mut self, pair: usize, one_way: bool) -> bool {
        self.shape.x.role != Role::Grey && self.verdict(pair, one_way) == Some(true)
    }

    fn strength(&mut self, pair: usize) -> f32 {
        self.drafts[FORWARD].activation(pair, &mut self.outputs[FORWARD]);
        strength(&self.outputs[FORWARD], 1.0, self.drafts[self.opposite(FORWARD)].tracked().row(pair))
    }

    /// Runs trials whose updates, and the weights before them, are sure to fade to nothing.
    pub fn fleetingly(&mut self, trials: impl FnOnce(&mut Self)) {
        self.drafts.iter_mut().for_each(|draft| drop(draft.backlog.abandon()));
        trials(self);
        for draft in &mut self.drafts {
            draft.seal();
            draft.backlog.resume(None);
        }
    }

    /// Hands `work` the weights apart from the learner, which with t = 1 can present tracked pairs without them.
    pub fn apart(&mut self, work: impl FnOnce(&mut Self, &mut [Backlog<'a>])) {
        let mut weights: Vec<Backlog> = self.drafts.iter_mut().map(|draft| draft.backlog.lend()).collect();
        work(self, &mut weights);
        self.drafts.iter_mut().zip(weights).for_each(|(draft, weights)| draft.backlog.take_back(weights));
    }

    pub fn finish(mut self, one_way: bool) -> Update {
        self.stop_mirroring();
        let products = self.drafts.iter_mut().map(Draft::take_products).collect();
        if self.drafts.iter().all(Draft::is_low_rank) {
            return Update {
                terms: Some(self.drafts.into_iter().map(Draft::into_update).collect()),
                whole: None,
                one_way,
                products,
            };
        }
        let matrices = self.drafts.into_iter().map(Draft::into_weights).collect();
        let whole = Box::new(Bhm::with(self.settings, self.shape, matrices, one_way));
        Update { terms: None, whole: Some(whole), one_way, products }
    }
}

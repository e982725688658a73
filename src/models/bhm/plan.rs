//! Planning each kind of write, and finding out what it costs the pairs.

use std::collections::HashSet;

use super::Bhm;
use super::features::most_patterns;
use super::trained::{Terms, Trained};
use super::trial::Learner;
use crate::error::{Error, ErrorKind, Result};
use crate::linalg::{LowRank, in_blocks};
use crate::models::standing::{recalls, strength, test_doubtful};
use crate::models::{
    Cause, IsStored, LEAST_STRENGTH, Network, Pair, Plan, Role, Side, Standing, Write, is_among, is_young, oldest_first,
};

impl Bhm {
    pub(super) fn plan_write(&self, write: &Write) -> Result<Plan> {
        let (young, is_stored) = (write.young(), write.is_stored(self.shape));
        let one_way = self.needs_one_way((write.after)().take_while(|pair| is_young(pair.retention)));
        let mut trained = match write.cause {
            Cause::Train { lessons, schedule: Some(schedule) } => self.train_epochs(lessons, schedule, one_way),
            Cause::Train { lessons, schedule: None } => {
                self.check_room(write)?;
                self.train(&self.course(lessons, &young, one_way, write.budget))
            }
            Cause::Decay { factor } => self.fade(factor, &young, one_way, write),
            Cause::Forget => Trained::from_network(self.relearned(&oldest_first((write.after)()), write.budget)),
        };

        // The margins settle most pairs, so the new network is built and run only for the rest.
        let taught: Vec<Pair> = write.lessons().iter().map(|lesson| lesson.pair).collect();
        let verdicts = std::mem::take(&mut trained.verdicts).into_iter();
        let mut learned =
            test_doubtful(&taught, verdicts, |pairs| trained.network(self).has_learned(pairs, &is_stored));
        if self.shape.side(Side::Y).role == Role::Code {
            // Users never see a code, only the item that matches. So without an item, the pair is not learned.
            learned.iter_mut().zip(write.lessons()).for_each(|(learned, lesson)| *learned &= lesson.has_item);
        }
        let intact = std::mem::take(&mut trained.intact);
        let unseen = std::iter::repeat_n(None, young.len() - intact.len());
        let known = unseen.chain(intact.iter().map(|intact| intact.then_some(Standing::INTACT)));
        let young = test_doubtful(&young, known, |pairs| trained.network(self).test_pairs(pairs, one_way, &is_stored));
        let errors = std::mem::take(&mut trained.errors);
        Ok(Plan { update: trained.into_update(self), learned, young, errors })
    }

    fn check_room(&self, write: &Write) -> Result<()> {
        if (write.after)().nth(self.capacity).is_none_or(|pair| pair.retention < 1.0) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::MemoryFull, self.explain_full((write.after)().count())))
    }

    /// Whether the way back cannot be learned for these pairs: they are too many for y to tell apart, or share a y.
    pub(super) fn needs_one_way<'a>(&self, young: impl Iterator<Item = Pair<'a>>) -> bool {
        let Some(y) = self.shape.y else { return false };
        let most = self.features(Side::Y).map_or(y.count, |features| most_patterns(y, features.count));
        let young: Vec<Pair> = young.take(most + 1).collect();
        let mut seen = HashSet::with_capacity(young.len());
        young.len() > most || !young.iter().all(|pair| seen.insert(pair.y.bytes()))
    }

    /// Whether a direction that is trained ends on grey levels, which fading dims. Signs survive any scaling.
    pub(super) fn recalls_grey(&self, one_way: bool) -> bool {
        self.shape.side(Side::Y).role == Role::Grey || (self.shape.has_grey_return() && !one_way)
    }

    /// Scales the weights, and restores the grey levels of the young pairs.
    fn fade(&self, factor: f64, young: &[Pair], one_way: bool, write: &Write) -> Trained {
        if self.recalls_grey(one_way) {
            // Only what came back is restored: idle time does not finish what a few epochs left undone.
            let returns = self.shape.has_grey_return() && !one_way;
            let standings = self.standings(young, &is_among(self.shape, || write.before.pairs()));
            let came_back =
                young.iter().zip(standings).filter(|(_, was)| was.recalled || (returns && was.grey_returns));
            let came_back: Vec<Pair> = came_back.map(|(&pair, _)| pair).collect();
            if !came_back.is_empty() {
                return Trained { intact: Vec::new(), ..self.restore(factor, &came_back, one_way, write.budget) };
            }
        }
        // Tracking copies the pairs, so it takes no more of them than x has units, which keeps it within the weights' size.
        self.scaled(factor, &young[young.len().saturating_sub(self.shape.x.count)..])
    }

    /// Scales the weights and does nothing else. `watched` are the pairs to report on.
    pub(super) fn scaled(&self, factor: f64, watched: &[Pair]) -> Trained {
        let scaling =
            |(inputs, outputs)| LowRank { scale: factor as f32, ..LowRank::with_capacity(0, inputs, outputs) };
        let mut learner = Learner::new(self);
        learner.track(watched.iter().copied());
        if !watched.is_empty() {
            learner.decay(factor);
        }
        let intact = (0..watched.len()).map(|pair| learner.is_intact(pair, self.one_way)).collect();
        Trained {
            intact,
            ..Trained::from_terms(Terms { terms: self.sizes().map(scaling).collect(), one_way: self.one_way })
        }
    }

    /// The pairs' standings. With `one_way`, nothing is asked of the way back.
    pub(super) fn test_pairs(&self, pairs: &[Pair], one_way: bool, is_stored: IsStored) -> Vec<Standing> {
        let held = self.holds(pairs);
        let is_read = self.shape.side(Side::Y).role != Role::Code;
        let recalled = if is_read { recalls(self, Side::X, pairs, is_stored) } else { held.clone() };
        let returns = (self.shape.has_grey_return() && !one_way).then(|| recalls(self, Side::Y, pairs, is_stored));
        let grey_returns = |pair: usize| returns.as_ref().is_none_or(|returns| returns[pair]);
        (0..pairs.len())
            .map(|pair| Standing { recalled: recalled[pair], held: held[pair], grey_returns: grey_returns(pair) })
            .collect()
    }

    /// Whether each pair's x recalls its y, with the strength for a match.
    fn has_learned(&self, pairs: &[Pair], is_stored: IsStored) -> Vec<bool> {
        // Signs can be right while the weights are too faint for a match, so they need both tests. Grey levels that
        // are right need no more, even those so near zero that their strength is low.
        let is_grey = self.shape.side(Side::Y).role == Role::Grey;
        self.test_pairs(pairs, true, is_stored).into_iter().map(|now| now.recalled && (now.held || is_grey)).collect()
    }

    /// Whether each pair has the strength for a match.
    fn holds(&self, pairs: &[Pair]) -> Vec<bool> {
        in_blocks(pairs, self.pass_work(0), |pairs| {
            let activations = self.inputs(Side::X, pairs.iter().map(|pair| pair.x)).times(self.matrix(Side::X));
            let is_held =
                |(activation, pair): (&[f32], &Pair)| strength(activation, 1.0, &pair.y.to_vec()) > LEAST_STRENGTH;
            activations.iter().zip(pairs).map(is_held).collect()
        })
    }
}

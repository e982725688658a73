//! The default training: present until learned, and rehearse what that disturbed.

use std::collections::HashSet;

use super::trial::{FORWARD, Learner};
use super::{Bhm, Lesson, Trained, Update};
use crate::models::{Pair, Role, Shape, Side};

/// The signed activation that every unit must reach. Decay keeps weights from full strength, so
/// there the sign dynamics and a low margin work best; without it, a high one gives eq. 1 wide basins.
const FADING_MARGIN: f32 = 0.3;
const LASTING_MARGIN: f32 = 0.9;
/// Every write disturbs every pair a little. Where a large layer has room to spare, a pair may sag
/// to this before it is restored, so that a write rehearses a few and not all.
const SAGGING_MARGIN: f32 = 0.6;
/// Sweeps by eq. 4, after which the delta rule takes over.
const SWEEPS_BY_EQ_4: usize = 40;
/// The cap on presentations of each pair. Grey levels need more, being fitted and not just separated.
const MOST_SWEEPS: usize = 500;
const MOST_GREY_SWEEPS: usize = 3000;
/// Sweeps for each attempt to save what can be saved, once the cap is reached.
const SALVAGE_SWEEPS: usize = 40;
/// Presentations of a pair that is no longer young when its request ends.
const PASSING_PRESENTATIONS: usize = 3;
/// Few new pairs are learned in fewer presentations.
const FEWEST_PRESENTATIONS: usize = 4;

/// So many pairs are quick to rehearse on any layer.
const ALWAYS_RESTORED: usize = 64;

/// What one write teaches.
pub struct Course<'a> {
    pub lessons: &'a [Lesson<'a>],
    /// Lessons from this one on are presented until they are learned.
    pub first_young: usize,
    /// Older pairs to keep alive, oldest first, at the retention that they will end with.
    pub rehearsed: &'a [Pair<'a>],
    /// Whether those that do not come back at the start are to be won back too.
    pub revives: bool,
    /// What idle trials multiply the weights by, between the lessons' own trials and the rehearsal.
    pub idle: f64,
    pub fading: bool,
    pub one_way: bool,
    /// The lessons were known before, so they need only the margins of their retentions.
    pub relearning: bool,
    /// The multiply-adds that may be spent.
    pub budget: u64,
}

/// Whether the way back cannot be learned for these pairs: they outnumber y's units, or share a y.
pub fn needs_one_way<'a>(shape: Shape, young: impl Iterator<Item = Pair<'a>>) -> bool {
    let Some(y) = shape.y else { return false };
    let young: Vec<Pair> = young.take(y.count + 1).collect();
    let mut seen = HashSet::with_capacity(young.len());
    young.len() > y.count || !young.iter().all(|pair| seen.insert(pair.y.bytes()))
}

/// A margin that one pair must reach on one leg.
#[derive(Clone, Copy)]
struct Goal {
    pair: usize,
    leg: usize,
    margin: f32,
    /// The margin that it must reach once it has had to be presented.
    restored: f32,
}

struct Rehearsal<'a> {
    learner: Learner<'a>,
    goals: Vec<Goal>,
    presentations_left: u64,
}

impl Rehearsal<'_> {
    /// Presents the pairs that fall short until none does. Returns whether that happened.
    fn pursue(&mut self, sweeps: std::ops::Range<usize>) -> bool {
        let at_first = self.presentations_left;
        for sweep in sweeps {
            // What has taken long is likely to take as long again.
            self.learner.expect((at_first - self.presentations_left) as usize);
            self.learner.catch_up();
            let before = self.presentations_left;
            let mut presented = None;
            for goal in &mut self.goals {
                let Goal { pair, leg, margin, restored } = *goal;
                if presented == Some(pair) || self.learner.margin(pair, leg) >= margin {
                    continue;
                }
                if self.presentations_left == 0 {
                    return false;
                }
                self.presentations_left -= 1;
                goal.margin = restored;
                if sweep < SWEEPS_BY_EQ_4 {
                    self.learner.present(pair, 1.0);
                    presented = Some(pair);
                } else {
                    self.learner.nudge(pair, leg);
                }
            }
            if self.presentations_left == before {
                return true;
            }
        }
        false
    }

    /// Settles for pairs merely coming back, and gives up the worst until the rest do.
    ///
    /// A sweep ends on the newest pairs, so of two that contradict each other the older goes.
    fn salvage(&mut self) {
        self.goals
            .iter_mut()
            .for_each(|goal| (goal.margin, goal.restored) = (goal.margin.min(0.02), goal.margin.min(0.02)));
        let mut giving_up = 1;
        while !self.pursue(SWEEPS_BY_EQ_4..SWEEPS_BY_EQ_4 + SALVAGE_SWEEPS) && self.presentations_left > 0 {
            let newest = self.goals.last().map(|goal| goal.pair);
            let rank = |goal: &Goal| {
                (Some(goal.pair) == newest && goal.leg == FORWARD, self.learner.margin(goal.pair, goal.leg))
            };
            let mut ranked: Vec<((bool, f32), Goal)> =
                self.goals.iter().map(rank).zip(self.goals.iter().copied()).collect();
            ranked.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let failing = ranked.iter().filter(|((_, margin), goal)| *margin < goal.margin).count();
            self.goals = ranked.into_iter().skip(giving_up.min(failing.max(1))).map(|(_, goal)| goal).collect();
            self.goals.sort_by_key(|goal| (goal.pair, goal.leg));
            giving_up *= 2;
        }
    }
}

impl Bhm {
    /// Scales the weights and does nothing else. `watched` are the pairs to report on.
    pub fn fade(&self, factor: f64, watched: &[Pair]) -> Trained {
        let mut learner = Learner::new(self);
        learner.track(watched.iter().copied());
        learner.decay(factor);
        let intact = (0..watched.len()).map(|pair| learner.is_intact(pair, self.one_way)).collect();
        Trained { update: learner.finish(self.one_way), intact, verdicts: Vec::new(), errors: Vec::new() }
    }

    /// Scales the weights, and then rehearses `pairs`, which go oldest first, until they come back.
    pub fn restore(&self, factor: f64, pairs: &[Pair], one_way: bool, budget: u64) -> Update {
        // Weights that serve as many pairs as they have rows have no freedom left, so more would only take long.
        let most = self.shape.x.count.max(ALWAYS_RESTORED);
        let course = Course {
            lessons: &[],
            first_young: 0,
            rehearsed: &pairs[pairs.len().saturating_sub(most)..],
            revives: true,
            idle: factor,
            fading: true,
            one_way,
            relearning: false,
            budget,
        };
        self.train(&course).update
    }

    pub fn train(&self, course: &Course) -> Trained {
        let mut learner = Learner::new(self);
        let (passing, young) = course.lessons.split_at(course.first_young);
        if !passing.is_empty() {
            let trial = |at: usize| {
                let lesson = at / PASSING_PRESENTATIONS;
                (lesson, if at.is_multiple_of(PASSING_PRESENTATIONS) { passing[lesson].beta } else { 1.0 })
            };
            learner.run(passing, passing.len() * PASSING_PRESENTATIONS, &trial, &mut |_| ());
        }
        let kept = || young.iter().filter(|lesson| !lesson.superseded).map(|lesson| lesson.pair);
        let pairs: Vec<Pair> = course.rehearsed.iter().copied().chain(kept()).collect();
        learner.track(pairs.iter().copied());
        let goals = self.goals(&mut learner, course, &pairs);

        learner.expect(FEWEST_PRESENTATIONS * young.len());
        let mut next = course.rehearsed.len();
        for lesson in young {
            if lesson.superseded {
                learner.decay(lesson.beta);
            } else {
                learner.present(next, lesson.beta);
                next += 1;
            }
        }
        learner.decay(course.idle);
        let has_grey = learner.legs().any(|leg| learner.role(leg) == Role::Grey);
        let units = self.shape.x.count + self.shape.side(Side::Y).count;
        let work_each = (2 * self.shape.area() * self.settings.iterations + 2 * pairs.len() * units + 2000) as u64;
        // A share of the budget is kept for salvage.
        let mut rehearsal = Rehearsal { learner, goals, presentations_left: course.budget / work_each * 3 / 4 };
        if !rehearsal.pursue(0..if has_grey { MOST_GREY_SWEEPS } else { MOST_SWEEPS }) {
            rehearsal.presentations_left += course.budget / work_each / 4;
            rehearsal.salvage();
        }

        let mut learner = rehearsal.learner;
        learner.catch_up();
        let spoiled_by_return = |pair| learner.margin(pair, FORWARD) > 0.0 && learner.margin(pair, 1) <= 0.0;
        let one_way = course.one_way || (self.has_return_trip() && (0..pairs.len()).any(spoiled_by_return));
        let intact = (0..course.rehearsed.len()).map(|pair| learner.is_intact(pair, one_way)).collect();
        let mut tracked = (course.rehearsed.len()..pairs.len()).map(|pair| learner.verdict(pair, one_way));
        let mut verdicts = vec![None; passing.len()];
        verdicts.extend(young.iter().map(|lesson| if lesson.superseded { None } else { tracked.next().flatten() }));
        Trained { update: learner.finish(one_way), intact, verdicts, errors: Vec::new() }
    }

    /// Whether any recall uses V.
    fn has_return_trip(&self) -> bool {
        self.shape.y.is_some_and(|y| y.role != Role::Code || self.shape.x.role != Role::Code)
    }

    fn goals(&self, learner: &mut Learner, course: &Course, pairs: &[Pair]) -> Vec<Goal> {
        let legs = if course.one_way || !self.has_return_trip() { FORWARD..FORWARD + 1 } else { learner.legs() };
        let units = self.shape.x.count.min(self.shape.side(Side::Y).count);
        let is_roomy = units >= 128 && 4 * pairs.len() <= units;
        let mut goals = Vec::with_capacity(pairs.len() * legs.len());
        for (pair, retention) in pairs.iter().map(|pair| pair.retention as f32).enumerate() {
            let is_old = pair < course.rehearsed.len();
            for leg in legs.clone() {
                let role = learner.role(leg);
                // A pair that was already lost is not this write's to save. Grey levels are, as fading alone dims them.
                let may_be_new = course.revives || role == Role::Grey || (leg != FORWARD && self.one_way);
                if is_old && !may_be_new && learner.margin(pair, leg) <= 0.0 {
                    continue;
                }
                let margin = match role {
                    Role::Signs if course.fading => {
                        FADING_MARGIN * if is_old || course.relearning { retention } else { 1.0 }
                    }
                    Role::Signs => LASTING_MARGIN * retention,
                    // Within half a percent of the range.
                    Role::Grey => 0.02,
                    Role::Code if is_old => 0.1,
                    Role::Code => 0.7 * retention,
                };
                let may_sag = is_roomy && is_old && role == Role::Signs && !course.fading;
                goals.push(Goal {
                    pair,
                    leg,
                    margin: if may_sag { SAGGING_MARGIN * retention } else { margin },
                    restored: margin,
                });
            }
        }
        goals
    }
}

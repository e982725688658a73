//! The default training: present until learned, and rehearse what that disturbed.

use super::Bhm;
use super::trained::Trained;
use super::trial::Learner;
use crate::models::work::OVERHEAD;
use crate::models::{Lesson, Network, Pair, Role, Side, is_young};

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

/// This many pairs are quick to rehearse, however small the layer.
const ALWAYS_RESTORED: usize = 64;

/// What one write teaches.
pub struct Course<'a> {
    pub lessons: &'a [Lesson<'a>],
    /// Lessons from this one on are presented until they are learned.
    pub first_young: usize,
    /// Older pairs to keep alive, oldest first, at the retention that they will end with.
    pub rehearsed: &'a [Pair<'a>],
    /// Whether older pairs that are already lost are rehearsed too.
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

/// A margin that one pair must reach in one direction.
#[derive(Clone, Copy)]
struct Goal {
    pair: usize,
    from: Side,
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
        for sweep in sweeps {
            self.learner.catch_up();
            let before = self.presentations_left;
            let mut presented = None;
            for goal in &mut self.goals {
                let Goal { pair, from, margin, restored } = *goal;
                if presented == Some(pair) || self.learner.margin(pair, from) >= margin {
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
                    self.learner.correct(pair, from);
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
                (Some(goal.pair) == newest && goal.from == Side::X, self.learner.margin(goal.pair, goal.from))
            };
            let mut ranked: Vec<((bool, f32), Goal)> =
                self.goals.iter().map(rank).zip(self.goals.iter().copied()).collect();
            ranked.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let failing = ranked.iter().filter(|((_, margin), goal)| *margin < goal.margin).count();
            self.goals = ranked.into_iter().skip(giving_up.min(failing.max(1))).map(|(_, goal)| goal).collect();
            self.goals.sort_by_key(|goal| (goal.pair, goal.from as usize));
            giving_up *= 2;
        }
    }
}

impl Bhm {
    /// The default training of `lessons`, beside `older` pairs, which go oldest first.
    pub(super) fn course<'a>(
        &self,
        lessons: &'a [Lesson],
        older: &'a [Pair],
        one_way: bool,
        budget: u64,
    ) -> Course<'a> {
        let fading = self.fades || lessons.iter().any(|lesson| lesson.beta < 1.0);
        // More pairs than that cannot all be learned, so only the newest are pursued.
        let mut room = self.capacity;
        let mut is_pursued = |lesson: &&Lesson| {
            let fits = is_young(lesson.pair.retention) && room > 0;
            room -= usize::from(fits && !lesson.superseded);
            fits
        };
        let first_young = lessons.len() - lessons.iter().rev().take_while(&mut is_pursued).count();
        let rehearsed = &older[older.len().saturating_sub(if fading { room.min(self.capacity / 2) } else { room })..];
        Course {
            lessons,
            first_young,
            rehearsed,
            revives: false,
            idle: 1.0,
            fading,
            one_way,
            relearning: false,
            budget,
        }
    }

    /// Scales the weights, and then rehearses `pairs`, which go oldest first, until they come back.
    pub(super) fn restore(&self, factor: f64, pairs: &[Pair], one_way: bool, budget: u64) -> Trained {
        // The weights cannot fit more pairs than this, and trying would take long.
        let most = self.shape.x.count.max(self.capacity).max(ALWAYS_RESTORED);
        let rehearsed = &pairs[pairs.len().saturating_sub(most)..];
        self.train(&Course {
            rehearsed,
            revives: true,
            idle: factor,
            fading: true,
            ..self.course(&[], &[], one_way, budget)
        })
    }

    pub(super) fn train(&self, course: &Course) -> Trained {
        let mut learner = Learner::new(self);
        let (passing, young) = course.lessons.split_at(course.first_young);
        if !passing.is_empty() {
            let trials = |lesson: usize| {
                (0..PASSING_PRESENTATIONS).map(move |at| (lesson, if at == 0 { passing[lesson].beta } else { 1.0 }))
            };
            learner.run(passing, (0..passing.len()).flat_map(trials), drop);
        }
        let kept = || young.iter().filter(|lesson| !lesson.superseded).map(|lesson| lesson.pair);
        let pairs: Vec<Pair> = course.rehearsed.iter().copied().chain(kept()).collect();
        learner.track(pairs.iter().copied());
        let goals = self.goals(&learner, course, &pairs);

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
        let has_grey = self.shape.has_grey();
        let units = self.input_count(Side::X) + self.shape.side(Side::Y).count;
        let work_each =
            (2 * self.pass_work(0) * self.parameters.iterations + 2 * pairs.len() * units + OVERHEAD) as u64;
        // A share of the budget is kept for salvage.
        let mut rehearsal = Rehearsal { learner, goals, presentations_left: course.budget / work_each * 3 / 4 };
        if !rehearsal.pursue(0..if has_grey { MOST_GREY_SWEEPS } else { MOST_SWEEPS }) {
            rehearsal.presentations_left += course.budget / work_each / 4;
            rehearsal.salvage();
        }

        let mut learner = rehearsal.learner;
        learner.catch_up();
        let spoiled_by_return = |pair| learner.margin(pair, Side::X) > 0.0 && learner.margin(pair, Side::Y) <= 0.0;
        let one_way = course.one_way || (self.has_return_trip() && (0..pairs.len()).any(spoiled_by_return));
        let intact = (0..course.rehearsed.len()).map(|pair| learner.is_intact(pair, one_way)).collect();
        let mut tracked = (course.rehearsed.len()..pairs.len()).map(|pair| learner.verdict(pair, one_way));
        let mut verdicts = vec![None; passing.len()];
        verdicts.extend(young.iter().map(|lesson| if lesson.superseded { None } else { tracked.next().flatten() }));
        Trained { intact, verdicts, ..learner.finish(one_way) }
    }

    /// Whether any recall uses V.
    fn has_return_trip(&self) -> bool {
        self.shape.y.is_some_and(|y| y.role != Role::Code || self.shape.x.role != Role::Code)
    }

    fn goals(&self, learner: &Learner, course: &Course, pairs: &[Pair]) -> Vec<Goal> {
        let sides = if course.one_way || !self.has_return_trip() { &[Side::X] } else { self.shape.sides() };
        let units = self.shape.x.count.min(self.shape.side(Side::Y).count);
        let is_roomy = units >= 128 && 4 * pairs.len() <= units;
        let mut goals = Vec::with_capacity(pairs.len() * sides.len());
        for (pair, retention) in pairs.iter().map(|pair| pair.retention as f32).enumerate() {
            let is_old = pair < course.rehearsed.len();
            for &from in sides {
                let role = self.shape.side(from.other()).role;
                // A pair that was lost before this write is left alone. Grey levels are restored, since fading dims them.
                let is_wanted = course.revives || role == Role::Grey || (from != Side::X && self.one_way);
                if is_old && !is_wanted && learner.margin(pair, from) <= 0.0 {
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
                    from,
                    margin: if may_sag { SAGGING_MARGIN * retention } else { margin },
                    restored: margin,
                });
            }
        }
        goals
    }
}

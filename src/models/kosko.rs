//! Kosko's bidirectional associative memory: W = Σ retention · y xᵀ, with energy −yᵀWx.

use super::coupling::Coupling;
use super::dynamics::{MOST_STEPS, Run, iterate, sign_or_keep};
use super::{Network, Pair, Recall, Settled, Shape, Side, Standing, Stored, decide, in_blocks, precise_dot, strength};
use crate::linalg::{Few, Job, Matrix, Row, fold_pairs, padded, vectorized, zeros};

pub struct Kosko {
    shape: Shape,
    coupling: Coupling,
}

#[derive(Default)]
struct Flow {
    fields: Vec<f32>,
    /// Whether the far layer has changed. If not, it would send back what it did before.
    returns: bool,
}

impl Kosko {
    pub fn new(shape: Shape, pairs: &[Pair]) -> Self {
        let gains: Vec<f32> = pairs.iter().map(|pair| pair.retention as f32).collect();
        let coupling = Coupling::new((shape.x.count, shape.y.map(|y| y.count)), &gains, |side, block| {
            Row::stack(shape.side(side).count, pairs[block].iter().map(|pair| pair.side(side)))
        });
        Self { shape, coupling: coupling.of_signs() }
    }

    /// A field this close to zero is a tie, whatever the rounding. Whole numbers never are by mistake.
    fn tie(&self, from: Side) -> f32 {
        (1e-5 * self.shape.side(from).count as f32).min(0.5)
    }

    /// Gives each run the fields that layer `source` sends to the other.
    fn send<'a, 'cue: 'a>(&self, runs: impl Iterator<Item = &'a mut Run<'cue, Flow>>, from: Side, source: usize) {
        let width = padded(self.shape.side(from.other()).count);
        let job = |run: &'a mut Run<Flow>| -> Job {
            run.carried.fields.resize(width, 0.0);
            (&mut run.carried.fields, &run.layers[source])
        };
        self.coupling.fields(from, &mut runs.map(job).collect::<Few<_>>());
    }

    fn round_trip(&self, runs: &mut [Run<Flow>], cued: Side) {
        self.send(runs.iter_mut(), cued, 0);
        for run in runs.iter_mut() {
            let (fields, tie) = (std::mem::take(&mut run.carried.fields), self.tie(cued));
            let changed = run.update(1, &fields, move |field, unit| sign_or_keep(field, unit, tie));
            run.carried = Flow { fields, returns: changed || run.steps == 0 };
        }
        self.send(runs.iter_mut().filter(|run| run.carried.returns), cued.other(), 1);
        for run in runs.iter_mut().filter(|run| run.carried.returns) {
            let (fields, tie) = (std::mem::take(&mut run.carried.fields), self.tie(cued.other()));
            run.update(0, &fields, move |field, unit| sign_or_keep(field, unit, tie));
            run.energy = Some(-precise_dot(&run.layers[0], &fields));
            run.carried.fields = fields;
        }
    }
}

impl Network for Kosko {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn recall(&self, recall: &Recall) -> Few<Settled> {
        // Auto-association is the same network with each pattern on both of its layers.
        let layers = Shape { y: Some(self.shape.side(Side::Y)), ..self.shape };
        let max_steps = recall.options.max_steps.unwrap_or(MOST_STEPS);
        iterate(recall, layers, max_steps, false, |runs| self.round_trip(runs, recall.side))
    }

    fn strength(&self, stored: &Stored, slot: usize) -> f32 {
        let mut fields = zeros(self.shape.side(Side::Y).count);
        self.coupling.fields(Side::X, &mut [(&mut fields, &stored.x.row(slot).to_vec())]);
        strength(&fields, self.shape.x.count as f32, &stored.y.row(slot).to_vec())
    }

    /// A pair that is a fixed point is recalled. Only the others need the dynamics.
    fn standings(&self, pairs: &[Pair], is_stored: &(dyn Fn(&Settled) -> bool + Sync)) -> Vec<Standing> {
        let mut standings = in_blocks(pairs, self.shape.area().min(2 * pairs.len() * self.shape.x.count), |pairs| {
            let states = [Side::X, Side::Y]
                .map(|side| Row::stack(self.shape.side(side).count, pairs.iter().map(|pair| pair.side(side))));
            let mut standings = vec![Standing::INTACT; pairs.len()];
            for &side in self.shape.sides() {
                let (targets, tie) = (&states[side.other() as usize], self.tie(side));
                let mut fields = Matrix::zeros(pairs.len(), targets.columns());
                self.coupling.fields(side, &mut fields.jobs(&states[side as usize]));
                let is_weak =
                    |weak: u32, field: f32, unit: f32| weak | u32::from((field * unit <= tie) & (unit != 0.0));
                vectorized(
                    #[inline(always)]
                    || {
                        for pair in 0..pairs.len() {
                            standings[pair].recalled &= fold_pairs(fields.row(pair), targets.row(pair), is_weak) == 0;
                        }
                    },
                );
                if side == Side::X {
                    for (standing, (fields, y)) in standings.iter_mut().zip(fields.iter().zip(targets.iter())) {
                        *standing = Standing::new(standing.recalled, strength(fields, self.shape.x.count as f32, y));
                    }
                }
            }
            standings
        });
        let fixed = standings.iter().map(|standing| standing.recalled.then_some(true));
        let recalled = decide(pairs, fixed, |doubtful| self.recalls(doubtful, is_stored));
        standings.iter_mut().zip(recalled).for_each(|(standing, recalled)| standing.recalled = recalled);
        standings
    }

    fn weights(&self) -> Option<(Matrix, Option<Matrix>)> {
        Some((self.coupling.to_dense(), None))
    }
}

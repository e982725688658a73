//! Kosko's bidirectional associative memory: W = Σ retention · y xᵀ, with energy −yᵀWx.

use super::coupling::Coupling;
use super::dynamics::{MOST_STEPS, Run, iterate, sign_or_keep};
use super::{Network, Pair, Recall, Settled, Shape, Side, Stored, decide, in_blocks, recalls_by_settling, strength};
use crate::linalg::{Matrix, Row, fold_pairs};

pub struct Kosko {
    shape: Shape,
    coupling: Coupling,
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

    /// Updates one layer of each run from the other.
    fn pass(&self, runs: &mut [Run<()>], from: Side, source: usize) {
        let (units, tie) = (self.shape.side(from).count, self.tie(from));
        let fields =
            self.coupling.fields(from, &Matrix::from_rows(units, runs.iter().map(|run| &run.layers[source][..])));
        for (run, fields) in runs.iter_mut().zip(fields.iter()) {
            run.update(1 - source, fields, |field, unit| sign_or_keep(field, unit, tie));
            if source == 1 {
                run.energy = Some(-super::precise_dot(&run.layers[0], fields));
            }
        }
    }
}

impl Network for Kosko {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn recall(&self, recall: &Recall) -> Vec<Settled> {
        // Auto-association is the same network with each pattern on both of its layers.
        let layers = Shape { y: Some(self.shape.side(Side::Y)), ..self.shape };
        iterate(recall, layers, recall.options.max_steps.unwrap_or(MOST_STEPS), false, |runs| {
            self.pass(runs, recall.side, 0);
            self.pass(runs, recall.side.other(), 1);
        })
    }

    fn strength(&self, stored: &Stored, slot: usize) -> f32 {
        let (pair, units) = (stored.pair(slot), self.shape.x.count);
        let fields = self.coupling.fields(Side::X, &Row::stack(units, [pair.x].into_iter()));
        strength(fields.row(0), units as f32, &pair.y.to_vec())
    }

    /// A pair that is a fixed point is recalled. Only the others need the dynamics.
    fn recalls(&self, pairs: &[Pair], is_stored: &(dyn Fn(&Settled) -> bool + Sync)) -> Vec<bool> {
        let is_fixed = in_blocks(pairs, self.shape.area().min(2 * pairs.len() * self.shape.x.count), |pairs| {
            let states = [Side::X, Side::Y]
                .map(|side| Row::stack(self.shape.side(side).count, pairs.iter().map(|pair| pair.side(side))));
            let mut is_fixed = vec![true; pairs.len()];
            for &side in self.shape.sides() {
                let (fields, tie) = (self.coupling.fields(side, &states[side as usize]), self.tie(side));
                let units = self.shape.side(side.other()).count;
                for ((is_fixed, fields), target) in
                    is_fixed.iter_mut().zip(fields.iter()).zip(states[side.other() as usize].iter())
                {
                    *is_fixed &=
                        fold_pairs(&fields[..units], target, |weak, field, unit| weak | u32::from(field * unit <= tie))
                            == 0;
                }
            }
            is_fixed
        });
        decide(pairs, is_fixed.into_iter().map(|is_fixed| is_fixed.then_some(true)).collect(), |doubtful| {
            recalls_by_settling(self, doubtful, is_stored)
        })
    }

    fn weights(&self) -> Option<(Matrix, Option<Matrix>)> {
        Some((self.coupling.to_dense(), None))
    }
}

//! Kosko's bidirectional associative memory: W = Σ retention · y xᵀ, with energy −yᵀWx.

use super::coupling::Coupling;
use super::dynamics::{MOST_STEPS, Run, iterate, sign_or_keep};
use super::{Network, Pair, Recall, Settled, Shape, Side, Stored, strength};
use crate::linalg::{Matrix, Row};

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
        Self { shape, coupling }
    }

    /// Updates one layer of each run from the other.
    fn pass(&self, runs: &mut [Run<()>], from: Side, source: usize) {
        let units = self.shape.side(from).count;
        // Under 1, so that whole-number fields are never mistaken for ties.
        let tie = (1e-5 * units as f32).min(0.5);
        let fields =
            self.coupling.fields(from, &Matrix::from_rows(units, runs.iter().map(|run| &run.layers[source][..])));
        for (run, fields) in runs.iter_mut().zip(fields.iter()) {
            run.update(1 - source, fields, |field, unit| sign_or_keep(field, unit, tie));
            run.energy = Some(-super::precise_dot(&run.layers[1 - source], fields));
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

    fn weights(&self) -> Option<(Matrix, Option<Matrix>)> {
        Some((self.coupling.to_dense(), None))
    }
}

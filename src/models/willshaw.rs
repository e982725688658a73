//! Willshaw's associative net: a weight is on if its two units ever were together, and a unit
//! fires if every active unit of the cue reaches it.

use super::dynamics::{Run, iterate};
use super::{Network, Pair, Recall, Settled, Shape, Side, Stopped, Stored};
use crate::linalg::{Few, Matrix, pack, set_bits, unpack};

#[derive(Clone)]
pub struct Willshaw {
    shape: Shape,
    /// One row of bits a unit of x.
    weights: Vec<u64>,
}

impl Willshaw {
    pub fn new(shape: Shape, pairs: &[Pair]) -> Self {
        Self { shape, weights: vec![0; shape.x.count * shape.side(Side::Y).count.div_ceil(64)] }.with(pairs)
    }

    fn with(mut self, pairs: &[Pair]) -> Self {
        let width = self.width();
        for pair in pairs {
            for unit in set_bits(pair.x.words()) {
                self.weights[unit * width..].iter_mut().zip(pair.y.words()).for_each(|(row, y)| *row |= y);
            }
        }
        self
    }

    fn width(&self) -> usize {
        self.weights.len() / self.shape.x.count
    }

    fn forward(&self, active: &[u64], fired: &mut [u64]) {
        fired.fill(u64::MAX);
        fired[fired.len() - 1] >>= 64 * fired.len() - self.shape.side(Side::Y).count;
        for unit in set_bits(active) {
            fired.iter_mut().zip(&self.weights[unit * self.width()..]).for_each(|(fired, row)| *fired &= row);
        }
    }
}

impl Network for Willshaw {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn recall(&self, recall: &Recall) -> Few<Settled> {
        let target = self.shape.sides().len() - 1;
        let mut fired = vec![0; self.width()];
        let mut settled = iterate(recall, self.shape, 1, true, |runs: &mut [Run<()>]| {
            for run in runs {
                let active = pack(&run.layers[0]);
                if recall.side == Side::X {
                    self.forward(&active, &mut fired);
                    unpack(&fired, self.shape.side(Side::Y).count, &mut run.layers[target]);
                } else {
                    for (unit, row) in run.layers[target].iter_mut().zip(self.weights.chunks_exact(self.width())) {
                        *unit = if row.iter().zip(&active).all(|(row, active)| row & active == *active) {
                            1.0
                        } else {
                            -1.0
                        };
                    }
                }
                run.pin(target);
            }
        });
        // The net is feed-forward, so its one pass is its end, not a limit.
        settled.iter_mut().for_each(|settled| settled.stopped = Stopped::Stable);
        settled
    }

    /// No weight is ever weakened, so a stored x always fires all of its y.
    fn strength(&self, _: &Stored, _: usize) -> f32 {
        1.0
    }

    fn weights(&self) -> Option<(Matrix, Option<Matrix>)> {
        let mut weights = Matrix::zeros(self.shape.x.count, self.shape.side(Side::Y).count);
        for (row, words) in weights.iter_mut().zip(self.weights.chunks_exact(self.width())) {
            set_bits(words).for_each(|unit| row[unit] = 1.0);
        }
        Some((weights, None))
    }

    fn recalls(&self, pairs: &[Pair], _: &(dyn Fn(&Settled) -> bool + Sync)) -> Vec<bool> {
        let mut fired = vec![0; self.width()];
        let recalls = |pair: &Pair| {
            self.forward(pair.x.words(), &mut fired);
            fired == pair.y.words()
        };
        pairs.iter().map(recalls).collect()
    }

    fn extended(&self, pairs: &[Pair]) -> Option<Box<dyn Network>> {
        Some(Box::new(self.clone().with(pairs)))
    }
}

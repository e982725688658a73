//! Willshaw's associative net: a weight is on if its two units ever were together, and a unit
//! fires if every active unit of the cue reaches it.

use super::dynamics::{Run, iterate};
use super::{
    About, IsStored, Network, Pair, Pairs, Recall, Settled, Shape, Side, Standing, Stored, as_printed, check_weights,
};
use crate::api::{Kind, Model, Stopped, Weights};
use crate::error::Result;
use crate::linalg::{Matrix, pack, set_bits, unpack};
use crate::meter::spend;

pub static ABOUT: About = About {
    title: "Willshaw",
    summary: "On-off weights for sparse patterns. Never fades.",
    kinds: Some(&[Kind::Binary]),
    mends_cue: false,
    ..About::usual(Model::Willshaw, |_, shape| Ok(Box::new(Willshaw { shape, weights: Vec::new() })))
};

#[derive(Clone)]
struct Willshaw {
    shape: Shape,
    /// For each unit of x, a row of bits.
    weights: Vec<u64>,
}

impl Willshaw {
    fn with(mut self, pairs: &[Pair]) -> Self {
        let width = self.width();
        for pair in pairs {
            for unit in set_bits(pair.x.words()) {
                spend(self.row_work());
                self.weights[unit * width..].iter_mut().zip(pair.y.words()).for_each(|(row, y)| *row |= y);
            }
        }
        self
    }

    fn width(&self) -> usize {
        self.shape.side(Side::Y).count.div_ceil(64)
    }

    fn row_work(&self) -> usize {
        50 + 8 * self.width()
    }

    fn forward(&self, active: &[u64], fired: &mut [u64]) {
        fired.fill(u64::MAX);
        fired[fired.len() - 1] >>= 64 * fired.len() - self.shape.side(Side::Y).count;
        for unit in set_bits(active) {
            spend(self.row_work());
            fired.iter_mut().zip(&self.weights[unit * self.width()..]).for_each(|(fired, row)| *fired &= row);
        }
    }
}

impl Network for Willshaw {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn cannot_fade(&self) -> Option<String> {
        Some("a willshaw memory".into())
    }

    fn bytes(&self) -> usize {
        self.shape.area() / 8
    }

    fn pass_work(&self, _: usize) -> usize {
        self.shape.area() / 256
    }

    fn holding(&self, pairs: Pairs, _: u64) -> Box<dyn Network> {
        Box::new(Self { shape: self.shape, weights: vec![0; self.shape.x.count * self.width()] }.with(&pairs()))
    }

    fn recall(&self, recall: &Recall) -> Vec<Settled> {
        let target = self.shape.sides().len() - 1;
        let mut fired = vec![0; self.width()];
        let mut settled = iterate(recall, self.shape, 1, true, |runs: &mut [Run<()>]| {
            for run in runs {
                let active = pack(&run.layers[0]);
                if recall.side == Side::X {
                    self.forward(&active, &mut fired);
                    unpack(&fired, self.shape.side(Side::Y).count, &mut run.layers[target]);
                } else {
                    spend(self.shape.x.count * self.row_work());
                    for (unit, row) in run.layers[target].iter_mut().zip(self.weights.chunks_exact(self.width())) {
                        let is_reached = row.iter().zip(&active).all(|(row, active)| row & active == *active);
                        *unit = if is_reached { 1.0 } else { -1.0 };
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

    fn weights(&self) -> Result<Weights> {
        check_weights(self.shape.area())?;
        let mut weights = Matrix::zeros(self.shape.x.count, self.shape.side(Side::Y).count);
        for (row, words) in weights.iter_mut().zip(self.weights.chunks_exact(self.width())) {
            set_bits(words).for_each(|unit| row[unit] = 1.0);
        }
        Ok(Weights { w: as_printed(&weights), v: None })
    }

    fn standings(&self, pairs: &[Pair], _: IsStored) -> Vec<Standing> {
        let mut fired = vec![0; self.width()];
        let standing = |pair: &Pair| {
            self.forward(pair.x.words(), &mut fired);
            Standing { recalled: fired == pair.y.words(), ..Standing::INTACT }
        };
        pairs.iter().map(standing).collect()
    }

    fn extended(&self, pairs: &[Pair]) -> Option<Box<dyn Network>> {
        Some(Box::new(self.clone().with(pairs)))
    }
}

//! Kosko's bidirectional associative memory: W = Σ retention · y xᵀ, with energy −yᵀWx.

use super::coupling::Coupling;
use super::dynamics::{MOST_STEPS, Run, iterate, sign_or_keep};
use super::standing::{recalls, strength};
use super::{
    About, IsStored, Network, Pair, Pairs, Recall, Settled, Shape, Side, Standing, Stored, as_printed, check_weights,
};
use crate::api::{Kind, Model, Weights};
use crate::error::Result;
use crate::linalg::{Matrix, Multiplication, Row, in_blocks, padded, precise_dot};

pub static ABOUT: About = About {
    title: "Kosko",
    summary: "The classic two-way memory. Holds few pairs.",
    kinds: Some(&[Kind::Bipolar, Kind::Binary]),
    ..About::usual(Model::Kosko, |_, shape| Ok(Box::new(Kosko::new(shape, &[]))))
};

struct Kosko {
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
    fn new(shape: Shape, pairs: &[Pair]) -> Self {
        let gains: Vec<f32> = pairs.iter().map(|pair| pair.retention as f32).collect();
        let coupling = Coupling::new((shape.x.count, shape.y.map(|y| y.count)), &gains, |side, block| {
            Row::stack(shape.side(side).count, pairs[block].iter().map(|pair| pair.side(side)))
        });
        Self { shape, coupling }
    }

    /// A field this close to zero is a tie, whatever the rounding. It stays below 1, so whole-number fields are exact.
    fn tie(&self, from: Side) -> f32 {
        (1e-5 * self.shape.side(from).count as f32).min(0.5)
    }

    fn strengths(&self, pairs: &[Pair]) -> Vec<f32> {
        let mut fields = Matrix::zeros(pairs.len(), self.shape.side(Side::Y).count);
        let states = Row::stack(self.shape.x.count, pairs.iter().map(|pair| pair.x));
        self.coupling.fields(Side::X, &mut fields.multiplications(&states));
        let gain = self.shape.x.count as f32;
        fields.iter().zip(pairs).map(|(fields, pair)| strength(fields, gain, &pair.y.to_vec())).collect()
    }

    /// Gives each run the fields that layer `source` sends to the other.
    fn send<'a, 'cue: 'a>(&self, runs: impl Iterator<Item = &'a mut Run<'cue, Flow>>, from: Side, source: usize) {
        let width = padded(self.shape.side(from.other()).count);
        let job = |run: &'a mut Run<Flow>| -> Multiplication {
            run.carried.fields.resize(width, 0.0);
            (&mut run.carried.fields, &run.layers[source])
        };
        self.coupling.fields(from, &mut runs.map(job).collect::<Vec<_>>());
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

    fn bytes(&self) -> usize {
        4 * self.shape.area()
    }

    fn pass_work(&self, items: usize) -> usize {
        Coupling::pass_work(self.shape, items)
    }

    fn holding(&self, pairs: Pairs, _: u64) -> Box<dyn Network> {
        Box::new(Self::new(self.shape, &pairs()))
    }

    fn recall(&self, recall: &Recall) -> Vec<Settled> {
        // Auto-association is the same network with each pattern on both of its layers.
        let layers = Shape { y: Some(self.shape.side(Side::Y)), ..self.shape };
        let max_steps = recall.options.max_steps.unwrap_or(MOST_STEPS);
        iterate(recall, layers, max_steps, false, |runs| self.round_trip(runs, recall.side))
    }

    fn strength(&self, stored: &Stored, slot: usize) -> f32 {
        self.strengths(&[stored.pair(slot)])[0]
    }

    fn standings(&self, pairs: &[Pair], is_stored: IsStored) -> Vec<Standing> {
        let strengths = in_blocks(pairs, self.pass_work(pairs.len()), |pairs| self.strengths(pairs));
        let recalled = recalls(self, Side::X, pairs, is_stored).into_iter();
        recalled.zip(strengths).map(|(recalled, strength)| Standing::new(recalled, strength)).collect()
    }

    fn weights(&self) -> Result<Weights> {
        check_weights(self.shape.area())?;
        Ok(Weights { w: as_printed(&self.coupling.to_dense()), v: None })
    }
}

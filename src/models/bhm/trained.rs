//! The outcome of training, and how it and the weights are stored.

use std::any::Any;

use super::Bhm;
use crate::error::Result;
use crate::linalg::LowRank;
use crate::models::{Network, Patch, Update};
use crate::tensors::{Reader, Writer, damaged};

/// W and V, each with one row an input unit.
const MATRICES: [&str; 2] = ["w_transposed", "v_transposed"];
/// The two factors of an update to W and to V.
const FACTORS: [[&str; 2]; 2] = [["w_inputs", "w_outputs"], ["v_inputs", "v_outputs"]];

/// An update to each matrix that is smaller than the matrix.
pub struct Terms {
    pub terms: Vec<LowRank>,
    pub one_way: bool,
}

impl Terms {
    fn beside(&self, before: &Bhm) -> Bhm {
        let matrices = self.terms.iter().enumerate().map(|(side, terms)| terms.applied_to(before.matrices.get(side)));
        before.with_weights(matrices.collect(), self.one_way)
    }
}

impl Patch for Terms {
    fn apply(&self, network: &mut dyn Network) {
        let network: &mut Bhm = (network as &mut dyn Any).downcast_mut().expect("the terms were planned on a BHM");
        let mut matrices = std::mem::take(&mut network.matrices);
        if !matrices.is_empty() {
            matrices.iter_mut().zip(&self.terms).for_each(|(weights, terms)| terms.apply(weights));
        } else if self.terms.iter().any(|terms| terms.inputs.rows() > 0) {
            matrices = self.terms.iter().map(|terms| terms.applied_to(None)).collect();
        }
        *network = network.with_weights(matrices, self.one_way);
    }

    fn applied_to(&self, network: &dyn Network) -> Box<dyn Network> {
        Box::new(self.beside((network as &dyn Any).downcast_ref().expect("the terms were planned on a BHM")))
    }

    fn work(&self) -> usize {
        // Reading and writing a matrix costs about as much as eight terms.
        let passes =
            |terms: &LowRank| terms.inputs.rows() + 8 * usize::from(terms.scale != 1.0 || terms.inputs.rows() > 0);
        self.terms.iter().map(|terms| passes(terms) * terms.inputs.columns() * terms.outputs.columns()).sum()
    }

    fn save<'a>(&'a self, file: &mut Writer<'a>) {
        file.field("one_way", self.one_way);
        file.field("scales", self.terms.iter().map(|terms| terms.scale).collect::<Vec<_>>());
        for ([inputs, outputs], terms) in FACTORS.into_iter().zip(&self.terms) {
            file.matrix(inputs, &terms.inputs);
            file.matrix(outputs, &terms.outputs);
        }
    }
}

/// What training does to the weights, and what it has found out on the way. It has `terms`, `next` or both.
#[derive(Default)]
pub struct Trained {
    pub terms: Option<Terms>,
    pub next: Option<Bhm>,
    /// For the newest of the earlier pairs, whether the margins show that each has lost nothing.
    pub intact: Vec<bool>,
    /// For each lesson, whether it was learned, where the margins show that.
    pub verdicts: Vec<Option<bool>>,
    /// Each epoch's mean squared error.
    pub errors: Vec<f32>,
}

impl Trained {
    pub fn from_terms(terms: Terms) -> Self {
        Self { terms: Some(terms), ..Self::default() }
    }

    pub fn from_network(next: Bhm) -> Self {
        Self { next: Some(next), ..Self::default() }
    }

    /// The trained network, which is built beside the present one if it is not there yet.
    pub fn network(&mut self, before: &Bhm) -> &Bhm {
        self.next.get_or_insert_with(|| self.terms.as_ref().expect("it has terms or the network").beside(before))
    }

    pub fn apply(self, network: &mut Bhm) {
        match self.next {
            Some(next) => *network = next,
            None => self.terms.iter().for_each(|terms| terms.apply(network)),
        }
    }

    /// Readers wait while an update is applied, so a long one is done now, on a copy.
    pub fn into_update(mut self, before: &Bhm) -> Update {
        const LONG: usize = 1 << 25;
        if self.terms.as_ref().is_some_and(|terms| terms.work() > LONG) {
            self.network(before);
        }
        Update { next: self.next.map(|next| Box::new(next) as _), patch: self.terms.map(|terms| Box::new(terms) as _) }
    }
}

impl Bhm {
    pub(super) fn save_weights<'a>(&'a self, file: &mut Writer<'a>) {
        file.field("one_way", self.one_way);
        for (side, (inputs, outputs)) in self.sizes().enumerate() {
            match self.matrices.get(side) {
                Some(matrix) => file.matrix(MATRICES[side], matrix),
                None => file.zeros(MATRICES[side], inputs, outputs),
            }
        }
    }

    pub(super) fn load_update(&self, file: &Reader) -> Result<Update> {
        let one_way = file.field::<Option<bool>>("one_way")? == Some(true);
        let Some(scales) = file.field::<Option<Vec<f32>>>("scales")? else {
            let matrices =
                self.sizes().zip(MATRICES).map(|((inputs, outputs), name)| file.matrix(name, Some(inputs), outputs));
            return Ok(Update {
                next: Some(Box::new(self.with_weights(matrices.collect::<Result<_>>()?, one_way))),
                patch: None,
            });
        };
        let terms = self.sizes().enumerate().map(|(side, (inputs, outputs))| {
            let scale = scales.get(side).filter(|scale| (0.0..=1.0).contains(*scale));
            let scale = *scale.ok_or_else(|| damaged("a scale is missing or out of range"))?;
            let inputs = file.matrix(FACTORS[side][0], None, inputs)?;
            Ok(LowRank { scale, outputs: file.matrix(FACTORS[side][1], Some(inputs.rows()), outputs)?, inputs })
        });
        Ok(Update { next: None, patch: Some(Box::new(Terms { terms: terms.collect::<Result<_>>()?, one_way })) })
    }
}

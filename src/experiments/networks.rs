//! Building, teaching and cueing the memories that the studies compare.

use rand::RngExt;

use super::lab::Random;
use super::patterns::{self, Pattern};
use super::plot::Pen;
use crate::error::Result;
use crate::memory::{
    BatchRequest, Cue, Dynamics, Kind, LayerSettings, Limits, Memory, Model, Pair, RecallReply, Rule, Settings,
    TrainRequest, Value,
};

/// Whether a pattern is associated with itself or with another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task {
    Auto,
    Hetero,
}

impl Task {
    pub const BOTH: [Self; 2] = [Self::Auto, Self::Hetero];

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Hetero => "hetero",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Auto => "Auto-association",
            Self::Hetero => "Hetero-association",
        }
    }

    /// What the paper compares the BHM with.
    pub fn classical(self) -> Network {
        match self {
            Self::Auto => HEBB,
            Self::Hetero => KOSKO,
        }
    }
}

/// A model with its learning rule, and how tables and plots show it.
#[derive(Debug, Clone, Copy)]
pub struct Network {
    pub name: &'static str,
    pub label: &'static str,
    pub pen: Pen,
    model: Model,
    rule: Option<Rule>,
    features: Option<usize>,
}

pub const BHM: Network = Network::new("bhm", "BHM", Pen::BLUE, Model::Bhm);
pub const FEATURES: Network =
    Network::new("bhm-features", "BHM, 2,048 features", Pen::BLACK, Model::Bhm).with_features(2048);
pub const KOSKO: Network = Network::new("kosko", "Kosko", Pen::ORANGE, Model::Kosko);
pub const MODERN: Network = Network::new("modern", "Modern Hopfield", Pen::SKY, Model::Modern);
pub const WILLSHAW: Network = Network::new("willshaw", "Willshaw", Pen::BLUE, Model::Willshaw);
pub const HEBB: Network = Network::hopfield("hebb", "Hopfield, Hebb", Pen::RED, Rule::Hebb);
pub const STORKEY: Network = Network::hopfield("storkey", "Hopfield, Storkey", Pen::GREEN, Rule::Storkey);
pub const PROJECTION: Network = Network::hopfield("projection", "Hopfield, projection", Pen::PURPLE, Rule::Projection);
pub const COVARIANCE: Network = Network::hopfield("covariance", "Covariance rule", Pen::RED, Rule::Covariance);

impl Network {
    const fn new(name: &'static str, label: &'static str, pen: Pen, model: Model) -> Self {
        Self { name, label, pen, model, rule: None, features: None }
    }

    pub const fn with_features(self, count: usize) -> Self {
        Self { features: Some(count), ..self }
    }

    const fn hopfield(name: &'static str, label: &'static str, pen: Pen, rule: Rule) -> Self {
        Self { rule: Some(rule), ..Self::new(name, label, pen, Model::Hopfield) }
    }

    /// An empty memory with bipolar layers.
    pub fn blank(self, task: Task, units: usize, beta: f64) -> Result<Memory> {
        Memory::new(&Settings { beta: Some(beta), ..self.settings(task, units.into()) }, Limits::default())
    }

    /// An empty memory with 0/1 layers, for patterns with this many active units.
    pub fn blank_sparse(self, task: Task, units: usize, active: usize) -> Result<Memory> {
        let sparsity = (self.rule == Some(Rule::Covariance)).then_some(active as f64 / units as f64);
        let settings = self.settings(task, LayerSettings::new(Kind::Binary, units));
        Memory::new(&Settings { sparsity, ..settings }, Limits::default())
    }

    /// A memory with bipolar layers and no decay, after its default training.
    pub fn holding(self, task: Task, associations: &[Association]) -> Result<Memory> {
        let mut memory = self.blank(task, associations[0].x.len(), 1.0)?;
        memory.train(&lesson(associations))?;
        Ok(memory)
    }

    fn settings(self, task: Task, x: LayerSettings) -> Settings {
        let y = (task == Task::Hetero).then(|| x.clone());
        Settings { model: self.model, rule: self.rule, features: self.features, x, y, ..Settings::default() }
    }
}

/// A cue and, in hetero-association, its answer.
#[derive(Debug, Clone)]
pub struct Association {
    pub x: Pattern,
    pub y: Option<Pattern>,
}

impl Association {
    pub fn many(task: Task, count: usize, mut draw: impl FnMut() -> Pattern) -> Vec<Self> {
        (0..count).map(|_| Self { x: draw(), y: (task == Task::Hetero).then(&mut draw) }).collect()
    }

    pub fn target(&self) -> &Pattern {
        self.y.as_ref().unwrap_or(&self.x)
    }
}

/// The default training.
pub fn lesson(associations: &[Association]) -> TrainRequest {
    let pair = |Association { x, y }: &Association| Pair { y: y.clone().map(Value::from), ..Pair::auto(x.clone()) };
    TrainRequest::of(associations.iter().map(pair))
}

/// The paper's training: so many epochs, each in a new order.
pub fn paper_lesson(associations: &[Association], epochs: usize, random: &mut Random) -> TrainRequest {
    TrainRequest { epochs: Some(epochs), seed: Some(random.random()), ..lesson(associations) }
}

/// A way to run a network from a cue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recall {
    /// The paper's: eq. 1, iterated to a steady state, of which the signs are read.
    Literal,
    /// The signs after a single pass, which is the other way to read the paper's procedure.
    OnePass,
    Default,
}

impl Recall {
    pub fn name(self) -> &'static str {
        match self {
            Self::Literal => "literal",
            Self::OnePass => "one pass",
            Self::Default => "default",
        }
    }

    /// The pattern that the network answers each cue with.
    pub fn answers(self, memory: &Memory, cues: &[Pattern]) -> Result<Vec<Pattern>> {
        let (dynamics, max_steps) = match self {
            Self::Literal => (Some(Dynamics::Cubic), Some(1000)),
            Self::OnePass => (Some(Dynamics::Sign), Some(1)),
            Self::Default => (None, None),
        };
        let request = BatchRequest { dynamics, max_steps, ..batch(cues) };
        Ok(memory.recall_batch(&request)?.results.iter().map(answer).collect())
    }

    /// Whether each association comes back without a wrong unit, from a cue with this many flips.
    pub fn exact(
        self,
        memory: &Memory,
        associations: &[Association],
        flips: usize,
        random: &mut Random,
    ) -> Result<Vec<bool>> {
        let answers = self.answers(memory, &cues(associations, flips, random))?;
        Ok(answers.iter().zip(associations).map(|(answer, association)| answer == association.target()).collect())
    }
}

pub fn cues(associations: &[Association], flips: usize, random: &mut Random) -> Vec<Pattern> {
    associations.iter().map(|association| patterns::flipped(&association.x, flips, random)).collect()
}

/// What [`Recall::exact`] would give for a nearest-neighbour scan, on the first `asked` associations.
pub fn scanned(associations: &[Association], asked: usize, flips: usize, random: &mut Random) -> Vec<f64> {
    let stored = || associations.iter().map(|association| &association.x);
    let cues = cues(&associations[..asked], flips, random);
    cues.iter().enumerate().map(|(wanted, cue)| patterns::scan(stored(), cue, wanted)).collect()
}

pub fn batch(cues: &[Pattern]) -> BatchRequest {
    BatchRequest::of(cues.iter().cloned().map(Cue::from_x))
}

/// The network's final state, not the reply's `match`, which is a scan of the items.
pub fn answer(reply: &RecallReply) -> Pattern {
    let state = reply.y.as_ref().or(reply.x.as_ref()).and_then(Value::to_numbers);
    state.expect("an array is answered with an array").into_iter().map(|unit| unit > 0.0).collect()
}

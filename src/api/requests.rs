//! What can be asked of a memory.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Value;
use super::json::{maybe_size, maybe_sizes, maybe_whole, whole};
use super::parse::list;

/// Any JSON, kept as it was written.
#[derive(Debug, Clone, Serialize)]
pub struct Payload(Arc<RawValue>);

impl Payload {
    /// The JSON text, on one line.
    pub fn get(&self) -> &str {
        self.0.get()
    }
}

impl PartialEq for Payload {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl From<serde_json::Value> for Payload {
    fn from(value: serde_json::Value) -> Self {
        Self(serde_json::value::to_raw_value(&value).expect("JSON values serialise").into())
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut raw = Box::<RawValue>::deserialize(deserializer)?;
        // A line break in JSON is always between tokens, so dropping it changes no value.
        if raw.get().contains(['\n', '\r']) {
            let line = raw.get().split(['\n', '\r']).map(str::trim_ascii).collect();
            raw = RawValue::from_string(line).map_err(serde::de::Error::custom)?;
        }
        Ok(Self(raw.into()))
    }
}

/// One association to teach.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a pair such as {\"x\": …, \"y\": …}")]
pub struct Pair {
    pub x: Value,
    /// Needed exactly when the memory has a `y` layer.
    pub y: Option<Value>,
    /// Any text of 1 to 256 bytes. Generated if absent.
    pub id: Option<String>,
    /// Any JSON, given back with the item.
    #[schema(value_type = Option<serde_json::Value>)]
    pub payload: Option<Payload>,
    /// The β of this pair's trials. It fades what was stored before, not the pair itself.
    #[schema(minimum = 0, maximum = 1)]
    pub beta: Option<f64>,
}

impl Pair {
    pub fn new(x: impl Into<Value>, y: impl Into<Value>) -> Self {
        Self { y: Some(y.into()), ..Self::auto(x) }
    }

    /// For an auto-associative memory.
    pub fn auto(x: impl Into<Value>) -> Self {
        Self { x: x.into(), ..Self::default() }
    }

    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }
}

/// The order of the pairs within each epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Shuffled,
    Given,
}

/// Pairs to add to what is there. The request applies whole or not at all.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `pairs`")]
pub struct TrainRequest {
    #[serde(deserialize_with = "list")]
    pub pairs: Vec<Pair>,
    /// Overrides the memory's β.
    #[schema(minimum = 0, maximum = 1)]
    pub beta: Option<f64>,
    /// `bhm`: run the paper's procedure for this many epochs, instead of training until learned.
    #[serde(default, deserialize_with = "maybe_size")]
    #[schema(minimum = 1)]
    pub epochs: Option<usize>,
    /// With `epochs`. Default `shuffled`.
    pub order: Option<Order>,
    /// With `epochs`: seeds the shuffling. Default 0.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub seed: Option<u64>,
}

impl TrainRequest {
    pub fn of(pairs: impl IntoIterator<Item = Pair>) -> Self {
        Self { pairs: pairs.into_iter().collect(), ..Self::default() }
    }
}

/// Trials that pass with nothing presented.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `trials`")]
pub struct DecayRequest {
    #[serde(deserialize_with = "whole")]
    pub trials: u64,
    /// Overrides the memory's β.
    #[schema(minimum = 0, maximum = 1)]
    pub beta: Option<f64>,
}

/// Teaches this memory's items, oldest first, to another.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `into`")]
pub struct ConsolidateRequest {
    /// The name of the memory to teach.
    pub into: String,
}

/// One side of a pair, perhaps noisy or partial. Give `x` or `y`.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "a cue such as {\"x\": …}")]
pub struct Cue {
    pub x: Option<Value>,
    pub y: Option<Value>,
}

impl Cue {
    pub fn from_x(x: impl Into<Value>) -> Self {
        Self { x: Some(x.into()), y: None }
    }

    pub fn from_y(y: impl Into<Value>) -> Self {
        Self { x: None, y: Some(y.into()) }
    }
}

/// How a state is updated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dynamics {
    /// `bhm`: `sign`, and `cubic` where only that ends on a stored item.
    Auto,
    /// `bhm`: threshold at each step.
    Sign,
    /// `bhm`: the cubic transmission function.
    Cubic,
    /// `hopfield`: one unit at a time, in a seeded order.
    Async,
    /// `hopfield`: all units at once.
    Sync,
}

/// The options that one cue and a batch share.
#[derive(Clone, Copy, Default)]
pub(crate) struct RecallOptions<'a> {
    pub dynamics: Option<Dynamics>,
    pub max_steps: Option<usize>,
    pub clamp: bool,
    pub threshold: Option<f64>,
    pub top_k: Option<usize>,
    pub exclude: &'a [String],
    pub trace: bool,
    pub patterns: bool,
    pub seed: u64,
}

/// Adds the recall options to a request. `#[serde(flatten)]` would buffer every array and lose error paths.
macro_rules! with_recall_options {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[skip_serializing_none]
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields, expecting = "an object with a cue or cues")]
        pub struct $name {
            $($fields)*
            /// Default `auto` for `bhm` and `async` for `hopfield`.
            pub dynamics: Option<Dynamics>,
            /// The cap on round trips or sweeps. Default 100; 3 for `bhm` on grey levels; 1 where it learned forwards only.
            #[serde(default, deserialize_with = "maybe_size")]
            #[schema(minimum = 1, maximum = 10000)]
            pub max_steps: Option<usize>,
            /// Hold the cue's known units fixed.
            pub clamp: Option<bool>,
            /// The least similarity of a match. Default: the memory's, or else the cue is judged against the items.
            #[schema(minimum = -1, maximum = 1)]
            pub threshold: Option<f64>,
            /// Adds this many `candidates`, rejected ones too.
            #[serde(default, deserialize_with = "maybe_size")]
            #[schema(maximum = 1000)]
            pub top_k: Option<usize>,
            /// Ids that may be neither the match nor a candidate.
            #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
            pub exclude: Vec<String>,
            /// Adds the unrounded state after each step.
            pub trace: Option<bool>,
            /// `false` leaves every pattern and embedding out of the reply.
            pub patterns: Option<bool>,
            /// Seeds the order of `async` updates. Default 0.
            #[serde(default, deserialize_with = "maybe_whole")]
            pub seed: Option<u64>,
        }

        impl $name {
            pub(crate) fn options(&self) -> RecallOptions<'_> {
                RecallOptions {
                    dynamics: self.dynamics,
                    max_steps: self.max_steps,
                    clamp: self.clamp == Some(true),
                    threshold: self.threshold,
                    top_k: self.top_k,
                    exclude: &self.exclude,
                    trace: self.trace == Some(true),
                    patterns: self.patterns != Some(false),
                    seed: self.seed.unwrap_or(0),
                }
            }
        }
    };
}

with_recall_options! {
    /// One cue. Give `x` or `y`, and the other side is recalled.
    pub struct RecallRequest {
        pub x: Option<Value>,
        pub y: Option<Value>,
    }
}

with_recall_options! {
    /// Many cues with the same options.
    pub struct BatchRequest {
        #[serde(deserialize_with = "list")]
        pub cues: Vec<Cue>,
    }
}

impl RecallRequest {
    pub fn from_x(x: impl Into<Value>) -> Self {
        Self { x: Some(x.into()), ..Self::default() }
    }

    pub fn from_y(y: impl Into<Value>) -> Self {
        Self { y: Some(y.into()), ..Self::default() }
    }
}

impl BatchRequest {
    pub fn of(cues: impl IntoIterator<Item = Cue>) -> Self {
        Self { cues: cues.into_iter().collect(), ..Self::default() }
    }
}

/// Measures recall of the memory's young items from damaged copies of their `x`.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct EvaluateRequest {
    /// The numbers of flipped units to try. Default: 13 or fewer steps from 0 to half the layer.
    #[serde(default, deserialize_with = "maybe_sizes")]
    pub flips: Option<Vec<usize>>,
    /// Cues for each point, taken from the items in turn. Default 200.
    #[serde(default, deserialize_with = "maybe_size")]
    #[schema(minimum = 1, maximum = 1000000)]
    pub repeats: Option<usize>,
    /// The share of each layer's units to silence, drawn anew for each cue. Default 0.
    #[schema(minimum = 0, maximum = 1)]
    pub lesion: Option<f64>,
    /// Default 0.
    #[serde(default, deserialize_with = "maybe_whole")]
    pub seed: Option<u64>,
    pub dynamics: Option<Dynamics>,
    /// As in a recall.
    #[serde(default, deserialize_with = "maybe_size")]
    #[schema(minimum = 1, maximum = 10000)]
    pub max_steps: Option<usize>,
}

//! What a memory answers.

use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{Payload, Settings, Value};

/// A memory's settings, with the defaults filled in, and how full it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MemoryInfo {
    pub name: String,
    /// The number of writes so far.
    pub revision: u64,
    pub items: usize,
    /// Items for each unit of `x`.
    pub load: f64,
    #[serde(flatten)]
    pub settings: Settings,
}

impl MemoryInfo {
    pub fn new(name: String, settings: Settings, revision: u64, items: usize) -> Self {
        Self { name, revision, items, load: items as f64 / settings.x.size.unwrap_or(1) as f64, settings }
    }
}

/// A memory's settings, with the defaults filled in, and how full it is.
#[derive(Serialize, ToSchema)]
struct InfoFields {
    name: String,
    /// The number of writes so far.
    revision: u64,
    items: usize,
    /// Items for each unit of `x`.
    load: f64,
}

/// One merged object. The derived `allOf` could never hold, because [`Settings`] forbids other fields.
impl utoipa::PartialSchema for MemoryInfo {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        use utoipa::openapi::{RefOr, Schema};
        let (RefOr::T(Schema::Object(mut info)), RefOr::T(Schema::Object(settings))) =
            (InfoFields::schema(), Settings::schema())
        else {
            unreachable!("structs have object schemas");
        };
        info.properties.extend(settings.properties);
        info.required.extend(settings.required);
        info.into()
    }
}

impl ToSchema for MemoryInfo {
    fn schemas(schemas: &mut Vec<(String, utoipa::openapi::RefOr<utoipa::openapi::Schema>)>) {
        Settings::schemas(schemas);
    }
}

/// The memory after a write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Written {
    pub revision: u64,
    /// How many items it holds.
    pub items: usize,
    /// Young items that this write made unrecallable. Left out if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
}

/// What became of one pair.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PairOutcome {
    pub id: String,
    /// Whether its own `x` now recalls its `y`, with the strength to be matched.
    pub learned: bool,
    /// The items that had its id or its `x`.
    pub replaced: Vec<String>,
}

/// What training did.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrainReply {
    pub revision: u64,
    /// The trials that passed, each with its β.
    pub trials: u64,
    pub pairs: Vec<PairOutcome>,
    /// Young items that this request made unrecallable.
    pub lost: Vec<String>,
    /// With `epochs`: each one's mean squared error, over both layers, before each update.
    pub errors: Option<Vec<f32>>,
    /// If a young pair was not learned or was lost: what would help, in words for a person.
    pub advice: Option<String>,
}

/// A stored pair, as it was sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Item {
    pub id: String,
    pub x: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub y: Option<Value>,
    #[schema(value_type = Option<serde_json::Value>)]
    pub payload: Option<Payload>,
    /// The product of the β applied since it was last taught.
    pub retention: f64,
}

/// Items, newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ItemPage {
    pub items: Vec<Item>,
    /// Pass this as `after` for the next page.
    pub next: Option<String>,
}

/// An item, and how it answers a cue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Match {
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub x: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub y: Option<Value>,
    #[schema(value_type = Option<serde_json::Value>)]
    pub payload: Option<Payload>,
    pub retention: f64,
    /// Of the cue to the item, at most 1.
    pub similarity: f32,
    /// How far the item's own `x` activates its `y`, at most 1. At 1/16 or less it is no longer held.
    pub strength: f32,
    /// On candidates: whether it is held and similar enough.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<bool>,
}

/// Why the network stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stopped {
    Stable,
    Cycle,
    Limit,
}

/// How a final state relates to the items.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AttractorKind {
    Stored,
    Inverse,
    Spurious,
}

/// Where the network ended.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attractor {
    pub kind: AttractorKind,
    /// The item that the state is, or is the inverse of.
    pub id: Option<String>,
}

/// The unrounded state after one step.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TraceStep {
    pub x: Option<Value>,
    pub y: Option<Value>,
    pub energy: Option<f64>,
}

/// Two answers: the network's state, if the memory has a pattern layer, and the item that the cue is recognised as.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RecallReply {
    pub x: Option<Value>,
    pub y: Option<Value>,
    /// Round trips or sweeps, with the one that found the state unchanged.
    pub steps: Option<usize>,
    pub stopped: Option<Stopped>,
    pub attractor: Option<Attractor>,
    /// For `hopfield`, `kosko` and `modern`.
    pub energy: Option<f64>,
    /// `null` is "I don't know".
    #[serialize_always]
    #[serde(rename = "match")]
    #[schema(required)]
    pub matched: Option<Match>,
    /// With `top_k`: the most similar items, then the most recent.
    pub candidates: Option<Vec<Match>>,
    pub trace: Option<Vec<TraceStep>>,
}

/// One result for each cue, in their order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BatchReply {
    pub results: Vec<RecallReply>,
}

/// Accuracy at one level of noise.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Point {
    pub flips: usize,
    /// The share of cues for which the network gave the item's `y`, on every surviving unit.
    pub exact: f64,
    /// The share of cues whose `match` was the item.
    pub matched: f64,
}

/// Accuracy against noise.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EvaluateReply {
    pub points: Vec<Point>,
}

/// The weight matrices.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Weights {
    /// Rows of `y` by columns of `x`.
    #[schema(value_type = Vec<Vec<f32>>)]
    pub w: WeightMatrix,
    /// `bhm`: rows of `x` by columns of `y`.
    #[schema(value_type = Option<Vec<Vec<f32>>>)]
    pub v: Option<WeightMatrix>,
}

/// A matrix that is an array of rows in JSON.
#[derive(Debug, Clone, PartialEq)]
pub struct WeightMatrix(pub Array2<f32>);

impl Serialize for WeightMatrix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.rows().into_iter().map(|row| row.to_vec()))
    }
}

impl<'de> Deserialize<'de> for WeightMatrix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let rows = Vec::<Vec<f32>>::deserialize(deserializer)?;
        let shape = (rows.len(), rows.first().map_or(0, Vec::len));
        Array2::from_shape_vec(shape, rows.concat()).map(Self).map_err(serde::de::Error::custom)
    }
}

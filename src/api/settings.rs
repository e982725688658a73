//! A memory's settings as users write them. Each model and each kind of layer checks its own.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::openapi::schema::{ObjectBuilder, OneOfBuilder, Schema, Type};
use utoipa::openapi::{Ref, RefOr};
use utoipa::{PartialSchema, ToSchema};

use super::json::{maybe_size, maybe_sizes, maybe_whole};
use super::parse::{WholeVisitor, entries};

/// Which network a memory is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    /// The Bidirectional Heteroassociative Memory with a recency parameter.
    #[default]
    Bhm,
    Hopfield,
    Kosko,
    Willshaw,
    /// Softmax retrieval over the stored pairs.
    Modern,
}

/// What the values of a layer are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// −1 and 1.
    #[default]
    Bipolar,
    /// 0 and 1.
    Binary,
    /// Grey levels within `range`.
    Real,
    /// A string.
    Text,
    /// A flat object of slots.
    Record,
    /// `size` floats, compared by angle.
    Embedding,
}

/// The learning rule: `bidirectional` or `symmetric` for `bhm`, the others for `hopfield`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    Bidirectional,
    Symmetric,
    Hebb,
    Storkey,
    Projection,
    Covariance,
}

/// What a memory is. A setting that the model lacks is refused.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object of settings")]
#[schema(example = json!({"model": "bhm", "x": {"shape": [7, 7]}, "y": 49, "half_life": 20}))]
pub struct Settings {
    #[serde(default)]
    pub model: Model,
    pub x: LayerSettings,
    /// Left out, the memory is auto-associative.
    pub y: Option<LayerSettings>,
    /// What each trial multiplies everything stored before it by. Default 1: nothing fades.
    #[schema(minimum = 0, maximum = 1)]
    pub beta: Option<f64>,
    /// Recency in trials, instead of `beta`: beta = 0.5^(1/half_life).
    #[schema(exclusive_minimum = 0)]
    pub half_life: Option<f64>,
    /// Deletes the memory this long after its last write.
    #[serde(default, deserialize_with = "maybe_whole")]
    #[schema(minimum = 1)]
    pub ttl_seconds: Option<u64>,
    /// The least similarity of a match, for recalls that give none. Left out, each cue is judged against the items.
    #[schema(minimum = -1, maximum = 1)]
    pub threshold: Option<f64>,
    /// Default `bidirectional` for `bhm` and `hebb` for `hopfield`.
    pub rule: Option<Rule>,
    /// `bhm`: hidden features, to hold more pairs and bear more noise. Take 2048, or 16 a unit if that is more. Default none.
    #[serde(default, deserialize_with = "maybe_size")]
    #[schema(minimum = 16, maximum = 16384)]
    pub features: Option<usize>,
    /// `bhm`: the transmission parameter δ. Default 0.2.
    #[schema(minimum = 0, exclusive_maximum = 0.5)]
    pub delta: Option<f64>,
    /// `bhm`: the learning rate η. Default half of its bound, 1 / (2 (1 − 2δ) max(x, y)), with 1 for max(x, y) under `features`.
    #[schema(exclusive_minimum = 0)]
    pub eta: Option<f64>,
    /// `bhm`: passes through the network before each update. Default 1.
    #[serde(default, deserialize_with = "maybe_size")]
    #[schema(minimum = 1, maximum = 1000)]
    pub iterations: Option<usize>,
    /// `hopfield` with `covariance`: the expected share of active units. Default 0.5.
    #[schema(minimum = 0, exclusive_maximum = 1)]
    pub sparsity: Option<f64>,
    /// `hopfield`: θ. Default 0, or for `covariance` midway between an active and a silent unit's field.
    pub bias: Option<Bias>,
    /// `modern`: the softmax's inverse temperature. Default 10,000, which picks the nearest pair; lower values blend.
    #[schema(minimum = 0.000001, maximum = 1000000000)]
    pub sharpness: Option<f64>,
}

impl Settings {
    /// Whether two filled-in settings describe the same memory, however they were spelled.
    pub fn same_as(&self, other: &Self) -> bool {
        let close = |a: Option<f64>, b: Option<f64>| a.zip(b).map_or(a == b, |(a, b)| (a - b).abs() <= 1e-12);
        close(self.beta, other.beta) && *self == Self { half_life: self.half_life, beta: self.beta, ..other.clone() }
    }
}

/// One layer. In JSON a bare number is a bipolar layer of that size.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct LayerSettings {
    pub kind: Kind,
    pub size: Option<usize>,
    pub shape: Option<Vec<usize>>,
    pub range: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exact: bool,
}

impl LayerSettings {
    pub fn new(kind: Kind, size: usize) -> Self {
        Self { size: Some(size), ..Self::of_kind(kind) }
    }

    /// A text or record layer of the default size.
    pub fn of_kind(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    pub fn grid(kind: Kind, rows: usize, columns: usize) -> Self {
        Self { shape: Some(vec![rows, columns]), ..Self::of_kind(kind) }
    }
}

impl From<usize> for LayerSettings {
    fn from(size: usize) -> Self {
        Self::new(Kind::Bipolar, size)
    }
}

/// A layer in full.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct LayerFields {
    #[serde(default)]
    #[schema(inline)]
    kind: Kind,
    /// The number of units. Default 512 for `text` and `record`.
    #[serde(default, deserialize_with = "maybe_size")]
    #[schema(minimum = 1)]
    size: Option<usize>,
    /// Rows and columns, instead of `size`.
    #[serde(default, deserialize_with = "maybe_sizes")]
    #[schema(min_items = 1, max_items = 2)]
    shape: Option<Vec<usize>>,
    /// `real`: the lowest and highest grey level. Default [-1, 1].
    #[serde(default)]
    #[schema(min_items = 2, max_items = 2)]
    range: Option<[f64; 2]>,
    /// `text` and `record`: strings are identifiers, so letter case, spaces and spelling all count. Default false.
    #[serde(default)]
    exact: Option<bool>,
}

impl<'de> Deserialize<'de> for LayerSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct LayerVisitor;
        impl<'de> Visitor<'de> for LayerVisitor {
            type Value = LayerSettings;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(r#"a number of units, or an object such as {"kind": "binary", "shape": [7, 7]} or {"kind": "text"}"#)
            }

            fn visit_u64<E: de::Error>(self, size: u64) -> Result<LayerSettings, E> {
                Ok(WholeVisitor.visit_u64::<E>(size)?.size().into())
            }

            fn visit_f64<E: de::Error>(self, size: f64) -> Result<LayerSettings, E> {
                Ok(WholeVisitor.visit_f64::<E>(size)?.size().into())
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<LayerSettings, A::Error> {
                let LayerFields { kind, size, shape, range, exact } =
                    Deserialize::deserialize(MapAccessDeserializer::new(map))?;
                Ok(LayerSettings { kind, size, shape, range, exact: exact == Some(true) })
            }
        }
        deserializer.deserialize_any(LayerVisitor)
    }
}

impl PartialSchema for LayerSettings {
    fn schema() -> RefOr<Schema> {
        let size = ObjectBuilder::new()
            .schema_type(Type::Integer)
            .minimum(Some(1))
            .description(Some("A bipolar layer of this many units."));
        // Generators of clients make a union of `oneOf`, but merge `anyOf` into one object.
        let fields = Ref::from_schema_name(LayerFields::name());
        OneOfBuilder::new().description(Some("One layer of a memory.")).item(fields).item(size).into()
    }
}

impl ToSchema for LayerSettings {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        schemas.push((LayerFields::name().into(), LayerFields::schema()));
    }
}

/// The threshold θ: one number, or one for each unit.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Bias {
    All(f64),
    Each(Vec<f64>),
}

impl<'de> Deserialize<'de> for Bias {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct BiasVisitor;
        impl<'de> Visitor<'de> for BiasVisitor {
            type Value = Bias;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a number, or an array with one for each unit")
            }

            fn visit_f64<E: de::Error>(self, bias: f64) -> Result<Bias, E> {
                Ok(Bias::All(bias))
            }

            fn visit_i64<E: de::Error>(self, bias: i64) -> Result<Bias, E> {
                self.visit_f64(bias as f64)
            }

            fn visit_u64<E: de::Error>(self, bias: u64) -> Result<Bias, E> {
                self.visit_f64(bias as f64)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Bias, A::Error> {
                entries(seq).map(Bias::Each)
            }
        }
        deserializer.deserialize_any(BiasVisitor)
    }
}

macro_rules! display_as_in_json {
    ($($type:ty),*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.serialize(formatter)
            }
        }
    )*};
}

display_as_in_json!(Model, Rule, Kind, super::Dynamics, super::Stopped, super::AttractorKind);

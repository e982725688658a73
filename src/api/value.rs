//! What users write for one side of a pair, before a layer gives it a meaning.

use ndarray::{ArrayView1, ArrayView2};
use serde_json::Map;
use utoipa::openapi::schema::{AnyOfBuilder, ArrayBuilder, ObjectBuilder, Schema, SchemaType, Type};
use utoipa::openapi::{RefOr, schema::AdditionalProperties};

/// A pattern, text, record or embedding.
///
/// Build one with `into()` from numbers, booleans, an ndarray view or a string, or with
/// [`Value::rows`].
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// A flat array, or an array of rows of `width` cells.
    Array {
        cells: Cells,
        width: Option<usize>,
    },
    /// Rows of text, such as `["..#..", ".#.#."]`.
    Rows(Vec<String>),
    /// The units that are on.
    On(Vec<usize>),
    Text(String),
    Record(Box<Map<String, serde_json::Value>>),
}

/// The cells of an array, in the narrowest form that holds them.
#[derive(Debug, Clone, PartialEq)]
pub enum Cells {
    /// [`Cells::UNKNOWN`] is `null`.
    Small(Vec<i8>),
    /// NaN is `null`.
    Numbers(Vec<f64>),
    Flags(Vec<Option<bool>>),
}

impl Cells {
    pub const UNKNOWN: i8 = i8::MIN;

    pub fn len(&self) -> usize {
        match self {
            Self::Small(cells) => cells.len(),
            Self::Numbers(cells) => cells.len(),
            Self::Flags(cells) => cells.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// NaN is `null`, and a boolean is 0 or 1.
    pub fn to_numbers(&self) -> Vec<f64> {
        match self {
            Self::Small(cells) => {
                cells.iter().map(|&cell| if cell == Self::UNKNOWN { f64::NAN } else { cell.into() }).collect()
            }
            Self::Numbers(cells) => cells.clone(),
            Self::Flags(cells) => cells.iter().map(|cell| cell.map_or(f64::NAN, f64::from)).collect(),
        }
    }
}

impl Value {
    /// A pattern drawn as rows of text.
    pub fn rows<S: Into<String>>(rows: impl IntoIterator<Item = S>) -> Self {
        Self::Rows(rows.into_iter().map(Into::into).collect())
    }

    /// The cells of an array, row after row.
    pub fn to_numbers(&self) -> Option<Vec<f64>> {
        match self {
            Self::Array { cells, .. } => Some(cells.to_numbers()),
            _ => None,
        }
    }

    pub(crate) fn describe(&self) -> &'static str {
        match self {
            Self::Array { cells: Cells::Flags(_), .. } => "an array of booleans",
            Self::Array { .. } => "an array of numbers",
            Self::Rows(_) => "an array of strings",
            Self::On(_) => "a list of active units",
            Self::Text(_) => "a string",
            Self::Record(_) => "an object",
        }
    }
}

impl Default for Value {
    fn default() -> Self {
        Cells::Small(Vec::new()).into()
    }
}

impl From<Cells> for Value {
    fn from(cells: Cells) -> Self {
        Self::Array { cells, width: None }
    }
}

impl From<Vec<i8>> for Value {
    fn from(cells: Vec<i8>) -> Self {
        Cells::Small(cells).into()
    }
}

impl From<Vec<f64>> for Value {
    fn from(cells: Vec<f64>) -> Self {
        Cells::Numbers(cells).into()
    }
}

impl From<Vec<f32>> for Value {
    fn from(cells: Vec<f32>) -> Self {
        ArrayView1::from(&cells).into()
    }
}

impl From<Vec<bool>> for Value {
    fn from(cells: Vec<bool>) -> Self {
        Cells::Flags(cells.into_iter().map(Some).collect()).into()
    }
}

impl<T: Copy + Into<f64>> From<ArrayView1<'_, T>> for Value {
    fn from(cells: ArrayView1<'_, T>) -> Self {
        Cells::Numbers(cells.iter().map(|&cell| cell.into()).collect()).into()
    }
}

impl<T: Copy + Into<f64>> From<ArrayView2<'_, T>> for Value {
    fn from(cells: ArrayView2<'_, T>) -> Self {
        Self::Array {
            cells: Cells::Numbers(cells.iter().map(|&cell| cell.into()).collect()),
            width: Some(cells.ncols()),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Map<String, serde_json::Value>> for Value {
    fn from(slots: Map<String, serde_json::Value>) -> Self {
        Self::Record(Box::new(slots))
    }
}

impl utoipa::PartialSchema for Value {
    fn schema() -> RefOr<Schema> {
        let of = |types: &[Type]| ObjectBuilder::new().schema_type(SchemaType::from_iter(types.iter().cloned()));
        let only = |kind: Type| ObjectBuilder::new().schema_type(kind);
        let flat = || ArrayBuilder::new().items(of(&[Type::Number, Type::Boolean, Type::Null]));
        let slot = of(&[Type::String, Type::Number, Type::Boolean, Type::Null]);
        AnyOfBuilder::new()
            .description(Some("A pattern, text, record or embedding, as its layer's kind asks. In a cue, `null` or `?` marks an unknown unit."))
            .item(flat().title(Some("Flat array")))
            .item(ArrayBuilder::new().title(Some("Array of rows")).items(flat()))
            .item(ArrayBuilder::new().title(Some("Rows of text")).items(only(Type::String)))
            .item(only(Type::Object).title(Some("Active units")).property("on", ArrayBuilder::new().items(only(Type::Integer))).required("on"))
            .item(only(Type::String).title(Some("Text")))
            .item(only(Type::Object).title(Some("Record")).additional_properties(Some(AdditionalProperties::RefOr(slot.into()))))
            .examples([serde_json::json!([".#.", "###", ".#."])])
            .into()
    }
}

impl utoipa::ToSchema for Value {}

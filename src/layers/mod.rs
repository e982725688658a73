//! Users' values to patterns and back. Inside, every unit lies in [−1, 1] and an unknown one is 0.

mod column;
mod compare;
mod embedding;
mod hashing;
pub(crate) mod parse;
mod pattern;
pub(crate) mod print;
mod recognition;
mod record;
mod similarities;
mod text;
mod totals;
mod value;

use serde::{Deserialize, Serialize};

pub(crate) use column::{Column, Query, Taught};
pub(crate) use compare::Wanted;
pub(crate) use pattern::Notation;
pub(crate) use similarities::Similarities;
pub(crate) use totals::Totals;
pub use value::{Cells, Value};

use crate::error::{Error, ErrorKind, Result};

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

impl Kind {
    /// Whether the layer's units are the user's own, so that a network state means something.
    pub fn is_pattern(self) -> bool {
        matches!(self, Self::Bipolar | Self::Binary | Self::Real)
    }
}

/// A layer whose settings have been checked.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Layer {
    pub kind: Kind,
    pub size: usize,
    /// The length of a row, if the layer has a shape of two dimensions.
    pub width: Option<usize>,
    /// The user's values that stand for −1 and 1.
    pub range: [f64; 2],
    /// Whether the network needs an embedding as ±1 rather than as a direction.
    pub projected: bool,
    /// Whether texts are identifiers, which are taken as they are written.
    pub exact: bool,
}

impl Layer {
    /// Units in the network.
    pub fn units(&self) -> usize {
        match self.kind {
            Kind::Embedding if self.projected => embedding::code_units(self.size),
            _ => self.size,
        }
    }

    /// Whether the network's units take values between −1 and 1.
    pub fn is_graded(&self) -> bool {
        self.kind == Kind::Real || (self.kind == Kind::Embedding && !self.projected)
    }

    fn refuse(&self, value: &Value) -> Error {
        let accepted = match self.kind {
            Kind::Bipolar | Kind::Binary => "an array, an array of rows, rows of text or {\"on\": […]}",
            Kind::Real => "an array of numbers, flat or in rows",
            Kind::Text => "a string",
            Kind::Record => "a flat object of slots",
            Kind::Embedding => "an array of numbers",
        };
        Error::invalid(format!("got {}, but a layer of kind `{}` takes {accepted}", value.describe(), self.kind))
    }

    fn check_bytes(&self, bytes: usize, limit: usize) -> Result<()> {
        if bytes > limit {
            let detail = format!("this {} has {bytes} bytes; the limit is {limit}", self.kind);
            return Err(Error::new(ErrorKind::TooLarge, detail));
        }
        Ok(())
    }
}

//! Snapshots and changes as safetensors files. `docs/snapshots.md` describes the format.

mod read;
mod write;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use write::Encoded;

use super::{Payload, Settings, Value};
use crate::layers::Notation;

#[cfg(target_endian = "big")]
compile_error!("tensors are written as they lie in memory, and safetensors is little-endian");

const VERSION: u32 = 1;
/// The one key of the file's metadata.
const MANIFEST: &str = "recency";
/// W and V, each with one row an input unit.
const MATRICES: [&str; 2] = ["w_transposed", "v_transposed"];
/// The two factors of an update to W and to V.
const FACTORS: [[&str; 2]; 2] = [["w_inputs", "w_outputs"], ["v_inputs", "v_outputs"]];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest<'a> {
    format: u32,
    revision: u64,
    /// Only in a snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    settings: Option<Cow<'a, Settings>>,
    clock: f64,
    next_serial: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    one_way: bool,
    /// Only in a change that updates the weights: each matrix's scale.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    scales: Vec<f32>,
}

/// One line of the `items` tensor.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ItemLine<'a> {
    id: Cow<'a, str>,
    serial: u64,
    stamp: f64,
    x: SideForm,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    y: Option<SideForm>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    payload: Option<Payload>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SideForm {
    /// The value is this item's row of the side's tensor, and was written like this.
    Notation(Notation),
    /// A text or record.
    Value(Value),
}

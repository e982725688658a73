//! Snapshots and changes as safetensors files. `docs/snapshots.md` describes the format.

mod read;
mod write;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Payload;
use crate::layers::StoredValue;

const VERSION: u32 = 1;

/// One line of the `items` tensor.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ItemLine<'a> {
    id: Cow<'a, str>,
    serial: u64,
    stamp: f64,
    x: StoredValue,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    y: Option<StoredValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    payload: Option<Payload>,
}

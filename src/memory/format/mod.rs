//! Snapshots and changes as safetensors files. `docs/snapshots.md` describes the format.

#[cfg(feature = "server")]
mod layout;
mod read;
mod write;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

#[cfg(feature = "server")]
pub use layout::Layout;

use super::Payload;
use crate::layers::StoredValue;

const VERSION: u32 = 2;

/// One line of the `items` tensor.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ItemLine<'a> {
    /// First, so that it can be found without parsing the rest.
    serial: u64,
    id: Cow<'a, str>,
    stamp: f64,
    /// Absent in format 1.
    times: Option<Cow<'a, [f64]>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    omitted_times: Option<u64>,
    x: StoredValue,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    y: Option<StoredValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    payload: Option<Payload>,
}

/// Whether a store has erased this line, by filling it with zeros.
fn is_blank(line: &[u8]) -> bool {
    line.first() == Some(&0)
}

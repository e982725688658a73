//! Whether the transparent part of a cue hides something, or is the background of a cut-out picture.
//!
//! The pixels cannot tell, but the memory can: a cut-out that it was taught is there, laid on white.

use crate::cli::failure::Failure;
use crate::cli::input::{Input, Side};
use crate::client::RemoteMemory;
use crate::memory::{RecallRequest, Value};

/// A similarity of 1, but for rounding.
const IDENTICAL: f64 = 0.9999;

pub async fn choose_readings(input: &mut Input, side: Side, memory: &RemoteMemory) -> Result<(), Failure> {
    for entry in &mut input.entries {
        let Some(as_taught) = entry.as_taught.take() else { continue };
        if is_stored(as_taught.clone(), side, memory).await? {
            *entry.fields.side(side) = Some(as_taught);
            input.notes.add(&entry.place, "laid on white, as it was taught");
        } else {
            input.notes.add(&entry.place, "transparent pixels are unknown units");
        }
    }
    Ok(())
}

async fn is_stored(value: Value, side: Side, memory: &RemoteMemory) -> Result<bool, Failure> {
    let cue = if side == Side::X { RecallRequest::from_x(value) } else { RecallRequest::from_y(value) };
    let request = RecallRequest { threshold: Some(IDENTICAL), patterns: Some(false), ..cue };
    Ok(memory.recall(&request).await.map_err(|error| Failure::from(&error))?.matched.is_some())
}

//! A layer in a few characters: `49`, `7x7`, `binary:7x7`, `real:28x28:0..255`, `text:exact`, `embedding:384`.

use super::options::{finite, named};
use crate::memory::{Kind, LayerSettings};

pub fn parse(text: &str) -> Result<LayerSettings, String> {
    let advice = || "expected a layer such as 49, 7x7, binary:7x7, real:28x28:0..255, text or embedding:384".to_owned();
    let mut parts = text.split(':').map(str::trim).peekable();
    let mut layer = LayerSettings::default();
    if let Some(kind) = parts.next_if(|part| part.starts_with(char::is_alphabetic)) {
        layer.kind = named(kind).map_err(|error| error.to_string())?;
    }
    if let Some(size) = parts.next_if(|&part| part != "exact") {
        let lengths: Result<Vec<usize>, _> = size.split(['x', 'X', '×']).map(|length| length.trim().parse()).collect();
        match lengths.map_err(|_| advice())? {
            lengths if lengths.len() == 1 => layer.size = Some(lengths[0]),
            lengths => layer.shape = Some(lengths),
        }
    }
    layer.exact = parts.next_if_eq(&"exact").is_some();
    if let Some(range) = parts.next() {
        let (low, high) = range.split_once("..").ok_or_else(advice)?;
        layer.range = Some([finite(low)?, finite(high)?]);
    }
    parts.next().map_or(Ok(layer), |_| Err(advice()))
}

pub fn describe(layer: &LayerSettings) -> String {
    let lengths = layer.shape.clone().unwrap_or_else(|| layer.size.into_iter().collect());
    let size = lengths.iter().map(usize::to_string).collect::<Vec<_>>().join("x");
    let range = layer.range.map(|[low, high]| format!(":{low}..{high}")).unwrap_or_default();
    let exact = if layer.exact { ":exact" } else { "" };
    if layer.kind == Kind::default() { size } else { format!("{}:{size}{range}{exact}", layer.kind) }
}

//! CSV, TSV and whitespace tables. The layer says whether to expect numbers or words.

mod columns;
mod headings;
mod marks;
mod numbers;
mod rows;
mod words;

pub use words::is_column_name;

use std::borrow::Cow;
use std::path::Path;

use serde_json::json;

use super::{Fields, Input, Place, Reader, Side, grid};
use crate::cli::failure::Failure;
use crate::cli::picture::shape;
use crate::layers::Takes;
use crate::memory::LayerSettings;

#[derive(clap::Args)]
#[command(next_help_heading = "Tables")]
pub struct TableOptions {
    /// The column of labels beside the patterns: first, last or its name [default: the one that is plain to see]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The first row names the columns
    #[arg(long)]
    header: bool,
    /// The first row is data
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
}

impl TableOptions {
    fn has_header(&self) -> Option<bool> {
        (self.header || self.no_header).then_some(self.header)
    }
}

pub fn read(text: &str, path: &Path, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let text: Cow<str> =
        if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() };
    match reader.layer.kind.takes() {
        Takes::Text => words::read(&text, path, file, reader),
        Takes::Slots => {
            Err(Failure::at(file, r#"this is not JSON, which a record layer needs: {"x": {"slot": "value"}}"#))
        }
        _ if marks::is_marked(&text, reader) => marks::read(&text, file, reader),
        _ if grid::is_grid(&text) => grid::read(&text, file, reader),
        _ => numbers::read(&text, file, reader),
    }
}

/// How many of a run of rows make one pattern, if they make whole patterns at all.
pub fn rows_per_grid(rows: usize, width: usize, layer: &LayerSettings) -> Option<usize> {
    let size = layer.size?;
    let height = match shape(layer) {
        _ if width == size => 1,
        _ if width == 1 && rows == size => size,
        _ if !layer.kind.is_pattern() => return None,
        Some([height, columns]) if width == columns => height,
        None if rows * width == size => rows,
        None if width * width == size => width,
        _ => return None,
    };
    rows.is_multiple_of(height).then_some(height)
}

pub fn label_is_y(reader: &Reader) -> bool {
    reader.side == Side::X && reader.settings.y.as_ref().is_some_and(|layer| layer.kind.takes() == Takes::Text)
}

/// Many patterns share a label, so it cannot be their id.
pub fn add_label(fields: &mut Fields, label: &str, reader: &Reader) {
    if label_is_y(reader) {
        fields.y = Some(label.into());
    } else {
        fields.payload = Some(json!({"label": label}).into());
    }
}

//! Figures as SVG: line charts, and sheets of pixel grids.

mod axis;
mod chart;
mod pen;
mod sheet;

pub use axis::Axis;
pub use chart::{Chart, Panel, Series};
pub use pen::Pen;
pub use sheet::{Ink, Sheet};

const FONT: &str = "Helvetica,Arial,sans-serif";

//! Sheets of small square patterns with captions.
//!
//! Each pattern is one path. A charting library would write an element for every pixel.

use super::FONT;
use crate::experiments::Plot;

#[derive(Clone, Copy)]
pub enum Ink {
    Plain,
    /// Coloured, and underlined for readers who cannot see the colour.
    Wrong,
}

pub struct Sheet {
    /// The side of one pixel of a pattern.
    cell: usize,
    elements: Vec<String>,
}

impl Sheet {
    pub fn new(cell: usize) -> Self {
        Self { cell, elements: Vec::new() }
    }

    /// Here and in `label`, the text is written as markup.
    pub fn heading(&mut self, left: usize, baseline: usize, text: &str) {
        self.elements.push(format!(r#"<text x="{left}" y="{baseline}" font-weight="bold">{text}</text>"#));
    }

    pub fn label(&mut self, left: usize, baseline: usize, text: &str) {
        self.elements.push(format!(r#"<text x="{left}" y="{baseline}">{text}</text>"#));
    }

    pub fn grid(&mut self, left: usize, top: usize, pattern: &[bool], ink: Ink) {
        let (cell, side) = (self.cell, pattern.len().isqrt());
        let mut path = String::new();
        for (row, pixels) in pattern.chunks(side).enumerate() {
            let mut column = 0;
            for run in pixels.chunk_by(|a, b| a == b) {
                if run[0] {
                    path += &format!("M{column} {row}h{}v1H{column}", run.len());
                }
                column += run.len();
            }
        }
        let (colour, underline) = match ink {
            Ink::Plain => ("#000", String::new()),
            Ink::Wrong => ("#D55E00", format!("M0 {side}.5h{side}v.3H0")),
        };
        self.elements.push(format!(
            r##"<g transform="translate({left} {top})scale({cell})"><path fill="#eee" d="M0 0h{side}v{side}H0"/><path fill="{colour}" d="{path}{underline}"/></g>"##
        ));
    }

    pub fn divider(&mut self, left: usize, top: usize, length: usize) {
        self.elements.push(format!(
            r##"<path stroke="#0072B2" stroke-width="2" stroke-dasharray="5 4" d="M{left} {top}v{length}"/>"##
        ));
    }

    pub fn finish(self, name: &'static str, width: usize, height: usize) -> Plot {
        let size = format!(r#"width="{width}" height="{height}""#);
        let svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" {size} viewBox=\"0 0 {width} {height}\" font-family=\"{FONT}\" \
             font-size=\"14\">\n<rect {size} fill=\"#fff\"/>\n{}\n</svg>\n",
            self.elements.join("\n")
        );
        Plot { name, svg }
    }
}

//! Line charts: a grid of lettered panels, with legends below them, where they cover no data.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Axis, FONT, Pen};
use crate::experiments::Plot;

// Plotters rounds to whole pixels, so a figure is drawn at twice the size that it is read at.
const WIDTH: u32 = 1920;
const PANEL_HEIGHT: u32 = 480;
const LEGEND_ROW: u32 = 40;
const LEGEND_INDENT: i32 = 100;
const TEXT_SIZE: u32 = 31;
const MOST_MARKERS: usize = 15;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

#[derive(Clone)]
pub struct Series {
    label: String,
    pen: Pen,
    points: Vec<(f64, f64)>,
}

impl Series {
    pub fn new(label: impl Into<String>, pen: Pen, points: Vec<(f64, f64)>) -> Self {
        assert!(!points.is_empty(), "a curve needs points");
        Self { label: label.into(), pen, points }
    }
}

pub struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

pub struct Chart {
    columns: usize,
    panels: Vec<Panel>,
    /// Side by side below the panels.
    legends: Vec<Vec<Series>>,
}

impl Chart {
    pub fn with_one_legend(columns: usize, panels: impl IntoIterator<Item = Panel>) -> Self {
        let panels = Vec::from_iter(panels);
        let mut legend: Vec<Series> = Vec::new();
        for series in panels.iter().flat_map(|panel| &panel.series) {
            if legend.iter().all(|known| known.label != series.label) {
                legend.push(series.clone());
            }
        }
        Self { columns, panels, legends: vec![legend] }
    }

    /// A single row of panels.
    pub fn with_own_legends(panels: impl IntoIterator<Item = Panel>) -> Self {
        let panels = Vec::from_iter(panels);
        Self { columns: panels.len(), legends: panels.iter().map(|panel| panel.series.clone()).collect(), panels }
    }

    pub fn draw(&self, name: &'static str) -> Plot {
        let mut svg = String::new();
        self.draw_into(&mut svg).expect("drawing into a string cannot fail");
        Plot { name, svg }
    }

    fn draw_into(&self, svg: &mut String) -> Drawn {
        let rows = self.panels.len().div_ceil(self.columns);
        let legend_width = WIDTH / self.legends.len() as u32;
        let legend_rows = self.legends.iter().map(|legend| legend.len().div_ceil(layout(legend, legend_width).0));
        let panels_height = rows as u32 * PANEL_HEIGHT;
        let height = panels_height + (legend_rows.max().unwrap_or(0) as u32 + 1) * LEGEND_ROW;
        let root = SVGBackend::with_string(svg, (WIDTH, height)).into_drawing_area();
        root.fill(&WHITE)?;
        let (above, below) = root.split_vertically(panels_height);
        for ((area, panel), letter) in above.split_evenly((rows, self.columns)).iter().zip(&self.panels).zip('a'..) {
            draw_panel(area, panel, letter)?;
        }
        for (area, legend) in below.split_evenly((1, self.legends.len())).iter().zip(&self.legends) {
            draw_legend(area, legend)?;
        }
        root.present()
    }
}

fn text() -> TextStyle<'static> {
    TextStyle::from((FONT, TEXT_SIZE)).pos(Pos::new(HPos::Left, VPos::Center))
}

fn draw_panel(area: &Area, panel: &Panel, letter: char) -> Drawn {
    area.draw_text(&letter.to_string(), &text().font.style(FontStyle::Bold).color(&BLACK).pos(text().pos), (16, 34))?;
    area.draw_text(&panel.title, &text(), (48, 34))?;
    let mut chart = ChartBuilder::on(area)
        .margin_top(60)
        .margin_left(12)
        .margin_right(30)
        .x_label_area_size(76)
        .y_label_area_size(88)
        .build_cartesian_2d(panel.x.clone(), panel.y.clone())?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .bold_line_style(RGBColor(225, 225, 225).stroke_width(2))
        .axis_style(BLACK.stroke_width(2))
        .set_all_tick_mark_size(7)
        .label_style((FONT, TEXT_SIZE - 3))
        .axis_desc_style((FONT, TEXT_SIZE))
        .x_desc(panel.x.label)
        .y_desc(panel.y.label)
        .draw()?;
    let (left, top) = area.get_base_pixel();
    for (index, series) in panel.series.iter().enumerate() {
        let on_figure = series.points.iter().map(|point| chart.backend_coord(point));
        let pixels = Vec::from_iter(on_figure.map(|(x, y)| (x - left, y - top)));
        // Crowded markers are thinned, each curve's from another start so that equal curves all show.
        let every = if pixels.len() > MOST_MARKERS { 4 } else { 1 };
        draw_curve(area, series.pen, &pixels, pixels.iter().copied().skip(index % every).step_by(every))?;
    }
    Ok(())
}

fn draw_curve(area: &Area, pen: Pen, line: &[(i32, i32)], marks: impl IntoIterator<Item = (i32, i32)>) -> Drawn {
    let stroke = pen.colour.stroke_width(3);
    if pen.dashed {
        area.draw(&DashedPathElement::new(line.to_vec(), 14, 10, stroke))?;
    } else {
        area.draw(&PathElement::new(line, stroke))?;
    }
    for (x, y) in marks.into_iter().filter(|_| !pen.marker.is_empty()) {
        let corners = Vec::from_iter(pen.marker.iter().map(|(right, down)| (x + right, y + down)));
        area.draw(&Polygon::new(corners, pen.colour))?;
    }
    Ok(())
}

/// How many entries fit in a row, and the width of each.
fn layout(legend: &[Series], width: u32) -> (usize, usize) {
    let longest = legend.iter().map(|series| series.label.chars().count()).max().unwrap_or(0);
    let pitch = 100 + 12 * longest;
    let fitting = ((width as usize - LEGEND_INDENT as usize) / pitch).max(1);
    (legend.len().div_ceil(legend.len().div_ceil(fitting)), pitch)
}

fn draw_legend(area: &Area, legend: &[Series]) -> Drawn {
    let (columns, pitch) = layout(legend, area.dim_in_pixel().0);
    for (index, series) in legend.iter().enumerate() {
        let x = LEGEND_INDENT + (index % columns * pitch) as i32;
        let y = (index / columns + 1) as i32 * LEGEND_ROW as i32;
        draw_curve(area, series.pen, &[(x, y), (x + 60, y)], [(x + 30, y)])?;
        area.draw_text(&series.label, &text(), (x + 70, y))?;
    }
    Ok(())
}

//! An image cut into one cell for each unit.

use std::ops::Range;

use image::DynamicImage;

/// Brightness, from 0 to 1. The extremes keep what averaging loses: a stroke far thinner than the cell.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    /// NaN if most of the cell is unknown.
    pub mean: f64,
    pub darkest: f64,
    pub lightest: f64,
}

impl Cell {
    pub fn is_known(&self) -> bool {
        !self.mean.is_nan()
    }

    pub fn spread(&self) -> f64 {
        self.lightest - self.darkest
    }
}

/// What a transparent pixel stands for.
#[derive(Clone, Copy)]
pub enum Transparency {
    White,
    Unknown,
}

/// The luma of white: the largest 16-bit sample, times the sum of the weights.
const WHITE: u32 = 65535 * 1000;

/// With the weights of ITU-R BT.601.
fn luma([red, green, blue]: [u32; 3]) -> u32 {
    299 * red + 587 * green + 114 * blue
}

/// The cells, row after row.
pub fn of(image: &DynamicImage, grid: [usize; 2], transparency: Transparency) -> Vec<Cell> {
    let pixels = [image.height() as usize, image.width() as usize];
    let widen = |sample: u8| 257 * u32::from(sample);
    let blend = |[red, green, blue, alpha]: [u32; 4]| {
        let luma = luma([red, green, blue]);
        match transparency {
            Transparency::White => Some(WHITE - (u64::from(WHITE - luma) * u64::from(alpha) / 65535) as u32),
            Transparency::Unknown => (alpha > 65535 / 2).then_some(luma),
        }
    };
    // The usual layouts are read where they lie: converting a photograph takes longer than decoding it.
    match image {
        DynamicImage::ImageLuma8(image) => summarise(image, pixels, grid, |[grey]| Some(luma([widen(grey); 3]))),
        DynamicImage::ImageRgb8(image) => summarise(image, pixels, grid, |rgb| Some(257 * luma(rgb.map(u32::from)))),
        DynamicImage::ImageRgba8(image) => summarise(image, pixels, grid, |rgba| blend(rgba.map(widen))),
        _ => summarise(&image.to_rgba16(), pixels, grid, |rgba| blend(rgba.map(u32::from))),
    }
}

/// Each cell's mean brightness on white, for a fixed cut.
///
/// It is summed in floats, unlike `Cell::mean`, because rounding decides a cell that lies exactly at the cut, and
/// memories taught by version 0.1.0 hold what this very sum gave.
pub fn brightness(image: &DynamicImage, [rows, columns]: [usize; 2]) -> Vec<f64> {
    let (image, height, width) = (image.to_rgba16(), image.height() as usize, image.width() as usize);
    let on_white = |x: usize, y: usize| {
        let [red, green, blue, alpha] = image[(x as u32, y as u32)].0.map(u32::from);
        1.0 - (1.0 - f64::from(luma([red, green, blue])) / 1000.0 / 65535.0) * f64::from(alpha) / 65535.0
    };
    let cell = |index: usize| {
        let (ys, xs) = (span(index / columns, rows, height), span(index % columns, columns, width));
        let area = (ys.len() * xs.len()) as f64;
        ys.flat_map(|y| xs.clone().map(move |x| on_white(x, y))).sum::<f64>() / area
    };
    (0..rows * columns).map(cell).collect()
}

fn summarise<Sample: Copy, const CHANNELS: usize>(
    samples: &[Sample],
    [height, width]: [usize; 2],
    [rows, columns]: [usize; 2],
    luma_of: impl Fn([Sample; CHANNELS]) -> Option<u32>,
) -> Vec<Cell> {
    let (pixels, _) = samples.as_chunks::<CHANNELS>();
    let cell = |index: usize| {
        let (ys, xs) = (span(index / columns, rows, height), span(index % columns, columns, width));
        let area = ys.len() * xs.len();
        let (mut sum, mut known, mut darkest, mut lightest) = (0, 0, WHITE, 0);
        for y in ys {
            for luma in pixels[y * width..][xs.clone()].iter().filter_map(|&pixel| luma_of(pixel)) {
                (sum, known) = (sum + u64::from(luma), known + 1);
                (darkest, lightest) = (darkest.min(luma), lightest.max(luma));
            }
        }
        let mean = if 2 * known >= area { sum as f64 / known as f64 } else { f64::NAN };
        let [mean, darkest, lightest] = [mean, darkest.into(), lightest.into()].map(|luma| luma / f64::from(WHITE));
        Cell { mean, darkest, lightest }
    };
    (0..rows * columns).map(cell).collect()
}

/// The pixels of one cell along one side. Where cells outnumber pixels, it is the pixel under the cell's centre.
fn span(cell: usize, cells: usize, pixels: usize) -> Range<usize> {
    if pixels < cells {
        let centre = (2 * cell + 1) * pixels / (2 * cells);
        return centre..centre + 1;
    }
    (cell * pixels).div_ceil(cells)..((cell + 1) * pixels).div_ceil(cells)
}

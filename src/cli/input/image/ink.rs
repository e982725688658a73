//! Which cells of a picture count as dark.

use super::cells::Cell;
use crate::cli::input::threshold::Split;

/// A difference in brightness, as a share of the picture's white, that is more than the grain of paper or JPEG.
const CLEAR_CONTRAST: f64 = 0.1;
/// Pixels of one cell that differ by this share of white are ink and paper.
const INK_CONTRAST: f64 = 0.3;
/// A thin stroke covers less than this share of a cell that it crosses.
const THIN_STROKE: f64 = 0.4;
const ONE_LEVEL: f64 = 1.0 / 255.0;
/// How far a sensor's noise sets single pixels apart, however dim the picture is.
const PIXEL_NOISE: f64 = 16.0 * ONE_LEVEL;
/// Under a dimmer white, the steps that JPEG rounds to would pass for clear contrast.
const DIMMEST_WHITE: f64 = 0.15;

/// `None` if the picture is blank. What it gives for an unknown cell means nothing.
pub fn find(cells: &[Cell], columns: usize, pixels_per_cell: usize) -> Option<Vec<bool>> {
    // Noise averages out over a cell, but rounding does not.
    let noise = (PIXEL_NOISE / (pixels_per_cell.max(1) as f64).sqrt()).max(1.5 * ONE_LEVEL);
    let white = white(cells, noise);
    let inverse =
        |cell: &Cell| Cell { mean: 1.0 - cell.mean, darkest: 1.0 - cell.lightest, lightest: 1.0 - cell.darkest };
    let around_light_strokes = || {
        let strokes = pen_strokes(&cells.iter().map(inverse).collect::<Vec<_>>(), white)?;
        Some(strokes.into_iter().map(|is_stroke| !is_stroke).collect())
    };
    pen_strokes(cells, white).or_else(around_light_strokes).or_else(|| darker_part(cells, columns, white, noise))
}

/// What contrast is measured against: the lightest pixel, so that exposure does not matter.
/// If the cells differ by no more than noise it is full white, or a black frame's noise would become a picture.
fn white(cells: &[Cell], noise: f64) -> f64 {
    if Split::of(cells.iter().map(|cell| cell.mean)).is_none_or(|split| split.gap() <= noise) {
        return 1.0;
    }
    cells.iter().filter(|cell| cell.is_known()).map(|cell| cell.lightest).fold(DIMMEST_WHITE, f64::max)
}

/// The ink, if the picture is thin dark strokes on plain paper. Each cell is compared with its own paper,
/// because a shadow or a filled shape changes a cell's mean far more than a stroke does.
fn pen_strokes(cells: &[Cell], white: f64) -> Option<Vec<bool>> {
    let known = || cells.iter().filter(|cell| cell.is_known());
    let is_crossed = |cell: &Cell| cell.spread() >= INK_CONTRAST * white;
    let coverage = |cell: &Cell| (cell.lightest - cell.mean) / cell.spread();
    let coverages = sorted(known().filter(|cell| is_crossed(cell)).map(coverage));
    let plain = known().filter(|cell| cell.spread() < INK_CONTRAST * white / 2.0).count();
    let textured = known().count() - plain - coverages.len();
    let mostly_thin = *coverages.get(coverages.len() * 2 / 3)? < THIN_STROKE;
    if !mostly_thin || plain < known().count() / 2 || textured > coverages.len() / 2 {
        return None;
    }
    // A stroke that only clips a cell's corner does not turn it on.
    let least_coverage = coverages[coverages.len() / 2] / 2.0;
    let means = sorted(known().map(|cell| cell.mean));
    let is_filled = |cell: &Cell| cell.mean < means[means.len() / 2] / 2.0;
    Some(cells.iter().map(|cell| is_filled(cell) || (is_crossed(cell) && coverage(cell) >= least_coverage)).collect())
}

/// The cells below the picture's own threshold, unless what that separates is only grain or shading.
fn darker_part(cells: &[Cell], columns: usize, white: f64, noise: f64) -> Option<Vec<bool>> {
    let split = Split::of(cells.iter().map(|cell| cell.mean))?;
    let is_dark = |cell: &Cell| cell.mean < split.threshold();
    let gap_in = |level: fn(&Cell) -> f64| {
        let side = |dark| mean(cells.iter().filter(|cell| cell.is_known() && is_dark(cell) == dark).map(level));
        side(false) - side(true)
    };
    // A pale pencil line hardly changes the mean of a cell, but shows in its darkest pixel.
    let is_clear =
        split.gap().max(gap_in(|cell| cell.darkest)).max(gap_in(|cell| cell.lightest)) >= CLEAR_CONTRAST * white;
    // Shading grows with the light, so less contrast is enough in a dim picture than on a white page.
    let is_more_than_shading = split.gap() >= 0.01 + 0.04 * split.high;
    // Grain differs between neighbours about as much as across the threshold. In a picture, neighbours are alike.
    let steps = cells.chunks(columns).flat_map(|row| row.windows(2)).map(|pair| (pair[0].mean - pair[1].mean).abs());
    let steps = sorted(steps.filter(|step| !step.is_nan()));
    let grain = steps.get(steps.len() / 2).copied().unwrap_or_default();
    // In a small letter they are not, but it has two clean tones and nothing between them.
    let scatter = |cell: &Cell| (cell.mean - if is_dark(cell) { split.low } else { split.high }).abs();
    let is_two_tone = split.gap() > 10.0 * mean(cells.iter().filter(|cell| cell.is_known()).map(scatter));
    // JPEG smooths grain, so a gap that noise alone could make has to stand out further.
    let margin = if split.gap() > noise { 2.0 } else { 3.0 };
    let is_more_than_grain = is_two_tone || split.gap() > margin * mean(steps.into_iter());
    // Grass or gravel averages out as grain does, but its pixels are far apart.
    let is_texture = mean(cells.iter().filter(|cell| cell.is_known()).map(Cell::spread)) >= INK_CONTRAST * white;
    if !(is_clear || (is_more_than_shading && (is_more_than_grain || is_texture))) {
        return None;
    }
    let threshold =
        if split.gap() < INK_CONTRAST { balanced(split.threshold(), cells, grain) } else { split.threshold() };
    Some(cells.iter().map(|cell| cell.mean < threshold).collect())
}

/// In a photograph of low contrast, Otsu's threshold may pick out a few craters and leave the rest of the moon
/// flat. Unless the rest is flat in truth, this keeps a fair share of the cells on either side.
fn balanced(threshold: f64, cells: &[Cell], grain: f64) -> f64 {
    let means = sorted(cells.iter().filter(|cell| cell.is_known()).map(|cell| cell.mean));
    let [low, middle, high] = [1, 2, 3].map(|quarters| means[means.len() * quarters / 4]);
    let is_flat = (middle - low).min(high - middle) <= ONE_LEVEL || high - low <= 2.0 * grain;
    if is_flat { threshold } else { threshold.clamp(low, high) }
}

fn sorted(numbers: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut numbers: Vec<f64> = numbers.collect();
    numbers.sort_unstable_by(f64::total_cmp);
    numbers
}

fn mean(numbers: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = numbers.fold((0.0, 0.0), |(sum, count), number| (sum + number, count + 1.0));
    sum / count
}

//! A cue as a multiple of an item plus a remainder, and whether that remainder is noise.
//!
//! Noise falls anywhere. What tells one handwritten 3 from another does not: it lies where the other items have ink,
//! along the item's edges, and in runs.

use crate::linalg::{dot, map_into, map_pairs, vectorized, zeros};

/// Noise gives three squared z-scores a sum above this about twice in a thousand.
const BEYOND_NOISE: f32 = 12.0;
/// Whatever its shape, a remainder may be this share of what the other items leave unexplained.
const SMALL_REMAINDER: f32 = 0.19;
/// Runs may be this share of what the item explains, as when a picture is cropped or resized a little differently.
const SLIGHT_RUNS: f32 = 0.03;
/// If the item's edges are still in place, the runs are a patch that covers it, and may be this share.
const COVERING_RUNS: f32 = 0.3;
const MOST_EDGES_LOST: f32 = 0.2;

/// Its vectors are padded, have a mean of 0 over the known units, and are 0 elsewhere.
pub struct Fit {
    grid: Grid,
    mask: Mask,
    /// The item over all of its units, known or not.
    whole_item: Vec<f32>,
    item: Vec<f32>,
    cue: Vec<f32>,
    remainder: Vec<f32>,
    pub slope: f32,
}

/// Which units are neighbours.
#[derive(Clone, Copy)]
pub struct Grid {
    pub size: usize,
    /// The length of a row. Without it, a unit has neighbours only to its left and right.
    pub width: Option<usize>,
}

struct Mask {
    /// 1 for each known unit.
    known: Vec<f32>,
    count: f32,
}

impl Fit {
    pub fn new(cue: &[f32], whole_item: Vec<f32>, known: Vec<f32>, grid: Grid) -> Self {
        let mask = Mask { count: dot(&known, &known), known };
        let (item, cue) = (centred(&whole_item, &mask), centred(cue, &mask));
        let (slope, remainder) = regress(&cue, &item);
        Self { grid, mask, whole_item, item, cue, remainder, slope }
    }

    pub fn correlation(&self) -> f32 {
        self.slope * ratio(dot(&self.item, &self.item), dot(&self.cue, &self.cue)).sqrt()
    }

    /// About how many units the correlation rests on.
    pub fn supporting_units(&self) -> f32 {
        z_score(&self.cue, &self.item).powi(2)
    }

    /// The product of the cue's and the item's correlations between neighbours, from 0 to 1.
    pub fn shared_smoothness(&self) -> f32 {
        let smoothness =
            |values: &[f32]| ratio(dot(values, &mean_of_neighbours(values, self.grid)), dot(values, values));
        (smoothness(&self.cue) * smoothness(&self.item)).max(0.0)
    }

    /// Whether the remainder has a shape, and is more than a patch or a slight shift would leave.
    ///
    /// `others` is the other items' mean.
    pub fn is_other_thing(&self, others: Vec<f32>) -> bool {
        let around = |values: &[f32]| mean_of_neighbours(values, self.grid);
        let (remainder, others) = (&self.remainder, centred(&others, &self.mask));
        // What a blur would change in the item is its edges.
        let (smoothness, edges) = regress(&centred(&around(&self.whole_item), &self.mask), &self.item);
        let run_products = dot(remainder, &around(remainder));
        let run_error = {
            let squares = combined(remainder, remainder, |a, b| a * b);
            // These sums meet each pair of neighbours twice, and divide by the neighbours that a unit has.
            let directions = if self.grid.width.is_some() { 2.0 } else { 1.0 };
            (dot(&squares, &around(&squares)) / directions).sqrt()
        };
        let excess = |z: f32| z.max(0.0).powi(2);
        let like_others = excess(z_score(remainder, &regress(&others, &self.item).1));
        let in_shapes = excess(z_score(remainder, &edges)) + excess(ratio(run_products, run_error));
        if like_others + in_shapes <= BEYOND_NOISE {
            return false;
        }

        let (left_by_others, left_by_item) = (self.left_by(&others), dot(remainder, remainder));
        if left_by_item <= SMALL_REMAINDER * left_by_others {
            return false;
        }
        if left_by_item >= left_by_others || in_shapes <= BEYOND_NOISE {
            return true;
        }
        // Smooth things resemble each other easily, so runs count against an item as far as it is smooth itself.
        let runs = smoothness.abs() * run_products / (left_by_others - left_by_item);
        let edges_lost = dot(remainder, &edges) / (self.slope * (1.0 - smoothness) * dot(&self.item, &self.item));
        !(runs <= SLIGHT_RUNS || (runs <= COVERING_RUNS && edges_lost <= MOST_EDGES_LOST))
    }

    /// The squared length of what the best positive multiple of `pattern` leaves of the cue.
    fn left_by(&self, pattern: &[f32]) -> f32 {
        dot(&self.cue, &self.cue) - ratio(dot(&self.cue, pattern).max(0.0).powi(2), dot(pattern, pattern))
    }
}

fn ratio(numerator: f32, denominator: f32) -> f32 {
    if denominator > 1e-20 { numerator / denominator } else { 0.0 }
}

#[inline(always)]
fn combined(a: &[f32], b: &[f32], combine: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let mut out = zeros(a.len());
    vectorized(
        #[inline(always)]
        || map_into(&mut out, a, b, combine),
    );
    out
}

fn centred(values: &[f32], mask: &Mask) -> Vec<f32> {
    let mean = ratio(dot(values, &mask.known), mask.count);
    combined(values, &mask.known, |value, known| (value - mean) * known)
}

/// The multiple of `on` that is nearest to `values`, and what it leaves of them.
fn regress(values: &[f32], on: &[f32]) -> (f32, Vec<f32>) {
    let slope = ratio(dot(values, on), dot(on, on));
    (slope, combined(values, on, |value, on| value - slope * on))
}

/// How far the dot product is above 0, in standard errors. Those are taken from its own terms, so a few large
/// terms cannot make it high.
fn z_score(a: &[f32], b: &[f32]) -> f32 {
    let terms = combined(a, b, |a, b| a * b);
    ratio(dot(a, b), dot(&terms, &terms).sqrt())
}

fn mean_of_neighbours(values: &[f32], Grid { size, width }: Grid) -> Vec<f32> {
    let (mut means, weight) = (zeros(size), if width.is_some() { 0.25 } else { 0.5 });
    let add = |mean: f32, value: f32| mean + weight * value;
    for step in [1].into_iter().chain(width) {
        vectorized(
            #[inline(always)]
            || {
                map_pairs(&mut means[step..size], values, add);
                map_pairs(&mut means[..size - step], &values[step..], add);
            },
        );
    }
    means
}

//! A cue as a multiple of an item plus a remainder, and whether that remainder is noise.
//!
//! Noise falls anywhere. What tells one handwritten 3 from another does not: it lies where the other items have ink,
//! along the item's edges, and in runs.

use std::array::from_fn;

use wide::f32x8;

/// Noise gives three squared z-scores a sum above this about twice in a thousand.
const BEYOND_NOISE: f32 = 12.0;
/// So many smooth, clean units show any shape plainly.
const UNMISTAKABLE: f32 = 72.0;
/// Whatever its shape, a remainder may be this share of what the other items leave unexplained.
const SMALL_REMAINDER: f32 = 0.19;
/// Runs may be this share of what the item explains, as when a picture is cropped or resized a little differently.
const SLIGHT_RUNS: f32 = 0.03;
/// If the item's edges are still in place, the runs are a patch that covers it, and may be this share.
const COVERING_RUNS: f32 = 0.3;
const MOST_EDGES_LOST: f32 = 0.2;

/// What is compared, as padded vectors.
pub struct Compared<'a> {
    /// 1 for each known unit of the cue.
    pub mask: &'a [f32],
    pub cue: &'a [f32],
    pub item: &'a [f32],
    /// The other items' mean.
    pub others: &'a [f32],
    pub size: usize,
    /// The length of a row. Without it, a unit has neighbours only to its left and right.
    pub width: Option<usize>,
}

/// Dot products over the known units, with each pattern's mean taken out.
struct Products {
    cue: f32,
    item: f32,
    others: f32,
    cue_item: f32,
    cue_others: f32,
    item_others: f32,
    item_blurred: f32,
}

pub struct Fit<'a> {
    compared: Compared<'a>,
    /// Each unit of the item replaced by the mean of its neighbours.
    blurred: Vec<f32>,
    /// Of the cue, the item, the others and the blurred item.
    means: [f32; 4],
    /// The number of known units.
    known: f32,
    products: Products,
}

impl<'a> Fit<'a> {
    pub fn new(compared: Compared<'a>) -> Self {
        let Compared { mask, cue, item, others, width, .. } = compared;
        let (step, padded) = (width.unwrap_or(1), with_margins(item.iter().copied(), width));
        let from = |start: usize| &padded[start..][..item.len()];
        let beside = from(step - 1).iter().zip(from(step + 1)).zip(from(0).iter().zip(from(2 * step)));
        let blurred: Vec<f32> = beside.map(|((left, right), (up, down))| (left + right + up + down) / 4.0).collect();

        let inputs = [mask, cue, item, others, &blurred];
        let [known, totals @ ..] =
            sums(inputs, |[known, a, b, c, d]| [known, known * a, known * b, known * c, known * d]);
        let means = totals.map(|total| ratio(total, known));
        let [cue, item, others, cue_item, cue_others, item_others, item_blurred] = sums(inputs, |units| {
            let [cue, item, others, blurred] = centred(units, means);
            [cue * cue, item * item, others * others, cue * item, cue * others, item * others, item * blurred]
        });
        let products = Products { cue, item, others, cue_item, cue_others, item_others, item_blurred };
        Self { compared, blurred, means, known, products }
    }

    /// Sums terms of the centred cue, item, others and blurred item.
    #[inline(always)]
    fn sums<const SUMS: usize>(&self, terms: impl Fn([f32x8; 4]) -> [f32x8; SUMS]) -> [f32; SUMS] {
        let Compared { mask, cue, item, others, .. } = self.compared;
        sums([mask, cue, item, others, &self.blurred], |units| terms(centred(units, self.means)))
    }

    /// The multiple of the item that is nearest to the cue.
    pub fn slope(&self) -> f32 {
        ratio(self.products.cue_item, self.products.item)
    }

    pub fn correlation(&self) -> f32 {
        self.slope() * ratio(self.products.item, self.products.cue).sqrt()
    }

    /// About how many units the correlation rests on.
    pub fn supporting_units(&self) -> f32 {
        let [squares] = self.sums(|[cue, item, ..]| [cue * item * cue * item]);
        z_score(self.products.cue_item, squares).powi(2)
    }

    /// The item's correlation between neighbours.
    fn smoothness(&self) -> f32 {
        ratio(self.products.item_blurred, self.products.item)
    }

    /// The product of the cue's and the item's correlations between neighbours, from 0 to 1.
    pub fn shared_smoothness(&self) -> f32 {
        (ratio(self.runs_left_by(0.0).0, self.products.cue) * self.smoothness()).clamp(0.0, 1.0)
    }

    /// In the cue less this multiple of the item: the sum of each unit times its next neighbour, as a mean over the
    /// directions, and the z-score of that.
    fn runs_left_by(&self, slope: f32) -> (f32, f32) {
        let Compared { mask, cue, item, width, .. } = self.compared;
        let (step, offset) = (width.unwrap_or(1), self.means[0] - slope * self.means[1]);
        let left = mask.iter().zip(cue).zip(item).map(|((known, cue), item)| known * (cue - slope * item - offset));
        let padded = with_margins(left, width);
        let from = |start: usize| &padded[step + start..][..item.len()];
        let [total, squares] = sums([from(0), from(1), from(step)], |[unit, right, down]| {
            [unit * (right + down), unit * unit * (right * right + down * down)]
        });
        // Without rows, the next unit has stood for both neighbours.
        (total / 2.0, z_score(total, if step == 1 { 2.0 * squares } else { squares }))
    }

    /// In a large, smooth picture with no gaps and little noise, another thing's shape would be unmistakable. So
    /// there the bar rises by half, and copies are hardly ever refused.
    fn beyond_noise(&self) -> f32 {
        if self.known < self.compared.size as f32 {
            return BEYOND_NOISE;
        }
        // Noise hides a shape as the fourth power of the correlation that it leaves.
        let clarity = self.known * self.smoothness().max(0.0) * self.correlation().powi(4);
        BEYOND_NOISE * (1.0 + 0.5 * (clarity / UNMISTAKABLE).min(1.0))
    }

    /// Whether the remainder has a shape, and is more than a patch or a slight shift would leave.
    pub fn is_other_thing(&self) -> bool {
        let (products, slope, smoothness) = (&self.products, self.slope(), self.smoothness());
        let others_in_item = ratio(products.item_others, products.item);
        let [left_by_item, on_others, on_others_squares, on_edges, on_edges_squares] =
            self.sums(|[cue, item, others, blurred]| {
                let remainder = cue - item * slope;
                let on_others = remainder * (others - item * others_in_item);
                // What a blur changes in the item is its edges.
                let on_edges = remainder * (blurred - item * smoothness);
                [remainder * remainder, on_others, on_others * on_others, on_edges, on_edges * on_edges]
            });
        let (run_products, run_score) = self.runs_left_by(slope);
        let excess = |z: f32| z.max(0.0).powi(2);
        let in_shapes = excess(z_score(on_edges, on_edges_squares)) + excess(run_score);
        if in_shapes + excess(z_score(on_others, on_others_squares)) <= self.beyond_noise() {
            return false;
        }

        let left_by_others = products.cue - ratio(products.cue_others.max(0.0).powi(2), products.others);
        if left_by_item <= SMALL_REMAINDER * left_by_others {
            return false;
        }
        if left_by_item >= left_by_others || in_shapes <= BEYOND_NOISE {
            return true;
        }
        // Smooth things resemble each other easily, so runs count against an item as far as it is smooth itself.
        let runs = smoothness.abs() * run_products / (left_by_others - left_by_item);
        let edges_lost = on_edges / (slope * (1.0 - smoothness) * products.item);
        !(runs <= SLIGHT_RUNS || (runs <= COVERING_RUNS && edges_lost <= MOST_EDGES_LOST))
    }
}

fn ratio(numerator: f32, denominator: f32) -> f32 {
    if denominator > 1e-20 { numerator / denominator } else { 0.0 }
}

/// How far a sum is above 0, in standard errors. Those are taken from the squares of its own terms, so a few large
/// terms cannot make it high.
fn z_score(sum: f32, squares: f32) -> f32 {
    ratio(sum, squares.sqrt())
}

/// With a row of zeros before and after, so that every unit has neighbours.
fn with_margins(units: impl ExactSizeIterator<Item = f32>, width: Option<usize>) -> Vec<f32> {
    let margin = width.unwrap_or(1);
    let mut padded = Vec::with_capacity(units.len() + 2 * margin);
    padded.resize(margin, 0.0);
    padded.extend(units);
    padded.resize(padded.len() + margin, 0.0);
    padded
}

#[inline(always)]
fn centred([known, units @ ..]: [f32x8; 5], means: [f32; 4]) -> [f32x8; 4] {
    from_fn(|at| known * (units[at] - means[at]))
}

/// Several sums over the same vectors in one pass, since a pass for each would cost as much as the recall itself.
#[inline(always)]
fn sums<const INPUTS: usize, const SUMS: usize>(
    inputs: [&[f32]; INPUTS],
    terms: impl Fn([f32x8; INPUTS]) -> [f32x8; SUMS],
) -> [f32; SUMS] {
    let (length, mut sums) = (inputs[0].len() / 8, [f32x8::ZERO; SUMS]);
    let inputs = inputs.map(|input| &input.as_chunks::<8>().0[..length]);
    for at in 0..length {
        let terms = terms(from_fn(|input| inputs[input][at].into()));
        sums = from_fn(|sum| sums[sum] + terms[sum]);
    }
    sums.map(f32x8::reduce_add)
}

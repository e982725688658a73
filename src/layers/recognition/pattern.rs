//! Patterns. A copy resembles its item by more than chance, and the rest of it is noise.

use super::fit::{Compared, Fit};
use super::{MOST_FROM_A_LEVEL, evidence_needed, evidence_of_correlation};
use crate::layers::{Layer, Totals};
use crate::linalg::{PartialPattern, Row, Signs, count_ones, pack, weighted_squares};

/// From each two-valued unit of a small layer, no more evidence than this is asked: one unit in seven may be flipped.
const MOST_FROM_A_SIGN: f32 = 0.3;
/// In a large layer, a trace of an item is beyond chance and still no copy. This is what three flips in eight leave.
const LEAST_SHARE: f32 = 0.25;
/// A value that is more common than this is background, and agreeing on it shows nothing.
const BACKGROUND: f32 = 0.75;
/// Two sparse patterns are fairly correlated if they have two peaks in common, which chance often gives. So a
/// correlation under `HIGH_CORRELATION` must rest on this many units.
const FEWEST_SUPPORTING: f32 = 12.0;
const HIGH_CORRELATION: f32 = 0.7;
/// With fewer grey levels than this, a stranger can be fitted to any item, so only distance counts.
pub const FEWEST_TO_FIT: usize = 16;
/// Between two wholly smooth pictures, a unit and this many neighbours count as one piece of evidence.
const REGION: f32 = 8.0;
/// With fewer units than this, no shape in the differences can be told from noise.
const FEWEST_FOR_SHAPES: usize = 64;

/// A cue beside one item of a pattern layer.
pub struct Comparison<'a> {
    pub layer: &'a Layer,
    pub totals: &'a Totals,
    pub cue: &'a PartialPattern,
    pub item: Row<'a>,
}

/// How alike a cue and an item are.
#[derive(Clone, Copy)]
struct Resemblance {
    evidence: f32,
    /// The slope of the cue on the item, or the reverse if that is more. It is 1 if one holds all of the other.
    share: f32,
}

impl Comparison<'_> {
    pub fn is_copy(&self) -> bool {
        match (self.item, &self.cue.signs) {
            (Row::Bits { words, .. }, Some(signs)) if !self.is_item_flat() => self.is_copy_of_signs(words, signs),
            _ => self.is_copy_of_levels(),
        }
    }

    /// A blank or a full pattern has nothing that a cue could be correlated with.
    fn is_item_flat(&self) -> bool {
        match self.item {
            Row::Bits { words, units } => [0, units].contains(&count_ones(words)),
            Row::Floats(levels) => levels[..self.layer.size].iter().all(|&level| level == levels[0]),
        }
    }

    fn beats_chance(&self, resemblance: Resemblance, most_from_a_unit: f32) -> bool {
        let needed = evidence_needed(self.totals.count()).min(most_from_a_unit * self.layer.size as f32);
        resemblance.evidence >= needed && resemblance.share >= LEAST_SHARE
    }

    fn is_copy_of_signs(&self, item: &[u64], cue: &Signs) -> bool {
        let (resemblance, differing) = Resemblance::of_signs(item, cue);
        if differing == 0 {
            return cue.count == self.layer.size
                || self.beats_chance(resemblance, MOST_FROM_A_SIGN)
                || self.beats_chance(self.by_rarity(item), MOST_FROM_A_SIGN);
        }
        let holds_up = |item: &[f32]| self.holds_up(resemblance, &self.cue.values, item, &self.others(item));
        self.beats_chance(resemblance, MOST_FROM_A_SIGN)
            && (self.layer.size < FEWEST_FOR_SHAPES || holds_up(&self.item.to_vec()))
    }

    /// Both tests on two-valued patterns, in which a unit of 0 is unknown.
    fn holds_up(&self, resemblance: Resemblance, cue: &[f32], item: &[f32], others: &[f32]) -> bool {
        let mask: Vec<f32> = cue.iter().map(|unit| unit.abs()).collect();
        let fit = Fit::new(Compared { mask: &mask, cue, item, others, size: self.layer.size, width: self.width() });
        self.beats_chance(self.discounted(resemblance, &fit), MOST_FROM_A_SIGN) && !fit.is_other_thing()
    }

    /// Two smooth pictures agree or differ in whole regions, so each of their units is less evidence.
    fn discounted(&self, resemblance: Resemblance, fit: &Fit) -> Resemblance {
        let is_beyond_doubt = resemblance.evidence >= (1.0 + REGION) * evidence_needed(self.totals.count());
        if is_beyond_doubt || self.layer.size < FEWEST_FOR_SHAPES {
            return resemblance;
        }
        Resemblance { evidence: resemblance.evidence / (1.0 + REGION * fit.shared_smoothness()), ..resemblance }
    }

    /// For a cue that agrees wherever it is known. If it gives only ink it has no correlation with anything, yet
    /// few items would have ink in all of those places.
    fn by_rarity(&self, item: &[u64]) -> Resemblance {
        let item_mean = 2.0 * count_ones(item) as f32 / self.layer.size as f32 - 1.0;
        let surprise = |(&sign, others_mean): (&f32, f32)| {
            let others_mean = if self.totals.count() > 1 { others_mean } else { item_mean };
            let likelihood = (1.0 + (sign * item_mean).max(sign * others_mean)) / 2.0;
            if sign == 0.0 || likelihood > BACKGROUND { 0.0 } else { -likelihood.ln() }
        };
        Resemblance {
            evidence: self.cue.values.iter().zip(self.others(&self.item.to_vec())).map(surprise).sum(),
            share: 1.0,
        }
    }

    fn is_copy_of_levels(&self) -> bool {
        let (size, cue, item) = (self.layer.size, &self.cue.values, &self.item.to_vec());
        if self.cue.known_count == size && cue == item {
            return true;
        }
        let (mask, others) = (&self.cue.mask(), &self.others(item));
        let fit = Fit::new(Compared { mask, cue, item, others, size, width: self.width() });
        if size >= FEWEST_FOR_SHAPES && fit.is_other_thing() {
            return false;
        }
        let is_grey = self.layer.is_graded;
        if self.is_item_flat() || (is_grey && size < FEWEST_TO_FIT) {
            return self.beats_chance(self.by_distance(item, others, mask), MOST_FROM_A_LEVEL);
        }
        let resemblance = Resemblance::of_levels(&fit, self.cue.known_count);
        if self.beats_chance(self.discounted(resemblance, &fit), MOST_FROM_A_LEVEL) {
            return true;
        }
        // Inverted or saturated pixels drown a faint picture's correlation, but not its outline in black and white.
        let cut = if is_grey { item.iter().sum::<f32>() / size as f32 } else { 0.0 };
        let outline = |levels: &[f32]| -> Vec<f32> {
            levels.iter().zip(mask).map(|(&level, known)| if level > cut { *known } else { -known }).collect()
        };
        let (cue, item) = (outline(cue), outline(item));
        let (resemblance, _) = Resemblance::of_signs(&pack(&item), &Signs::of(&cue).expect("it has only signs"));
        size >= FEWEST_FOR_SHAPES && self.holds_up(resemblance, &cue, &item, others)
    }

    /// The mean of the other items, or the middle of the range if there are none.
    fn others(&self, item: &[f32]) -> Vec<f32> {
        let count = self.totals.count() - 1;
        let weight = if count == 0 { 0.0 } else { 1.0 / count as f32 };
        self.totals.sums().iter().zip(item).map(|(sum, own)| (sum - own) * weight).collect()
    }

    /// Pictures are often sent flat, and most are square.
    fn width(&self) -> Option<usize> {
        self.layer.width.or(Some(self.layer.size.isqrt()).filter(|side| side * side == self.layer.size))
    }

    /// How much nearer the cue is to the item than to the others' mean.
    fn by_distance(&self, item: &[f32], others: &[f32], mask: &[f32]) -> Resemblance {
        let squared_distance = |from: &[f32]| {
            let gaps: Vec<f32> = from.iter().zip(&self.cue.values).map(|(unit, cue)| unit - cue).collect();
            weighted_squares(&gaps, mask).max(1e-12)
        };
        let nearness = (squared_distance(others) / squared_distance(item)).min(1e3);
        Resemblance { evidence: 0.5 * self.cue.known_count as f32 * nearness.ln(), share: 1.0 - 1.0 / nearness }
    }
}

impl Resemblance {
    /// The evidence is half the G statistic of the table of on and off in each. It allows for how sparse both are,
    /// so a shared background counts for nothing. Also gives the number of units that differ.
    fn of_signs(item: &[u64], cue: &Signs) -> (Self, u32) {
        let (mut in_item, mut in_cue, mut in_both) = (0, 0, 0);
        for (item, [on, known]) in item.iter().zip(&cue.words) {
            in_item += (item & known).count_ones();
            in_cue += on.count_ones();
            in_both += (item & on).count_ones();
        }
        let differing = in_item + in_cue - 2 * in_both;
        let [all, item, cue, both] = [cue.count as u32, in_item, in_cue, in_both].map(f64::from);
        let covariance = both - item * cue / all;
        if covariance.is_nan() || covariance <= 0.0 {
            return (Self { evidence: 0.0, share: 0.0 }, differing);
        }
        let sum = |counts: &[f64]| counts.iter().map(|count| count * count.max(1.0).ln()).sum::<f64>();
        let cells = [both, item - both, cue - both, all - item - cue + both, all];
        let evidence = sum(&cells) - sum(&[item, all - item, cue, all - cue]);
        let least_variance = (item * (all - item)).min(cue * (all - cue)) / all;
        (Self { evidence: evidence as f32, share: (covariance / least_variance) as f32 }, differing)
    }

    fn of_levels(fit: &Fit, known: usize) -> Self {
        let correlation = fit.correlation();
        let is_broad = correlation >= HIGH_CORRELATION || fit.supporting_units() >= FEWEST_SUPPORTING;
        let evidence = if is_broad { evidence_of_correlation(correlation, known.saturating_sub(2)) } else { 0.0 };
        Self { evidence, share: fit.slope().max(correlation * correlation / fit.slope()) }
    }
}

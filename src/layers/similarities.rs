//! A cue against every row of a column. Only the overlaps are held, and the rest follows from them as needed.

use crate::linalg::{Overlaps, scan_above};

/// What a recall needs to know about the rows.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// The least similarity of a match. Without one, a match is a row that the cue is a copy of.
    pub threshold: Option<f32>,
    /// Otherwise a row that cannot match may be given a similarity of 0.
    pub near_misses: bool,
}

pub enum Similarities<'a> {
    /// Of texts, records and binary patterns.
    Listed {
        values: Vec<f32>,
        /// What to rank by, where that is not `values`.
        ranks: Option<Vec<f32>>,
        overlaps: Option<Overlaps<'a>>,
    },
    /// Cosines with rows that are all ±1, so that the product of the norms is the same for each.
    OfSigns { overlaps: Overlaps<'a>, norms: f32 },
    /// Cosines with a cue of this squared norm.
    OfLevels { overlaps: Overlaps<'a>, cue: f32, by_norm_too: bool },
}

/// Two blank patterns are alike, and rounding must not keep a pattern from equalling itself.
#[inline(always)]
pub fn cosine(dot: f32, squared_norm: f32, other: f32) -> f32 {
    const BLANK: f32 = 1e-18;
    let cosine = dot / (squared_norm * other).sqrt();
    let cosine = if cosine > 1.0 - 1e-6 { 1.0 } else { cosine.max(-1.0) };
    let (blank, other_blank) = (squared_norm <= BLANK, other <= BLANK);
    if blank | other_blank { f32::from(blank & other_blank) } else { cosine }
}

/// The cosine cannot tell a pattern from a fainter copy of it, so `by_norm_too` lets the nearer norm break the tie.
#[inline(always)]
fn rank_of_levels(dot: f32, cue: f32, row: f32, by_norm_too: bool) -> f32 {
    let weight = if by_norm_too { 1e-4 } else { 0.0 };
    cosine(dot, cue, row) - weight * (cue - row).abs() / (cue + row + f32::MIN_POSITIVE)
}

#[inline(always)]
fn cosine_of_signs(dot: f32, norms: f32) -> f32 {
    (dot / norms).clamp(-1.0, 1.0)
}

impl<'a> Similarities<'a> {
    pub fn overlaps(&self) -> Option<&Overlaps<'a>> {
        match self {
            Self::Listed { overlaps, .. } => overlaps.as_ref(),
            Self::OfSigns { overlaps, .. } | Self::OfLevels { overlaps, .. } => Some(overlaps),
        }
    }

    pub fn value(&self, row: usize) -> f32 {
        match self {
            Self::Listed { values, .. } => values[row],
            Self::OfSigns { overlaps, norms } => cosine_of_signs(overlaps.dots[row], *norms),
            Self::OfLevels { overlaps, cue, .. } => cosine(overlaps.dots[row], *cue, overlaps.squared_norms[row]),
        }
    }

    pub fn rank(&self, row: usize) -> f32 {
        match *self {
            Self::Listed { ranks: Some(ref ranks), .. } => ranks[row],
            Self::OfLevels { ref overlaps, cue, by_norm_too } => {
                rank_of_levels(overlaps.dots[row], cue, overlaps.squared_norms[row], by_norm_too)
            }
            _ => self.value(row),
        }
    }

    /// Of the rows that are open, the last with the highest rank.
    pub fn best(&self, is_open: impl Fn(usize) -> bool) -> Option<usize> {
        let mut best = None;
        let visit = |row: usize, rank: f32| is_open(row).then(|| best = Some(row)).and(Some(rank));
        match *self {
            Self::Listed { ref values, ref ranks, .. } => {
                scan_above((ranks.as_ref().unwrap_or(values), values), |rank, _| rank, f32::NEG_INFINITY, visit)
            }
            Self::OfSigns { overlaps: Overlaps { ref dots, .. }, norms } => {
                scan_above((dots, dots), |dot, _| cosine_of_signs(dot, norms), f32::NEG_INFINITY, visit)
            }
            Self::OfLevels { overlaps: Overlaps { ref dots, ref squared_norms }, cue, by_norm_too } => scan_above(
                (dots, squared_norms),
                #[inline(always)]
                |dot, row| rank_of_levels(dot, cue, row, by_norm_too),
                f32::NEG_INFINITY,
                visit,
            ),
        }
        best
    }
}

//! A pattern some of whose units may be unknown, prepared for comparison with many patterns.

use smallvec::SmallVec;

use super::bits::{Words, count_ones, pack_pairs, unpack, word};
use super::{dot, fold_pairs, vectorized, zeros};

/// A vector whose units are all ±1 or 0.
#[derive(Debug, Clone)]
pub struct Signs {
    /// For each 64 units, those that are 1 and those that are not 0.
    pub words: SmallVec<[[u64; 2]; 4]>,
    /// How many are not 0.
    pub count: usize,
}

impl Signs {
    pub fn of(values: &[f32]) -> Option<Self> {
        let mut signs = Self { words: SmallVec::from_elem([0; 2], values.len().div_ceil(64)), count: 0 };
        let (words, count) = (&mut signs.words[..], &mut signs.count);
        let graded = vectorized(
            #[inline(always)]
            || {
                for at in 0..words.len() {
                    let units = &values[64 * at..values.len().min(64 * at + 64)];
                    words[at] = [word(units, units, |unit, _| unit > 0.0), word(units, units, |unit, _| unit != 0.0)];
                    *count += words[at][1].count_ones() as usize;
                }
                fold_pairs(values, values, |graded, unit, _| graded | u32::from((unit.abs() != 1.0) & (unit != 0.0)))
            },
        );
        (graded == 0).then_some(signs)
    }
}

#[derive(Debug, Clone)]
pub struct PartialPattern {
    /// Padded, and zero where unknown.
    pub values: Vec<f32>,
    /// A bit for each known unit.
    pub known: Words,
    pub known_count: usize,
    pub squared_norm: f32,
    pub signs: Option<Signs>,
}

impl PartialPattern {
    /// From a padded vector in which NaN marks an unknown unit.
    pub fn new(mut values: Vec<f32>, units: usize) -> Self {
        let mut known = pack_pairs(&values, &values, |value, _| !value.is_nan());
        known[(units - 1) / 64] &= u64::MAX >> (units.next_multiple_of(64) - units);
        let known_count = count_ones(&known);
        if known_count < units {
            values.iter_mut().for_each(|value| *value = if value.is_nan() { 0.0 } else { *value });
        }
        let signs = Signs::of(&values);
        let squared_norm = signs.as_ref().map_or_else(|| dot(&values, &values), |signs| signs.count as f32);
        Self { values, known, known_count, squared_norm, signs }
    }

    /// 1 for each known unit, else 0.
    pub fn mask(&self) -> Vec<f32> {
        let mut mask = zeros(self.values.len());
        unpack(&self.known, self.values.len(), &mut mask);
        mask.iter_mut().for_each(|known| *known = (*known + 1.0) / 2.0);
        mask
    }
}

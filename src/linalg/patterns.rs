//! A table of stored patterns, bit-packed where they are ±1, and the overlaps of a cue with them.

use std::borrow::Cow;

use super::{Matrix, Multiplication, PartialPattern, Signs, dot, pack, unpack, vectorized, weighted_squares, zeros};
use crate::meter::spend;

/// One stored pattern.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Row<'a> {
    Bits { words: &'a [u64], units: usize },
    Floats(&'a [f32]),
}

impl<'a> Row<'a> {
    /// The bits of a pattern that is known to be ±1.
    pub fn words(self) -> &'a [u64] {
        let Row::Bits { words, .. } = self else { unreachable!("signs are stored as bits") };
        words
    }

    pub fn write(self, out: &mut [f32]) {
        match self {
            Row::Bits { words, units } => unpack(words, units, out),
            Row::Floats(values) => out.copy_from_slice(values),
        }
    }

    pub fn to_vec(self) -> Vec<f32> {
        let mut out = match self {
            Row::Bits { units, .. } => zeros(units),
            Row::Floats(values) => zeros(values.len()),
        };
        self.write(&mut out);
        out
    }

    /// The bytes that equal rows share.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Row::Bits { words, .. } => bytemuck::cast_slice(words),
            Row::Floats(values) => bytemuck::cast_slice(values),
        }
    }

    pub fn stack(units: usize, rows: impl ExactSizeIterator<Item = Self>) -> Matrix {
        let mut matrix = Matrix::zeros(rows.len(), units);
        rows.enumerate().for_each(|(at, row)| row.write(matrix.row_mut(at)));
        matrix
    }
}

/// A cue against each stored pattern, over the cue's known units.
#[derive(Debug, Clone)]
pub struct Overlaps<'a> {
    pub dots: Vec<f32>,
    /// Each pattern's squared norm. Empty for ±1 patterns, where it is the count of known units.
    pub squared_norms: Cow<'a, [f32]>,
}

#[derive(Debug, Clone)]
pub enum Patterns {
    Bits { words: Vec<u64>, units: usize },
    Floats { rows: Matrix, squared_norms: Vec<f32> },
}

impl Patterns {
    pub fn bits(units: usize) -> Self {
        Self::Bits { words: Vec::new(), units }
    }

    pub fn floats(units: usize) -> Self {
        Self::Floats { rows: Matrix::zeros(0, units), squared_norms: Vec::new() }
    }

    pub fn units(&self) -> usize {
        match self {
            Self::Bits { units, .. } => *units,
            Self::Floats { rows, .. } => rows.columns(),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Bits { words, units } => words.len() / units.div_ceil(64),
            Self::Floats { rows, .. } => rows.rows(),
        }
    }

    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        match self {
            &Self::Bits { ref words, units } => {
                let width = units.div_ceil(64);
                Row::Bits { words: &words[index * width..][..width], units }
            }
            Self::Floats { rows, .. } => Row::Floats(rows.row(index)),
        }
    }

    /// Appends a pattern. A table of bits keeps the signs of floats.
    pub fn push(&mut self, row: Row<'_>) {
        match (self, row) {
            (Self::Bits { words, .. }, Row::Bits { words: new, .. }) => words.extend_from_slice(new),
            (Self::Bits { words, .. }, Row::Floats(values)) => words.extend_from_slice(&pack(values)),
            (Self::Floats { rows, squared_norms }, row) => {
                let values = rows.push_row();
                row.write(values);
                squared_norms.push(dot(values, values));
            }
        }
    }

    pub fn overlaps<'p>(&self, patterns: impl Iterator<Item = &'p PartialPattern> + Clone) -> Vec<Overlaps<'_>> {
        let count = self.len();
        let blank = |pattern: &PartialPattern| {
            let mut dots = zeros(count);
            dots.truncate(count);
            Overlaps { dots, squared_norms: self.squared_norms(pattern) }
        };
        let mut overlaps: Vec<Overlaps> = patterns.clone().map(blank).collect();
        let jobs = overlaps.iter_mut().map(|overlaps| &mut overlaps.dots[..]).zip(patterns);
        match self {
            Self::Bits { .. } => jobs.for_each(|(dots, pattern)| match &pattern.signs {
                Some(signs) => self.sign_dots(dots, signs),
                None => self.graded_dots(dots, &pattern.values),
            }),
            Self::Floats { rows, .. } => {
                let mut jobs: Vec<Multiplication> = jobs.map(|(dots, pattern)| (dots, &pattern.values[..])).collect();
                rows.dots_of_many(0..count, &mut jobs);
            }
        }
        overlaps
    }

    fn squared_norms(&self, pattern: &PartialPattern) -> Cow<'_, [f32]> {
        match self {
            Self::Bits { .. } => Cow::Borrowed(&[]),
            Self::Floats { rows, squared_norms } if pattern.known_count == rows.columns() => squared_norms.into(),
            Self::Floats { rows, .. } => {
                spend(2 * rows.rows() * rows.columns());
                let mask = pattern.mask();
                rows.iter().map(|row| weighted_squares(row, &mask)).collect()
            }
        }
    }

    fn graded_dots(&self, dots: &mut [f32], values: &[f32]) {
        spend(4 * dots.len() * values.len());
        let mut signs = zeros(values.len());
        for (row, out) in dots.iter_mut().enumerate() {
            self.row(row).write(&mut signs);
            *out = dot(&signs, values);
        }
    }

    /// `dots[i] = row(i) · signs`, for a table of bits.
    pub fn sign_dots(&self, dots: &mut [f32], signs: &Signs) {
        let Self::Bits { words, .. } = self else { unreachable!("only a table of bits is asked") };
        spend(4 * dots.len() * (signs.words.len() + 2));
        vectorized(
            #[inline(always)]
            || match signs.words.len() {
                1 => count_dots(dots, words, 1, signs),
                2 => count_dots(dots, words, 2, signs),
                4 => count_dots(dots, words, 4, signs),
                8 => count_dots(dots, words, 8, signs),
                16 => count_dots(dots, words, 16, signs),
                width => count_dots(dots, words, width, signs),
            },
        );
    }
}

/// Inlined with a constant `width`, the loop over a row is unrolled.
#[inline(always)]
fn count_dots(dots: &mut [f32], words: &[u64], width: usize, signs: &Signs) {
    let (cue, count, words) = (&signs.words[..width], signs.count as i32, &words[..dots.len() * width]);
    for at in 0..dots.len() {
        let (row, mut wrong) = (&words[at * width..][..width], 0);
        for word in 0..width {
            wrong += ((row[word] ^ cue[word][0]) & cue[word][1]).count_ones();
        }
        dots[at] = (count - 2 * wrong as i32) as f32;
    }
}

//! A table of stored patterns, bit-packed where they are ±1, and the overlaps of a cue with them.

use super::{Matrix, dot, map_pairs, vectorized, weighted_squares, zeros};

/// The ±1 values of the eight bits of each byte.
static SIGNS: [[f32; 8]; 256] = {
    let mut table = [[-1.0; 8]; 256];
    let mut at = 0;
    while at < 256 * 8 {
        if (at / 8) >> (at % 8) & 1 == 1 {
            table[at / 8][at % 8] = 1.0;
        }
        at += 1;
    }
    table
};

/// One bit for each value that passes `test`.
#[inline(always)]
pub fn pack(values: &[f32], test: impl Fn(f32) -> bool) -> Vec<u64> {
    let mut words = Vec::new();
    pack_onto(&mut words, values, test);
    words
}

#[inline(always)]
fn pack_onto(words: &mut Vec<u64>, values: &[f32], test: impl Fn(f32) -> bool) {
    words.reserve(values.len().div_ceil(64));
    vectorized(
        #[inline(always)]
        || {
            for values in values.chunks(64) {
                let mut flags = [0u8; 64];
                map_pairs(&mut flags[..values.len()], values, |_, value| u8::from(test(value)));
                let mut word = 0;
                for byte in 0..8 {
                    // The product gathers the low bit of each of eight bytes into the top byte.
                    word |= (u64::from_le_bytes(flags.as_chunks().0[byte]).wrapping_mul(0x0102_0408_1020_4080) >> 56)
                        << (8 * byte);
                }
                words.push(word);
            }
        },
    );
}

/// Bits to ±1, in a padded vector.
pub fn unpack(words: &[u64], units: usize, out: &mut [f32]) {
    vectorized(
        #[inline(always)]
        || {
            map_pairs(out.as_chunks_mut::<8>().0, bytemuck::cast_slice::<u64, u8>(words), |_, byte| {
                SIGNS[usize::from(byte)]
            })
        },
    );
    out[units..].fill(0.0);
}

pub fn bit(words: &[u64], unit: usize) -> bool {
    words[unit / 64] >> (unit % 64) & 1 == 1
}

pub fn set_bits(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(at, &word)| {
        let rest = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
        rest.take_while(|&word| word != 0).map(move |word| at * 64 + word.trailing_zeros() as usize)
    })
}

/// One stored pattern.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Row<'a> {
    Bits { words: &'a [u64], units: usize },
    Floats(&'a [f32]),
}

impl Row<'_> {
    pub fn write(self, out: &mut [f32]) {
        match self {
            Row::Bits { words, units } => unpack(words, units, out),
            Row::Floats(values) => out.copy_from_slice(values),
        }
    }

    pub fn to_vec(self) -> Vec<f32> {
        match self {
            Row::Bits { units, .. } => {
                let mut out = zeros(units);
                self.write(&mut out);
                out
            }
            Row::Floats(values) => values.to_vec(),
        }
    }

    /// The bytes that equal rows share.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Row::Bits { words, .. } => bytemuck::cast_slice(words),
            Row::Floats(values) => bytemuck::cast_slice(values),
        }
    }

    pub fn stack(units: usize, rows: impl Iterator<Item = Self>) -> Matrix {
        let mut matrix = Matrix::with_capacity(rows.size_hint().0, units);
        rows.for_each(|row| row.write(matrix.push_zeros()));
        matrix
    }
}

/// A cue, prepared for comparison with many patterns.
#[derive(Debug, Clone)]
pub struct Probe {
    /// Padded, and zero where unknown.
    pub values: Vec<f32>,
    /// A bit for each known unit.
    pub known: Vec<u64>,
    pub known_count: usize,
    pub squared_norm: f32,
    /// The units that are on, if every known one is ±1.
    on: Option<Vec<u64>>,
}

impl Probe {
    /// From a padded vector in which NaN marks an unknown unit.
    pub fn new(mut values: Vec<f32>, units: usize) -> Self {
        values[units..].fill(f32::NAN);
        let known = pack(&values, |value| !value.is_nan());
        let analogue = vectorized(
            #[inline(always)]
            || {
                let mut analogue = 0;
                for value in &mut values {
                    analogue |= u32::from((value.abs() != 1.0) & !value.is_nan());
                    *value = if value.is_nan() { 0.0 } else { *value };
                }
                analogue != 0
            },
        );
        let known_count = count_ones(&known) as usize;
        Self {
            on: (!analogue).then(|| pack(&values, |value| value > 0.0)),
            squared_norm: if analogue { dot(&values, &values) } else { known_count as f32 },
            known,
            known_count,
            values,
        }
    }

    /// 1 for each known unit, else 0.
    pub fn mask(&self) -> Vec<f32> {
        let mut mask = vec![0.0; self.values.len()];
        unpack(&self.known, self.values.len(), &mut mask);
        mask.iter_mut().for_each(|known| *known = (*known + 1.0) / 2.0);
        mask
    }
}

fn count_ones(words: &[u64]) -> u32 {
    words.iter().map(|word| word.count_ones()).sum()
}

/// A cue against each stored pattern, over the cue's known units.
#[derive(Debug, Clone)]
pub struct Overlaps {
    pub dots: Vec<f32>,
    /// Each pattern's squared norm. Empty for ±1 patterns, where it is the count of known units.
    pub squared_norms: Vec<f32>,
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
            (Self::Bits { words, .. }, Row::Floats(values)) => pack_onto(words, values, |value| value > 0.0),
            (Self::Floats { rows, squared_norms }, row) => {
                let values = rows.push_zeros();
                row.write(values);
                squared_norms.push(dot(values, values));
            }
        }
    }

    pub fn overlaps(&self, probes: &[&Probe]) -> Vec<Overlaps> {
        match self {
            Self::Bits { words, .. } => probes
                .iter()
                .map(|probe| Overlaps { dots: sign_dots(words, probe), squared_norms: Vec::new() })
                .collect(),
            Self::Floats { rows, squared_norms } => {
                let cues = Matrix::from_rows(rows.columns(), probes.iter().map(|probe| &probe.values[..]));
                let dots = cues.times_transposed(rows, 0);
                let of_probe = |(probe, dots): (&&Probe, &[f32])| Overlaps {
                    dots: dots[..rows.rows()].to_vec(),
                    squared_norms: if probe.known_count == rows.columns() {
                        squared_norms.clone()
                    } else {
                        let mask = probe.mask();
                        rows.iter().map(|row| weighted_squares(row, &mask)).collect()
                    },
                };
                probes.iter().zip(dots.iter()).map(of_probe).collect()
            }
        }
    }

    /// How many of the units in `mask` each ±1 pattern has on.
    pub fn count_on(&self, mask: &[u64]) -> Vec<f32> {
        let Self::Bits { words, .. } = self else { return Vec::new() };
        let mut counts = vec![0.0; words.len() / mask.len()];
        vectorized(
            #[inline(always)]
            || {
                for (at, count) in counts.iter_mut().enumerate() {
                    let (row, mut on) = (&words[at * mask.len()..][..mask.len()], 0);
                    for word in 0..mask.len() {
                        on += (row[word] & mask[word]).count_ones();
                    }
                    *count = on as f32;
                }
            },
        );
        counts
    }
}

/// Inlined with a constant `width`, the loop over a row is unrolled.
#[inline(always)]
fn count_dots(words: &[u64], width: usize, probe: &Probe, on: &[u64]) -> Vec<f32> {
    let mut dots = vec![0.0; words.len() / width];
    let (on, known, count) = (&on[..width], &probe.known[..width], probe.known_count as i32);
    for (at, dot) in dots.iter_mut().enumerate() {
        let (row, mut wrong) = (&words[at * width..][..width], 0);
        for word in 0..width {
            wrong += ((row[word] ^ on[word]) & known[word]).count_ones();
        }
        *dot = (count - 2 * wrong as i32) as f32;
    }
    dots
}

fn sign_dots(words: &[u64], probe: &Probe) -> Vec<f32> {
    let width = probe.known.len();
    match &probe.on {
        Some(on) => vectorized(
            #[inline(always)]
            || match width {
                1 => count_dots(words, 1, probe, on),
                2 => count_dots(words, 2, probe, on),
                3 => count_dots(words, 3, probe, on),
                4 => count_dots(words, 4, probe, on),
                5 => count_dots(words, 5, probe, on),
                6 => count_dots(words, 6, probe, on),
                7 => count_dots(words, 7, probe, on),
                8 => count_dots(words, 8, probe, on),
                _ => count_dots(words, width, probe, on),
            },
        ),
        None => {
            let mut signs = vec![0.0; probe.values.len()];
            let of_row = |row| {
                unpack(row, signs.len(), &mut signs);
                dot(&signs, &probe.values)
            };
            words.chunks_exact(width).map(of_row).collect()
        }
    }
}

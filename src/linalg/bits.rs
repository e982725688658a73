//! Patterns as bits, the first unit in the lowest.

use std::array::from_fn;
use std::sync::LazyLock;

use smallvec::SmallVec;
use wide::i8x16;

use super::{map_pairs, vectorized};

/// The bits of one pattern, with no allocation up to 256 units.
pub type Words = SmallVec<[u64; 4]>;

/// For each byte, its eight bits as ±1.
static SIGNS: LazyLock<[[f32; 8]; 256]> =
    LazyLock::new(|| from_fn(|byte| from_fn(|bit| if byte >> bit & 1 == 1 { 1.0 } else { -1.0 })));

/// One bit for each of up to 64 positions whose values pass `test`. For use inside [`vectorized`].
#[inline(always)]
pub fn word<T: Copy>(a: &[T], b: &[T], test: impl Fn(T, T) -> bool) -> u64 {
    #[inline(always)]
    fn flags<T: Copy>(a: &[T], b: &[T], test: impl Fn(T, T) -> bool) -> [i8; 64] {
        let (mut flags, b) = ([0; 64], &b[..a.len()]);
        for at in 0..a.len().min(64) {
            flags[at] = -i8::from(test(a[at], b[at]));
        }
        flags
    }
    // With a constant length the loop is unrolled.
    let flags = if a.len() == 64 { flags(&a[..64], b, test) } else { flags(a, b, test) };
    let mut word = 0;
    for quarter in 0..4 {
        word |= u64::from(i8x16::from_array(flags.as_chunks().0[quarter]).to_bitmask()) << (16 * quarter);
    }
    word
}

/// One bit for each position whose values pass `test`.
#[inline(always)]
pub fn pack_pairs<T: Copy>(a: &[T], b: &[T], test: impl Fn(T, T) -> bool) -> Words {
    let mut words = Words::from_elem(0, a.len().div_ceil(64));
    let out = &mut words[..];
    vectorized(
        #[inline(always)]
        || {
            for at in 0..out.len() {
                let units = 64 * at..a.len().min(64 * at + 64);
                out[at] = word(&a[units.clone()], &b[units], &test);
            }
        },
    );
    words
}

/// One bit for each unit that is above zero.
pub fn pack(units: &[f32]) -> Words {
    pack_pairs(units, units, |unit, _| unit > 0.0)
}

/// Bits to ±1, in a padded vector.
pub fn unpack(words: &[u64], units: usize, out: &mut [f32]) {
    let (bytes, signs): (&[u8], _) = (bytemuck::cast_slice(words), &*SIGNS);
    vectorized(
        #[inline(always)]
        || map_pairs(out.as_chunks_mut::<8>().0, bytes, |_, byte| signs[usize::from(byte)]),
    );
    out[units..].fill(0.0);
}

/// Bits to 1 and `off`.
pub fn unpack_cells(words: &[u64], units: usize, off: i8) -> Vec<i8> {
    let eight = |&byte: &u8| from_fn::<i8, 8, _>(|bit| if byte >> bit & 1 == 1 { 1 } else { off });
    let mut cells = bytemuck::cast_slice(words).iter().map(eight).collect::<Vec<_>>().into_flattened();
    cells.truncate(units);
    cells
}

pub fn bit(words: &[u64], unit: usize) -> bool {
    words[unit / 64] >> (unit % 64) & 1 == 1
}

pub fn count_ones(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}

pub fn set_bits(words: &[u64]) -> impl Iterator<Item = usize> {
    let (mut next, mut word) = (0, 0_u64);
    std::iter::from_fn(move || {
        while word == 0 {
            word = *words.get(next)?;
            next += 1;
        }
        let unit = (next - 1) * 64 + word.trailing_zeros() as usize;
        word &= word - 1;
        Some(unit)
    })
}

//! The loops that run on the widest SIMD unit found at run time.

use pulp::{Arch, Simd, WithSimd};

use crate::meter::spend;

/// A unit's number and a value for it. In a sum of rows, those are the row and its factor.
pub type UnitValue = (u32, f32);

/// Compiles `work` for each instruction set. Mark the closure `#[inline(always)]`, and write its loops
/// with indexes or the helpers below: an iterator adapter that is not inlined loses the instruction set.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(work)
}

/// `out[i] = map(out[i], other[i])`.
#[inline(always)]
pub fn map_pairs<T: Copy, U: Copy>(out: &mut [T], other: &[U], map: impl Fn(T, U) -> T) {
    let other = &other[..out.len()];
    for at in 0..out.len() {
        out[at] = map(out[at], other[at]);
    }
}

/// Folds integer terms, whose order does not matter, so that it vectorises.
#[inline(always)]
pub fn fold_pairs<T: Copy>(a: &[T], b: &[T], fold: impl Fn(u32, T, T) -> u32) -> u32 {
    let (mut folded, b) = (0, &b[..a.len()]);
    for at in 0..a.len() {
        folded = fold(folded, a[at], b[at]);
    }
    folded
}

/// Calls `visit` with each position, from the last to the first, whose score is above `bar`. It may raise the bar.
#[inline(always)]
pub fn scan_above(
    (a, b): (&[f32], &[f32]),
    score: impl Fn(f32, f32) -> f32,
    mut bar: f32,
    mut visit: impl FnMut(usize, f32) -> Option<f32>,
) {
    const BLOCK: usize = 64;
    vectorized(
        #[inline(always)]
        || {
            let mut end = a.len();
            while end > 0 {
                let first = end.saturating_sub(BLOCK);
                let (a, b) = (&a[first..end], &b[first..end]);
                if a.len() < BLOCK || fold_pairs(a, b, |any, a, b| any | u32::from(score(a, b) > bar)) != 0 {
                    for at in (0..a.len()).rev() {
                        let score = score(a[at], b[at]);
                        if score > bar {
                            bar = visit(first + at, score).unwrap_or(bar);
                        }
                    }
                }
                end = first;
            }
        },
    );
}

/// Defines a sum over two padded vectors. The compiler may not reorder a sum of floats, so it is spelled out.
macro_rules! sum_of_products {
    ($(#[$doc:meta])* $name:ident($($constant:ident)?) = |$simd:ident, $a:ident, $b:ident| $factors:expr) => {
        $(#[$doc])*
        pub fn $name(a: &[f32], b: &[f32] $(, $constant: f32)?) -> f32 {
            struct Sum<'a> {
                a: &'a [f32],
                b: &'a [f32],
                $($constant: f32,)?
            }

            impl WithSimd for Sum<'_> {
                type Output = f32;

                #[inline(always)]
                fn with_simd<S: Simd>(self, $simd: S) -> f32 {
                    let (a, b) = (S::as_simd_f32s(self.a).0, S::as_simd_f32s(self.b).0);
                    $(let $constant = $simd.splat_f32s(self.$constant);)?
                    // Two sums in turn, so that one addition need not wait for the last.
                    let mut sums = [$simd.splat_f32s(0.0); 2];
                    for at in 0..a.len().min(b.len()) {
                        let ($a, $b) = (a[at], b[at]);
                        let (left, right) = $factors;
                        sums = [sums[1], $simd.mul_add_e_f32s(left, right, sums[0])];
                    }
                    $simd.reduce_sum_f32s($simd.add_f32s(sums[0], sums[1]))
                }
            }
            Arch::new().dispatch(Sum { a, b $(, $constant)? })
        }
    };
}

sum_of_products!(dot() = |simd, a, b| (a, b));
sum_of_products!(
    /// Σ a² · b.
    weighted_squares() = |simd, a, b| (simd.mul_f32s(a, a), b)
);
sum_of_products!(
    /// Σ (a − sign · b)².
    squared_distance(sign) = |simd, a, b| {
        let gap = simd.sub_f32s(a, simd.mul_f32s(sign, b));
        (gap, gap)
    }
);
sum_of_products!(
    /// Σ clamp(gain · a, −1, 1) · b.
    saturated_dot(gain) = |simd, a, b| {
        (simd.min_f32s(simd.max_f32s(simd.mul_f32s(gain, a), simd.splat_f32s(-1.0)), simd.splat_f32s(1.0)), b)
    }
);

/// One term of a sum of rows: a [`UnitValue`], or just a factor for the row at its own position.
pub trait Term: Copy {
    fn pick(self, position: usize) -> (usize, f32);
}

impl Term for UnitValue {
    #[inline(always)]
    fn pick(self, _: usize) -> (usize, f32) {
        (self.0 as usize, self.1)
    }
}

impl Term for f32 {
    #[inline(always)]
    fn pick(self, position: usize) -> (usize, f32) {
        (position, self)
    }
}

/// `out += Σ factor × rows[row]`, where the rows start `stride` apart.
///
/// Each unit sums in the order of `terms`, so the result does not depend on how columns are tiled.
pub fn combine<T: Term>(out: &mut [f32], rows: &[f32], stride: usize, terms: &[T]) {
    spend(2 * terms.len() * out.len());
    Arch::new().dispatch(Combine { out, rows, stride, terms });
}

pub struct Combine<'a, T> {
    pub out: &'a mut [f32],
    pub rows: &'a [f32],
    pub stride: usize,
    pub terms: &'a [T],
}

/// Does as many tiles of `N` registers as fit from `start` on, and returns where they end.
#[inline(always)]
fn tiles<S: Simd, T: Term, const N: usize>(
    simd: S,
    out: &mut [S::f32s],
    start: usize,
    (rows, stride): (&[S::f32s], usize),
    (first, terms): (usize, &[T]),
) -> usize {
    let mut at = start;
    for tile in out[start..].as_chunks_mut::<N>().0 {
        let mut sums = *tile;
        for (position, term) in terms.iter().enumerate() {
            let (row, factor) = term.pick(first + position);
            let (row, factor) = (&rows[row * stride + at..][..N], simd.splat_f32s(factor));
            for register in 0..N {
                sums[register] = simd.mul_add_e_f32s(row[register], factor, sums[register]);
            }
        }
        *tile = sums;
        at += N;
    }
    at
}

impl<T: Term> WithSimd for Combine<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // Long rows go a few at a time, which the prefetcher can follow.
        let group = if self.out.len() > 128 { 6 } else { self.terms.len().max(1) };
        let (out, rows) = (S::as_mut_simd_f32s(self.out).0, (S::as_simd_f32s(self.rows).0, self.stride / S::F32_LANES));
        let mut first = 0;
        for terms in self.terms.chunks(group) {
            let at = tiles::<S, T, 8>(simd, out, 0, rows, (first, terms));
            let at = tiles::<S, T, 4>(simd, out, at, rows, (first, terms));
            let at = tiles::<S, T, 2>(simd, out, at, rows, (first, terms));
            tiles::<S, T, 1>(simd, out, at, rows, (first, terms));
            first += group;
        }
    }
}

/// Zero for a value that is about to become denormal, because denormals are slow.
#[inline(always)]
pub fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-20 { 0.0 } else { value }
}

/// Multiplies in place.
pub fn scale(values: &mut [f32], factor: f32) {
    if factor == 1.0 {
        return;
    }
    vectorized(
        #[inline(always)]
        || {
            for value in values {
                *value = flushed(*value * factor);
            }
        },
    );
}

#[inline(always)]
pub fn largest_gap(a: &[f32], b: &[f32]) -> f32 {
    // Non-negative floats order as their bits do, and an integer maximum vectorises.
    f32::from_bits(fold_pairs(a, b, |largest, a, b| largest.max((a - b).abs().to_bits())))
}

/// A dot product whose whole-number results stay exact beyond 2²⁴.
pub fn precise_dot(a: &[f32], b: &[f32]) -> f64 {
    let mut lanes = [0.0; 16];
    vectorized(
        #[inline(always)]
        || {
            let (a, b) = (a.as_chunks::<16>().0, b.as_chunks::<16>().0);
            for at in 0..a.len().min(b.len()) {
                for lane in 0..16 {
                    lanes[lane] += f64::from(a[at][lane]) * f64::from(b[at][lane]);
                }
            }
        },
    );
    lanes.iter().sum()
}

/// `out[i] += (rows[i] · input) × output`, where the rows of each are as long as its vector.
pub struct AddByOverlaps<'a> {
    pub out: &'a mut [f32],
    pub rows: &'a [f32],
    pub input: &'a [f32],
    pub output: &'a [f32],
}

impl WithSimd for AddByOverlaps<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let [mut rows, input, output] = [self.rows, self.input, self.output].map(|floats| S::as_simd_f32s(floats).0);
        let mut out = S::as_mut_simd_f32s(self.out).0;
        while let (Some(row), Some(sums)) = (rows.split_off(..input.len()), out.split_off_mut(..output.len())) {
            let mut overlap = simd.splat_f32s(0.0);
            for at in 0..input.len() {
                overlap = simd.mul_add_e_f32s(row[at], input[at], overlap);
            }
            let overlap = simd.splat_f32s(simd.reduce_sum_f32s(overlap));
            map_pairs(sums, output, |sum, output| simd.mul_add_e_f32s(overlap, output, sum));
        }
    }
}

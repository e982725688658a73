//! The loops that run on the widest SIMD unit found at run time.

use pulp::{Arch, Simd, WithSimd};

use super::LANES;

/// A row of a matrix and the factor that it is added with.
pub type Pick = (u32, f32);

/// Compiles `work` for each instruction set. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(work)
}

/// Σ term(a, b) over two padded vectors, in independent lanes so that it vectorises.
#[inline(always)]
pub fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    lanes.iter().sum()
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut out = [0.0];
    dots(&mut out, a, b);
    out[0]
}

/// `out[i] = rows[i] · vector`, where `rows` holds rows as long as `vector`.
pub fn dots(out: &mut [f32], rows: &[f32], vector: &[f32]) {
    struct Dots<'a>(&'a mut [f32], &'a [f32], &'a [f32]);

    #[inline(always)]
    fn several<S: Simd, const N: usize>(simd: S, out: &mut [f32; N], rows: &[S::f32s], vector: &[S::f32s]) {
        let rows: [&[S::f32s]; N] = std::array::from_fn(|row| &rows[row * vector.len()..][..vector.len()]);
        let mut sums = [simd.splat_f32s(0.0); N];
        for (at, &value) in vector.iter().enumerate() {
            for row in 0..N {
                sums[row] = simd.mul_add_e_f32s(rows[row][at], value, sums[row]);
            }
        }
        for row in 0..N {
            out[row] = simd.reduce_sum_f32s(sums[row]);
        }
    }

    impl WithSimd for Dots<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let (mut rows, vector) = (S::as_simd_f32s(self.1).0, S::as_simd_f32s(self.2).0);
            let (eights, rest) = self.0.as_chunks_mut::<8>();
            for out in eights {
                several(simd, out, rows, vector);
                rows = &rows[8 * vector.len()..];
            }
            for out in rest.as_chunks_mut::<1>().0 {
                several(simd, out, rows, vector);
                rows = &rows[vector.len()..];
            }
        }
    }
    Arch::new().dispatch(Dots(out, rows, vector));
}

/// `out += Σ factor × rows[row]`, where `rows` holds rows as long as `out`.
///
/// Each unit sums in the order of `picks`, so the result does not depend on how columns are tiled.
pub fn combine(out: &mut [f32], rows: &[f32], picks: &[Pick]) {
    struct Combine<'a>(&'a mut [f32], &'a [f32], &'a [Pick]);

    #[inline(always)]
    fn tiles<S: Simd, const N: usize>(
        simd: S,
        out: &mut [S::f32s],
        start: usize,
        rows: &[S::f32s],
        picks: &[Pick],
    ) -> usize {
        let width = out.len();
        let mut at = start;
        for tile in out[start..].as_chunks_mut::<N>().0 {
            let mut sums = *tile;
            for &(row, factor) in picks {
                let factor = simd.splat_f32s(factor);
                let row = &rows[row as usize * width + at..][..N];
                for register in 0..N {
                    sums[register] = simd.mul_add_e_f32s(row[register], factor, sums[register]);
                }
            }
            *tile = sums;
            at += N;
        }
        at
    }

    impl WithSimd for Combine<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            // Long rows go a few at a time, which the prefetcher can follow.
            let group = if self.0.len() > 128 { 6 } else { usize::MAX };
            let (out, rows) = (S::as_mut_simd_f32s(self.0).0, S::as_simd_f32s(self.1).0);
            for picks in self.2.chunks(group) {
                let at = tiles::<S, 8>(simd, out, 0, rows, picks);
                let at = tiles::<S, 4>(simd, out, at, rows, picks);
                let at = tiles::<S, 2>(simd, out, at, rows, picks);
                tiles::<S, 1>(simd, out, at, rows, picks);
            }
        }
    }
    Arch::new().dispatch(Combine(out, rows, picks));
}

/// Multiplies in place, and zeroes what is about to become denormal, because denormals are slow.
pub fn scale(values: &mut [f32], factor: f32) {
    vectorized(
        #[inline(always)]
        || {
            for value in values {
                let scaled = *value * factor;
                *value = if scaled.abs() < 1e-20 { 0.0 } else { scaled };
            }
        },
    );
}

//! The dot products of vectors with a matrix's rows, a tile of registers at a time.
//!
//! Each product has the same bits for any number of vectors, rows or threads.

use pulp::{Simd, WithSimd};

use super::Multiplication;
use crate::meter::spend;

/// The floats of the rows that are worked through at a time: a quarter of a small L2 cache.
const CACHED: usize = 1 << 15;

/// For each `(out, vector)` of `jobs`, `out[i] = rows[i] · vector`.
pub struct Dots<'a, 'job> {
    pub jobs: &'a mut [Multiplication<'job>],
    pub rows: &'a [f32],
    pub count: usize,
    pub width: usize,
}

impl WithSimd for Dots<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { jobs, rows, count, width } = self;
        let rows = S::as_simd_f32s(rows).0;
        let span = if jobs.len() == 1 { count } else { (CACHED / width + 1).next_multiple_of(24) };
        let width = width / S::F32_LANES;
        let mut first = 0;
        while first < count {
            let end = count.min(first + span);
            spend((jobs.len() + 1) * (end - first) * width * S::F32_LANES);
            let (fours, rest) = jobs.as_chunks_mut::<4>();
            for jobs in fours {
                let at = tiles::<S, 4, 3>(simd, jobs, rows, width, first, end);
                tiles::<S, 4, 1>(simd, jobs, rows, width, at, end);
            }
            for job in rest.as_chunks_mut::<1>().0 {
                let at = tiles::<S, 1, 8>(simd, job, rows, width, first, end);
                let at = tiles::<S, 1, 3>(simd, job, rows, width, at, end);
                tiles::<S, 1, 1>(simd, job, rows, width, at, end);
            }
            first = end;
        }
    }
}

/// Does `V` vectors against as many groups of `R` rows as fit from `first` on, and returns where they end.
#[inline(always)]
fn tiles<S: Simd, const V: usize, const R: usize>(
    simd: S,
    jobs: &mut [Multiplication; V],
    all_rows: &[S::f32s],
    width: usize,
    mut first: usize,
    end: usize,
) -> usize {
    let mut vectors = [&S::as_simd_f32s(jobs[0].1).0[..width]; V];
    for vector in 0..V {
        vectors[vector] = &S::as_simd_f32s(jobs[vector].1).0[..width];
    }
    while first + R <= end {
        let mut rows = [vectors[0]; R];
        for row in 0..R {
            rows[row] = &all_rows[(first + row) * width..][..width];
        }
        let mut sums = [[simd.splat_f32s(0.0); R]; V];
        for at in 0..width {
            for vector in 0..V {
                for row in 0..R {
                    sums[vector][row] = simd.mul_add_e_f32s(rows[row][at], vectors[vector][at], sums[vector][row]);
                }
            }
        }
        for vector in 0..V {
            let out = &mut jobs[vector].0[first..][..R];
            for row in 0..R {
                out[row] = simd.reduce_sum_f32s(sums[vector][row]);
            }
        }
        first += R;
    }
    first
}

//! `out += left × right`, a tile of registers at a time.
//!
//! Each entry sums its terms in order, so it has the same bits for any number of rows or threads.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::{LANES, Matrix, Multiplication};
use crate::meter::spend;

/// Terms summed while a tile stays in registers.
const DEPTH: usize = 256;
/// The floats of `right` that are worked through at a time: half of a small L2 cache.
const CACHED: usize = 1 << 16;
/// Down longer rows, a tile's floats would evict each other from the cache, so they are copied together first.
const LONGEST_UNPACKED: usize = 256;
/// For this few jobs the copy would not pay. They read as many rows side by side as the prefetcher can follow.
const MOST_STREAMED: usize = 18;
const STREAMS: usize = 8;

/// For each `(out, left)` of `jobs`. `right` has a row for each of `terms`, and they start `stride` apart.
pub struct Product<'a, 'job> {
    pub jobs: &'a mut [Multiplication<'job>],
    pub right: &'a [f32],
    pub terms: usize,
    pub stride: usize,
}

impl WithSimd for Product<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // Six rows of sums and one of `right` must fit in the registers.
        if S::REGISTER_COUNT >= 32 { self.tiled::<S, 4>(simd) } else { self.tiled::<S, 2>(simd) }
    }
}

impl Product<'_, '_> {
    /// With tiles that are `N` registers wide.
    #[inline(always)]
    pub fn tiled<S: Simd, const N: usize>(mut self, simd: S) {
        let width = self.jobs.first().map_or(0, |(out, _)| out.len());
        let whole = width - width % (N * S::F32_LANES);
        self.columns::<S, N>(simd, 0..whole);
        self.columns::<S, 1>(simd, whole..width);
    }

    #[inline(always)]
    fn columns<S: Simd, const N: usize>(&mut self, simd: S, columns: Range<usize>) {
        let (terms, stride, tile) = (self.terms, self.stride, N * S::F32_LANES);
        let is_streamed = stride > LONGEST_UNPACKED && self.jobs.len() <= MOST_STREAMED;
        let deepest = if is_streamed { STREAMS } else { DEPTH };
        let mut packed = Matrix::zeros(0, LANES);
        for first_term in (0..terms).step_by(deepest) {
            let depth = deepest.min(terms - first_term);
            spend((self.jobs.len() + 1) * depth * columns.len());
            let span = CACHED / depth / tile * tile;
            for first in columns.clone().step_by(span) {
                let mut right = Panels {
                    registers: S::as_simd_f32s(&self.right[first_term * stride + first..]).0,
                    count: span.min(columns.end - first) / tile,
                    depth,
                    term_step: stride / S::F32_LANES,
                    panel_step: N,
                };
                if stride > LONGEST_UNPACKED && !is_streamed {
                    right = right.packed::<S, N>(&mut packed);
                }
                let rest = right.strips::<S, 6, N>(simd, self.jobs, first, first_term);
                let rest = right.strips::<S, 4, N>(simd, rest, first, first_term);
                let rest = right.strips::<S, 2, N>(simd, rest, first, first_term);
                right.strips::<S, 1, N>(simd, rest, first, first_term);
            }
        }
    }
}

/// A part of `right`, as panels that are each a tile wide.
#[derive(Clone, Copy)]
struct Panels<'a, Register> {
    registers: &'a [Register],
    count: usize,
    depth: usize,
    term_step: usize,
    panel_step: usize,
}

impl<'a, Register: Copy> Panels<'a, Register> {
    #[inline(always)]
    fn packed<S: Simd<f32s = Register>, const N: usize>(self, room: &'a mut Matrix) -> Self {
        let Self { count, depth, .. } = self;
        let needed = (count * depth * N * S::F32_LANES).div_ceil(LANES);
        if room.rows() < needed {
            *room = Matrix::zeros(needed, LANES);
        }
        let registers = S::as_mut_simd_f32s(room.floats_mut()).0;
        let tiles = registers.as_chunks_mut::<N>().0;
        for term in 0..depth {
            let row = &self.registers[term * self.term_step..].as_chunks::<N>().0[..count];
            for panel in 0..count {
                tiles[panel * depth + term] = row[panel];
            }
        }
        Self { registers, term_step: N, panel_step: depth * N, ..self }
    }

    /// Does as many strips of `R` jobs as fit, from this column and term on, and returns the rest.
    #[inline(always)]
    fn strips<'jobs, 'job, S: Simd<f32s = Register>, const R: usize, const N: usize>(
        self,
        simd: S,
        jobs: &'jobs mut [Multiplication<'job>],
        first: usize,
        first_term: usize,
    ) -> &'jobs mut [Multiplication<'job>] {
        let Self { registers, count, depth, term_step, panel_step } = self;
        let (strips, rest) = jobs.as_chunks_mut::<R>();
        for jobs in strips {
            let mut left = [&jobs[0].1[..depth]; R];
            for row in 0..R {
                left[row] = &jobs[row].1[first_term..][..depth];
            }
            for panel in 0..count {
                let first = first / S::F32_LANES + panel * N;
                let mut sums = [[simd.splat_f32s(0.0); N]; R];
                for row in 0..R {
                    sums[row].copy_from_slice(&S::as_simd_f32s(jobs[row].0).0[first..][..N]);
                }
                let right = &registers[panel * panel_step..];
                for term in 0..depth {
                    let right = &right[term * term_step..][..N];
                    for row in 0..R {
                        let factor = simd.splat_f32s(left[row][term]);
                        for at in 0..N {
                            sums[row][at] = simd.mul_add_e_f32s(right[at], factor, sums[row][at]);
                        }
                    }
                }
                for row in 0..R {
                    S::as_mut_simd_f32s(jobs[row].0).0[first..][..N].copy_from_slice(&sums[row]);
                }
            }
        }
        rest
    }
}

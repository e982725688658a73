//! A row-major matrix with padded rows, and its products.

use std::ops::Range;

use pulp::Arch;
use rayon::prelude::*;

use super::aligned::Aligned;
use super::dots::Dots;
use super::kernels::{self, Pick};
use super::product::Product;
use super::{Cores, Job, map_pairs, padded};

/// Floats that a small L2 cache holds.
const CACHED_FLOATS: usize = 1 << 17;

/// Weights are held one row an *input* unit, so that a change in a few inputs touches a few rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    data: Aligned,
    rows: usize,
    columns: usize,
}

/// What a sum of outer products is added to.
#[derive(Clone, Copy)]
pub enum Base<'a> {
    Itself,
    Zeros,
    Other(&'a Matrix),
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { data: Aligned::zeros(rows * padded(columns)), rows, columns }
    }

    pub fn with_capacity(rows: usize, columns: usize) -> Self {
        Self { data: Aligned::with_capacity(rows * padded(columns)), rows: 0, columns }
    }

    /// Stacks padded vectors.
    pub fn from_rows<'a>(columns: usize, rows: impl Iterator<Item = &'a [f32]>) -> Self {
        let mut matrix = Self::with_capacity(rows.size_hint().0, columns);
        rows.for_each(|row| matrix.push(row));
        matrix
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    fn width(&self) -> usize {
        padded(self.columns)
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.data[row * self.width()..][..self.width()]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let width = self.width();
        &mut self.data[row * width..][..width]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.data.chunks_exact(self.width())
    }

    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [f32]> {
        let width = self.width();
        self.data.chunks_exact_mut(width)
    }

    pub fn push(&mut self, row: &[f32]) {
        debug_assert_eq!(row.len(), self.width());
        self.data.extend(row);
        self.rows += 1;
    }

    /// Appends a row of zeros, to be filled in.
    pub fn push_zeros(&mut self) -> &mut [f32] {
        self.rows += 1;
        self.data.extend_with_zeros(self.width());
        self.row_mut(self.rows - 1)
    }

    pub fn reserve(&mut self, rows: usize) {
        self.data.reserve(rows * self.width());
    }

    pub fn clear(&mut self) {
        self.data.clear();
        self.rows = 0;
    }

    pub fn is_zero(&self) -> bool {
        self.iter().all(|row| row.iter().fold(0, |bits, value| bits | value.to_bits()) == 0)
    }

    pub fn scale(&mut self, factor: f32) {
        kernels::scale(&mut self.data, factor);
    }

    pub fn transposed(&self) -> Self {
        self.transposed_columns(0..self.columns)
    }

    fn transposed_columns(&self, columns: Range<usize>) -> Self {
        /// Rows that are read side by side, so that each write fills half a cache line.
        const BAND: usize = 8;
        let mut result = Self::zeros(columns.len(), self.rows.max(1));
        let banded = self.rows - self.rows % BAND;
        for first in (0..banded).step_by(BAND) {
            let band: [&[f32]; BAND] = std::array::from_fn(|row| &self.row(first + row)[columns.clone()]);
            for (column, out) in (0..columns.len()).zip(result.iter_mut()) {
                out[first..][..BAND].copy_from_slice(&band.map(|row| row[column]));
            }
        }
        for row in banded..self.rows {
            result.iter_mut().zip(&self.row(row)[columns.clone()]).for_each(|(out, &value)| out[row] = value);
        }
        result
    }

    /// The rows from `first` on.
    pub(super) fn rows_from(&self, first: usize) -> &[f32] {
        &self.data[first * self.width()..]
    }

    /// Hands out the rows in shares, each with the number of its first: on all cores if `work` makes that pay.
    fn share_rows(&mut self, work: usize, job: impl Fn(usize, &mut [f32]) + Sync) {
        /// Small enough for a share's left factor to stay in the cache, and for a late thread to find one.
        const LARGEST_SHARE: usize = 528;
        let width = self.width();
        let Some(_cores) = Cores::for_work(work) else {
            let shares = self.data.chunks_mut(LARGEST_SHARE * width).enumerate();
            return shares.for_each(|(part, rows)| job(part * LARGEST_SHARE, rows));
        };
        let shares = self.rows.div_ceil(LARGEST_SHARE).next_multiple_of(rayon::current_num_threads());
        let share = self.rows.div_ceil(shares).next_multiple_of(6);
        self.data.par_chunks_mut(share * width).enumerate().for_each(|(part, rows)| job(part * share, rows));
    }

    /// `self += factor × otherᵀ`.
    pub fn add_transposed(&mut self, other: &Self, factor: f32) {
        const BAND: usize = 32;
        let width = self.width();
        self.share_rows(self.data.len() * 32, |first, out| {
            for (out, first) in out.chunks_mut(BAND * width).zip((first..).step_by(BAND)) {
                let band = other.transposed_columns(first..first + out.len() / width);
                map_pairs(out, &band.data, |value, other| value + factor * other);
            }
        });
    }

    /// `self = scale × (base + leftᵀ × right)`.
    pub fn set_outer_products(&mut self, base: Base, left: &Self, right: &Self, scale: f32) {
        let width = self.width();
        self.share_rows(self.data.len() * (left.rows + 8), |first, out| {
            match base {
                Base::Itself => {}
                // A fresh page that is read before it is written faults twice.
                Base::Zeros => out.fill(0.0),
                Base::Other(base) => out.copy_from_slice(&base.rows_from(first)[..out.len()]),
            }
            let left = left.transposed_columns(first..first + out.len() / width);
            let jobs = &mut out.chunks_exact_mut(width).zip(left.iter()).collect::<Vec<_>>();
            Arch::new().dispatch(Product { jobs, right: &right.data, terms: right.rows, stride: width });
            kernels::scale(out, scale);
        });
    }

    /// `out += Σ factor × row`.
    pub fn combine(&self, out: &mut [f32], picks: &[Pick]) {
        kernels::combine(out, &self.data, self.width(), picks);
    }

    /// [`Self::combine`] for many vectors, with the same bits but one pass through main memory.
    pub fn combine_many(&self, jobs: &mut [(&mut [f32], &[Pick])]) {
        const TILE: usize = 64;
        let picks: usize = jobs.iter().map(|(_, picks)| picks.len()).sum();
        if self.data.len() <= CACHED_FLOATS || picks < 4 * self.rows {
            return jobs.iter_mut().for_each(|(out, picks)| self.combine(out, picks));
        }
        let mut tile = Vec::with_capacity(self.rows * TILE);
        for start in (0..self.width()).step_by(TILE) {
            let columns = start..self.width().min(start + TILE);
            tile.clear();
            self.iter().for_each(|row| tile.extend_from_slice(&row[columns.clone()]));
            for (out, picks) in jobs.iter_mut() {
                kernels::combine(&mut out[columns.clone()], &tile, columns.len(), picks);
            }
        }
    }

    /// `out += vector × self`.
    pub fn add_vector_product(&self, out: &mut [f32], vector: &[f32]) {
        self.add_rows(0, out, &vector[..self.rows]);
    }

    /// `out += Σ factors[i] × row(first + i)`.
    pub fn add_rows(&self, first: usize, out: &mut [f32], factors: &[f32]) {
        kernels::combine(out, self.rows_from(first), self.width(), factors);
    }

    /// [`Self::add_rows`] for many vectors, with the same bits but one pass through main memory.
    #[inline]
    pub fn add_rows_to_many(&self, first: usize, jobs: &mut [Job]) {
        let (rows, terms, stride) = (self.rows_from(first), self.rows - first, self.width());
        let add = |first_column: usize, jobs: &mut [Job]| {
            let right = &rows[first_column..];
            // Tiles need a few vectors to fill the pipeline, but they always beat fetching the rows again.
            if jobs.len() >= if rows.len() <= CACHED_FLOATS { 4 } else { 2 } {
                return Arch::new().dispatch(Product { jobs, right, terms, stride });
            }
            jobs.iter_mut().for_each(|(out, factors)| kernels::combine(out, right, stride, &factors[..terms]));
        };
        // Fetching a row costs as much again as using it.
        let Some(_cores) = Cores::for_work((jobs.len() + jobs.len().min(1)) * rows.len()) else { return add(0, jobs) };
        share_outputs(jobs, stride, padded(stride.div_ceil(rayon::current_num_threads())), add);
    }

    /// `out[i] = row(first + i) · vector`.
    pub fn dots(&self, first: usize, out: &mut [f32], vector: &[f32]) {
        self.dots_of_many(first..first + out.len(), &mut [(out, vector)]);
    }

    /// [`Self::dots`] for many vectors, with the same bits but one pass through main memory.
    #[inline]
    pub fn dots_of_many(&self, rows: Range<usize>, jobs: &mut [Job]) {
        let (count, width, rows) = (rows.len(), self.width(), self.rows_from(rows.start));
        // These rows are items, which come from main memory.
        let Some(_cores) = Cores::for_work((jobs.len() + 3 * jobs.len().min(1)) * count * width) else {
            return Arch::new().dispatch(Dots { jobs, rows, count, width });
        };
        let share = count.div_ceil(4 * rayon::current_num_threads()).next_multiple_of(24);
        share_outputs(jobs, count, share, |first, jobs| {
            Arch::new().dispatch(Dots { jobs, rows: &rows[first * width..], count: share.min(count - first), width });
        });
    }

    /// Each row of `self` as the place for a product with the same row of `vectors`.
    pub fn jobs<'a>(&'a mut self, vectors: &'a Self) -> Vec<Job<'a>> {
        self.iter_mut().zip(vectors.iter()).collect()
    }

    /// `self × right`.
    pub fn times(&self, right: &Self) -> Self {
        let mut result = Self::zeros(self.rows, right.columns);
        right.add_rows_to_many(0, &mut result.jobs(self));
        result
    }
}

/// Cuts each job's `outputs` into shares, and does those on all cores. `work` gets the number of a share's first.
fn share_outputs(jobs: &mut [Job], outputs: usize, share: usize, work: impl Fn(usize, &mut [Job]) + Sync) {
    let mut shares: Vec<Vec<Job>> = (0..outputs.div_ceil(share)).map(|_| Vec::with_capacity(jobs.len())).collect();
    for (out, vector) in jobs {
        shares.iter_mut().zip(out.chunks_mut(share)).for_each(|(jobs, out)| jobs.push((out, *vector)));
    }
    shares.par_iter_mut().enumerate().for_each(|(part, jobs)| work(part * share, jobs));
}

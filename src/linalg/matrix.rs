//! A row-major matrix with padded rows, and its products.

use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::kernels::{self, Pick};
use super::{PARALLEL_WORK, padded};

/// From this many vectors on, one matrix product beats a pass over the matrix for each.
const BATCH: usize = 4;

/// Weights are held one row an *input* unit, so that a change in a few inputs touches a few rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    data: Vec<f32>,
    rows: usize,
    columns: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { data: vec![0.0; rows * padded(columns)], rows, columns }
    }

    pub fn with_capacity(rows: usize, columns: usize) -> Self {
        Self { data: Vec::with_capacity(rows * padded(columns)), rows: 0, columns }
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

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let width = self.width();
        self.data.chunks_exact_mut(width)
    }

    pub fn push(&mut self, row: &[f32]) {
        debug_assert_eq!(row.len(), self.width());
        self.data.extend_from_slice(row);
        self.rows += 1;
    }

    /// Appends a row of zeros, to be filled in.
    pub fn push_zeros(&mut self) -> &mut [f32] {
        self.rows += 1;
        self.data.resize(self.rows * self.width(), 0.0);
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
        if factor != 1.0 {
            kernels::scale(&mut self.data, factor);
        }
    }

    pub fn transposed(&self) -> Self {
        let mut result = Self::zeros(self.columns, self.rows);
        for (column, out) in result.iter_mut().enumerate() {
            out.iter_mut().zip(self.iter()).for_each(|(out, row)| *out = row[column]);
        }
        result
    }

    pub fn view(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(&self.data, self.rows, self.width()).subcols(0, self.columns)
    }

    /// The rows from `first` on, with their padding: whole registers multiply faster.
    pub fn padded_view(&self, first: usize) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(&self.data[first * self.width()..], self.rows - first, self.width())
    }

    /// `self += left × right`, on all cores when that pays.
    pub fn add_product(&mut self, left: MatRef<'_, f32>, right: MatRef<'_, f32>) {
        let width = self.width();
        let add = |first: usize, rows: &mut [f32]| {
            let count = rows.len() / width;
            // faer's kernels want the target by columns, so compute the transpose.
            let target = MatMut::from_column_major_slice_mut(rows, width, count).subrows_mut(0, right.ncols());
            let left = left.subrows(first, count).transpose();
            faer::linalg::matmul::matmul(target, Accum::Add, right.transpose(), left, 1.0, Par::Seq);
        };
        if self.data.len() * left.ncols() < PARALLEL_WORK {
            return add(0, &mut self.data);
        }
        let share = self.rows.div_ceil(rayon::current_num_threads()).max(2 * BATCH);
        self.data.par_chunks_mut(share * width).enumerate().for_each(|(part, rows)| add(part * share, rows));
    }

    /// `out += Σ factor × row`.
    pub fn combine(&self, out: &mut [f32], picks: &[Pick]) {
        kernels::combine(out, &self.data, picks);
    }

    /// [`Self::combine`] for many vectors, with the same bits but one pass through main memory.
    pub fn combine_many(&self, jobs: &mut [(&mut [f32], &[Pick])]) {
        const TILE: usize = 64;
        const CACHED_FLOATS: usize = 1 << 17;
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
                kernels::combine(&mut out[columns.clone()], &tile, picks);
            }
        }
    }

    /// `out += vector × self`.
    pub fn add_vector_product(&self, out: &mut [f32], vector: &[f32]) {
        self.add_rows(0, out, &vector[..self.rows]);
    }

    /// `out += Σ factors[i] × row(first + i)`.
    pub fn add_rows(&self, first: usize, out: &mut [f32], factors: &[f32]) {
        kernels::combine(out, &self.data[first * self.width()..], factors);
    }

    /// `out[i] = row(first + i) · vector`.
    pub fn dots(&self, first: usize, out: &mut [f32], vector: &[f32]) {
        let rows = &self.data[first * self.width()..];
        if out.len() * vector.len() < PARALLEL_WORK / 4 {
            return kernels::dots(out, rows, vector);
        }
        const SHARE: usize = 256;
        let shares = out.par_chunks_mut(SHARE).zip(rows.par_chunks(SHARE * vector.len()));
        shares.for_each(|(out, rows)| kernels::dots(out, rows, vector));
    }

    /// `self × right`.
    pub fn times(&self, right: &Self) -> Self {
        let mut result = Self::zeros(self.rows, right.columns);
        if self.rows < BATCH {
            result.iter_mut().zip(self.iter()).for_each(|(out, row)| right.add_vector_product(out, row));
        } else {
            result.add_product(self.view(), right.padded_view(0));
        }
        result
    }

    /// `self × rightᵀ`.
    pub fn times_transposed(&self, right: &Self) -> Self {
        let mut result = Self::zeros(self.rows, right.rows.max(1));
        if self.rows < BATCH {
            result.iter_mut().zip(self.iter()).for_each(|(out, row)| right.dots(0, &mut out[..right.rows], row));
        } else {
            result.add_product(self.view(), right.view().transpose());
        }
        result
    }
}

//! An ndarray array whose rows suit the SIMD kernels, and its products.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis, Slice};
use pulp::Arch;
use rayon::prelude::*;
use wide::f32x4;

use super::dots::Dots;
use super::kernels::{self, AddByOverlaps, UnitValue};
use super::product::Product;
use super::{Cores, LANES, Multiplication, padded};
use crate::meter::{across_threads, spend};

/// Floats that a small L2 cache holds.
const CACHED_FLOATS: usize = 1 << 17;

/// Weights are held one row an *input* unit, so that a change in a few inputs touches a few rows.
#[derive(Debug)]
pub struct Matrix {
    /// Its rows are padded, and there may be more of them than are in use.
    array: Array2<f32>,
    rows: usize,
    columns: usize,
}

/// Starts on a cache line, so that no register's load straddles two. Asked for aligned zeros, the allocator would
/// write every page, so this takes a few floats more and skips some.
fn aligned_zeros(rows: usize, width: usize) -> Array2<f32> {
    if rows == 0 {
        return Array2::zeros((0, width));
    }
    let floats = Array1::<f32>::zeros(rows * width + LANES);
    let start = floats.as_ptr().addr().wrapping_neg() / size_of::<f32>() % LANES;
    let floats = floats.slice_axis_move(Axis(0), Slice::from(start..start + rows * width));
    floats.into_shape_with_order((rows, width)).expect("it has that many floats")
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        Self::from_rows(self.columns, self.iter())
    }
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
        Self { rows, ..Self::with_capacity(rows, columns) }
    }

    pub fn with_capacity(rows: usize, columns: usize) -> Self {
        Self { array: aligned_zeros(rows, padded(columns)), rows: 0, columns }
    }

    pub fn from_array(array: ArrayView2<f32>) -> Self {
        let mut matrix = Self::zeros(array.nrows(), array.ncols());
        matrix.array.slice_axis_mut(Axis(1), Slice::from(..array.ncols())).assign(&array);
        matrix
    }

    /// The entries, without the padding.
    pub fn view(&self) -> ArrayView2<'_, f32> {
        self.array.slice_each_axis(|axis| Slice::from(..[self.rows, self.columns][axis.axis.index()]))
    }

    #[inline(always)]
    fn floats(&self) -> &[f32] {
        &self.array.as_slice().expect("it is row-major")[..self.rows * self.width()]
    }

    #[inline(always)]
    pub(super) fn floats_mut(&mut self) -> &mut [f32] {
        let used = self.rows * self.width();
        &mut self.array.as_slice_mut().expect("it is row-major")[..used]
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
        &self.floats()[row * self.width()..][..self.width()]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let width = self.width();
        &mut self.floats_mut()[row * width..][..width]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.floats().chunks_exact(self.width())
    }

    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [f32]> {
        let width = self.width();
        self.floats_mut().chunks_exact_mut(width)
    }

    /// Appends a vector, padded or not.
    pub fn push(&mut self, row: &[f32]) {
        self.push_row()[..row.len()].copy_from_slice(row);
    }

    /// Appends a row, which the caller must fill in.
    #[inline(always)]
    pub fn push_row(&mut self) -> &mut [f32] {
        if self.rows == self.array.nrows() {
            self.grow();
        }
        self.rows += 1;
        self.row_mut(self.rows - 1)
    }

    fn grow(&mut self) {
        let mut grown = Self { rows: self.rows, ..Self::with_capacity((2 * self.rows).max(1), self.columns) };
        grown.floats_mut().copy_from_slice(self.floats());
        *self = grown;
    }

    pub fn clear(&mut self) {
        self.rows = 0;
    }

    pub fn is_zero(&self) -> bool {
        self.iter().all(|row| row.iter().fold(0, |bits, value| bits | value.to_bits()) == 0)
    }

    pub fn scale(&mut self, factor: f32) {
        kernels::scale(self.floats_mut(), factor);
    }

    pub fn transposed(&self) -> Self {
        self.transposed_columns(0..self.columns)
    }

    fn transposed_columns(&self, columns: Range<usize>) -> Self {
        let mut result = Self::zeros(columns.len(), self.rows.max(1));
        let (width, out) = (result.width(), result.floats_mut());
        // Squares of four by four are turned in registers, and what is left at the edges one by one.
        let (whole_rows, whole_columns) = (self.rows / 4 * 4, columns.len() / 4 * 4);
        for row in (0..whole_rows).step_by(4) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|at| self.row(row + at)[columns.clone()].as_chunks::<4>().0);
            for (at, out) in out.chunks_exact_mut(4 * width).enumerate() {
                let turned = f32x4::transpose([a[at].into(), b[at].into(), c[at].into(), d[at].into()]);
                (0..4).for_each(|at| out[at * width + row..][..4].copy_from_slice(turned[at].as_array()));
            }
        }
        for (row, values) in self.iter().enumerate() {
            let left_over = if row < whole_rows { whole_columns } else { 0 }..columns.len();
            left_over.for_each(|column| out[column * width + row] = values[columns.start + column]);
        }
        result
    }

    /// The rows from `first` on.
    pub(super) fn rows_from(&self, first: usize) -> &[f32] {
        &self.floats()[first * self.width()..]
    }

    /// Hands out the rows in shares, each with the number of its first: on all cores if `work` makes that pay.
    fn share_rows(&mut self, work: usize, job: impl Fn(usize, &mut [f32]) + Sync) {
        /// Small enough for a share's left factor to stay in the cache, and for a late thread to find one.
        const LARGEST_SHARE: usize = 528;
        let width = self.width();
        let Some(_cores) = Cores::for_work(work) else {
            let shares = self.floats_mut().chunks_mut(LARGEST_SHARE * width).enumerate();
            return shares.for_each(|(part, rows)| job(part * LARGEST_SHARE, rows));
        };
        let shares = self.rows.div_ceil(LARGEST_SHARE).next_multiple_of(rayon::current_num_threads());
        let share = self.rows.div_ceil(shares).next_multiple_of(6);
        let shares = self.floats_mut().par_chunks_mut(share * width).enumerate();
        across_threads(|meters| shares.for_each(|(part, rows)| meters.clone().count(|| job(part * share, rows))));
    }

    /// `self = scale × (base + leftᵀ × right)`.
    pub fn set_outer_products(&mut self, base: Base, left: &Self, right: &Self, scale: f32) {
        let width = self.width();
        self.share_rows(self.floats().len() * (left.rows + 8), |first, out| {
            spend(8 * out.len());
            match base {
                Base::Itself => {}
                // A fresh page that is read before it is written faults twice.
                Base::Zeros => out.fill(0.0),
                Base::Other(base) => out.copy_from_slice(&base.rows_from(first)[..out.len()]),
            }
            let left = left.transposed_columns(first..first + out.len() / width);
            let jobs = &mut out.chunks_exact_mut(width).zip(left.iter()).collect::<Vec<_>>();
            Arch::new().dispatch(Product { jobs, right: right.floats(), terms: right.rows, stride: width });
            kernels::scale(out, scale);
        });
    }

    /// `self += rows × inputᵀ × output`.
    #[inline]
    pub fn add_by_overlaps(&mut self, rows: &Self, input: &[f32], output: &[f32]) {
        spend(self.rows * (input.len() + output.len()));
        Arch::new().dispatch(AddByOverlaps { out: self.floats_mut(), rows: rows.floats(), input, output });
    }

    /// `out += Σ factor × row`.
    pub fn combine(&self, out: &mut [f32], terms: &[UnitValue]) {
        kernels::combine(out, self.floats(), self.width(), terms);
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
    pub fn add_rows_to_many(&self, first: usize, jobs: &mut [Multiplication]) {
        let (rows, terms, stride) = (self.rows_from(first), self.rows - first, self.width());
        let add = |first_column: usize, jobs: &mut [Multiplication]| {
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
    pub fn dots_of_many(&self, rows: Range<usize>, jobs: &mut [Multiplication]) {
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
    pub fn multiplications<'a>(&'a mut self, vectors: &'a Self) -> Vec<Multiplication<'a>> {
        self.iter_mut().zip(vectors.iter()).collect()
    }

    /// `self × right`.
    pub fn times(&self, right: &Self) -> Self {
        let mut result = Self::zeros(self.rows, right.columns);
        right.add_rows_to_many(0, &mut result.multiplications(self));
        result
    }
}

/// Cuts each job's `outputs` into shares, and does those on all cores. `work` gets the number of a share's first.
fn share_outputs(
    jobs: &mut [Multiplication],
    outputs: usize,
    share: usize,
    work: impl Fn(usize, &mut [Multiplication]) + Sync,
) {
    let mut shares: Vec<Vec<Multiplication>> =
        (0..outputs.div_ceil(share)).map(|_| Vec::with_capacity(jobs.len())).collect();
    for (out, vector) in jobs {
        shares.iter_mut().zip(out.chunks_mut(share)).for_each(|(jobs, out)| jobs.push((out, *vector)));
    }
    let shares = shares.par_iter_mut().enumerate();
    across_threads(|meters| shares.for_each(|(part, jobs)| meters.clone().count(|| work(part * share, jobs))));
}

//! Arithmetic on ndarray's vectors that is compiled into its caller. ndarray's own operators are not, so they miss the
//! wide registers, and on small layers they would take as long as the rest of a trial.

use ndarray::{Array1, ArrayView1};

use super::{LANES, dot, map_pairs};

/// A padded vector's floats.
#[inline(always)]
pub fn floats(vector: ArrayView1<'_, f32>) -> &[f32] {
    vector.to_slice().expect("vectors are contiguous")
}

/// `combine` of each unit of `a` with the same unit of `b`.
#[inline(always)]
pub fn by_unit(a: ArrayView1<f32>, b: ArrayView1<f32>, combine: impl Fn(f32, f32) -> f32) -> Array1<f32> {
    let (a, b) = (floats(a).as_chunks::<LANES>().0, floats(b).as_chunks::<LANES>().0);
    let mut result = Vec::with_capacity(a.len());
    for at in 0..a.len() {
        let mut lanes = a[at];
        map_pairs(&mut lanes, &b[at], &combine);
        result.push(lanes);
    }
    result.into_flattened().into()
}

#[inline(always)]
pub fn squared_length(vector: ArrayView1<f32>) -> f32 {
    dot(floats(vector), floats(vector))
}

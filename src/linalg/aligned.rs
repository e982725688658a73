//! Floats that start on a cache line, so that no register's load straddles two.

use std::ops::{Deref, DerefMut};

use super::{LANES, zeros};

/// A plain `Vec` with a few floats to spare: asked for aligned zeros, the allocator would write every page.
#[derive(Debug, Default)]
pub struct Aligned {
    store: Vec<f32>,
    start: usize,
}

fn first_aligned(store: &[f32]) -> usize {
    store.as_ptr().addr().wrapping_neg() / size_of::<f32>() % LANES
}

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        if len == 0 {
            return Self::default();
        }
        let mut store = zeros(len + LANES);
        let start = first_aligned(&store);
        store.truncate(start + len);
        Self { store, start }
    }

    pub fn with_capacity(len: usize) -> Self {
        let mut floats = Self::default();
        floats.reserve(len);
        floats
    }

    #[inline]
    pub fn reserve(&mut self, more: usize) {
        if self.store.len() + more > self.store.capacity() {
            self.grow(more);
        }
    }

    fn grow(&mut self, more: usize) {
        let len = self.len();
        self.store.reserve(more + LANES);
        let start = first_aligned(&self.store);
        if start != self.start {
            self.store.resize(start.max(self.start) + len, 0.0);
            self.store.copy_within(self.start..self.start + len, start);
            self.store.truncate(start + len);
            self.start = start;
        }
    }

    #[inline]
    pub fn extend(&mut self, values: &[f32]) {
        self.reserve(values.len());
        self.store.extend_from_slice(values);
    }

    pub fn extend_with_zeros(&mut self, count: usize) {
        self.reserve(count);
        self.store.resize(self.store.len() + count, 0.0);
    }

    pub fn clear(&mut self) {
        self.store.truncate(self.start);
    }
}

impl Deref for Aligned {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.store[self.start..]
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.store[self.start..]
    }
}

impl Clone for Aligned {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.extend(self);
        copy
    }
}

impl PartialEq for Aligned {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

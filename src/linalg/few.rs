//! A list that allocates nothing for a single entry, since most requests have one cue.

use std::ops::{Deref, DerefMut};

/// Collecting into a `SmallVec` costs about as much as the allocation that it saves.
#[derive(Debug)]
pub enum Few<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> Default for Few<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> FromIterator<T> for Few<T> {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        let mut entries = entries.into_iter();
        if entries.size_hint().1 == Some(1) {
            return entries.next().map_or_else(Self::default, Self::One);
        }
        Self::Many(entries.collect())
    }
}

impl<T> Few<T> {
    /// Each entry with the next of `others`.
    #[inline(always)]
    pub fn zip_map<O, U>(self, mut others: impl Iterator<Item = O>, mut map: impl FnMut(T, O) -> U) -> Few<U> {
        match self {
            Self::One(entry) => others.next().map_or_else(Few::default, |other| Few::One(map(entry, other))),
            Self::Many(entries) => {
                Few::Many(entries.into_iter().zip(others).map(|(entry, other)| map(entry, other)).collect())
            }
        }
    }
}

impl<T> Deref for Few<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::One(entry) => std::slice::from_ref(entry),
            Self::Many(entries) => entries,
        }
    }
}

impl<T> DerefMut for Few<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::One(entry) => std::slice::from_mut(entry),
            Self::Many(entries) => entries,
        }
    }
}

//! Binary patterns: making, damaging and comparing them.

use rand::RngExt;
use rand::seq::index;

use super::lab::Random;

/// Booleans suit bipolar and binary layers alike.
pub type Pattern = Vec<bool>;

/// Reads `#` as on and `.` as off, and skips what separates the rows.
pub fn from_text(text: &str) -> Pattern {
    text.chars().filter(|cell| matches!(cell, '#' | '.')).map(|cell| cell == '#').collect()
}

/// A square pattern as rows of `#` and `.`, with `/` between them.
pub fn to_text(pattern: &[bool]) -> String {
    let row = |row: &[bool]| row.iter().map(|&on| if on { '#' } else { '.' }).collect::<String>();
    pattern.chunks(pattern.len().isqrt()).map(row).collect::<Vec<_>>().join("/")
}

/// Each unit is on with probability ½.
pub fn dense(units: usize, random: &mut Random) -> Pattern {
    (0..units).map(|_| random.random()).collect()
}

/// Exactly `active` units are on.
pub fn sparse(units: usize, active: usize, random: &mut Random) -> Pattern {
    flipped(&vec![false; units], active, random)
}

pub fn flipped(pattern: &[bool], flips: usize, random: &mut Random) -> Pattern {
    let mut pattern = pattern.to_vec();
    index::sample(random, pattern.len(), flips).into_iter().for_each(|unit| pattern[unit] ^= true);
    pattern
}

/// The flips of a noisy cue, where a study has only one level of noise.
pub fn tenth(units: usize) -> usize {
    (units + 5) / 10
}

pub fn distance(a: &[bool], b: &[bool]) -> usize {
    a.iter().zip(b).filter(|(a, b)| a != b).count()
}

/// The share of the target's active units that are on, less the share of its silent ones that are.
///
/// For balanced patterns this is the usual overlap. For sparse ones it gives silence no credit.
pub fn overlap(state: &[bool], target: &[bool]) -> f64 {
    let share_on = |wanted: bool| {
        let units = || state.iter().zip(target).filter(|(_, target)| **target == wanted);
        units().filter(|(on, _)| **on).count() as f64 / units().count() as f64
    };
    share_on(true) - share_on(false)
}

/// The chance that a scan for the nearest of `stored` picks the one at `wanted`, with ties drawn by lot.
pub fn scan<'a>(stored: impl IntoIterator<Item = &'a Pattern>, cue: &[bool], wanted: usize) -> f64 {
    let distances: Vec<usize> = stored.into_iter().map(|pattern| distance(pattern, cue)).collect();
    if distances.iter().any(|&other| other < distances[wanted]) {
        return 0.0;
    }
    1.0 / distances.iter().filter(|&&other| other == distances[wanted]).count() as f64
}

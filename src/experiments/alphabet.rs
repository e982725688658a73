//! The paper's two tasks, on this project's 7x7 letters.

use std::collections::HashMap;
use std::sync::LazyLock;

use rand::seq::SliceRandom;

use super::lab::Random;
use super::networks::{Association, Task};
use super::patterns;

pub const UNITS: usize = 49;
pub const LETTERS: usize = 26;
/// The paper's main setting for rapid learning.
pub const BETA: f64 = 0.99;
pub const EPOCHS: usize = 15;

static DRAWINGS: LazyLock<HashMap<char, Vec<String>>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/letters.json")).expect("the letters are rows of text")
});

/// Each capital with itself, or with its lower case, from A to Z.
pub fn in_order(task: Task) -> Vec<Association> {
    let letter = |name: char| patterns::from_text(&DRAWINGS[&name].concat());
    let association = |name: char| Association {
        x: letter(name),
        y: (task == Task::Hetero).then(|| letter(name.to_ascii_lowercase())),
    };
    ('A'..='Z').map(association).collect()
}

pub fn shuffled(task: Task, random: &mut Random) -> Vec<Association> {
    let mut letters = in_order(task);
    letters.shuffle(random);
    letters
}

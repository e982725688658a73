//! Where a Hopfield network that holds four 5x5 letters ends up, from near them and from anywhere.

use std::collections::BTreeMap;

use rand::RngExt;

use super::lab::{Mean, Random, cross};
use super::networks::{Association, HEBB, Task, answer, batch, cues};
use super::patterns::{self, Pattern};
use super::plot::{Ink, Sheet};
use super::table::{Row, row};
use super::{Lab, Plot, Report, Table};
use crate::error::Result;
use crate::memory::{BatchRequest, Dynamics, Memory, RecallReply, Stopped};

const UNITS: usize = 25;
const LETTERS: [(char, &str); 4] = [
    ('H', "#...#/#...#/#####/#...#/#...#"),
    ('L', "#..../#..../#..../#..../#####"),
    ('T', "#####/..#../..#../..#../..#.."),
    ('X', "#...#/.#.#./..#../.#.#./#...#"),
];
const STARTS_A_REPEAT: usize = 100;
const KINDS: [(&str, &str); 4] =
    [("stored", "Stored"), ("inverse", "Inverses"), ("mixture", "Mixtures of three"), ("other", "Other states")];

pub fn run(lab: &Lab) -> Result<Report> {
    let letters = LETTERS.map(|(_, drawing)| Association { x: patterns::from_text(drawing), y: None });
    let memory = HEBB.holding(Task::Auto, &letters)?;
    let states = lab.tabulate("spurious", [()], |()| census(lab, &memory, &letters))?;
    let repairs = lab.tabulate("spurious-repair", 0..=8, |&flips| repair(lab, &memory, &letters, flips))?;
    let dynamics = lab.tabulate("spurious-dynamics", [Dynamics::Async, Dynamics::Sync], |&dynamics| {
        sensitivity(lab, &memory, dynamics)
    })?;
    Ok(Report { plots: vec![plot(&states)], tables: vec![states, repairs, dynamics] })
}

/// The starts of one call share a random order of updates.
fn settle(memory: &Memory, starts: &[Pattern], dynamics: Dynamics, random: &mut Random) -> Result<Vec<RecallReply>> {
    Ok(memory
        .recall_batch(&BatchRequest { dynamics: Some(dynamics), seed: Some(random.random()), ..batch(starts) })?
        .results)
}

fn random_starts(random: &mut Random) -> Vec<Pattern> {
    (0..STARTS_A_REPEAT).map(|_| patterns::dense(UNITS, random)).collect()
}

/// The states that random starts end on, the commonest first.
fn census(lab: &Lab, memory: &Memory, letters: &[Association]) -> Result<Vec<Row>> {
    let mut random = lab.random("spurious starts");
    let mut ends: BTreeMap<Pattern, (usize, f64)> = BTreeMap::new();
    for _ in 0..lab.repeats.get() {
        for reply in settle(memory, &random_starts(&mut random), Dynamics::Async, &mut random)? {
            ends.entry(answer(&reply)).or_insert((0, reply.energy.expect("a Hopfield network has an energy"))).0 += 1;
        }
    }
    let mut ends = Vec::from_iter(ends);
    ends.sort_by_key(|&(_, (starts, _))| std::cmp::Reverse(starts));
    let rows = ends.into_iter().map(|(state, (starts, energy))| {
        let (kind, made_of) = explain(&state, letters);
        let share = starts as f64 / (lab.repeats.get() * STARTS_A_REPEAT) as f64;
        row! {
            kind: kind, made_of: made_of, starts: starts, share: share, energy: energy,
            state: patterns::to_text(&state),
        }
    });
    Ok(rows.collect())
}

/// A state's kind, and the letters that it is the majority vote of. An inverted letter is in lower case.
fn explain(state: &[bool], letters: &[Association]) -> (&'static str, String) {
    let subsets = 0..1u32 << letters.len();
    for (voters, inverted) in cross(subsets.clone(), subsets) {
        if voters.count_ones() % 2 == 0 || inverted & !voters != 0 {
            continue;
        }
        let votes = || (0..letters.len()).filter(|at| voters >> at & 1 == 1).map(|at| (at, inverted >> at & 1 == 1));
        let is_on =
            |unit: usize| 2 * votes().filter(|&(at, invert)| letters[at].x[unit] != invert).count() > votes().count();
        if (0..UNITS).all(|unit| is_on(unit) == state[unit]) {
            let kind = match (voters.count_ones(), inverted) {
                (1, 0) => "stored",
                (1, _) => "inverse",
                _ => "mixture",
            };
            let name =
                |(at, invert): (usize, bool)| if invert { LETTERS[at].0.to_ascii_lowercase() } else { LETTERS[at].0 };
            return (kind, votes().map(name).collect());
        }
    }
    ("other", String::new())
}

fn repair(lab: &Lab, memory: &Memory, letters: &[Association], flips: usize) -> Result<Vec<Row>> {
    let mut random = lab.random("spurious flips");
    let [mut restored, mut quickly] = [Mean::default(); 2];
    for _ in 0..lab.repeats.get() {
        for (reply, letter) in
            settle(memory, &cues(letters, flips, &mut random), Dynamics::Async, &mut random)?.iter().zip(letters)
        {
            let is_restored = answer(reply) == letter.x;
            restored.add(is_restored);
            // The steps include the sweep that finds nothing left to change.
            quickly.add(is_restored && reply.steps <= Some(3));
        }
    }
    Ok(vec![row! { flips: flips, cues: restored.count, restored: restored.get(), within_two_sweeps: quickly.get() }])
}

/// How often a random start comes to rest, and how often one bit of it decides where, under one order of updates.
fn sensitivity(lab: &Lab, memory: &Memory, dynamics: Dynamics) -> Result<Vec<Row>> {
    let mut random = lab.random("spurious bits");
    let [mut stable, mut changed, mut far] = [Mean::default(); 3];
    for _ in 0..lab.repeats.get() {
        let mut starts = random_starts(&mut random);
        starts.extend(starts.clone().iter().map(|start| patterns::flipped(start, 1, &mut random)));
        let replies = settle(memory, &starts, dynamics, &mut random)?;
        stable.extend(replies[..STARTS_A_REPEAT].iter().map(|reply| reply.stopped == Some(Stopped::Stable)));
        let ends: Vec<Pattern> = replies.iter().map(answer).collect();
        for (end, other) in ends.iter().zip(&ends[STARTS_A_REPEAT..]) {
            changed.add(end != other);
            far.add(patterns::distance(end, other) >= 10);
        }
    }
    Ok(vec![row! {
        dynamics: dynamics, starts: stable.count, stable: stable.get(), end_changed_by_one_bit: changed.get(),
        by_ten_pixels_or_more: far.get(),
    }])
}

fn plot(table: &Table) -> Plot {
    const MOST_SHOWN: usize = 8;
    let (mut sheet, mut top) = (Sheet::new(10), 14);
    for (kind, heading) in KINDS {
        let rows = table.with("kind", kind);
        let shares = rows.numbers("share");
        if shares.is_empty() {
            continue;
        }
        sheet.heading(12, top + 14, heading);
        sheet.label(12, top + 32, &format!("{:.1}% of starts", 100.0 * shares.iter().sum::<f64>()));
        let shown = if shares.len() > MOST_SHOWN { format!(", {MOST_SHOWN} shown") } else { String::new() };
        sheet.label(12, top + 49, &format!("{} found{shown}", shares.len()));
        let states = rows.texts("state").into_iter().zip(rows.texts("made_of")).zip(shares);
        for (column, ((state, made_of), share)) in states.take(MOST_SHOWN).enumerate() {
            let left = 170 + column * 84;
            sheet.grid(left, top, &patterns::from_text(state), Ink::Plain);
            sheet.label(left, top + 67, &format!("{:.1}%", 100.0 * share));
            sheet.label(left, top + 83, &as_sum(made_of));
        }
        top += 104;
    }
    sheet.finish("spurious", 170 + MOST_SHOWN * 84, top - 8)
}

/// `HlT` as `H−L+T`.
fn as_sum(made_of: &str) -> String {
    let signed = |letter: char| [if letter.is_lowercase() { '−' } else { '+' }, letter.to_ascii_uppercase()];
    made_of.chars().flat_map(signed).skip_while(|&sign| sign == '+').collect()
}

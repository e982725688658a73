//! How many random patterns each model holds. The oldest patterns are the ones cued.

use rand::{RngExt, SeedableRng};

use super::alphabet::UNITS;
use super::lab::{Mean, Random, cross};
use super::networks::{
    Association, BHM, COVARIANCE, FEATURES, HEBB, KOSKO, MODERN, Network, PROJECTION, Recall, STORKEY, Task, WILLSHAW,
    cues, lesson, scanned,
};
use super::patterns;
use super::plot::{Axis, Chart, Panel, Pen, Series};
use super::table::{Row, row};
use super::{Lab, Plot, Report, Table};
use crate::error::{ErrorKind, Result};
use crate::memory::Memory;

/// The lecture's limit, which is that of an infinite network.
const CRITICAL_LOAD: f64 = 0.138;
const HEBB_SIZES: [usize; 3] = [250, 500, 1000];
const HEBB_LOADS: [f64; 11] = [0.04, 0.08, 0.1, 0.12, 0.14, 0.16, 0.18, 0.2, 0.22, 0.26, 0.3];

const SPARSE_UNITS: usize = 500;
const SPARSE_ACTIVE: [usize; 4] = [250, 100, 50, 10];
const SPARSE_LOADS: [f64; 12] = [0.02, 0.04, 0.06, 0.1, 0.14, 0.2, 0.3, 0.4, 0.6, 1.0, 1.4, 2.0];

const WILLSHAW_UNITS: usize = 1024;
const WILLSHAW_ACTIVE: usize = 10;

const MODEL_SIZES: [usize; 2] = [64, 256];
const MODEL_LOADS: [f64; 12] = [0.03, 0.06, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8];

const FEATURE_COUNTS: [usize; 3] = [512, 2048, 8192];
const FEATURE_FLIPS: usize = 4;
const FEATURE_PAIRS: [usize; 10] = [5, 10, 15, 20, 30, 49, 100, 128, 250, 500];

pub fn run(lab: &Lab) -> Result<Report> {
    let hebb = lab.tabulate("capacity-hebb", cross(HEBB_SIZES, HEBB_LOADS), |&(units, load)| hebb(lab, units, load))?;
    let conditions = cross(SPARSE_ACTIVE, SPARSE_LOADS);
    let sparse = lab.tabulate("capacity-sparse", conditions, |&(active, load)| sparse(lab, active, load))?;
    let willshaw = lab.tabulate("capacity-willshaw", (1000..=8000).step_by(500), |&pairs| willshaw(lab, pairs))?;
    let conditions = cross(cross(Task::BOTH, MODEL_SIZES), MODEL_LOADS);
    let models =
        lab.tabulate("capacity-models", conditions, |&((task, units), load)| models(lab, task, units, load))?;
    let conditions = cross([0].into_iter().chain(FEATURE_COUNTS), FEATURE_PAIRS);
    let features = lab.tabulate("capacity-features", conditions, |&(count, pairs)| features(lab, count, pairs))?;
    let plots = vec![plot_lecture(&hebb, &sparse, &willshaw), plot_models(&models), plot_features(&features)];
    Ok(Report { tables: vec![hebb, sparse, willshaw, models, features], plots })
}

fn count_at(load: f64, units: usize) -> usize {
    (load * units as f64).round() as usize
}

/// Calls `test` with new sets of `count` associations, and how many of each to cue, until the repeats are made up.
fn sample(
    lab: &Lab,
    task: Task,
    count: usize,
    draw: impl Fn(&mut Random) -> patterns::Pattern,
    mut test: impl FnMut(&[Association], usize, &mut Random) -> Result<()>,
) -> Result<()> {
    const MOST_CUES_A_NETWORK: usize = 50;
    let (mut random, mut left) = (lab.random("capacity"), lab.repeats.get());
    while left > 0 {
        let stored = Association::many(task, count, || draw(&mut random));
        let asked = left.min(count).min(MOST_CUES_A_NETWORK);
        test(&stored, asked, &mut random)?;
        left -= asked;
    }
    Ok(())
}

/// How near a network that starts on a stored pattern stays to it.
fn overlaps(memory: &Memory, stored: &[Association], random: &mut Random) -> Result<Vec<f64>> {
    let answers = Recall::Default.answers(memory, &cues(stored, 0, random))?;
    Ok(answers.iter().zip(stored).map(|(answer, stored)| patterns::overlap(answer, stored.target())).collect())
}

fn hebb(lab: &Lab, units: usize, load: f64) -> Result<Vec<Row>> {
    let (count, mut overlap) = (count_at(load, units), Mean::default());
    let draw = |random: &mut Random| patterns::dense(units, random);
    sample(lab, Task::Auto, count, draw, |stored, asked, random| {
        overlap.extend(overlaps(&HEBB.holding(Task::Auto, stored)?, &stored[..asked], random)?);
        Ok(())
    })?;
    Ok(vec![row! { units: units, load: load, patterns: count, cues: overlap.count, overlap: overlap.get() }])
}

fn sparse(lab: &Lab, active: usize, load: f64) -> Result<Vec<Row>> {
    let (count, mut overlap) = (count_at(load, SPARSE_UNITS), Mean::default());
    let draw = |random: &mut Random| patterns::sparse(SPARSE_UNITS, active, random);
    sample(lab, Task::Auto, count, draw, |stored, asked, random| {
        let mut memory = COVARIANCE.blank_sparse(Task::Auto, SPARSE_UNITS, active)?;
        memory.train(&lesson(stored))?;
        overlap.extend(overlaps(&memory, &stored[..asked], random)?);
        Ok(())
    })?;
    Ok(vec![row! {
        units: SPARSE_UNITS, active: active, load: load, patterns: count, cues: overlap.count, overlap: overlap.get(),
    }])
}

/// One network, since training reports on every one of its thousands of pairs.
fn willshaw(lab: &Lab, pairs: usize) -> Result<Vec<Row>> {
    let (mut random, mut exact) = (lab.random("willshaw"), Mean::default());
    let stored =
        Association::many(Task::Hetero, pairs, || patterns::sparse(WILLSHAW_UNITS, WILLSHAW_ACTIVE, &mut random));
    let mut memory = WILLSHAW.blank_sparse(Task::Hetero, WILLSHAW_UNITS, WILLSHAW_ACTIVE)?;
    exact.extend(memory.train(&lesson(&stored))?.pairs.iter().map(|pair| pair.learned));
    // If weights were independent: a silent unit fires when all of the cue's weights to it are on.
    let weights_on = 1.0 - (1.0 - (WILLSHAW_ACTIVE as f64 / WILLSHAW_UNITS as f64).powi(2)).powi(pairs as i32);
    let estimate = (1.0 - weights_on.powi(WILLSHAW_ACTIVE as i32)).powi((WILLSHAW_UNITS - WILLSHAW_ACTIVE) as i32);
    Ok(vec![row! {
        units: WILLSHAW_UNITS, active: WILLSHAW_ACTIVE, pairs: pairs, exact: exact.get(),
        estimate: format!("{estimate:.4}"),
    }])
}

fn compared(task: Task) -> &'static [Network] {
    match task {
        Task::Auto => &[BHM, FEATURES, HEBB, STORKEY, PROJECTION, MODERN],
        Task::Hetero => &[BHM, FEATURES, KOSKO, MODERN],
    }
}

/// Every model on its defaults, with the same patterns and the same noisy cues.
fn models(lab: &Lab, task: Task, units: usize, load: f64) -> Result<Vec<Row>> {
    let (count, flips) = (count_at(load, units), patterns::tenth(units));
    let (mut shares, mut scan) = (vec![Mean::default(); compared(task).len()], Mean::default());
    let draw = |random: &mut Random| patterns::dense(units, random);
    sample(lab, task, count, draw, |stored, asked, random| {
        let noise = random.random();
        for (network, exact) in compared(task).iter().zip(&mut shares) {
            let memory = network.holding(task, stored)?;
            exact.extend(Recall::Default.exact(&memory, &stored[..asked], flips, &mut Random::from_seed(noise))?);
        }
        scan.extend(scanned(stored, asked, flips, &mut Random::from_seed(noise)));
        Ok(())
    })?;
    let shares = compared(task).iter().map(|network| network.name).zip(shares).chain([("scan", scan)]);
    let rows = shares.map(|(network, exact)| {
        row! {
            task: task.name(), network: network, units: units, load: load, pairs: count, flips: flips,
            cues: exact.count, exact: exact.get(),
        }
    });
    Ok(rows.collect())
}

/// The BHM at the paper's size, with this many hidden features or with none. A load that it refuses has no row.
fn features(lab: &Lab, count: usize, pairs: usize) -> Result<Vec<Row>> {
    let (network, mut exact) = (if count == 0 { BHM } else { BHM.with_features(count) }, Mean::default());
    let draw = |random: &mut Random| patterns::dense(UNITS, random);
    let sampled = sample(lab, Task::Hetero, pairs, draw, |stored, asked, random| {
        let memory = network.holding(Task::Hetero, stored)?;
        exact.extend(Recall::Default.exact(&memory, &stored[..asked], FEATURE_FLIPS, random)?);
        Ok(())
    });
    if sampled.as_ref().is_err_and(|error| error.kind == ErrorKind::MemoryFull) {
        return Ok(Vec::new());
    }
    sampled?;
    Ok(vec![row! {
        units: UNITS, features: count, pairs: pairs, flips: FEATURE_FLIPS, cues: exact.count, exact: exact.get(),
    }])
}

fn plot_features(table: &Table) -> Plot {
    let curve = |(count, pen): (usize, Pen)| {
        let label = if count == 0 { "No features, as in the paper".into() } else { format!("{count} features") };
        Series::new(label, pen, table.with("features", count).points("pairs", "exact"))
    };
    let panel = Panel {
        title: format!("BHM, random pairs of {UNITS} units"),
        x: Axis::scaled("Pairs", &[5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0], f64::ln),
        y: Axis::share("Exact recall at 4 flips"),
        series: [0].into_iter().chain(FEATURE_COUNTS).zip(Pen::SERIES).map(curve).collect(),
    };
    Chart::with_own_legends([panel]).draw("capacity-features")
}

fn plot_lecture(hebb: &Table, sparse: &Table, willshaw: &Table) -> Plot {
    let critical =
        Series::new(format!("Load {CRITICAL_LOAD}"), Pen::REFERENCE, vec![(CRITICAL_LOAD, 0.0), (CRITICAL_LOAD, 1.0)]);
    let of_size =
        |(units, pen)| Series::new(format!("{units} units"), pen, hebb.with("units", units).points("load", "overlap"));
    let of_activity = |(active, pen): (usize, Pen)| {
        let points = sparse.with("active", active).points("load", "overlap");
        Series::new(format!("{}% active", 100 * active / SPARSE_UNITS), pen, points)
    };
    let panels = [
        Panel {
            title: "Hopfield, Hebb's rule".into(),
            x: Axis::linear("Load (patterns a unit)", 0.3, 6),
            y: Axis::share("Overlap"),
            series: HEBB_SIZES.into_iter().zip(Pen::SERIES).map(of_size).chain([critical]).collect(),
        },
        Panel {
            title: format!("Covariance rule, {SPARSE_UNITS} units"),
            x: Axis::scaled("Load (patterns a unit)", &[0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0], f64::ln),
            y: Axis::share("Overlap"),
            series: SPARSE_ACTIVE.into_iter().zip(Pen::SERIES).map(of_activity).collect(),
        },
        Panel {
            title: format!("Willshaw, {WILLSHAW_ACTIVE} of {WILLSHAW_UNITS} active"),
            x: Axis::linear("Pairs", 8000.0, 4),
            y: Axis::share("Exact recall"),
            series: vec![
                Series::new("Measured", WILLSHAW.pen, willshaw.points("pairs", "exact")),
                Series::new("Estimate", Pen::REFERENCE, willshaw.points("pairs", "estimate")),
            ],
        },
    ];
    Chart::with_own_legends(panels).draw("capacity")
}

fn plot_models(table: &Table) -> Plot {
    let panels = cross(Task::BOTH, MODEL_SIZES).map(|(task, units)| {
        let rows = table.with("task", task.name()).with("units", units);
        let curve = |name, label, pen| Series::new(label, pen, rows.with("network", name).points("load", "exact"));
        let networks = compared(task).iter().map(|network| curve(network.name, network.label, network.pen));
        Panel {
            title: format!("{}, {units} units", task.title()),
            x: Axis::linear("Load (pairs a unit)", 0.8, 4),
            y: Axis::share("Exact recall at 10% noise"),
            series: networks.chain([curve("scan", "Nearest-neighbour scan", Pen::REFERENCE)]).collect(),
        }
    });
    Chart::with_one_legend(4, panels).draw("capacity-models")
}

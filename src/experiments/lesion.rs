//! Recall as units are lost, and completion of an imprinted ensemble from some of its units.

use rand::RngExt;
use rand::seq::IteratorRandom;

use super::lab::{Mean, cross};
use super::networks::{
    Association, BHM, COVARIANCE, HEBB, MODERN, Network, PROJECTION, STORKEY, Task, WILLSHAW, answer, lesson,
};
use super::patterns::{self, Pattern};
use super::plot::{Axis, Chart, Panel, Pen, Series};
use super::table::{Row, row};
use super::{Lab, Plot, Report, Table};
use crate::error::Result;
use crate::memory::{Cells, EvaluateRequest, Memory, RecallRequest};

const UNITS: usize = 256;
/// Few enough for Hebb's rule to hold them.
const PATTERNS: usize = 16;
const LESIONED: [Network; 5] = [BHM, HEBB, STORKEY, PROJECTION, MODERN];

const ENSEMBLE_UNITS: usize = 16;
/// Ensembles that the network holds before the new one is imprinted.
const BACKGROUND: usize = 40;
const IMPRINTED: [Network; 2] = [WILLSHAW, COVARIANCE];

pub fn run(lab: &Lab) -> Result<Report> {
    let lesions = lab.tabulate("lesion", LESIONED, |&network| lose_units(lab, network))?;
    let completions = lab.tabulate("lesion-completion", IMPRINTED, |&network| imprint(lab, network))?;
    Ok(Report { plots: vec![plot(&lesions, &completions)], tables: vec![lesions, completions] })
}

fn lose_units(lab: &Lab, network: Network) -> Result<Vec<Row>> {
    const CUES_A_NETWORK: usize = 2 * PATTERNS;
    let mut random = lab.random("lesion");
    let mut curve = Vec::from_iter((0..=9).map(|tenths| (f64::from(tenths) / 10.0, Mean::default())));
    for _ in 0..lab.one_in(20) {
        let stored = Association::many(Task::Auto, PATTERNS, || patterns::dense(UNITS, &mut random));
        let memory = network.holding(Task::Auto, &stored)?;
        for (lost, exact) in &mut curve {
            let request = EvaluateRequest {
                flips: Some(vec![patterns::tenth(UNITS)]),
                repeats: Some(CUES_A_NETWORK),
                lesion: Some(*lost),
                seed: Some(random.random()),
                ..EvaluateRequest::default()
            };
            exact.add(memory.evaluate(&request)?.points[0].exact);
        }
    }
    let rows = curve.into_iter().map(|(lost, exact)| {
        row! { network: network.name, lost: lost, cues: exact.count * CUES_A_NETWORK, exact: exact.get() }
    });
    Ok(rows.collect())
}

fn imprint(lab: &Lab, network: Network) -> Result<Vec<Row>> {
    let mut random = lab.random("ensembles");
    let mut curve = Vec::from_iter((1..ENSEMBLE_UNITS).map(|stimulated| (stimulated, [Mean::default(); 2])));
    for _ in 0..lab.repeats.get() {
        let ensembles =
            Association::many(Task::Auto, BACKGROUND + 1, || patterns::sparse(UNITS, ENSEMBLE_UNITS, &mut random));
        let ensemble = &ensembles[BACKGROUND].x;
        let mut memory = network.blank_sparse(Task::Auto, UNITS, ENSEMBLE_UNITS)?;
        for (stage, taught) in ensembles.chunks(BACKGROUND).enumerate() {
            memory.train(&lesson(taught))?;
            for (count, overlaps) in &mut curve {
                let stimulated = (0..UNITS).filter(|&unit| ensemble[unit]).sample(&mut random, *count);
                overlaps[stage].add(completion(&memory, ensemble, &stimulated)?);
            }
        }
    }
    let rows = curve.into_iter().map(|(stimulated, [before, after])| {
        row! {
            network: network.name, stimulated: stimulated, cues: after.count, overlap_before: before.get(),
            overlap_after: after.get(),
        }
    });
    Ok(rows.collect())
}

/// Holds the stimulated units on, and gives the overlap of all the others with the ensemble.
fn completion(memory: &Memory, ensemble: &[bool], stimulated: &[usize]) -> Result<f64> {
    let cue = Cells::Flags((0..UNITS).map(|unit| stimulated.contains(&unit).then_some(true)).collect());
    let state = answer(&memory.recall(&RecallRequest { clamp: Some(true), ..RecallRequest::from_x(cue) })?);
    let others = |pattern: &[bool]| -> Pattern {
        (0..UNITS).filter(|unit| !stimulated.contains(unit)).map(|unit| pattern[unit]).collect()
    };
    Ok(patterns::overlap(&others(&state), &others(ensemble)))
}

fn plot(lesions: &Table, completions: &Table) -> Plot {
    let lesioned = |network: Network| {
        Series::new(network.label, network.pen, lesions.with("network", network.name).points("lost", "exact"))
    };
    let stages = cross(IMPRINTED, ["after", "before"]).zip([WILLSHAW.pen, Pen::SKY, COVARIANCE.pen, Pen::ORANGE]);
    let completed = stages.map(|((network, stage), pen)| {
        let points = completions.with("network", network.name).points("stimulated", &format!("overlap_{stage}"));
        Series::new(format!("{}, {stage}", network.label), pen, points)
    });
    let panels = [
        Panel {
            title: format!("{PATTERNS} patterns in {UNITS} units, 10% noise"),
            x: Axis::share("Share of units lost"),
            y: Axis::share("Exact recall on the rest"),
            series: LESIONED.map(lesioned).into(),
        },
        Panel {
            title: format!("Before and after imprinting an ensemble of {ENSEMBLE_UNITS}"),
            x: Axis::linear("Units stimulated", ENSEMBLE_UNITS as f64, 4),
            y: Axis::share("Overlap of the rest"),
            series: completed.collect(),
        },
    ];
    Chart::with_own_legends(panels).draw("lesion")
}

//! Memory span: how many of a long stream of random pairs come back at its end.

use super::lab::{Mean, cross};
use super::networks::{Association, BHM, Recall, Task, lesson};
use super::patterns;
use super::plot::{Axis, Chart, Panel, Pen, Series};
use super::table::{Row, row};
use super::{Lab, Plot, Report, Table};
use crate::error::Result;
use crate::memory::{Order, TrainRequest};

const BETAS: [f64; 8] = [0.5, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.995];
const SIZES: [usize; 3] = [32, 64, 128];
/// Well past what a layer can hold, so that the span is set by forgetting and not by the stream.
const PAIRS_A_UNIT: usize = 2;
const ONE_TRIAL: &str = "one trial";
const DEFAULT: &str = "default";

pub fn run(lab: &Lab) -> Result<Report> {
    let conditions = cross(cross([ONE_TRIAL, DEFAULT], SIZES), BETAS);
    let table = lab.tabulate("beta", conditions, |&((training, units), beta)| measure(lab, training, units, beta))?;
    Ok(Report { plots: vec![plot(&table)], tables: vec![table] })
}

fn measure(lab: &Lab, training: &str, units: usize, beta: f64) -> Result<Vec<Row>> {
    let mut random = lab.random("beta");
    let [mut clean, mut noisy] = [Mean::default(); 2];
    for _ in 0..lab.one_in(50) {
        let stream = Association::many(Task::Hetero, PAIRS_A_UNIT * units, || patterns::dense(units, &mut random));
        let mut memory = BHM.blank(Task::Hetero, units, beta)?;
        if training == ONE_TRIAL {
            memory.train(&TrainRequest { epochs: Some(1), order: Some(Order::Given), ..lesson(&stream) })?;
        } else {
            for pair in stream.chunks(1) {
                memory.train(&lesson(pair))?;
            }
        }
        for (span, flips) in [(&mut clean, 0), (&mut noisy, patterns::tenth(units))] {
            let exact = Recall::Default.exact(&memory, &stream, flips, &mut random)?;
            span.add(exact.iter().filter(|&&exact| exact).count() as f64);
        }
    }
    Ok(vec![row! {
        training: training, units: units, beta: beta, half_life: format!("{:.1}", -1.0 / beta.log2()),
        streams: noisy.count, span_clean: clean.get(), span_noisy: noisy.get(),
    }])
}

fn plot(table: &Table) -> Plot {
    const MOST_PAIRS: f64 = 80.0;
    let trainings = [(ONE_TRIAL, "One trial of eq. 4 a pair"), (DEFAULT, "Default training")];
    let noises = [("span_clean", "clean cues"), ("span_noisy", "10% noise")];
    let panels = cross(trainings, noises).map(|((training, title), (column, noise))| {
        let rows = table.with("training", training);
        let span =
            |(units, pen)| Series::new(format!("{units} units"), pen, rows.with("units", units).points("beta", column));
        let mut half_life = rows.with("units", SIZES[0]).points("beta", "half_life");
        half_life.retain(|&(_, trials)| trials <= MOST_PAIRS);
        let half_life = Series::new("One half-life", Pen::REFERENCE, half_life);
        Panel {
            title: format!("{title}, {noise}"),
            x: Axis::scaled("β", &BETAS, |beta| -(1.0 - beta).ln()),
            y: Axis::scaled("Span (pairs)", &[0.0, 2.0, 5.0, 10.0, 20.0, 40.0, MOST_PAIRS], f64::sqrt),
            series: SIZES.into_iter().zip(Pen::SERIES).map(span).chain([half_life]).collect(),
        }
    });
    Chart::with_one_legend(2, panels).draw("beta")
}

//! Savings: letters are learned at β = 0.99, fade, and are learned again for the long term, at β = 1.
//!
//! The control has the same history but for the first lesson, which was of other letters.

use rand::{RngExt, SeedableRng};

use super::alphabet::{self, BETA, EPOCHS, UNITS};
use super::lab::{Mean, Random, cross};
use super::networks::{Association, BHM, Recall, Task, paper_lesson};
use super::plot::{Axis, Chart, Panel, Pen, Series};
use super::table::{Row, row};
use super::{Lab, Plot, Report, Table};
use crate::error::Result;
use crate::memory::{DecayRequest, Memory, TrainRequest};

const SIZES: [usize; 2] = [1, 5];
/// The letters that fill a delay. Each delay is a whole number of epochs of them.
const FILLERS: usize = 16;
const DELAYS: [usize; 9] = [0, 16, 32, 64, 128, 192, 256, 384, 512];
const IDLE: &str = "nothing";
const BUSY: &str = "other letters";
/// Pairs count as learned in the first epoch that meets them with a mean squared error below this.
const CRITERION: f32 = 0.01;
const MOST_EPOCHS: usize = 100;

pub fn run(lab: &Lab) -> Result<Report> {
    let conditions = cross(cross(SIZES, [IDLE, BUSY]), DELAYS);
    let table = lab.tabulate("priming", conditions, |&((pairs, filler), delay)| measure(lab, pairs, filler, delay))?;
    Ok(Report { plots: vec![plot(&table)], tables: vec![table] })
}

fn measure(lab: &Lab, pairs: usize, filler: &str, delay: usize) -> Result<Vec<Row>> {
    let (mut draws, mut random) = (lab.random("priming letters"), lab.random("priming orders"));
    let [mut recalled, mut primed, mut control, mut saved, mut capped] = [Mean::default(); 5];
    for _ in 0..lab.repeats.get() {
        let letters = alphabet::shuffled(Task::Hetero, &mut draws);
        let (fillers, rest) = letters.split_at(FILLERS);
        let (targets, others) = (&rest[..pairs], &rest[pairs..2 * pairs]);
        // Both memories meet the same orders of presentation.
        let orders = random.random();
        let faded = |first: &[Association]| -> Result<Memory> {
            let random = &mut Random::from_seed(orders);
            let mut memory = BHM.blank(Task::Hetero, UNITS, BETA)?;
            memory.train(&paper_lesson(first, EPOCHS, random))?;
            if filler == IDLE {
                memory.decay(&DecayRequest { trials: delay as u64, beta: None })?;
            } else if delay > 0 {
                memory.train(&paper_lesson(fillers, delay / FILLERS, random))?;
            }
            Ok(memory)
        };
        let memories = [faded(targets)?, faded(others)?];
        recalled.extend(Recall::Default.exact(&memories[0], targets, 0, &mut random)?);
        let again = TrainRequest { beta: Some(1.0), ..paper_lesson(targets, MOST_EPOCHS, &mut random) };
        let [with_trace, without] = memories.map(|memory| epochs_to_learn(memory, &again));
        let epochs = [with_trace?, without?];
        let [with_trace, without] = epochs.map(|epochs| (epochs * pairs) as f64);
        primed.add(with_trace);
        control.add(without);
        saved.add(without - with_trace);
        capped.extend(epochs.map(|epochs| epochs == MOST_EPOCHS));
    }
    Ok(vec![row! {
        pairs: pairs, filler: filler, delay: delay, repeats: saved.count, still_recalled: recalled.get(),
        trials_primed: primed.get(), trials_control: control.get(), trials_saved: saved.get(), capped: capped.get(),
    }])
}

fn epochs_to_learn(mut memory: Memory, lesson: &TrainRequest) -> Result<usize> {
    let errors = memory.train(lesson)?.errors.expect("the lesson has epochs");
    Ok(errors.iter().take_while(|&&error| error >= CRITERION).count())
}

fn plot(table: &Table) -> Plot {
    let panels = SIZES.into_iter().zip(["Relearning one pair", "Relearning a group of five"]).map(|(pairs, title)| {
        let rows = table.with("pairs", pairs);
        let curve = |(filler, pen): (&str, Pen)| {
            let points = rows.with("filler", filler).points("delay", "trials_saved");
            Series::new(format!("Delay filled with {filler}"), pen, points)
        };
        Panel {
            title: title.into(),
            x: Axis::linear("Delay (trials)", 512.0, 8),
            y: Axis::spanning("Trials saved", &rows.numbers("trials_saved")),
            series: [IDLE, BUSY].into_iter().zip(Pen::SERIES).map(curve).collect(),
        }
    });
    Chart::with_one_legend(2, panels).draw("priming")
}

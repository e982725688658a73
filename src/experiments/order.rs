//! A fixed order in every epoch against a new one in each, on groups of five letters.

use super::alphabet::{self, BETA, UNITS};
use super::lab::{Mean, cross};
use super::networks::{BHM, Recall, Task, paper_lesson};
use super::plot::{Axis, Chart, Panel, Pen, Series};
use super::table::{Row, row};
use super::{Lab, Plot, Report, Table};
use crate::error::Result;
use crate::memory::{Order, TrainRequest};

const GROUP: usize = 5;
const ORDERS: [(Order, &str); 2] = [(Order::Given, "given"), (Order::Shuffled, "shuffled")];
const EPOCH_COUNTS: [usize; 8] = [1, 2, 3, 5, 7, 10, 15, 20];
/// The plot shows each position this early, while they still differ.
const FEW_EPOCHS: usize = 2;

pub fn run(lab: &Lab) -> Result<Report> {
    let conditions = cross(cross(Task::BOTH, ORDERS), EPOCH_COUNTS);
    let table = lab.tabulate("order", conditions, |&((task, order), epochs)| measure(lab, task, order, epochs))?;
    Ok(Report { plots: vec![plot(&table)], tables: vec![table] })
}

/// A repeat goes once through the alphabet. Its groups are random, so that no letter is tied to a position.
fn measure(lab: &Lab, task: Task, (order, name): (Order, &str), epochs: usize) -> Result<Vec<Row>> {
    let mut random = lab.random("order");
    let (mut positions, mut all) = ([Mean::default(); GROUP], Mean::default());
    for _ in 0..lab.repeats.get() {
        let mut memory = BHM.blank(task, UNITS, BETA)?;
        for group in alphabet::shuffled(task, &mut random).chunks_exact(GROUP) {
            memory.train(&TrainRequest { order: Some(order), ..paper_lesson(group, epochs, &mut random) })?;
            let exact = Recall::Default.exact(&memory, group, 0, &mut random)?;
            positions.iter_mut().zip(&exact).for_each(|(position, &exact)| position.add(exact));
            all.extend(exact);
        }
    }
    let shares = (1..=GROUP).map(|position| position.to_string()).zip(positions).chain([("all".into(), all)]);
    let rows = shares.map(|(position, exact)| {
        row! {
            task: task.name(), order: name, epochs: epochs, position: position, cues: exact.count, exact: exact.get(),
        }
    });
    Ok(rows.collect())
}

fn plot(table: &Table) -> Plot {
    let panel = |title: String, x: Axis, rows: Table, column: &str| {
        let curve = |((_, order), pen): ((Order, &str), Pen)| {
            Series::new(format!("Order {order}"), pen, rows.with("order", order).points(column, "exact"))
        };
        let series = ORDERS.into_iter().zip(Pen::SERIES).map(curve).collect();
        Panel { title, x, y: Axis::share("Exact recall"), series }
    };
    let panels = Task::BOTH.into_iter().flat_map(|task| {
        let rows = table.with("task", task.name());
        let positions = Axis::scaled("Position in the group as given", &[1.0, 2.0, 3.0, 4.0, 5.0], |position| position);
        [
            panel(task.title().into(), Axis::linear("Epochs", 20.0, 4), rows.with("position", "all"), "epochs"),
            panel(format!("After {FEW_EPOCHS} epochs"), positions, rows.with("epochs", FEW_EPOCHS), "position"),
        ]
    });
    Chart::with_one_legend(4, panels).draw("order")
}

//! The paper's figure 5: exact recall of the group just learned, against flipped pixels.

use super::alphabet::{self, BETA, EPOCHS, LETTERS, UNITS};
use super::lab::{Mean, cross};
use super::networks::{BHM, FEATURES, Network, Recall, Task, lesson, paper_lesson, scanned};
use super::plot::{Axis, Chart, Panel, Pen, Series};
use super::table::{Row, row};
use super::{Lab, Plot, Report, Table};
use crate::error::Result;

const MOST_FLIPS: usize = 24;
const GROUPS: [usize; 4] = [2, 3, 4, 5];
const BETAS: [f64; 2] = [BETA, 0.995];
const EPOCH_COUNTS: [usize; 2] = [5, EPOCHS];
/// The paper does not say how long its standard BHM trained.
const STANDARD_EPOCHS: usize = 500;

#[derive(Clone, Copy)]
enum Learner {
    /// Never reset within the alphabet. Without epochs it has the default training.
    Bhm {
        beta: f64,
        epochs: Option<usize>,
    },
    /// Reset before each group, and then given its default training.
    Fresh(Network),
    Scan,
}

pub fn run(lab: &Lab) -> Result<Report> {
    let mut conditions = Vec::new();
    for task in Task::BOTH {
        conditions.extend(
            [STANDARD_EPOCHS, EPOCHS].map(|epochs| (task, LETTERS, Learner::Bhm { beta: 1.0, epochs: Some(epochs) })),
        );
        let whole = [Learner::Fresh(BHM), Learner::Fresh(FEATURES), Learner::Scan];
        conditions.extend(whole.map(|learner| (task, LETTERS, learner)));
        let paper = cross(BETAS, EPOCH_COUNTS).map(|(beta, epochs)| Learner::Bhm { beta, epochs: Some(epochs) });
        let others = [Learner::Bhm { beta: BETA, epochs: None }, Learner::Fresh(task.classical()), Learner::Scan];
        conditions.extend(cross(paper.chain(others), GROUPS).map(|(learner, group)| (task, group, learner)));
    }
    let table = lab.tabulate("noise", conditions, |&(task, group, learner)| measure(lab, task, group, learner))?;
    let plots = vec![
        overview(&table),
        whole_alphabet(&table),
        figure_5("noise-literal", &table, Recall::Literal),
        figure_5("noise-default", &table, Recall::Default),
    ];
    Ok(Report { tables: vec![table], plots })
}

/// A repeat learns the alphabet's next full group, and cues each of its letters once at each level of noise.
fn measure(lab: &Lab, task: Task, group: usize, learner: Learner) -> Result<Vec<Row>> {
    let (network, beta, epochs, recalls): (_, _, _, &[Recall]) = match learner {
        Learner::Bhm { beta, epochs: None } => (Some(BHM), beta, None, &[Recall::Default]),
        Learner::Bhm { beta, epochs } => {
            (Some(BHM), beta, epochs, &[Recall::Literal, Recall::OnePass, Recall::Default])
        }
        Learner::Fresh(network) => (Some(network), 1.0, None, &[Recall::Default]),
        Learner::Scan => (None, 1.0, None, &[Recall::Default]),
    };
    let (letters, mut orders) = (alphabet::in_order(task), lab.random("noise orders"));
    let mut curves: Vec<_> =
        recalls.iter().map(|&recall| (recall, lab.random("noise flips"), [Mean::default(); MOST_FLIPS + 1])).collect();
    let mut memory = network.map(|network| network.blank(task, UNITS, beta)).transpose()?;
    // The whole alphabet gives as many cues in a fifth of the repeats.
    let repeats = lab.one_in(if group == LETTERS { 5 } else { 1 });
    for (position, letters) in letters.chunks_exact(group).enumerate().cycle().take(repeats) {
        if let Some(memory) = &mut memory {
            if position == 0 || matches!(learner, Learner::Fresh(_)) {
                memory.reset();
            }
            memory
                .train(&epochs.map_or_else(|| lesson(letters), |epochs| paper_lesson(letters, epochs, &mut orders)))?;
        }
        for (recall, random, curve) in &mut curves {
            for (flips, exact) in curve.iter_mut().enumerate() {
                match &memory {
                    Some(memory) => exact.extend(recall.exact(memory, letters, flips, random)?),
                    None => exact.extend(scanned(letters, group, flips, random)),
                }
            }
        }
    }
    let rows = cross(&curves, 0..=MOST_FLIPS).map(|((recall, _, curve), flips)| {
        row! {
            task: task.name(), network: network.map_or("scan", |network| network.name), group: group, beta: beta,
            epochs: epochs.map_or("default".into(), |epochs| epochs.to_string()), recall: recall.name(),
            flips: flips, cues: curve[flips].count, exact: curve[flips].get(),
        }
    });
    Ok(rows.collect())
}

fn curve(label: impl Into<String>, pen: Pen, rows: &Table) -> Series {
    Series::new(label, pen, rows.points("flips", "exact"))
}

fn panel(title: String, series: Vec<Series>) -> Panel {
    let x = Axis::linear("Flipped pixels of 49", MOST_FLIPS as f64, 6);
    Panel { title, x, y: Axis::share("Exact recall"), series }
}

fn standard(rows: &Table, recall: Recall) -> Series {
    curve(
        format!("Standard BHM, all 26, {} recall", recall.name()),
        Pen::GREY,
        &rows.with("epochs", STANDARD_EPOCHS).with("recall", recall.name()),
    )
}

/// One panel for each size of group, with every way to learn and recall it.
fn overview(table: &Table) -> Plot {
    let panels = cross(Task::BOTH, GROUPS).map(|(task, group)| {
        let of_task = table.with("task", task.name());
        let rows = of_task.with("group", group);
        let bhm =
            |epochs: &str, recall: Recall| rows.with("beta", BETA).with("epochs", epochs).with("recall", recall.name());
        let epochs = EPOCHS.to_string();
        let series = vec![
            curve("BHM, 15 epochs, literal recall", Pen::RED, &bhm(&epochs, Recall::Literal)),
            curve("BHM, 15 epochs, default recall", Pen::SKY, &bhm(&epochs, Recall::Default)),
            curve("BHM, default training and recall", Pen::BLUE, &bhm("default", Recall::Default)),
            curve("Hopfield (auto) or Kosko (hetero)", Pen::ORANGE, &rows.with("network", task.classical().name)),
            standard(&of_task, Recall::Literal),
            curve("Nearest-neighbour scan", Pen::REFERENCE, &rows.with("network", "scan")),
        ];
        panel(format!("{}, groups of {group}", short_title(task)), series)
    });
    Chart::with_one_legend(4, panels).draw("noise")
}

/// All 26 at once, where the paper's model has its narrowest basins.
fn whole_alphabet(table: &Table) -> Plot {
    let panels = Task::BOTH.map(|task| {
        let rows = table.with("task", task.name()).with("group", LETTERS);
        let usual = |network: Network| rows.with("network", network.name).with("epochs", "default");
        let paper = rows.with("epochs", STANDARD_EPOCHS).with("recall", Recall::Literal.name());
        let series = vec![
            curve(FEATURES.label, FEATURES.pen, &usual(FEATURES)),
            curve("BHM, default training", BHM.pen, &usual(BHM)),
            curve("BHM, 500 epochs", Pen::RED, &paper),
            curve("Nearest-neighbour scan", Pen::REFERENCE, &rows.with("network", "scan")),
        ];
        panel(format!("{}, all 26 letters", task.title()), series)
    });
    Chart::with_one_legend(2, panels).draw("noise-alphabet")
}

/// The paper's layout: one panel for each β and number of epochs.
fn figure_5(name: &'static str, table: &Table, recall: Recall) -> Plot {
    let panels = cross(cross(Task::BOTH, BETAS), EPOCH_COUNTS).map(|((task, beta), epochs)| {
        let rows = table.with("task", task.name());
        let bhm = rows.with("beta", beta).with("epochs", epochs).with("recall", recall.name());
        let short_term = |(group, pen)| {
            curve(format!("BHM, groups of {group}, {} recall", recall.name()), pen, &bhm.with("group", group))
        };
        let classical = |(group, pen)| {
            let rows = rows.with("network", task.classical().name).with("group", group);
            curve(format!("Hopfield or Kosko, groups of {group}"), pen, &rows)
        };
        let mut series = Vec::from_iter(GROUPS.into_iter().zip(Pen::SERIES).map(short_term));
        series.extend([(2, Pen::SKY), (4, Pen::ORANGE)].map(classical));
        series.push(standard(&rows, recall));
        series.push(curve("Scan, groups of 2", Pen::REFERENCE, &rows.with("network", "scan").with("group", 2)));
        panel(format!("{}, β = {beta}, {epochs} epochs", short_title(task)), series)
    });
    Chart::with_one_legend(4, panels).draw(name)
}

fn short_title(task: Task) -> &'static str {
    task.title().trim_end_matches("-association")
}

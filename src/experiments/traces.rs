//! The paper's figure 4: ten letters are learned in groups, and after each group all so far are cued.

use super::alphabet::{self, BETA, EPOCHS, UNITS};
use super::lab::cross;
use super::networks::{BHM, Recall, Task, paper_lesson};
use super::patterns::{self, Pattern};
use super::plot::{Ink, Sheet};
use super::table::{Row, row};
use super::{Lab, Plot, Report, Table};
use crate::error::Result;

const SHOWN: usize = 10;
const GROUPS: [usize; 2] = [2, 5];

pub fn run(lab: &Lab) -> Result<Report> {
    let table = lab.tabulate("traces", cross(Task::BOTH, GROUPS), |&(task, group)| measure(lab, task, group))?;
    Ok(Report { plots: vec![plot(&table)], tables: vec![table] })
}

fn measure(lab: &Lab, task: Task, group: usize) -> Result<Vec<Row>> {
    let (letters, mut random) = (alphabet::in_order(task), lab.random("traces"));
    let (mut bhm, mut rows) = (BHM.blank(task, UNITS, BETA)?, Vec::new());
    for taught in (group..=SHOWN).step_by(group) {
        let newest = taught - group;
        bhm.train(&paper_lesson(&letters[newest..taught], EPOCHS, &mut random))?;
        let classical = task.classical().holding(task, &letters[newest..taught])?;
        for (network, memory, recall, first) in [
            (BHM, &bhm, Recall::Literal, 0),
            (BHM, &bhm, Recall::OnePass, 0),
            (BHM, &bhm, Recall::Default, 0),
            (task.classical(), &classical, Recall::Default, newest),
        ] {
            let cues: Vec<Pattern> = letters[first..taught].iter().map(|letter| letter.x.clone()).collect();
            rows.extend((first..).zip(recall.answers(memory, &cues)?).map(|(letter, answer)| {
                row! {
                    task: task.name(), network: network.name, recall: recall.name(), group: group, taught: taught,
                    letter: name(letter), groups_since: (taught - 1 - letter) / group,
                    wrong_pixels: patterns::distance(&answer, letters[letter].target()),
                    answer: patterns::to_text(&answer),
                }
            }));
        }
    }
    Ok(rows)
}

fn name(letter: usize) -> char {
    char::from(b'A' + letter as u8)
}

const PITCH: usize = 36;
const LABELS: usize = 190;
const BLOCK: usize = SHOWN * PITCH + 24;

fn left(task: Task) -> usize {
    LABELS + task as usize * BLOCK
}

fn plot(table: &Table) -> Plot {
    let mut sheet = Sheet::new(4);
    sheet.heading(12, 54, "Target");
    for task in Task::BOTH {
        sheet.heading(left(task), 22, task.title());
        for (column, letter) in alphabet::in_order(task)[..SHOWN].iter().enumerate() {
            sheet.grid(left(task) + column * PITCH, 36, letter.target(), Ink::Plain);
        }
    }
    let mut top = 36 + PITCH;
    for (recall, heading) in
        [(Recall::Literal, "literal recall"), (Recall::OnePass, "one pass"), (Recall::Default, "default recall")]
    {
        sheet.heading(12, top + 20, &format!("BHM (β = {BETA}, {EPOCHS} epochs), {heading}"));
        top += 30;
        let table = table.with("network", BHM.name).with("recall", recall.name());
        for group in GROUPS {
            for taught in (group..=SHOWN).step_by(group) {
                let label = format!("Groups of {group}, after {}–{}", name(taught - group), name(taught - 1));
                let answers = table.with("group", group).with("taught", taught);
                draw_row(&mut sheet, top, &label, |task| answers.with("task", task.name()), &[taught - group]);
                top += PITCH;
            }
            top += 6;
        }
    }
    sheet.heading(12, top + 20, "Hopfield (left) and Kosko (right), reset before each group");
    top += 30;
    for group in GROUPS {
        let answers = |task: Task| table.with("network", task.classical().name).with("group", group);
        let starts: Vec<usize> = (0..SHOWN).step_by(group).collect();
        draw_row(&mut sheet, top, &format!("Groups of {group}"), answers, &starts);
        top += PITCH;
    }
    let key = "Black: exact. Orange and underlined: a wrong pixel or more. Dashed line: the start of a later group.";
    sheet.label(12, top + 20, key);
    sheet.finish("traces", LABELS + 2 * BLOCK - 20, top + 34)
}

fn draw_row(sheet: &mut Sheet, top: usize, label: &str, answers: impl Fn(Task) -> Table, group_starts: &[usize]) {
    sheet.label(24, top + 19, label);
    for task in Task::BOTH {
        let answers = answers(task);
        for (column, (answer, wrong)) in answers.texts("answer").iter().zip(answers.numbers("wrong_pixels")).enumerate()
        {
            let ink = if wrong == 0.0 { Ink::Plain } else { Ink::Wrong };
            sheet.grid(left(task) + column * PITCH, top, &patterns::from_text(answer), ink);
        }
        for start in group_starts.iter().filter(|&&start| start > 0) {
            sheet.divider(left(task) + start * PITCH - 4, top - 2, PITCH - 4);
        }
    }
}

//! The studies of the BHM paper and of the lecture on associative memory, as tables and plots.
//!
//! A study only uses [`crate::memory`]'s public interface, and draws its plots from its own tables.

mod alphabet;
mod beta;
mod capacity;
mod lab;
mod lesion;
mod networks;
mod noise;
mod order;
mod patterns;
mod plot;
mod priming;
mod spurious;
mod table;
mod traces;

pub use lab::{Lab, Progress};
pub use table::Table;

use crate::error::Result;

/// One experiment.
#[derive(Debug, Clone, Copy)]
pub struct Study {
    pub name: &'static str,
    /// What it measures, in a line.
    pub about: &'static str,
    run: fn(&Lab) -> Result<Report>,
}

impl Study {
    pub const ALL: [Self; 8] = [
        Self {
            name: "traces",
            about: "What is left of earlier groups of letters (the paper's figure 4)",
            run: traces::run,
        },
        Self { name: "noise", about: "Recall against flipped pixels (the paper's figure 5)", run: noise::run },
        Self { name: "beta", about: "Memory span against β and layer size", run: beta::run },
        Self { name: "order", about: "A fixed order of presentation against a shuffled one", run: order::run },
        Self { name: "priming", about: "Trials saved in relearning faded pairs", run: priming::run },
        Self { name: "capacity", about: "How many patterns each model holds", run: capacity::run },
        Self {
            name: "spurious",
            about: "Mixtures and inverses of four letters in a Hopfield network",
            run: spurious::run,
        },
        Self { name: "lesion", about: "Recall as units are lost, and completion of an ensemble", run: lesion::run },
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|study| study.name == name)
    }

    /// Runs on the current rayon pool. The result does not depend on its number of threads.
    pub fn run(&self, lab: &Lab) -> Result<Report> {
        (self.run)(lab)
    }
}

/// What a study found.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    pub tables: Vec<Table>,
    pub plots: Vec<Plot>,
}

/// One figure.
#[derive(Debug, Clone, PartialEq)]
pub struct Plot {
    pub name: &'static str,
    pub svg: String,
}

impl Report {
    /// The name and the text of each CSV and SVG file.
    pub fn files(&self) -> impl Iterator<Item = (String, String)> {
        let tables = self.tables.iter().map(|table| (format!("{}.csv", table.name), table.to_csv()));
        tables.chain(self.plots.iter().map(|plot| (format!("{}.svg", plot.name), plot.svg.clone())))
    }
}

//! `recency experiment`: runs a study in this process, and writes its tables and plots.

use std::fs;
use std::io::Write;
use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Outcome;
use crate::experiments::{Lab, Progress, Study};

const ALL: &str = "all";

#[derive(clap::Args)]
pub struct Args {
    /// The study to run
    #[arg(value_parser = names())]
    name: String,
    /// The folder for the CSV and SVG files. It is created, and files of the same names are replaced
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Seeds every pattern, order and flip
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Tests of each condition, 1 to 65535: fewer are quicker and noisier
    #[arg(long, default_value = "200")]
    repeats: NonZeroU16,
}

fn names() -> PossibleValuesParser {
    let studies = Study::ALL.map(|study| PossibleValue::new(study.name).help(study.about));
    PossibleValuesParser::new(studies.into_iter().chain([PossibleValue::new(ALL).help("Every study above")]))
}

struct Bar(ProgressBar);

impl Progress for Bar {
    fn begin(&self, table: &'static str, steps: usize) {
        self.0.set_position(0);
        self.0.set_length(steps as u64);
        self.0.set_message(table);
    }

    fn step(&self) {
        self.0.inc(1);
    }
}

pub fn run(args: Args) -> Outcome {
    fs::create_dir_all(&args.out).map_err(|error| format!("cannot create the folder {:?}: {error}", args.out))?;
    let style = ProgressStyle::with_template("{msg:18} {wide_bar} {pos}/{len} {elapsed}")?;
    let bar = Bar(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear));
    let lab = Lab { seed: args.seed, repeats: args.repeats.into(), progress: &bar };
    for study in Study::ALL.iter().filter(|study| [ALL, study.name].contains(&&*args.name)) {
        for (name, text) in study.run(&lab)?.files() {
            let path = args.out.join(name);
            fs::write(&path, text).map_err(|error| format!("cannot write {path:?}: {error}"))?;
            bar.0.suspend(|| writeln!(std::io::stdout(), "{}", path.display()))?;
        }
    }
    Ok(())
}

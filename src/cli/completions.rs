//! `recency completions`

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Outcome};

const EXAMPLES: &str = "\
Examples:
  source <(recency completions bash)
  recency completions fish > ~/.config/fish/completions/recency.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

pub fn run(args: Args) -> Outcome {
    // `generate` panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "recency", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

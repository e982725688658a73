//! `recency delete`

use std::io::{self, IsTerminal};

use super::Outcome;
use super::options::Remote;
use super::output::{count, print, print_json, waiting};

#[derive(clap::Args)]
pub struct Args {
    /// The memory
    name: String,
    /// Do not ask first, as it otherwise does at a terminal
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> Outcome {
    let memory = args.remote.memory(&args.name)?;
    if !args.yes && io::stdin().is_terminal() && io::stderr().is_terminal() {
        let info = waiting("asking", memory.info()).await?;
        eprint!("Delete {} and its {}? [y/N] ", args.name, count(info.items, "item"));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
            return Err("nothing was deleted".into());
        }
    }
    waiting("deleting", memory.delete()).await?;
    if args.remote.json {
        return Ok(print_json(&serde_json::json!({"deleted": args.name}))?);
    }
    Ok(print(format!("Deleted {}.", args.name))?)
}

//! `recency import`

use std::path::PathBuf;

use super::failure::Failure;
use super::options::Remote;
use super::output::{print_json, waiting};
use super::{Outcome, input, show};

#[derive(clap::Args)]
pub struct Args {
    /// The new memory's name, which must be free
    name: String,
    /// The snapshot, or - for standard input [default: NAME.safetensors]
    file: Option<PathBuf>,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> Outcome {
    let file = args.file.unwrap_or_else(|| format!("{}.safetensors", args.name).into());
    let (source, snapshot) = input::read_bytes(&file)?;
    let info = match waiting("importing", args.remote.memory(&args.name)?.import(snapshot)).await {
        Err(error) if error.code() == Some("invalid_snapshot") => return Err(Failure::at(source, error).into()),
        imported => imported?,
    };
    Ok(if args.remote.json { print_json(&info) } else { show::print_info(&info) }?)
}

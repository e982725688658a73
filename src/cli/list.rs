//! `recency list`

use super::options::Remote;
use super::output::{Table, print, print_json, waiting};
use super::{Outcome, layer, show};
use crate::memory::MemoryInfo;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args) -> Outcome {
    let memories = waiting("listing", args.remote.client()?.all_memories()).await?;
    if args.remote.json {
        return Ok(memories.iter().try_for_each(print_json)?);
    }
    if memories.is_empty() {
        return Ok(print("There are no memories yet. `recency create` makes one.")?);
    }
    let row = |MemoryInfo { name, items, settings, .. }: MemoryInfo| {
        let y = settings.y.as_ref().map(layer::describe).unwrap_or_default();
        [
            name,
            settings.model.to_string(),
            layer::describe(&settings.x),
            y,
            items.to_string(),
            show::half_life(&settings),
        ]
    };
    Ok(print(Table::new(["name", "model", "x", "y", "items", "half-life"], memories.into_iter().map(row)))?)
}

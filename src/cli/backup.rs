//! `recency backup`: a consistent copy of a store that may be in use.

use std::path::PathBuf;

use super::Outcome;
use crate::{registry, store};

#[derive(clap::Args)]
pub struct Args {
    /// The SQLite file to create. To restore, serve it with --store
    file: PathBuf,
    /// The store to copy: a SQLite file or a postgres:// URL
    #[arg(long, env = "RECENCY_STORE", hide_env_values = true, default_value_t = registry::Options::default().store)]
    pub store: String,
}

pub async fn run(args: Args) -> Outcome {
    report(registry::backup(&args.store, &args.file).await?)
}

pub(super) fn report(copied: store::Copied) -> Outcome {
    let noun = if copied.memories == 1 { "memory" } else { "memories" };
    println!("Copied {} {noun} to {}", copied.memories, copied.target);
    if copied.damaged.is_empty() {
        return Ok(());
    }
    Err(format!("these memories are damaged, in the store and so in the copy: {:?}", copied.damaged).into())
}

//! `recency migrate`: moves from one store to another, usually from SQLite to PostgreSQL.

use super::{Outcome, backup};
use crate::registry;

#[derive(clap::Args)]
pub struct Args {
    /// The store to copy, which is left as it is. Stop its servers first
    #[arg(long, value_name = "STORE", default_value_t = registry::Options::default().store)]
    pub from: String,
    /// The store to copy into: a postgres:// URL or a SQLite file. PGPASSWORD can hold the password
    #[arg(long, value_name = "STORE")]
    pub to: String,
}

pub async fn run(args: Args) -> Outcome {
    backup::report(registry::migrate(&args.from, &args.to).await?)
}

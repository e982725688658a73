//! `recency migrate`: moves from one store to another, usually from SQLite to PostgreSQL.

use super::{Outcome, backup};
use crate::{registry, store};

#[derive(clap::Args)]
pub struct Args {
    /// The store to copy, which is left as it is. Stop its servers first
    #[arg(long, value_name = "STORE", default_value_t = registry::Options::default().store)]
    from: String,
    /// The store to copy into: a postgres:// URL or a SQLite file. PGPASSWORD can hold the password
    #[arg(long, value_name = "STORE")]
    to: String,
}

pub async fn run(args: Args) -> Outcome {
    backup::report(store::migrate(&args.from, &args.to).await?)
}

//! The `recency` command line: one file a command.

mod backup;
mod experiment;
mod health;
mod migrate;
mod serve;

use std::error::Error;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// What a command ends with. An error's `Display` is the whole message for the terminal.
type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

/// Associative memories with recency. With no command, runs `serve`.
#[derive(Parser)]
#[command(name = "recency", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service
    Serve(Box<serve::Args>),
    /// Run the published studies in this process, and write CSV tables and SVG plots
    Experiment(experiment::Args),
    /// Copy a store, even one in use, to a new SQLite file
    Backup(backup::Args),
    /// Copy every memory to another store, such as from SQLite to PostgreSQL
    Migrate(migrate::Args),
    /// Succeed if the service on this machine is ready, for a container's health check
    Health(health::Args),
}

impl Command {
    async fn run(self) -> Outcome {
        match self {
            Self::Serve(args) => serve::run(*args).await,
            Self::Experiment(args) => experiment::run(args),
            Self::Backup(args) => backup::run(args).await,
            Self::Migrate(args) => migrate::run(args).await,
            Self::Health(args) => health::run(args).await,
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match run(Cli::parse_from(arguments()).command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Outcome {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command.run());
    // Dropping the runtime would wait for long work whose result nobody wants any more.
    runtime.shutdown_background();
    outcome
}

/// The process's arguments, with `serve` filled in where no command is named.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let names_no_command = arguments.get(1).is_none_or(|first| {
        let first = first.to_string_lossy();
        first.starts_with("--") && first != "--help" && first != "--version"
    });
    if names_no_command {
        arguments.insert(arguments.len().min(1), "serve".into());
    }
    arguments
}

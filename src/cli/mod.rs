//! The `recency` command line: one file a command.

#[cfg(unix)]
mod authorities;
mod backup;
mod completions;
mod create;
mod delete;
mod demo;
mod experiment;
mod export;
mod failure;
mod forget;
mod health;
mod import;
mod input;
mod layer;
mod list;
mod migrate;
mod options;
mod output;
mod picture;
mod png;
mod recall;
mod serve;
mod show;
mod train;

use std::error::Error;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// What a command ends with. An error's `Display` is the whole message for the terminal.
type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

/// Associative memories with recency. With no command, runs `serve`.
#[derive(Parser)]
#[command(name = "recency", version, after_help = failure::EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service
    Serve(Box<serve::Args>),
    /// Watch a memory learn letters, mend noisy ones and forget old ones; needs no server
    Demo(demo::Args),
    /// Create a memory
    Create(Box<create::Args>),
    /// List the memories
    List(list::Args),
    /// Show a memory and its newest items, or one item
    Show(show::Args),
    /// Teach pairs from images, tables, text grids, .npy files or JSON
    Train(train::Args),
    /// Recall from cues in images, tables, text grids, .npy files or JSON
    Recall(recall::Args),
    /// Remove items, and every trace of them
    Forget(forget::Args),
    /// Delete a memory
    Delete(delete::Args),
    /// Save a memory as a safetensors file
    Export(export::Args),
    /// Create a memory from an exported file
    Import(import::Args),
    /// Run the published studies in this process, and write CSV tables and SVG plots
    Experiment(experiment::Args),
    /// Copy a store, even one in use, to a new SQLite file
    Backup(backup::Args),
    /// Copy every memory to another store, such as from SQLite to PostgreSQL
    Migrate(migrate::Args),
    /// Succeed if the service on this machine is ready, for a container's health check
    Health(health::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    async fn run(self) -> Outcome {
        match self {
            Self::Serve(args) => serve::run(*args).await,
            Self::Demo(args) => demo::run(args),
            Self::Create(args) => create::run(*args).await,
            Self::List(args) => list::run(args).await,
            Self::Show(args) => show::run(args).await,
            Self::Train(args) => train::run(args).await,
            Self::Recall(args) => recall::run(args).await,
            Self::Forget(args) => forget::run(args).await,
            Self::Delete(args) => delete::run(args).await,
            Self::Export(args) => export::run(args).await,
            Self::Import(args) => import::run(args).await,
            Self::Experiment(args) => experiment::run(args),
            Self::Backup(args) => backup::run(args).await,
            Self::Migrate(args) => migrate::run(args).await,
            Self::Health(args) => health::run(args).await,
            Self::Completions(args) => completions::run(args),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match run(Cli::parse_from(arguments()).command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::report(&*error),
    }
}

fn run(command: Command) -> Outcome {
    #[cfg(unix)]
    match &command {
        Command::Serve(args) => authorities::trust_only_those_of(&[&args.store]),
        Command::Backup(args) => authorities::trust_only_those_of(&[&args.store]),
        Command::Migrate(args) => authorities::trust_only_those_of(&[&args.from, &args.to]),
        _ => {}
    }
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

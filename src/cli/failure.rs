//! How a command ends when it does not simply succeed.

use std::error::Error;
use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use super::output::printable;
use crate::client;

pub const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  any other failure
  2  bad arguments or input
  3  no server answers, or it is unavailable
  4  no such memory or item
  5  done, but a cue had no match or a pair was not learned";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Other = 1,
    BadInput = 2,
    NoServer = 3,
    NotFound = 4,
    Incomplete = 5,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: printable(&message.to_string()) }
    }

    pub fn input(message: impl Display) -> Self {
        Self::new(Exit::BadInput, message)
    }

    /// Bad input in a file, a line or an option.
    pub fn at(place: impl Display, message: impl Display) -> Self {
        Self::input(format!("{place}: {message}"))
    }

    pub fn cannot_write(path: &std::path::Path, error: impl Display) -> Self {
        Self::new(Exit::Other, format!("cannot write {}: {error}", path.display()))
    }

    /// For a request whose fields are the command's options, so that the fault is named as it was typed.
    pub fn of_options(error: &client::Error) -> Self {
        match error {
            client::Error::Problem(client::Problem { pointer: Some(pointer), detail, .. }) => {
                Self::at(format!("--{}", pointer.split('/').nth(1).unwrap_or_default().replace('_', "-")), detail)
            }
            _ => error.into(),
        }
    }
}

impl From<&client::Error> for Failure {
    fn from(error: &client::Error) -> Self {
        let (exit, advice) = match error {
            client::Error::Unreachable { .. } | client::Error::UnexpectedReply { .. } => {
                (Exit::NoServer, ". Is it running? Start one with `recency serve`, or name another with --url")
            }
            client::Error::Argument(_) => (Exit::BadInput, ""),
            client::Error::Problem(problem) => match problem.status {
                401 => (Exit::Other, ". Give the key with --api-key or RECENCY_API_KEY"),
                404 => (Exit::NotFound, ""),
                400 | 413 | 422 => (Exit::BadInput, ""),
                503 => (Exit::NoServer, ""),
                _ => (Exit::Other, ""),
            },
        };
        Self::new(exit, format!("{error}{advice}"))
    }
}

/// Tells the user what went wrong, and gives the exit code.
pub fn report(error: &(dyn Error + 'static)) -> ExitCode {
    // The reader of a pipe, such as `head`, has all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let of_client = error.downcast_ref::<client::Error>().map(Failure::from);
    let (exit, message) = match of_client.as_ref().or(error.downcast_ref()) {
        Some(failure) => (failure.exit, failure.message.clone()),
        None => (Exit::Other, error.to_string()),
    };
    eprintln!("{}{message}", if exit == Exit::Incomplete { "" } else { "error: " });
    ExitCode::from(exit as u8)
}

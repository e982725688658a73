//! The client commands, through the real binary and server.

mod commands;
mod images;
mod reading;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Server, recency};

/// A server, and an empty folder to work in.
struct Desk {
    server: Server,
    folder: TempDir,
}

impl Desk {
    async fn new() -> Self {
        Self::with(&[]).await
    }

    async fn with(options: &[&str]) -> Self {
        Self { server: Server::with(options).await, folder: TempDir::new().unwrap() }
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// The arguments are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = recency();
        command.args(arguments.split(' ')).env("RECENCY_URL", &self.server.url).current_dir(&self.folder);
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    fn pipe(&self, input: impl AsRef<[u8]>, arguments: &str) -> Ran {
        self.write(".input", input);
        Ran::of(self.command(arguments).stdin(fs::File::open(self.path(".input")).unwrap()))
    }
}

#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    out: String,
    error: String,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.env_remove("CLICOLOR_FORCE").output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), error: text(output.stderr) }
    }

    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.out
    }

    /// One value for each line.
    #[track_caller]
    fn json(self) -> Vec<Value> {
        self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn fails(self, code: i32, message: &str) -> String {
        assert!(self.code == Some(code) && self.error.contains(message), "expected {code} and {message:?}: {self:?}");
        self.out
    }
}

//! The client commands, through the real binary and server.

mod ambiguity;
mod commands;
mod exports;
mod formats;
mod images;
mod lists;
mod photographs;
mod reading;
mod recognition;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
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

    /// With a copy of the sample files.
    async fn with_samples() -> Self {
        let desk = Self::new().await;
        desk.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/cli/files"), "");
        desk
    }

    fn copy(&self, folder: &Path, prefix: &str) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = format!("{prefix}{}", entry.file_name().display());
            if entry.path().is_dir() {
                self.copy(&entry.path(), &format!("{name}/"));
            } else {
                self.write(&name, fs::read(entry.path()).unwrap());
            }
        }
    }

    /// One field of each item, oldest first, that `train` with these arguments leaves in a new memory.
    #[track_caller]
    fn taught(&self, layers: &str, arguments: &str, field: &str) -> Value {
        self.run(&format!("create scratch --model modern {layers}")).ok();
        self.run(&format!("train scratch {arguments}")).ok();
        let shown = self.run("show scratch --json").json();
        self.run("delete scratch").ok();
        shown[0]["newest"].as_array().unwrap().iter().rev().map(|item| item[field].clone()).collect()
    }

    /// The id that each cue matches, or null.
    #[track_caller]
    fn matches(&self, arguments: &str) -> Value {
        let ran = self.run(&format!("recall {arguments} --json"));
        let ids: Vec<Value> =
            ran.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["match"]["id"].clone()).collect();
        assert_eq!(ran.code, Some(if ids.contains(&Value::Null) { 5 } else { 0 }), "{ran:?}");
        json!(ids)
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

/// Each pattern of a list as its units, flat, with `#` for on and `.` for off.
fn drawn(patterns: &Value) -> Vec<String> {
    fn units(value: &Value) -> String {
        match value {
            Value::Array(parts) => parts.iter().map(units).collect(),
            Value::String(row) => row.clone(),
            number => if number == 1 { "#" } else { "." }.into(),
        }
    }
    patterns.as_array().unwrap().iter().map(units).collect()
}

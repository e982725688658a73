use std::ops::Deref;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::Api;
use crate::stores::{self, TestStore};

/// The binary, unaffected by the `RECENCY_` variables of whoever runs the tests.
pub fn recency() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_recency"));
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("RECENCY_") {
            command.env_remove(name);
        }
    }
    command
}

/// `recency serve` on a free port.
pub fn serve(store: &str, options: &[&str]) -> Command {
    let mut command = recency();
    command.args(["serve", "--listen", "127.0.0.1:0", "--store", store]).args(options);
    command
}

/// Asks until there is an answer. The deadline only turns a hang into a failure.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// A running server, which is killed on drop.
pub struct Server {
    api: Api,
    command: Command,
    process: Process,
    /// Declared after the process, so that it outlives it.
    own_store: Option<TestStore>,
}

impl Server {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    /// With extra options, on a fresh store of its own.
    pub async fn with(options: &[&str]) -> Self {
        let store = stores::fresh();
        let mut server = Self::on(store.url(), options).await;
        server.own_store = Some(store);
        server
    }

    /// On a store that the caller keeps alive.
    pub async fn on(store: &str, options: &[&str]) -> Self {
        Self::spawn(serve(store, options)).await
    }

    pub async fn spawn(mut command: Command) -> Self {
        let mut process = Process::spawn(&mut command);
        Self { api: process.api().await, command, process, own_store: None }
    }

    pub fn pid(&self) -> u32 {
        self.process.child.id()
    }

    /// Its standard output and error so far.
    pub fn log(&self) -> String {
        self.process.log()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Kills it and runs the same command again, which takes a new port.
    pub async fn restart(&mut self) {
        self.kill();
        self.process = Process::spawn(&mut self.command);
        self.api = self.process.api().await;
    }

    /// Sends a signal, such as `TERM`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.pid());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the server to exit", async || self.process.child.try_wait().unwrap()).await
    }

    /// Stops it as an orchestrator does.
    pub async fn stop(&mut self) -> ExitStatus {
        self.signal("TERM");
        self.exit().await
    }
}

impl Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

struct Process {
    child: Child,
    output: NamedTempFile,
}

impl Process {
    fn spawn(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let file = || output.as_file().try_clone().unwrap();
        let child = command.stdin(Stdio::null()).stdout(file()).stderr(file()).spawn().unwrap();
        Self { child, output }
    }

    async fn api(&mut self) -> Api {
        let url = eventually("the server to listen", async || {
            let exit = self.child.try_wait().unwrap();
            let log = self.log();
            assert!(exit.is_none(), "the server did not start: {log}");
            let (_, rest) = log.split_once("is listening on ")?;
            Some(rest.split_once(['\n', '"'])?.0.to_owned())
        });
        Api::new(url.await)
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.output.path()).unwrap()).into_owned()
    }

    fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

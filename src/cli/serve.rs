//! `recency serve`: the options, the log and the signals around the server.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::str::FromStr;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{ValueEnum, value_parser};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::Outcome;
use crate::memory::Limits;
use crate::registry;
use crate::server::{DEFAULT_LISTEN, Options, Server};

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on. Beyond loopback it needs --api-key
    #[arg(long, env = "RECENCY_LISTEN", value_name = "HOST:PORT", default_value = DEFAULT_LISTEN)]
    listen: String,
    /// A SQLite file, :memory: or a postgres:// URL
    #[arg(long, env = "RECENCY_STORE", hide_env_values = true, default_value_t = defaults().registry.store)]
    pub store: String,
    /// The key that requests must send as `Authorization: Bearer KEY`
    #[arg(long, env = "RECENCY_API_KEY", value_name = "KEY", hide_env_values = true, allow_hyphen_values = true)]
    api_key: Option<String>,
    /// A second key, which can read and recall but change nothing
    #[arg(long, env = "RECENCY_READ_ONLY_KEY", value_name = "KEY", hide_env_values = true, allow_hyphen_values = true)]
    read_only_key: Option<String>,
    /// Origins whose pages may call the API, such as https://app.example.com
    #[arg(long, env = "RECENCY_ALLOW_ORIGIN", value_name = "ORIGINS", value_delimiter = ',')]
    allow_origin: Vec<String>,
    /// error, warn, info, or debug for a line a request
    #[arg(long, env = "RECENCY_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: Level,
    /// How log lines are written
    #[arg(long, env = "RECENCY_LOG_FORMAT", value_name = "FORMAT", value_enum, default_value_t)]
    log_format: LogFormat,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// Units in a layer
    #[arg(long, env = "RECENCY_MAX_UNITS", value_name = "N", value_parser = positive(), default_value_t = Limits::default().units)]
    max_units: usize,
    /// Items in a memory
    #[arg(long, env = "RECENCY_MAX_ITEMS", value_name = "N", value_parser = positive(), default_value_t = Limits::default().items)]
    max_items: usize,
    /// Size of a memory
    #[arg(long, env = "RECENCY_MAX_MEMORY_BYTES", value_name = "SIZE", default_value_t = Size(Limits::default().memory_bytes))]
    max_memory_bytes: Size,
    /// Size of a text, record or payload
    #[arg(long, env = "RECENCY_MAX_TEXT_BYTES", value_name = "SIZE", default_value_t = Size(Limits::default().text_bytes as u64))]
    max_text_bytes: Size,
    /// Multiply-adds in one request
    #[arg(long, env = "RECENCY_MAX_WORK", value_name = "N", value_parser = value_parser!(u64).range(1..), default_value_t = Limits::default().work)]
    max_work: u64,
    /// Size of a request body. A snapshot may be larger by --max-memory-bytes
    #[arg(long, env = "RECENCY_MAX_BODY_BYTES", value_name = "SIZE", default_value_t = Size(defaults().body_bytes))]
    max_body_bytes: Size,
    /// Size of all large bodies and replies in flight together
    #[arg(long, env = "RECENCY_MAX_BUFFERED_BYTES", value_name = "SIZE", default_value_t = Size(defaults().buffered_bytes))]
    max_buffered_bytes: Size,
    /// Size of all loaded memories together; idle ones are evicted
    #[arg(long, env = "RECENCY_RAM_BUDGET", value_name = "SIZE", default_value_t = Size(defaults().registry.ram_budget))]
    ram_budget: Size,
    /// Heavy requests that may wait for a core; one more gets 503
    #[arg(long, env = "RECENCY_MAX_QUEUE", value_name = "N", default_value_t = defaults().registry.queue)]
    max_queue: usize,
    /// Open connections; past it, the oldest are closed once they are idle
    #[arg(long, env = "RECENCY_MAX_CONNECTIONS", value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000), default_value_t = defaults().connections)]
    max_connections: u32,
    /// How long a client may stall or stay idle
    #[arg(long, env = "RECENCY_CLIENT_TIMEOUT", value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=86_400), default_value_t = defaults().client_timeout.as_secs())]
    client_timeout: u64,
    /// How long requests in flight may take to finish at shutdown
    #[arg(long, env = "RECENCY_SHUTDOWN_TIMEOUT", value_name = "SECONDS", default_value_t = defaults().shutdown_timeout.as_secs())]
    shutdown_timeout: u64,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum LogFormat {
    #[default]
    Text,
    Json,
}

fn defaults() -> Options {
    Options::default()
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

impl From<Args> for Options {
    fn from(args: Args) -> Self {
        let limits = args.limits;
        Self {
            listen: args.listen,
            api_key: args.api_key,
            read_only_key: args.read_only_key,
            allow_origins: args.allow_origin,
            body_bytes: limits.max_body_bytes.0,
            buffered_bytes: limits.max_buffered_bytes.0,
            connections: limits.max_connections,
            client_timeout: Duration::from_secs(limits.client_timeout),
            shutdown_timeout: Duration::from_secs(limits.shutdown_timeout),
            registry: registry::Options {
                store: args.store,
                limits: Limits {
                    units: limits.max_units,
                    memory_bytes: limits.max_memory_bytes.0,
                    items: limits.max_items,
                    text_bytes: usize::try_from(limits.max_text_bytes.0).unwrap_or(usize::MAX),
                    work: limits.max_work,
                },
                ram_budget: limits.ram_budget.0,
                queue: limits.max_queue,
                ..registry::Options::default()
            },
        }
    }
}

pub async fn run(args: Args) -> Outcome {
    let format = args.log_format;
    start_log(args.log_level, format);
    let mut stop_requested = stop_signals()?;
    let server = Server::start(args.into()).await?;
    announce(&server, format);

    let (stop, stopping) = tokio::sync::oneshot::channel();
    let asked_twice = async {
        stop_requested().await;
        tracing::info!("finishing the requests in flight; signal again to stop at once");
        let _ = stop.send(());
        stop_requested().await;
    };
    tokio::select! {
        () = server.run(async { stopping.await.unwrap_or_default() }) => Ok(()),
        () = asked_twice => Err("stopped before the requests in flight had finished".into()),
    }
}

fn announce(server: &Server, format: LogFormat) {
    let url = format!("http://{}", server.address());
    let headline = format!("Recency {} is listening on {url}", env!("CARGO_PKG_VERSION"));
    let store = server.store();
    match format {
        LogFormat::Json => tracing::info!(store, "{headline}"),
        LogFormat::Text => {
            // A closed standard output is no reason to stop serving.
            let _ = writeln!(
                io::stdout(),
                "{headline}\n  playground  {url}/\n  reference   {url}/docs\n  store       {store}"
            );
        }
    }
}

fn start_log(level: Level, format: LogFormat) {
    // Only this crate's lines: libraries log what they handle, which is users' data.
    let log = tracing_subscriber::registry().with(Targets::new().with_target("recency", level));
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    match format {
        LogFormat::Text => log.with(lines.with_ansi(io::stderr().is_terminal())).init(),
        LogFormat::Json => log.with(lines.json().flatten_event(true).with_span_list(false)).init(),
    }
    std::panic::set_hook(Box::new(|panic| {
        // A formatted message can quote the data that it tripped over, and a literal cannot.
        let literal = panic.payload().downcast_ref::<&str>().copied();
        let location = panic.location().map(tracing::field::display);
        tracing::error!(location, literal, "panic");
    }));
}

/// Installs the handlers now, and returns a function that waits for the next signal.
#[cfg(unix)]
fn stop_signals() -> io::Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signals() -> io::Result<impl AsyncFnMut()> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || interrupt.recv().await.unwrap_or_default())
}

/// A number of bytes, written as `65536` or `64KiB`.
#[derive(Clone, Copy)]
struct Size(u64);

const UNITS: [(&str, u64); 8] = [
    ("GiB", 1 << 30),
    ("MiB", 1 << 20),
    ("KiB", 1 << 10),
    ("", 1),
    ("B", 1),
    ("kB", 1_000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
];

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let unit = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
        unit.zip(number.trim().parse::<u64>().ok())
            .and_then(|((_, scale), number)| number.checked_mul(*scale))
            .filter(|&bytes| bytes > 0)
            .map(Self)
            .ok_or("expected a whole number above 0, of bytes or of KiB, MiB, GiB, kB, MB or GB")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = UNITS.iter().find(|(_, scale)| self.0.is_multiple_of(*scale));
        let (name, scale) = unit.ok_or(fmt::Error)?;
        write!(formatter, "{}{name}", self.0 / scale)
    }
}

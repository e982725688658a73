//! A typed client for a Recency server. Requests and replies are the types of [`crate::memory`].
//!
//! ```
//! use recency::client::Client;
//! use recency::memory::{Kind, LayerSettings, Pair, RecallRequest, Settings, TrainRequest};
//!
//! # #[cfg(not(feature = "server"))] fn main() {}
//! # #[cfg(feature = "server")] #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let mut options = recency::server::Options { listen: "127.0.0.1:0".into(), ..Default::default() };
//! # options.registry.store = ":memory:".into();
//! # let server = recency::server::Server::start(options).await?;
//! # let url = format!("http://{}", server.address());
//! # tokio::spawn(server.run(std::future::pending()));
//! let client = Client::new(&url)?;
//! let rooms = client.memory("rooms");
//! let text = LayerSettings::of_kind(Kind::Text);
//! rooms.create(&Settings { x: text.clone(), y: Some(text), half_life: Some(50.0), ..Settings::default() }).await?;
//! rooms.train(&TrainRequest::of([Pair::new("kettle", "kitchen"), Pair::new("ladder", "shed")])).await?;
//!
//! let found = rooms.recall(&RecallRequest::from_x("Ketle")).await?.matched.expect("a typo is tolerated");
//! assert_eq!(found.y, Some("kitchen".into()));
//!
//! // A refusal is the server's problem, with its stable code.
//! let refusal = rooms.forget("no such id").await.unwrap_err();
//! assert_eq!(refusal.code(), Some("item_not_found"));
//! # Ok(()) }
//! ```
//!
//! # Retries
//!
//! A call that gets no reply, or status 408, 429, 502, 503 or 504, is sent again with jittered
//! exponential backoff, and no sooner than `Retry-After` asks. Every write carries an
//! `Idempotency-Key`, so it is applied once however often it is sent.

mod error;
mod memory;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde::{Deserialize, Serialize};

pub use error::{Error, Problem};
pub use memory::RemoteMemory;

use crate::memory::{MemoryInfo, Settings};
use transport::Transport;

/// Where a server listens unless told otherwise.
pub const DEFAULT_URL: &str = "http://127.0.0.1:7411";
const LARGEST_PAGE: usize = 1000;

pub type Result<T> = std::result::Result<T, Error>;

/// How a [`Client`] talks to its server.
///
/// ```
/// use std::time::Duration;
/// use recency::client::{Client, Options};
///
/// let options = Options { api_key: Some("key".into()), retry_for: Some(Duration::from_secs(120)), ..Options::default() };
/// let client = Client::with_options("127.0.0.1:7411", options)?;
/// assert_eq!(client.url(), "http://127.0.0.1:7411");
/// # Ok::<(), recency::client::Error>(())
/// ```
#[derive(Clone)]
pub struct Options {
    pub api_key: Option<String>,
    /// The longest that one attempt may take. Default 5 minutes, which allows for the heaviest training.
    pub timeout: Duration,
    /// How long to retry after a call's first failure; zero never retries. `None` is 30 s, or 1 s
    /// for failing to connect to a server that has never answered this client.
    pub retry_for: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Self { api_key: None, timeout: Duration::from_secs(300), retry_for: None }
    }
}

/// Memories, in the order of their names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MemoryPage {
    pub memories: Vec<MemoryInfo>,
    /// Pass this as `after` for the next page.
    pub next: Option<String>,
}

/// A passed check.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Health {
    /// The server's release.
    pub version: String,
}

/// One server. Clones share their kept-alive connections.
#[derive(Debug, Clone)]
pub struct Client {
    transport: Arc<Transport>,
}

impl Client {
    /// Sends nothing yet.
    pub fn new(url: &str) -> Result<Self> {
        Self::with_options(url, Options::default())
    }

    pub fn with_options(url: &str, options: Options) -> Result<Self> {
        Ok(Self { transport: Arc::new(Transport::new(url, options)?) })
    }

    pub fn url(&self) -> &str {
        self.transport.url()
    }

    /// A handle on the memory of this name, which need not exist yet.
    pub fn memory(&self, name: impl Into<String>) -> RemoteMemory {
        RemoteMemory::new(self.clone(), name.into())
    }

    /// Creates a memory under a generated name.
    pub async fn create_unnamed(&self, settings: &Settings) -> Result<MemoryInfo> {
        self.transport.request(Method::POST, &["v1", "memories"]).once(None).json(settings).parsed().await
    }

    /// One page of memories. `after` is the `next` of the page before.
    pub async fn memories(&self, limit: usize, after: Option<&str>) -> Result<MemoryPage> {
        self.transport.request(Method::GET, &["v1", "memories"]).page(limit, after).parsed().await
    }

    /// Every memory, from as many pages as it takes.
    pub async fn all_memories(&self) -> Result<Vec<MemoryInfo>> {
        let mut page = self.memories(LARGEST_PAGE, None).await?;
        let mut memories = page.memories;
        while let Some(after) = page.next {
            page = self.memories(LARGEST_PAGE, Some(&after)).await?;
            memories.extend(page.memories);
        }
        Ok(memories)
    }

    /// Succeeds if the server's process is alive.
    pub async fn health(&self) -> Result<Health> {
        self.transport.request(Method::GET, &["healthz"]).parsed().await
    }

    /// Succeeds once the server's store answers too.
    pub async fn ready(&self) -> Result<Health> {
        self.transport.request(Method::GET, &["readyz"]).parsed().await
    }

    /// The metrics, in the OpenMetrics text format.
    pub async fn metrics(&self) -> Result<String> {
        let page = self.transport.request(Method::GET, &["metrics"]).bytes().await?;
        Ok(String::from_utf8_lossy(&page).into_owned())
    }

    /// The API's OpenAPI description.
    pub async fn openapi(&self) -> Result<serde_json::Value> {
        self.transport.request(Method::GET, &["openapi.json"]).parsed().await
    }
}

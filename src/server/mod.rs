//! The HTTP service: REST and MCP over one [`Registry`].
//!
//! A request passes `connections` (timeouts), then `front` (id, guards, metrics), and ends in one
//! of `routes` or in `mcp`.

mod access;
mod buffers;
mod connections;
mod extract;
mod front;
mod mcp;
mod metrics;
mod openapi;
mod pace;
mod playground;
mod problem;
mod reply;
mod routes;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::net::{TcpListener, lookup_host};

use self::access::Access;
use self::buffers::Buffers;
use self::metrics::Metrics;
use crate::registry::{self, Registry};
use crate::store::OpenError;

/// Where the service listens unless told otherwise.
pub const DEFAULT_LISTEN: &str = "127.0.0.1:7411";

/// How to run the service. It has no `Debug`, because it holds keys.
#[derive(Clone)]
pub struct Options {
    /// `host:port`. Port 0 takes a free one.
    pub listen: String,
    /// The key with every right. Without one, only loopback is served.
    pub api_key: Option<String>,
    /// A key that can change nothing.
    pub read_only_key: Option<String>,
    /// Origins whose pages may call the API.
    pub allow_origins: Vec<String>,
    /// The size of a request body, snapshots aside.
    pub body_bytes: u64,
    /// The size of all large bodies and replies in flight together.
    pub buffered_bytes: u64,
    /// Connections open at once.
    pub connections: u32,
    /// How long a client may stall or stay idle.
    pub client_timeout: Duration,
    /// How long requests in flight may take to finish at shutdown.
    pub shutdown_timeout: Duration,
    /// The store, and the limits on memories and work.
    pub registry: registry::Options,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            listen: DEFAULT_LISTEN.to_owned(),
            api_key: None,
            read_only_key: None,
            allow_origins: Vec::new(),
            body_bytes: 64 << 20,
            buffered_bytes: 512 << 20,
            connections: 4096,
            client_timeout: Duration::from_secs(30),
            shutdown_timeout: Duration::from_secs(20),
            registry: registry::Options::default(),
        }
    }
}

/// Why the service did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// An option's value cannot be used.
    #[error("{0}")]
    Option(String),
    /// The address is malformed, in use or not this machine's.
    #[error("cannot listen on {address}: {cause}; choose another HOST:PORT with --listen")]
    Listen {
        /// The address as it was given.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The store cannot be opened.
    #[error(transparent)]
    Store(#[from] OpenError),
}

/// What every request shares.
struct App {
    registry: Registry,
    access: Access,
    buffers: Buffers,
    metrics: Metrics,
    body_bytes: u64,
    client_timeout: Duration,
}

/// The service, with its address bound and its store open.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: Arc<App>,
    router: Router,
    options: Options,
}

impl Server {
    /// Checks the options, binds the address and opens the store, in that order, so that a
    /// mistake leaves no new store behind.
    pub async fn start(options: Options) -> Result<Self, StartError> {
        let access = Access::new(&options).map_err(StartError::Option)?;
        let cannot_listen = |cause| StartError::Listen { address: options.listen.clone(), cause };
        let addresses = lookup_host(&options.listen).await.map_err(cannot_listen)?;
        let addresses: Vec<_> = addresses.collect();
        access.check_listen(&addresses).map_err(StartError::Option)?;
        let listener = TcpListener::bind(&addresses[..]).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let metrics = Metrics::new();
        let registry = Registry::open(registry::Options {
            on_commit: Some(metrics.commit_observer()),
            ..options.registry.clone()
        });
        let app = Arc::new(App {
            registry: registry.await?,
            access,
            buffers: Buffers::new(options.buffered_bytes),
            metrics,
            body_bytes: options.body_bytes,
            client_timeout: options.client_timeout,
        });
        let router = front::around(router(&app), &app);
        Ok(Self { listener, address, app, router, options })
    }

    /// The address that was bound.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The store, without its password.
    pub fn store(&self) -> &str {
        self.app.registry.describe()
    }

    /// Serves until `shutdown` completes, then finishes the requests in flight and closes the store.
    pub async fn run(self, shutdown: impl Future<Output = ()>) {
        connections::serve(self.listener, self.router, &self.options, shutdown).await;
        self.app.registry.close().await;
    }
}

fn router(app: &Arc<App>) -> Router {
    Router::from(routes::documented())
        .with_state(Arc::clone(app))
        .merge(mcp::routes(app))
        .merge(openapi::routes())
        .merge(playground::routes())
}

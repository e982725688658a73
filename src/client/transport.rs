//! One request, sent until it is answered.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::root_cause;
use super::{Error, Options, Result};

const RETRY_FOR: Duration = Duration::from_secs(30);
/// Where no server has ever answered, the address is more likely wrong than the server restarting.
const RETRY_FIRST_CONTACT_FOR: Duration = Duration::from_secs(1);
const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than the server's own limit, so that it does not close a connection as we reuse it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug)]
pub struct Transport {
    http: reqwest::Client,
    base: Url,
    retry_for: Option<Duration>,
    has_answered: AtomicBool,
}

impl Transport {
    pub fn new(url: &str, options: Options) -> Result<Self> {
        let base = parse_base(url)?;
        let mut headers = HeaderMap::new();
        if let Some(key) = options.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty()) {
            let mut value = HeaderValue::try_from(format!("Bearer {key}"))
                .map_err(|_| Error::Argument("the API key holds a control character".into()))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        // This fails only where the program has chosen a provider already, which serves as well.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it is the store's provider too")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .timeout(options.timeout);
        if base.scheme() == "http" {
            // Loading the system's certificates takes milliseconds, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        if is_loopback(&base) {
            builder = builder.no_proxy();
        }
        let http = builder.build().map_err(|error| Error::Argument(root_cause(&error)))?;
        Ok(Self { http, base, retry_for: options.retry_for, has_answered: AtomicBool::new(false) })
    }

    pub fn url(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    /// Each segment is escaped. None may be empty, `.` or `..`, which a URL cannot carry.
    pub fn request(&self, method: Method, segments: &[&str]) -> Call<'_> {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("HTTP URLs have paths").pop_if_empty().extend(segments);
        Call { transport: self, request: self.http.request(method, url) }
    }

    /// A failure comes with the least time that the server asks us to wait.
    async fn attempt(&self, request: RequestBuilder) -> std::result::Result<Vec<u8>, (Error, Duration)> {
        let unreachable = |source| (Error::Unreachable { url: self.url().into(), source }, Duration::ZERO);
        let response = request.send().await.map_err(unreachable)?;
        self.has_answered.store(true, Ordering::Relaxed);
        let status = response.status();
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let body = response.bytes().await.map_err(unreachable)?;
        if status.is_success() {
            return Ok(body.into());
        }
        let error = serde_json::from_slice(&body).map_or_else(
            |_| self.unexpected(status.as_u16(), status.canonical_reason().unwrap_or("unknown status").into()),
            Error::Problem,
        );
        Err((error, Duration::from_secs(seconds.unwrap_or(0))))
    }

    fn unexpected(&self, status: u16, detail: String) -> Error {
        Error::UnexpectedReply { url: self.url().into(), status, detail }
    }

    fn patience(&self, error: &Error) -> Duration {
        let cannot_connect = matches!(error, Error::Unreachable { source, .. } if source.is_connect());
        let first_contact = cannot_connect && !self.has_answered.load(Ordering::Relaxed);
        self.retry_for.unwrap_or(if first_contact { RETRY_FIRST_CONTACT_FOR } else { RETRY_FOR })
    }
}

/// A request being put together.
pub struct Call<'a> {
    transport: &'a Transport,
    request: RequestBuilder,
}

impl Call<'_> {
    pub fn query(self, query: &impl Serialize) -> Self {
        Self { request: self.request.query(query), ..self }
    }

    pub fn page(self, limit: usize, after: Option<&str>) -> Self {
        self.query(&[("limit", limit)]).query(&[("after", after)])
    }

    pub fn json(self, body: &impl Serialize) -> Self {
        Self { request: self.request.json(body), ..self }
    }

    pub fn file(self, body: Vec<u8>) -> Self {
        Self { request: self.request.header(CONTENT_TYPE, "application/octet-stream").body(body), ..self }
    }

    /// Marks a write, so that the server applies it once however often it is sent.
    pub fn once(self, key: Option<&str>) -> Self {
        let key = key.map_or_else(|| uuid::Uuid::new_v4().to_string(), str::to_owned);
        Self { request: self.request.header("idempotency-key", key), ..self }
    }

    /// An empty reply reads as `null`.
    pub async fn parsed<T: DeserializeOwned>(self) -> Result<T> {
        let (transport, body) = (self.transport, self.bytes().await?);
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body })
            .map_err(|error| transport.unexpected(200, error.to_string()))
    }

    pub async fn bytes(self) -> Result<Vec<u8>> {
        let (http, request) = self.request.build_split();
        let request = request.map_err(|error| Error::Argument(root_cause(&error)))?;
        let (mut first_failure, mut backoff) = (None, FIRST_BACKOFF);
        loop {
            let copy = request.try_clone().expect("no body is a stream");
            let (error, asked) = match self.transport.attempt(RequestBuilder::from_parts(http.clone(), copy)).await {
                Ok(body) => return Ok(body),
                Err(failure) => failure,
            };
            // The jitter keeps clients that failed together from returning together.
            let wait = asked.saturating_add(backoff.mul_f64(rand::random_range(0.5..1.0)));
            let waited = first_failure.get_or_insert_with(Instant::now).elapsed();
            if !error.is_transient() || waited.saturating_add(wait) > self.transport.patience(&error) {
                return Err(error);
            }
            tokio::time::sleep(wait).await;
            backoff = LONGEST_BACKOFF.min(2 * backoff);
        }
    }
}

fn parse_base(url: &str) -> Result<Url> {
    let url = url.trim();
    let parsed = if url.contains("://") { Url::parse(url) } else { Url::parse(&format!("http://{url}")) };
    match parsed {
        Ok(base) if !base.username().is_empty() || base.password().is_some() => {
            Err(Error::Argument("the server's URL takes no user or password: give an API key instead".into()))
        }
        Ok(base) if matches!(base.scheme(), "http" | "https") && base.query().is_none() => Ok(base),
        _ => Err(Error::Argument(format!("{url:?} is not a server's URL, such as {}", super::DEFAULT_URL))),
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

//! Who is let in: the keys, and the `Host` and `Origin` guards against other sites' pages.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, HOST, LOCATION, ORIGIN, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Uri};
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use super::Options;
use super::front::REQUEST_ID;
use super::problem::{Code, Problem};
use super::reply::REPLAYED;

static FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

/// What a key may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Reader,
    Writer,
}

pub struct Access {
    api_key: Option<String>,
    read_only_key: Option<String>,
    origins: Vec<HeaderValue>,
    cors: CorsLayer,
}

impl Access {
    pub fn new(options: &Options) -> Result<Self, String> {
        let api_key = checked_key("--api-key", options.api_key.as_deref())?;
        let read_only_key = checked_key("--read-only-key", options.read_only_key.as_deref())?;
        if read_only_key.is_some() && (api_key.is_none() || api_key == read_only_key) {
            return Err("--read-only-key needs an --api-key that differs from it".to_owned());
        }
        let origins = options.allow_origins.iter().map(|origin| origin.trim());
        let origins = origins.filter(|origin| !origin.is_empty()).map(checked_origin);
        let origins = origins.collect::<Result<Vec<_>, _>>()?;
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::list(origins.clone()))
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([LOCATION, RETRY_AFTER, REQUEST_ID.clone(), REPLAYED.clone()])
            .max_age(Duration::from_secs(600));
        Ok(Self { api_key, read_only_key, origins, cors })
    }

    /// Without a key, only loopback may be listened on.
    pub fn check_listen(&self, addresses: &[SocketAddr]) -> Result<(), String> {
        match addresses.iter().find(|address| !address.ip().is_loopback()) {
            Some(address) if self.api_key.is_none() => Err(format!(
                "listening on {address} would let other machines in without a key; \
                 set --api-key (or RECENCY_API_KEY), or listen on 127.0.0.1"
            )),
            _ => Ok(()),
        }
    }

    /// Without a key, refuses a `Host` that is not loopback: that is how a page whose DNS name
    /// was pointed at 127.0.0.1 would arrive.
    pub fn check_host(&self, request: &Request) -> Result<(), Problem> {
        let mut hosts = request.headers().get_all(HOST).iter();
        match hosts.find(|host| self.api_key.is_none() && !host.to_str().is_ok_and(is_loopback)) {
            None => Ok(()),
            Some(host) => Err(Problem::new(
                Code::ForbiddenHost,
                format!(
                    "the Host {host:?} is not loopback; use localhost or 127.0.0.1, \
                     or start the server with --api-key"
                ),
            )),
        }
    }

    /// Refuses other origins' pages. For one that is allowed, returns the layer that says so.
    pub fn check_origin(&self, request: &Request) -> Result<Option<&CorsLayer>, Problem> {
        let headers = request.headers();
        let page = match headers.get(ORIGIN) {
            Some(origin) if self.origins.contains(origin) => return Ok(Some(&self.cors)),
            Some(origin) if is_own(origin, headers, self.api_key.is_some()) => return Ok(None),
            Some(origin) => format!("the origin {origin:?}"),
            // Links, images and scripts send no Origin. They may lead to the pages, not to data.
            None if is_cross_origin(headers) && is_protected(request.uri().path()) => {
                "a page of another origin".to_owned()
            }
            None => return Ok(None),
        };
        let detail = format!("{page} may not call this server unless --allow-origin names it");
        Err(Problem::new(Code::ForbiddenOrigin, detail))
    }

    /// Refuses a request whose key does not cover it.
    pub fn check_key(&self, request: &Request, route: &str) -> Result<(), Problem> {
        if is_protected(request.uri().path()) {
            let role = self.role(request.headers())?;
            if writes(request.method(), route) {
                role.check_write()?;
            }
        }
        Ok(())
    }

    pub fn role(&self, headers: &HeaderMap) -> Result<Role, Problem> {
        if self.api_key.is_none() {
            return Ok(Role::Writer);
        }
        let Some(given) = bearer_token(headers) else {
            let detail = "this server needs its key, in the header `Authorization: Bearer KEY`";
            return Err(Problem::new(Code::Unauthorized, detail));
        };
        let is = |key: &Option<String>| key.as_ref().is_some_and(|key| key.as_bytes().ct_eq(given.as_bytes()).into());
        match (is(&self.api_key), is(&self.read_only_key)) {
            (true, _) => Ok(Role::Writer),
            (_, true) => Ok(Role::Reader),
            _ => Err(Problem::new(Code::Unauthorized, "the key is not one of this server's")),
        }
    }
}

impl Role {
    pub fn check_write(self) -> Result<(), Problem> {
        match self {
            Self::Writer => Ok(()),
            Self::Reader => Err(Problem::new(
                Code::ReadOnlyKey,
                "this key can read and recall, but a change needs the server's --api-key",
            )),
        }
    }
}

/// Whether a path is behind the key.
pub fn is_protected(path: &str) -> bool {
    ["/v1", "/mcp", "/metrics"].iter().any(|prefix| path.starts_with(prefix))
}

/// Whether a request may change something. A new route counts as a write until it is listed here.
pub fn writes(method: &Method, route: &str) -> bool {
    let only_reads = matches!(
        route,
        "/v1/memories/{name}/recall"
            | "/v1/memories/{name}/recall/batch"
            | "/v1/memories/{name}/evaluate"
            // Each tool checks the role itself.
            | "/mcp"
    );
    !method.is_safe() && !only_reads
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    }
}

fn is_loopback(host: &str) -> bool {
    let name = without_port(host);
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    address.is_ok_and(|address| address.is_loopback()) || name.eq_ignore_ascii_case("localhost")
}

/// Whether `origin` is this server. A proxy may have ended TLS, and dropped or changed the port of `Host`.
fn is_own(origin: &HeaderValue, headers: &HeaderMap, has_key: bool) -> bool {
    let origin = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    let Some(((_, authority), host)) = origin.zip(headers.get(HOST).and_then(|host| host.to_str().ok())) else {
        return false;
    };
    // Browsers send `Sec-Fetch-Site` only to loopback and over TLS. Without it, the key keeps other ports' pages out.
    let site = headers.get(&FETCH_SITE);
    let port_may_differ = site.map_or(has_key && without_port(host) == host, |site| site == "same-origin");
    authority.eq_ignore_ascii_case(host)
        || port_may_differ && without_port(authority).eq_ignore_ascii_case(without_port(host))
}

fn is_cross_origin(headers: &HeaderMap) -> bool {
    headers.get(&FETCH_SITE).is_some_and(|site| site == "cross-site" || site == "same-site")
}

/// The key without the line break that a file leaves on it. An error never quotes it.
fn checked_key(option: &str, key: Option<&str>) -> Result<Option<String>, String> {
    match key.map(str::trim) {
        Some("") => Err(format!("{option} is empty; give it a value or leave it unset")),
        Some(key) if !key.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
            Err(format!("{option} travels in a header, so it must be printable ASCII"))
        }
        key => Ok(key.map(str::to_owned)),
    }
}

/// The origin as a browser would send it: in lower case, with no default port or final slash.
fn checked_origin(given: &str) -> Result<HeaderValue, String> {
    let as_sent = || {
        let uri: Uri = given.to_ascii_lowercase().parse().ok()?;
        let (scheme, host) = (uri.scheme_str()?, uri.host()?);
        if uri.path() != "/" || uri.query().is_some() || host.contains('*') {
            return None;
        }
        let origin = match (scheme, uri.port_u16()) {
            (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
            (_, Some(port)) => format!("{scheme}://{host}:{port}"),
        };
        origin.parse().ok()
    };
    as_sent().ok_or_else(|| {
        format!(
            "--allow-origin takes exact origins such as https://app.example.com \
             or http://localhost:3000, not {given:?}"
        )
    })
}

//! Reading a request: its path, query and body, with every failure a problem.

use std::error::Error;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use axum::body::{Body, HttpBody};
use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, Uri};
use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::App;
use super::buffers::{Reservation, SMALL_BYTES};
use super::pace::{MIN_BYTES_A_SECOND, Pace};
use super::problem::{Code, Problem};
use crate::memory::from_json;
use crate::registry::{Idempotency, WORK_PER_BYTE};

static IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
pub const MAX_IDEMPOTENCY_KEY_BYTES: usize = 255;

/// The parameters in a route's path.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match extract::Path::from_request_parts(parts, state).await {
            Ok(extract::Path(value)) => Ok(Self(value)),
            Err(rejection) => Err(Problem::new(Code::InvalidParameter, rejection.body_text())),
        }
    }
}

/// Which page of a list is wanted.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// The most entries to return.
    #[param(minimum = 1, maximum = 1000, default = 100, required = false)]
    #[serde(default = "Page::default_limit")]
    pub limit: usize,
    /// The `next` of the page before.
    #[param(nullable = false)]
    pub after: Option<String>,
}

impl Page {
    fn default_limit() -> usize {
        100
    }

    pub fn checked(self) -> Result<Self, Problem> {
        if (1..=1000).contains(&self.limit) {
            return Ok(self);
        }
        let detail = format!("limit is {}, but must be from 1 to 1000", self.limit);
        Err(Problem::new(Code::InvalidParameter, detail))
    }
}

/// The parameters in a query string.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(|rejection| {
            let cause = rejection.source().map(ToString::to_string).unwrap_or_default();
            let query = parts.uri.query().unwrap_or_default();
            Problem::new(Code::InvalidParameter, format!("cannot read the query ?{query}: {cause}"))
        })
    }
}

/// A request's whole body, and what makes a repeat of the request recognisable.
pub struct Upload {
    bytes: Vec<u8>,
    reservation: Reservation,
    retry: Option<Box<(HeaderValue, Method, Uri)>>,
}

impl Upload {
    /// Reads the body, refusing it as soon as it is known to exceed `limit`.
    pub async fn read(app: &App, request: Request, limit: u64) -> Result<Self, Problem> {
        let retry = match request.headers().get(&IDEMPOTENCY_KEY) {
            None => None,
            Some(key) if (1..=MAX_IDEMPOTENCY_KEY_BYTES).contains(&key.len()) => {
                Some(Box::new((key.clone(), request.method().clone(), request.uri().clone())))
            }
            Some(key) => {
                let detail =
                    format!("Idempotency-Key has {} bytes, but must have 1 to {MAX_IDEMPOTENCY_KEY_BYTES}", key.len());
                return Err(Problem::new(Code::InvalidParameter, detail));
            }
        };
        let (bytes, reservation) = read_body(app, request.into_body(), limit).await?;
        Ok(Self { bytes, reservation, retry })
    }

    pub fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The body, counted against the budget for as long as it lives.
    pub fn into_bytes(self) -> Bytes {
        self.reservation.attach(self.bytes)
    }

    /// The `Idempotency-Key`, bound to this request. It hashes the whole body.
    pub fn key(&self) -> Option<Idempotency> {
        let (key, method, uri) = self.retry.as_deref()?;
        let request = [method.as_str().as_bytes(), uri.path_and_query()?.as_str().as_bytes(), &self.bytes];
        Some(Idempotency::new(key.as_bytes(), &request))
    }

    async fn parse<T: DeserializeOwned + Send + 'static>(mut self, app: &App) -> Result<Json<T>, Problem> {
        let work = self.size() * WORK_PER_BYTE;
        let buffers = (self.size() > SMALL_BYTES).then(|| app.buffers.clone());
        let parse = move || {
            if let Some(buffers) = buffers {
                buffers.reserve(&mut self.reservation, parsed_size(&self.bytes))?;
            }
            Ok(Json { value: from_json(&self.bytes)?, key: self.key(), _reservation: self.reservation })
        };
        app.registry.run(work, parse).await?
    }
}

/// About the RAM that JSON takes while it is parsed, which for many tiny objects is twenty times
/// its length.
fn parsed_size(json: &[u8]) -> u64 {
    let weigh =
        |&byte: &u8| 1 + 4 * u16::from(byte == b',') + 24 * u16::from(byte == b'"') + 200 * u16::from(byte == b'{');
    json.chunks(256).map(|chunk| u64::from(chunk.iter().map(weigh).sum::<u16>())).sum()
}

impl FromRequest<Arc<App>> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        Self::read(app, request, app.body_bytes).await
    }
}

/// A body read as JSON, whatever its `Content-Type`.
pub struct Json<T> {
    pub value: T,
    pub key: Option<Idempotency>,
    /// Keeps the body's share of the budget while its value is worked on.
    _reservation: Reservation,
}

impl<T: DeserializeOwned + Send + 'static> FromRequest<Arc<App>> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        Upload::from_request(request, app).await?.parse(app).await
    }
}

/// The `Idempotency-Key` of a write that takes no fields. A body with any is refused, since its
/// sender expects something else of the request than it does.
pub struct Fieldless(pub Option<Idempotency>);

impl FromRequest<Arc<App>> for Fieldless {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct NoFields {}

        let upload = Upload::from_request(request, app).await?;
        if upload.bytes.is_empty() {
            return Ok(Self(upload.key()));
        }
        Ok(Self(upload.parse::<NoFields>(app).await?.key))
    }
}

pub async fn read_body(app: &App, mut body: Body, limit: u64) -> Result<(Vec<u8>, Reservation), Problem> {
    let mut reservation = Reservation::default();
    let mut make_room = |bytes: u64| {
        if bytes > limit {
            let detail = format!("the body has at least {bytes} bytes, but the limit is {limit}");
            return Err(Problem::new(Code::TooLarge, detail));
        }
        app.buffers.reserve(&mut reservation, bytes)
    };
    // The Content-Length, or 0 for a chunked body, which is checked as it arrives.
    let declared = body.size_hint().lower();
    make_room(declared)?;

    let mut bytes = Vec::with_capacity(declared as usize);
    let mut pace = Pace::new(app.client_timeout);
    while !body.is_end_stream()
        && let Some(chunk) = next_chunk(&mut body, &mut pace).await?
    {
        make_room((bytes.len() + chunk.len()) as u64)?;
        pace.progressed(chunk.len());
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, reservation))
}

async fn next_chunk(body: &mut Body, pace: &mut Pace) -> Result<Option<Bytes>, Problem> {
    poll_fn(|context| match Pin::new(&mut *body).poll_frame(context) {
        Poll::Pending if pace.is_overdue(context) => {
            let detail = format!("the body stalled, or came slower than {MIN_BYTES_A_SECOND} bytes a second");
            Poll::Ready(Err(Problem::new(Code::RequestTimeout, detail)))
        }
        Poll::Pending => Poll::Pending,
        Poll::Ready(frame) => Poll::Ready(match frame.transpose() {
            Ok(frame) => Ok(frame.map(|frame| frame.into_data().unwrap_or_default())),
            Err(error) => Err(Problem::new(Code::IncompleteBody, error.to_string())),
        }),
    })
    .await
}

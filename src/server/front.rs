//! What happens around every request: its id, the guards, panics, metrics and the log.
//!
//! It is one layer, because each further one costs a small recall a few per cent.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::X_CONTENT_TYPE_OPTIONS;
use axum::http::{HeaderName, HeaderValue, Method, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use tower::{Layer, ServiceExt, service_fn};
use tracing::Instrument;
use uuid::Uuid;

use super::App;
use super::metrics::Endpoint;
use super::problem::{Code, Problem};

pub static REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// Puts every route of `router`, and the lack of one, behind the front.
pub fn around(router: Router, app: &Arc<App>) -> Router {
    router.fallback(no_route).method_not_allowed_fallback(no_method).layer(from_fn_with_state(Arc::clone(app), front))
}

pub async fn no_route(uri: Uri) -> Problem {
    let detail = format!("there is no route {}; /docs lists the routes", uri.path());
    Problem::new(Code::RouteNotFound, detail)
}

async fn no_method(method: Method, uri: Uri) -> Problem {
    let detail = format!("{} does not take {method}; the Allow header lists what it takes", uri.path());
    Problem::new(Code::MethodNotAllowed, detail)
}

async fn front(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let id = request_id(&request);
    let endpoint = Endpoint::new(request.method(), request.extensions().get::<MatchedPath>().cloned());
    let span = tracing::debug_span!("request", request_id = id.to_str().ok());

    let answer = AssertUnwindSafe(guarded(&app, endpoint.route(), request, next));
    let answer = answer.catch_unwind().instrument(span).await;
    let mut response = answer.unwrap_or_else(|_| Err(Problem::internal())).into_response();

    let elapsed = started.elapsed();
    log(&id, &endpoint, &response, elapsed);
    app.metrics.answered(endpoint, response.status(), elapsed);
    let headers = response.headers_mut();
    headers.insert(&REQUEST_ID, id);
    headers.insert(X_CONTENT_TYPE_OPTIONS, const { HeaderValue::from_static("nosniff") });
    response
}

async fn guarded(app: &App, route: &str, request: Request, next: Next) -> Result<Response, Problem> {
    app.access.check_host(&request)?;
    let Some(cors) = app.access.check_origin(&request)? else {
        return with_key(app, route, request, next).await;
    };
    // CORS goes outside the key: a preflight has none, and a page must be able to read its 401.
    let service = service_fn(|request| {
        with_key(app, route, request, next.clone()).map(|answer| Ok::<_, Infallible>(answer.into_response()))
    });
    Ok(Box::pin(cors.layer(service).oneshot(request)).await.into_response())
}

async fn with_key(app: &App, route: &str, request: Request, next: Next) -> Result<Response, Problem> {
    app.access.check_key(&request, route)?;
    Ok(next.run(request).await)
}

/// The caller's own id, if it is safe to log, or else a new one.
fn request_id(request: &Request) -> HeaderValue {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(byte);
    match request.headers().get(&REQUEST_ID) {
        Some(id) if (1..=64).contains(&id.len()) && id.as_bytes().iter().all(is_plain) => id.clone(),
        _ => HeaderValue::from_str(Uuid::new_v4().simple().encode_lower(&mut Uuid::encode_buffer()))
            .expect("hexadecimal digits make a valid header"),
    }
}

/// Logs the route and never the path, and a refusal's code and never its detail: those hold
/// users' data.
fn log(id: &HeaderValue, endpoint: &Endpoint, response: &Response, elapsed: Duration) {
    let problem = response.extensions().get::<Problem>();
    let fault = problem.filter(|problem| problem.status >= 500 && problem.code != Code::Overloaded);
    macro_rules! line {
        ($level:ident, $message:expr) => {
            tracing::$level!(
                request_id = id.to_str().ok(),
                method = endpoint.method(),
                route = endpoint.route(),
                status = response.status().as_u16(),
                problem = problem.map(|problem| problem.title),
                microseconds = elapsed.as_micros() as u64,
                "{}",
                $message
            )
        };
    }
    match fault {
        Some(fault) => line!(error, fault.detail),
        None => line!(debug, "answered"),
    }
}

#[cfg(test)]
mod tests {
    use axum::body::{Body, to_bytes};
    use axum::routing::get;

    use super::*;
    use crate::registry;
    use crate::server::{Options, Server};

    #[tokio::test]
    async fn a_panic_costs_one_request() {
        let options = Options {
            listen: "127.0.0.1:0".into(),
            registry: registry::Options { store: ":memory:".into(), ..Default::default() },
            ..Default::default()
        };
        let server = Server::start(options).await.unwrap();
        let routes = Router::new().route("/{word}", get(async |uri: Uri| assert_ne!(uri, "/panic")));
        let router = around(routes, &server.app);
        let get = |path| router.clone().oneshot(Request::get(path).body(Body::empty()).unwrap());

        let response = get("/panic").await.unwrap();
        assert_eq!(response.status(), 500);
        assert!(response.headers().contains_key(&REQUEST_ID));
        let body = to_bytes(response.into_body(), 1000).await.unwrap();
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&body).unwrap()["code"], "internal");
        assert_eq!(get("/calm").await.unwrap().status(), 200);
    }
}

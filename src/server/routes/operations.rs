//! What an orchestrator and a scraper ask.

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::State;
use crate::server::metrics::MEDIA_TYPE;
use crate::server::reply::{self, Reply};

/// A passed check.
#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    #[schema(example = "ok")]
    status: &'static str,
    /// The server's release.
    version: &'static str,
}

/// Is the process alive?
///
/// It does not ask the store, so an outage there restarts nothing.
#[utoipa::path(
    get, path = "/healthz", tag = "Operations",
    responses((status = 200, description = "It is alive.", body = Health)),
)]
pub async fn health() -> Response {
    reply::json(&Health { status: "ok", version: env!("CARGO_PKG_VERSION") })
}

/// Can it serve?
///
/// It can while the store answers and takes writes.
#[utoipa::path(
    get, path = "/readyz", tag = "Operations",
    responses(
        (status = 200, description = "It can serve.", body = Health),
        (status = 503, description = "The store does not answer, or is read-only."),
    ),
)]
pub async fn readiness(app: State) -> Reply {
    app.registry.ready().await?;
    Ok(health().await)
}

/// Read the metrics
///
/// In the OpenMetrics text format, for Prometheus.
#[utoipa::path(
    get, path = "/metrics", tag = "Operations",
    responses((status = 200, description = "The metrics.", body = String, content_type = "application/openmetrics-text")),
)]
pub async fn metrics(app: State) -> Response {
    let page = app.metrics.render(&app.registry.stats(), app.buffers.used());
    ([(CONTENT_TYPE, MEDIA_TYPE)], page).into_response()
}

//! The OpenAPI document and the page that shows it.
//!
//! A handler documents what is its own. What whole classes of routes share (keys, path
//! parameters, errors) is added here, by the rules that the server itself applies.

use std::sync::LazyLock;

use axum::Router;
use axum::http::Method;
use axum::http::header::X_FRAME_OPTIONS;
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::extract::MAX_IDEMPOTENCY_KEY_BYTES;
use super::problem::{self, Problem};
use super::{access, front, reply, routes};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Recency",
        description = "Associative memories with recency. Create a memory, teach it pairs, and \
            recall either side from a noisy or partial cue.\n\nA body is read as JSON whatever its \
            `Content-Type`. The same memories are served over MCP at `POST /mcp`.",
    ),
    // Relative, so that the reference page calls the server that it came from.
    servers((url = "/", description = "The server that this document came from.")),
    tags(
        (name = "Memories", description = "Create, describe, copy and delete memories."),
        (name = "Learning", description = "Change what a memory holds."),
        (name = "Recall", description = "Put cues to a memory. Recall never changes it."),
        (name = "Items", description = "The pairs that a memory holds."),
        (name = "Operations", description = "Health and metrics."),
    ),
    components(schemas(Problem)),
)]
struct Outline;

/// Built at the first request for it, which most servers never get.
static DOCUMENT: LazyLock<String> = LazyLock::new(|| format!("{:#}\n", document()));

pub fn routes() -> Router {
    // Without `validator_url("none")` the page would send the document's address to swagger.io.
    let config = Config::from("/openapi.json").validator_url("none").use_base_layout().try_it_out_enabled(true);
    Router::from(SwaggerUi::new("/docs").config(config))
        .layer(map_response(async |uri, response: Response| match response.status().is_client_error() {
            true => front::no_route(uri).await.into_response(),
            // Another site could frame the page and lure a click onto "Execute".
            false => ([(X_FRAME_OPTIONS, "DENY")], response).into_response(),
        }))
        .route("/openapi.json", get(async || reply::from_json_bytes(DOCUMENT.as_str())))
}

fn document() -> Value {
    let mut document = json!(Outline::openapi().merge_from(routes::documented().into_openapi()));
    document["components"]["securitySchemes"] = json!({"key": {
        "type": "http",
        "scheme": "bearer",
        "description": "The server's `--api-key` or `--read-only-key`. A server without a key needs none.",
    }});
    for (route, operations) in entries(&mut document["paths"]) {
        for (method, operation) in entries(operations) {
            let method = method.to_uppercase().parse().expect("a path holds only operations");
            add_parameters(operation, &method, route);
            add_problems(operation, &method, route);
            if access::is_protected(route) {
                operation["security"] = json!([{"key": []}, {}]);
            }
        }
    }
    document
}

fn entries(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}

fn add_parameters(operation: &mut Value, method: &Method, route: &str) {
    let shared = [
        route.contains("{name}").then(|| {
            json!({
                "name": "name", "in": "path", "required": true, "example": "letters",
                "description": "The memory's name.",
                "schema": {"type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$"},
            })
        }),
        route.contains("{id}").then(|| {
            json!({
                "name": "id", "in": "path", "required": true, "example": "T",
                "description": "The item's id, percent-encoded.",
                "schema": {"type": "string", "minLength": 1},
            })
        }),
        access::writes(method, route).then(|| {
            json!({
                "name": "Idempotency-Key", "in": "header",
                "description": "Makes a retry safe: for 24 hours, the same request with the same key \
                    gets the first reply and changes nothing.",
                "schema": {"type": "string", "minLength": 1, "maxLength": MAX_IDEMPOTENCY_KEY_BYTES},
            })
        }),
    ];
    let own = operation["parameters"].as_array().cloned().unwrap_or_default();
    operation["parameters"] = shared.into_iter().flatten().chain(own).collect();
}

fn add_problems(operation: &mut Value, method: &Method, route: &str) {
    let api = route.starts_with("/v1");
    let reads_body = *method != Method::GET;
    let needs_memory = route.contains("{name}") && *method != Method::PUT;
    let responses = &mut operation["responses"];
    for (status, applies, description) in [
        ("400", reads_body, "The body is malformed."),
        ("401", access::is_protected(route), "The key is missing or wrong."),
        ("403", true, "The key, `Host` or `Origin` is not allowed to do this."),
        ("404", needs_memory, "There is no such memory or item."),
        ("408", reads_body, "The body came too slowly."),
        ("413", reads_body, "The request exceeds a limit on size or work."),
        ("422", api, "A field or parameter is invalid or unknown."),
        ("500", api, "The server has a fault, or the memory's record is damaged."),
        ("503", api, "The server is overloaded, or its store is unavailable."),
    ] {
        if applies && responses.get(status).is_none() {
            responses[status] = json!({"description": description});
        }
    }
    for (status, response) in entries(responses).filter(|(status, _)| !status.starts_with('2')) {
        response["content"] = json!({problem::MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}});
        if status == "503" {
            response["headers"] = json!({"Retry-After": {
                "description": "Seconds to wait before trying again.",
                "required": true,
                "schema": {"type": "integer"},
            }});
        }
    }
    responses.sort_all_objects();
}

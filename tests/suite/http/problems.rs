//! A bad request gets a problem that names the cause, and changes nothing.

use reqwest::Method;
use serde_json::json;

use super::{SHAPES, TRAIN, settings, taught};
use crate::support::{Reply, Server};

#[tokio::test]
async fn a_bad_body_is_named_and_changes_nothing() {
    let server = taught(&[]).await;
    let before = server.get(&format!("{SHAPES}/snapshot")).await.body;
    let good = r#"{"x": [1, 1, 1, 1, 1, 1, 1, 1, -1], "y": [1, 1, 1, 1]}"#;
    let with_y = |y| format!(r#"{{"pairs": [{good}, {{"x": [1, 1, 1, 1, 1, 1, 1, 1, 1], "y": {y}}}]}}"#);
    for (body, status, code, pointer, named) in [
        (with_y("[1, 1, 1]"), 422, "invalid_field", "/pairs/1/y", "3"),
        (with_y("[1, 0, 1, 0]"), 422, "invalid_field", "/pairs/1/y", "binary"),
        (with_y("[1, 1e39, 1, 1]"), 422, "invalid_field", "/pairs/1/y", "1e39"),
        (format!(r#"{{"pairs": [{good}], "epoch": 3}}"#), 422, "unknown_field", "/epoch", "epochs"),
        (String::new(), 400, "malformed_json", "", "empty"),
        (format!(r#"{{"pairs": [{good}"#), 400, "malformed_json", "", "column"),
    ] {
        let problem = Reply::of(server.request(Method::POST, TRAIN).body(body)).await.problem(status, code);
        assert!(problem["pointer"].as_str().unwrap_or("").starts_with(pointer), "{problem}");
        assert!(problem["detail"].as_str().unwrap().contains(named), "{problem}");
    }
    assert_eq!(server.get(&format!("{SHAPES}/snapshot")).await.body, before);
}

#[tokio::test]
async fn a_bad_path_or_query_is_a_problem_too() {
    let server = taught(&[]).await;
    for (path, status, code, named) in [
        ("/v2/memories", 404, "route_not_found", "/v2/memories"),
        ("/v1/memories/shapes/itemz", 404, "route_not_found", "itemz"),
        ("/docs/missing.js", 404, "route_not_found", "missing.js"),
        ("/docs/%FF", 404, "route_not_found", "%FF"),
        ("/v1/memories/absent/items", 404, "memory_not_found", "absent"),
        ("/v1/memories/.hidden", 422, "invalid_name", ".hidden"),
        ("/v1/memories/a%20b/weights", 422, "invalid_name", "a b"),
        ("/v1/memories/%FF", 422, "invalid_parameter", "UTF-8"),
        ("/v1/memories?limit=0", 422, "invalid_parameter", "1000"),
        ("/v1/memories?limit=1001", 422, "invalid_parameter", "1001"),
        ("/v1/memories?limit=ten", 422, "invalid_parameter", "ten"),
        ("/v1/memories/shapes/item", 422, "invalid_parameter", "`id`"),
        ("/v1/memories/shapes/items?limt=1", 422, "invalid_parameter", "limt"),
    ] {
        let problem = server.get(path).await.problem(status, code);
        assert!(problem["detail"].as_str().unwrap().contains(named), "{problem}");
    }
}

#[tokio::test]
async fn a_wrong_method_is_told_the_right_ones() {
    let server = Server::start().await;
    for path in [TRAIN, "/mcp"] {
        let reply = server.get(path).await;
        reply.problem(405, "method_not_allowed");
        assert_eq!(reply.headers["allow"], "POST");
    }
    for path in ["/healthz", "/docs/", "/openapi.json"] {
        server.post(path, json!({})).await.problem(405, "method_not_allowed");
    }
}

#[tokio::test]
async fn a_body_is_json_whatever_it_is_called() {
    let server = Server::start().await;
    let clean = server.put(SHAPES, settings()).await.ok();
    let saved = format!("\u{feff}{:#}\n", settings()).replace('\n', "\r\n");
    for content_type in ["application/x-www-form-urlencoded", "text/plain"] {
        let request = server.request(Method::PUT, SHAPES).header("Content-Type", content_type);
        assert_eq!(Reply::of(request.body(saved.clone())).await.ok(), clean);
    }
}

//! Metrics, request ids and the log.

use reqwest::Method;
use serde_json::{Value, json};

use super::{RECALL, SHAPES, TRAIN, cue, metric, taught};
use crate::support::{Reply, Server};

#[tokio::test]
async fn metrics_count_by_route_and_never_by_name() {
    let server = taught(&[]).await;
    for _ in 0..3 {
        server.post(RECALL, cue()).await.ok();
    }
    server.post("/v1/memories/absent/recall", cue()).await;
    Reply::of(server.request("INVENTED".parse().unwrap(), "/invented")).await;

    let recall = r#"method="POST",route="/v1/memories/{name}/recall""#;
    for (series, expected) in [
        (format!(r#"recency_requests_total{{{recall},status="200"}}"#), 3.0),
        (format!(r#"recency_requests_total{{{recall},status="404"}}"#), 1.0),
        (r#"recency_requests_total{method="other",route="other",status="404"}"#.into(), 1.0),
        (format!("recency_request_duration_seconds_count{{{recall}}}"), 4.0),
        ("recency_trials_total".into(), 2.0),
        ("recency_loaded_memories".into(), 1.0),
        ("recency_queue_depth".into(), 0.0),
    ] {
        assert_eq!(metric(&server, &series).await, expected, "{series}");
    }
    for series in ["recency_loaded_bytes", "recency_commit_duration_seconds_sum"] {
        assert!(metric(&server, series).await > 0.0, "{series}");
    }
    let page = server.get("/metrics").await.text().to_lowercase();
    assert!(!["shapes", "absent", "invented"].iter().any(|word| page.contains(word)), "{page}");
}

#[tokio::test]
async fn every_reply_has_an_id_and_a_plain_one_is_passed_through() {
    let server = Server::start().await;
    let id_for = async |given| {
        let reply = Reply::of(server.request(Method::GET, "/nowhere").header("X-Request-Id", given)).await;
        reply.headers["x-request-id"].to_str().unwrap().to_owned()
    };
    assert_eq!(id_for("trace-17").await, "trace-17");
    let (first, second) = (id_for("a \"b\"").await, id_for("").await);
    assert!(first.len() == 32 && second.len() == 32 && first != second);
}

#[tokio::test]
async fn by_default_requests_are_not_logged() {
    let server = Server::start().await;
    let at_start = server.log();
    server.put(SHAPES, json!({"x": 4})).await.ok();
    server.get("/nowhere").await;
    assert_eq!(server.log(), at_start);
}

#[tokio::test]
async fn the_fullest_log_is_json_with_no_keys_or_data() {
    let server = Server::with(&["--api-key", "secret-key", "--log-level", "trace", "--log-format", "json"]).await;
    let send =
        |method, path: &str, body: Value| Reply::of(server.request(method, path).bearer_auth("secret-key").json(&body));
    send(Method::PUT, SHAPES, json!({"x": {"kind": "text"}})).await.ok();
    let pair = json!({"id": "secret-id", "x": "secret text", "payload": "secret payload"});
    let trained = send(Method::POST, TRAIN, json!({"pairs": [pair]})).await;
    send(Method::GET, &format!("{SHAPES}/items/secret-id"), json!({})).await.ok();
    send(Method::POST, RECALL, json!({"top_k": "secret mistake"})).await.problem(422, "invalid_field");
    let call = json!({"name": "remember", "arguments": {"cue": "secret cue", "value": "secret"}});
    send(Method::POST, "/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})).await.ok();
    Reply::of(server.request(Method::GET, SHAPES).bearer_auth("secret-guess")).await.problem(401, "unauthorized");

    let log = server.log();
    assert!(!log.contains("secret"), "{log}");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let id = trained.headers["x-request-id"].to_str().unwrap();
    let line = lines.iter().find(|line| line["request_id"] == id).unwrap();
    assert_eq!((&line["route"], &line["status"]), (&json!("/v1/memories/{name}/train"), &json!(200)));
}

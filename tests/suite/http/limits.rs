//! Each limit is an option, and is enforced.

use reqwest::Method;
use serde_json::json;
use tokio::task::JoinSet;

use super::{RECALL, SHAPES, TRAIN, cue, head, metric, pairs, read_until_closed, send_raw, settings, taught};
use crate::support::{Reply, Server};

#[tokio::test]
async fn each_limit_on_memories_follows_its_option() {
    let text = json!({"x": {"kind": "text", "size": 64}});
    let mut long_training = pairs();
    long_training["epochs"] = 1000.into();
    for (option, settings, training, code) in [
        (["--max-units", "8"], settings(), None, "too_large"),
        (["--max-memory-bytes", "1MiB"], json!({"x": 1024}), None, "too_large"),
        (["--max-items", "1"], settings(), Some(pairs()), "too_large"),
        (["--max-text-bytes", "10"], text, Some(json!({"pairs": [{"x": "eleven bytes"}]})), "too_large"),
        (["--max-work", "1000"], settings(), Some(long_training), "too_much_work"),
        (["--max-body-bytes", "50"], settings(), Some(pairs()), "too_large"),
    ] {
        let attempt = async |options: &[&str]| {
            let server = Server::with(options).await;
            let created = server.put(SHAPES, settings.clone()).await;
            match &training {
                Some(training) => server.post(TRAIN, training.clone()).await,
                None => created,
            }
        };
        attempt(&[]).await.ok();
        let refusal = attempt(&option).await;
        assert_eq!(refusal.status, 413, "{option:?}: {}", refusal.text());
        refusal.problem(413, code);
    }
}

#[tokio::test]
async fn a_body_is_refused_on_its_announced_length_alone() {
    let server = taught(&[]).await;
    for (request, length) in [
        (format!("POST {TRAIN}"), (64 << 20) + 1),
        (format!("POST {TRAIN}"), u64::MAX - 2),
        ("PUT /v1/memories/copy/snapshot".into(), (576 << 20) + 1),
        ("POST /mcp".into(), (1 << 20) + 1),
    ] {
        let reply = read_until_closed(send_raw(&server, head(&request, length)).await).await;
        assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("too_large"), "{reply}");
    }
}

#[tokio::test]
async fn a_chunked_body_is_read_up_to_the_limit() {
    let server = taught(&["--max-body-bytes", "1000"]).await;
    let send = async |padding: usize| {
        let chunks = [" ".repeat(padding), cue().to_string(), String::new()];
        let body = chunks.map(|chunk| format!("{:x}\r\n{chunk}\r\n", chunk.len())).concat();
        let head = head(&format!("POST {RECALL}"), 0).replace("Content-Length: 0", "Transfer-Encoding: chunked");
        read_until_closed(send_raw(&server, head + &body).await).await
    };
    let room = 1000 - cue().to_string().len();
    assert!(send(room).await.starts_with("HTTP/1.1 200"));
    assert!(send(room + 1).await.starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn a_client_that_sends_everything_first_still_reads_its_refusal() {
    let server = taught(&["--max-body-bytes", "1000"]).await;
    let request = head(&format!("POST {TRAIN}"), 20 << 20) + &" ".repeat(20 << 20);
    assert!(read_until_closed(send_raw(&server, request).await).await.starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn a_snapshot_is_bound_by_the_memory_limit_and_not_by_the_body_limit() {
    let source = Server::start().await;
    let target =
        Server::with(&["--max-body-bytes", "1000", "--max-units", "200", "--max-buffered-bytes", "1000"]).await;
    for (units, status) in [(200, 201), (201, 413)] {
        let path = format!("/v1/memories/{units}");
        source.put(&path, json!({"x": units})).await.ok();
        source.post(&format!("{path}/train"), json!({"pairs": [{"x": {"on": [1, 2]}}]})).await.ok();
        let snapshot = source.get(&format!("{path}/snapshot")).await.body;
        assert!(snapshot.len() > 100_000);
        let upload = target.request(Method::PUT, &format!("{path}/snapshot")).body(snapshot);
        assert_eq!(Reply::of(upload).await.status, status);
    }
}

#[tokio::test]
async fn heavy_work_overflows_with_503_while_small_requests_are_served() {
    let server = taught(&["--max-queue", "1", "--max-work", &u64::MAX.to_string()]).await;
    let mut heavy = JoinSet::new();
    // More than the cores and the queue can hold, each for far longer than the test lasts.
    let places = std::thread::available_parallelism().unwrap().get() + 1;
    for _ in 0..=places {
        let api = (*server).clone();
        let endless = json!({"flips": vec![1; 1000], "repeats": 1_000_000});
        heavy.spawn(async move { api.post(&format!("{SHAPES}/evaluate"), endless).await });
    }
    let overflow = heavy.join_next().await.unwrap().unwrap();
    overflow.problem(503, "overloaded");
    assert_eq!(overflow.headers["retry-after"], "1");
    assert_eq!(metric(&server, "recency_queue_depth").await, places as f64);

    server.get("/healthz").await.ok();
    server.get("/readyz").await.ok();
    assert_eq!(server.post(RECALL, cue()).await.ok()["match"]["id"], "T");
    heavy.shutdown().await;
}

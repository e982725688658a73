//! Requests that cost far more than they look: they are counted as they run, and stopped.

use serde_json::{Value, json};

use super::{SHAPES, TRAIN, head, pairs, send_raw, taught, until_metric};
use crate::support::Server;

const MEMORY: &str = "/v1/memories/m";

/// A pattern that has nothing to do with that of any other seed.
fn pattern(units: u64, seed: u64) -> Value {
    use rand::{RngExt, SeedableRng};
    let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(seed);
    (0..units).map(|_| if random.random() { 1 } else { -1 }).collect()
}

fn note(number: usize, bytes: usize) -> String {
    format!("note {number} {}", "the quick brown fox ".repeat(bytes / 20))
}

async fn holding(options: &[&str], settings: Value, pairs: Vec<Value>) -> Server {
    let server = Server::with(options).await;
    server.put(MEMORY, settings).await.ok();
    server.post(&format!("{MEMORY}/train"), json!({"pairs": pairs})).await.ok();
    server
}

#[tokio::test]
async fn a_reply_is_limited_by_the_items_that_are_in_it() {
    let slots: serde_json::Map<_, _> = (0..5000).map(|slot| (slot.to_string(), json!(0))).collect();
    for (kind, short, long, payload) in [
        ("text", json!("a"), json!(note(0, 60_000)), json!(null)),
        ("text", json!("a"), json!("\u{1}".repeat(10_000)), json!(null)),
        ("text", json!("a"), json!("b"), json!(note(0, 60_000))),
        ("record", json!({"a": 1}), json!(slots), json!(null)),
    ] {
        let settings = json!({"model": "modern", "x": {"kind": "text"}, "y": {"kind": kind}});
        let pairs = vec![json!({"x": "short", "y": short}), json!({"x": "long", "y": long, "payload": payload})];
        let server = holding(&[], settings, pairs).await;
        let batch = async |cue: &str, top_k: Option<usize>| {
            server
                .post(&format!("{MEMORY}/recall/batch"), json!({"cues": vec![json!({"x": cue}); 5000], "top_k": top_k}))
                .await
        };
        batch("long", None).await.problem(413, "too_large");
        batch("short", Some(2)).await.problem(413, "too_large");
        assert_eq!(batch("short", None).await.ok()["results"][4999]["match"]["y"], short);
    }
}

#[tokio::test]
async fn items_are_not_swollen_without_bound_for_an_agent_or_a_consolidation() {
    let notes = (0..40).map(|n| json!({"x": n.to_string(), "payload": note(n, 60_000)})).collect();
    let server = holding(&[], json!({"model": "modern", "x": {"kind": "text"}}), notes).await;
    for (limit, is_refused) in [(40, true), (10, false)] {
        let call = json!({"name": "list", "arguments": {"memory": "m", "limit": limit}});
        let reply =
            server.post("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})).await;
        assert_eq!(reply.ok()["result"]["isError"] == true, is_refused);
    }

    let wide = json!({"model": "modern", "x": 16_384});
    let bits = (0..200).map(|n| json!({"x": {"on": [n]}})).collect();
    let server = holding(&["--max-memory-bytes", "1MiB"], wide.clone(), bits).await;
    server.put("/v1/memories/other", wide).await.ok();
    server.post(&format!("{MEMORY}/consolidate"), json!({"into": "other"})).await.problem(413, "too_large");
}

#[tokio::test]
async fn work_that_the_estimate_missed_stops_at_the_limit() {
    let patterns = |count, units| (0..count).map(|seed| json!({"x": pattern(units, seed)})).collect::<Vec<_>>();
    let strangers = |count, units| (0..count).map(|seed| json!({"x": pattern(units, 9999 + seed)})).collect::<Vec<_>>();
    let notes: Vec<_> = (0..30).map(|number| json!({"x": note(number, 4000)})).collect();
    for (settings, pairs, cheap, costly) in [
        (json!({"x": 256}), patterns(25, 256), json!({"cues": patterns(25, 256)}), json!({"cues": strangers(50, 256)})),
        (
            json!({"model": "modern", "x": 64, "sharpness": 0.02}),
            patterns(2000, 64),
            json!({"cues": strangers(1, 64)}),
            json!({"cues": strangers(100, 64)}),
        ),
        (
            json!({"model": "modern", "x": {"kind": "text"}}),
            notes.clone(),
            json!({"cues": notes[..5]}),
            json!({"cues": notes[..5], "top_k": 3}),
        ),
    ] {
        let server = holding(&["--max-work", "200000000"], settings.clone(), pairs).await;
        let path = format!("{MEMORY}/recall/batch");
        let before = server.post(&path, cheap.clone()).await.ok();
        let refusal = server.post(&path, costly).await;
        assert!(refusal.text().contains("was stopped at the limit"), "{settings}: {}", refusal.status);
        refusal.problem(413, "too_much_work");
        assert_eq!(server.post(&path, cheap).await.ok(), before);
    }
}

#[tokio::test]
async fn a_write_that_is_stopped_changes_nothing() {
    // Far past its capacity, a Kosko network takes many steps to settle on each pair that is tested.
    let pair = |seed| json!({"x": pattern(256, seed), "y": pattern(256, 9999 + seed)});
    let settings = json!({"model": "kosko", "x": 256, "y": 256});
    let server = holding(&["--max-work", "150000000"], settings, (0..3).map(pair).collect()).await;
    let before = server.get(&format!("{MEMORY}/snapshot")).await.body;
    let refusal =
        server.post(&format!("{MEMORY}/train"), json!({"pairs": (3..250).map(pair).collect::<Value>()})).await;
    assert!(refusal.problem(413, "too_much_work")["detail"].as_str().unwrap().contains("was stopped"));
    assert!(server.get(&format!("{MEMORY}/snapshot")).await.body == before);
}

#[tokio::test]
async fn endless_reads_hold_up_no_write_and_end_when_their_clients_leave() {
    let server = taught(&["--max-work", &u64::MAX.to_string()]).await;
    let body = json!({"flips": vec![1; 1000], "repeats": 1_000_000}).to_string();
    let mut clients = Vec::new();
    for _ in 0..std::thread::available_parallelism().unwrap().get() {
        clients.push(send_raw(&server, head(&format!("POST {SHAPES}/evaluate"), body.len() as u64) + &body).await);
    }
    until_metric(&server, "recency_queue_depth", |depth| {
        depth as usize == std::thread::available_parallelism().unwrap().get()
    })
    .await;

    // A write to the memory that is being read, and one that is too much for an async thread.
    assert_eq!(server.post(TRAIN, pairs()).await.ok()["revision"], 2);
    server.put(MEMORY, json!({"x": 2500, "y": 2500})).await.ok();
    let pair = json!({"pairs": [{"x": pattern(2500, 1), "y": pattern(2500, 2)}]});
    assert_eq!(server.post(&format!("{MEMORY}/train"), pair).await.ok()["pairs"][0]["learned"], true);

    drop(clients);
    until_metric(&server, "recency_queue_depth", |depth| depth == 0.0).await;
}

#[tokio::test]
async fn weights_that_leave_no_room_for_an_item_are_refused() {
    let server = Server::start().await;
    for units in [8192, 8193] {
        let refusal = server.put(MEMORY, json!({"x": units, "y": units})).await.problem(413, "too_large");
        let detail = refusal["detail"].as_str().unwrap();
        assert!(detail.contains("--max-memory-bytes") && detail.contains("modern"), "{detail}");
    }

    let server = Server::with(&["--max-memory-bytes", "2MiB"]).await;
    assert_eq!(server.put(MEMORY, json!({"x": 512, "y": 512})).await.status, 413);
    server.put(MEMORY, json!({"x": 510, "y": 510})).await.ok();
    server
        .post(&format!("{MEMORY}/train"), json!({"pairs": [{"x": pattern(510, 1), "y": pattern(510, 2)}]}))
        .await
        .ok();
}

#[tokio::test]
async fn a_memory_that_is_filled_to_its_limit_exports_and_imports() {
    let server = Server::with(&["--max-memory-bytes", "200kB", "--max-body-bytes", "40kB"]).await;
    let text = |number: usize| json!(format!("{number}{}", "\u{1}".repeat(3000)));
    let bits = |number: usize| json!({"on": [number]});
    for (name, layer, value) in [
        ("text", json!({"kind": "text"}), text as fn(usize) -> Value),
        ("bits", json!({"kind": "binary", "size": 16_384}), bits),
    ] {
        let path = format!("/v1/memories/{name}");
        server.put(&path, json!({"model": "modern", "x": layer})).await.ok();
        let mut count = 0;
        while server.post(&format!("{path}/train"), json!({"pairs": [{"x": value(count)}]})).await.status == 200 {
            count += 1;
        }
        let snapshot = server.get(&format!("{path}/snapshot")).await.body;
        let upload = server.request(reqwest::Method::PUT, &format!("{path}-copy/snapshot")).body(snapshot);
        assert!(count > 5);
        assert_eq!(crate::support::Reply::of(upload).await.ok()["items"], count);
    }
}

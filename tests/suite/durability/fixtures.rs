//! A store and snapshots of each format, with every model and layer kind, give the answers that they
//! gave when `tests/fixtures/record.py` wrote them.

use std::path::PathBuf;

use reqwest::Method;

use super::*;
use crate::stores;
use crate::support::{Reply, Server};

const FORMATS: [u32; 2] = [1, 2];

pub fn fixture(format: u32, name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), &format!("tests/fixtures/format-{format}"), name].iter().collect()
}

/// Each memory's name and answers.
fn recorded(format: u32) -> Vec<(String, Value)> {
    let lines = std::fs::read_to_string(fixture(format, "answers.jsonl")).unwrap();
    let answers = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let recorded: Vec<_> = answers.map(|answers| (answers["info"]["name"].as_str().unwrap().into(), answers)).collect();
    assert_eq!(recorded.len(), if format == 1 { 14 } else { 15 });
    recorded
}

async fn assert_answers(server: &Server, path: &str, answers: &Value) {
    assert_close(&server.get(path).await.ok(), &answers["info"]);
    assert_close(&server.get(&format!("{path}/items")).await.ok(), &answers["items"]);
    assert_close(&server.post(&format!("{path}/recall"), answers["cue"].clone()).await.ok(), &answers["recalled"]);
    server
        .post(&format!("{path}/train"), json!({"pairs": [answers["items"]["items"][0].as_object().map(as_pair)]}))
        .await
        .ok();
}

fn as_pair(item: &serde_json::Map<String, Value>) -> Value {
    item.iter().filter(|(field, _)| *field != "retention").map(|(field, value)| (field, value.clone())).collect()
}

/// The recorded store, with keys that are young enough to count.
pub fn recorded_store(format: u32) -> TestStore {
    let store = stores::sqlite();
    std::fs::copy(fixture(format, "store.sqlite"), store.path()).unwrap();
    store.sql("UPDATE recency_receipts SET written_at = 1000 * unixepoch()");
    store
}

/// Checks every memory and key of the recorded store, and writes to each memory.
pub async fn assert_opens_whole(store: &TestStore, format: u32) {
    let server = Server::on(store.url(), &[]).await;
    for (name, answers) in recorded(format) {
        let path = format!("/v1/memories/{name}");
        let repeat = server.request(Method::POST, &format!("{path}/train")).header("Idempotency-Key", "last");
        let repeated = Reply::of(repeat.body(answers["last_write"].as_str().unwrap().to_owned())).await;
        assert_close(&repeated.ok(), &answers["trained"]);
        assert_answers(&server, &path, &answers).await;
    }
}

#[tokio::test]
async fn the_store_opens_with_its_memories_and_keys() {
    for format in FORMATS {
        let (file, other) = (recorded_store(format), stores::fresh());
        recency::registry::migrate(file.url(), other.url()).await.unwrap();
        for store in [file, other] {
            assert_opens_whole(&store, format).await;
        }
    }
}

#[tokio::test]
async fn the_snapshots_import() {
    for format in FORMATS {
        let server = Server::start().await;
        for (name, answers) in recorded(format) {
            let path = format!("/v1/memories/{name}");
            let snapshot = std::fs::read(fixture(format, &format!("{name}.safetensors"))).unwrap();
            Reply::of(server.request(Method::PUT, &format!("{path}/snapshot")).body(snapshot)).await.ok();
            assert_answers(&server, &path, &answers).await;
        }
    }
}

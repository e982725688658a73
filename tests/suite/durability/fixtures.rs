//! A store and snapshots of format 1, with every model and layer kind, give the answers that they
//! gave when `tests/fixtures/record.py` wrote them.

use std::path::PathBuf;

use reqwest::Method;

use super::*;
use crate::stores;
use crate::support::{Reply, Server};

pub fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/fixtures/format-1", name].iter().collect()
}

/// Each memory's name and answers.
fn recorded() -> Vec<(String, Value)> {
    let lines = std::fs::read_to_string(fixture("answers.jsonl")).unwrap();
    let answers = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let recorded: Vec<_> = answers.map(|answers| (answers["info"]["name"].as_str().unwrap().into(), answers)).collect();
    assert_eq!(recorded.len(), 14);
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

#[tokio::test]
async fn the_store_opens_with_its_memories_and_keys() {
    let (file, other) = (stores::sqlite(), stores::fresh());
    std::fs::copy(fixture("store.sqlite"), file.path()).unwrap();
    file.sql("UPDATE recency_receipts SET written_at = 1000 * unixepoch()");
    recency::store::migrate(file.url(), other.url()).await.unwrap();
    for store in [file, other] {
        let server = Server::on(store.url(), &[]).await;
        for (name, answers) in recorded() {
            let path = format!("/v1/memories/{name}");
            let repeat = server.request(Method::POST, &format!("{path}/train")).header("Idempotency-Key", "last");
            let repeated = Reply::of(repeat.body(answers["last_write"].as_str().unwrap().to_owned())).await;
            assert_close(&repeated.ok(), &answers["trained"]);
            assert_answers(&server, &path, &answers).await;
        }
    }
}

#[tokio::test]
async fn the_snapshots_import() {
    let server = Server::start().await;
    for (name, answers) in recorded() {
        let path = format!("/v1/memories/{name}");
        let snapshot = std::fs::read(fixture(&format!("{name}.safetensors"))).unwrap();
        Reply::of(server.request(Method::PUT, &format!("{path}/snapshot")).body(snapshot)).await.ok();
        assert_answers(&server, &path, &answers).await;
    }
}

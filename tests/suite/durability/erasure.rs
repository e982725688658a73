//! What is forgotten or deleted leaves the bytes of a SQLite store.

use std::process::Command;

use super::*;
use crate::stores;
use crate::support::eventually;

/// Searches from another process: closing the file in this one would drop SQLite's locks.
fn holds(store: &TestStore, text: &str) -> bool {
    let status = Command::new("grep").args(["-qF", text]).args(store.files()).status().unwrap();
    assert!(matches!(status.code(), Some(0 | 1)));
    status.success()
}

#[tokio::test]
async fn a_forgotten_item_leaves_no_cue_payload_or_id() {
    let store = stores::sqlite();
    let registry = open(&store).await;
    registry.create(Some("m"), &parse(&json!({"x": {"kind": "text", "size": 64}})), None).await.unwrap();
    let request =
        json!({"pairs": [{"id": "secret-id", "x": "secret-cue", "payload": "secret-payload"}, {"x": "kept-cue"}]});
    let train = async || registry.train("m", parse(&request), key("k", "train")).await.unwrap();
    train().await;
    assert!(["secret-id", "secret-cue", "secret-payload"].iter().all(|text| holds(&store, text)));

    registry.forget("m", "secret-id", key("f", "forget")).await.unwrap();
    assert!(!holds(&store, "secret"));
    assert!(holds(&store, "kept-cue"));
    assert!(train().await.replayed, "a late repeat must not bring the item back");

    registry.reset("m", None).await.unwrap();
    assert!(!holds(&store, "kept-cue"));
}

/// Interleaved short records make SQLite move rows between pages, which leaves stale copies
/// that `secure_delete` alone does not wipe.
#[tokio::test]
async fn deleted_memories_leave_nothing_among_their_neighbours() {
    let store = stores::sqlite();
    let registry = open(&store).await;
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut live = Vec::new();
    for n in 0..120 {
        create(&registry, &format!("m{n}")).await;
        live.push(n);
        for _ in 0..10 {
            let n = live[random.random_range(0..live.len())];
            let payload = format!("<{n}>").repeat(random.random_range(1..200));
            let request = json!({"pairs": [{"x": pattern(64, random.random()), "payload": payload}]});
            registry.train(&format!("m{n}"), parse(&request), None).await.unwrap();
        }
        if live.len() > 20 {
            let n = live.swap_remove(random.random_range(0..live.len()));
            registry.delete(&format!("m{n}"), None).await.unwrap();
            assert!(!holds(&store, &format!("<{n}><{n}>")), "m{n} left a trace");
        }
    }
    assert!(holds(&store, &format!("<{0}><{0}>", live[0])));
}

#[tokio::test]
async fn an_erasure_that_a_reader_held_up_is_finished_later() {
    use sqlx::Connection;
    let store = stores::sqlite();
    let registry = open(&store).await;
    create(&registry, "m").await;
    let request = json!({"pairs": [{"x": pattern(64, 0), "payload": "secret"}]});
    registry.train("m", parse(&request), None).await.unwrap();
    let mut reader = sqlx::AnyConnection::connect(&format!("sqlite:{}", store.url())).await.unwrap();
    sqlx::raw_sql("BEGIN; SELECT * FROM recency_format").execute(&mut reader).await.unwrap();

    registry.delete("m", None).await.unwrap();
    assert!(holds(&store, "secret"));
    reader.close().await.unwrap();
    eventually("the erasure", async || (!holds(&store, "secret")).then_some(())).await;
}

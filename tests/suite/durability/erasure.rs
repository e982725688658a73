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
    for model in ["bhm", "modern"] {
        let store = stores::sqlite();
        let registry = open(&store).await;
        let settings = json!({"model": model, "x": {"kind": "text", "size": 64}});
        registry.create(Some("m"), &parse(&settings), None).await.unwrap();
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
}

/// A pair whose id, payload, bits and numbers each spell a word of seven letters in the store.
fn spelling(word: &str) -> Value {
    let bytes = format!("{word}?").into_bytes();
    let bits: Vec<_> = bytes.iter().flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1)).collect();
    json!({"id": word, "payload": word, "x": bits, "y": [f64::from_le_bytes(bytes.try_into().unwrap())]})
}

#[tokio::test]
async fn blanking_also_takes_the_rows_and_the_items_that_were_replaced_or_faded() {
    for restarts in [false, true] {
        let store = stores::sqlite();
        let mut registry = open(&store).await;
        let settings =
            json!({"model": "modern", "x": {"kind": "binary", "size": 64}, "y": {"kind": "real", "size": 1}});
        let mut memory = Memory::new(&parse(&settings), Limits::default()).unwrap();
        memory.train(&parse(&json!({"pairs": [spelling("faded-1")]}))).unwrap();
        registry.import("m", memory.snapshot().to_vec().into(), None).await.unwrap();
        let mut heir = spelling("heir--4");
        heir["id"] = json!("stale-2");
        for request in [json!({"pairs": [spelling("stale-2"), spelling("kept--3")]}), json!({"pairs": [heir]})] {
            registry.decay("m", parse(&json!({"trials": 3, "beta": 0.5})), None).await.unwrap();
            registry.train("m", parse(&request), None).await.unwrap();
        }
        if restarts {
            registry.close().await;
            registry = open(&store).await;
        }
        for word in ["faded-1", "stale-2", "kept--3"] {
            assert!(times_stored(&store, "m", word).await >= 4);
        }

        registry.forget("m", "stale-2", None).await.unwrap();
        assert!(["faded-1", "stale-2", "heir--4"].iter().all(|word| !holds(&store, word)));
        assert_eq!((times_stored(&store, "m", "kept--3").await, snapshots(&store)), (4, vec![1]));
        registry.close().await;
        assert_eq!(state(&open(&store).await, "m").await.unwrap(), (6, 1));
    }
}

/// Interleaved short records make SQLite move rows between pages, which leaves stale copies
/// that `secure_delete` alone does not wipe.
#[tokio::test]
async fn deleted_memories_and_items_leave_nothing_among_their_neighbours() {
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
        let forgetting = format!("m{}", live[random.random_range(0..live.len())]);
        let request = json!({"pairs": [{"id": "f", "x": pattern(64, random.random()), "payload": "forgotten"}]});
        registry.train(&forgetting, parse(&request), None).await.unwrap();
        teach(&registry, &forgetting, n).await;
        registry.forget(&forgetting, "f", None).await.unwrap();
        assert!(!holds(&store, "forgotten"));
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
    let mut reader = store.connect().await;
    sqlx::raw_sql("BEGIN; SELECT * FROM recency_format").execute(&mut reader).await.unwrap();

    registry.delete("m", None).await.unwrap();
    assert!(holds(&store, "secret"));
    reader.close().await.unwrap();
    eventually("the erasure", async || (!holds(&store, "secret")).then_some(())).await;
}

//! What loading a memory may cost, in RAM and in time.

use tokio::time::timeout;

use super::scheduling::hold;
use super::*;
use crate::stores;
use crate::support::eventually;

/// Each of these has 16 MiB of weights once it is used.
async fn create_large(store: &TestStore, names: &[&str]) {
    let registry = open(store).await;
    for name in names {
        registry.create(Some(name), &parse(&json!({"model": "kosko", "x": 2048})), None).await.unwrap();
    }
    registry.close().await;
}

#[tokio::test]
async fn a_load_waits_for_the_room_that_memories_in_use_take() {
    let store = stores::fresh();
    create_large(&store, &["a", "b"]).await;
    let registry = Registry::open(Options { ram_budget: 24 << 20, ..options(&store) }).await.unwrap();
    create(&registry, "small").await;
    let (release, started, reader) = hold(&registry, "a");
    started.await.unwrap();

    let mut load = Box::pin(state(&registry, "b"));
    assert!(timeout(Duration::from_millis(400), &mut load).await.is_err());
    assert_eq!(teach(&registry, "small", 0).await, 1);
    drop(release);
    assert_eq!((reader.await.unwrap(), load.await.unwrap()), (0, (0, 0)));
    assert!(registry.stats().loaded_bytes <= 24 << 20);
}

#[tokio::test]
async fn memories_that_fit_together_stay_loaded_together() {
    let store = stores::fresh();
    create_large(&store, &["a", "b", "c"]).await;
    let registry = Registry::open(Options { ram_budget: 33 << 20, ..options(&store) }).await.unwrap();
    for (name, loaded) in [("a", 1), ("b", 2), ("c", 2), ("a", 2)] {
        state(&registry, name).await.unwrap();
        assert_eq!(registry.stats().loaded_memories, loaded);
    }
}

#[tokio::test]
async fn loads_that_only_fit_one_after_the_other_do_not_wait_for_each_other() {
    let store = stores::fresh();
    let registry = open(&store).await;
    let note = |n| json!({"x": {"on": [n]}, "payload": "a".repeat(60_000)});
    for name in ["a", "b"] {
        registry.create(Some(name), &parse(&json!({"model": "kosko", "x": 2200})), None).await.unwrap();
        registry.train(name, parse(&json!({"pairs": (0..150).map(note).collect::<Value>()})), None).await.unwrap();
    }
    registry.close().await;
    let registry = Registry::open(Options { ram_budget: 36 << 20, ..options(&store) }).await.unwrap();
    let (a, b) = tokio::join!(state(&registry, "a"), state(&registry, "b"));
    assert_eq!([a.unwrap(), b.unwrap()], [(1, 150); 2]);
}

#[tokio::test]
async fn a_load_outlives_its_client() {
    let store = stores::fresh();
    create_large(&store, &["a", "b"]).await;
    let registry = Registry::open(Options { ram_budget: 24 << 20, ..options(&store) }).await.unwrap();
    let (release, started, _reader) = hold(&registry, "a");
    started.await.unwrap();
    // The load shows that it is under way by evicting the memory in use.
    tokio::select! {
        _ = state(&registry, "b") => panic!("there is no room for it yet"),
        () = eventually("an eviction", async || (registry.stats().loaded_memories == 0).then_some(())) => {}
    }
    drop(release);
    eventually("the load to finish", async || (registry.stats().loaded_memories == 1).then_some(())).await;
}

#[tokio::test]
async fn changes_that_are_small_but_slow_to_replay_are_compacted() {
    const UNITS: usize = 1500;
    let store = stores::fresh();
    let registry = open(&store).await;
    registry.create(Some("m"), &parse(&json!({"x": UNITS, "y": UNITS, "beta": 0.999})), None).await.unwrap();
    let pair = json!({"pairs": [{"x": pattern(UNITS, 1), "y": pattern(UNITS, 2)}]});
    registry.train("m", parse(&pair), None).await.unwrap();
    for _ in 0..120 {
        registry.decay("m", parse(&json!({"trials": 1})), None).await.unwrap();
    }
    let expected = copy_of(&registry, "m").await.unwrap().snapshot().to_vec();
    registry.close().await;
    assert!(snapshots(&store).iter().any(|&revision| revision > 100), "{:?}", snapshots(&store));
    assert!(copy_of(&open(&store).await, "m").await.unwrap().snapshot().to_vec() == expected);
}

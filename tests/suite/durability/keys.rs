//! `Idempotency-Key`.

use futures_util::future::join_all;

use super::*;
use crate::stores;
use crate::support::eventually;

#[tokio::test]
async fn a_key_outlives_a_restart_and_refuses_another_request() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    let first = registry.train("m", lesson(0), key("k", "first")).await.unwrap();
    teach(&registry, "m", 1).await;
    registry.close().await;

    let registry = open(&store).await;
    let again = registry.train("m", lesson(0), key("k", "first")).await.unwrap();
    assert_eq!((first.replayed, again.replayed), (false, true));
    assert_eq!(json!(again.reply), json!(first.reply));
    assert!(matches!(registry.train("m", lesson(2), key("k", "other")).await, Err(Error::KeyReused)));
    assert_eq!(state(&registry, "m").await.unwrap(), (2, 2));
}

#[tokio::test]
async fn simultaneous_repeats_apply_once() {
    let store = stores::fresh();
    let replicas = open_two(options(&store)).await;
    let settings = parse(&json!({"model": "hopfield", "x": 64}));
    let created = join_all((0..8).map(|n| replicas[n % 2].create(None, &settings, key("c", "create")))).await;
    let names: Vec<_> = created.into_iter().map(|created| created.unwrap().reply.info.name).collect();
    assert!(names.iter().all(|name| *name == names[0]));
    assert_eq!(replicas[0].list(10, None).await.unwrap().memories.len(), 1);

    let name = &names[0];
    let trained = join_all((0..8).map(|n| replicas[n % 2].train(name, lesson(0), key("t", "train")))).await;
    assert!(trained.into_iter().all(|trained| trained.unwrap().reply.revision == 1));
    let forgotten = join_all((0..8).map(|n| replicas[n % 2].forget(name, "0", key("f", "forget")))).await;
    assert!(forgotten.into_iter().all(|forgotten| forgotten.unwrap().reply.revision == 2));
    let deleted = join_all((0..8).map(|n| replicas[n % 2].delete(name, key("d", "delete")))).await;
    assert_eq!(deleted.into_iter().filter(|deleted| !deleted.as_ref().unwrap().replayed).count(), 1);
}

#[tokio::test]
async fn keys_do_not_reach_into_the_next_memory_of_the_same_name() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    registry.train("m", lesson(0), key("t", "train")).await.unwrap();
    registry.delete("m", key("d", "delete")).await.unwrap();
    create(&registry, "m").await;

    assert!(registry.delete("m", key("d", "delete")).await.unwrap().replayed);
    assert!(!registry.train("m", lesson(0), key("t", "train")).await.unwrap().replayed);
    assert_eq!(state(&registry, "m").await.unwrap(), (1, 1));
}

#[tokio::test]
async fn a_consolidation_gives_its_first_reply_after_its_source_is_gone() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "source").await;
    create(&registry, "target").await;
    teach(&registry, "source", 0).await;
    let first = registry.consolidate("source", "target", key("k", "first")).await.unwrap();
    registry.delete("source", None).await.unwrap();

    let again = registry.consolidate("source", "target", key("k", "first")).await.unwrap();
    assert_eq!((again.replayed, again.reply), (true, first.reply));
    assert!(matches!(registry.consolidate("source", "target", key("k", "other")).await, Err(Error::KeyReused)));
    for target in ["target", "missing"] {
        let refusal = registry.consolidate("source", target, key("new", "first")).await;
        assert!(matches!(refusal, Err(Error::NotFound(name)) if name == "source"));
    }
}

#[tokio::test]
async fn a_create_and_an_import_give_their_first_replies_under_lower_limits() {
    let store = stores::fresh();
    let settings = parse(&json!({"x": 64}));
    let snapshot = Memory::new(&settings, Limits::default()).unwrap().snapshot().to_vec();
    for (limits, is_repeat) in [(Limits::default(), false), (Limits { units: 8, ..Limits::default() }, true)] {
        let registry = Registry::open(Options { limits, ..options(&store) }).await.unwrap();
        assert_eq!(registry.create(Some("a"), &settings, key("k", "a")).await.unwrap().replayed, is_repeat);
        assert_eq!(registry.import("b", snapshot.clone().into(), key("k", "b")).await.unwrap().replayed, is_repeat);
        registry.close().await;
    }
}

#[tokio::test]
async fn repeating_a_create_that_found_its_memory_does_not_bring_it_back() {
    let store = stores::fresh();
    let registry = open(&store).await;
    let settings = parse(&json!({"model": "hopfield", "x": 64}));
    create(&registry, "m").await;
    teach(&registry, "m", 0).await;
    let first = registry.create(Some("m"), &settings, key("k", "create")).await.unwrap();
    registry.close().await;
    let registry = open(&store).await;
    assert_eq!(state(&registry, "m").await.unwrap(), (1, 1));
    registry.delete("m", None).await.unwrap();

    let again = registry.create(Some("m"), &settings, key("k", "create")).await.unwrap();
    assert_eq!((again.replayed, json!(again.reply)), (true, json!(first.reply)));
    assert!(matches!(registry.info("m").await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_key_is_kept_for_a_day() {
    const HOUR_MS: i64 = 3_600_000;
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    let replayed = async |name| registry.train("m", lesson(0), key(name, "train")).await.unwrap().replayed;
    replayed("older").await;
    store.sql(&format!("UPDATE recency_receipts SET written_at = written_at - {}", 2 * HOUR_MS));
    replayed("younger").await;
    store.sql(&format!("UPDATE recency_receipts SET written_at = written_at - {}", 23 * HOUR_MS));

    eventually("the older key to go", async || {
        (store.sql("SELECT count(*) FROM recency_receipts") == [1]).then_some(())
    })
    .await;
    assert!(replayed("younger").await);
    assert!(!replayed("older").await);
}

#[tokio::test]
async fn a_kept_reply_that_was_altered_is_neither_given_nor_applied_again() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    registry.train("m", lesson(0), key("k", "train")).await.unwrap();
    let mut connection = store.connect().await;
    let select = sqlx::query_scalar("SELECT reply FROM recency_receipts");
    let mut reply: Vec<u8> = select.fetch_one(&mut connection).await.unwrap();
    // Under a bare stream cipher, this would turn the revision from 1 into 3.
    reply[r#"{"revision":"#.len()] ^= 2;
    sqlx::query("UPDATE recency_receipts SET reply = $1").bind(reply).execute(&mut connection).await.unwrap();

    let refusal = registry.train("m", lesson(0), key("k", "train")).await.unwrap_err();
    assert!(refusal.to_string().contains("its reply is damaged"), "{refusal}");
    assert_eq!(state(&registry, "m").await.unwrap(), (1, 1));
}

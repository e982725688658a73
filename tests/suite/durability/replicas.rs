//! Racing writers, reused names, compaction and expiry. On PostgreSQL they span two replicas.

use futures_util::future::join_all;

use super::*;
use crate::stores;
use crate::support::eventually;

#[tokio::test(flavor = "multi_thread")]
async fn racing_writers_each_get_a_revision_that_every_replica_sees() {
    let store = stores::fresh();
    let replicas = open_two(options(&store)).await;
    create(&replicas[0], "m").await;
    let writers = (0..8).map(|writer| {
        let replicas = replicas.clone();
        tokio::spawn(async move {
            let mut revisions = Vec::new();
            for n in 0..25 {
                let revision = teach(&replicas[writer % 2], "m", writer as u64 * 100 + n).await;
                assert!(state(&replicas[1 - writer % 2], "m").await.unwrap().0 >= revision);
                revisions.push(revision);
            }
            revisions
        })
    });
    let mut revisions: Vec<_> = join_all(writers).await.into_iter().flat_map(Result::unwrap).collect();
    revisions.sort_unstable();
    assert_eq!(revisions, Vec::from_iter(1..=200));
    assert_eq!(state(&replicas[0], "m").await.unwrap(), (200, 200));

    let loaded = copy_of(&replicas[1], "m").await.unwrap();
    join_all(replicas.iter().map(Registry::close)).await;
    assert!(store.sql("SELECT count(*) FROM recency_records")[0] < 50, "the log was compacted");
    assert_same(&copy_of(&open(&store).await, "m").await.unwrap(), &loaded);
}

#[tokio::test]
async fn a_reused_name_never_serves_the_old_contents() {
    let store = stores::fresh();
    let [one, other] = open_two(options(&store)).await;
    create(&one, "m").await;
    teach(&one, "m", 1).await;
    other.delete("m", None).await.unwrap();
    create(&other, "m").await;
    teach(&other, "m", 2).await;

    let seen = copy_of(&one, "m").await.unwrap();
    assert!(seen.item("1").is_err() && seen.item("2").is_ok());
    other.delete("m", None).await.unwrap();
    assert!(matches!(state(&one, "m").await, Err(Error::NotFound(_))));
}

#[tokio::test(flavor = "multi_thread")]
async fn writes_that_race_a_deletion_succeed_or_find_nothing() {
    let store = stores::fresh();
    let replicas = open_two(options(&store)).await;
    let writers = (0..4).map(|writer| {
        let registry = replicas[writer % 2].clone();
        tokio::spawn(async move {
            for n in 0..60 {
                match registry.train("m", lesson(writer as u64 * 100 + n), None).await {
                    Ok(_) | Err(Error::NotFound(_)) => {}
                    Err(error) => panic!("{error}"),
                }
                match state(&registry, "m").await {
                    Ok((revision, items)) => assert_eq!(revision, items as u64),
                    Err(error) => assert!(matches!(error, Error::NotFound(_)), "{error}"),
                }
            }
        })
    });
    let writers: Vec<_> = writers.collect();
    while !writers.iter().all(|writer| writer.is_finished()) {
        create(&replicas[0], "m").await;
        teach(&replicas[0], "m", 1000).await;
        replicas[1].delete("m", None).await.unwrap();
    }
    join_all(writers).await.into_iter().for_each(Result::unwrap);
    assert_eq!(store.sql("SELECT count(*) FROM recency_records"), [0]);
}

#[tokio::test]
async fn a_memory_expires_after_its_last_write() {
    let store = stores::fresh();
    let [one, other] = open_two(options(&store)).await;
    let living = |seconds: u64| parse(&json!({"model": "hopfield", "x": 64, "ttl_seconds": seconds}));
    one.create(Some("long"), &living(3600), None).await.unwrap();
    let deadline = || store.sql("SELECT expires_at FROM recency_catalogue WHERE name = 'long'")[0];
    let first = deadline();
    one.create(Some("short"), &living(1), None).await.unwrap();

    eventually("the expiry", async || matches!(state(&other, "short").await, Err(Error::NotFound(_))).then_some(()))
        .await;
    assert!(matches!(one.info("short").await, Err(Error::NotFound(_))));
    assert!(matches!(one.train("short", lesson(0), None).await, Err(Error::NotFound(_))));
    assert_eq!(one.list(10, None).await.unwrap().memories.len(), 1);
    eventually("its records to go", async || {
        (store.sql("SELECT count(DISTINCT uid) FROM recency_records") == [1]).then_some(())
    })
    .await;
    create(&one, "short").await;

    state(&other, "long").await.unwrap();
    assert_eq!(deadline(), first, "a read is not a write");
    teach(&other, "long", 0).await;
    assert!(deadline() >= first + 1000);
}

#[tokio::test]
async fn pages_follow_the_bytes_of_the_names() {
    let store = stores::fresh();
    let registry = open(&store).await;
    for name in ["b", "a_", "B", "a-z", "0"] {
        create(&registry, name).await;
    }
    let (mut pages, mut after) = (Vec::new(), None);
    loop {
        let page = registry.list(2, after.as_deref()).await.unwrap();
        pages.push(page.memories.into_iter().map(|info| info.name).collect::<Vec<_>>().join(" "));
        after = page.next;
        if after.is_none() {
            break;
        }
    }
    assert_eq!(pages, ["0 B", "a-z a_", "b"]);
}

//! A database that is put back to an earlier state, and then gives its revision numbers out again.

use super::pausing::open_pausing;
use super::*;
use crate::stores;

fn save(store: &TestStore, copy: &str) {
    for table in ["catalogue", "records"] {
        store.sql(&format!("CREATE TABLE {copy}_{table} AS SELECT * FROM recency_{table}"));
    }
}

fn put_back(store: &TestStore, copy: &str) {
    let refill =
        |table| format!("DELETE FROM recency_{table}; INSERT INTO recency_{table} SELECT * FROM {copy}_{table};");
    store.sql(&format!("BEGIN; {} {} COMMIT", refill("catalogue"), refill("records")));
}

/// Leaves the store with item 0. The saved copy `other` has gone on from there with the items from 100 to `end`.
async fn fork(store: &TestStore, end: u64) {
    let registry = open(store).await;
    create(&registry, "m").await;
    teach(&registry, "m", 0).await;
    save(store, "fork");
    for n in 100..end {
        teach(&registry, "m", n).await;
    }
    registry.close().await;
    save(store, "other");
    put_back(store, "fork");
}

async fn items(registry: &Registry) -> Vec<u64> {
    let items = copy_of(registry, "m").await.unwrap().items(1000, None).unwrap().items;
    items.iter().rev().map(|item| item.id.parse().unwrap()).collect()
}

#[tokio::test]
async fn a_copy_with_lost_writes_is_neither_served_nor_extended() {
    // The other history ends before, at and after the copy's revision.
    for (end, reads_first) in (100..104).flat_map(|end| [(end, false), (end, true)]) {
        let store = stores::fresh();
        fork(&store, end).await;
        let registry = open(&store).await;
        teach(&registry, "m", 1).await;
        teach(&registry, "m", 2).await;
        put_back(&store, "other");

        let mut expected: Vec<_> = [0].into_iter().chain(100..end).collect();
        // The one server of a SQLite store asks it only to write.
        if reads_first && store.is_shared() {
            assert_eq!(items(&registry).await, expected);
        }
        expected.push(3);
        assert_eq!(teach(&registry, "m", 3).await, expected.len() as u64);
        assert_eq!(items(&registry).await, expected);
        registry.close().await;
        assert_eq!(items(&open(&store).await).await, expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_copy_with_lost_writes_is_not_compacted_into_the_store() {
    let store = stores::fresh();
    fork(&store, 105).await;
    let (registry, pause) = open_pausing(&store).await;
    pause.before_compaction(&registry, async { put_back(&store, "other") }).await;
    registry.close().await;
    assert_eq!(items(&open(&store).await).await, [0, 100, 101, 102, 103, 104]);
}

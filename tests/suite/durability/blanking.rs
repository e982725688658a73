//! Forgetting by blanking earlier records, and when it gives way to a whole snapshot.

use futures_util::future::join_all;

use super::pausing::open_pausing;
use super::*;
use crate::stores;

/// Teaches items whose payloads are `<number>` and then this many more bytes.
async fn teach_long(registry: &Registry, numbers: std::ops::Range<u64>, bytes: usize) {
    let pair = |n| json!({"id": format!("{n}"), "x": pattern(64, n), "payload": format!("<{n}>") + &"p".repeat(bytes)});
    registry.train("m", parse(&json!({"pairs": numbers.map(pair).collect::<Value>()})), None).await.unwrap();
}

#[tokio::test]
async fn blanks_cross_chunks_are_not_exported_and_do_not_pile_up() {
    let store = stores::fresh();
    let mut registry = open(&store).await;
    create(&registry, "m").await;
    teach_long(&registry, 0..40, 60_000).await;
    let mut expected = copy_of(&registry, "m").await.unwrap();
    for n in 0..38 {
        registry.forget("m", &n.to_string(), None).await.unwrap();
        expected.forget(&n.to_string()).unwrap();
        // Loading must count the blanks again.
        registry.close().await;
        registry = open(&store).await;
        let exported = registry.read("m", (), |_, _| 0, |memory, ()| Ok(memory.snapshot().to_vec())).await.unwrap();
        assert!(exported == expected.snapshot().to_vec());
        assert_eq!(times_stored(&store, "m", &format!("<{n}>")).await, 0);
        assert_eq!(snapshots(&store) == [1], n < 19, "the first snapshot stays until half of it is blank");
        let stored = store.sql("SELECT size FROM recency_records WHERE start = 0").iter().sum::<i64>() as usize;
        assert!(stored <= 2 * exported.len() + (128 << 10));
    }
}

#[tokio::test]
async fn a_file_with_blanks_is_not_imported() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    teach_long(&registry, 0..4, 50_000).await;
    registry.forget("m", "1", None).await.unwrap();
    let select = sqlx::query_scalar("SELECT bytes FROM recency_records WHERE whole = 1");
    let file: Vec<u8> = select.fetch_one(&mut store.connect().await).await.unwrap();
    assert_eq!(Memory::restore(&file, Limits::default()).unwrap().len(), 3);
    assert!(registry.import("copy", file.into(), None).await.unwrap_err().to_string().contains("item 1"));
}

#[tokio::test]
async fn a_damaged_chunk_is_not_given_a_new_checksum() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    teach_long(&registry, 0..3, 10).await;
    store.sql("UPDATE recency_records SET bytes = substr(bytes, 2) WHERE revision = 1");
    registry.forget("m", "1", None).await.unwrap();
    registry.close().await;
    assert_eq!((state(&open(&store).await, "m").await.unwrap(), snapshots(&store)), ((2, 2), vec![2]));
}

#[tokio::test]
async fn records_of_format_1_are_replaced_and_not_blanked() {
    let store = fixtures::recorded_store(1);
    let registry = open(&store).await;
    let records = "SELECT whole FROM recency_records
                   WHERE uid = (SELECT uid FROM recency_catalogue WHERE name = 'kosko') ORDER BY revision";
    // The first item is in a record of format 2, but an older change names the id that it replaced.
    let pair = json!({"id": "1", "x": pattern(35, 0), "y": {"on": [0]}});
    registry.train("kosko", parse(&json!({"pairs": [pair]})), None).await.unwrap();
    for (id, expected) in [("1", vec![1]), ("2", vec![1, 0])] {
        registry.forget("kosko", id, None).await.unwrap();
        assert_eq!(store.sql(records), expected);
    }
}

/// One replica's compaction at revision 4 comes before or after another replica forgets the item of that revision.
#[tokio::test(flavor = "multi_thread")]
async fn a_forget_and_another_replicas_compaction_erase_in_either_order() {
    for forgets_first in [true, false] {
        let store = stores::fresh();
        if !store.is_shared() {
            return;
        }
        let ((one, pause), other) = (open_pausing(&store).await, open(&store).await);
        create(&one, "m").await;
        let forget = async || drop(other.forget("m", "1005", None).await.unwrap());
        let meanwhile = async {
            // The other replica blanks only if it does not find the log long, as after a compaction that failed.
            store.sql("ALTER TABLE recency_records ADD CONSTRAINT no_snapshot CHECK (whole = 0) NOT VALID");
            teach(&other, "m", 0).await;
            teach(&other, "m", 1).await;
            store.sql("ALTER TABLE recency_records DROP CONSTRAINT no_snapshot");
            if forgets_first {
                forget().await;
            }
        };
        pause.before_compaction(&one, meanwhile).await;
        one.close().await;
        if !forgets_first {
            assert_eq!(snapshots(&store), [4]);
            forget().await;
        }
        assert_eq!(snapshots(&store), [if forgets_first { 1 } else { 7 }]);
        assert_eq!(times_stored(&store, "m", r#""1005""#).await, 0);
        assert_eq!(state(&open(&store).await, "m").await.unwrap(), (7, 7));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_forgets_and_compactions_leave_only_the_live_items() {
    let store = stores::fresh();
    let replicas = open_two(options(&store)).await;
    create(&replicas[0], "m").await;
    let writers = (0..4).map(|writer| {
        let (store, replicas) = (&store, &replicas);
        async move {
            for n in (writer * 100..).step_by(2).take(20) {
                teach_long(&replicas[writer as usize % 2], n..n + 2, 3000).await;
                replicas[writer as usize / 2].forget("m", &n.to_string(), None).await.unwrap();
                assert_eq!(times_stored(store, "m", &format!("<{n}>")).await, 0);
            }
        }
    });
    join_all(writers).await;
    let loaded = copy_of(&replicas[1], "m").await.unwrap();
    join_all(replicas.iter().map(Registry::close)).await;
    assert_eq!((loaded.len(), times_stored(&store, "m", ">p").await), (80, 80));
    assert_same(&copy_of(&open(&store).await, "m").await.unwrap(), &loaded);
}

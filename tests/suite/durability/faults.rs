//! Failing stores, full disks, damaged records and clients that leave.

use super::*;
use crate::stores;

#[tokio::test]
async fn a_failing_store_refuses_writes_whole_and_recovers() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    teach(&registry, "m", 0).await;

    // The memory's row can still be updated, so the write fails halfway.
    store.sql("ALTER TABLE recency_records RENAME TO away");
    let refused = registry.train("m", lesson(1), key("k", "train")).await;
    assert!(matches!(refused, Err(Error::Unavailable(_))), "{refused:?}");
    assert!(matches!(registry.delete("m", None).await, Err(Error::Unavailable(_))));
    assert_eq!(registry.info("m").await.unwrap().revision, 1);

    store.sql("ALTER TABLE away RENAME TO recency_records");
    assert_eq!(state(&registry, "m").await.unwrap(), (1, 1));
    assert!(!registry.train("m", lesson(1), key("k", "train")).await.unwrap().replayed);
    assert_eq!(state(&registry, "m").await.unwrap(), (2, 2));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_refuses_writes_serves_reads_and_recovers() {
    use crate::support::{Server, serve};
    use std::process::Command;

    let store = stores::sqlite();
    let plain = serve(store.url(), &[]);
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -S -f 1000; exec \"$@\"", "sh"]);
    limited.arg(plain.get_program()).args(plain.get_args());
    let mut server = Server::spawn(limited).await;
    server.put("/v1/memories/m", json!({"model": "hopfield", "x": 64})).await.ok();
    let train = async |n| server.post("/v1/memories/m/train", json!({"pairs": pairs(64, [n])})).await;

    let mut written = 0;
    let refusal = loop {
        match train(written).await {
            reply if reply.status == 200 && written < 1000 => written += 1,
            reply => break reply,
        }
    };
    assert_eq!(refusal.status, 503);
    assert!(refusal.headers.contains_key("retry-after"));
    let recalled = server.post("/v1/memories/m/recall", json!({"x": pattern(64, 0)})).await;
    assert_eq!(recalled.status, 200);
    assert_eq!(server.get("/v1/memories/m/items?limit=1").await.ok()["items"][0]["id"], (written - 1).to_string());

    let freed = Command::new("prlimit").args(["--fsize=unlimited", "--pid", &server.pid().to_string()]).status();
    assert!(freed.unwrap().success());
    assert_eq!(train(written).await.ok()["revision"], written + 1);
    server.restart().await;
    assert_eq!(server.get("/v1/memories/m/items?limit=1").await.ok()["items"][0]["id"], written.to_string());
}

#[tokio::test]
async fn damage_is_named_and_stays_within_its_memory() {
    let its_records = "uid = (SELECT uid FROM recency_catalogue WHERE name = 'hurt')";
    for (damage, named) in [
        ("UPDATE recency_records SET bytes = substr(bytes, 2) WHERE revision = 2", "revision 2 fails its checksum"),
        ("UPDATE recency_records SET revision = 9 WHERE revision = 3", "revision 9 fails its checksum"),
        ("DELETE FROM recency_records WHERE revision = 2", "revision 2 is missing"),
        ("DELETE FROM recency_records WHERE revision = 3", "revision 3 is missing"),
        ("UPDATE recency_records SET token = 0 WHERE revision = 3", "revision 3 is missing"),
        ("DELETE FROM recency_records WHERE revision = 0", "snapshot is missing"),
    ] {
        let store = stores::fresh();
        let registry = open(&store).await;
        for name in ["hurt", "sound"] {
            create(&registry, name).await;
            for n in 0..3 {
                teach(&registry, name, n).await;
            }
        }
        registry.close().await;
        store.sql(&format!("{damage} AND {its_records}"));

        let registry = open(&store).await;
        let error = state(&registry, "hurt").await.unwrap_err();
        assert!(
            matches!(&error, Error::Damaged { name, detail } if name == "hurt" && detail.contains(named)),
            "{error}"
        );
        assert!(matches!(registry.train("hurt", lesson(4), None).await, Err(Error::Damaged { .. })));
        assert_eq!(teach(&registry, "sound", 4).await, 4);
        assert_eq!(registry.list(10, None).await.unwrap().memories.len(), 2);
        registry.ready().await.unwrap();
        registry.delete("hurt", None).await.unwrap();
        create(&registry, "hurt").await;
    }
}

#[tokio::test]
async fn a_damaged_catalogue_entry_misleads_nobody_and_can_be_deleted() {
    let store = stores::fresh();
    let registry = open(&store).await;
    for name in ["hurt", "sound"] {
        create(&registry, name).await;
        teach(&registry, name, 0).await;
    }
    store.sql("UPDATE recency_catalogue SET checksum = 0, revision = 0 WHERE name = 'hurt'");
    assert!(matches!(registry.info("hurt").await, Err(Error::Damaged { .. })));
    assert!(registry.train("hurt", lesson(1), None).await.unwrap_err().to_string().contains("hurt"));
    assert_eq!(registry.list(10, None).await.unwrap().memories[0].name, "sound");
    registry.delete("hurt", None).await.unwrap();
}

#[tokio::test]
async fn blank_weights_take_no_room() {
    let store = stores::fresh();
    let registry = open(&store).await;
    registry.create(Some("m"), &parse(&json!({"x": 1000, "y": 1000})), None).await.unwrap();
    let snapshot = copy_of(&registry, "m").await.unwrap().snapshot().to_vec();
    registry.close().await;
    assert!(store.sql("SELECT sum(length(bytes)) FROM recency_records")[0] < snapshot.len() as i64 / 20);
    assert!(copy_of(&open(&store).await, "m").await.unwrap().snapshot().to_vec() == snapshot);
}

#[tokio::test]
async fn a_large_record_is_chunked_and_a_lost_chunk_is_noticed() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    let pairs: Vec<_> =
        (0..20).map(|n| json!({"x": pattern(64, n), "payload": n.to_string().repeat(30_000)})).collect();
    registry.train("m", parse(&json!({"pairs": pairs})), None).await.unwrap();
    let expected = copy_of(&registry, "m").await.unwrap();
    registry.close().await;

    let registry = open(&store).await;
    assert_same(&copy_of(&registry, "m").await.unwrap(), &expected);
    registry.close().await;
    let starts = store.sql("SELECT start FROM recency_records WHERE start > 0 ORDER BY start");
    assert!(starts.len() >= 3);
    store.sql(&format!("DELETE FROM recency_records WHERE start = {}", starts[1]));
    assert!(matches!(state(&open(&store).await, "m").await, Err(Error::Damaged { .. })));
}

#[tokio::test]
async fn a_write_whose_client_leaves_is_whole_or_absent() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    // Each write is abandoned one poll later than the last, until one finishes.
    for polls in 1.. {
        let mut write = Box::pin(registry.train("m", lesson(polls), key(&polls.to_string(), "train")));
        let mut left = polls;
        let finished = std::future::poll_fn(|context| {
            left -= 1;
            match write.as_mut().poll(context) {
                std::task::Poll::Pending if left > 0 => std::task::Poll::Pending,
                state => std::task::Poll::Ready(state.is_ready()),
            }
        })
        .await;
        drop(write);
        let repeated = registry.train("m", lesson(polls), key(&polls.to_string(), "train")).await.unwrap();
        assert_eq!(repeated.reply.revision, polls);
        if finished && polls > 5 {
            break;
        }
    }
    let loaded = copy_of(&registry, "m").await.unwrap();
    registry.close().await;
    assert_same(&copy_of(&open(&store).await, "m").await.unwrap(), &loaded);
}

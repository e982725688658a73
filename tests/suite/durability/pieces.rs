//! Writes that are too large for one of SQLite's transactions.

use super::copies::run;
use super::*;
use crate::stores;
use crate::support::eventually;

/// About 18 MB of notes, each of which repeats `word`.
fn notes(word: &str, first: usize) -> TrainRequest {
    let note = |n: usize| json!({"id": n.to_string(), "x": n.to_string(), "payload": word.repeat(60_000 / word.len())});
    parse(&json!({"pairs": (first..first + 300).map(note).collect::<Value>()}))
}

async fn open_with_notes(store: &TestStore) -> Registry {
    let registry = open(store).await;
    registry.create(Some("m"), &parse(&json!({"model": "modern", "x": {"kind": "text"}})), None).await.unwrap();
    registry.train("m", notes("former", 0), None).await.unwrap();
    until_finished(store).await;
    registry
}

async fn until_finished(store: &TestStore) {
    eventually("the leftovers to go", async || store.sql("SELECT 1 FROM recency_unfinished").is_empty().then_some(()))
        .await;
}

fn is_in_files(store: &TestStore, word: &str) -> bool {
    let holds = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(&word.repeat(3));
    store.files().into_iter().any(holds)
}

fn refuse(store: &TestStore, name: &str, statement: &str) {
    store.sql(&format!("CREATE TRIGGER {name} BEFORE {statement} BEGIN SELECT RAISE(ABORT, 'on purpose'); END"));
}

async fn first_note(registry: &Registry) -> String {
    copy_of(registry, "m").await.unwrap().item("0").unwrap().payload.unwrap().get()[1..7].into()
}

#[tokio::test]
async fn a_large_write_that_stops_at_any_stage_is_whole_or_absent() {
    for (stage, survivor, gone) in [
        (Some("INSERT ON recency_records WHEN new.start > 9000000"), "former", "latter"),
        (Some("UPDATE ON recency_unfinished"), "former", "latter"),
        (None, "latter", "former"),
    ] {
        let (store, backup) = (stores::sqlite(), stores::sqlite());
        let registry = open_with_notes(&store).await;
        // Nothing can be cleared away, as after a kill.
        refuse(&store, "no_deleting", "DELETE ON recency_records");
        stage.inspect(|stage| refuse(&store, "no_writing", stage));
        assert_eq!(registry.train("m", notes("latter", 0), None).await.is_ok(), stage.is_none());
        registry.close().await;
        assert_eq!(store.sql("SELECT count(DISTINCT revision) FROM recency_records"), [2]);

        run(&["backup", backup.url(), "--store", store.url()]).await.unwrap();
        assert!(!is_in_files(&backup, gone));
        assert_eq!(first_note(&open(&backup).await).await, survivor);

        // A small write may take the revision of the one that stopped.
        store.sql("DROP TRIGGER IF EXISTS no_writing");
        let registry = open(&store).await;
        assert_eq!(first_note(&registry).await, survivor);
        registry.train("m", parse(&json!({"pairs": [{"x": "small"}]})), None).await.unwrap();
        let expected = copy_of(&registry, "m").await.unwrap().snapshot().to_vec();
        registry.close().await;
        let registry = open(&store).await;
        assert!(copy_of(&registry, "m").await.unwrap().snapshot().to_vec() == expected);

        // An erasure is not acknowledged while they are there.
        assert!(registry.forget("m", "1", None).await.is_err());

        store.sql("DROP TRIGGER no_deleting");
        until_finished(&store).await;
        registry.close().await;
        assert!(!is_in_files(&store, gone));
        assert!(copy_of(&open(&store).await, "m").await.unwrap().snapshot().to_vec() == expected);
    }
}

#[tokio::test]
async fn a_write_of_several_chunks_takes_the_place_of_one_that_stopped() {
    let store = stores::sqlite();
    let registry = open_with_notes(&store).await;
    refuse(&store, "no_deleting", "DELETE ON recency_records");
    refuse(&store, "no_writing", "UPDATE ON recency_unfinished");
    registry.train("m", notes("latter", 0), None).await.unwrap_err();
    store.sql("DROP TRIGGER no_deleting; DROP TRIGGER no_writing");
    let mut request = notes("middle", 0);
    request.pairs.truncate(20);
    assert_eq!(registry.train("m", request, None).await.unwrap().reply.revision, 2);
    registry.close().await;
    assert_eq!(first_note(&open(&store).await).await, "middle");
}

#[tokio::test]
async fn a_large_erasure_that_cannot_be_finished_fails_and_is_finished_at_the_next_start() {
    let store = stores::sqlite();
    let registry = open_with_notes(&store).await;
    refuse(&store, "no_deleting", "DELETE ON recency_records");
    assert!(matches!(registry.delete("m", None).await, Err(Error::Unavailable(_))));
    registry.close().await;
    store.sql("DROP TRIGGER no_deleting");
    assert!(is_in_files(&store, "former"));
    let _registry = open(&store).await;
    assert!(!is_in_files(&store, "former"));
}

#[tokio::test]
async fn a_large_write_that_has_been_overtaken_writes_no_piece() {
    let store = stores::sqlite();
    let registry = open_with_notes(&store).await;
    store.sql("DELETE FROM recency_catalogue");
    refuse(&store, "no_writing", "INSERT ON recency_records");
    assert!(matches!(registry.train("m", notes("latter", 0), None).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_large_compaction_keeps_the_memory() {
    let store = stores::sqlite();
    let registry = open_with_notes(&store).await;
    // Each change has a few chunks, and together they outweigh the snapshot.
    for first in (300..700).step_by(20) {
        let mut request = notes("latter", first);
        request.pairs.truncate(20);
        registry.train("m", request, None).await.unwrap();
    }
    let expected = copy_of(&registry, "m").await.unwrap().snapshot().to_vec();
    until_finished(&store).await;
    registry.close().await;
    assert!(matches!(snapshots(&store)[..], [revision] if revision > 10));
    assert!(copy_of(&open(&store).await, "m").await.unwrap().snapshot().to_vec() == expected);
}

#[tokio::test]
async fn erasing_a_large_memory_takes_its_leftovers_too() {
    for erasure in ["forget", "reset", "delete"] {
        let store = stores::sqlite();
        let registry = open_with_notes(&store).await;
        registry.train("m", notes("latter", 0), None).await.unwrap();
        match erasure {
            "forget" => drop(registry.forget("m", "0", None).await.unwrap()),
            "reset" => drop(registry.reset("m", None).await.unwrap()),
            _ => drop(registry.delete("m", None).await.unwrap()),
        }
        assert!(!is_in_files(&store, "former"), "{erasure}");
        assert_eq!(is_in_files(&store, "latter"), erasure == "forget", "{erasure}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn small_writes_are_committed_between_the_pieces() {
    let store = stores::sqlite();
    let registry = open_with_notes(&store).await;
    create(&registry, "small").await;
    // It counts the small writes that came while the large one had some pieces but no commit.
    store.sql(
        "CREATE TABLE seen (revision); CREATE TRIGGER between_pieces AFTER UPDATE ON recency_catalogue
         WHEN new.name = 'small' AND EXISTS (SELECT 1 FROM recency_records WHERE start > 1000000 AND revision = 2)
             AND (SELECT revision FROM recency_catalogue WHERE name = 'm') = 1
         BEGIN INSERT INTO seen VALUES (new.revision); END",
    );
    let writer = registry.clone();
    let large = tokio::spawn(async move { writer.train("m", notes("latter", 0), None).await.unwrap() });
    while !large.is_finished() {
        teach(&registry, "small", 0).await;
    }
    assert!(!store.sql("SELECT revision FROM seen").is_empty());
    assert_eq!(first_note(&registry).await, "latter");
}

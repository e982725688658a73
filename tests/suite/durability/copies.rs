//! `recency backup` and `recency migrate`.

use super::*;
use crate::stores;
use crate::support::recency;

/// Returns what the command printed, as an error if it failed.
pub async fn run(arguments: &[&str]) -> Result<String, String> {
    let mut command = recency();
    command.args(arguments);
    let output = tokio::task::spawn_blocking(move || command.output().unwrap()).await.unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(printed) } else { Err(printed) }
}

#[tokio::test]
async fn a_backup_of_a_busy_store_holds_one_instant() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "first").await;
    create(&registry, "second").await;
    let writer = registry.clone();
    let writing = tokio::spawn(async move {
        for n in 0.. {
            teach(&writer, "first", n).await;
            teach(&writer, "second", n).await;
        }
    });
    for _ in 0..3 {
        let backup = stores::sqlite();
        let before = state(&registry, "second").await.unwrap().0;
        let printed = run(&["backup", backup.url(), "--store", store.url()]).await.unwrap();
        assert!(printed.contains("Copied 2 memories"), "{printed}");
        assert_eq!(backup.files(), [backup.path()]);

        let restored = open(&backup).await;
        let (first, second) = (state(&restored, "first").await.unwrap(), state(&restored, "second").await.unwrap());
        assert!(second.0 >= before && (second.0..=second.0 + 1).contains(&first.0), "{first:?} {second:?}");
        assert_eq!((first.0, second.0), (first.1 as u64, second.1 as u64));
    }
    assert!(!writing.is_finished());
}

#[tokio::test]
async fn a_backup_overwrites_nothing_invents_nothing_and_names_damage() {
    let (store, backup) = (stores::sqlite(), stores::sqlite());
    let back_up = async || run(&["backup", backup.url(), "--store", store.url()]).await.unwrap_err();
    assert!(back_up().await.contains("No such file"));
    assert!(store.files().is_empty() && backup.files().is_empty());

    let registry = open(&store).await;
    create(&registry, "hurt").await;
    store.sql("UPDATE recency_records SET checksum = 0");
    create(&registry, "sound").await;
    assert!(back_up().await.contains(r#"damaged, in the store and so in the copy: ["hurt"]"#));
    assert!(back_up().await.contains("exists already"));
    assert_eq!(state(&open(&backup).await, "sound").await.unwrap(), (0, 0));
}

#[tokio::test]
async fn a_migration_carries_memories_and_keys_or_nothing() {
    let (from, to) = (stores::sqlite(), stores::fresh());
    let migrate = async || run(&["migrate", "--from", from.url(), "--to", to.url()]).await;
    let source = open(&from).await;
    create(&source, "free").await;
    create(&source, "taken").await;
    source.train("taken", lesson(0), key("k", "train")).await.unwrap();
    let expected = copy_of(&source, "taken").await.unwrap();
    assert!(migrate().await.unwrap_err().contains("in use by another server"));
    source.close().await;

    let target = open(&to).await;
    create(&target, "taken").await;
    target.close().await;
    assert!(migrate().await.unwrap_err().contains(r#"named "taken" already"#));
    let target = open(&to).await;
    target.delete("taken", None).await.unwrap();
    assert!(target.list(10, None).await.unwrap().memories.is_empty());
    target.close().await;

    migrate().await.unwrap();
    let target = open(&to).await;
    assert_same(&copy_of(&target, "taken").await.unwrap(), &expected);
    assert!(target.train("taken", lesson(0), key("k", "train")).await.unwrap().replayed);
    assert_eq!(teach(&target, "free", 0).await, 1);
}

#[tokio::test]
async fn a_backup_names_a_memory_whose_sound_records_do_not_follow_from_each_other() {
    for damage in [
        "DELETE FROM recency_records WHERE revision = 1",
        "UPDATE recency_catalogue SET token = 1",
        "UPDATE recency_catalogue SET revision = 1",
    ] {
        let (store, backup) = (stores::fresh(), stores::sqlite());
        let registry = open(&store).await;
        create(&registry, "hurt").await;
        teach(&registry, "hurt", 0).await;
        teach(&registry, "hurt", 1).await;
        store.sql(damage);
        create(&registry, "sound").await;
        let printed = run(&["backup", backup.url(), "--store", store.url()]).await.unwrap_err();
        assert!(printed.contains(r#"damaged, in the store and so in the copy: ["hurt"]"#), "{printed}");
    }
}

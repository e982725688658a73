//! Which stores are opened, and what opening does to them.

use super::*;
use crate::stores;

async fn refusal(store: &str) -> String {
    let opened = Registry::open(Options { store: store.into(), ..Options::default() }).await;
    opened.map(drop).unwrap_err().to_string()
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let store = stores::fresh();
    open(&store).await.close().await;
    store.sql("UPDATE recency_format SET version = 3");
    assert!(refusal(store.url()).await.contains("it has format 3"));
    assert_eq!(store.sql("SELECT version FROM recency_format"), [3]);
}

#[tokio::test]
async fn a_file_that_is_not_ours_is_left_untouched() {
    let [newer, foreign, text] = [(); 3].map(|()| stores::sqlite());
    newer.sql("CREATE TABLE recency_format (version); INSERT INTO recency_format VALUES (3)");
    foreign.sql("CREATE TABLE accounts (name)");
    std::fs::write(text.path(), "notes\n".repeat(100)).unwrap();
    for (store, cause) in [(newer, "newer release"), (foreign, "another program"), (text, "not a database")] {
        let before = std::fs::read(store.path()).unwrap();
        let message = refusal(store.url()).await;
        assert!(message.contains(cause), "{message}");
        assert!(std::fs::read(store.path()).unwrap() == before);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_second_server_on_one_file_is_refused_until_the_first_stops() {
    let store = stores::sqlite();
    let first = open(&store).await;
    let link = store.path().with_file_name("link.db");
    std::os::unix::fs::symlink(store.path(), &link).unwrap();
    for path in [store.url(), link.to_str().unwrap()] {
        assert!(refusal(path).await.contains("in use by another server"));
    }
    create(&first, "m").await;
    first.close().await;
    assert_eq!(teach(&open(&store).await, "m", 0).await, 1);
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_the_files() {
    use std::os::unix::fs::PermissionsExt;
    let (new, touched) = (stores::sqlite(), stores::sqlite());
    std::fs::write(touched.path(), "").unwrap();
    for store in [new, touched] {
        let registry = open(&store).await;
        create(&registry, "m").await;
        let modes: Vec<_> =
            store.files().iter().map(|file| file.metadata().unwrap().permissions().mode() & 0o777).collect();
        assert_eq!(modes, [0o600; 4], "the store, its log, the log's index and the lock");
    }
}

#[tokio::test]
async fn a_path_is_taken_literally() {
    let store = stores::sqlite();
    let path = store.path().with_file_name("mémoire 100%25 #1.db");
    let registry =
        Registry::open(Options { store: path.to_str().unwrap().into(), ..Options::default() }).await.unwrap();
    create(&registry, "m").await;
    registry.close().await;
    assert!(path.metadata().unwrap().len() > 0);
}

#[tokio::test]
async fn stores_in_ram_are_apart_and_survive_eviction() {
    let open = async || {
        Registry::open(Options { store: ":memory:".into(), ram_budget: 1, ..Options::default() }).await.unwrap()
    };
    for registry in [open().await, open().await] {
        create(&registry, "a").await;
        teach(&registry, "a", 0).await;
        create(&registry, "b").await;
        assert_eq!(state(&registry, "a").await.unwrap(), (1, 1));
    }
}

#[tokio::test]
async fn a_refusal_names_its_cause_and_no_password() {
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let directory = stores::sqlite();
    let directory = directory.path().parent().unwrap().to_str().unwrap();
    for (store, cause) in [
        (format!("postgres://me:hunter2@{closed_port}/db?password=hunter2"), "refused"),
        ("postgres://me:hunter2/x@127.0.0.1/db".into(), "percent-encode"),
        ("postgres://me:12/hunter2@127.0.0.1/db".into(), "percent-encode"),
        ("postgres://me:12?hunter2@127.0.0.1/db".into(), "percent-encode"),
        (format!("postgres://{closed_port}/db?password=a&hunter2"), "not supported"),
        ("host=127.0.0.1 password=hunter2".into(), "is no postgres:// URL"),
        ("dbname = db  password = 'hunter2://'".into(), "is no postgres:// URL"),
        ("Server=127.0.0.1;User Id=me;Pwd=hunter2".into(), "is no postgres:// URL"),
        ("postgres:/me:hunter2@127.0.0.1".into(), "is no postgres:// URL"),
        ("u:hunter2@127.0.0.1".into(), "is no postgres:// URL"),
        (format!("postgres://me:hunter2@{closed_port}/db?ssl_mode=verify-full"), "\"ssl_mode\" is not supported"),
        (format!("postgres://me:hunter2@{closed_port}/db?channel_binding=require"), "channel_binding"),
        (format!("postgres://me:hunter2@{closed_port}/db?channel_binding=prefer&connect_timeout=5"), "refused"),
        (format!("postgres://me:hunter2@{closed_port}/db?sslmode=verify-ca&sslrootcert=system"), "verify-full"),
        (format!("postgres://me:hunter2@{closed_port}/db?sslmode=require&sslrootcert=absent.pem"), "absent.pem"),
        (format!("postgres://me:hunter2@{closed_port}/db?sslmode=require&sslrootcert=Cargo.toml"), "SSL_CERT_FILE"),
        ("PGHOST=db PGPASSWORD=hunter2".into(), "is no postgres:// URL"),
        (format!("postgres://{closed_port}/db&password=hunter2"), "after a ?"),
        (format!("postgres://{closed_port}/db?sslmode=require&sslrootcert=ca.pem?password=hunter2"), "ca.pem"),
        ("mysql://me:hunter2@127.0.0.1/db".into(), "postgres:// URL"),
        (format!("{directory}/missing/recency.db"), "No such file or directory"),
        (directory.into(), "is a directory"),
    ] {
        let message = refusal(&store).await;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

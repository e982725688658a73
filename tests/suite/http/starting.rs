//! Options, variables and what a mistake in them is told.

use std::net::TcpListener;

use reqwest::Method;

use crate::support::{Reply, Server, recency};

#[tokio::test]
async fn recency_alone_serves_and_reads_its_variables() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = recency();
    command.current_dir(&folder).env("RECENCY_LISTEN", "127.0.0.1:0").env("RECENCY_API_KEY", "from-a-file\r\n");
    let mut server = Server::spawn(command).await;
    assert!(folder.path().join("recency.db").exists());
    server.get("/v1/memories").await.problem(401, "unauthorized");
    Reply::of(server.request(Method::GET, "/v1/memories").bearer_auth("from-a-file")).await.ok();

    let port = server.url.rsplit(':').next().unwrap();
    let health = recency().arg("health").env("RECENCY_LISTEN", format!("0.0.0.0:{port}")).output();
    assert!(health.unwrap().status.success());
    assert!(server.stop().await.success());
}

#[test]
fn a_mistake_is_named_and_leaves_no_store() {
    let folder = tempfile::tempdir().unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for (options, named) in [
        (&["--listen", "0.0.0.0:0"][..], "without a key"),
        (&["--listen", "[::]:0"], "without a key"),
        (&["--listen", &taken], "in use"),
        (&["--listen", "7411"], "HOST:PORT"),
        (&["--api-key", " "], "--api-key is empty"),
        (&["--api-key", "secret-é"], "ASCII"),
        (&["--read-only-key", "secret"], "needs an --api-key"),
        (&["--api-key", "secret", "--read-only-key", "secret"], "differs"),
        (&["--allow-origin", "*"], "exact origins"),
        (&["--allow-origin", "app.example"], "exact origins"),
        (&["--allow-origin", "https://app.example/page"], "exact origins"),
        (&["--max-body-bytes", "64 parsecs"], "MiB"),
        (&["--max-body-bytes", "99999999999GiB"], "MiB"),
        (&["--max-units", "0"], "--max-units"),
    ] {
        // Should a mistake be let through, the address in use still ends the process.
        let output = recency().current_dir(&folder).env("RECENCY_LISTEN", &taken).args(options).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success(), "{options:?}");
        assert!(message.contains(named) && !message.contains("secret"), "{options:?}: {message}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn every_option_has_a_variable_and_is_documented_and_help_shows_no_secret() {
    let secrets = ["RECENCY_API_KEY", "RECENCY_READ_ONLY_KEY", "RECENCY_STORE"].map(|name| (name, "secret"));
    let help = recency().args(["serve", "--help"]).envs(secrets).output().unwrap();
    let help = String::from_utf8(help.stdout).unwrap();
    assert!(!help.contains("secret"), "{help}");

    let options = help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split(' ').next());
    let options: Vec<_> = options.collect();
    assert!(options.len() > 15, "{help}");
    for option in options {
        let variable = format!("env: RECENCY_{}", option.to_uppercase().replace('-', "_"));
        assert!(help.contains(&variable), "{option}");
        assert!(include_str!("../../../docs/operations.md").contains(&format!("`--{option}`")), "{option}");
    }
}

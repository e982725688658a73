use std::process::Stdio;

use serde_json::json;

use super::{Desk, Ran};
use crate::client::dead_address;
use crate::support::recency;

#[tokio::test]
async fn a_memorys_life() {
    let desk = Desk::new().await;
    assert!(desk.run("create rooms --x text --y text --half-life 50").ok().contains("50 trials"));
    desk.run(r#"train rooms --x kettle --y kitchen --id .. --payload {"seen":1}"#).ok();
    desk.run("train rooms --x 42 --y shed --id n").ok();
    assert_eq!(
        desk.run("list").ok(),
        "name   model  x         y         items  half-life\nrooms  bhm    text:512  text:512  2      50 trials\n"
    );
    assert!(desk.run("show rooms").ok().contains("..  ██████████ 0.99  kettle  kitchen  {\"seen\":1}"));
    assert_eq!(desk.run("show rooms --limit 1 --json").json()[0]["newest"][0]["x"], "42");
    assert!(desk.run("recall rooms --x Ketle").ok().contains("y           kitchen"));
    assert_eq!(desk.run("recall rooms --y shed --json").json()[0]["match"]["x"], "42");
    let near_miss = desk.run("recall rooms --x Ketle --threshold 0.99 --top-k 1").fails(5, "No match for 1 of 1 cue.");
    assert!(near_miss.contains("no        kettle"), "{near_miss}");

    desk.run("export rooms").ok();
    desk.run("forget rooms .. nobody").fails(4, "nobody");
    assert_eq!(desk.run("forget rooms .. --json").json(), [json!({"forgotten": [".."]})]);
    desk.run("show rooms ..").fails(4, "no item");
    desk.run("export rooms").fails(2, "--force");
    assert_eq!(desk.run("import before rooms.safetensors --json").json()[0]["items"], 2);
    desk.run("export rooms --force").ok();
    desk.run("delete rooms").ok();
    desk.run("show rooms").fails(4, "no memory");
    assert_eq!(desk.run("import rooms --json").json()[0]["items"], 1);
    let snapshot = desk.command("export before -").output().unwrap().stdout;
    desk.pipe(snapshot, "import piped -").ok();
    desk.pipe("{}", "import broken -").fails(2, "standard input: this is not a valid snapshot");
    let names: Vec<_> = desk.run("list --json").json().iter().map(|info| info["name"].clone()).collect();
    assert_eq!(names, ["before", "piped", "rooms"]);
}

#[tokio::test]
async fn layers_and_settings() {
    let desk = Desk::new().await;
    for (layer, expected) in [
        ("49", json!({"kind": "bipolar", "size": 49})),
        ("Binary:2X3", json!({"kind": "binary", "size": 6, "shape": [2, 3]})),
        ("real:4:-1.5..2", json!({"kind": "real", "size": 4, "range": [-1.5, 2.0]})),
        ("embedding:384", json!({"kind": "embedding", "size": 384})),
    ] {
        assert_eq!(desk.run(&format!("create --x {layer} --json")).json()[0]["x"], expected);
    }
    desk.run("create --x 7by7").fails(2, "expected a layer such as");
    desk.run("create --x 9 --half-life -1").fails(2, "--half-life: ");
    desk.run("create --x 9 --half-life nan").fails(2, "expected a number");
    desk.run("create --x 9 --model kosko --delta 0.1").fails(2, "--delta: ");
}

#[tokio::test]
async fn a_pair_that_is_not_learned_shows_in_the_exit_code() {
    let desk = Desk::new().await;
    desk.run("create m --x 4 --y 2").ok();
    let opposites = r#"{"x": [1, 1, -1, 1], "y": [1, 1]} {"x": [-1, -1, 1, -1], "y": [1, 1]}"#;
    assert!(desk.pipe(opposites, "train m").fails(5, "Not learned").contains("not learned"));
}

#[tokio::test]
async fn users_text_stays_text() {
    let desk = Desk::new().await;
    let text = "a\u{1b}[2J\u{9b}31m\u{7}\r\u{8}\u{7f}\u{202e}\nb";
    desk.run("create m --x text --y record").ok();
    let pair = json!({"id": text, "x": text, "y": {text: text}, "payload": [text]});
    let (mut named, mut unreadable) = (desk.command("show m"), desk.command("train m"));
    let runs = [
        desk.pipe(pair.to_string(), "train m"),
        desk.pipe(pair.to_string(), "train m --json"),
        desk.run("show m"),
        Ran::of(named.arg(text)),
        desk.pipe(pair.to_string(), "recall m --top-k 1"),
        desk.pipe(pair.to_string(), "recall m --json"),
        desk.pipe(format!("{pair}{pair}"), "recall m"),
        desk.pipe(format!("{pair}{pair}"), "train m"),
        desk.pipe(json!({text: 1}).to_string(), "train m"),
        desk.pipe(text, "train m"),
        Ran::of(unreadable.arg(text)),
    ];
    for Ran { out, error, .. } in runs {
        let shown = out + &error;
        assert!(shown.contains("[2J") && !shown.contains("\nb"), "{shown}");
        assert!(!shown.contains(|it: char| it == '\u{202e}' || (it.is_control() && it != '\n')), "{shown:?}");
    }
    let item = &desk.run("show m --json").json()[0]["newest"][0];
    assert_eq!((&item["id"], &item["payload"]), (&pair["id"], &pair["payload"]));
}

#[tokio::test]
async fn says_what_keeps_it_from_the_server() {
    let desk = Desk::with(&["--api-key", "secret"]).await;
    desk.run("list").fails(1, "--api-key");
    desk.run("list --api-key secret").ok();
    assert!(!Ran::of(desk.command("list --help").env("RECENCY_API_KEY", "secret")).ok().contains("secret"));
    let (_socket, address) = dead_address();
    desk.run(&format!("list --url {address}")).fails(3, "Start one with `recency serve`");
    desk.run("list --url ftp://127.0.0.1").fails(2, "not a server's URL");
}

#[test]
fn the_demo_needs_nothing() {
    let shown = Ran::of(recency().arg("demo")).ok();
    for letter in ["A", "E", "H"] {
        assert!(shown.contains(&format!("recognised as {letter}")), "{shown}");
    }
    let outcome = |pair: &str| shown.lines().find(|line| line.starts_with(&format!("{pair}    "))).unwrap();
    assert!(outcome("T").ends_with("recalled") && outcome("A").ends_with("forgotten"), "{shown}");
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(Ran::of(recency().args(["completions", shell])).ok().contains("half-life"));
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    for arguments in [&["demo"][..], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(recency().args(arguments).stdout(Stdio::from(writer)));
        assert_eq!((ran.code, ran.error.as_str()), (Some(0), ""));
    }
}

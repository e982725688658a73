//! The documents' curl examples work as printed, in order.

use std::process::Command;

use serde_json::Value;

use crate::support::Server;

/// Runs each `sh` block that starts with `curl`, and returns the replies that are JSON.
fn run_examples(document: &str, server: &Server) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let document = document.replace("127.0.0.1:7411", server.url.trim_start_matches("http://"));
    let blocks = document.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut replies = Vec::new();
    for block in blocks.filter(|block| block.starts_with("curl")) {
        let script = format!("curl() {{ command curl -q -sS --fail --noproxy '*' \"$@\"; }}\n{block}");
        let output = Command::new("sh").args(["-ec", &script]).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{block}{}", String::from_utf8_lossy(&output.stderr));
        replies.extend(serde_json::Deserializer::from_slice(&output.stdout).into_iter().map_while(Result::ok));
    }
    replies
}

fn first_match(replies: &[Value]) -> &Value {
    replies.iter().find_map(|reply| reply.get("match")).expect("an example recalls")
}

#[tokio::test]
async fn the_readme_recalls_a_damaged_letter() {
    let replies = run_examples(include_str!("../../../README.md"), &Server::start().await);
    assert_eq!(first_match(&replies)["id"], "A");
}

#[tokio::test]
async fn the_api_reference_recalls_a_damaged_shape() {
    let replies = run_examples(include_str!("../../../docs/api.md"), &Server::start().await);
    assert_eq!(first_match(&replies)["id"], "T");
}

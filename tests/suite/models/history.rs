//! What a snapshot holds of each item: its times, its bits and its text.

use reqwest::Method;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use super::Subject;
use crate::support::{Reply, Server};

async fn item_lines(memory: &Subject) -> Vec<Value> {
    let snapshot = memory.get("snapshot").await.body;
    let lines = SafeTensors::deserialize(&snapshot).unwrap().tensor("items").unwrap().data().to_vec();
    serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect()
}

async fn times(memory: &Subject) -> Value {
    item_lines(memory).await.iter().map(|line| (line["id"].as_str().unwrap(), line["times"].clone())).collect()
}

#[tokio::test]
async fn an_item_keeps_the_times_at_which_the_same_pair_was_taught() {
    let mut server = Server::start().await;
    let pair = |x: &str, y: &str| json!({"id": x, "x": x, "y": y});
    let mut memory =
        Subject::new(&server, json!({"model": "modern", "x": {"kind": "text"}, "y": {"kind": "text"}})).await;
    memory.train([pair("tea", "green"), pair("sky", "blue")]).await;
    memory.decay(10).await;
    memory.train([pair("tea", "green")]).await;
    assert_eq!(times(&memory).await, json!({"sky": [2.0], "tea": [1.0, 13.0]}));

    memory.train([pair("sky", "grey")]).await;
    server.restart().await;
    memory.api = server.clone();
    assert_eq!(times(&memory).await, json!({"tea": [1.0, 13.0], "sky": [14.0]}));

    for _ in 0..20 {
        memory.train([pair("tea", "green")]).await;
    }
    let newest = (19..=34).map(f64::from);
    assert_eq!(times(&memory).await["tea"], json!(Vec::from_iter([1.0].into_iter().chain(newest))));
    assert_eq!(item_lines(&memory).await[1]["omitted_times"], 5);

    memory.post("decay", json!({"trials": u64::MAX})).await.ok();
    memory.train([pair("one", "1"), pair("two", "2")]).await;
    let times = times(&memory).await;
    assert_eq!(times["two"][0].as_f64().unwrap() - times["one"][0].as_f64().unwrap(), 1.0);
}

#[tokio::test]
async fn a_memory_at_its_limit_can_be_taught_its_items_again() {
    let server = Server::with(&["--max-memory-bytes", "20000"]).await;
    let memory = Subject::new(&server, json!({"model": "modern", "x": {"kind": "text"}})).await;
    let pair = |n: usize| json!({"id": n.to_string(), "x": format!("cue {n}")});
    let mut count = 0;
    while memory.post("train", json!({"pairs": [pair(count)]})).await.status == 200 {
        count += 1;
    }
    for _ in 0..3 {
        memory.teach((0..count).map(pair)).await;
    }
    assert!(count > 10 && memory.ids().await.len() == count);
}

#[tokio::test]
async fn two_valued_items_take_a_bit_a_unit() {
    let server = Server::start().await;
    let memory = Subject::new(&server, json!({"x": 10, "y": {"kind": "binary", "size": 3}})).await;
    memory.teach([json!({"x": ["##.....#.#"], "y": [0, 1, 1]})]).await;
    let snapshot = memory.get("snapshot").await.body;
    let tensors = SafeTensors::deserialize(&snapshot).unwrap();
    let [x, y] = ["x", "y"].map(|name| tensors.tensor(name).unwrap());
    assert_eq!((x.dtype(), x.shape(), x.data()), (Dtype::U8, &[1, 2][..], &[0b1100_0001, 0b0100_0000][..]));
    assert_eq!(y.data(), [0b0110_0000]);
}

/// As if a release with older Unicode tables, which told the two texts apart, had written the file.
#[tokio::test]
async fn texts_that_now_fold_alike_both_load_and_the_next_write_replaces_both() {
    let server = Server::start().await;
    for (kind, value) in [("text", (|text| json!(text)) as fn(&str) -> Value), ("record", |text| json!({"name": text}))]
    {
        for model in ["bhm", "modern"] {
            let memory = Subject::new(&server, json!({"model": model, "x": {"kind": kind}})).await;
            let named = [("old", "omega"), ("new", "OMEGO"), ("other", "delta")];
            memory.teach(named.map(|(id, text)| json!({"id": id, "x": value(text)}))).await;
            let mut snapshot = memory.get("snapshot").await.body.to_vec();
            let at = snapshot.windows(5).position(|window| window == b"OMEGO").unwrap();
            snapshot[at + 4] = b'A';

            let copy = Subject { api: server.clone(), path: format!("{}-copy", memory.path) };
            Reply::of(server.request(Method::PUT, &format!("{}/snapshot", copy.path)).body(snapshot)).await.ok();
            assert_eq!(copy.ids().await, ["other", "new", "old"]);
            assert!(copy.matches("x", &[value("omega")]).await[0].is_string());
            let reply = copy.teach([json!({"id": "newest", "x": value("Omega")})]).await;
            assert_eq!(reply["pairs"][0]["replaced"], json!(["old", "new"]));
            assert_eq!(copy.matches("x", &[value("omega"), value("delta")]).await, ["newest", "other"]);
        }
    }
}

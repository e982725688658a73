//! Every model and layer kind, through restarts and snapshots.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Random, Subject};
use crate::support::{Reply, Server};

fn value(random: &mut Random, layer: &Value) -> Value {
    match layer["kind"].as_str().unwrap() {
        "bipolar" => json!(random.signs(1, 120)[0]),
        "binary" => json!({"on": random.some(6, 120)}),
        "real" | "embedding" => json!(random.uniform(-1.0, 1.0, 120)),
        "text" => json!(format!("näme \"{}\"\n", random.below(1 << 30))),
        _ => json!({"number": random.below(1 << 30), "flag": null}),
    }
}

#[tokio::test]
async fn a_restart_and_a_snapshot_each_give_the_very_same_replies() {
    let mut server = Server::start().await;
    let mut random = Random::new(70);
    let layer = |kind: &str| json!({"kind": kind, "size": 120});
    let mut all: Vec<Value> = ["hebb", "storkey", "projection", "covariance"]
        .map(|rule| json!({"model": "hopfield", "x": layer("bipolar"), "rule": rule}))
        .into();
    all.push(json!({"model": "kosko", "x": layer("bipolar"), "y": layer("binary"), "beta": 0.9}));
    all.push(json!({"model": "willshaw", "x": layer("binary"), "y": layer("binary")}));
    for model in ["bhm", "modern"] {
        for (x, y) in [("bipolar", "binary"), ("real", "text"), ("record", "embedding")] {
            all.push(json!({"model": model, "x": layer(x), "y": layer(y), "half_life": 4}));
        }
    }
    all.push(json!({"x": layer("bipolar"), "y": layer("real"), "features": 500, "half_life": 4}));
    let answers = async |memory: &Subject, cues: &[Value]| {
        let recalled = memory.recall_all("x", cues, json!({"top_k": 3, "trace": true})).await;
        (
            recalled,
            memory.get("items").await.ok(),
            memory.get("snapshot").await.body,
            memory.get("weights").await.json().get("w").cloned(),
        )
    };
    let mut memories = Vec::new();
    for settings in &all {
        let (memory, mut cues) = (Subject::new(&server, settings.clone()).await, Vec::new());
        for write in 0..30 {
            cues.push(value(&mut random, &settings["x"]));
            let y = settings.get("y").map(|y| value(&mut random, y));
            memory
                .train([json!({"id": (write % 20).to_string(), "x": cues[write], "y": y, "payload": {"write": write}})])
                .await;
        }
        memory.post("decay", json!({"trials": 1})).await.ok();
        let before = answers(&memory, &cues).await;
        memories.push((memory, cues, before));
    }
    server.restart().await;
    for ((memory, cues, before), settings) in memories.into_iter().zip(&all) {
        let [memory, copy] =
            [memory.path.clone(), format!("{}-copy", memory.path)].map(|path| Subject { api: server.clone(), path });
        Reply::of(server.request(Method::PUT, &format!("{}/snapshot", copy.path)).body(before.2.clone())).await.ok();
        assert!(answers(&memory, &cues).await == before, "{settings} after a restart");
        assert!(answers(&copy, &cues).await == before, "{settings} from a snapshot");
    }
}

#[tokio::test]
async fn a_damaged_or_newer_snapshot_is_refused_with_the_reason() {
    let server = Server::start().await;
    let memory = Subject::new(&server, json!({"x": 4})).await;
    memory.teach([json!({"x": [1, 1, -1, 1]})]).await;
    let good = memory.get("snapshot").await.body;
    let with = |old: &[u8], new: &[u8]| {
        let at = good.windows(old.len()).position(|window| window == old).unwrap();
        [&good[..at], new, &good[at + new.len()..]].concat()
    };
    let weight = (memory.weights("w").await[0][0] as f32).to_le_bytes();
    let cases = [
        (good[..good.len() - 1].to_vec(), "safetensors"),
        (with(br#"format\":2"#, br#"format\":3"#), "newer release"),
        (with(br#"size\":4"#, br#"size\":3"#), "shape"),
        (with(&weight, &f32::NAN.to_le_bytes()), "not finite"),
        (with(&[0b1101_0000, b'{'], &[0b1101_1000]), "does not take"),
        (with(br#""times":[1.0]"#, br#""times":[2.0]"#), "times"),
        (with(br#""times":[1.0]"#, br#""times":[-10]"#), "times"),
        (with(br#"time\":1.0"#, br#"time\":-10"#), "`time`"),
        (with(br#""stamp":0.0"#, br#""stamp":1.0"#), "retention"),
    ];
    for (file, reason) in cases {
        let reply = Reply::of(server.request(Method::PUT, "/v1/memories/copy/snapshot").body(file)).await;
        assert!(reply.status == 422 && reply.text().contains(reason), "{reason}: {}", reply.text());
    }
    assert_eq!(server.get("/v1/memories/copy").await.status, 404);
}

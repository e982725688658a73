//! Notations that must be read alike, and faults that must be named.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Random, Subject, list, singles};
use crate::support::{Reply, Server};

#[tokio::test]
async fn every_notation_is_the_same_pattern_and_is_answered_in_kind() {
    let server = Server::start().await;
    let layer = json!({"kind": "binary", "shape": [2, 3]});
    let memory = Subject::new(&server, json!({"x": layer, "y": layer})).await;
    let notations = [
        (json!([1, 0, 1, 1, 0, 0]), json!([0, 1, 1, 0, 0, 0])),
        (json!([[1, 0, 1], [1, 0, 0]]), json!([[0, 1, 1], [0, 0, 0]])),
        (json!([true, false, true, true, false, false]), json!([false, true, true, false, false, false])),
        (json!({"on": [0, 2, 3]}), json!({"on": [1, 2]})),
        (json!(["#.#", "#.."]), json!([".##", "..."])),
        (json!(["X X", "X  "]), json!([" XX", "   "])),
        (json!(["101", "100"]), json!(["011", "000"])),
    ];
    for (x, y) in &notations {
        memory.teach([json!({"x": x, "y": y})]).await;
        assert_eq!(memory.get("").await.ok()["items"], 1);
        for (cue, expected) in &notations {
            let reply = memory.recall(json!({"x": cue})).await;
            assert_eq!([&reply["x"], &reply["y"], &reply["match"]["x"], &reply["match"]["y"]], [cue, expected, x, y]);
        }
    }
    let partial = [
        json!([null, 0, 1, 1, 0, null]),
        json!(["?", 0.0, 1e0, 1, 0, "?"]),
        json!([null, false, true, true, false, null]),
        json!(["?.#", "#.?"]),
    ];
    for reply in memory.recall_all("x", &partial, json!({"patterns": false})).await {
        assert_eq!((&reply["attractor"]["kind"], reply["match"]["similarity"].as_f64()), (&json!("stored"), Some(1.0)));
    }
}

#[tokio::test]
async fn a_bad_request_names_its_cause_and_changes_nothing() {
    let server = Server::start().await;
    let memory =
        Subject::new(&server, json!({"x": {"shape": [2, 2]}, "y": {"kind": "real", "size": 1, "range": [0, 255]}}))
            .await;
    memory.teach([json!({"x": [1, 1, -1, 1], "y": [9]})]).await;
    let before = memory.get("snapshot").await.body;
    let second =
        |pair: &str| ("train", format!(r#"{{"pairs": [{{"id": "a", "x": [1, 1, 1, 1], "y": [0]}}, {pair}]}}"#));
    let recall = |body: &str| ("recall", body.to_owned());
    let cases = [
        (second(r#"{"x": [1, 1, 1], "y": [0]}"#), 422, "/pairs/1/x", "got 3 values"),
        (second(r#"{"x": [1, 0, 1, 0], "y": [0]}"#), 422, "/pairs/1/x", "binary"),
        (second(r#"{"x": [1, 1, 0.5, 1], "y": [0]}"#), 422, "/pairs/1/x", "unit 2 is 0.5"),
        (second(r#"{"x": [1, 1, 1e39, 1], "y": [0]}"#), 422, "/pairs/1/x", "1e39"),
        (second(r#"{"x": [1, 1, 1e999, 1], "y": [0]}"#), 422, "/pairs/1/x/2", "too large"),
        (second(r#"{"x": [1, null, 1, 1], "y": [0]}"#), 422, "/pairs/1/x", "unknown"),
        (second(r#"{"x": [[1, 1, 1], [1]], "y": [0]}"#), 422, "/pairs/1/x/1", "the first has 3"),
        (second(r#"{"x": [[1], [1], [1], [1]], "y": [0]}"#), 422, "/pairs/1/x", "2 rows of 2"),
        (second(r#"{"x": [1, true, 1, 1], "y": [0]}"#), 422, "/pairs/1/x/1", "mixes"),
        (second(r#"{"x": ["..", ".o"], "y": [0]}"#), 422, "/pairs/1/x/1", "'o'"),
        (second(r#"{"x": ["..", "."], "y": [0]}"#), 422, "/pairs/1/x/1", "1 characters"),
        (second(r#"{"x": {"on": [4]}, "y": [0]}"#), 422, "/pairs/1/x/on/0", "0 to 3"),
        (second(r#"{"x": "word", "y": [0]}"#), 422, "/pairs/1/x", "a string"),
        (second(r#"{"x": [1, 1, 1, -1], "y": [256]}"#), 422, "/pairs/1/y", "[0, 255]"),
        (second(r#"{"x": [1, 1, 1, -1]}"#), 422, "/pairs/1/y", "missing"),
        (second(r#"{"x": [1, 1, 1, -1], "y": [0], "id": "a"}"#), 422, "/pairs/1/id", "pair 0"),
        (second(r#"{"x": [1, 1, 1, -1], "y": [0], "beta": 1.5}"#), 422, "/pairs/1/beta", "0 to 1"),
        (second(r#"{"x": [1, 1, 1, -1], "y": [0], "paylod": 1}"#), 422, "/pairs/1/paylod", "payload"),
        (("train", r#"{"pairs": [], "epochs": 2.5}"#.into()), 422, "/epochs", "whole number"),
        (("train", "{}".into()), 422, "/pairs", "missing"),
        (("train", String::new()), 400, "", "empty"),
        (("train", r#"{"pairs": [}"#.into()), 400, "", "line 1"),
        (recall(r#"{"x": [1, NaN, 1, 1]}"#), 400, "", "no NaN"),
        (recall(r#"{"x": [1, 1, 1, 1],}"#), 400, "", "no comma"),
        (recall(r#"{"x": [1, 1, 1, -1e39]}"#), 422, "/x", "-1e39"),
        (recall(r#"{"x": [1, 1, 1, 1], "y": [1]}"#), 422, "/y", "not both"),
        (recall(r#"{"x": [1, 1, 1, 1], "dynamics": "sync"}"#), 422, "/dynamics", "cubic"),
        (recall(r#"{"x": [1, 1, 1, 1], "dynamics": 3}"#), 422, "/dynamics", "string"),
        (("recall/batch", r#"{"cues": [{"y": [1]}, {"x": [1]}]}"#.into()), 422, "/cues/1/x", "got 1 values"),
    ];
    for ((route, body), status, pointer, cause) in cases {
        let reply =
            Reply::of(server.request(Method::POST, &format!("{}/{route}", memory.path)).body(body.clone())).await;
        let problem = reply.json();
        assert_eq!((reply.status, problem["pointer"].as_str().unwrap_or("")), (status, pointer), "{body}: {problem}");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{body}: {problem}");
    }
    assert_eq!(memory.get("snapshot").await.body, before);
}

#[tokio::test]
async fn settings_that_a_model_lacks_or_cannot_use_are_refused() {
    let server = Server::start().await;
    let cases = [
        (json!({"x": 10, "y": 50, "delta": 0.25, "eta": 0.02}), "/eta"),
        (json!({"x": 10, "delta": 0.5}), "/delta"),
        (json!({"x": 10, "y": 10, "rule": "symmetric"}), "/rule"),
        (json!({"x": 10, "sharpness": 1}), "/sharpness"),
        (json!({"x": 10, "beta": 0.9, "half_life": 10}), "/half_life"),
        (json!({"x": 0}), "/x"),
        (json!({"x": {"size": 5, "shape": [2, 2]}}), "/x/size"),
        (json!({"x": {"size": 5, "range": [0, 1]}}), "/x/range"),
        (json!({"x": {"kind": "real", "size": 5, "range": [1, 1]}}), "/x/range"),
        (json!({"x": {"kind": "embedding"}}), "/x"),
        (json!({"model": "hopfield", "x": 10, "y": 10}), "/y"),
        (json!({"model": "hopfield", "x": 10, "rule": "storkey", "beta": 0.9}), "/beta"),
        (json!({"model": "hopfield", "x": 10, "bias": [1, 2]}), "/bias"),
        (json!({"model": "kosko", "x": {"kind": "text"}}), "/x/kind"),
        (json!({"model": "willshaw", "x": 10}), "/x/kind"),
    ];
    for (settings, pointer) in cases {
        let reply = server.post("/v1/memories", settings.clone()).await;
        assert_eq!((reply.status, &reply.json()["pointer"]), (422, &json!(pointer)), "{settings}");
    }
}

/// The only `null` that a recall may hold.
fn has_null_number(value: &Value) -> bool {
    match value {
        Value::Array(entries) => entries.iter().any(has_null_number),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, field)| !(field.is_null() && ["match", "payload"].contains(&&**key)) && has_null_number(field)),
        _ => value.is_null(),
    }
}

#[tokio::test]
async fn extreme_settings_and_cues_never_give_a_number_that_is_not_finite() {
    let server = Server::start().await;
    let xs = Random::new(60).signs(200, 8);
    let cues = [
        json!(vec![3e38; 8]),
        json!([-3e38, 1e-44, 0, 1, 1, 1, 1, null]),
        json!(vec![0; 8]),
        json!(vec![Value::Null; 8]),
        json!(vec![1e-30; 8]),
    ];
    let all = [
        json!({"delta": 0.499_999_999_999_999_9, "beta": 1e-300}),
        json!({"delta": 0.49, "iterations": 3, "beta": 0.999}),
        json!({"eta": 1e-300, "half_life": 1e-300}),
        json!({"x": {"kind": "real", "size": 8, "range": [-3e38, 3e38]}, "beta": 0.5}),
        json!({"x": {"kind": "embedding", "size": 8}, "beta": 0.5}),
        json!({"model": "hopfield", "bias": 1e30}),
        json!({"model": "hopfield", "rule": "storkey"}),
        json!({"model": "hopfield", "rule": "projection"}),
        json!({"model": "hopfield", "rule": "covariance", "sparsity": 0}),
        json!({"model": "kosko", "beta": 0}),
        json!({"model": "modern", "sharpness": 1e9}),
        json!({"model": "modern", "sharpness": 1e-6, "x": {"kind": "real", "size": 8}}),
    ];
    for mut settings in all {
        settings.as_object_mut().unwrap().entry("x").or_insert(json!(8));
        let memory = Subject::new(&server, settings.clone()).await;
        let cues = if settings["x"]["kind"] == "embedding" { &cues[..2] } else { &cues[..] };
        for pairs in [&xs[..0], &xs[..]] {
            memory.train(singles(pairs)).await;
            for clamp in [false, true] {
                let results = memory
                    .recall_all("x", cues, json!({"trace": true, "top_k": 2, "clamp": clamp, "threshold": -1}))
                    .await;
                assert!(!results.iter().any(has_null_number), "{settings}: {results:?}");
            }
        }
        assert!(
            settings["model"] == "modern" || !list(&memory.get("weights").await.ok()["w"]).iter().any(has_null_number),
            "{settings}"
        );
    }
}

#[test]
fn cells_print_as_they_do_one_by_one() {
    use recency::memory::{Cells, Value, to_json};
    let all: Vec<i8> = (i8::MIN..=i8::MAX).collect();
    for (cells, width) in [(&all[..], None), (&all[..], Some(128)), (&all[..65], Some(5)), (&[], None)] {
        let value = Value::Array { cells: Cells::Small(cells.to_vec()), width };
        assert_eq!(to_json(&value), serde_json::to_vec(&value).unwrap());
    }
}

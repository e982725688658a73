//! Items: replacement, retention, paging, ranking and forgetting.

use serde_json::{Value, json};

use super::{Random, Subject, alphabet, list, numbers, pairs, singles};
use crate::support::Server;

#[tokio::test]
async fn a_pair_replaces_by_id_and_by_x_and_a_trial_fades_only_what_came_before() {
    let server = Server::start().await;
    let xs = Random::new(50).signs(4, 64);
    for model in ["bhm", "hopfield", "modern"] {
        let memory = Subject::new(&server, json!({"model": model, "x": 64, "beta": 0.9})).await;
        memory.train(singles(&xs[..3])).await;
        let reply = memory
            .train([
                json!({"id": "0", "x": xs[1]}),
                json!({"id": "a", "x": xs[3], "beta": 0.5}),
                json!({"id": "b", "x": xs[3], "beta": 1}),
            ])
            .await;
        let replaced: Vec<&Value> = list(&reply["pairs"]).iter().map(|pair| &pair["replaced"]).collect();
        assert_eq!(json!(replaced), json!([["0", "1"], [], ["a"]]));
        let items = memory.get("items").await.ok();
        let retentions: Vec<Value> =
            list(&items["items"]).iter().map(|item| json!([item["id"], item["retention"]])).collect();
        assert_eq!(json!(retentions), json!([["b", 1.0], ["0", 0.5], ["2", 0.45]]));
    }
}

#[tokio::test]
async fn paging_is_not_disturbed_by_writes() {
    let server = Server::start().await;
    let all = singles(&Random::new(51).signs(50, 32));
    let memory = Subject::new(&server, json!({"model": "modern", "x": 32})).await;
    memory.teach(all[..40].to_vec()).await;
    let first = memory.get("items?limit=30").await.ok();
    memory.teach(all[10..].to_vec()).await;
    let second = memory.get(&format!("items?limit=10&after={}", first["next"].as_str().unwrap())).await.ok();
    let ids: Vec<&str> = list(&second["items"]).iter().map(|item| item["id"].as_str().unwrap()).collect();
    assert_eq!((ids.concat(), &second["next"]), ("9876543210".into(), &Value::Null));
}

#[tokio::test]
async fn threshold_top_k_exclude_and_patterns_shape_the_answer() {
    let server = Server::start().await;
    let mut random = Random::new(52);
    let cue = random.signs(1, 40).remove(0);
    let mut sent = singles(&[2, 6, 2, 10].map(|flips| random.flipped(&cue, flips)));
    sent[0]["payload"] = json!({"seen": ["here", 1.50]});
    let memory = Subject::new(&server, json!({"x": 40})).await;
    memory.teach(sent).await;

    let reply = memory.recall(json!({"x": cue, "top_k": 9, "threshold": 0.7, "patterns": false})).await;
    let ranked: Vec<Value> = list(&reply["candidates"])
        .iter()
        .map(|item| json!([item["id"], item["similarity"], item["accepted"]]))
        .collect();
    assert_eq!(json!(ranked), json!([["2", 0.9, true], ["0", 0.9, true], ["1", 0.7, true], ["3", 0.5, false]]));
    assert!(!reply.to_string().contains("\"x\""));
    assert_eq!(
        memory.recall(json!({"x": cue, "exclude": ["2", "unknown"]})).await["match"]["payload"],
        json!({"seen": ["here", 1.5]})
    );
    assert_eq!(memory.recall(json!({"x": cue, "threshold": 0.91})).await["match"], Value::Null);
    assert_eq!(
        memory.recall(json!({"x": cue, "threshold": 0.5, "exclude": ["0", "1", "2"]})).await["match"]["id"],
        "3"
    );
}

#[tokio::test]
async fn an_item_that_the_weights_no_longer_hold_gives_way_to_one_that_they_do() {
    let server = Server::start().await;
    let mut random = Random::new(53);
    let (x, y) = (random.signs(1, 60).remove(0), random.signs(1, 60).remove(0));
    let opposite: Vec<f64> = y.iter().map(|unit| -unit).collect();
    let memory = Subject::new(&server, json!({"x": 60, "y": 60})).await;
    for (pair, epochs) in pairs(&[x.clone(), random.flipped(&x, 3)], &[y, opposite]).into_iter().zip([1, 10]) {
        memory.post("train", json!({"pairs": [pair], "epochs": epochs})).await.ok();
    }
    let reply = memory.recall(json!({"x": x, "top_k": 1})).await;
    assert_eq!((&reply["match"]["id"], &reply["candidates"][0]["id"]), (&json!("1"), &json!("0")));
    assert!(reply["candidates"][0]["strength"].as_f64().unwrap() < 0.0);
}

#[tokio::test]
async fn a_forgotten_item_leaves_no_trace_and_the_others_still_come_back() {
    let server = Server::start().await;
    let mut random = Random::new(54);
    let (xs, ys) = (random.signs(12, 300), random.signs(12, 200));
    for (model, beta) in [("bhm", 1.0), ("bhm", 0.85), ("kosko", 0.85)] {
        // The twin differs only in the pair that is forgotten, so afterwards it may not differ at all.
        let settings = json!({"model": model, "x": 300, "y": 200, "beta": beta});
        let (memory, twin) = (Subject::new(&server, settings.clone()).await, Subject::new(&server, settings).await);
        for pair in pairs(&xs, &ys) {
            let other = json!({"id": "9", "x": random.signs(1, 300)[0], "y": random.signs(1, 200)[0]});
            twin.train([if pair["id"] == "9" { other } else { pair.clone() }]).await;
            memory.train([pair]).await;
        }
        let items = memory.get("items").await.ok();
        assert!(memory.weights("w").await != twin.weights("w").await);
        memory.forget("9").await;
        twin.forget("9").await;
        assert!(memory.weights("w").await == twin.weights("w").await, "{model}");
        assert!(memory.get("snapshot").await.body == twin.get("snapshot").await.body, "{model}");
        let expected: Vec<Value> = (0..12).map(|id| json!((id != 9).then(|| id.to_string()))).collect();
        assert_eq!(memory.matches("x", &xs).await, expected);
        let others: Vec<&Value> = list(&items["items"]).iter().filter(|item| item["id"] != "9").collect();
        assert_eq!(memory.get("items").await.ok()["items"], json!(others));
    }

    let (capitals, small) = alphabet();
    let memory = Subject::new(&server, json!({"x": 49, "y": 49})).await;
    memory.teach(pairs(&capitals, &small)).await;
    memory.forget("0").await;
    for (at, result) in memory.recall_all("x", &capitals, json!({})).await.iter().enumerate() {
        assert_eq!(numbers(&result["y"]) == small[at], at != 0);
    }
}

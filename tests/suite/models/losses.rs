//! Whatever a write costs the young items, its reply says so, through every way in.

use recency::client::Client;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Pattern, Random, Subject, list, lost_in, numbers, pairs};
use crate::support::{Api, Reply, Server, recency};

/// The ids of the pairs that are both matched and recalled, by position.
async fn recalled(memory: &Subject, xs: &[Pattern], ys: &[Pattern]) -> Vec<Value> {
    let results = memory.recall_all("x", xs, json!({})).await.into_iter().zip(ys).enumerate();
    let is_recalled = |(at, (result, y)): &(usize, (Value, &Pattern))| {
        result["match"]["id"] == json!(at.to_string()) && numbers(&result["y"]) == **y
    };
    results.filter(is_recalled).map(|(at, _)| json!(at.to_string())).collect()
}

fn missing(before: &[Value], after: &[Value]) -> Vec<Value> {
    before.iter().filter(|id| !after.contains(id)).cloned().collect()
}

/// One pattern alone gives fields of 7, so at this bias `a` needs the help of `b`.
async fn leaning(api: &Api) -> Subject {
    let memory = Subject::new(api, json!({"model": "hopfield", "x": 8, "bias": [8, 8, 8, 8, 8, 8, 8, -2]})).await;
    memory.train([json!({"id": "a", "x": ["########"]}), json!({"id": "b", "x": ["#######."]})]).await;
    memory
}

fn name(memory: &Subject) -> &str {
    memory.path.rsplit('/').next().unwrap()
}

#[tokio::test]
async fn training_with_epochs_names_exactly_the_young_items_that_it_breaks() {
    let server = Server::start().await;
    let mut random = Random::new(90);
    let (xs, ys) = (random.signs(21, 48), random.signs(21, 48));
    let (memory, all) = (Subject::new(&server, json!({"x": 48, "y": 48})).await, pairs(&xs, &ys));
    memory.post("train", json!({"pairs": all[..17], "epochs": 4})).await.ok();
    let before = recalled(&memory, &xs[..17], &ys).await;
    let reply = memory.post("train", json!({"pairs": all[17..], "epochs": 30})).await.ok();
    let broken = missing(&before, &recalled(&memory, &xs[..17], &ys).await);
    assert!(!broken.is_empty());
    assert_eq!(lost_in(&reply), broken);
}

#[tokio::test]
async fn a_forget_in_an_overfull_text_memory_loses_no_match() {
    let server = Server::start().await;
    let text = json!({"kind": "text", "size": 16});
    let mut random = Random::new(91);
    let mut words = || Vec::from_iter((0..40).map(|_| format!("{:x}", random.below(1 << 60))));
    let (xs, ys) = (words(), words());
    let memory = Subject::new(&server, json!({"x": text, "y": text})).await;
    memory.post("train", json!({"pairs": pairs(&xs, &ys), "epochs": 50})).await.ok();
    let before = memory.matches("x", &xs[1..]).await;
    assert!(before.iter().filter(|id| !id.is_null()).count() > 30);
    assert!(memory.forget("0").await.is_empty());
    assert!(missing(&before, &memory.matches("x", &xs[1..]).await).iter().all(Value::is_null));
}

#[tokio::test]
async fn an_item_whose_signs_survive_but_whose_match_does_not_is_lost() {
    let server = Server::start().await;
    let mut random = Random::new(92);
    let (x, y) = (random.signs(1, 64).remove(0), random.signs(1, 64).remove(0));
    let opposite: Pattern = y.iter().map(|unit| -unit).collect();
    let kosko = Subject::new(&server, json!({"model": "kosko", "x": 64, "y": 64})).await;
    kosko.teach([json!({"id": "first", "x": x, "y": y})]).await;
    let reply = kosko.train([json!({"x": random.flipped(&x, 1), "y": opposite})]).await;
    assert_eq!((&reply["lost"], &reply["pairs"][0]["learned"]), (&json!(["first"]), &json!(false)));
    let result = kosko.recall(json!({"x": x})).await;
    assert_eq!((numbers(&result["y"]), &result["match"]), (y.clone(), &Value::Null));

    let weak = Subject::new(&server, json!({"x": 64, "y": 64, "eta": 0.0015, "half_life": 10})).await;
    weak.post("train", json!({"pairs": [{"id": "faint", "x": x, "y": y}], "epochs": 1})).await.ok();
    assert!(weak.decay(1).await.is_empty());
    assert_eq!(weak.decay(8).await, ["faint"]);
    assert_eq!(weak.matches("x", &[&x]).await, [Value::Null]);

    let weaker = Subject::new(&server, json!({"x": 64, "y": 64, "eta": 0.0005})).await;
    let reply = weaker.post("train", json!({"pairs": [{"x": x, "y": y}], "epochs": 1})).await.ok();
    assert_eq!(reply["pairs"][0]["learned"], false);
}

#[tokio::test]
async fn grey_levels_that_no_longer_come_back_from_their_label_are_lost() {
    let server = Server::start().await;
    let mut random = Random::new(93);
    let settings = json!({"x": {"kind": "real", "size": 64}, "y": {"kind": "text"}, "half_life": 20});
    let memory = Subject::new(&server, settings).await;
    memory.teach([json!({"id": "cat", "x": random.uniform(-1.0, 1.0, 64), "y": "cat"})]).await;
    let dog = json!({"x": random.uniform(-1.0, 1.0, 64), "y": "dog"});
    assert_eq!(memory.post("train", json!({"pairs": [dog], "epochs": 10})).await.ok()["lost"], json!(["cat"]));
}

#[tokio::test]
async fn a_repeat_names_the_same_losses_after_a_restart() {
    let mut server = Server::start().await;
    let writes = [(Method::DELETE, "items/b", ""), (Method::POST, "decay", r#"{"trials": 1, "beta": 0.6}"#)];
    for (method, route, body) in writes {
        let path = format!("{}/{route}", leaning(&server).await.path);
        let send = |api: &Api| Reply::of(api.request(method.clone(), &path).header("Idempotency-Key", "k").body(body));
        let first = send(&server).await;
        assert_eq!((first.status, &first.json()["lost"]), (200, &json!(["a"])), "{route}");
        server.restart().await;
        let again = send(&server).await;
        assert_eq!((again.status, again.body), (200, first.body));
        assert_eq!(again.headers["idempotent-replayed"], "true");
    }
}

#[tokio::test]
async fn the_client_the_command_and_the_tool_pass_on_what_a_forget_cost() {
    let server = Server::start().await;
    let remote = Client::new(&server.url).unwrap().memory(name(&leaning(&server).await));
    assert_eq!(remote.forget("b").await.unwrap(), ["a"]);
    assert!(remote.forget("a").await.unwrap().is_empty());

    let command = async |arguments: &[&str]| {
        let memory = leaning(&server).await;
        let output = recency().args(["forget", name(&memory)]).args(arguments).env("RECENCY_URL", &server.url).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_eq!(command(&["b"]).await, "Forgot b.\nlost        a\n");
    assert_eq!(command(&["b", "--json"]).await, "{\"forgotten\":[\"b\"],\"lost\":[\"a\"]}\n");

    let memory = leaning(&server).await;
    let params = json!({"name": "forget", "arguments": {"memory": name(&memory), "id": "b"}});
    let reply = server.post("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})).await;
    assert_eq!(reply.ok()["result"]["structuredContent"], json!({"forgotten": "b", "lost": ["a"]}));
    assert_eq!(list(&memory.get("items").await.ok()["items"]).len(), 1);
}

//! Which texts count as the same key. The pairs in `texts.json` are model-written and model-labelled.

use serde_json::{Value, json};

use super::{Subject, singles};
use crate::support::{Api, Server};

fn cases(group: &str) -> Vec<(String, String)> {
    let cases: Value = serde_json::from_str(include_str!("texts.json")).unwrap();
    serde_json::from_value(cases[group].clone()).unwrap()
}

fn owned(pairs: &[(&str, &str)]) -> impl Iterator<Item = (String, String)> {
    pairs.iter().map(|&(stored, cue)| (stored.into(), cue.into()))
}

/// The pairs whose cue is, or is not, matched with only the first stored.
async fn matching(api: &Api, pairs: impl Iterator<Item = (String, String)>, matches: bool) -> Vec<(String, String)> {
    let memory = Subject::new(api, json!({"model": "modern", "x": {"kind": "text"}})).await;
    let mut found = Vec::new();
    for (stored, cue) in pairs {
        memory.teach([json!({"id": "only", "x": stored})]).await;
        if memory.recall(json!({"x": cue})).await["match"].is_object() == matches {
            found.push((stored, cue));
        }
    }
    found
}

#[tokio::test]
async fn another_word_number_sign_unit_or_label_is_another_key() {
    let more = [
        ("limit 5 kbytes", "limit 5 mbytes"),
        ("limit 5 bytes", "limit 5 kbytes"),
        ("chapter xxvii", "chapter xxviii"),
        ("pages 1 5", "pages 15"),
        ("shelf 12 3", "shelf 1 23"),
        ("dose .5 mg", "dose 5 mg"),
        ("length 5'", "length 5\""),
        ("a = b", "a ≠ b"),
        ("cd ..", "cd ."),
        ("a typical case", "atypical case"),
        ("list merged branches", "list unmerged branches"),
        ("mysql password", "mssql password"),
        ("preprocess the logs", "postprocess the logs"),
        ("5 kilobytes", "5 kibibytes"),
        ("laser at 5 mW", "laser at 5 MW"),
        ("quota 10Mb", "quota 10MB"),
        ("about 10²", "about 102"),
        ("sync mode", "async mode"),
        ("phone password", "iphone password"),
        ("limit in Mbps", "limit in MBps"),
        ("git branch -d", "git branch -D"),
        ("booking QXZPLM", "booking QXZTLM"),
        ("commit deadbeef", "commit deadbaef"),
        ("user timeline", "user timezone"),
        ("phone of Mary", "phone of Gary"),
        ("system logs", "systemd logs"),
        ("value of 5!", "value of 5"),
        ("vector x'", "vector x"),
        ("10 m s", "10 ms"),
        ("dose in mol", "dose in mmol"),
        ("Victoria", "Víctor"),
        ("app token", "api token"),
        ("embassy of Iran", "embassy of Iraq"),
        ("Daniel's desk", "Daniela's desk"),
        ("Heizung anschalten", "Heizung abschalten"),
        ("включить свет", "выключить свет"),
        ("má", "mà"),
        ("かき", "かぎ"),
    ];
    let pairs = cases("different").into_iter().chain(owned(&more));
    let both_ways = pairs.flat_map(|(a, b)| [(a.clone(), b.clone()), (b, a)]);
    assert_eq!(matching(&*Server::start().await, both_ways, true).await, []);
}

#[tokio::test]
async fn slips_accents_spaces_and_punctuation_are_forgiven() {
    let more = [
        ("follow-up e-mail", "follow up email"),
        ("user's password", "users password"),
        ("weight 5 kg", "weight 5kg"),
        ("booking QXZPLM", "bokking qxzplm"),
        ("10 MB on 3 Mar, 4 m²", "10 mb on 3 MAR 4 M2"),
        ("where is the key?", "where is teh key"),
        ("the \"blue\" folder (old)", "the blue folder old"),
        ("accommodation address", "acomodation adress"),
        ("Nguyễn Thị Hường", "nguyen thi huong"),
        ("kubernetes cluster", "kuberentes cluster"),
        ("garden shed", "gardens hed"),
        ("garden shed", "gardenvshed"),
        ("пароль от почты", "пароль от потчы"),
        ("会议室。", "会议室"),
        ("?!", "?!"),
        ("", " "),
    ];
    let pairs = cases("same").into_iter().chain(owned(&more));
    assert_eq!(matching(&*Server::start().await, pairs, false).await, []);
}

#[tokio::test]
async fn a_word_that_another_item_has_is_no_typo_while_that_item_lasts() {
    let server = Server::start().await;
    let memory = Subject::new(&server, json!({"x": {"kind": "text"}})).await;
    memory.teach(singles(&["phone of Okafor", "Okapor's address"])).await;
    assert_eq!(memory.matches("x", &["phone of Okapor", "phone of Okaffor"]).await, [Value::Null, json!("0")]);
    memory.teach([json!({"id": "1", "x": "nobody's address"})]).await;
    assert_eq!(memory.matches("x", &["phone of Okapor"]).await, ["0"]);
}

#[tokio::test]
async fn a_copy_ranks_above_a_more_similar_text_that_is_another_key() {
    let server = Server::start().await;
    let memory = Subject::new(&server, json!({"x": {"kind": "text"}})).await;
    memory.teach(singles(&["Renée's café, room 4.", "renees cafe room 4b"])).await;
    let reply = memory.recall(json!({"x": "renee's cafe room 4", "top_k": 2})).await;
    let [first, second] = [0, 1].map(|at| &reply["candidates"][at]);
    assert_eq!(json!([reply["match"]["id"], first["accepted"], second["accepted"]]), json!(["0", true, false]));
    assert!(first["similarity"].as_f64() < second["similarity"].as_f64());
}

#[tokio::test]
async fn exact_layers_keep_identifiers_apart_across_a_restart() {
    let mut server = Server::start().await;
    let keys = ["PATH", "path", "path ", "kettle"];
    let mut memories = Vec::new();
    for (model, kind) in [("bhm", "text"), ("bhm", "record"), ("modern", "text"), ("modern", "record")] {
        let key = |key: &str| if kind == "text" { json!(key) } else { json!({"name": key}) };
        let settings = json!({"model": model, "x": {"kind": kind, "exact": true}, "y": {"kind": "text"}});
        let memory = Subject::new(&server, settings).await;
        for (id, name) in keys.iter().enumerate() {
            let reply = memory.teach([json!({"id": id.to_string(), "x": key(name), "y": format!("value {id}")})]).await;
            assert_eq!(reply["pairs"][0]["replaced"], json!([]));
        }
        let cues: Vec<Value> = keys.iter().chain(&["Path", "ketle"]).map(|name| key(name)).collect();
        memories.push((memory.path, cues));
    }
    server.restart().await;
    for (path, cues) in memories {
        let memory = Subject { api: server.clone(), path };
        assert_eq!(json!(memory.matches("x", &cues).await), json!(["0", "1", "2", "3", null, null]));
        assert_eq!(memory.matches("y", &["Vaule 1"]).await, ["1"]);
        assert_eq!(memory.teach([json!({"x": cues[0], "y": "new"})]).await["pairs"][0]["replaced"], json!(["0"]));
    }
    let refusal = server.post("/v1/memories", json!({"x": {"size": 9, "exact": true}})).await;
    assert_eq!((refusal.status, &refusal.json()["pointer"]), (422, &json!("/x/exact")));
}

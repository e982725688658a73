//! Texts, records and embeddings, used as an agent's short-term memory.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::literal::dot;
use super::{Pattern, Random, Subject, alphabet, list, numbers, pairs, share, singles};
use crate::support::Server;

const MODELS: [&str; 2] = ["bhm", "modern"];

const FIRST_NAMES: &str = "ada alan amara anna ben carlos chen clara david elena emma farid grace hana ivan james julia \
    kofi lena li maria mark mary nina omar paul priya rosa sam tom";
const SURNAMES: &str = "adams ali baker brown costa davis diaz evans fischer garcia hall ito johnson jones kim kumar lee \
    lopez martin miller moreau nguyen novak okafor patel richardson rossi silva smith wang";

fn with_typo(random: &mut Random, name: &str) -> String {
    let mut letters: Vec<char> = name.chars().collect();
    let (at, letter) = (random.below(letters.len() - 1), (b'a' + random.below(26) as u8) as char);
    match random.below(4) {
        0 => letters[at] = letter,
        1 => letters.insert(at, letter),
        2 => drop(letters.remove(at)),
        _ => letters.swap(at, at + 1),
    }
    letters.into_iter().collect()
}

#[tokio::test]
async fn names_survive_typos_and_strangers_are_not_matched() {
    let server = Server::start().await;
    for model in MODELS {
        let mut random = Random::new(40);
        let words: Vec<&str> = FIRST_NAMES.split(' ').chain(SURNAMES.split(' ')).collect();
        let names: Vec<String> =
            random.some(700, 900).iter().map(|at| format!("{} {}", words[at / 30], words[30 + at % 30])).collect();
        let (stored, strangers) = names.split_at(300);
        let values: Vec<String> = (0..300).map(|at| format!("desk {at}")).collect();
        let memory = Subject::new(
            &server,
            json!({"model": model, "x": {"kind": "text"}, "y": {"kind": "text"}, "half_life": 50}),
        )
        .await;
        for pair in pairs(stored, &values) {
            memory.teach([pair]).await;
        }
        let young: Vec<String> = (250..300).map(|at| at.to_string()).collect();
        assert_eq!(memory.matches("x", &stored[250..]).await, young);
        assert_eq!(memory.matches("y", &values[250..]).await, young);
        let typos: Vec<String> =
            (0..500).map(|at| with_typo(&mut random, &stored[250 + at % 50]).to_uppercase()).collect();
        // By default, a typo that makes another name or a word is not forgiven, nor is one in a name of two letters.
        for (options, fewest_hits, most_false_alarms) in
            [(json!({"threshold": 0.75}), 0.97, 0.03), (json!({}), 0.7, 0.0)]
        {
            let found = memory.recall_all("x", &typos, options.clone()).await;
            let hits = share(found.iter().zip(young.iter().cycle()).map(|(found, id)| found["match"]["id"] == *id));
            let found = memory.recall_all("x", strangers, options).await;
            let false_alarms = share(found.iter().map(|found| !found["match"].is_null()));
            println!("{model}: {hits:.3} with a typo, {false_alarms:.3} false alarms");
            assert!(hits >= fewest_hits && false_alarms <= most_false_alarms, "{model}: {hits}, {false_alarms}");
        }
    }
}

#[tokio::test]
async fn text_is_the_same_in_any_case_form_or_spacing_and_comes_back_as_sent() {
    let server = Server::start().await;
    let same = [
        ("Cafe\u{301} Zoë", " CAFÉ  ZOE\u{308}\n"),
        ("Straße", "STRASSE"),
        ("ΟΔΟΣ", "οδος"),
        ("ﬁle １２", "file 12"),
        ("東京タワー", "東京ﾀﾜｰ"),
    ];
    let memory = Subject::new(&server, json!({"x": {"kind": "text"}})).await;
    for (sent, cue) in same {
        let id = memory.teach([json!({"x": sent})]).await["pairs"][0]["id"].clone();
        let found = &memory.recall(json!({"x": cue})).await["match"];
        assert_eq!((&found["x"], found["similarity"].as_f64()), (&json!(sent), Some(1.0)));
        assert_eq!(memory.teach([json!({"x": cue})]).await["pairs"][0]["replaced"], json!([id]));
    }
    let long = "a long text about a garden. ".repeat(1000);
    memory.teach([json!({"id": "long", "x": long})]).await;
    let mut last = 1.0;
    for edits in 1..5 {
        let found = &memory.recall(json!({"x": long.replacen('g', "q", edits)})).await["match"];
        assert!(found["id"] == "long" && found["similarity"].as_f64().unwrap() < last);
        last = found["similarity"].as_f64().unwrap();
    }
}

#[tokio::test]
async fn one_slot_returns_the_current_fact() {
    let server = Server::start().await;
    for (model, by_id) in [("bhm", true), ("bhm", false), ("modern", true)] {
        let mut random = Random::new(41);
        let words: Vec<&str> = "ada ben chen david elena farid grace hana hall attic cellar garden kitchen study \
            key cup map lamp rope book coin pen bag torch"
            .split(' ')
            .collect();
        let memory = Subject::new(&server, json!({"model": model, "x": {"kind": "record"}, "half_life": 50})).await;
        let mut current = HashMap::new();
        for _ in 0..300 {
            let person = &words[random.below(8)];
            let fact =
                json!({"person": person, "room": words[8 + random.below(6)], "holding": words[14 + random.below(10)]});
            memory.teach([json!({"x": fact, "id": by_id.then_some(person)})]).await;
            current.insert(person, fact.clone());
            let mut cues: Vec<Value> = current.keys().map(|person| json!({"person": person, "room": null})).collect();
            cues.push(json!({"room": fact["room"]}));
            let found = memory.recall_all("x", &cues, json!({})).await;
            assert!(
                found.iter().zip(current.values().chain([&fact])).all(|(found, fact)| found["match"]["x"] == *fact)
            );
        }
        let (person, fact) = current.iter().next().unwrap();
        let room = if by_id { words[8..14].iter().find(|room| fact["room"] != **room).unwrap() } else { &words[14] };
        assert_eq!(memory.recall(json!({"x": {"person": person, "room": room}})).await, json!({"match": null}));
    }
}

#[tokio::test]
async fn records_ignore_key_order_and_number_spelling_but_not_types() {
    let server = Server::start().await;
    let memory = Subject::new(&server, json!({"x": {"kind": "record"}})).await;
    memory.teach([json!({"id": "first", "x": {"z": 3.0, "on": true, "big": 9007199254740993u64}})]).await;
    assert!(memory.get("items/first").await.text().contains(r#"{"z":3.0,"on":true,"big":9007199254740993}"#));
    let cues = [json!({"z": 3}), json!({"on": true, "z": 3e0}), json!({"z": "3"}), json!({"big": 9007199254740992u64})];
    assert_eq!(memory.matches("x", &cues).await, [json!("first"), json!("first"), Value::Null, Value::Null]);
    let reply = memory.teach([json!({"x": {"big": 9007199254740993u64, "on": true, "z": 3}})]).await;
    assert_eq!(reply["pairs"][0]["replaced"], json!(["first"]));
}

#[tokio::test]
async fn embeddings_of_any_scale_are_found_at_a_cosine_of_point_eight() {
    let server = Server::start().await;
    for model in MODELS {
        let mut random = Random::new(42);
        let scaled = |at: usize| random.normal(384).iter().map(|value| value * [1e-30, 1.0, 1e30][at % 3]).collect();
        let xs: Vec<Pattern> = (0..300).map(scaled).collect();
        let unit =
            |vector: &Pattern| -> Pattern { vector.iter().map(|value| value / dot(vector, vector).sqrt()).collect() };
        let mut near = |x: &Pattern| {
            unit(x).iter().zip(unit(&random.normal(384))).map(|(x, noise)| 0.8 * x + 0.6 * noise).collect()
        };
        let cues: Vec<Pattern> = xs[200..].iter().map(&mut near).collect();
        let settings =
            json!({"model": model, "x": {"kind": "embedding", "size": 384}, "y": {"kind": "text"}, "half_life": 50});
        let memory = Subject::new(&server, settings).await;
        for pair in pairs(&xs, &(0..300).map(|at| format!("note {at}")).collect::<Vec<_>>()) {
            memory.teach([pair]).await;
        }
        let hits =
            share((200..).zip(memory.matches("x", &cues).await).map(|(at, found)| found == json!(at.to_string())));
        println!("{model}: {hits:.2} of the embeddings");
        assert!(hits >= 0.98, "{model}: {hits}");
        assert!(
            memory
                .matches("x", &(0..50).map(|_| random.normal(384)).collect::<Vec<_>>())
                .await
                .iter()
                .all(Value::is_null)
        );
        assert_eq!(numbers(&memory.recall(json!({"y": "note 299"})).await["match"]["x"]), xs[299]);
    }
}

#[tokio::test]
async fn a_text_recalls_a_pattern_and_the_pattern_its_text() {
    let server = Server::start().await;
    let (names, pictures) = (["kettle", "ladder", "window", "candle"], Random::new(43).signs(4, 49));
    for model in MODELS {
        let memory =
            Subject::new(&server, json!({"model": model, "x": {"kind": "text"}, "y": 49, "half_life": 50})).await;
        memory.teach(pairs(&names, &pictures)).await;
        let reply = memory.recall(json!({"x": "Lader"})).await;
        assert_eq!(
            (numbers(&reply["y"]), reply.get("x"), &reply["attractor"]["id"]),
            (pictures[1].clone(), None, &json!("1"))
        );
        let reply = memory.recall(json!({"y": Random::new(44).flipped(&pictures[2], 4), "top_k": 2})).await;
        assert_eq!((numbers(&reply["y"]), &reply["match"]["x"]), (pictures[2].clone(), &json!("window")));
        assert_eq!(
            list(&reply["candidates"]).iter().map(|item| item["accepted"] == true).collect::<Vec<_>>(),
            [true, false]
        );
    }
}

#[tokio::test]
async fn a_misspelt_word_recalls_its_whole_letter() {
    let server = Server::start().await;
    let (names, capitals): (Vec<&str>, _) = (SURNAMES.split(' ').filter(|name| name.len() > 4).collect(), alphabet().0);
    let memory = Subject::new(&server, json!({"x": {"kind": "text"}, "y": 49, "half_life": 50})).await;
    for pair in pairs(&names, &capitals) {
        memory.teach([pair]).await;
    }
    let typos: Vec<String> = names.iter().map(|name| format!("{}{}", &name[..3], &name[2..])).collect();
    for (result, capital) in memory.recall_all("x", &typos, json!({})).await.iter().zip(&capitals) {
        assert_eq!(numbers(&result["y"]), *capital);
    }
}

#[tokio::test]
async fn another_number_is_not_a_typo() {
    let server = Server::start().await;
    let memory = Subject::new(&server, json!({"x": {"kind": "text"}})).await;
    memory.teach(singles(&["the customer's order number 001047", "meeting on 2027-01-04", "kettle"])).await;
    let cues = ["the customer's order number 001077", "meeting on 2027-01-0", "meeitng on 2027-01-04", "k3ttle"];
    assert_eq!(json!(memory.matches("x", &cues).await), json!([null, null, "1", null]));
}

#[tokio::test]
async fn a_record_recalls_itself_beside_a_newer_one_with_more_slots() {
    let server = Server::start().await;
    let memory = Subject::new(&server, json!({"x": {"kind": "record"}})).await;
    memory.teach(singles(&[json!({"a": 1, "b": 2}), json!({"a": 1, "b": 2, "c": 3})])).await;
    assert_eq!(memory.matches("x", &[json!({"a": 1, "b": 2}), json!({"a": 1})]).await, ["0", "1"]);
}

/// Stored weights depend on these codes, so a change to any of them breaks users' memories.
#[tokio::test]
async fn encodings_are_pinned() {
    let server = Server::start().await;
    let cases = [
        (json!({"kind": "text", "size": 70}), json!("Zoë's 東京"), "9d7bcb984de4359ef2"),
        (
            json!({"kind": "record", "size": 70}),
            json!({"room": "Hall", "floor": 2.0, "lit": true, "load": 0.25}),
            "28fb58aad90a0a1531",
        ),
        (
            json!({"kind": "embedding", "size": 5}),
            json!([0.3, -1.25, 7, 0.001, 2]),
            "2865e003cada76dae759479b6e2d8935cfea7a4b02fa759ebc4a1b287704c6af",
        ),
    ];
    let mut codes = Vec::new();
    for (layer, value, _) in &cases {
        // After one trial from zero, the weights to a single unit that is on are a multiple of the code.
        let memory = Subject::new(&server, json!({"x": layer, "y": 1})).await;
        memory.post("train", json!({"pairs": [{"x": value, "y": [1]}], "epochs": 1})).await.ok();
        let digit = |weights: &[f64]| {
            format!("{:x}", weights.iter().fold(0, |bits, &weight| bits * 2 + u8::from(weight > 0.0)))
        };
        codes.push(memory.weights("w").await[0].chunks(4).map(digit).collect::<String>());
    }
    assert_eq!(codes, cases.map(|(_, _, golden)| golden));
}

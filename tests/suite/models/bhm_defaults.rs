//! What the BHM promises on its default settings.

use serde_json::{Value, json};

use super::{Pattern, Random, Subject, alphabet, exact_share, largest_gap, list, numbers, pairs, singles};
use crate::support::Server;

#[tokio::test]
async fn an_alphabet_taught_one_pair_a_call_comes_back_both_ways() {
    let server = Server::start().await;
    let (capitals, small) = alphabet();
    let memory = Subject::new(&server, json!({"x": 49, "y": 49})).await;
    for pair in pairs(&capitals, &small) {
        memory.teach([pair]).await;
    }
    assert_eq!(exact_share(&memory, "x", &capitals, "y", &small).await, 1.0);
    assert_eq!(exact_share(&memory, "y", &small, "x", &capitals).await, 1.0);
    assert_eq!(memory.matches("x", &capitals).await, (0..26).map(|id| id.to_string()).collect::<Vec<_>>());
}

#[tokio::test]
async fn groups_of_five_survive_four_flips_under_a_half_life_of_five() {
    let server = Server::start().await;
    let (capitals, small) = alphabet();
    let mut random = Random::new(5);
    for (other, targets) in [("y", &small), ("x", &capitals)] {
        let memory = Subject::new(&server, json!({"x": 49, "y": (other == "y").then_some(49), "half_life": 5})).await;
        let all = if other == "y" { pairs(&capitals, &small) } else { singles(&capitals) };
        let mut noisy = 0.0;
        for group in (0..25).step_by(5).map(|start| start..start + 5) {
            memory.teach(all[group.clone()].to_vec()).await;
            let (xs, ys) = (&capitals[group.clone()], &targets[group]);
            assert_eq!(exact_share(&memory, "x", xs, other, ys).await, 1.0);
            let cues: Vec<Pattern> = (0..400).map(|cue| random.flipped(&xs[cue % 5], 4)).collect();
            noisy += exact_share(&memory, "x", &cues, other, ys).await / 5.0;
        }
        println!("groups of five to {other}, four flips: {noisy:.3}");
        assert!(noisy >= 0.9, "{noisy}");
    }
}

#[tokio::test]
async fn the_default_tolerates_noise_as_well_as_three_hundred_epochs() {
    let server = Server::start().await;
    let (capitals, _) = alphabet();
    let curve = |dynamics: &str| json!({"flips": [2, 4, 6, 8], "repeats": 1040, "dynamics": dynamics});
    let paper = Subject::new(&server, json!({"x": 49})).await;
    paper.post("train", json!({"pairs": singles(&capitals), "epochs": 300})).await.ok();
    let paper = paper.exact(curve("cubic")).await;
    let memory = Subject::new(&server, json!({"x": 49})).await;
    memory.teach(singles(&capitals)).await;
    let ours = memory.exact(curve("auto")).await;
    println!("default: {ours:.3?}; 300 epochs: {paper:.3?}");
    assert!(ours.iter().zip(&paper).all(|(ours, paper)| *ours >= 0.9 * paper), "{ours:?} against {paper:?}");
}

#[tokio::test]
async fn a_stream_keeps_one_half_life_and_nothing_past_four() {
    let server = Server::start().await;
    let mut random = Random::new(6);
    let (xs, ys) = (random.signs(300, 256), random.signs(300, 256));
    let cues: Vec<Pattern> = xs.iter().map(|x| random.flipped(x, 26)).collect();
    for at_once in [1, 300] {
        let memory = Subject::new(&server, json!({"x": 256, "y": 256, "half_life": 30})).await;
        for group in pairs(&xs, &ys).chunks(at_once) {
            assert_eq!(memory.train(group.to_vec()).await["lost"], json!([]));
        }
        assert_eq!(exact_share(&memory, "x", &cues[270..], "y", &ys[270..]).await, 1.0);
        assert_eq!(memory.matches("x", &cues[270..]).await, (270..300).map(|id| id.to_string()).collect::<Vec<_>>());
        assert!(memory.matches("x", &xs[..180]).await.iter().all(Value::is_null));
        assert!(memory.matches("x", &random.signs(100, 256)).await.iter().all(Value::is_null));
        assert_eq!(memory.ids().await.len(), 121);
    }
}

#[tokio::test]
async fn a_large_lasting_memory_taught_one_pair_a_call_keeps_them_all() {
    let server = Server::start().await;
    let mut random = Random::new(13);
    let (xs, ys) = (random.signs(75, 400), random.signs(75, 300));
    let memory = Subject::new(&server, json!({"x": 400, "y": 300})).await;
    for pair in pairs(&xs, &ys) {
        memory.teach([pair]).await;
    }
    let cues: Vec<Pattern> = xs.iter().map(|x| random.flipped(x, 40)).collect();
    assert_eq!(exact_share(&memory, "x", &cues, "y", &ys).await, 1.0);
    assert_eq!(exact_share(&memory, "y", &ys, "x", &xs).await, 1.0);
}

#[tokio::test]
async fn grey_levels_come_back_within_three_percent() {
    let server = Server::start().await;
    let mut random = Random::new(7);
    let shared = random.uniform(0.0, 100.0, 64);
    let mut image =
        |_| random.uniform(0.0, 155.0, 64).iter().zip(&shared).map(|(own, shared)| (own + shared).round()).collect();
    let (xs, ys): (Vec<Pattern>, Vec<Pattern>) = ((0..12).map(&mut image).collect(), (0..12).map(&mut image).collect());
    let layer = json!({"kind": "real", "size": 64, "range": [0, 255]});
    for (beta, y) in [(1.0, Some(&layer)), (0.95, Some(&layer)), (1.0, None)] {
        let memory = Subject::new(&server, json!({"x": layer, "y": y, "beta": beta})).await;
        for pair in if y.is_some() { pairs(&xs, &ys) } else { singles(&xs) } {
            memory.teach([pair]).await;
        }
        for (at, result) in memory.recall_all("x", &xs, json!({})).await.iter().enumerate() {
            assert!(largest_gap(&numbers(&result["x"]), &xs[at]) <= 0.03 * 255.0);
            assert!(y.is_none() || largest_gap(&numbers(&result["y"]), &ys[at]) <= 0.03 * 255.0);
            assert_eq!(result["attractor"], json!({"kind": "stored", "id": at.to_string()}));
            assert_eq!(numbers(&result["match"]["x"]), xs[at]);
        }
    }
}

#[tokio::test]
async fn many_letters_can_share_few_labels() {
    let server = Server::start().await;
    let (capitals, _) = alphabet();
    let mut random = Random::new(8);
    let classes: Vec<Pattern> =
        (0..26).map(|letter| if letter % 3 == 0 { vec![1.0, -1.0] } else { vec![-1.0, 1.0] }).collect();
    for labels in [classes, random.signs(26, 8)] {
        let memory = Subject::new(&server, json!({"x": 49, "y": labels[0].len()})).await;
        for pair in pairs(&capitals, &labels) {
            memory.teach([pair]).await;
        }
        assert_eq!(exact_share(&memory, "x", &capitals, "y", &labels).await, 1.0);
        let reply = memory.recall(json!({"x": capitals[3]})).await;
        assert_eq!((&reply["steps"], &reply["attractor"]["id"]), (&json!(1), &json!("3")));
    }
}

#[tokio::test]
async fn the_latest_pair_wins_even_where_equation_4_stalls() {
    let server = Server::start().await;
    let mut random = Random::new(9);
    let (xs, ys) = (random.signs(6, 40), random.signs(6, 30));
    let opposite = |pattern: &Pattern| pattern.iter().map(|unit| -unit).collect::<Pattern>();
    let memory = Subject::new(&server, json!({"x": 40, "y": 30})).await;
    memory.post("train", json!({"pairs": pairs(&xs, &ys), "epochs": 200})).await.ok();

    let reply = memory.teach([json!({"x": xs[0], "y": opposite(&ys[0])})]).await;
    assert_eq!(reply["pairs"][0]["replaced"], json!(["0"]));
    assert_eq!(numbers(&memory.recall(json!({"x": xs[0]})).await["y"]), opposite(&ys[0]));

    // With no bias, opposite x cannot have y that are not opposite: the older pair goes, and the reply says so.
    let y = random.signs(1, 30).remove(0);
    let reply = memory.train([json!({"x": opposite(&xs[1]), "y": y})]).await;
    assert_eq!((&reply["pairs"][0]["learned"], &reply["lost"]), (&json!(true), &json!(["1"])));
    assert_eq!(exact_share(&memory, "x", &xs[2..], "y", &ys[2..]).await, 1.0);

    // It costs later writes nothing, unless they take the match that is left of it.
    let matched = async || !memory.matches("x", &xs[1..2]).await[0].is_null();
    let was_matched = matched().await;
    let reply = memory.train([json!({"x": random.signs(1, 40)[0], "y": random.signs(1, 30)[0]})]).await;
    let lost = if was_matched && !matched().await { json!(["1"]) } else { json!([]) };
    assert_eq!((&reply["pairs"][0]["learned"], &reply["lost"]), (&json!(true), &lost));
}

#[tokio::test]
async fn a_young_pair_is_recalled_unless_a_reply_said_otherwise() {
    let server = Server::start().await;
    let mut random = Random::new(10);
    // Overloaded, so that there is something to report.
    for settings in
        [json!({"x": 24, "y": 24, "half_life": 30}), json!({"x": 24, "y": 24, "half_life": 30, "model": "kosko"})]
    {
        let (xs, ys) = (random.signs(70, 24), random.signs(70, 24));
        let memory = Subject::new(&server, settings).await;
        let mut reported = Vec::new();
        for (newest, pair) in pairs(&xs, &ys).into_iter().enumerate() {
            let reply = memory.train([pair]).await;
            let mut now = list(&reply["lost"]).clone();
            now.extend((reply["pairs"][0]["learned"] == false).then(|| json!(newest.to_string())));
            reported.extend(now.clone());
            let oldest = newest.saturating_sub(30);
            for (id, result) in (oldest..).zip(memory.recall_all("x", &xs[oldest..=newest], json!({})).await) {
                let (recalled, id) = (numbers(&result["y"]) == ys[id], json!(id.to_string()));
                assert!(if recalled { !now.contains(&id) } else { reported.contains(&id) }, "{id} after {newest}");
            }
        }
        assert!(!reported.is_empty());
    }
}

#[tokio::test]
async fn more_lasting_items_than_units_are_refused_with_the_remedies() {
    let server = Server::start().await;
    let all = singles(&Random::new(11).signs(17, 16));
    let memory = Subject::new(&server, json!({"x": 16})).await;
    memory.teach(all[..16].to_vec()).await;
    let problem = memory.post("train", json!({"pairs": all[16..]})).await.problem(409, "memory_full");
    assert!(problem["detail"].as_str().unwrap().contains("half_life"));
    memory.teach(all[..1].to_vec()).await;
    memory.post("train", json!({"pairs": all[16..], "beta": 0.9})).await.ok();
}

#[tokio::test]
async fn partial_cues_are_completed_and_clamped_units_stay() {
    let server = Server::start().await;
    let xs = Random::new(12).signs(4, 60);
    for model in ["bhm", "hopfield", "kosko", "modern"] {
        let memory = Subject::new(&server, json!({"model": model, "x": 60})).await;
        memory.teach(singles(&xs)).await;
        let mut cue: Vec<Option<f64>> =
            xs[1].iter().enumerate().map(|(unit, &value)| (unit < 30).then_some(value)).collect();
        cue[0] = Some(-xs[1][0]);
        let reply = memory.recall(json!({"x": cue})).await;
        assert_eq!(numbers(&reply["x"]), xs[1], "{model}");
        assert_eq!((&reply["stopped"], &reply["match"]["id"]), (&json!("stable"), &json!("1")));
        assert!((reply["match"]["similarity"].as_f64().unwrap() - 28.0 / 30.0).abs() < 1e-6);

        let clamped = memory.recall(json!({"x": cue, "clamp": true})).await;
        assert_eq!(numbers(&clamped["x"]), [&[-xs[1][0]], &xs[1][1..]].concat(), "{model}");
        assert_eq!(clamped["attractor"]["kind"], "spurious");
    }
}

//! What forgetting and decay leave of a BHM's other items.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Pattern, Random, Subject, largest_gap, list, numbers, pairs, relative_error, share, singles};
use crate::support::{Api, Reply, Server};

async fn stream(api: &Api, settings: Value, xs: &[Pattern], ys: &[Pattern]) -> Subject {
    let memory = Subject::new(api, settings).await;
    for pair in pairs(xs, ys) {
        memory.teach([pair]).await;
    }
    memory
}

async fn exact_from_noise(memory: &Subject, xs: &[Pattern], ys: &[Pattern]) -> f64 {
    let mut random = Random::new(1);
    let cues: Vec<Pattern> = xs.iter().cycle().take(400).map(|x| random.flipped(x, x.len() / 10)).collect();
    let results = memory.recall_all("x", &cues, json!({})).await;
    share(results.iter().zip(ys.iter().cycle()).map(|(result, y)| numbers(&result["y"]) == *y))
}

/// The worst grey level in either direction, as a share of the range.
async fn worst_grey(memory: &Subject, xs: &[Pattern], ys: &[Pattern]) -> f64 {
    let mut worst: f64 = 0.0;
    for (side, cues, other, expected) in [("x", xs, "y", ys), ("y", ys, "x", xs)] {
        for (result, expected) in memory.recall_all(side, cues, json!({})).await.iter().zip(expected) {
            worst = worst.max(largest_gap(&numbers(&result[other]), expected) / 2.0);
        }
    }
    worst
}

fn greys(random: &mut Random, count: usize) -> Vec<Pattern> {
    (0..count).map(|_| random.uniform(-1.0, 1.0, 64)).collect()
}

fn grey_settings() -> Value {
    let layer = json!({"kind": "real", "size": 64});
    json!({"x": layer, "y": layer, "half_life": 10})
}

#[tokio::test]
async fn a_forget_after_five_half_lives_keeps_the_tolerance_of_noise() {
    let server = Server::start().await;
    let mut random = Random::new(80);
    for (units, half_life) in [(64, 8), (128, 16), (256, 30)] {
        let count = 5 * half_life;
        let (xs, ys) = (random.signs(count, units), random.signs(count, units));
        let memory = stream(&server, json!({"x": units, "y": units, "half_life": half_life}), &xs, &ys).await;
        let young = count - half_life..;
        let before = exact_from_noise(&memory, &xs[young.clone()], &ys[young.clone()]).await;
        assert!(memory.forget(&(count - 2 * half_life).to_string()).await.is_empty());
        let after = exact_from_noise(&memory, &xs[young.clone()], &ys[young]).await;
        println!("{units} units: {before:.3} before the forget, {after:.3} after");
        assert!(after >= 0.92 && after >= before - 0.02, "{units} units: {before}, then {after}");
    }
}

#[tokio::test]
async fn a_lasting_memory_keeps_its_wide_basins_through_a_forget_although_it_has_faded_items() {
    let (server, mut random) = (Server::start().await, Random::new(87));
    let memory = Subject::new(&server, json!({"x": 100})).await;
    let patterns = singles(&random.signs(33, 100));
    memory.teach(patterns[..3].to_vec()).await;
    memory.post("decay", json!({"trials": 1, "beta": 0.4})).await.ok();
    memory.teach(patterns[3..].to_vec()).await;
    let trial = json!({"flips": [15], "repeats": 600});
    let before = memory.exact(trial.clone()).await[0];
    assert!(memory.forget("3").await.is_empty());
    let after = memory.exact(trial).await[0];
    assert!(after >= 0.9 && after >= before - 0.03, "{before}, then {after}");
}

#[tokio::test]
async fn a_forget_leaves_no_trace_in_a_crowded_memory_either() {
    let (server, mut random) = (Server::start().await, Random::new(88));
    for _ in 0..3 {
        let (mut xs, ys) = (random.signs(22, 16), random.signs(22, 16));
        let mut snapshots = Vec::new();
        for forgotten in random.signs(2, 16) {
            xs[3] = forgotten;
            let memory = Subject::new(&server, json!({"x": 16, "y": 16})).await;
            memory.post("train", json!({"pairs": pairs(&xs, &ys), "epochs": 50})).await.ok();
            memory.forget("3").await;
            snapshots.push(memory.get("snapshot").await.body);
        }
        assert!(snapshots[0] == snapshots[1]);
    }
}

#[tokio::test]
async fn grey_levels_are_learned_as_well_after_a_forget() {
    let server = Server::start().await;
    let mut random = Random::new(81);
    let (xs, ys) = (greys(&mut random, 75), greys(&mut random, 75));
    let memory = stream(&server, grey_settings(), &xs[..50], &ys[..50]).await;
    assert!(memory.forget("30").await.is_empty());
    for pair in pairs(&xs, &ys).split_off(50) {
        memory.teach([pair]).await;
    }
    assert!(worst_grey(&memory, &xs[65..], &ys[65..]).await <= 0.03);
}

#[tokio::test]
async fn decay_and_forgetting_the_newest_keep_young_grey_levels_while_old_ones_fade() {
    let server = Server::start().await;
    let mut random = Random::new(82);
    let (xs, ys) = (greys(&mut random, 30), greys(&mut random, 30));
    let memory = stream(&server, grey_settings(), &xs, &ys).await;
    let strength = async |at: usize| {
        memory.recall(json!({"x": xs[at], "top_k": 1})).await["candidates"][0]["strength"].as_f64().unwrap()
    };
    let old = strength(15).await;
    assert!(memory.decay(5).await.is_empty());
    assert!(worst_grey(&memory, &xs[24..], &ys[24..]).await <= 0.03);
    assert!(strength(15).await < 0.8 * old);
    for newest in [29, 28, 27] {
        assert!(memory.forget(&newest.to_string()).await.is_empty());
        assert!(worst_grey(&memory, &xs[24..newest], &ys[24..newest]).await <= 0.03);
    }
    assert!(memory.decay(20).await.is_empty());
    assert!(strength(26).await < 0.3);
}

#[tokio::test]
async fn a_forget_leaves_most_older_grey_items_their_matches() {
    let server = Server::start().await;
    let mut random = Random::new(86);
    let (xs, ys) = (greys(&mut random, 40), greys(&mut random, 40));
    let memory = stream(&server, grey_settings(), &xs, &ys).await;
    memory.forget("39").await;
    // From one to two and a half half-lives old. Interference may take the odd one, as it does without a forget.
    let matches = memory.matches("x", &xs[14..29]).await;
    assert!(share(matches.iter().zip(14..).map(|(found, id)| *found == json!(id.to_string()))) >= 0.9, "{matches:?}");
}

#[tokio::test]
async fn decay_only_scales_weights_that_hold_no_grey_levels_yet() {
    let server = Server::start().await;
    let mut random = Random::new(83);
    let signs = json!({"x": 64, "y": {"kind": "bipolar", "size": 64}, "half_life": 10});
    for (settings, values, epochs) in
        [(signs, random.signs(12, 64), None), (grey_settings(), greys(&mut random, 12), Some(1))]
    {
        let memory = Subject::new(&server, settings).await;
        memory.post("train", json!({"pairs": pairs(&values[..6], &values[6..]), "epochs": epochs})).await.ok();
        let mut expected = [memory.weights("w").await, memory.weights("v").await];
        expected.iter_mut().flatten().flatten().for_each(|weight| *weight *= 0.5_f64.powf(0.3));
        memory.decay(3).await;
        for (name, expected) in ["w", "v"].iter().zip(expected) {
            assert!(relative_error(&memory.weights(name).await, &expected) < 1e-6);
        }
    }
}

#[tokio::test]
async fn a_forget_rebuilds_ruined_weights_from_the_items_alone() {
    let server = Server::start().await;
    let mut random = Random::new(84);
    let (xs, ys) = (random.signs(40, 64), random.signs(40, 64));
    let sound = stream(&server, json!({"x": 64, "y": 64, "half_life": 8}), &xs, &ys).await;
    let mut file = sound.get("snapshot").await.body;
    // The weights are the first tensors, being the widest.
    let start = 8 + usize::from_le_bytes(*file.first_chunk().unwrap());
    let noise = random.uniform(-1.0, 1.0, 2 * 64 * 64).into_iter().flat_map(|weight| (weight as f32).to_le_bytes());
    file[start..].iter_mut().zip(noise).for_each(|(byte, noise)| *byte = noise);
    let ruined = Subject { api: server.clone(), path: "/v1/memories/ruined".into() };
    Reply::of(server.request(Method::PUT, "/v1/memories/ruined/snapshot").body(file)).await.ok();
    assert_eq!(exact_from_noise(&ruined, &xs[32..], &ys[32..]).await, 0.0);

    assert!(ruined.forget("20").await.is_empty());
    sound.forget("20").await;
    assert!(ruined.weights("w").await == sound.weights("w").await);
    assert!(exact_from_noise(&ruined, &xs[32..], &ys[32..]).await >= 0.92);
}

#[tokio::test]
async fn a_decay_that_would_be_too_much_work_is_refused() {
    let (roomy, strict) = (Server::start().await, Server::with(&["--max-work", "500000"]).await);
    let mut random = Random::new(85);
    let memory = stream(&roomy, grey_settings(), &greys(&mut random, 10), &greys(&mut random, 10)).await;
    let file = memory.get("snapshot").await.body;
    Reply::of(strict.request(Method::PUT, "/v1/memories/m/snapshot").body(file)).await.ok();
    strict.post("/v1/memories/m/decay", json!({"trials": 1})).await.problem(413, "too_much_work");
    strict.post("/v1/memories/m/decay", json!({"trials": 11})).await.ok();
    assert_eq!(list(&strict.get("/v1/memories/m/items").await.ok()["items"]).len(), 10);
}

//! Which patterns and embeddings count as copies of an item. `tests/outside/recognition.py` tries public data.

use serde_json::{Value, json};

use super::{Pattern, Random, Subject, alphabet, numbers, pairs, share, singles};
use crate::support::{Api, Server};

const SIDE: usize = 28;

async fn holding<T: serde::Serialize>(api: &Api, layer: Value, items: &[T]) -> Subject {
    let memory = Subject::new(api, json!({"model": "modern", "x": layer})).await;
    memory.teach(singles(items)).await;
    memory
}

/// The share of the cues that match their item, when they go through the first `items` in turn.
async fn found<T: serde::Serialize>(memory: &Subject, cues: &[T], items: usize) -> f64 {
    share(memory.matches("x", cues).await.iter().enumerate().map(|(at, id)| *id == json!((at % items).to_string())))
}

async fn matched<T: serde::Serialize>(memory: &Subject, cues: &[T]) -> f64 {
    share(memory.matches("x", cues).await.iter().map(|id| !id.is_null()))
}

fn damaged<T>(items: &[Pattern], count: usize, damage: impl FnMut(&Pattern) -> T) -> Vec<T> {
    items.iter().cycle().take(count).map(damage).collect()
}

/// NaN is sent as `null`.
fn hiding(random: &mut Random, pattern: &[f64], count: usize) -> Pattern {
    let mut pattern = pattern.to_vec();
    random.some(count, pattern.len()).into_iter().for_each(|unit| pattern[unit] = f64::NAN);
    pattern
}

/// A thick line through four points near the middle of a page, from −1 for paper to 1 for ink.
fn scribble(random: &mut Random) -> Pattern {
    let points = random.uniform(6.0, 22.0, 8);
    let along = |step: usize| {
        let (from, share) = (step / 30 * 2, (step % 30) as f64 / 30.0);
        [0, 1].map(|axis| points[from + axis] * (1.0 - share) + points[from + 2 + axis] * share)
    };
    let line: Vec<[f64; 2]> = (0..90).map(along).collect();
    let level = |unit: usize| {
        let distances = line.iter().map(|[x, y]| (x - (unit % SIDE) as f64).hypot(y - (unit / SIDE) as f64));
        (3.6 - 2.0 * distances.fold(f64::MAX, f64::min)).clamp(-1.0, 1.0)
    };
    (0..SIDE * SIDE).map(level).collect()
}

fn mapped(patterns: &[Pattern], map: impl Fn(f64) -> f64) -> Vec<Pattern> {
    patterns.iter().map(|pattern| pattern.iter().copied().map(&map).collect()).collect()
}

#[tokio::test]
async fn letters_are_found_under_noise_and_from_half_of_their_pixels() {
    let (server, mut random, (capitals, small)) = (Server::start().await, Random::new(70), alphabet());
    let memory = Subject::new(&server, json!({"x": {"shape": [7, 7]}, "y": 49})).await;
    memory.teach(pairs(&capitals, &small)).await;
    for (flips, least) in [(4, 0.99), (8, 0.85)] {
        let share = found(&memory, &damaged(&capitals, 2600, |letter| random.flipped(letter, flips)), 26).await;
        assert!(share >= least, "{flips} flips: {share}");
    }
    assert!(found(&memory, &damaged(&capitals, 520, |letter| hiding(&mut random, letter, 24)), 26).await >= 0.9);
    let strangers = random.signs(1000, 49);
    assert!(matched(&memory, &strangers).await <= 0.03);
    assert!(matched(&memory, &damaged(&strangers, 1000, |cue| hiding(&mut random, cue, 24))).await <= 0.03);
    assert_eq!(matched(&memory, &damaged(&capitals, 26, |letter| hiding(&mut random, letter, 45))).await, 0.0);
    assert_eq!(matched(&memory, &[[-1; 49], [1; 49]].map(Vec::from)).await, 0.0);
}

#[tokio::test]
async fn random_patterns_are_found_at_thirty_percent_of_flips_among_one_or_many() {
    let (server, mut random) = (Server::start().await, Random::new(71));
    for (units, count) in [(256, 1), (256, 500), (1000, 20)] {
        let items = random.signs(count, units);
        let memory = holding(&server, json!(units), &items).await;
        let noisy = damaged(&items, 500, |item| random.flipped(item, units * 3 / 10));
        assert!(found(&memory, &noisy, count).await >= 0.97, "{count} of {units}");
        let half_erased = damaged(&items, 50, |item| [&item[..units / 2], &vec![-1.0; units / 2]].concat());
        assert_eq!(found(&memory, &half_erased, count).await, 1.0, "{count} of {units}");
        assert!(matched(&memory, &random.signs(1000, units)).await <= 0.01, "{count} of {units}");
        assert_eq!(matched(&memory, &mapped(&items, |unit| -unit)[..1]).await, 0.0);
    }
}

#[tokio::test]
async fn a_shared_background_is_no_likeness_in_either_ink() {
    let (server, mut random) = (Server::start().await, Random::new(72));
    let mut pages: Vec<Pattern> = (0..300).map(|_| scribble(&mut random)).collect();
    pages.push(vec![-1.0; SIDE * SIDE]);
    for (kind, ink, count) in [("bipolar", 1.0, 1), ("bipolar", -1.0, 100), ("binary", 1.0, 100), ("binary", -1.0, 10)]
    {
        let pages = mapped(&pages, |level| ink * level.signum());
        let sent = |pages: &[Pattern]| mapped(pages, |unit| if kind == "binary" { (unit + 1.0) / 2.0 } else { unit });
        let layer =
            if count == 10 { json!({"kind": kind, "size": 784}) } else { json!({"kind": kind, "shape": [28, 28]}) };
        let memory = holding(&server, layer, &sent(&pages[..count])).await;
        let noisy = damaged(&pages[..count], 300, |page| random.flipped(page, 196));
        assert!(found(&memory, &sent(&noisy), count).await >= 0.97, "{kind} {count}");
        let partial = damaged(&pages[..count], 100, |page| hiding(&mut random, page, 500));
        assert!(found(&memory, &sent(&partial), count).await >= 0.97, "{kind} {count}");
        assert!(matched(&memory, &sent(&pages[100..300])).await <= 0.03, "{kind} {count}");
        let partial = damaged(&pages[100..300], 200, |page| hiding(&mut random, page, 392));
        assert!(matched(&memory, &sent(&partial)).await <= 0.03, "{kind} {count}");
        let only_paper = [&pages[0][..56], &[f64::NAN; 728]].concat();
        assert_eq!(matched(&memory, &sent(&[pages[300].clone(), only_paper])).await, 0.0, "{kind} {count}");
    }
}

#[tokio::test]
async fn grey_pages_are_found_under_noise_and_others_are_not() {
    let (server, mut random) = (Server::start().await, Random::new(73));
    let pages: Vec<Pattern> = (0..300).map(|_| scribble(&mut random)).collect();
    let layer = json!({"kind": "real", "shape": [28, 28]});
    for count in [1, 100] {
        let memory = holding(&server, layer.clone(), &pages[..count]).await;
        let add_noise = |page: &Pattern| -> Pattern {
            page.iter().zip(random.normal(784)).map(|(level, noise)| level + 0.6 * noise).collect()
        };
        assert!(found(&memory, &damaged(&pages[..count], 300, add_noise), count).await >= 0.97);
        assert!(matched(&memory, &pages[100..]).await <= 0.05);
        assert_eq!(matched(&memory, &[vec![-1.0; 784]]).await, 0.0);
        let half_black = damaged(&pages[..count], count, |page| [&page[..392], &[-1.0; 392]].concat());
        assert!(matched(&memory, &half_black).await - found(&memory, &half_black, count).await <= 0.03);
    }
    let faint = mapped(&pages[..10], |level| 0.05 * level - 0.6);
    let memory = holding(&server, layer, &faint[..1]).await;
    assert_eq!(found(&memory, &damaged(&faint[..1], 50, |page| random.flipped(page, 235)), 1).await, 1.0);
    assert_eq!(matched(&memory, &faint[1..]).await, 0.0);
}

#[tokio::test]
async fn one_small_smooth_picture_does_not_match_all_others() {
    let (server, mut random) = (Server::start().await, Random::new(69));
    let mut shrunk = || -> Pattern {
        let page = scribble(&mut random);
        (0..64).map(|unit| page[(7 + unit / 8 * 2) * SIDE + 7 + unit % 8 * 2].signum()).collect()
    };
    let pages: Vec<Pattern> = (0..300).map(|_| shrunk()).collect();
    for page in &pages[..10] {
        let memory = holding(&server, json!({"shape": [8, 8]}), &[page]).await;
        assert!(matched(&memory, &pages[10..]).await <= 0.05);
    }
}

#[tokio::test]
async fn a_new_page_on_the_same_form_is_no_copy() {
    let (server, mut random) = (Server::start().await, Random::new(74));
    let form = random.signs(1, 1024).remove(0);
    let mut filled = || [&form[..960], &random.signs(1, 64)[0]].concat();
    let pages: Vec<Pattern> = (0..120).map(|_| filled()).collect();
    let memory = holding(&server, json!(1024), &pages[..20]).await;
    assert!(matched(&memory, &pages[20..]).await <= 0.03);
    assert!(found(&memory, &damaged(&pages[..20], 200, |page| random.flipped(page, 100)), 20).await >= 0.97);
}

#[tokio::test]
async fn sparse_codes_are_found_from_half_of_their_units_or_among_extra_ones() {
    let (server, mut random) = (Server::start().await, Random::new(75));
    let codes: Vec<Vec<usize>> = (0..3000).map(|_| random.some(10, 1024)).collect();
    let sent = |codes: &[Vec<usize>], keep: usize| -> Vec<Value> {
        codes.iter().map(|code| json!({"on": code[..keep]})).collect()
    };
    let layer = json!({"kind": "binary", "size": 1024});
    for count in [1, 2000] {
        let memory = Subject::new(&server, json!({"model": "willshaw", "x": layer, "y": layer})).await;
        memory.train(pairs(&sent(&codes[..count], 10), &sent(&codes[1000..], 10))).await;
        assert_eq!(found(&memory, &sent(&codes[..count], 5), count).await, 1.0);
        let extra: Vec<Vec<usize>> = (0..count).map(|at| [&codes[at][..], &random.some(10, 1024)].concat()).collect();
        assert_eq!(found(&memory, &sent(&extra, 20), count).await, 1.0);
        let only_on = |code: &Vec<usize>| -> Vec<Option<u8>> {
            (0..1024).map(|unit| code[..6].contains(&unit).then_some(1)).collect()
        };
        assert_eq!(found(&memory, &Vec::from_iter(codes[..count.min(200)].iter().map(only_on)), count).await, 1.0);
        assert_eq!(matched(&memory, &Vec::from_iter(codes[2800..].iter().map(only_on))).await, 0.0);
        for keep in [10, 5] {
            assert!(matched(&memory, &sent(&codes[2000..], keep)).await <= 0.01, "{count} codes, {keep} on");
        }
    }
}

#[tokio::test]
async fn tiny_and_flat_patterns_are_found_too() {
    let server = Server::start().await;
    let memory = holding(&server, json!(9), &[["###.#..#."], ["#..#..###"], ["........."]]).await;
    let cues = [["###.#...."], ["#..?..###"], ["........."], ["#########"], ["#.#.#.#.#"]];
    assert_eq!(json!(memory.matches("x", &cues).await), json!(["0", "1", "2", null, null]));
    let layer = json!({"kind": "real", "size": 3, "range": [0, 255]});
    let memory = holding(&server, layer, &[[255, 0, 0], [0, 0, 255], [200, 200, 190], [255, 255, 255]]).await;
    let cues = [[240, 20, 10], [198, 198, 196], [0, 255, 0]];
    assert_eq!(json!(memory.matches("x", &cues).await), json!(["0", "2", null]));
}

#[tokio::test]
async fn embeddings_are_judged_against_what_their_model_gives_unrelated_texts() {
    let (server, mut random) = (Server::start().await, Random::new(76));
    let mix = |a: &Pattern, share: f64, b: &Pattern| -> Pattern {
        a.iter().zip(b).map(|(a, b)| share.sqrt() * a + (1.0 - share).sqrt() * b).collect()
    };
    let common = random.normal(384);
    let meanings: Vec<Pattern> = (0..200).map(|_| random.normal(384)).collect();
    for (usual_cosine, count) in [(0.0, 100), (0.75, 100), (0.75, 2), (0.75, 1)] {
        let embed = |meaning: &Pattern| mix(&common, usual_cosine, meaning);
        let layer = json!({"kind": "embedding", "size": 384});
        let memory = holding(&server, layer, &damaged(&meanings, count, embed)).await;
        let reworded = damaged(&meanings[..count], 100, |meaning| embed(&mix(meaning, 0.55, &random.normal(384))));
        assert_eq!(found(&memory, &reworded, count).await, 1.0, "{usual_cosine}, {count}");
        assert_eq!(matched(&memory, &damaged(&meanings[100..], 100, embed)).await, 0.0, "{usual_cosine}, {count}");
    }
    let short: Vec<Pattern> = (0..600).map(|_| random.normal(16)).collect();
    let memory = holding(&server, json!({"kind": "embedding", "size": 16}), &short[..100]).await;
    assert!(matched(&memory, &short[100..]).await <= 0.01);
}

#[tokio::test]
async fn only_the_present_items_say_what_is_usual() {
    let (server, mut random) = (Server::start().await, Random::new(77));
    let common = random.normal(384);
    let mut near = |to: &Pattern, noise: f64| -> Pattern {
        to.iter().zip(random.normal(384)).map(|(unit, away)| unit + noise * away).collect()
    };
    let close: Vec<Pattern> = (0..40).map(|_| near(&common, 0.3)).collect();
    let cue = near(&close[0], 0.9);
    let memory = holding(&server, json!({"kind": "embedding", "size": 384}), &close).await;
    assert_eq!(matched(&memory, &[&cue]).await, 0.0);
    for id in 1..40 {
        memory.teach([json!({"id": id.to_string(), "x": near(&vec![0.0; 384], 1.0)})]).await;
    }
    assert_eq!(memory.matches("x", &[&cue]).await, ["0"]);
}

#[tokio::test]
async fn a_threshold_of_the_memory_or_the_request_replaces_the_judgement() {
    let (mut server, mut random) = (Server::start().await, Random::new(78));
    let item = random.signs(1, 200).remove(0);
    let path = Subject::new(&server, json!({"x": 200, "threshold": 0.7})).await.path;
    server.restart().await;
    let memory = Subject { api: server.clone(), path };
    memory.teach(singles(&[&item])).await;
    let cues = [30, 31].map(|flips| random.flipped(&item, flips));
    assert_eq!(json!(memory.matches("x", &cues).await), json!(["0", null]));
    assert_eq!(memory.recall(json!({"x": cues[1], "threshold": 0.6})).await["match"]["id"], "0");
    assert_eq!(memory.get("").await.ok()["threshold"], 0.7);
    let refusal = server.post("/v1/memories", json!({"x": 9, "threshold": 1.5})).await;
    assert_eq!((refusal.status, &refusal.json()["pointer"]), (422, &json!("/threshold")));
}

#[tokio::test]
async fn a_modern_network_leaves_excluded_items_out_of_its_state() {
    let (server, mut random) = (Server::start().await, Random::new(79));
    let (x, ys) = (random.signs(1, 64).remove(0), random.signs(2, 32));
    let xs = [x.clone(), random.flipped(&x, 3)];
    let texts = [json!("kettle"), json!("ket tle")];
    for (layer, xs) in [(json!(64), xs.map(|x| json!(x))), (json!({"kind": "text"}), texts)] {
        let memory = Subject::new(&server, json!({"model": "modern", "x": layer, "y": 32})).await;
        memory.teach(pairs(&xs, &ys)).await;
        let reply = memory.recall(json!({"x": xs[0], "exclude": ["0"]})).await;
        assert_eq!((&reply["match"]["id"], &reply["attractor"]["id"]), (&json!("1"), &json!("1")));
        assert_eq!(numbers(&reply["y"]), ys[1]);
        let reply = memory.recall(json!({"x": xs[0], "exclude": ["0", "1"]})).await;
        assert!(reply["match"].is_null() && !ys.contains(&numbers(&reply["y"])));
    }
}

//! The fast BHM against the literal one.

use serde_json::json;

use super::literal::{Bhm, times};
use super::{Pattern, Random, Subject, largest_gap, list, numbers, pairs, relative_error, singles};
use crate::support::Server;

#[tokio::test]
async fn weights_and_errors_are_those_of_the_literal_equations() {
    let server = Server::start().await;
    let mut random = Random::new(1);
    // x, y, pairs, epochs, t, symmetric, δ, grey. The sizes reach the tracked, untracked and threaded
    // paths, and a β of 0.6 makes the deferred updates apply their scale early.
    let cases = [
        (49, Some(49), 5, 15, 1, false, 0.2, false),
        (37, Some(11), 7, 9, 2, false, 0.2, false),
        (13, Some(70), 4, 80, 1, false, 0.1, false),
        (131, Some(97), 70, 3, 1, false, 0.2, false),
        (421, Some(333), 9, 30, 1, false, 0.2, false),
        (390, None, 9, 30, 1, false, 0.2, false),
        (301, Some(257), 3, 2, 3, false, 0.0, false),
        (33, Some(21), 6, 30, 1, false, 0.2, true),
        (41, None, 6, 12, 1, false, 0.2, false),
        (41, None, 6, 12, 2, false, 0.3, true),
        (53, None, 6, 30, 1, true, 0.2, false),
        (53, None, 40, 4, 2, true, 0.2, false),
        (1, Some(1), 1, 5, 1, false, 0.2, false),
    ];
    for case @ (x, y, count, epochs, t, symmetric, delta, grey) in cases {
        let layer = |size| json!({"kind": if grey { "real" } else { "bipolar" }, "size": size});
        let rule = if symmetric { "symmetric" } else { "bidirectional" };
        let settings =
            json!({"x": layer(x), "y": y.map(layer), "iterations": t, "rule": rule, "delta": delta, "beta": 0.99});
        let memory = Subject::new(&server, settings).await;
        let mut literal = Bhm::new(x, y.unwrap_or(x), delta, t, symmetric);
        for request_beta in [None, Some(1.0), Some(0.6)] {
            let mut draw = |units| {
                if grey {
                    (0..count).map(|_| random.uniform(-1.0, 1.0, units)).collect()
                } else {
                    random.signs(count, units)
                }
            };
            let xs: Vec<Pattern> = draw(x);
            let ys = y.map_or(xs.clone(), draw);
            let mut sent = if y.is_some() { pairs(&xs, &ys) } else { singles(&xs) };
            sent[0]["beta"] = json!(0.95);
            let request = json!({"pairs": sent, "epochs": epochs, "order": "given", "beta": request_beta});
            let reply = memory.post("train", request).await.ok();

            let beta = |pair: usize| if pair == 0 { 0.95 } else { request_beta.unwrap_or(0.99) };
            let mut epoch =
                |_| (0..count).map(|pair| literal.trial(&xs[pair], &ys[pair], beta(pair))).sum::<f64>() / count as f64;
            let errors: Pattern = (0..epochs).map(&mut epoch).collect();
            assert_eq!(reply["trials"], count * epochs);
            assert!(largest_gap(&numbers(&reply["errors"]), &errors) < 1e-4, "{case:?}");
            for (name, expected) in [("w", &literal.w), ("v", &literal.v)] {
                let error = relative_error(&memory.weights(name).await, expected);
                assert!(error < 1e-4, "{case:?}: {name} is off by {error}");
            }
        }
    }
}

#[tokio::test]
async fn errors_that_never_shrink_cost_the_weights_no_digits() {
    let server = Server::start().await;
    let mut random = Random::new(5);
    // With no bias, opposite x cannot lead to y that are not opposite.
    let (mut xs, ys) = (random.signs(3, 23), random.signs(3, 18));
    xs[1] = xs[0].iter().map(|unit| -unit).collect();
    let memory = Subject::new(&server, json!({"x": 23, "y": 18})).await;
    memory.post("train", json!({"pairs": pairs(&xs, &ys), "epochs": 1000, "order": "given"})).await.ok();
    let mut literal = Bhm::new(23, 18, 0.2, 1, false);
    let errors: Pattern = (0..3000).map(|trial| literal.trial(&xs[trial % 3], &ys[trial % 3], 1.0)).collect();
    assert!(errors[2997..].iter().sum::<f64>() > 0.1);
    for (name, expected) in [("w", &literal.w), ("v", &literal.v)] {
        let error = relative_error(&memory.weights(name).await, expected);
        assert!(error < 1e-4, "{name} is off by {error}");
    }
}

#[tokio::test]
async fn decay_scales_the_weights_and_a_beta_of_zero_keeps_only_its_own_trial() {
    let server = Server::start().await;
    let xs = Random::new(2).signs(3, 20);
    let memory = Subject::new(&server, json!({"x": 20, "half_life": 10})).await;
    let mut literal = Bhm::new(20, 20, 0.2, 1, false);
    memory.post("train", json!({"pairs": singles(&xs), "epochs": 2, "order": "given", "beta": 0})).await.ok();
    for x in xs.iter().chain(&xs) {
        literal.trial(x, x, 0.0);
    }
    assert_eq!(memory.ids().await, ["2"]);

    memory.post("decay", json!({"trials": 20})).await.ok();
    literal.w.iter_mut().flatten().for_each(|weight| *weight /= 4.0);
    assert!(relative_error(&memory.weights("w").await, &literal.w) < 1e-5);
    assert_eq!(memory.get("items/2").await.ok()["retention"], 0.25);

    memory.post("decay", json!({"trials": u64::MAX})).await.ok();
    assert!(memory.weights("w").await.concat().iter().all(|&weight| weight == 0.0));
    assert!(memory.ids().await.is_empty());
}

#[tokio::test]
async fn every_step_of_a_recall_is_the_literal_one_alone_and_in_a_batch() {
    let server = Server::start().await;
    let mut random = Random::new(3);
    // The larger size takes the short cuts through stored and earlier activations.
    for (x, y, count) in [(49, 35, 8), (450, 333, 30)] {
        let (xs, ys) = (random.signs(count, x), random.signs(count, y));
        let memory = Subject::new(&server, json!({"x": x, "y": y})).await;
        memory.post("train", json!({"pairs": pairs(&xs, &ys), "epochs": 6})).await.ok();
        let mut literal = Bhm::new(x, y, 0.2, 1, false);
        (literal.w, literal.v) = (memory.weights("w").await, memory.weights("v").await);

        for (side, other, stored, there, back) in
            [("x", "y", &xs, &literal.w, &literal.v), ("y", "x", &ys, &literal.v, &literal.w)]
        {
            let flips = |cue: usize| stored[0].len() * [0, 1, 2, 2, 4, 9][cue % 6] / 20;
            let cues: Vec<Pattern> = (0..120).map(|cue| random.flipped(&stored[cue % count], flips(cue))).collect();
            for dynamics in ["sign", "cubic"] {
                let options = json!({"dynamics": dynamics, "trace": true, "max_steps": 4});
                let mut results = memory.recall_all(side, &cues, options.clone()).await;
                for cue in 0..6 {
                    results[cue] = memory.recall_all(side, &cues[cue..=cue], options.clone()).await.remove(0);
                }
                let transfer =
                    |a: Pattern| if dynamics == "sign" { a.iter().map(|a| a.signum()).collect() } else { literal.f(a) };
                for (cue, result) in cues.iter().zip(&results) {
                    let mut state = cue.clone();
                    for step in list(&result["trace"]) {
                        let far = transfer(times(there, &state));
                        state = transfer(times(back, &far));
                        assert!(largest_gap(&numbers(&step[other]), &far) < 1e-4, "{x} units, {dynamics}");
                        assert!(largest_gap(&numbers(&step[side]), &state) < 1e-4, "{x} units, {dynamics}");
                    }
                    assert_eq!(list(&result["trace"]).len(), result["steps"]);
                }
            }
        }
    }
}

#[tokio::test]
async fn shuffling_depends_on_the_seed_alone() {
    let server = Server::start().await;
    let xs = Random::new(4).signs(6, 25);
    let mut weights = Vec::new();
    for seed in [7, 7, 8] {
        let memory = Subject::new(&server, json!({"x": 25, "beta": 0.9})).await;
        memory.post("train", json!({"pairs": singles(&xs), "epochs": 3, "seed": seed})).await.ok();
        weights.push(memory.weights("w").await);
    }
    assert_eq!(weights[0], weights[1]);
    assert_ne!(weights[0], weights[2]);
}

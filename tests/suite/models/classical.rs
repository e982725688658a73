//! Hopfield, Kosko and Willshaw.

use serde_json::{Value, json};

use super::literal::{self, dot, outer_products, times, transposed, without_diagonal};
use super::{Pattern, Random, Subject, list, numbers, pairs, relative_error, share, singles};
use crate::support::Server;

fn map(patterns: &[Pattern], unit: impl Fn(f64) -> f64) -> Vec<Pattern> {
    patterns.iter().map(|pattern| pattern.iter().map(|&value| unit(value)).collect()).collect()
}

#[tokio::test]
async fn each_rule_gives_its_literal_weights_however_the_pairs_arrive() {
    let server = Server::start().await;
    let mut random = Random::new(20);
    // Few pairs are held as factors, many as a matrix.
    for count in [5, 19] {
        let (xs, ys) = (random.signs(count, 27), random.signs(count, 18));
        let (bits, centred) = (map(&xs, |unit| unit.max(0.0)), map(&xs, |unit| unit.max(0.0) - 0.3));
        let hopfield = |rule: &str, beta: f64| json!({"model": "hopfield", "x": 27, "rule": rule, "beta": beta});
        let binary = json!({"kind": "binary", "size": 27});
        let covariance = |a: f64| json!({"model": "hopfield", "x": binary, "rule": "covariance", "sparsity": a});
        let cases = [
            (hopfield("hebb", 1.0), singles(&xs), without_diagonal(&outer_products(&xs, &xs, 1.0)), 0.0),
            (
                json!({"model": "hopfield", "x": binary}),
                singles(&bits),
                without_diagonal(&outer_products(&xs, &xs, 1.0)),
                0.0,
            ),
            (hopfield("hebb", 0.9), singles(&xs), without_diagonal(&outer_products(&xs, &xs, 0.9)), 1e-6),
            (hopfield("storkey", 1.0), singles(&xs), literal::storkey(&xs), 1e-5),
            (hopfield("projection", 1.0), singles(&xs), literal::projection(&xs), 1e-5),
            (covariance(0.3), singles(&bits), without_diagonal(&outer_products(&centred, &centred, 1.0)), 1e-6),
            (covariance(0.0), singles(&bits), without_diagonal(&outer_products(&bits, &bits, 1.0)), 0.0),
            (json!({"model": "kosko", "x": 27, "y": 18}), pairs(&xs, &ys), outer_products(&xs, &ys, 1.0), 0.0),
            (
                json!({"model": "kosko", "x": 27, "y": 18, "beta": 0.9}),
                pairs(&xs, &ys),
                outer_products(&xs, &ys, 0.9),
                1e-6,
            ),
            (
                json!({"model": "willshaw", "x": binary}),
                singles(&bits),
                map(&outer_products(&bits, &bits, 1.0), |sum| sum.min(1.0)),
                0.0,
            ),
        ];
        for (settings, sent, expected, tolerance) in cases {
            let memory = Subject::new(&server, settings.clone()).await;
            // Teaching an item again refreshes it and does not double it.
            for part in [&sent[3..4], &sent[..2], &sent[2..4], &sent[4..]] {
                memory.train(part.to_vec()).await;
            }
            let error = relative_error(&memory.weights("w").await, &expected);
            assert!(error <= tolerance, "{settings} is off by {error}");
        }
    }
}

#[tokio::test]
async fn hopfield_follows_its_conventions_on_ties_bias_and_energy() {
    let server = Server::start().await;
    let mut random = Random::new(21);
    for (count, bias) in
        [(4, vec![0.0; 21]), (14, vec![0.0; 21]), (4, (0..21).map(|unit| f64::from(unit % 5 - 2)).collect())]
    {
        let xs = random.signs(count, 21);
        let w = without_diagonal(&outer_products(&xs, &xs, 1.0));
        let memory = Subject::new(&server, json!({"model": "hopfield", "x": 21, "bias": bias})).await;
        memory.train(singles(&xs)).await;
        let update = |state: &Pattern| -> Pattern {
            times(&w, state).iter().zip(&bias).map(|(h, bias)| if h >= bias { 1.0 } else { -1.0 }).collect()
        };
        let energy = |state: &Pattern| -dot(state, &times(&w, state)) / 2.0 + dot(&bias, state);
        let cues = random.signs(200, 21);
        assert!(cues.iter().any(|cue| times(&w, cue).iter().zip(&bias).any(|(h, bias)| h == bias)));

        let results = memory.recall_all("x", &cues, json!({"dynamics": "sync", "trace": true})).await;
        for (cue, result) in cues.iter().zip(&results) {
            let mut state = cue.clone();
            for step in list(&result["trace"]) {
                state = update(&state);
                assert_eq!((numbers(&step["x"]), step["energy"].as_f64()), (state.clone(), Some(energy(&state))));
            }
            assert_eq!(result["stopped"], if update(&state) == state { "stable" } else { "cycle" });
        }
        assert!(results.iter().any(|result| result["stopped"] == "cycle"));

        for result in memory.recall_all("x", &cues, json!({"trace": true})).await {
            let state = numbers(&result["x"]);
            assert_eq!((update(&state), &result["stopped"]), (state.clone(), &json!("stable")));
            assert!(list(&result["trace"]).iter().map(|step| -step["energy"].as_f64().unwrap()).is_sorted());
            let inverse = map(std::slice::from_ref(&state), |unit| -unit).remove(0);
            let kind = [(&state, "stored"), (&inverse, "inverse")].into_iter().find(|(state, _)| xs.contains(state));
            assert_eq!(result["attractor"]["kind"], kind.map_or("spurious", |(_, kind)| kind));
        }
    }
}

#[tokio::test]
async fn kosko_resonates_both_ways_and_a_zero_field_keeps_the_state() {
    let server = Server::start().await;
    let mut random = Random::new(22);
    // Held as factors, as a matrix, and as factors in bits.
    for (count, x, y) in [(2, 16, 10), (12, 16, 10), (34, 130, 70)] {
        let (xs, ys) = (random.signs(count, x), random.signs(count, y));
        let (w, memory) =
            (outer_products(&xs, &ys, 1.0), Subject::new(&server, json!({"model": "kosko", "x": x, "y": y})).await);
        memory.train(pairs(&xs, &ys)).await;
        let update = |w, from: &Pattern, old: &Pattern| -> Pattern {
            times(w, from)
                .iter()
                .zip(old)
                .map(|(&field, &old)| if field == 0.0 { old } else { field.signum() })
                .collect()
        };
        let back = transposed(&w);
        for (side, other, there, back) in [("x", "y", &w, &back), ("y", "x", &back, &w)] {
            let cues = random.signs(50, there[0].len());
            for (cue, result) in cues.iter().zip(memory.recall_all(side, &cues, json!({"trace": true})).await) {
                let (mut near, mut far) = (cue.clone(), vec![0.0; there.len()]);
                for step in list(&result["trace"]) {
                    far = update(there, &near, &far);
                    near = update(back, &far, &near);
                    assert_eq!((numbers(&step[side]), numbers(&step[other])), (near.clone(), far.clone()));
                    assert_eq!(step["energy"].as_f64(), Some(-dot(&far, &times(there, &near))));
                }
                assert_eq!(result["stopped"], "stable");
            }
        }
    }
}

#[tokio::test]
async fn capacity_at_500_units_is_what_the_theory_says_and_overload_is_reported() {
    let server = Server::start().await;
    let mut random = Random::new(23);
    for (rule, load, overlaps) in [
        ("hebb", 0.1, 0.98..=1.0),
        ("hebb", 0.22, 0.0..=0.7),
        ("storkey", 0.22, 0.99..=1.0),
        ("projection", 0.5, 0.99..=1.0),
    ] {
        let xs = random.signs((500.0 * load) as usize, 500);
        let memory = Subject::new(&server, json!({"model": "hopfield", "x": 500, "rule": rule})).await;
        let reply = memory.train(singles(&xs)).await;
        let states: Vec<Pattern> =
            memory.recall_all("x", &xs, json!({})).await.iter().map(|result| numbers(&result["x"])).collect();
        let overlap = states.iter().zip(&xs).map(|(state, x)| dot(state, x)).sum::<f64>() / (500 * xs.len()) as f64;
        println!("{rule} at {load}: {overlap:.4}");
        assert!(overlaps.contains(&overlap), "{rule} at {load}: {overlap}");
        assert!(
            list(&reply["pairs"])
                .iter()
                .zip(states.iter().zip(&xs))
                .all(|(pair, (state, x))| pair["learned"] == (state == x))
        );
    }
}

fn sparse(random: &mut Random, count: usize, active: usize, units: usize) -> Vec<Value> {
    let mut pattern = |_| {
        let mut on = random.some(active, units);
        on.sort_unstable();
        json!({"on": on})
    };
    (0..count).map(&mut pattern).collect()
}

#[tokio::test]
async fn willshaw_holds_four_thousand_sparse_pairs() {
    let server = Server::start().await;
    let mut random = Random::new(24);
    let (xs, ys) = (sparse(&mut random, 4000, 10, 1024), sparse(&mut random, 4000, 10, 1024));
    let layer = json!({"kind": "binary", "size": 1024});
    let memory = Subject::new(&server, json!({"model": "willshaw", "x": layer, "y": layer})).await;
    let reply = memory.train(pairs(&xs, &ys)).await;
    for (side, cues, other, expected) in [("y", &ys, "x", &xs), ("x", &xs, "y", &ys)] {
        let results = memory.recall_all(side, cues, json!({})).await;
        let exact = share(results.iter().zip(expected).map(|(result, expected)| result[other] == *expected));
        println!("willshaw from {side}: {exact:.4}");
        assert!(exact >= 0.94, "{exact}");
        assert!(side == "y" || exact == share(list(&reply["pairs"]).iter().map(|pair| pair["learned"] == true)));
    }
}

#[tokio::test]
async fn sparse_patterns_are_completed_on_default_settings() {
    let server = Server::start().await;
    let xs = sparse(&mut Random::new(25), 40, 20, 400);
    let cues: Vec<Value> = xs.iter().map(|x| json!({"on": list(&x["on"])[..15]})).collect();
    let layer = json!({"kind": "binary", "size": 400});
    for settings in [
        json!({"model": "willshaw", "x": layer}),
        json!({"model": "hopfield", "x": layer, "rule": "covariance", "sparsity": 0.05}),
    ] {
        let memory = Subject::new(&server, settings.clone()).await;
        memory.teach(singles(&xs)).await;
        for (x, result) in xs.iter().zip(memory.recall_all("x", &cues, json!({})).await) {
            assert_eq!((&result["x"], &result["match"]["x"]), (x, x), "{settings}");
            assert!((result["match"]["similarity"].as_f64().unwrap() - 0.75f64.sqrt()).abs() < 1e-6);
        }
    }
}

#[tokio::test]
async fn evaluate_is_seeded_and_falls_with_noise_and_lesions() {
    let server = Server::start().await;
    let xs = Random::new(26).signs(8, 100);
    for model in ["bhm", "hopfield", "kosko", "modern"] {
        let memory = Subject::new(&server, json!({"model": model, "x": 100})).await;
        memory.teach(singles(&xs)).await;
        let curve = memory.exact(json!({"flips": [0, 30, 50]})).await;
        assert!(curve[0] == 1.0 && curve[2] < 0.2, "{model}: {curve:?}");
        assert_eq!(memory.exact(json!({"flips": [30]})).await, [curve[1]]);
        let lesioned = memory.exact(json!({"flips": [0, 30], "lesion": 0.7})).await;
        assert!(lesioned[0] > 0.0 && lesioned[1] < curve[1], "{model}: {lesioned:?} against {curve:?}");
        assert_eq!(memory.exact(json!({"flips": [0], "lesion": 1})).await, [0.0]);
    }
}

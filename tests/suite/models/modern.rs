//! The modern Hopfield network.

use serde_json::json;

use super::literal::{attention, dot, times, transposed};
use super::{Pattern, Random, Subject, largest_gap, list, numbers, pairs, share, singles};
use crate::support::Server;

#[tokio::test]
async fn each_step_is_the_literal_softmax_with_recency() {
    let server = Server::start().await;
    let mut random = Random::new(30);
    for (kind, sharpness) in [("bipolar", 0.05), ("bipolar", 1.5), ("real", 0.3), ("real", 8.0)] {
        let mut draw = |count, units| -> Vec<Pattern> {
            if kind == "real" {
                (0..count).map(|_| random.uniform(-1.0, 1.0, units)).collect()
            } else {
                random.signs(count, units)
            }
        };
        let (xs, ys, mut cues) = (draw(25, 37), draw(25, 9), draw(12, 37));
        cues[0][..15].fill(f64::NAN);
        cues[1].iter_mut().for_each(|unit| *unit *= 0.5);
        let layer = |size| json!({"kind": kind, "size": size});
        let memory = Subject::new(
            &server,
            json!({"model": "modern", "x": layer(37), "y": layer(9), "sharpness": sharpness, "beta": 0.9}),
        )
        .await;
        memory.teach(pairs(&xs, &ys)).await;
        for (cue, result) in
            cues.iter().zip(memory.recall_all("x", &cues, json!({"trace": true, "max_steps": 3})).await)
        {
            let mut state = cue.clone();
            for step in list(&result["trace"]) {
                let shares = attention(&xs, &state, sharpness, 0.9);
                state = times(&transposed(&xs), &shares);
                assert!(largest_gap(&numbers(&step["x"]), &state) < 1e-4, "{kind} at {sharpness}");
                assert!(largest_gap(&numbers(&step["y"]), &times(&transposed(&ys), &shares)) < 1e-4);
            }
            assert!(
                list(&result["trace"])
                    .windows(2)
                    .all(|steps| steps[1]["energy"].as_f64().unwrap() <= steps[0]["energy"].as_f64().unwrap() + 1e-4)
            );
        }
    }
}

#[tokio::test]
async fn correlated_images_of_unequal_brightness_are_told_apart_as_by_a_scan() {
    let server = Server::start().await;
    let mut random = Random::new(31);
    let shapes: Vec<Pattern> = (0..10).map(|_| random.uniform(0.0, 11.0, 64)).collect();
    let mut image = |at: usize| -> Pattern {
        let brightness = random.uniform(0.3, 1.0, 1)[0];
        shapes[at % 10]
            .iter()
            .zip(random.uniform(0.0, 5.0, 64))
            .map(|(shape, own)| ((shape + own) * brightness).round())
            .collect()
    };
    let xs: Vec<Pattern> = (0..1000).map(&mut image).collect();
    let cues: Vec<Pattern> =
        xs[..300].iter().map(|x| x.iter().zip(random.normal(64)).map(|(x, noise)| x + 2.0 * noise).collect()).collect();
    let memory =
        Subject::new(&server, json!({"model": "modern", "x": {"kind": "real", "size": 64, "range": [0, 16]}})).await;
    memory.teach(singles(&xs)).await;

    let nearest = |cue: &Pattern| {
        let distance = |at: &usize| dot(&xs[*at], &xs[*at]) - 2.0 * dot(&xs[*at], cue);
        (0..xs.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap()
    };
    let scan = share(cues.iter().enumerate().map(|(at, cue)| nearest(cue) == at));
    let results = memory.recall_all("x", &cues, json!({})).await;
    let ours = share(
        results
            .iter()
            .enumerate()
            .map(|(at, result)| numbers(&result["x"]) == xs[at] && result["attractor"]["id"] == json!(at.to_string())),
    );
    assert!(scan < 1.0 && ours >= scan - 0.03, "{ours} against {scan}");
}

#[tokio::test]
async fn a_pattern_and_its_fainter_copy_each_recall_themselves() {
    let server = Server::start().await;
    let (xs, ys) = ([[0.8, 0.4], [0.4, 0.2], [0.41, 0.2], [0.0, 0.0]], ["bright", "faint", "nearly", "blank"]);
    let memory =
        Subject::new(&server, json!({"model": "modern", "x": {"kind": "real", "size": 2}, "y": {"kind": "text"}}))
            .await;
    memory.teach(pairs(&xs, &ys)).await;
    assert_eq!(memory.matches("x", &xs).await, ["0", "1", "2", "3"]);
}

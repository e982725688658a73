//! Equal memories stay equal, to the bit, whatever else has happened to each.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Pattern, Random, Subject, pairs};
use crate::support::{Reply, Server};

async fn copy_of(memory: &Subject, name: &str) -> Subject {
    let copy = Subject { api: memory.api.clone(), path: format!("{}-{name}", memory.path) };
    let import = copy.api.request(Method::PUT, &format!("{}/snapshot", copy.path));
    Reply::of(import.body(memory.get("snapshot").await.body)).await.ok();
    copy
}

#[tokio::test]
async fn a_copy_learns_the_same_weights_from_the_same_writes() {
    let server = Server::start().await;
    let mut random = Random::new(140);
    let real = json!({"kind": "real", "size": 200});
    let all = [
        json!({"x": 200, "y": 200}),
        json!({"x": 200, "y": 200, "half_life": 12}),
        json!({"x": real, "y": real, "half_life": 12}),
        json!({"x": 200, "y": 200, "half_life": 12, "features": 1024}),
        json!({"x": 200, "y": 200, "half_life": 12, "model": "kosko"}),
    ];
    for settings in all {
        let (xs, ys) = (random.signs(40, 200), random.signs(40, 200));
        let (original, taught) = (Subject::new(&server, settings.clone()).await, pairs(&xs, &ys));
        for pair in &taught[..20] {
            original.train([pair.clone()]).await;
        }
        let copy = copy_of(&original, "copy").await;
        for (at, pair) in taught.iter().enumerate().skip(20) {
            // Only the original is asked, so that only its caches fill.
            original.recall(json!({"x": random.flipped(&xs[at - 1], 20), "top_k": 3})).await;
            assert_eq!(original.train([pair.clone()]).await, copy.train([pair.clone()]).await);
            match at {
                25 => assert_eq!(original.decay(3).await, copy.decay(3).await),
                35 => assert_eq!(original.forget("30").await, copy.forget("30").await),
                _ => {}
            }
            let snapshots = [original.get("snapshot").await.body, copy.get("snapshot").await.body];
            assert!(snapshots[0] == snapshots[1], "{settings}, after pair {at}");
        }
    }
}

#[tokio::test]
async fn grey_levels_come_back_the_same_alone_in_a_batch_and_under_load() {
    let server = Server::start().await;
    let mut random = Random::new(141);
    let layer = json!({"kind": "real", "size": 300});
    for more in [json!({}), json!({"features": 1024}), json!({"model": "modern", "sharpness": 0.05})] {
        let mut settings = json!({"x": layer, "y": layer});
        settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let stored: Vec<Pattern> = (0..24).map(|_| random.uniform(-1.0, 1.0, 300)).collect();
        let memory = Subject::new(&server, settings).await;
        memory.teach(pairs(&stored[..12], &stored[12..])).await;
        // Some cues differ from their item in few units and some in all, because those take different paths.
        let cue = |at: usize| {
            let mut cue = stored[at % 12].clone();
            random.some([0, 3, 100, 300][at / 12 % 4], 300).into_iter().for_each(|unit| cue[unit] *= 0.8);
            cue
        };
        let cues: Vec<Pattern> = (0..96).map(cue).collect();
        let mut alone: Vec<Value> = Vec::new();
        for cue in &cues {
            alone.push(memory.recall(json!({"x": cue})).await);
        }
        let copy = copy_of(&memory, "copy").await;
        let batches = [&memory, &copy, &memory, &copy].map(|memory| memory.recall_all("x", &cues, json!({})));
        assert!(join_all(batches).await.iter().all(|batch| *batch == alone), "{more}");
    }
}

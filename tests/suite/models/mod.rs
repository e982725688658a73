//! What the models compute, seen through HTTP.

mod agent;
mod bhm_defaults;
mod bhm_equations;
mod classical;
mod equality;
mod features;
mod forgetting;
mod half_life;
mod history;
mod inputs;
mod items;
mod literal;
mod losses;
mod modern;
mod recognition;
mod snapshots;
mod spelling;

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::seq::index;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Api, Reply};

type Pattern = Vec<f64>;

/// One memory on a server.
struct Subject {
    api: Api,
    path: String,
}

impl Subject {
    async fn new(api: &Api, settings: Value) -> Self {
        let name = api.post("/v1/memories", settings).await.ok()["name"].as_str().unwrap().to_owned();
        Self { api: api.clone(), path: format!("/v1/memories/{name}") }
    }

    async fn post(&self, route: &str, body: Value) -> Reply {
        self.api.post(&format!("{}/{route}", self.path), body).await
    }

    async fn get(&self, route: &str) -> Reply {
        self.api.get(format!("{}/{route}", self.path).trim_end_matches('/')).await
    }

    /// Returns the ids that were lost, which only a 200 may name.
    async fn forget(&self, id: &str) -> Vec<Value> {
        let reply = self.api.delete(&format!("{}/items/{id}", self.path)).await;
        let lost = lost_in(&reply.ok());
        assert_eq!(reply.status, if lost.is_empty() { 204 } else { 200 });
        lost
    }

    /// Returns the ids that were lost.
    async fn decay(&self, trials: usize) -> Vec<Value> {
        lost_in(&self.post("decay", json!({"trials": trials})).await.ok())
    }

    async fn train(&self, pairs: impl IntoIterator<Item = Value>) -> Value {
        self.post("train", json!({"pairs": Vec::from_iter(pairs)})).await.ok()
    }

    /// Trains, and expects every pair to be learned and none lost.
    async fn teach(&self, pairs: impl IntoIterator<Item = Value>) -> Value {
        let reply = self.train(pairs).await;
        assert!(list(&reply["pairs"]).iter().all(|pair| pair["learned"] == true), "{reply}");
        assert_eq!(reply["lost"], json!([]));
        reply
    }

    async fn recall(&self, request: Value) -> Value {
        self.post("recall", request).await.ok()
    }

    async fn recall_all<T: serde::Serialize>(&self, side: &str, cues: &[T], mut options: Value) -> Vec<Value> {
        options["cues"] = cues.iter().map(|cue| json!({side: cue})).collect();
        list(&self.post("recall/batch", options).await.ok()["results"]).clone()
    }

    /// The id that each cue is matched to.
    async fn matches<T: serde::Serialize>(&self, side: &str, cues: &[T]) -> Vec<Value> {
        let results = self.recall_all(side, cues, json!({"patterns": false})).await;
        results.iter().map(|result| result["match"]["id"].clone()).collect()
    }

    async fn weights(&self, name: &str) -> Vec<Pattern> {
        list(&self.get("weights").await.ok()[name]).iter().map(numbers).collect()
    }

    async fn ids(&self) -> Vec<Value> {
        list(&self.get("items?limit=1000").await.ok()["items"]).iter().map(|item| item["id"].clone()).collect()
    }

    async fn exact(&self, request: Value) -> Vec<f64> {
        let points = self.post("evaluate", request).await.ok();
        list(&points["points"]).iter().map(|point| point["exact"].as_f64().unwrap()).collect()
    }
}

/// How often the network's state on side `other` is the expected one, which goes round with the cues.
async fn exact_share(memory: &Subject, side: &str, cues: &[Pattern], other: &str, expected: &[Pattern]) -> f64 {
    let results = memory.recall_all(side, cues, json!({})).await;
    share(results.iter().zip(expected.iter().cycle()).map(|(result, expected)| numbers(&result[other]) == *expected))
}

#[track_caller]
fn list(value: &Value) -> &Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("{value} is no array"))
}

fn lost_in(reply: &Value) -> Vec<Value> {
    reply.get("lost").map(list).cloned().unwrap_or_default()
}

#[track_caller]
fn numbers(value: &Value) -> Pattern {
    list(value).iter().map(|number| number.as_f64().unwrap()).collect()
}

fn share(hits: impl IntoIterator<Item = bool>) -> f64 {
    let hits: Vec<bool> = hits.into_iter().collect();
    hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64
}

fn largest_gap(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

/// The largest difference, relative to the largest expected weight.
fn relative_error(found: &[Pattern], expected: &[Pattern]) -> f64 {
    let expected = expected.concat();
    largest_gap(&found.concat(), &expected) / expected.iter().fold(1e-30, |largest, weight| weight.abs().max(largest))
}

struct Random(ChaCha8Rng);

impl Random {
    fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    fn uniform(&mut self, low: f64, high: f64, units: usize) -> Pattern {
        (0..units).map(|_| self.0.random_range(low..high)).collect()
    }

    fn normal(&mut self, units: usize) -> Pattern {
        (0..units).map(|_| self.uniform(0.0, 1.0, 12).iter().sum::<f64>() - 6.0).collect()
    }

    fn signs(&mut self, count: usize, units: usize) -> Vec<Pattern> {
        (0..count).map(|_| self.uniform(-1.0, 1.0, units).iter().map(|unit| unit.signum()).collect()).collect()
    }

    fn some(&mut self, count: usize, of: usize) -> Vec<usize> {
        index::sample(&mut self.0, of, count).into_vec()
    }

    fn flipped(&mut self, pattern: &[f64], flips: usize) -> Pattern {
        let mut pattern = pattern.to_vec();
        self.some(flips, pattern.len()).into_iter().for_each(|unit| pattern[unit] *= -1.0);
        pattern
    }
}

/// Pairs whose ids are their positions.
fn pairs<X: serde::Serialize, Y: serde::Serialize>(xs: &[X], ys: &[Y]) -> Vec<Value> {
    xs.iter().zip(ys).enumerate().map(|(at, (x, y))| json!({"id": at.to_string(), "x": x, "y": y})).collect()
}

fn singles<X: serde::Serialize>(xs: &[X]) -> Vec<Value> {
    xs.iter().enumerate().map(|(at, x)| json!({"id": at.to_string(), "x": x})).collect()
}

/// The capitals and the small letters. `RECENCY_TEST_ALPHABET` names another font to run the tests on.
fn alphabet() -> (Vec<Pattern>, Vec<Pattern>) {
    let other = std::env::var("RECENCY_TEST_ALPHABET").map(|path| std::fs::read_to_string(path).unwrap());
    let letters: BTreeMap<char, Vec<String>> =
        serde_json::from_str(other.as_deref().unwrap_or(include_str!("../../../data/letters.json"))).unwrap();
    let pattern =
        |letter| letters[&letter].concat().chars().map(|pixel| if pixel == '#' { 1.0 } else { -1.0 }).collect();
    (('A'..='Z').map(pattern).collect(), ('a'..='z').map(pattern).collect())
}

//! The store and the registry: what is kept, what is erased, and what happens when things fail.

mod blanking;
mod copies;
mod crash;
mod erasure;
mod faults;
mod files;
mod fixtures;
mod keys;
mod loading;
mod migration;
mod model;
mod opening;
mod pausing;
mod pieces;
mod replicas;
mod rewinding;
mod scheduling;

use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use recency::memory::{Limits, Memory, TrainRequest, from_json};
use recency::registry::{Error, Idempotency, Options, Registry};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::stores::TestStore;

/// Only a test that has failed waits this long.
const FOREVER: Duration = Duration::from_secs(60);

fn options(store: &TestStore) -> Options {
    Options { store: store.url().into(), ..Options::default() }
}

async fn open(store: &TestStore) -> Registry {
    Registry::open(options(store)).await.unwrap()
}

/// Two servers' registries. SQLite has one server, so there they are the same.
async fn open_two(options: Options) -> [Registry; 2] {
    let open = async || Registry::open(options.clone()).await.unwrap();
    if options.store.starts_with("postgres") {
        tokio::join!(open(), open()).into()
    } else {
        let only = open().await;
        [only.clone(), only]
    }
}

fn parse<T: DeserializeOwned>(value: &Value) -> T {
    from_json(value.to_string().as_bytes()).unwrap()
}

fn key(key: &str, request: &str) -> Option<Idempotency> {
    Some(Idempotency::new(key.as_bytes(), &[request.as_bytes()]))
}

fn pattern(units: usize, seed: u64) -> Vec<i8> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..units).map(|_| if random.random() { 1 } else { -1 }).collect()
}

/// A random pattern for each number, with that number as its id.
fn pairs(units: usize, numbers: impl IntoIterator<Item = u64>) -> Value {
    numbers.into_iter().map(|n| json!({"id": n.to_string(), "x": pattern(units, n)})).collect()
}

/// A memory that takes any number of lessons.
async fn create(registry: &Registry, name: &str) {
    let created = registry.create(Some(name), &parse(&json!({"model": "hopfield", "x": 64})), None).await;
    assert!(created.unwrap().reply.new);
}

fn lesson(number: u64) -> TrainRequest {
    parse(&json!({"pairs": pairs(64, [number])}))
}

/// Returns the revision.
async fn teach(registry: &Registry, name: &str, number: u64) -> u64 {
    registry.train(name, lesson(number), None).await.unwrap().reply.revision
}

/// The revision and the number of items, from the loaded memory.
async fn state(registry: &Registry, name: &str) -> Result<(u64, usize), Error> {
    registry.read(name, (), |_, _| 0, |memory, ()| Ok((memory.revision(), memory.len()))).await
}

async fn copy_of(registry: &Registry, name: &str) -> Result<Memory, Error> {
    registry
        .read(name, (), |_, _| 0, |memory, ()| Memory::restore(&memory.snapshot().to_vec(), Limits::default()))
        .await
}

/// How often `text` is in a memory's records.
async fn times_stored(store: &TestStore, name: &str, text: &str) -> usize {
    let select = "SELECT bytes FROM recency_records WHERE uid = (SELECT uid FROM recency_catalogue WHERE name = $1)
                  ORDER BY revision, start";
    let mut connection = store.connect().await;
    let chunks: Vec<Vec<u8>> = sqlx::query_scalar(select).bind(name).fetch_all(&mut connection).await.unwrap();
    sqlx::Connection::close(connection).await.unwrap();
    chunks.concat().windows(text.len()).filter(|window| *window == text.as_bytes()).count()
}

/// The revisions of the store's snapshots.
fn snapshots(store: &TestStore) -> Vec<i64> {
    store.sql("SELECT revision FROM recency_records WHERE whole = 1 AND start = 0")
}

/// Equal but for rounding in the weights.
#[track_caller]
fn assert_same(found: &Memory, expected: &Memory) {
    let contents = |memory: &Memory| {
        json!([memory.revision(), memory.settings(), memory.items(1000, None).unwrap().items, memory.weights().ok()])
    };
    assert_close(&contents(found), &contents(expected));
}

#[track_caller]
fn assert_close(found: &Value, expected: &Value) {
    match (found, expected) {
        (Value::Number(a), Value::Number(b)) => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            assert!((a - b).abs() <= 1e-5 * b.abs().max(1.0), "{a} is not {b}");
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (a, b) in a.iter().zip(b) {
                assert_close(a, b);
            }
        }
        // A later release may add fields.
        (Value::Object(a), Value::Object(b)) => {
            for (field, b) in b {
                assert_close(&a[field], b);
            }
        }
        _ => assert_eq!(found, expected),
    }
}

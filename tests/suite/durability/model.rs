//! Random operations, restarts, evictions and compactions, against plain memories in a map.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use recency::memory::Model;

use super::*;
use crate::stores;

const UNITS: usize = 48;
/// The payload of every item, to count them in the store.
const MARK: &str = "a mark";
const NAMES: [&str; 3] = ["a", "B", "a.1"];

#[derive(Debug, Clone)]
enum Operation {
    Create(usize),
    Train(Vec<u64>),
    /// Enough writes in a row to bring on a compaction.
    Drill,
    Decay(u32),
    Forget(u64),
    Reset,
    Delete,
    Reimport,
    Restart,
}

fn settings(kind: usize) -> Value {
    let kinds = [("bhm", 0.97), ("modern", 0.9), ("hopfield", 0.9), ("bhm", 1.0)];
    json!({"model": kinds[kind].0, "beta": kinds[kind].1, "x": UNITS})
}

fn operation() -> impl Strategy<Value = Operation> {
    prop_oneof![
        3 => (0..4_usize).prop_map(Operation::Create),
        8 => prop::collection::vec(0..24_u64, 1..4).prop_map(Operation::Train),
        1 => Just(Operation::Drill),
        2 => (1..20_u32).prop_map(Operation::Decay),
        3 => (0..12_u64).prop_map(Operation::Forget),
        1 => Just(Operation::Reset),
        1 => Just(Operation::Delete),
        1 => Just(Operation::Reimport),
        2 => Just(Operation::Restart),
    ]
}

/// Both sides must accept a write, or both refuse it.
#[track_caller]
fn agree<A, B>(found: Result<A, Error>, expected: Option<Result<B, recency::Error>>) {
    match (found.map(drop), expected.map(|result| result.map(drop))) {
        (Ok(()), Some(Ok(()))) | (Err(Error::NotFound(_)), None) => {}
        (Err(Error::Memory(found)), Some(Err(expected))) => assert_eq!(found.detail, expected.detail),
        (found, expected) => panic!("{found:?}, but the model gave {expected:?}"),
    }
}

async fn train(registry: &Registry, name: &str, plain: Option<&mut Memory>, numbers: Vec<u64>) {
    // Ids and patterns repeat at different periods, so that some pairs replace two items.
    let pair = |n: u64| json!({"id": (n % 12).to_string(), "x": pattern(UNITS, n % 15), "payload": MARK});
    let request: TrainRequest = parse(&json!({"pairs": numbers.into_iter().map(pair).collect::<Value>()}));
    agree(registry.train(name, request.clone(), None).await, plain.map(|memory| memory.train(&request)));
}

async fn run(ram_budget: u64, steps: Vec<(usize, usize, Operation)>) {
    let store = stores::fresh();
    let options = Options { ram_budget, ..options(&store) };
    let mut replicas = open_two(options.clone()).await;
    let mut model: BTreeMap<&str, Memory> = BTreeMap::new();
    let creations = (0..NAMES.len()).map(|n| (n, 0, Operation::Create(n)));
    for (name, replica, operation) in creations.chain(steps) {
        let (name, registry) = (NAMES[name], replicas[replica].clone());
        let mut plain = model.get_mut(name);
        match operation {
            Operation::Create(kind) => {
                let new = Memory::new(&parse(&settings(kind)), Limits::default()).unwrap();
                let same = plain.map(|old| old.settings().same_as(new.settings()));
                match (registry.create(Some(name), &parse(&settings(kind)), None).await, same) {
                    (Ok(created), None) if created.reply.new => drop(model.insert(name, new)),
                    (Ok(created), Some(true)) if !created.reply.new => {}
                    (Err(Error::Exists(_)), Some(false)) => {}
                    other => panic!("{other:?}"),
                }
            }
            Operation::Train(numbers) => train(&registry, name, plain, numbers).await,
            Operation::Drill => {
                for n in 0..35 {
                    train(&replicas[n / 5 % 2], name, plain.as_deref_mut(), vec![n as u64 % 12]).await;
                }
            }
            Operation::Decay(trials) => {
                let request = || parse(&json!({"trials": trials}));
                agree(registry.decay(name, request(), None).await, plain.map(|memory| memory.decay(&request())));
            }
            Operation::Forget(id) => {
                let id = id.to_string();
                let forgotten = registry.forget(name, &id, None).await;
                if let Ok(forgotten) = &forgotten {
                    assert_eq!(times_stored(&store, name, MARK).await, forgotten.reply.items, "only live items stay");
                }
                agree(forgotten, plain.map(|memory| memory.forget(&id)));
            }
            Operation::Reset => agree(registry.reset(name, None).await, plain.map(|memory| Ok(memory.reset()))),
            Operation::Delete => agree(registry.delete(name, None).await, model.remove(name).map(Ok)),
            Operation::Reimport => {
                let Some(plain) = plain else { continue };
                let snapshot = plain.snapshot().to_vec();
                *plain = Memory::from_snapshot(&snapshot, Limits::default()).unwrap();
                registry.delete(name, None).await.unwrap();
                registry.import(name, snapshot.into(), None).await.unwrap();
            }
            Operation::Restart => {
                for replica in &replicas {
                    replica.close().await;
                }
                replicas = open_two(options.clone()).await;
            }
        }
        let other = &replicas[1 - replica];
        match model.get(name) {
            // Without stored weights there is no rounding, so the items' times and serials can be compared too.
            Some(expected) if expected.settings().model != Model::Bhm => {
                assert!(copy_of(other, name).await.unwrap().snapshot().to_vec() == expected.snapshot().to_vec())
            }
            Some(expected) => assert_same(&copy_of(other, name).await.unwrap(), expected),
            None => assert!(matches!(state(other, name).await, Err(Error::NotFound(_)))),
        }
        let listed = other.list(10, None).await.unwrap().memories;
        let listed: Vec<_> = listed.iter().map(|info| (info.name.as_str(), info.revision, info.items)).collect();
        let expected: Vec<_> = model.iter().map(|(name, memory)| (*name, memory.revision(), memory.len())).collect();
        assert_eq!(listed, expected);
    }
    for replica in &replicas {
        replica.close().await;
    }
    assert_eq!(snapshots(&store).len(), model.len(), "each memory has one snapshot, and a deleted one none");
}

proptest! {
    #![proptest_config(Config {
        cases: 12,
        rng_seed: RngSeed::Fixed(7411),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    })]

    #[test]
    fn the_registry_behaves_like_plain_memories(
        ram_budget in prop::sample::select(vec![1, 1 << 30]),
        steps in prop::collection::vec((0..NAMES.len(), 0..2_usize, operation()), 20..50),
    ) {
        tokio::runtime::Runtime::new().unwrap().block_on(run(ram_budget, steps));
    }
}

#[tokio::test]
async fn a_change_as_large_as_the_memory_is_stored_once() {
    for model in ["bhm", "modern"] {
        let store = stores::fresh();
        let registry = open(&store).await;
        let settings = json!({"model": model, "x": 300, "beta": 0.999});
        registry.create(Some("m"), &parse(&settings), None).await.unwrap();
        let mut expected = Memory::new(&parse(&settings), Limits::default()).unwrap();
        // The second write replaces some items of the first, and keeps others.
        for numbers in [0..5, 3..900] {
            let mut request = json!({"pairs": pairs(300, numbers)});
            if model == "bhm" {
                request["epochs"] = json!(1);
            }
            registry.train("m", parse(&request), None).await.unwrap();
            expected.train(&parse(&request)).unwrap();
        }
        assert_eq!(store.sql("SELECT count(*) FROM recency_records WHERE whole = 0 OR revision <> 2"), [0]);
        registry.close().await;
        assert_same(&copy_of(&open(&store).await, "m").await.unwrap(), &expected);
    }
}

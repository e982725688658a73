//! Who waits for whom, the bounded queue, panics and the RAM budget.

use std::cell::Cell;
use std::sync::mpsc;

use futures_util::future::join_all;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::*;
use crate::stores;
use crate::support::eventually;

const BRIEF: u64 = 10_000_000;
const LONG: u64 = u64::MAX;

/// A long read that lasts until the sender is dropped. It returns the revision that it saw last.
pub fn hold(
    registry: &Registry,
    name: &'static str,
) -> (mpsc::Sender<()>, tokio::sync::oneshot::Receiver<()>, JoinHandle<u64>) {
    let (release, released) = mpsc::channel();
    let (start, started) = tokio::sync::oneshot::channel();
    let registry = registry.clone();
    let start = Cell::new(Some(start));
    let read = move |memory: &Memory, (): &()| {
        let _ = start.take().map(|start| start.send(()));
        let _ = released.recv();
        Ok(memory.revision())
    };
    (release, started, tokio::spawn(async move { registry.read(name, (), |_, _| LONG, read).await.unwrap() }))
}

#[tokio::test]
async fn a_write_leaves_a_long_reader_its_own_copy() {
    for model in ["bhm", "hopfield", "modern"] {
        let (store, settings) = (stores::fresh(), parse(&json!({"model": model, "x": 64})));
        let (registry, mut expected) = (open(&store).await, Memory::new(&settings, Limits::default()).unwrap());
        registry.create(Some("m"), &settings, None).await.unwrap();
        for revision in 0..3 {
            let (release, started, reader) = hold(&registry, "m");
            started.await.unwrap();
            if revision < 2 {
                timeout(FOREVER, teach(&registry, "m", revision)).await.unwrap();
                expected.train(&lesson(revision)).unwrap();
            } else {
                timeout(FOREVER, registry.forget("m", "0", None)).await.unwrap().unwrap();
                expected.forget("0").unwrap();
            }
            assert_same(&copy_of(&registry, "m").await.unwrap(), &expected);
            drop(release);
            assert_eq!(reader.await.unwrap(), revision);
        }
        registry.close().await;
        assert_same(&copy_of(&open(&store).await, "m").await.unwrap(), &expected);
    }
}

#[test]
fn a_clone_and_its_original_learn_apart() {
    let mut original = Memory::new(&parse(&json!({"x": 64})), Limits::default()).unwrap();
    original.train(&lesson(0)).unwrap();
    let (before, mut clone) = (original.snapshot().to_vec(), original.clone());
    clone.train(&lesson(1)).unwrap();
    assert!(original.snapshot().to_vec() == before);
    original.train(&lesson(1)).unwrap();
    assert!(original.snapshot().to_vec() == clone.snapshot().to_vec());
}

#[tokio::test]
async fn a_read_that_outgrows_its_estimate_leaves_the_async_thread() {
    let store = stores::fresh();
    let registry = open(&store).await;
    registry.create(Some("m"), &parse(&json!({"model": "modern", "x": {"kind": "text"}})), None).await.unwrap();
    let long = |n| json!({"x": format!("{n} {} xstatiomx", "the quick brown fox ".repeat(1000))});
    let pairs: Vec<_> = (0..20).map(long).chain([json!({"id": "meant", "x": "station"})]).collect();
    registry.train("m", parse(&json!({"pairs": pairs})), None).await.unwrap();

    for (cue, is_in_line) in [("station", true), ("statiom", false)] {
        let recall = |memory: &Memory, request: &_| Ok((memory.recall(request)?, std::thread::current().id()));
        let (reply, thread) = registry.read("m", parse(&json!({"x": cue})), Memory::recall_work, recall).await.unwrap();
        assert_eq!((&*reply.matched.unwrap().id, thread == std::thread::current().id()), ("meant", is_in_line));
    }
}

#[tokio::test]
async fn endless_reads_that_passed_for_brief_ones_make_way() {
    let cores = std::thread::available_parallelism().unwrap().get();
    // One holds up the write to its memory, and one for each core would also fill the lane.
    for count in [1, cores] {
        let (store, limits) = (stores::fresh(), Limits { work: u64::MAX, ..Limits::default() });
        let registry = Registry::open(Options { limits, ..options(&store) }).await.unwrap();
        create(&registry, "m").await;
        teach(&registry, "m", 0).await;
        let (start, mut started) = tokio::sync::mpsc::unbounded_channel();
        let mut reads = tokio::task::JoinSet::new();
        for _ in 0..count {
            let (registry, start) = (registry.clone(), start.clone());
            let endless = parse(&json!({"flips": vec![1; 1000], "repeats": 1_000_000}));
            let evaluate = move |memory: &Memory, request: &_| {
                let _ = start.send(());
                memory.evaluate(request)
            };
            reads.spawn(async move { registry.read("m", endless, |_, _| BRIEF, evaluate).await });
            started.recv().await;
        }
        timeout(FOREVER, registry.run(BRIEF, || ())).await.unwrap().unwrap();
        assert_eq!(timeout(FOREVER, teach(&registry, "m", 1)).await.unwrap(), 2);
        reads.shutdown().await;
        eventually("the reads to stop", async || (registry.stats().queue_depth == 0).then_some(())).await;
    }
}

#[tokio::test]
async fn a_recall_does_not_queue_behind_a_writer_that_waits_for_a_long_reader() {
    let store = stores::fresh();
    // With no room for a second copy, the writer has to wait.
    let registry = Registry::open(Options { ram_budget: 1, ..options(&store) }).await.unwrap();
    create(&registry, "m").await;
    let (release, started, reader) = hold(&registry, "m");
    started.await.unwrap();
    let mut write = Box::pin(teach(&registry, "m", 0));
    assert!(timeout(Duration::from_millis(200), &mut write).await.is_err());

    for work in [0, BRIEF] {
        let recall = registry.read("m", (), move |_, _| work, |memory, ()| Ok(memory.revision()));
        assert_eq!(timeout(FOREVER, recall).await.unwrap().unwrap(), 0);
    }
    drop(release);
    assert_eq!((reader.await.unwrap(), write.await), (0, 1));
}

#[tokio::test]
async fn a_long_reader_does_not_keep_a_replica_from_catching_up() {
    let store = stores::fresh();
    let [one, other] = open_two(options(&store)).await;
    create(&one, "m").await;
    let (release, started, reader) = hold(&one, "m");
    started.await.unwrap();
    // On SQLite there is no other replica, but the name can pass to a new memory.
    if !store.is_shared() {
        other.delete("m", None).await.unwrap();
        create(&other, "m").await;
    }
    teach(&other, "m", 0).await;
    assert_eq!(timeout(FOREVER, state(&one, "m")).await.unwrap().unwrap(), (1, 1));
    drop(release);
    assert_eq!(reader.await.unwrap(), 0);
}

#[tokio::test]
async fn a_full_queue_refuses_long_work_and_nothing_else() {
    let store = stores::fresh();
    let registry = Registry::open(Options { queue: 2, ..options(&store) }).await.unwrap();
    create(&registry, "m").await;
    create(&registry, "other").await;
    let places = std::thread::available_parallelism().unwrap().get() + 2;
    let held: Vec<_> = (0..places).map(|_| hold(&registry, "m")).collect();
    eventually("a full queue", async || (registry.stats().queue_depth == places).then_some(())).await;

    assert!(matches!(registry.run(LONG, || ()).await, Err(Error::Overloaded)));
    registry.run(BRIEF, || ()).await.unwrap();
    assert_eq!(state(&registry, "m").await.unwrap(), (0, 0));
    assert_eq!(teach(&registry, "other", 0).await, 1);

    held.iter().for_each(|(_, _, reader)| reader.abort());
    eventually("the waiting jobs to go", async || (registry.stats().queue_depth == places - 2).then_some(())).await;
    drop(held);
    eventually("an empty queue", async || (registry.stats().queue_depth == 0).then_some(())).await;
    registry.run(LONG, || ()).await.unwrap();
}

#[tokio::test]
async fn a_panic_costs_one_request() {
    let store = stores::fresh();
    let registry = open(&store).await;
    create(&registry, "m").await;
    for (n, work) in (1..).zip([0, BRIEF, LONG]) {
        let read = registry.read::<_, ()>("m", (), move |_, _| work, |_, ()| panic!("on purpose")).await;
        assert!(matches!(read, Err(Error::Internal)));
        assert!(matches!(registry.run::<()>(work, || panic!("on purpose")).await, Err(Error::Internal)));
        assert_eq!(teach(&registry, "m", n).await, n);
        assert_eq!(registry.stats().queue_depth, 0);
    }
}

#[tokio::test]
async fn idle_memories_are_evicted_and_load_again() {
    let store = stores::fresh();
    let registry = open(&store).await;
    let names: Vec<_> = (0..30).map(|n| format!("m{n}")).collect();
    for name in &names {
        create(&registry, name).await;
    }
    join_all(names.iter().map(|name| teach(&registry, name, 0))).await;
    let ram_budget = registry.stats().loaded_bytes / 3;
    registry.close().await;

    let registry = Registry::open(Options { ram_budget, ..options(&store) }).await.unwrap();
    assert_eq!(registry.list(100, None).await.unwrap().memories.len(), 30);
    registry.info("m0").await.unwrap();
    assert_eq!(registry.stats().loaded_memories, 0, "opening, listing and describing load nothing");
    for name in names.iter().chain(&names) {
        assert_eq!(state(&registry, name).await.unwrap(), (1, 1));
        assert!(registry.stats().loaded_bytes <= ram_budget);
    }
    assert!(registry.stats().loaded_memories >= 8);
}

#[test]
fn recalls_that_race_to_work_out_the_weights_all_finish() {
    // Large enough for the weights, and each item's strength, to be worth sharing among cores.
    const UNITS: usize = 1500;
    let settings = parse(&json!({"model": "hopfield", "rule": "storkey", "x": UNITS}));
    let mut taught = Memory::new(&settings, Limits::default()).unwrap();
    taught.train(&parse(&json!({"pairs": pairs(UNITS, 0..12)}))).unwrap();
    let memory = std::sync::Arc::new(Memory::restore(&taught.snapshot().to_vec(), Limits::default()).unwrap());
    let (done, finished) = std::sync::mpsc::channel();
    for cues in [1, 100, 100] {
        let (memory, done) = (memory.clone(), done.clone());
        let request = parse(&json!({"cues": vec![json!({"x": pattern(UNITS, 3)}); cues], "patterns": false}));
        std::thread::spawn(move || done.send(memory.recall_batch(&request).unwrap()));
    }
    for _ in 0..3 {
        let reply = finished.recv_timeout(Duration::from_secs(60)).expect("a recall hangs");
        assert!(reply.results.iter().all(|result| result.matched.as_ref().unwrap().id == "3"));
    }
}

//! Small memories of every model and layer kind, and what must hold of any memory.

use recency::memory::{Limits, Memory, RecallRequest, TrainRequest, Value, from_json};

pub const LIMITS: Limits = Limits { units: 64, memory_bytes: 1 << 20, items: 64, text_bytes: 600, work: 5_000_000 };

/// Settings, and values for x and y.
pub const CASES: [[&str; 3]; 9] = [
    [
        r#"{"x": {"shape": [2, 2]}, "y": {"kind": "binary", "size": 3}, "beta": 0.9}"#,
        r#"["X.", ".X"]"#,
        "[true, false, true]",
    ],
    [
        r#"{"x": {"kind": "real", "size": 2, "range": [0, 9]}, "y": {"kind": "text", "size": 9}}"#,
        "[0.5, 7]",
        r#""Zoë b""#,
    ],
    [r#"{"x": {"kind": "record", "size": 9}, "y": 2}"#, r#"{"a": 1.0, "b": null}"#, "[[1], [-1]]"],
    [r#"{"model": "modern", "x": {"kind": "embedding", "size": 2}, "y": 2}"#, "[1e-3, 4]", "[1, -1]"],
    [r#"{"model": "modern", "x": {"kind": "real", "size": 2}, "sharpness": 2}"#, "[0.1, -1]", "null"],
    [r#"{"model": "hopfield", "x": 3, "rule": "projection", "bias": [0, 1, 0]}"#, "[1, -1, 1]", "null"],
    [r#"{"model": "hopfield", "x": {"kind": "binary", "size": 3}, "rule": "covariance"}"#, "[1, 0, 1]", "null"],
    [r#"{"model": "kosko", "x": 3, "y": 2, "half_life": 2}"#, "[1, -1, 1]", "[1, 1]"],
    [r#"{"model": "willshaw", "x": {"kind": "binary", "size": 5}}"#, r#"{"on": [0, 4]}"#, "null"],
];

pub fn training([_, x, y]: [&str; 3]) -> String {
    format!(r#"{{"pairs": [{{"id": "a", "x": {x}, "y": {y}, "payload": [1]}}]}}"#)
}

pub fn trained(case: [&str; 3]) -> Memory {
    let mut memory = Memory::new(&from_json(case[0].as_bytes()).unwrap(), LIMITS).unwrap();
    memory.train(&from_json(training(case).as_bytes()).unwrap()).unwrap();
    memory
}

/// A reply holds no number that is not finite.
pub fn recall(memory: &Memory, request: &RecallRequest) {
    let Ok(reply) = memory.recall(request) else { return };
    let steps = reply.trace.iter().flatten().flat_map(|step| [&step.x, &step.y]);
    let states = [&reply.x, &reply.y].into_iter().chain(steps).flatten().filter_map(Value::to_numbers).flatten();
    let items = reply.matched.iter().chain(reply.candidates.iter().flatten());
    let scores = items.flat_map(|item| [item.retention, item.similarity.into(), item.strength.into()]);
    assert!(states.chain(scores).chain(reply.energy).all(f64::is_finite), "{reply:?}");
}

/// What a memory accepts, it can store and read back.
pub fn train(memory: &mut Memory, request: &TrainRequest) {
    let Ok((change, _)) = memory.plan_train(request) else { return };
    let mut replica = Memory::restore(&memory.snapshot().to_vec(), LIMITS).unwrap();
    replica.apply(replica.decode_change(&change.encode().to_vec()).unwrap());
    memory.apply(change);
    let snapshot = memory.snapshot().to_vec();
    assert!(snapshot == replica.snapshot().to_vec());
    Memory::restore(&snapshot, LIMITS).unwrap();
}

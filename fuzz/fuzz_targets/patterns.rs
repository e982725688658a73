//! The first byte picks a memory, and the rest is a request body.
#![no_main]

use recency::memory::{RecallRequest, TrainRequest, from_json};
use recency_fuzz::{CASES, recall, train, trained};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&case, body)) = input.split_first() else { return };
    let memory = || trained(CASES[usize::from(case) % CASES.len()]);
    if let Ok(request) = from_json::<RecallRequest>(body) {
        recall(&memory(), &request);
    }
    if let Ok(request) = from_json::<TrainRequest>(body) {
        train(&mut memory(), &request);
    }
});

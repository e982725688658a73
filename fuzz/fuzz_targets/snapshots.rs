//! A file is either refused or gives a memory that works.
#![no_main]

use recency::memory::{Memory, RecallRequest};
use recency_fuzz::{LIMITS, recall, train};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(mut memory) = Memory::from_snapshot(file, LIMITS) else { return };
    let items = memory.as_training();
    for pair in &items.pairs {
        recall(&memory, &RecallRequest { trace: Some(true), top_k: Some(2), ..RecallRequest::from_x(pair.x.clone()) });
    }
    train(&mut memory, &items);
});

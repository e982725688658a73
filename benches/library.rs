//! Times library calls for `benches/run`. Each line of standard input is a [`Job`], and gets one line back.

use std::hint::black_box;
use std::io::BufRead;
use std::time::{Duration, Instant};

use recency::memory::{BatchRequest, DecayRequest, Limits, Memory, RecallRequest, Settings, TrainRequest};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Job {
    settings: Settings,
    /// Done once, before the clock starts.
    #[serde(default)]
    setup: Vec<Call>,
    timed: Vec<Call>,
    /// Whether each round creates the memory anew, on the clock.
    #[serde(default)]
    fresh: bool,
    seconds: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    Train(TrainRequest),
    Recall(RecallRequest),
    Batch(BatchRequest),
    Decay(DecayRequest),
}

impl Call {
    /// Returns the reply if `keep` is set, since printing it is not what is timed.
    fn run(&self, memory: &mut Memory, keep: bool) -> Value {
        fn reply(result: Result<impl serde::Serialize, recency::Error>, keep: bool) -> Value {
            let reply = black_box(result.expect("the benchmark's requests are valid"));
            if keep { json!(reply) } else { Value::Null }
        }
        match self {
            Self::Train(request) => reply(memory.train(request), keep),
            Self::Recall(request) => reply(memory.recall(request), keep),
            Self::Batch(request) => reply(memory.recall_batch(request), keep),
            Self::Decay(request) => reply(memory.decay(request), keep),
        }
    }
}

fn time(job: &Job) -> Value {
    let create = || Memory::new(&job.settings, Limits::default()).expect("the benchmark's settings are valid");
    let mut memory = create();
    job.setup.iter().for_each(|call| drop(call.run(&mut memory, false)));
    let mut round = |keep: bool| {
        let start = Instant::now();
        if job.fresh {
            memory = create();
        }
        let replies: Vec<Value> = job.timed.iter().map(|call| call.run(&mut memory, keep)).collect();
        (start.elapsed(), replies)
    };
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < 3 || start.elapsed() < Duration::from_secs_f64(job.seconds) {
        times.push(round(false).0.as_secs_f64());
    }
    let first = times[0];
    times.sort_by(f64::total_cmp);
    json!({"seconds": times[times.len() / 2], "first": first, "replies": round(true).1})
}

fn main() {
    for line in std::io::stdin().lock().lines() {
        let job = serde_json::from_str(&line.expect("standard input is readable")).expect("each line is a job");
        println!("{}", time(&job));
    }
}

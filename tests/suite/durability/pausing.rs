//! A registry that can be held up between a write and the compaction that follows it.

use std::sync::{Arc, Mutex, mpsc};

use tokio::sync::oneshot;

use super::*;

/// The next commit reports to the sender, and waits for the receiver.
#[derive(Clone, Default)]
pub struct Pause(Arc<Mutex<Option<Signals>>>);

type Signals = (oneshot::Sender<()>, mpsc::Receiver<()>);

pub async fn open_pausing(store: &TestStore) -> (Registry, Pause) {
    let pause = Pause::default();
    let signals = pause.0.clone();
    let on_commit = move |_| {
        let armed = signals.lock().unwrap().take();
        if let Some((committed, resume)) = armed {
            committed.send(()).unwrap();
            let _ = tokio::task::block_in_place(|| resume.recv());
        }
    };
    (Registry::open(Options { on_commit: Some(Arc::new(on_commit)), ..options(store) }).await.unwrap(), pause)
}

impl Pause {
    /// Teaches `m` the items 1000 to 1005 in four writes, and runs `meanwhile` once the last is committed.
    pub async fn before_compaction(&self, registry: &Registry, meanwhile: impl Future<Output = ()>) {
        let teach = async |numbers: std::ops::Range<u64>| {
            let pair = |n: u64| json!({"id": n.to_string(), "x": pattern(64, n), "payload": "p".repeat(50_000)});
            registry.train("m", parse(&json!({"pairs": numbers.map(pair).collect::<Value>()})), None).await.unwrap();
        };
        // The first is stored as a snapshot, and the other three just outweigh it.
        for numbers in [1000..1003, 1003..1004, 1004..1005] {
            teach(numbers).await;
        }
        let ((committed, has_committed), (resume, resumed)) = (oneshot::channel(), mpsc::channel());
        *self.0.lock().unwrap() = Some((committed, resumed));
        tokio::join!(teach(1005..1006), async {
            has_committed.await.unwrap();
            meanwhile.await;
            drop(resume);
        });
    }
}

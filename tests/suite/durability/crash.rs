//! Kills the real server under concurrent writers. `RECENCY_TEST_KILLS` sets how often.

use reqwest::Method;

use super::*;
use crate::stores;
use crate::support::{Api, Reply, Server};

/// Model, units, and pairs a write. The large ones compact every few writes, in several chunks.
const SHAPES: [(&str, usize, u64); 8] = [
    ("bhm", 49, 1),
    ("bhm", 49, 1),
    ("bhm", 49, 3),
    ("bhm", 100, 2),
    ("bhm", 300, 20),
    ("bhm", 300, 40),
    ("hopfield", 49, 1),
    ("modern", 4000, 20),
];

/// Counts the memories whose log is due for compaction, which starts as soon as it is.
const COMPACTING: &str = "
    SELECT count(*) FROM (
        SELECT sum((size + 4096) * (1 - whole)) AS changes, sum(size * whole) AS snapshot
        FROM recency_records WHERE start = 0 GROUP BY uid
    ) AS logs WHERE changes > snapshot AND changes > 131072";

/// Writes to one memory, and keeps what that memory should be.
struct Writer {
    path: String,
    shape: (&'static str, usize, u64),
    acknowledged: u64,
    expected: Memory,
}

impl Writer {
    fn request(&self, revision: u64) -> Value {
        let (model, units, count) = self.shape;
        json!({"pairs": pairs(units, revision * count..(revision + 1) * count), "epochs": (model == "bhm").then_some(1)})
    }

    /// Where forgetting blanks earlier records, every third write forgets the newest item.
    fn forgotten(&self, revision: u64) -> Option<String> {
        let (model, _, count) = self.shape;
        (model != "bhm" && revision.is_multiple_of(3)).then(|| (revision * count - 1).to_string())
    }

    /// Returns false if the server died first.
    async fn write(&mut self, api: &Api) -> bool {
        let revision = self.acknowledged + 1;
        let request = match self.forgotten(revision) {
            Some(id) => api.request(Method::DELETE, &format!("{}/items/{id}", self.path)),
            None => api.request(Method::POST, &format!("{}/train", self.path)).json(&self.request(revision)),
        };
        let Ok(reply) = Reply::try_of(request.header("Idempotency-Key", revision)).await else { return false };
        if reply.status != 204 {
            assert_eq!(reply.ok()["revision"], revision, "a write was lost or applied twice");
        }
        self.acknowledged = revision;
        true
    }

    async fn verify(&mut self, api: &Api) {
        let snapshot = api.get(&format!("{}/snapshot", self.path)).await;
        assert_eq!(snapshot.status, 200, "{}", String::from_utf8_lossy(&snapshot.body));
        let found = Memory::restore(&snapshot.body, Limits::default()).unwrap();
        let allowed = self.acknowledged..=self.acknowledged + 1;
        assert!(allowed.contains(&found.revision()), "revision {} is not in {allowed:?}", found.revision());
        while self.expected.revision() < found.revision() {
            let revision = self.expected.revision() + 1;
            match self.forgotten(revision) {
                Some(id) => drop(self.expected.forget(&id).unwrap()),
                None => drop(self.expected.train(&parse(&self.request(revision))).unwrap()),
            }
        }
        assert_same(&found, &self.expected);
    }
}

#[tokio::test]
async fn no_acknowledged_write_is_lost_and_none_is_half_applied() {
    let kills: u64 = std::env::var("RECENCY_TEST_KILLS").map_or(4, |kills| kills.parse().unwrap());
    let store = stores::fresh();
    let mut server = Server::on(store.url(), &[]).await;
    let mut writers = Vec::new();
    for (n, shape) in SHAPES.into_iter().enumerate() {
        let (path, settings) = (format!("/v1/memories/m{n}"), json!({"model": shape.0, "x": shape.1, "half_life": 15}));
        server.put(&path, settings.clone()).await.ok();
        let expected = Memory::new(&parse(&settings), Limits::default()).unwrap();
        writers.push(Writer { path, shape, acknowledged: 0, expected });
    }

    let mut random = ChaCha8Rng::seed_from_u64(7411);
    let mut during_compaction = 0;
    for _ in 0..kills {
        let mut running = tokio::task::JoinSet::new();
        for mut writer in writers {
            // The write that the last kill interrupted, again under its key.
            assert!(writer.write(&server).await);
            let api = Api::clone(&server);
            running.spawn(async move {
                while writer.write(&api).await {}
                writer
            });
        }
        tokio::time::sleep(Duration::from_micros(random.random_range(0..250_000))).await;
        server.kill();
        writers = running.join_all().await;
        server.restart().await;
        during_compaction += store.sql(COMPACTING)[0].min(1);
        for writer in &mut writers {
            writer.verify(&server).await;
        }
    }
    let writes: u64 = writers.iter().map(|writer| writer.acknowledged).sum();
    println!(
        "{kills} kills, {during_compaction} of them during a compaction; all {writes} acknowledged writes were found"
    );
}

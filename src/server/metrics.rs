//! Prometheus metrics. Labels name routes and never memories, so their number is fixed.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::MatchedPath;
use axum::http::{Method, StatusCode};
use prometheus_client::encoding::{EncodeLabel, EncodeLabelSet, LabelSetEncoder, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::registry::Stats;

pub const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A method and a route, as labels. Making one allocates nothing.
#[derive(Clone, Debug)]
pub struct Endpoint {
    method: &'static str,
    route: Option<MatchedPath>,
}

impl Endpoint {
    pub fn new(method: &Method, route: Option<MatchedPath>) -> Self {
        let known = ["POST", "GET", "PUT", "DELETE", "HEAD", "OPTIONS"];
        let method = known.into_iter().find(|known| known == method);
        Self { method: method.unwrap_or("other"), route }
    }

    pub fn method(&self) -> &'static str {
        self.method
    }

    pub fn route(&self) -> &str {
        self.route.as_ref().map_or("other", MatchedPath::as_str)
    }
}

impl PartialEq for Endpoint {
    fn eq(&self, other: &Self) -> bool {
        self.method == other.method && self.route() == other.route()
    }
}

impl Eq for Endpoint {}

impl Hash for Endpoint {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // The lengths tell the few routes apart nearly as well as their text, and far sooner.
        (self.route().len() << 8 | self.method.len()).hash(hasher);
    }
}

impl EncodeLabelSet for Endpoint {
    fn encode(&self, encoder: &mut LabelSetEncoder) -> fmt::Result {
        ("method", self.method).encode(encoder.encode_label())?;
        ("route", self.route()).encode(encoder.encode_label())
    }
}

type Status = [(&'static str, u16); 1];

pub struct Metrics {
    requests: Family<(Endpoint, Status), Counter>,
    latency: Family<Endpoint, Histogram>,
    commits: Histogram,
    trials: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            requests: Family::default(),
            latency: Family::new_with_constructor(seconds_histogram),
            commits: seconds_histogram(),
            trials: Counter::default(),
        }
    }

    pub fn answered(&self, endpoint: Endpoint, status: StatusCode, elapsed: Duration) {
        self.latency.get_or_create(&endpoint).observe(elapsed.as_secs_f64());
        self.requests.get_or_create(&(endpoint, [("status", status.as_u16())])).inc();
    }

    pub fn trained(&self, trials: u64) {
        self.trials.inc_by(trials);
    }

    pub fn commit_observer(&self) -> Arc<dyn Fn(Duration) + Send + Sync> {
        let commits = self.commits.clone();
        Arc::new(move |elapsed| commits.observe(elapsed.as_secs_f64()))
    }

    pub fn render(&self, stats: &Stats, buffered_bytes: u64) -> String {
        let mut all = Registry::with_prefix("recency");
        all.register("requests", "Requests answered", self.requests.clone());
        all.register("request_duration_seconds", "Time from a request's headers to its reply", self.latency.clone());
        all.register("commit_duration_seconds", "Time that the store took to commit a write", self.commits.clone());
        all.register("trials", "Training trials", self.trials.clone());
        for (name, help, value) in [
            ("loaded_memories", "Memories in RAM", stats.loaded_memories as u64),
            ("loaded_bytes", "Size of the memories in RAM", stats.loaded_bytes),
            ("queue_depth", "Heavy jobs running or waiting", stats.queue_depth as u64),
            ("buffered_bytes", "Size of the large bodies and replies in flight", buffered_bytes),
        ] {
            all.register(name, help, ConstGauge::new(value));
        }
        let mut page = String::new();
        text::encode(&mut page, &all).expect("writing to a String cannot fail");
        page
    }
}

fn seconds_histogram() -> Histogram {
    Histogram::new([3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0])
}

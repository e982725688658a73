//! The service as its callers meet it.

mod access;
mod connections;
mod limits;
mod mcp;
mod metering;
mod observing;
mod openapi;
mod problems;
mod readme;
mod routes;
mod starting;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{Api, Server, eventually};

const SHAPES: &str = "/v1/memories/shapes";
const TRAIN: &str = "/v1/memories/shapes/train";
const RECALL: &str = "/v1/memories/shapes/recall";

fn settings() -> Value {
    json!({"x": {"shape": [3, 3]}, "y": 4})
}

fn pairs() -> Value {
    json!({"pairs": [
        {"id": "T", "x": ["###", ".#.", ".#."], "y": [1, 1, -1, -1]},
        {"id": "L", "x": ["#..", "#..", "###"], "y": [1, -1, 1, -1]},
    ]})
}

/// A T with one pixel unknown.
fn cue() -> Value {
    json!({"x": ["##?", ".#.", ".#."]})
}

/// A server whose memory `shapes` knows a T and an L.
async fn taught(options: &[&str]) -> Server {
    let server = Server::with(options).await;
    server.put(SHAPES, settings()).await.ok();
    server.post(TRAIN, pairs()).await.ok();
    server
}

/// A connection on which `bytes` have been sent, for what an HTTP client would not do.
async fn send_raw(api: &Api, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(api.url.trim_start_matches("http://")).await.unwrap();
    stream.write_all(bytes.as_ref()).await.unwrap();
    stream
}

/// The head of a request that closes its connection.
fn head(method_and_path: &str, length: u64) -> String {
    format!("{method_and_path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n")
}

async fn read_until_closed(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    let read = tokio::time::timeout(std::time::Duration::from_secs(60), stream.read_to_end(&mut bytes));
    read.await.expect("the server kept the connection open").unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

async fn metric(api: &Api, series: &str) -> f64 {
    let page = api.get("/metrics").await.text();
    let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {series} in {page}")).parse().unwrap()
}

async fn until_metric(api: &Api, series: &str, wanted: fn(f64) -> bool) {
    eventually(series, async || wanted(metric(api, series).await).then_some(())).await;
}

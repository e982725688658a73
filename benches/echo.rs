//! Bare axum parsing a cue and printing it back: the most that any JSON service on it could do.

use axum::routing::post;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Serialize, Deserialize)]
struct Cue {
    x: Vec<i8>,
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let Some(port) = std::env::args().nth(1).and_then(|port| port.parse::<u16>().ok()) else { return Ok(()) };
    let echo = Router::new().route("/", post(async |cue: Json<Cue>| cue));
    axum::serve(tokio::net::TcpListener::bind(("127.0.0.1", port)).await?, echo).await
}

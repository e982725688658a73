//! Slow, stalled and surplus clients, and shutdown.

use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{RECALL, SHAPES, TRAIN, cue, head, metric, pairs, read_until_closed, send_raw, taught, until_metric};
use crate::support::{Server, eventually};

const IMPATIENT: [&str; 2] = ["--client-timeout", "1"];

#[tokio::test]
async fn a_client_that_stalls_while_sending_is_dropped() {
    let server = taught(&IMPATIENT).await;
    let silent = send_raw(&server, "").await;
    let in_the_head = send_raw(&server, "POST /v1/memories HTTP/1.1\r\nHost: loc").await;
    let in_the_body = send_raw(&server, head(&format!("POST {TRAIN}"), 100) + "{").await;

    assert_eq!(read_until_closed(silent).await, "");
    assert_eq!(read_until_closed(in_the_head).await, "");
    let reply = read_until_closed(in_the_body).await;
    assert!(reply.starts_with("HTTP/1.1 408") && reply.contains("request_timeout"), "{reply}");
}

#[tokio::test]
async fn a_client_that_trickles_is_dropped() {
    let server = taught(&IMPATIENT).await;
    let mut stream = send_raw(&server, head(&format!("POST {TRAIN}"), 10_000)).await;
    let (mut reader, mut writer) = stream.split();
    let trickle = async {
        while writer.write_all(b" ").await.is_ok() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    let mut status = [0; 12];
    tokio::select! {
        biased;
        read = reader.read_exact(&mut status) => drop(read.unwrap()),
        () = trickle => {}
    }
    assert_eq!(&status, b"HTTP/1.1 408");
}

#[tokio::test]
async fn a_client_that_takes_no_reply_is_dropped_and_its_buffer_freed() {
    let server = Server::with(&IMPATIENT).await;
    server.put("/v1/memories/wide", json!({"x": 1500, "y": 1500})).await.ok();
    let mut stream = send_raw(&server, head("GET /v1/memories/wide/weights", 0)).await;
    stream.read_u8().await.unwrap();
    until_metric(&server, "recency_buffered_bytes", |bytes| bytes == 0.0).await;
    let partial = read_until_closed(stream).await;
    assert!(partial.starts_with("TTP/1.1 200") && !partial.ends_with("}\n"));
}

#[tokio::test]
async fn half_a_body_writes_nothing() {
    let server = taught(&[]).await;
    let body = pairs().to_string();
    let mut stream = send_raw(&server, head(&format!("POST {TRAIN}"), body.len() as u64 + 1) + &body).await;
    stream.shutdown().await.unwrap();
    assert!(!read_until_closed(stream).await.contains("200 OK"));
    assert_eq!(server.get(SHAPES).await.ok()["revision"], 1);
}

#[tokio::test]
async fn a_connection_past_the_cap_takes_the_place_of_an_idle_one() {
    let server = Server::with(&["--max-connections", "1", "--client-timeout", "1000"]).await;
    let idle = send_raw(&server, "").await;
    let waiting = send_raw(&server, head("GET /healthz", 0)).await;
    assert!(read_until_closed(waiting).await.starts_with("HTTP/1.1 200"));
    let read = idle.into_std().map(|mut idle| std::io::Read::read(&mut idle, &mut [0]));
    assert_eq!(read.unwrap().unwrap(), 0, "the idle one must have been closed first");
}

#[cfg(unix)]
#[tokio::test]
async fn idle_connections_do_not_use_up_the_limit_on_open_files() {
    // The soft limit can be raised. Under a hard one, connections must make way.
    for (limit, all_stay) in [("-Sn", true), ("-n", false)] {
        let store = crate::stores::fresh();
        let serve = crate::support::serve(store.url(), &["--client-timeout", "1000"]);
        let mut command = std::process::Command::new("sh");
        command.args(["-c", &format!("ulimit {limit} 100 && exec \"$@\""), "sh"]);
        command.arg(serve.get_program()).args(serve.get_args());
        let server = Server::spawn(command).await;
        let mut idle = Vec::new();
        for _ in 0..110 {
            idle.push(send_raw(&server, "").await);
        }
        server.get("/readyz").await.ok();
        server.put(SHAPES, super::settings()).await.ok();
        let read = idle.remove(0).into_std().map(|mut oldest| std::io::Read::read(&mut oldest, &mut [0]));
        assert_eq!(read.unwrap().is_err(), all_stay, "{limit}");
    }
}

/// A training request whose body has been announced and not yet sent, and that body.
async fn begin_training(server: &Server) -> (TcpStream, String) {
    let body = pairs().to_string() + &" ".repeat(100_000);
    let stream = send_raw(server, head(&format!("POST {TRAIN}"), body.len() as u64)).await;
    until_metric(server, "recency_buffered_bytes", |bytes| bytes > 0.0).await;
    (stream, body)
}

async fn until_stopping(server: &Server) {
    eventually("the signal to be seen", async || server.log().contains("in flight").then_some(())).await;
}

#[tokio::test]
async fn a_signal_lets_the_request_in_flight_finish() {
    let mut server = taught(&[]).await;
    for (signal, revision) in [("TERM", 2), ("INT", 3)] {
        let (mut stream, body) = begin_training(&server).await;
        server.signal(signal);
        until_stopping(&server).await;
        stream.write_all(body.as_bytes()).await.unwrap();
        assert!(read_until_closed(stream).await.starts_with("HTTP/1.1 200"));
        assert!(server.exit().await.success());

        server.restart().await;
        assert_eq!(server.get(SHAPES).await.ok()["revision"], revision);
    }
}

#[tokio::test]
async fn a_stalled_request_cannot_prevent_shutdown() {
    let mut server = taught(&["--shutdown-timeout", "0", "--client-timeout", "1000"]).await;
    let _stalled = begin_training(&server).await;
    assert!(server.stop().await.success());

    let mut server = taught(&["--shutdown-timeout", "1000", "--client-timeout", "1000"]).await;
    let _stalled = begin_training(&server).await;
    server.signal("INT");
    until_stopping(&server).await;
    assert_eq!(server.stop().await.code(), Some(1));
}

#[tokio::test]
async fn while_large_bodies_fill_the_buffers_only_small_ones_are_served() {
    let server = taught(&["--max-buffered-bytes", "150kB"]).await;
    let (first, body) = begin_training(&server).await;
    let second = async || {
        let stream = send_raw(&server, head(&format!("POST {TRAIN}"), body.len() as u64) + &body).await;
        read_until_closed(stream).await
    };
    let refusal = second().await;
    assert!(refusal.starts_with("HTTP/1.1 503") && refusal.contains("retry-after: 1"), "{refusal}");
    assert_eq!(metric(&server, "recency_buffered_bytes").await, body.len() as f64);
    server.post(RECALL, cue()).await.ok();

    drop(first);
    until_metric(&server, "recency_buffered_bytes", |bytes| bytes == 0.0).await;
    assert!(second().await.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn a_body_counts_for_what_it_swells_to() {
    let server = taught(&["--max-buffered-bytes", "1MB"]).await;
    let _other = begin_training(&server).await;
    let batch = format!("{RECALL}/batch");
    server.post(&batch, json!({"cues": vec![json!({}); 30_000]})).await.problem(503, "overloaded");
    server.post(&batch, json!({"cues": [{"x": vec![1; 50_000]}]})).await.problem(422, "invalid_field");
}

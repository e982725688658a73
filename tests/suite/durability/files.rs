//! Snapshots and changes whose parts disagree, or whose numbers are extreme.

use recency::ErrorKind;
use reqwest::Method;

use super::*;
use crate::stores;
use crate::support::{Reply, Server};

fn parts(file: &[u8]) -> (Value, Vec<u8>) {
    let end = 8 + usize::from_le_bytes(*file.first_chunk().unwrap());
    (serde_json::from_slice(&file[8..end]).unwrap(), file[end..].to_vec())
}

fn joined(header: &Value, data: &[u8]) -> Vec<u8> {
    let header = header.to_string();
    [&header.len().to_le_bytes(), header.as_bytes(), data].concat()
}

fn with_number(file: &[u8], field: &str, number: Value) -> Vec<u8> {
    let (mut header, data) = parts(file);
    let mut manifest: Value = serde_json::from_str(header["__metadata__"]["recency"].as_str().unwrap()).unwrap();
    manifest[field] = number;
    header["__metadata__"]["recency"] = manifest.to_string().into();
    joined(&header, &data)
}

/// Takes the first line out of `items`, or the first row out of another tensor.
fn without_first(file: &[u8], name: &str) -> Vec<u8> {
    let (mut header, mut data) = parts(file);
    let [start, end]: [usize; 2] = parse(&header[name]["data_offsets"]);
    let rows: usize = parse(&header[name]["shape"][0]);
    let bytes = match name {
        "items" => 1 + data[start..].iter().position(|&byte| byte == b'\n').unwrap(),
        _ => (end - start) / rows,
    };
    data.drain(start..start + bytes);
    header[name]["shape"][0] = (rows - bytes * rows / (end - start)).into();
    let offsets = header.as_object_mut().unwrap().values_mut().filter_map(|tensor| tensor.get_mut("data_offsets"));
    for offset in offsets.flat_map(|offsets| offsets.as_array_mut().unwrap()) {
        let at: usize = parse(offset);
        *offset = (if at > start { at - bytes } else { at }).into();
    }
    joined(&header, &data)
}

fn memory_of(settings: Value) -> Memory {
    Memory::new(&parse(&settings), Limits::default()).unwrap()
}

async fn import(server: &Server, file: Vec<u8>) -> Reply {
    Reply::of(server.request(Method::PUT, "/v1/memories/m/snapshot").body(file)).await
}

#[tokio::test]
async fn lines_and_rows_that_disagree_are_refused_in_snapshots_and_changes() {
    let server = Server::start().await;
    for (model, x, y) in [("bhm", "bipolar", "real"), ("modern", "embedding", "bipolar")] {
        let mut memory = memory_of(json!({"model": model, "x": {"kind": x, "size": 16}, "y": {"kind": y, "size": 16}}));
        let pairs: Value = (0..3).map(|n| json!({"x": pattern(16, n), "y": pattern(16, n + 3)})).collect();
        let (change, _) = memory.plan_train(&parse(&json!({"pairs": pairs}))).unwrap();
        for tensor in ["items", "x", "y"] {
            let error = memory.decode_change(&without_first(&change.encode().to_vec(), tensor)).err().unwrap();
            assert!(error.kind == ErrorKind::InvalidSnapshot && error.detail.contains("lines, but"), "{error}");
        }
        memory.apply(change);
        for tensor in ["items", "x", "y"] {
            let reply = import(&server, without_first(&memory.snapshot().to_vec(), tensor)).await;
            assert!(reply.problem(422, "invalid_snapshot")["detail"].as_str().unwrap().contains("lines, but"));
        }
    }
}

#[tokio::test]
async fn numbers_that_writes_could_carry_out_of_range_are_refused() {
    let mut server = Server::start().await;
    let file = memory_of(json!({"x": 64, "beta": 0.5})).snapshot().to_vec();
    let counters = |largest: u64| ["revision", "next_serial"].map(|field| (field, json!(largest)));
    for (field, number) in
        [counters(1 << 53), counters((1 << 52) + 1)].concat().into_iter().chain([("clock", json!(1e12 - 1.0))])
    {
        let problem = import(&server, with_number(&file, field, number)).await.problem(422, "invalid_snapshot");
        assert!(problem["detail"].as_str().unwrap().contains(field), "{problem}");
    }

    let largest = counters(1 << 52).into_iter().chain([("clock", json!(1e10))]);
    import(&server, largest.fold(file, |file, (field, number)| with_number(&file, field, number))).await.ok();
    server.post("/v1/memories/m/train", json!({"pairs": pairs(64, 0..2)})).await.ok();
    server.restart().await;
    assert_eq!(server.get("/v1/memories/m/items/0").await.ok()["retention"], 0.5);
}

/// `past-2-53.sqlite` is from release 0.1.0, which imported a memory with its counters at 2⁵³ and its clock just
/// short of 10¹², and then taught it the items `0` and `1` at a β of ½.
#[tokio::test]
async fn a_store_whose_numbers_are_past_what_an_import_takes_still_opens() {
    let store = stores::sqlite();
    std::fs::copy(fixtures::fixture(1, "past-2-53.sqlite"), store.path()).unwrap();
    let mut server = Server::on(store.url(), &[]).await;
    assert_eq!(server.get("/v1/memories/m/items/0").await.ok()["retention"], 0.5);
    let reply = server.post("/v1/memories/m/train", json!({"pairs": pairs(64, [2])})).await.ok();
    assert_eq!(reply["revision"], (1_u64 << 53) + 2);
    server.delete("/v1/memories/m/items/1").await.ok();
    server.restart().await;
    assert_eq!(server.get("/v1/memories/m/items/0").await.ok()["retention"], 0.25);
}

//! Each route does its job.

use reqwest::Method;
use serde_json::{Value, json};

use super::{RECALL, SHAPES, TRAIN, cue, pairs, settings, taught};
use crate::support::{Reply, Server};

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

#[tokio::test]
async fn a_memory_is_created_once_and_can_be_deleted() {
    let server = Server::start().await;
    let created = server.put(SHAPES, settings()).await;
    assert_eq!((created.status, &created.headers["location"]), (201, &SHAPES.parse().unwrap()));
    assert_eq!(created.json()["model"], "bhm");

    let again = server.put(SHAPES, settings()).await;
    assert_eq!((again.status, again.json()), (200, created.json()));
    assert_eq!(server.get(SHAPES).await.ok(), created.json());
    server.put(SHAPES, json!({"x": 10})).await.problem(409, "memory_exists");

    assert_eq!(server.delete(SHAPES).await.status, 204);
    server.get(SHAPES).await.problem(404, "memory_not_found");
    server.delete(SHAPES).await.problem(404, "memory_not_found");
}

#[tokio::test]
async fn a_generated_name_is_in_the_location() {
    let server = Server::start().await;
    let created = server.post("/v1/memories", settings()).await;
    assert_eq!(created.status, 201);
    let info = server.get(created.headers["location"].to_str().unwrap()).await.ok();
    assert_eq!(info, created.json());
    uuid::Uuid::parse_str(info["name"].as_str().unwrap()).unwrap();
}

#[tokio::test]
async fn a_damaged_cue_is_recalled_also_after_a_kill() {
    let mut server = taught(&[]).await;
    let recalled = server.post(RECALL, cue()).await.ok();
    assert_eq!(recalled["match"]["id"], "T");
    assert_eq!(recalled["x"], json!(["###", ".#.", ".#."]));
    server.restart().await;
    assert_eq!(server.post(RECALL, cue()).await.ok()["y"], recalled["y"]);

    let cues = json!({"cues": [{"y": [1, -1, 1, -1]}, cue()]});
    let results = &server.post(&format!("{RECALL}/batch"), cues).await.ok()["results"];
    assert_eq!(column(&column(results, "match"), "id"), json!(["L", "T"]));
}

#[tokio::test]
async fn lists_come_in_pages() {
    let server = taught(&[]).await;
    server.put("/v1/memories/tones", settings()).await.ok();
    for (path, list, field, expected) in [
        ("/v1/memories", "memories", "name", ["shapes", "tones"]),
        ("/v1/memories/shapes/items", "items", "id", ["L", "T"]),
    ] {
        let first = server.get(&format!("{path}?limit=1")).await.ok();
        assert_eq!(column(&first[list], field), json!([expected[0]]));
        let after = [("after", first["next"].as_str().unwrap())];
        let second = Reply::of(server.request(Method::GET, path).query(&after)).await.ok();
        assert_eq!(column(&second[list], field), json!([expected[1]]));
        assert_eq!(second.get("next"), Some(&Value::Null));
    }
}

#[tokio::test]
async fn an_item_with_any_id_can_be_read_and_forgotten() {
    let server = taught(&[]).await;
    let pair = json!({"id": "a/b é?%", "x": ["#.#", "###", "#.#"], "y": [1, 1, 1, 1], "payload": [1]});
    server.post(TRAIN, json!({"pairs": [pair]})).await.ok();
    let path = format!("{SHAPES}/items/a%2Fb%20%C3%A9%3F%25");
    assert_eq!(server.get(&path).await.ok()["payload"], json!([1]));
    assert_eq!(server.delete(&path).await.status, 204);
    server.get(&path).await.problem(404, "item_not_found");
    server.delete(&path).await.problem(404, "item_not_found");
    assert_eq!(server.post(RECALL, cue()).await.ok()["match"]["id"], "T");
}

#[tokio::test]
async fn an_id_of_dots_goes_in_the_query_and_in_a_path_harms_nothing() {
    let server = taught(&[]).await;
    server.post(TRAIN, json!({"pairs": [{"id": "..", "x": {"on": [0]}, "y": [1, 1, 1, 1]}]})).await.ok();
    server.delete(&format!("{SHAPES}/items/..")).await.problem(404, "route_not_found");
    let path = format!("{SHAPES}/item?id=..");
    assert_eq!(server.get(&path).await.ok()["id"], "..");
    assert_eq!(server.delete(&path).await.status, 204);
    assert_eq!(server.get(SHAPES).await.ok()["items"], 2);
}

#[tokio::test]
async fn decay_fades_and_reset_empties() {
    let server = taught(&[]).await;
    let decayed = server.post(&format!("{SHAPES}/decay"), json!({"trials": 2, "beta": 0.5})).await;
    assert_eq!(decayed.ok(), json!({"revision": 2, "items": 2}));
    assert_eq!(server.get(&format!("{SHAPES}/items/T")).await.ok()["retention"], 0.25);

    let reset = format!("{SHAPES}/reset");
    server.post(&reset, json!({"id": "T"})).await.problem(422, "unknown_field");
    let emptied = Reply::of(server.request(Method::POST, &reset)).await;
    assert_eq!(emptied.ok(), json!({"revision": 3, "items": 0}));
    assert_eq!(server.post(&reset, json!({})).await.ok()["revision"], 4);
    assert_eq!(server.post(RECALL, cue()).await.ok()["match"], Value::Null);
}

#[tokio::test]
async fn consolidating_teaches_the_other_memory() {
    let server = taught(&[]).await;
    let consolidate = async || server.post(&format!("{SHAPES}/consolidate"), json!({"into": "kept"})).await;
    consolidate().await.problem(404, "memory_not_found");
    server.put("/v1/memories/kept", settings()).await.ok();
    assert_eq!(column(&consolidate().await.ok()["pairs"], "id"), json!(["T", "L"]));
    assert_eq!(server.post("/v1/memories/kept/recall", cue()).await.ok()["match"]["id"], "T");
}

#[tokio::test]
async fn weights_and_evaluation_describe_the_memory() {
    let server = taught(&[]).await;
    let weights = server.get(&format!("{SHAPES}/weights")).await.ok();
    let shape = |matrix: &Value| (matrix.as_array().unwrap().len(), matrix[0].as_array().unwrap().len());
    assert_eq!((shape(&weights["w"]), shape(&weights["v"])), ((4, 9), (9, 4)));
    let evaluated = server.post(&format!("{SHAPES}/evaluate"), json!({"flips": [0]})).await.ok();
    assert_eq!(evaluated["points"], json!([{"flips": 0, "exact": 1.0, "matched": 1.0}]));
}

#[tokio::test]
async fn a_snapshot_makes_a_copy_and_overwrites_nothing() {
    let server = taught(&[]).await;
    let snapshot = server.get(&format!("{SHAPES}/snapshot")).await;
    assert_eq!(snapshot.headers["content-type"], "application/octet-stream");
    let upload =
        |bytes: &[u8]| Reply::of(server.request(Method::PUT, "/v1/memories/copy/snapshot").body(bytes.to_vec()));
    upload(&snapshot.body[..snapshot.body.len() - 1]).await.problem(422, "invalid_snapshot");
    assert_eq!(upload(&snapshot.body).await.status, 201);
    upload(&snapshot.body).await.problem(409, "memory_exists");
    assert_eq!(server.post("/v1/memories/copy/recall", cue()).await.ok(), server.post(RECALL, cue()).await.ok());
}

#[tokio::test]
async fn every_write_honours_an_idempotency_key() {
    let server = taught(&[]).await;
    server.put("/v1/memories/kept", settings()).await.ok();
    let snapshot = server.get(&format!("{SHAPES}/snapshot")).await.body;
    let bytes = |body: Value| body.to_string().into_bytes();
    for (method, path, body) in [
        (Method::POST, "", bytes(settings())),
        (Method::PUT, "/new", bytes(settings())),
        (Method::PUT, "/copy/snapshot", snapshot),
        (Method::POST, "/shapes/train", bytes(pairs())),
        (Method::POST, "/shapes/decay", bytes(json!({"trials": 1}))),
        (Method::POST, "/shapes/consolidate", bytes(json!({"into": "kept"}))),
        (Method::DELETE, "/shapes/items/T", vec![]),
        (Method::POST, "/shapes/reset", vec![]),
        (Method::DELETE, "/shapes", vec![]),
    ] {
        let request = || {
            server
                .request(method.clone(), &format!("/v1/memories{path}"))
                .header("Idempotency-Key", format!("key{path}"))
        };
        let first = Reply::of(request().body(body.clone())).await;
        let second = Reply::of(request().body(body)).await;
        assert_eq!((first.status, first.ok()), (second.status, second.ok()), "{path}");
        assert!(!first.headers.contains_key("idempotent-replayed"), "{path}");
        assert_eq!(second.headers["idempotent-replayed"], "true", "{path}");
    }

    let decay = |key, trials| {
        let request = server.request(Method::POST, "/v1/memories/kept/decay").header("Idempotency-Key", key);
        Reply::of(request.json(&json!({"trials": trials})))
    };
    decay("once", 1).await.ok();
    decay("once", 2).await.problem(422, "idempotency_key_reused");
    let forget = |id| {
        let request = server.request(Method::DELETE, "/v1/memories/kept/item").query(&[("id", id)]);
        Reply::of(request.header("Idempotency-Key", "forget"))
    };
    forget("T").await.ok();
    forget("L").await.problem(422, "idempotency_key_reused");
    decay("", 1).await.problem(422, "invalid_parameter");
}

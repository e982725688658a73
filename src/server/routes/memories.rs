//! Whole memories: creating, listing, deleting, and moving them as snapshots.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, LOCATION};
use axum::response::{IntoResponse, Response};
use utoipa::ToSchema;

use super::State;
use crate::memory::{Memory, MemoryInfo, Settings, Weights};
use crate::registry::{Created, MemoryPage, Outcome, WORK_PER_BYTE};
use crate::server::buffers::Reservation;
use crate::server::extract::{Fieldless, Json, Page, Path, Query, Upload};
use crate::server::reply::{self, Reply};

/// Create a memory
///
/// Without `y` the memory is auto-associative. Repeating the request changes nothing.
#[utoipa::path(
    put, path = "/v1/memories/{name}", tag = "Memories",
    request_body(content = Settings, examples(
        ("Patterns" = (value = json!({"x": {"shape": [3, 3]}, "y": 4}))),
        ("An agent's short-term memory" = (value = json!({"x": {"kind": "text"}, "y": {"kind": "text"}, "half_life": 50}))),
        ("Hopfield" = (value = json!({"model": "hopfield", "x": 9, "rule": "storkey"}))),
    )),
    responses(
        (status = 201, description = "The memory was created.", body = MemoryInfo, headers(("Location" = String, description = "Its path."))),
        (status = 200, description = "It exists already, with the same settings.", body = MemoryInfo),
        (status = 409, description = "It exists with other settings."),
    ),
)]
pub async fn create(app: State, Path(name): Path<String>, body: Json<Settings>) -> Reply {
    Ok(created(app.registry.create(Some(&name), &body.value, body.key).await?))
}

/// Create a memory under a generated name
///
/// The name is a UUID.
#[utoipa::path(
    post, path = "/v1/memories", tag = "Memories",
    request_body(content = Settings, example = json!({"x": {"shape": [3, 3]}, "y": 4, "ttl_seconds": 3600})),
    responses(
        (status = 201, description = "The memory was created.", body = MemoryInfo, headers(("Location" = String, description = "Its path."))),
    ),
)]
pub async fn create_unnamed(app: State, body: Json<Settings>) -> Reply {
    Ok(created(app.registry.create(None, &body.value, body.key).await?))
}

fn created(outcome: Outcome<Created>) -> Response {
    reply::written(outcome, |Created { info, new }| {
        let status = if new { StatusCode::CREATED } else { StatusCode::OK };
        let location = new.then(|| [(LOCATION, format!("/v1/memories/{}", info.name))]);
        (status, location, reply::json(&info))
    })
}

/// List the memories
///
/// They come in the order of their names.
#[utoipa::path(
    get, path = "/v1/memories", tag = "Memories", params(Page),
    responses((status = 200, description = "One page.", body = MemoryPage)),
)]
pub async fn list_memories(app: State, Query(page): Query<Page>) -> Reply {
    let page = page.checked()?;
    let page = app.registry.list(page.limit, page.after.as_deref()).await?;
    let work = page.memories.len() as u64 * 256 * WORK_PER_BYTE;
    let bytes = app.registry.run(work, move || reply::to_json(&page)).await?;
    Ok(reply::from_json_bytes(app.buffers.hold(bytes)?))
}

/// Describe a memory
///
/// Gives its settings with the defaults filled in, its revision and how full it is.
#[utoipa::path(
    get, path = "/v1/memories/{name}", tag = "Memories",
    responses((status = 200, description = "The memory.", body = MemoryInfo)),
)]
pub async fn get_memory(app: State, Path(name): Path<String>) -> Reply {
    Ok(reply::json(&app.registry.info(&name).await?))
}

/// Delete a memory
///
/// Its weights, items and history leave the store.
#[utoipa::path(
    delete, path = "/v1/memories/{name}", tag = "Memories",
    responses((status = 204, description = "The memory is gone.")),
)]
pub async fn delete_memory(app: State, Path(name): Path<String>, Fieldless(key): Fieldless) -> Reply {
    let outcome = app.registry.delete(&name, key).await?;
    Ok(reply::written(outcome, |()| StatusCode::NO_CONTENT))
}

/// Read the weights
///
/// `w` has a row for each unit of `y` and a column for each unit of `x`. `v`, for `bhm` only, is
/// the reverse. For a large memory the snapshot is far smaller.
#[utoipa::path(
    get, path = "/v1/memories/{name}/weights", tag = "Memories",
    responses(
        (status = 200, description = "The weight matrices.", body = Weights),
        (status = 413, description = "There are too many weights to print."),
    ),
)]
pub async fn weights(app: State, Path(name): Path<String>) -> Reply {
    // A weight of four bytes prints as about twelve.
    let work = |memory: &Memory, (): &()| memory.bytes() as u64 * 3 * WORK_PER_BYTE;
    reply::read(&app, &name, (), work, |memory, ()| memory.weights()).await
}

/// A safetensors file that holds one memory.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
struct Snapshot(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

/// Download a snapshot
///
/// The whole memory as one safetensors file.
#[utoipa::path(
    get, path = "/v1/memories/{name}/snapshot", tag = "Memories",
    responses((status = 200, description = "The snapshot.", body = Snapshot, content_type = "application/octet-stream")),
)]
pub async fn get_snapshot(app: State, Path(name): Path<String>) -> Reply {
    let buffers = app.buffers.clone();
    let copy = move |memory: &Memory, (): &()| {
        let snapshot = memory.snapshot();
        let mut reservation = Reservation::default();
        let room = buffers.reserve(&mut reservation, snapshot.len() as u64);
        Ok(room.map(|()| reservation.attach(snapshot.to_vec())))
    };
    let work = |memory: &Memory, (): &()| memory.bytes() as u64 * 4;
    let bytes = app.registry.read(&name, (), work, copy).await??;
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.safetensors\"")),
    ];
    Ok((headers, bytes).into_response())
}

/// Create a memory from a snapshot
///
/// The name must be free: a snapshot never overwrites a memory.
#[utoipa::path(
    put, path = "/v1/memories/{name}/snapshot", tag = "Memories",
    request_body(content = Snapshot, content_type = "application/octet-stream"),
    responses(
        (status = 201, description = "The memory was created.", body = MemoryInfo, headers(("Location" = String, description = "Its path."))),
        (status = 409, description = "The name is in use."),
    ),
)]
pub async fn put_snapshot(app: State, Path(name): Path<String>, request: Request) -> Reply {
    // A file is somewhat larger than the memory in it, whose own size is checked on opening.
    let limit = app.registry.limits().memory_bytes.saturating_add(app.body_bytes);
    let upload = Upload::read(&app, request, limit).await?;
    let hash = app.registry.run(upload.size() * 10, move || (upload.key(), upload.into_bytes()));
    let (key, bytes) = hash.await?;
    Ok(created(app.registry.import(&name, bytes, key).await?))
}

//! The writes that change what a memory holds.

use super::State;
use crate::memory::{ConsolidateRequest, DecayRequest, TrainReply, TrainRequest, Written};
use crate::registry::Outcome;
use crate::server::App;
use crate::server::extract::{Fieldless, Json, Path};
use crate::server::problem::Problem;
use crate::server::reply::{self, Reply};

/// Teach pairs
///
/// Training adds to what is there, and applies whole or not at all. A pair replaces the items
/// that have its `id` or its `x`. A trial's `beta` fades what was stored before it, not the pair
/// itself. With `epochs`, `bhm` runs exactly that many passes; without, it presents the pairs
/// until they come back.
#[utoipa::path(
    post, path = "/v1/memories/{name}/train", tag = "Learning",
    request_body(content = TrainRequest, examples(
        ("Patterns" = (value = json!({"pairs": [
            {"id": "T", "x": ["###", ".#.", ".#."], "y": [1, 1, -1, -1]},
            {"id": "L", "x": ["#..", "#..", "###"], "y": [1, -1, 1, -1]},
        ]}))),
        ("Text" = (value = json!({"pairs": [{"x": "Ada Lovelace", "y": "room 12", "payload": {"seen": "09:40"}}]}))),
    )),
    responses(
        (status = 200, description = "The pairs are taught and stored.", body = TrainReply),
        (status = 409, description = "The memory is full."),
    ),
)]
pub async fn train(app: State, Path(name): Path<String>, body: Json<TrainRequest>) -> Reply {
    trained(&app, app.registry.train(&name, body.value, body.key).await?).await
}

/// Copy the items into another memory
///
/// The same as training the memory `into` with this one's items, oldest first. This memory does
/// not change.
#[utoipa::path(
    post, path = "/v1/memories/{name}/consolidate", tag = "Learning",
    request_body(content = ConsolidateRequest, example = json!({"into": "long-term"})),
    responses(
        (status = 200, description = "How the other memory learned them.", body = TrainReply),
        (status = 409, description = "The other memory is full."),
    ),
)]
pub async fn consolidate(app: State, Path(name): Path<String>, body: Json<ConsolidateRequest>) -> Reply {
    trained(&app, app.registry.consolidate(&name, &body.value.into, body.key).await?).await
}

async fn trained(app: &App, outcome: Outcome<TrainReply>) -> Reply {
    let trials = outcome.reply.trials;
    if !outcome.replayed {
        app.metrics.trained(trials);
    }
    let print = move || reply::written(outcome, |reply| reply::json(&reply));
    // The reply has at most two entries a trial. The write is applied, so printing it must not
    // wait in a queue that can refuse.
    if trials <= 1000 {
        return Ok(print());
    }
    tokio::task::spawn_blocking(print).await.map_err(|_| Problem::internal())
}

/// Let time pass
///
/// `trials` trials pass with nothing presented, so everything stored fades by `beta` each. `bhm`
/// then restores the grey levels of the items that are still young.
#[utoipa::path(
    post, path = "/v1/memories/{name}/decay", tag = "Learning",
    request_body(content = DecayRequest, example = json!({"trials": 10, "beta": 0.99})),
    responses(
        (status = 200, description = "The memory has faded.", body = Written),
        (status = 413, description = "Checking the items that stay young would be too much work."),
    ),
)]
pub async fn decay(app: State, Path(name): Path<String>, body: Json<DecayRequest>) -> Reply {
    let outcome = app.registry.decay(&name, body.value, body.key).await?;
    Ok(reply::written(outcome, |written| reply::json(&written)))
}

/// Empty a memory
///
/// Its weights and items go, and its settings stay.
#[utoipa::path(
    post, path = "/v1/memories/{name}/reset", tag = "Learning",
    responses((status = 200, description = "The memory is empty.", body = Written)),
)]
pub async fn reset(app: State, Path(name): Path<String>, Fieldless(key): Fieldless) -> Reply {
    let outcome = app.registry.reset(&name, key).await?;
    Ok(reply::written(outcome, |written| reply::json(&written)))
}

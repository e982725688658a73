//! Putting cues to a memory, which never changes it.

use serde::Serialize;

use super::State;
use crate::Error;
use crate::memory::{BatchReply, BatchRequest, EvaluateReply, EvaluateRequest, Memory, RecallReply, RecallRequest};
use crate::server::App;
use crate::server::extract::{Json, Path};
use crate::server::reply::{self, Reply};

/// Recall from a cue
///
/// Give `x` or `y`, whole, noisy or in part, and the other side is recalled. The reply has two
/// answers: the state that the network settled in, and `match`, the item that the cue is
/// recognised as, or `null` for "I don't know".
#[utoipa::path(
    post, path = "/v1/memories/{name}/recall", tag = "Recall",
    request_body(content = RecallRequest, examples(
        ("A damaged pattern" = (value = json!({"x": ["##?", ".#.", ".#."]}))),
        ("Text with a typo" = (value = json!({"x": "ada lovelase", "top_k": 3}))),
    )),
    responses((status = 200, description = "What came back.", body = RecallReply)),
)]
pub async fn recall(app: State, Path(name): Path<String>, body: Json<RecallRequest>) -> Reply {
    ask(&app, &name, body, Memory::recall_work, Memory::recall).await
}

/// Recall from many cues
///
/// The options apply to every cue, and the results come in the cues' order.
#[utoipa::path(
    post, path = "/v1/memories/{name}/recall/batch", tag = "Recall",
    request_body(content = BatchRequest, example = json!({
        "cues": [{"x": ["##?", ".#.", ".#."]}, {"y": [1, -1, 1, -1]}], "patterns": false,
    })),
    responses((status = 200, description = "One result a cue.", body = BatchReply)),
)]
pub async fn recall_batch(app: State, Path(name): Path<String>, body: Json<BatchRequest>) -> Reply {
    ask(&app, &name, body, Memory::batch_work, Memory::recall_batch).await
}

/// Measure tolerance of noise
///
/// Cues the memory with its own items, each with `flips` units flipped, and reports the shares
/// that came back exactly and that were matched.
#[utoipa::path(
    post, path = "/v1/memories/{name}/evaluate", tag = "Recall",
    request_body(content = EvaluateRequest, example = json!({"flips": [0, 1, 2], "repeats": 200})),
    responses((status = 200, description = "One point for each number of flips.", body = EvaluateReply)),
)]
pub async fn evaluate(app: State, Path(name): Path<String>, body: Json<EvaluateRequest>) -> Reply {
    ask(&app, &name, body, Memory::evaluate_work, Memory::evaluate).await
}

/// The whole body goes to the job and ends with it, so that its share of the buffers is free for
/// its own reply.
async fn ask<Q: Send + 'static, A: Serialize + 'static>(
    app: &App,
    name: &str,
    body: Json<Q>,
    work: fn(&Memory, &Q) -> u64,
    answer: fn(&Memory, &Q) -> Result<A, Error>,
) -> Reply {
    let work = move |memory: &Memory, body: &Json<Q>| work(memory, &body.value);
    reply::read(app, name, body, work, move |memory, body| answer(memory, &body.value)).await
}

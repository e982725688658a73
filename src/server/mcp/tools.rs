//! What the tools do: each is a REST request in an agent's words, with its reply cut short.

use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::arguments::{
    Create, DEFAULT_HALF_LIFE, DEFAULT_LIMIT, DEFAULT_MEMORY, Forget, List, Recall, Remember, SideKind,
};
use crate::api::Whole;
use crate::memory::{Memory, MemoryInfo, TrainRequest, from_json};
use crate::registry::{self, Created};
use crate::server::extract::Page;
use crate::server::problem::{Code, Problem};
use crate::server::{App, reply, routes};

type Answer = Result<Value, Problem>;

pub async fn call(app: &App, tool: &str, arguments: JsonObject) -> Answer {
    let arguments = Value::Object(arguments);
    match tool {
        "create" => create(app, parse(arguments)?).await,
        "remember" => remember(app, parse(arguments)?).await,
        "recall" => recall(app, parse(arguments)?).await,
        "forget" => forget(app, parse(arguments)?).await,
        "list" => list(app, parse(arguments)?).await,
        _ => Err(Problem::internal()),
    }
}

async fn create(app: &App, arguments: Create) -> Answer {
    let needs_size = |SideKind(kind)| kind.is_some_and(|kind| kind.about().default_size.is_none());
    let layer = |kind: SideKind, exact: bool| {
        let size = arguments.dimensions.as_ref().filter(|_| needs_size(kind));
        kind.0.map(|kind| without_nulls(json!({"kind": kind, "size": size, "exact": exact})))
    };
    let (model, half_life) = match (arguments.permanent, arguments.half_life) {
        (true, Some(_)) => return Err(invalid("a permanent memory has no half_life")),
        // Unlike `bhm`, it does not fill up when nothing fades.
        (true, None) => ("modern", None),
        (false, half_life) => ("bhm", half_life.or(Some(DEFAULT_HALF_LIFE))),
    };
    if (needs_size(arguments.cue_kind) || needs_size(arguments.value_kind)) != arguments.dimensions.is_some() {
        return Err(invalid("give dimensions for embeddings, and only for them"));
    }
    let settings = parse(json!({
        "model": model,
        "x": layer(arguments.cue_kind, arguments.exact),
        "y": layer(arguments.value_kind, false),
        "half_life": half_life,
        "ttl_seconds": arguments.ttl_seconds,
    }))?;
    let Created { info, new } = app.registry.create(Some(&arguments.memory), &settings, None).await?.reply;
    let mut answer = brief_memory(&info);
    answer["created"] = new.into();
    Ok(answer)
}

async fn remember(app: &App, arguments: Remember) -> Answer {
    let Remember { cue, value, id, payload, memory } = arguments;
    let pair = without_nulls(json!({"x": cue, "y": value, "id": id, "payload": payload}));
    let request: TrainRequest = parse(json!({"pairs": [pair]}))?;
    let trained = match app.registry.train(&memory, request.clone(), None).await {
        Err(error) if default_is_missing(&error, &memory) => {
            create(app, Create { memory: memory.clone(), ..Create::default() }).await?;
            app.registry.train(&memory, request, None).await?
        }
        trained => trained?,
    };
    app.metrics.trained(trained.reply.trials);
    let reply = json!(trained.reply);
    let pair = &reply["pairs"][0];
    Ok(without_nulls(json!({
        "id": pair["id"],
        "learned": pair["learned"],
        "replaced": unless_empty(&pair["replaced"]),
        "lost": unless_empty(&reply["lost"]),
    })))
}

async fn recall(app: &App, arguments: Recall) -> Answer {
    let Recall { cue, value, top_k, threshold, memory } = arguments;
    if cue.is_some() == value.is_some() {
        return Err(invalid("give either cue or value"));
    }
    let request = parse(json!({"x": cue, "y": value, "top_k": top_k, "threshold": threshold}))?;
    let brief = |memory: &Memory, request: &_| {
        let reply = as_tree(&memory.recall(request)?)?;
        let mut answer = json!({"match": reply["match"].as_object().map(brief_item)});
        if let Some(candidates) = reply.get("candidates") {
            answer["candidates"] = brief_items(candidates);
        }
        Ok(answer)
    };
    match app.registry.read(&memory, request, Memory::recall_work, brief).await {
        Err(error) if default_is_missing(&error, &memory) => Ok(json!({"match": null})),
        answer => Ok(answer?),
    }
}

async fn forget(app: &App, Forget { id, memory }: Forget) -> Answer {
    let lost = app.registry.forget(&memory, &id, None).await?.reply.lost;
    Ok(without_nulls(json!({"forgotten": id, "lost": unless_empty(&json!(lost))})))
}

async fn list(app: &App, List { memory, limit, after }: List) -> Answer {
    let page = Page { limit: limit.map_or(DEFAULT_LIMIT, Whole::size), after }.checked()?;
    let Some(memory) = memory else {
        let page = app.registry.list(page.limit, page.after.as_deref()).await?;
        let memories: Value = page.memories.iter().map(brief_memory).collect();
        return Ok(without_nulls(json!({"memories": memories, "next": page.next})));
    };
    let brief = |memory: &Memory, page: &Page| {
        let page = as_tree(&memory.items(page.limit, page.after.as_deref())?)?;
        Ok(without_nulls(json!({"items": brief_items(&page["items"]), "next": page["next"]})))
    };
    match app.registry.read(&memory, page, routes::page_work, brief).await {
        Err(error) if default_is_missing(&error, &memory) => Ok(json!({"items": []})),
        answer => Ok(answer?),
    }
}

/// A tree of JSON can take a hundred times the room of its text, so only a short reply is made into one.
fn as_tree(reply: &impl serde::Serialize) -> Result<Value, crate::Error> {
    const LONGEST: usize = 2 << 20;
    const WORK_PER_BYTE: usize = 500;
    let bytes = crate::memory::to_json(reply).len();
    if bytes > LONGEST {
        let detail = format!("the answer would have {bytes} bytes, but the limit is {LONGEST}: ask for fewer items");
        return Err(crate::Error::new(crate::ErrorKind::TooLarge, detail));
    }
    crate::meter::spend(WORK_PER_BYTE * bytes);
    Ok(json!(reply))
}

/// Before its first item, the default memory acts as an empty one.
fn default_is_missing(error: &registry::Error, memory: &str) -> bool {
    matches!(error, registry::Error::NotFound(_)) && memory == DEFAULT_MEMORY
}

fn brief_memory(info: &MemoryInfo) -> Value {
    let info = json!(info);
    let half_life = info["beta"].as_f64().filter(|&beta| beta < 1.0).map(|beta| 0.5_f64.log(beta));
    without_nulls(json!({
        "memory": info["name"],
        "cue_kind": info["x"]["kind"],
        "value_kind": info["y"]["kind"],
        "exact": info["x"]["exact"],
        "half_life": info["half_life"].as_f64().or(half_life).map(rounded),
        "items": info["items"],
    }))
}

fn brief_items(items: &Value) -> Value {
    items.as_array().into_iter().flatten().filter_map(Value::as_object).map(brief_item).collect()
}

fn brief_item(item: &JsonObject) -> Value {
    let number = |field| item.get(field).and_then(Value::as_f64).map(rounded);
    // An embedding or a pattern would fill an agent's context and tell it nothing.
    let side = |field| item.get(field).filter(|side| !side.is_array());
    without_nulls(json!({
        "id": item.get("id"),
        "cue": side("x"),
        "value": side("y"),
        "payload": item.get("payload"),
        "similarity": number("similarity"),
        "retention": number("retention"),
    }))
}

fn rounded(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

fn unless_empty(ids: &Value) -> Option<&Vec<Value>> {
    ids.as_array().filter(|ids| !ids.is_empty())
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// Reads fields as a REST body would be read, so that they meet the same checks and messages.
fn parse<T: DeserializeOwned>(fields: Value) -> Result<T, Problem> {
    Ok(from_json(&reply::to_json(&without_nulls(fields)))?)
}

fn invalid(detail: &str) -> Problem {
    Problem::new(Code::InvalidField, detail)
}

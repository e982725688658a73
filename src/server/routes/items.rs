//! The pairs that a memory holds, one by one.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::Deserialize;
use utoipa::IntoParams;

use super::State;
use crate::memory::{Item, ItemPage, Memory, Written};
use crate::registry::WORK_PER_BYTE;
use crate::server::extract::{Fieldless, Page, Path, Query};
use crate::server::reply::{self, Reply};

/// The work of printing an item of a usual size.
const ITEM_WORK: u64 = 2048 * WORK_PER_BYTE;

pub fn page_work(memory: &Memory, page: &Page) -> u64 {
    memory.len().min(page.limit) as u64 * ITEM_WORK
}

/// List the items
///
/// The newest come first.
#[utoipa::path(
    get, path = "/v1/memories/{name}/items", tag = "Items", params(Page),
    responses((status = 200, description = "One page.", body = ItemPage)),
)]
pub async fn list_items(app: State, Path(name): Path<String>, Query(page): Query<Page>) -> Reply {
    let items = |memory: &Memory, page: &Page| memory.items(page.limit, page.after.as_deref());
    reply::read(&app, &name, page.checked()?, page_work, items).await
}

/// Read an item
///
/// Gives the pair as it was taught, with its payload and its retention.
#[utoipa::path(
    get, path = "/v1/memories/{name}/items/{id}", tag = "Items",
    responses((status = 200, description = "The item.", body = Item)),
)]
pub async fn get_item(app: State, Path((name, id)): Path<(String, String)>) -> Reply {
    reply::read(&app, &name, id, |_, _| ITEM_WORK, |memory, id| memory.item(id)).await
}

/// Forget an item
///
/// The weights are rebuilt from the other items at their retentions, and the store keeps no
/// record of this one.
#[utoipa::path(
    delete, path = "/v1/memories/{name}/items/{id}", tag = "Items",
    responses(
        (status = 204, description = "The item is gone, and no other is lost."),
        (status = 200, description = "The item is gone, and `lost` names the young items that this made unrecallable.", body = Written),
        (status = 413, description = "Rebuilding the weights would be too much work."),
    ),
)]
pub async fn forget(app: State, Path((name, id)): Path<(String, String)>, Fieldless(key): Fieldless) -> Reply {
    let outcome = app.registry.forget(&name, &id, key).await?;
    Ok(reply::written(outcome, |written| {
        if written.lost.is_empty() { StatusCode::NO_CONTENT.into_response() } else { reply::json(&written) }
    }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ItemId {
    /// The item's id.
    #[param(example = "T")]
    id: String,
}

/// Read an item, with its id in the query
///
/// For the ids `.` and `..`, which URL parsers take out of a path.
#[utoipa::path(
    get, path = "/v1/memories/{name}/item", tag = "Items", params(ItemId),
    responses((status = 200, description = "The item.", body = Item)),
)]
pub async fn get_item_by_query(app: State, Path(name): Path<String>, Query(item): Query<ItemId>) -> Reply {
    get_item(app, Path((name, item.id))).await
}

/// Forget an item, with its id in the query
///
/// For the ids `.` and `..`, which URL parsers take out of a path.
#[utoipa::path(
    delete, path = "/v1/memories/{name}/item", tag = "Items", params(ItemId),
    responses(
        (status = 204, description = "The item is gone, and no other is lost."),
        (status = 200, description = "The item is gone, and `lost` names the young items that this made unrecallable.", body = Written),
        (status = 413, description = "Rebuilding the weights would be too much work."),
    ),
)]
pub async fn forget_by_query(
    app: State,
    Path(name): Path<String>,
    Query(item): Query<ItemId>,
    key: Fieldless,
) -> Reply {
    forget(app, Path((name, item.id)), key).await
}

//! The REST routes. A handler's attribute gives both its route and its part of the OpenAPI file.

mod items;
mod learning;
mod memories;
mod operations;
mod recalling;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::items::page_work;
use super::App;

type State = axum::extract::State<Arc<App>>;

pub fn documented() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(memories::list_memories, memories::create_unnamed))
        .routes(routes!(memories::create, memories::get_memory, memories::delete_memory))
        .routes(routes!(learning::train))
        .routes(routes!(recalling::recall))
        .routes(routes!(recalling::recall_batch))
        .routes(routes!(learning::decay))
        .routes(routes!(learning::reset))
        .routes(routes!(items::list_items))
        .routes(routes!(items::get_item, items::forget))
        .routes(routes!(items::get_item_by_query, items::forget_by_query))
        .routes(routes!(learning::consolidate))
        .routes(routes!(recalling::evaluate))
        .routes(routes!(memories::weights))
        .routes(routes!(memories::get_snapshot, memories::put_snapshot))
        .routes(routes!(operations::health))
        .routes(routes!(operations::readiness))
        .routes(routes!(operations::metrics))
}

//! The API of Simple Log Service.

mod logstores;
mod projects;
mod reads;
mod writes;

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, Uri};
use axum::routing::{get, post};
use sluis_hub::Hub;

use crate::refusal::{Refusal, invalid};

pub(crate) fn routes() -> Router<Arc<Hub>> {
    Router::new()
        .route("/", get(projects::get_or_list).post(projects::create).put(projects::update).delete(projects::delete))
        .route("/logstores", get(logstores::list).post(logstores::create))
        .route(
            "/logstores/{logstore}",
            get(logstores::get).put(logstores::update).delete(logstores::delete).post(writes::put_logs),
        )
        .route("/logstores/{logstore}/shards", get(logstores::shards))
        .route("/logstores/{logstore}/shards/lb", post(writes::put_logs))
        .route("/logstores/{logstore}/shards/route", post(writes::put_logs))
        .route("/logstores/{logstore}/shards/{shard}", get(reads::dispatch))
        .fallback(unknown)
        .method_not_allowed_fallback(unknown)
}

/// Not 501, which clients would try again and again.
async fn unknown(method: Method, uri: Uri) -> Refusal {
    invalid(format_args!("Sluis does not serve {method} {}", uri.path()))
}

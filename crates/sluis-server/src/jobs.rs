//! How the jobs are doing.

use std::sync::Arc;

use axum::{Extension, Json};
use serde::Serialize;
use sluis_jobs::{Runner, Status};

use crate::call::Call;

#[derive(Serialize)]
pub(crate) struct Listing {
    jobs: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    #[serde(flatten)]
    status: Status,
}

/// Those that run with the caller's rights.
pub(crate) async fn list(Extension(runner): Extension<Arc<Runner>>, call: Call) -> Json<Listing> {
    let own = runner.statuses().filter(|(job, _)| job.principal == call.who);
    Json(Listing { jobs: own.map(|(job, status)| Entry { name: job.name.clone(), status }).collect() })
}

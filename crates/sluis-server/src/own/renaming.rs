//! New names for logstores and projects.

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::Call;
use crate::refusal::{Reply, invalid};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Renaming {
    /// `PROJECT/LOGSTORE`, or `PROJECT`.
    name: String,
    to: String,
}

pub(super) async fn post(call: Call) -> Reply<Json<Value>> {
    let Renaming { name, to } = call.json()?;
    let renamed = if name.contains('/') {
        call.hub.rename_logstore(&call.who, &name.parse().map_err(invalid)?, &to).await?.to_string()
    } else {
        call.hub.rename_project(&call.who, &name.parse().map_err(invalid)?, &to).await?.to_string()
    };
    Ok(Json(json!({"name": renamed})))
}

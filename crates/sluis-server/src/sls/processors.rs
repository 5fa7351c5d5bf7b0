//! The calls on processors: those that run on pulls, and with `INGEST` those that run on writes.

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use sluis_hub::{Processor, ProcessorKind};
use sluis_protocol::message::or_default;

use crate::call::Call;
use crate::refusal::{Reply, invalid};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Given {
    #[serde(deserialize_with = "or_default")]
    display_name: String,
    #[serde(deserialize_with = "or_default")]
    description: String,
    configuration: Configuration,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Configuration {
    spl: String,
    parse_fail: Option<String>,
}

fn kind(is_ingest: bool) -> ProcessorKind {
    if is_ingest { ProcessorKind::Ingest } else { ProcessorKind::Consume }
}

fn describe(processor: &Processor, is_ingest: bool) -> Value {
    let mut configuration = json!({"spl": processor.spl});
    if is_ingest {
        configuration["parseFail"] = if processor.drops_failed { "drop" } else { "raw" }.into();
    }
    json!({
        "processorName": processor.name, "displayName": processor.display_name, "description": processor.description,
        "configuration": configuration, "createTime": processor.created.as_second(), "updateTime": processor.modified.as_second(),
    })
}

pub(super) async fn put<const INGEST: bool>(call: Call) -> Reply {
    let Given { display_name, description, configuration: Configuration { spl, parse_fail } } = call.json()?;
    let drops_failed = match parse_fail.as_deref() {
        None | Some("" | "raw") => false,
        Some("drop") => true,
        Some(other) => return Err(invalid(format_args!("parseFail is {other:?}, and must be raw or drop"))),
    };
    let processor = Processor {
        name: call.named("name").into(),
        display_name,
        description,
        spl,
        drops_failed,
        ..Processor::default()
    };
    Ok(call.hub.put_processor(&call.who, &call.project()?, kind(INGEST), processor).await?)
}

pub(super) async fn get<const INGEST: bool>(call: Call) -> Reply<Json<Value>> {
    Ok(Json(describe(&*call.hub.processor(&call.who, &call.project()?, kind(INGEST), call.named("name"))?, INGEST)))
}

pub(super) async fn delete<const INGEST: bool>(call: Call) -> Reply {
    Ok(call.hub.delete_processor(&call.who, &call.project()?, kind(INGEST), call.named("name")).await?)
}

pub(super) async fn list<const INGEST: bool>(call: Call) -> Reply<Json<Value>> {
    let all = call.hub.processors(&call.who, &call.project()?, kind(INGEST))?;
    let wanted = all.iter().filter(|own| {
        call.query.is_part_of("processorName", &own.name) && call.query.is_part_of("displayName", &own.display_name)
    });
    let (processors, total) = call.page(wanted.map(|own| describe(own, INGEST)))?;
    Ok(Json(json!({"count": processors.len(), "total": total, "processors": processors})))
}

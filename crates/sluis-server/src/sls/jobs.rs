//! The calls on transformation jobs. `/jobs` and `/etls` are views of the same ones.

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use sluis_hub::{HubError, Kind, SavedJob};
use sluis_protocol::job::{Definition, Rights, Transformation};
use sluis_rules::Dialect;

use crate::call::Call;
use crate::refusal::{Reply, invalid};

/// A parameter whose name has one of these is taken for a secret.
const SECRET_WORDS: [&str; 6] = ["password", "passwd", "pwd", "secret", "token", "ak_key"];

#[derive(Deserialize)]
struct Given {
    name: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(flatten)]
    definition: Definition,
}

fn given(call: &Call) -> Reply<Given> {
    match call.json::<Given>()? {
        Given { kind: Some(kind), .. } if kind != "ETL" => {
            Err(invalid(format_args!("Sluis does not run jobs of the type {kind:?}")))
        }
        given => Ok(given),
    }
}

fn definition(saved: &SavedJob) -> Result<Definition, HubError> {
    Definition::deserialize(&saved.definition).map_err(|cause| HubError::Invalid(Kind::Job, cause.to_string()))
}

fn dialect(job: &Transformation) -> Dialect {
    job.lang.to_lowercase().parse().unwrap_or(Dialect::Sls)
}

fn is_secret(parameter: &str) -> bool {
    SECRET_WORDS.iter().any(|word| parameter.to_lowercase().contains(word))
}

fn blank_secrets(job: &mut Transformation) {
    job.script = dialect(job).masked(&job.script);
    job.sinks
        .iter_mut()
        .map(|sink| &mut sink.rights)
        .chain([&mut job.rights])
        .for_each(|rights| rights.access_key_secret.clear());
    job.parameters.iter_mut().filter(|(name, _)| is_secret(name)).for_each(|(_, value)| *value = "".into());
}

/// A blank secret is the old one, if it is for the same key at the same place.
fn restore_secrets(job: &mut Transformation, old: &Transformation) {
    let restore = |new: &mut Rights, old: &Rights| {
        if new.access_key_secret.is_empty() && new.access_key_id == old.access_key_id {
            new.access_key_secret.clone_from(&old.access_key_secret);
        }
    };
    restore(&mut job.rights, &old.rights);
    for sink in &mut job.sinks {
        old.sinks
            .iter()
            .filter(|old| old.endpoint == sink.endpoint)
            .for_each(|old| restore(&mut sink.rights, &old.rights));
    }
    job.script = dialect(job).unmasked(&job.script, &old.script);
    for (name, value) in job.parameters.iter_mut().filter(|(name, value)| is_secret(name) && **value == "") {
        old.parameters.get(name).inspect(|old| value.clone_from(old));
    }
}

fn describe(call: &Call, saved: &SavedJob) -> Reply<Value> {
    let Definition { display_name, description, mut configuration } = definition(saved)?;
    blank_secrets(&mut configuration);
    configuration.others.entry("version").or_insert(2.into());
    Ok(json!({
        "name": saved.name, "displayName": display_name, "description": description, "type": "ETL",
        "schedule": {"type": "Resident"}, "configuration": configuration, "status": call.server.jobs.state(saved),
        "createTime": saved.created.as_second(), "lastModifiedTime": saved.modified.as_second(), "scheduleId": saved.id.to_string(),
    }))
}

pub(super) async fn create(call: Call) -> Reply {
    let Given { name, definition, .. } = given(&call)?;
    let check = |job: &SavedJob| call.server.jobs.check(job);
    Ok(call.hub.create_job(&call.who, &call.project()?, &name.unwrap_or_default(), json!(definition), check).await?)
}

pub(super) async fn get(call: Call) -> Reply<Json<Value>> {
    describe(&call, &*call.hub.job(&call.who, &call.project()?, call.named("name"))?).map(Json)
}

pub(super) async fn list(call: Call) -> Reply<Json<Value>> {
    let all = call
        .hub
        .jobs(&call.who, &call.project()?)?
        .iter()
        .map(|saved| describe(&call, saved))
        .collect::<Reply<Vec<_>>>()?;
    let is = |parameter, own: &Value| call.query.get(parameter).is_none_or(|wanted| own == wanted);
    let has = |parameter, own: &Value| call.query.is_part_of(parameter, own.as_str().unwrap_or_default());
    let is_wanted = |job: &Value| {
        is("jobType", &job["type"])
            && is("logstore", &job["configuration"]["logstore"])
            && has("jobName", &job["name"])
            && has("displayName", &job["displayName"])
    };
    let (results, total) = call.page(all.into_iter().filter(is_wanted))?;
    Ok(Json(json!({"count": results.len(), "total": total, "results": results})))
}

/// A job that runs goes on with its new definition, from where it is.
pub(super) async fn update(call: Call) -> Reply {
    let (new, is_stopped) = match call.query.get("action").map(str::to_uppercase).as_deref() {
        None => (Some(given(&call)?.definition), None),
        Some("RESTART") => {
            ((!call.body.is_empty()).then(|| given(&call)).transpose()?.map(|given| given.definition), Some(false))
        }
        Some("START") => (None, Some(false)),
        Some("STOP") => (None, Some(true)),
        Some(other) => return Err(invalid(format_args!("action is {other:?}, and must be START, STOP or RESTART"))),
    };
    let change = |job: &mut SavedJob| {
        job.is_stopped = is_stopped.unwrap_or(job.is_stopped);
        let Some(mut new) = new.clone() else { return Ok(()) };
        restore_secrets(&mut new.configuration, &definition(job)?.configuration);
        job.definition = json!(new);
        call.server.jobs.check(job)
    };
    Ok(call.hub.update_job(&call.who, &call.project()?, call.named("name"), change).await?)
}

pub(super) async fn delete(call: Call) -> Reply {
    Ok(call.hub.delete_job(&call.who, &call.project()?, call.named("name")).await?)
}

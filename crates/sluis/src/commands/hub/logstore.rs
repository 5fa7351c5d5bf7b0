//! `sluis logstore`: making, changing and looking at logstores.

use std::path::PathBuf;

use http::Method;
use serde_json::{Value, json};
use sluis_hub::{ProjectName, QualifiedName};
use sluis_protocol::client::{Call, Client, ClientError};
use sluis_protocol::message::Logstore;

use super::{HubOptions, OutputOptions, cell, on_logstore, read_json, settled};
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    output: OutputOptions,

    #[command(flatten)]
    hub: HubOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List those of a project, or of all
    List { project: Option<ProjectName> },
    /// Make one, and its project if need be
    Create {
        name: QualifiedName,
        /// [default: 2]
        #[arg(long, value_name = "N")]
        shards: Option<u32>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change its settings
    Update {
        name: QualifiedName,
        #[command(flatten)]
        settings: Settings,
    },
    /// Show its settings and its shards
    Show { name: QualifiedName },
    /// Delete it, with its logs
    Delete { name: QualifiedName },
    /// Make it searchable
    Index {
        name: QualifiedName,
        /// SLS's index settings, as JSON [default: the full text]
        file: Option<PathBuf>,
    },
    /// Cut a shard in two
    Split { name: QualifiedName, shard: u32 },
    /// Join a shard with the one above it
    Merge { name: QualifiedName, shard: u32 },
}

#[derive(clap::Args)]
struct Settings {
    /// How long logs are kept; 3650 is for ever
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    ttl_days: Option<u32>,

    /// The id under which CLS's clients know it
    #[arg(long, value_name = "ID")]
    cls_topic_id: Option<String>,
}

fn is_refusal<T>(result: &Result<T, ClientError>, wanted: &str) -> bool {
    matches!(result, Err(ClientError::Refused { code, .. }) if code == wanted)
}

pub(crate) async fn execute(Arguments { command, output, hub }: Arguments) -> Result<(), Failure> {
    let client = hub.connect()?;
    let reshard = |name, shard: u32, action| {
        on_logstore(Method::POST, name, &["shards", &shard.to_string()]).with("action", action)
    };
    let result = match &command {
        Command::List { project } => {
            return output.table(&settled(list(&client, project.as_ref()).await)?, &[("LOGSTORE", "")]);
        }
        Command::Create { name, shards, settings } => create(&client, name, *shards, settings).await,
        Command::Update { name, settings } => update(&client, name, settings).await,
        Command::Show { name } => show(&client, name).await,
        Command::Delete { name } => client.json(on_logstore(Method::DELETE, name, &[])).await,
        Command::Index { name, file } => {
            let full_text = json!({"line": {"token": Vec::from_iter(" \t\r\n,'\";=()[]{}?@&<>/:".chars())}});
            let settings = file.as_deref().map_or(Ok(full_text), read_json)?;
            let set = |method| client.json(on_logstore(method, name, &["index"]).json(&settings));
            let made = set(Method::POST).await;
            if is_refusal(&made, "IndexAlreadyExist") { set(Method::PUT).await } else { made }
        }
        Command::Split { name, shard } => client.json(reshard(name, *shard, "split").with("shardCount", 2)).await,
        Command::Merge { name, shard } => client.json(reshard(name, *shard, "merge")).await,
    };
    output.document(&settled(result)?)
}

async fn list(client: &Client, project: Option<&ProjectName>) -> Result<Vec<Value>, ClientError> {
    let projects = match project {
        Some(project) => vec![project.to_string()],
        None => client
            .list(Call::new(Method::GET, None, &[]), "projects")
            .await?
            .iter()
            .map(|project| cell(&project["projectName"]))
            .collect(),
    };
    let mut all = Vec::new();
    for project in projects {
        let names = client.list(Call::new(Method::GET, Some(&project), &["logstores"]), "logstores").await?;
        all.extend(names.iter().map(|name| Value::from(format!("{project}/{}", cell(name)))));
    }
    Ok(all)
}

async fn create(
    client: &Client,
    name: &QualifiedName,
    shards: Option<u32>,
    settings: &Settings,
) -> Result<Value, ClientError> {
    let (project, logstore_name, cls_topic_id) =
        (Some(name.project.as_str()), Some(name.logstore.to_string()), settings.cls_topic_id.clone());
    let logstore = Logstore {
        logstore_name,
        ttl: settings.ttl_days.or(Some(30)),
        shard_count: shards.or(Some(2)),
        cls_topic_id,
        ..Logstore::default()
    };
    let call = Call::new(Method::POST, project, &["logstores"]).json(&logstore);
    let made = client.json(call.clone()).await;
    if !is_refusal(&made, "ProjectNotExist") {
        return made;
    }
    client
        .send(&Call::new(Method::POST, project, &[]).json(&json!({"projectName": project, "description": ""})))
        .await?;
    client.json(call).await
}

async fn update(client: &Client, name: &QualifiedName, settings: &Settings) -> Result<Value, ClientError> {
    let old: Logstore = client.json(on_logstore(Method::GET, name, &[])).await?;
    let new = Logstore { ttl: settings.ttl_days.or(old.ttl), cls_topic_id: settings.cls_topic_id.clone(), ..old };
    client.json(on_logstore(Method::PUT, name, &[]).json(&new)).await
}

async fn show(client: &Client, name: &QualifiedName) -> Result<Value, ClientError> {
    let mut logstore: serde_json::Map<_, _> = client.json(on_logstore(Method::GET, name, &[])).await?;
    logstore.insert("shards".into(), json!(client.shards(super::parts(name)).await?));
    Ok(logstore.into())
}

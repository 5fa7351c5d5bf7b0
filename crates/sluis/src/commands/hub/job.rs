//! `sluis job`: how jobs are doing, and the transformation jobs that are saved in a hub.

use std::path::PathBuf;

use http::Method;
use serde_json::Value;
use sluis_hub::{ProjectName, QualifiedName};
use sluis_protocol::client::Call;

use super::{HubOptions, OutputOptions, own_route, read_json, settled};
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

/// A saved job is named PROJECT/JOB.
#[derive(clap::Subcommand)]
enum Command {
    /// List a hub's jobs with their lag and counts, or the saved ones of a project
    List { project: Option<ProjectName> },
    /// Show a saved job's definition
    Show { name: QualifiedName },
    /// Save a job, from SLS's JSON for one
    Create { name: QualifiedName, file: PathBuf },
    /// Give a saved job a new definition
    Update { name: QualifiedName, file: PathBuf },
    /// Let it go on from where it stopped
    Start { name: QualifiedName },
    /// Stop it, once the work in hand is committed
    Stop { name: QualifiedName },
    /// Delete it, and its progress
    Delete { name: QualifiedName },
}

pub(super) const COLUMNS: [(&str, &str); 8] = [
    ("JOB", "/name"),
    ("STATE", "/state"),
    ("LAG (S)", "/lag/seconds"),
    ("WAITING", "/lag/logs"),
    ("READ", "/counts/read"),
    ("DROPPED", "/counts/dropped"),
    ("FAILED", "/counts/failed"),
    ("ERROR", "/error"),
];

pub(crate) async fn execute(Arguments { command, output, hub }: Arguments) -> Result<(), Failure> {
    let client = hub.connect()?;
    let on = |method, name: &QualifiedName| {
        Call::new(method, Some(name.project.as_str()), &["etls", name.logstore.as_str()])
    };
    let call = match command {
        Command::List { project: None } => {
            let reply: Value = settled(client.json(own_route(Method::GET, &["jobs"])).await)?;
            return output.table(reply["jobs"].as_array().map_or(&[], Vec::as_slice), &COLUMNS);
        }
        Command::List { project: Some(project) } => {
            let jobs =
                settled(client.list(Call::new(Method::GET, Some(project.as_str()), &["etls"]), "results").await)?;
            return output
                .table(&jobs, &[("JOB", "/name"), ("STATE", "/status"), ("SOURCE", "/configuration/logstore")]);
        }
        Command::Show { name } => on(Method::GET, &name),
        Command::Create { name, file } => {
            let mut job = read_json(&file)?;
            job.as_object_mut().map(|job| job.insert("name".into(), name.logstore.as_str().into()));
            Call::new(Method::POST, Some(name.project.as_str()), &["etls"]).json(&job)
        }
        Command::Update { name, file } => on(Method::PUT, &name).json(&read_json(&file)?),
        Command::Start { name } => on(Method::PUT, &name).with("action", "START"),
        Command::Stop { name } => on(Method::PUT, &name).with("action", "STOP"),
        Command::Delete { name } => on(Method::DELETE, &name),
    };
    output.document(&settled(client.json(call).await)?)
}

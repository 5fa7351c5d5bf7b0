//! `sluis serve`: the hub, its API and its jobs, until it is told to stop.

use std::path::PathBuf;

use anyhow::{Context, bail};
use futures::future::try_join_all;
use sluis_hub::AccessKey;
use sluis_jobs::Mode;
use tokio::net::TcpListener;

use super::options::DataOptions;
use crate::config::Config;
use crate::failure::{Failure, OrRefuse};
use crate::node::{Node, open_store, stop_on_signal};

#[derive(clap::Args)]
#[command(
    after_help = "The root key is SLUIS_KEY_ID and SLUIS_KEY_SECRET, or else is made and kept in the data folder."
)]
pub(crate) struct Arguments {
    /// The logstores and jobs that should exist
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    data: DataOptions,

    /// Where to take requests; it may be given more than once
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7570")]
    listen: Vec<String>,
}

pub(crate) async fn execute(Arguments { config, data, listen }: Arguments) -> Result<(), Failure> {
    let config = config.map(|path| Config::load(&path, data.dir())).transpose().or_refuse()?.unwrap_or_default();
    let (given_key, stop) = (key_from_environment().or_refuse()?, stop_on_signal()?);
    let mut listeners = Vec::new();
    for address in &listen {
        match TcpListener::bind(address).await {
            Ok(listener) => listeners.push(listener),
            Err(cause) => {
                // The likeliest cause is a hub on this very folder, and the store can say which.
                if data.dir().exists() {
                    open_store(data.dir())?;
                }
                return Err(cause).with_context(|| format!("cannot listen on {address}")).or_refuse();
            }
        }
    }
    let store = open_store(data.dir())?;
    if given_key.is_none() {
        tracing::info!("the root key is in {}", AccessKey::path_in(data.dir()).display());
    }
    let root_key = given_key.map_or_else(|| AccessKey::kept_in(data.dir()), Ok).or_refuse()?;
    let node = Node::start(store, config, Some(root_key)).await?;

    let servers = listeners.into_iter().map(async |listener| {
        tracing::info!("listening on http://{}", listener.local_addr()?);
        sluis_server::serve(node.hub.clone(), node.runner.clone(), listener, stop.clone())
            .await
            .inspect_err(|_| stop.cancel())
    });
    let (served, ()) = tokio::join!(try_join_all(servers), node.work(Mode::Follow, &stop));
    node.hub.store().close().await;
    Ok(served.map(drop)?)
}

fn key_from_environment() -> anyhow::Result<Option<AccessKey>> {
    match ["SLUIS_KEY_ID", "SLUIS_KEY_SECRET"].map(|name| std::env::var(name).ok().filter(|value| !value.is_empty())) {
        [Some(id), Some(secret)] => Ok(Some(AccessKey { id, secret: secret.into() })),
        [None, None] => Ok(None),
        _ => bail!("set both SLUIS_KEY_ID and SLUIS_KEY_SECRET, or neither"),
    }
}

//! `sluis search`: logs that match, or what SPL or SQL makes of them.

use anyhow::anyhow;
use http::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use sluis_hub::QualifiedName;

use super::{HubOptions, OutputOptions, on_logstore, seconds, settled};
use crate::failure::Failure;
use crate::grid;

const PAGE: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// PROJECT/LOGSTORE, which must have an index
    logstore: QualifiedName,

    /// Such as "level: error", or "* | select level, count(*) group by level"
    #[arg(default_value = "*")]
    query: String,

    /// Of the logs' own times: Unix seconds, a time, or how long ago
    #[arg(long, value_name = "TIME", value_parser = seconds, default_value = "1h")]
    from: i64,

    /// The first time that is left out
    #[arg(long, value_name = "TIME", value_parser = seconds, default_value = "now")]
    to: i64,

    /// How many logs to show
    #[arg(long, short = 'n', value_name = "N", default_value_t = PAGE)]
    limit: usize,

    /// The newest first
    #[arg(long)]
    reverse: bool,

    #[command(flatten)]
    output: OutputOptions,

    #[command(flatten)]
    hub: HubOptions,
}

#[derive(Deserialize)]
struct Reply {
    meta: Value,
    data: Vec<Map<String, Value>>,
}

pub(crate) async fn execute(
    Arguments { logstore, query, from, to, limit, reverse, output, hub }: Arguments,
) -> Result<(), Failure> {
    let client = hub.connect()?;
    for offset in (0..limit).step_by(PAGE) {
        let line = PAGE.min(limit - offset);
        let question =
            json!({"query": query, "from": from, "to": to, "offset": offset, "line": line, "reverse": reverse});
        let Reply { meta, data } =
            settled(client.json(on_logstore(Method::POST, &logstore, &["logs"]).json(&question)).await)?;
        match meta["keys"].as_array().filter(|keys| meta["hasSQL"] == true && !keys.is_empty() && !output.json) {
            Some(keys) => {
                let cells = |row: &Map<String, Value>| {
                    keys.iter().map(|key| row.get(&super::cell(key)).map(super::cell).unwrap_or_default()).collect()
                };
                grid::write(
                    &mut std::io::stdout().lock(),
                    [keys.iter().map(super::cell).collect()].into_iter().chain(data.iter().map(cells)),
                )?;
            }
            None => data.iter().try_for_each(|log| output.log(log))?,
        }
        if meta["progress"] != "Complete" {
            return Err(anyhow!("the query met a limit, so this is not all; narrow it").into());
        }
        if data.len() != line || meta["hasSQL"] == true || meta["isScan"] == true {
            break;
        }
    }
    Ok(())
}

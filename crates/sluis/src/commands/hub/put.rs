//! `sluis put`: files or standard input, into a logstore.

use std::io::Write;
use std::path::PathBuf;

use anyhow::anyhow;
use jiff::Timestamp;
use serde_json::json;
use sluis_hub::QualifiedName;
use sluis_log::group::{self, GroupLimits, PackedGroup};
use sluis_log::text::{Format, TextChunk};
use sluis_log::{Arena, Batch, Chunk, Decoded, Needs};

use super::{HubOptions, OutputOptions, parts, settled};
use crate::commands::inputs::{Inputs, STANDARD_INPUT};
use crate::commands::options::InputOptions;
use crate::failure::{Failure, OrRefuse};
use crate::progress::{Progress, counted, number, say};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// PROJECT/LOGSTORE
    logstore: QualifiedName,

    /// Plain or gzip; - is standard input
    #[arg(default_value = STANDARD_INPUT, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// 32 hex digits that choose the shard
    #[arg(long, value_name = "KEY")]
    hash_key: Option<String>,

    #[command(flatten)]
    output: OutputOptions,

    #[command(flatten)]
    input: InputOptions,

    #[command(flatten)]
    hub: HubOptions,
}

pub(crate) async fn execute(
    Arguments { logstore, files, hash_key, output, input, hub }: Arguments,
) -> Result<(), Failure> {
    let (client, mut inputs) =
        (hub.connect()?, Inputs::new(&files, input.or_format(Format::Jsonl).or_refuse()?).or_refuse()?);
    let (progress, mut stored, mut failed) = (Progress::start(), 0, 0);
    while let Some((chunk, origin)) = inputs.next()? {
        let (groups, problems) = encode(&chunk, &origin);
        problems.iter().for_each(say);
        failed += problems.len() as u64;
        for group in groups {
            match client.put(parts(&logstore), &group, hash_key.as_deref()).await {
                Err(error) if stored > 0 => {
                    return Err(anyhow!(error).context(format!("after {}", counted(stored, "log"))).into());
                }
                other => settled(other)?,
            }
            stored += u64::from(group.logs);
            progress.set(stored, "");
        }
    }
    progress.finish(stored + failed, format!("{} stored, {} failed", number(stored), number(failed)));
    if output.json {
        writeln!(std::io::stdout(), "{}", json!({"stored": stored, "failed": failed}))?;
    }
    if failed == 0 { Ok(()) } else { Err(anyhow!("{} failed", counted(failed, "log")).into()) }
}

/// With why each record that is left out is.
fn encode(chunk: &TextChunk, origin: &str) -> (Vec<PackedGroup>, Vec<String>) {
    let (arena, limits, mut fitting) = (Arena::new(), GroupLimits::default(), Batch::new());
    let Decoded { logs, unreadable } = chunk.decode(&arena, &Needs::All);
    let mut problems = Vec::from_iter(unreadable.iter().map(ToString::to_string));
    for log in logs.iter() {
        limits.check(log).map_or_else(
            |cause| problems.push(format!("{origin}: {cause}")),
            |()| fitting.push(log.fields().iter().copied()),
        );
    }
    let encoded = group::encode(&fitting, Timestamp::now().as_second() as u32, &limits);
    problems.extend(encoded.rejected.iter().map(|(_, cause)| format!("{origin}: {cause}")));
    (encoded.groups, problems)
}

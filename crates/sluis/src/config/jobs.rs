//! A `[[job]]`, and the job that it describes.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, bail, ensure};
use serde::Deserialize;
use sluis_connectors::{FileSource, HubSink, IcebergSink, LiveDirectory, Outside, RemoteLogstore};
use sluis_hub::{OWN_PROJECT, QualifiedName};
use sluis_jobs::{Destination, Handling, Input, Job, Target};
use sluis_log::text::{Format, TextFormat, TextSettings};
use sluis_rules::{Dialect, Limits, Program};
use sluis_tables::iceberg::{Layout, TableName};
use sluis_tables::{ColumnSpec, Mapping, MappingSpec};
use toml::Spanned;

use super::document::Document;

const DEFAULT_COMMIT_SECONDS: u32 = 5;
const DEFAULT_COMMIT_BYTES: usize = 48 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct JobEntry {
    name: String,
    source: Spanned<SourceEntry>,
    rule: Option<Spanned<RuleEntry>>,
    sink: Option<Spanned<SinkEntry>>,
    #[serde(default)]
    targets: BTreeMap<String, Spanned<SinkEntry>>,
    dead_letters: Option<QualifiedName>,
    max_dead_letters: Option<u64>,
    keep_failed_as: Option<String>,
    #[serde(default)]
    discard_over_cap: bool,
    #[serde(default)]
    parameters: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceEntry {
    logstore: Option<QualifiedName>,
    files: Option<Vec<String>>,
    sls: Option<RemoteEntry>,
    format: Option<Format>,
    encoding: Option<String>,
    delimiter: Option<String>,
    skip_rows: Option<u64>,
    multiline_start: Option<String>,
    max_line_bytes: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RemoteEntry {
    connection: String,
    logstore: QualifiedName,
}

impl RemoteEntry {
    fn into_logstore(self, around: &Surroundings<'_>) -> anyhow::Result<RemoteLogstore> {
        RemoteLogstore::by_connection(self.connection, self.logstore, around.directory.clone())
            .map_err(|cause| anyhow!(cause))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleEntry {
    dialect: Dialect,
    file: Option<PathBuf>,
    text: Option<String>,
    table: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SinkEntry {
    Logstore(QualifiedName),
    Sls(RemoteEntry),
    Hub(RemoteEntry),
    Iceberg(IcebergEntry),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IcebergEntry {
    table: TableName,
    columns: Vec<ColumnSpec>,
    #[serde(default)]
    partitions: Vec<ColumnSpec>,
    time_format: Option<String>,
    time_zone: Option<String>,
    commit_seconds: Option<NonZeroU32>,
    commit_bytes: Option<NonZeroUsize>,
}

/// What an entry is read in the light of.
pub(super) struct Surroundings<'a> {
    pub(super) document: &'a Document,
    /// Of the job's entry.
    pub(super) span: &'a Range<usize>,
    pub(super) data_dir: &'a Path,
    pub(super) limits: Limits,
    pub(super) directory: &'a LiveDirectory,
}

impl Surroundings<'_> {
    /// What `build` makes of an entry. Its error gets the entry's line.
    fn build<E, T>(&self, entry: Spanned<E>, build: impl FnOnce(E, &Self) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let span = Some(entry.span()).filter(|span| !span.is_empty()).unwrap_or(self.span.clone());
        build(entry.into_inner(), self).map_err(|cause| self.document.at(&span, format_args!("{cause:#}")))
    }
}

impl JobEntry {
    fn handling(&self) -> Result<Handling, String> {
        let Self { max_dead_letters, ref keep_failed_as, discard_over_cap, .. } = *self;
        if keep_failed_as.as_ref().is_some_and(|name| name.is_empty() || self.rule.is_none()) {
            return Err("`keep_failed_as` needs a field's name, and a rule".into());
        }
        let (keep_failed_as, given) = (keep_failed_as.clone(), Handling::from_parameters(&self.parameters)?);
        Ok(Handling { max_dead_letters, keep_failed_as, discards_over_cap: discard_over_cap, ..given })
    }

    pub(super) fn into_job(self, around: &Surroundings<'_>) -> anyhow::Result<Job> {
        let handling = self.handling().map_err(|why| around.document.at(around.span, why))?;
        let Self { name, source, rule, sink, targets: named, dead_letters, mut parameters, .. } = self;
        if name.is_empty() || named.contains_key("") {
            return Err(around.document.at(around.span, "a job and its targets need names"));
        }
        let input = around.build(source, SourceEntry::into_input)?;
        let project = if let Input::Logstore(source) = &input { source.project.as_str() } else { "" };
        for (key, value) in [("job.name", name.as_str()), ("job.id", &name), ("job.project", project)] {
            parameters.entry(key.into()).or_insert_with(|| value.into());
        }
        let stand_in = rule.as_ref().and_then(|rule| Some(around.document.folder.join(rule.get_ref().table.as_ref()?)));
        let provider =
            Arc::new(Outside { directory: around.directory.clone(), parameters, stand_in, is_restricted: false });
        let rule = rule.map(|rule| around.build(rule, RuleEntry::compile)).transpose()?.map(Arc::new);
        let mut targets = BTreeMap::new();
        for (target, entry) in
            sink.map(|sink| (None, sink)).into_iter().chain(named.into_iter().map(|(name, sink)| (Some(name), sink)))
        {
            let is_used =
                rule.as_ref().map_or(target.is_none(), |rule| rule.is_dynamic() || rule.targets().contains(&target));
            let target = Target::new(target.as_deref());
            if !is_used && (target.name().is_some() || handling.keep_failed_as.is_none()) {
                tracing::warn!("job {name}: no rule sends logs to its {target}");
            }
            targets.insert(target, around.build(entry, SinkEntry::into_destination)?);
        }
        let dead_letters = dead_letters.map_or_else(|| format!("{OWN_PROJECT}/dead-letters").parse(), Ok)?;
        Ok(Job { rule, limits: around.limits, targets, handling, ..Job::new(name, input, provider, dead_letters) })
    }
}

impl SourceEntry {
    fn into_input(self, around: &Surroundings<'_>) -> anyhow::Result<Input> {
        let Self { logstore, files, sls, format, encoding, delimiter, skip_rows, multiline_start, max_line_bytes } =
            self;
        let settings = TextSettings {
            format: format.unwrap_or_default(),
            skip_rows: skip_rows.unwrap_or(0),
            encoding,
            delimiter,
            multiline_start,
            max_line_bytes,
        };
        ensure!(
            files.is_some() || settings == TextSettings::default() && format.is_none(),
            "a format and its settings are for `files`"
        );
        match (logstore, files, sls) {
            (Some(name), None, None) => Ok(Input::Logstore(name)),
            (None, None, Some(remote)) => Ok(Input::Outside(Arc::new(remote.into_logstore(around)?))),
            (None, Some(patterns), None) if !patterns.is_empty() => Ok(Input::Outside(Arc::new(FileSource::new(
                &patterns,
                &around.document.folder,
                TextFormat::new(&settings)?,
            )?))),
            _ => bail!("a source has either `logstore`, `sls`, or `files` with a pattern or more"),
        }
    }
}

impl RuleEntry {
    fn compile(self, around: &Surroundings<'_>) -> anyhow::Result<Program> {
        let (origin, text) = match (self.file, self.text) {
            (Some(file), None) => {
                (file.display().to_string(), sluis_log::text::read_whole(&around.document.folder.join(file))?)
            }
            (None, Some(text)) => ("its text".into(), text),
            _ => bail!("a rule has either `file` or `text`"),
        };
        self.dialect.compile(&text).map_err(|error| anyhow!("the rule is refused: {origin}, {error}"))
    }
}

impl SinkEntry {
    fn into_destination(self, around: &Surroundings<'_>) -> anyhow::Result<Destination> {
        Ok(match self {
            Self::Logstore(name) => Destination::Logstore(name),
            Self::Sls(remote) => Destination::Outside(Arc::new(remote.into_logstore(around)?)),
            Self::Hub(remote) => Destination::Outside(Arc::new(HubSink(remote.into_logstore(around)?))),
            Self::Iceberg(IcebergEntry {
                table,
                columns,
                partitions,
                time_format,
                time_zone,
                commit_seconds,
                commit_bytes,
            }) => {
                let mapping = Mapping::new(&MappingSpec { columns, partitions, time_format, time_zone })?;
                Destination::Outside(Arc::new(IcebergSink {
                    warehouse: crate::node::warehouse_in(around.data_dir),
                    table,
                    layout: Arc::new(Layout::new(mapping)?),
                    commit_delay: Duration::from_secs(
                        commit_seconds.map_or(DEFAULT_COMMIT_SECONDS, NonZeroU32::get).into(),
                    ),
                    commit_bytes: commit_bytes.map_or(DEFAULT_COMMIT_BYTES, NonZeroUsize::get),
                }))
            }
        })
    }
}

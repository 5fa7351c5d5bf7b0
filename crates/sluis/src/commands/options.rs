//! Flags that several commands share.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use sluis_log::text::{Format, TextFormat, TextSettings};
use sluis_rules::{Dialect, Program};

#[derive(clap::Args)]
pub(crate) struct RuleOptions {
    /// The rule's language: spl
    #[arg(long, default_value = "spl")]
    dialect: Dialect,

    /// The file that holds the rule
    #[arg(long, value_name = "FILE", group = "what")]
    rule_file: Option<PathBuf>,

    /// The rule itself
    #[arg(long, value_name = "TEXT", group = "what", allow_hyphen_values = true)]
    rule: Option<String>,
}

impl RuleOptions {
    pub(crate) fn compile(&self) -> anyhow::Result<Program> {
        let (origin, rule) = match (&self.rule_file, &self.rule) {
            (Some(path), _) => (path.display().to_string(), crate::text_file::read(path)?),
            (None, rule) => ("--rule".into(), rule.clone().context("give --rule or --rule-file")?),
        };
        self.dialect.compile(&rule).map_err(|error| anyhow!("{origin}, {error}"))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct InputOptions {
    /// jsonl, text or csv [default: jsonl]
    #[arg(long, value_name = "FORMAT")]
    pub(crate) input_format: Option<Format>,

    /// Such as gbk or utf-16 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// What stands between the values of CSV; \t is a tab [default: ,]
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<String>,

    /// How many lines at the top of each file to leave out
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip_rows: u64,

    /// What the first line of a record begins with; other lines belong to the record before them
    #[arg(long, value_name = "REGEX")]
    multiline_start: Option<String>,

    /// A longer record is reported as bad [default: 1048576]
    #[arg(long, value_name = "N")]
    max_line_bytes: Option<usize>,
}

impl InputOptions {
    /// With `format`, unless the flags name one.
    pub(crate) fn or_format(&self, format: Format) -> anyhow::Result<TextFormat> {
        Ok(TextFormat::new(&TextSettings {
            format: self.input_format.unwrap_or(format),
            encoding: self.encoding.clone(),
            delimiter: self.delimiter.clone(),
            skip_rows: self.skip_rows,
            multiline_start: self.multiline_start.clone(),
            max_line_bytes: self.max_line_bytes,
        })?)
    }
}

#[derive(clap::Args)]
pub(crate) struct DataOptions {
    /// Where the store and the tables are kept
    #[arg(long, value_name = "DIR", default_value = "sluis-data", env = "SLUIS_DATA_DIR")]
    data_dir: PathBuf,
}

impl DataOptions {
    pub(crate) fn dir(&self) -> &Path {
        &self.data_dir
    }
}

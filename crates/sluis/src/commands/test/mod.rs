//! `sluis test`: rules against cases of what they should do. It touches no store and no database.

mod case;
mod junit;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use sluis_log::text::read_whole;
use sluis_rules::Dialect;

use self::case::Case;
use crate::failure::{Failure, OrRefuse};
use crate::grid::harmless;
use crate::progress::{counted, number};

#[derive(clap::Args)]
#[command(after_help = "A file's name can give its language: spl.jsonl, or clean.sls.jsonl.")]
pub(crate) struct Arguments {
    /// Files with a case on each line, or folders of such .jsonl files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The language of cases whose file does not give one
    #[arg(long)]
    dialect: Option<Dialect>,

    /// Where to write a report in JUnit's XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

/// The cases of one file, each with how it went wrong.
struct Suite {
    name: String,
    verdicts: Vec<(String, Vec<String>)>,
}

impl Suite {
    fn failures(&self) -> impl Iterator<Item = &(String, Vec<String>)> {
        self.verdicts.iter().filter(|verdict| !verdict.1.is_empty())
    }
}

pub(crate) fn execute(Arguments { paths, dialect, junit }: Arguments) -> Result<(), Failure> {
    let mut files = Vec::new();
    paths.iter().try_for_each(|path| find(path, &mut files)).or_refuse()?;
    let cases = files.iter().map(|path| read(path, dialect)).collect::<Result<Vec<_>, _>>().or_refuse()?;
    let total = cases.iter().map(Vec::len).sum::<usize>() as u64;
    if total == 0 {
        return Err(anyhow!("there is no case to run")).or_refuse();
    }
    let (out, mut suites) = (&mut io::stdout().lock(), Vec::new());
    for (path, cases) in files.iter().zip(cases) {
        let verdicts = cases.into_iter().map(|case| (case.id.clone(), case.differences())).collect();
        let suite = suites.push_mut(Suite { name: path.display().to_string(), verdicts });
        for (id, differences) in suite.failures() {
            writeln!(out, "{}: {}", suite.name, harmless(id))?;
            differences
                .iter()
                .flat_map(|difference| difference.lines())
                .try_for_each(|line| writeln!(out, "  {}", harmless(line)))?;
        }
    }
    if let Some(path) = junit {
        std::fs::write(&path, junit::report(&suites)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let failed = suites.iter().flat_map(Suite::failures).count() as u64;
    writeln!(out, "{} passed, {} failed", number(total - failed), number(failed))?;
    if failed == 0 { Ok(()) } else { Err(anyhow!("{} failed", counted(failed, "case")).into()) }
}

fn find(path: &Path, files: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    if !path.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let entries =
        path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut entries = entries.with_context(|| format!("cannot read {}", path.display()))?;
    entries.retain(|entry| {
        entry.is_dir() && !entry.is_symlink() || entry.extension().is_some_and(|ending| ending == "jsonl")
    });
    entries.sort();
    entries.iter().try_for_each(|entry| find(entry, files))
}

fn read(path: &Path, dialect: Option<Dialect>) -> anyhow::Result<Vec<Case>> {
    let (text, mut cases) = (read_whole(path)?, Vec::<Case>::new());
    let named = path.file_stem().and_then(|stem| stem.to_str()?.rsplit('.').next()?.parse().ok());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let case = Case::parse(line, named.or(dialect), path.parent().unwrap_or(path))
            .with_context(|| format!("{}, line {number}", path.display()))?;
        ensure!(
            cases.iter().all(|other| other.id != case.id),
            "{}, line {number}: there are two cases `{}`",
            path.display(),
            case.id
        );
        cases.push(case);
    }
    Ok(cases)
}

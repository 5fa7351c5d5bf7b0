//! `sluis functions`: the reference manual, from the rows that run the functions.

use std::io::{self, Write};

use anyhow::anyhow;
use sluis_rules::{Dialect, Function, SAMPLE_LOG, SAMPLE_TABLE, nearest};

use crate::failure::{Failure, OrRefuse};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// spl, sls or cls [default: all three]
    #[arg(long)]
    dialect: Option<Dialect>,

    /// The function to explain
    name: Option<String>,

    /// Print a language's whole reference, as Markdown
    #[arg(long, requires = "dialect", conflicts_with = "name")]
    markdown: bool,
}

fn functions(dialect: Dialect) -> impl Iterator<Item = &'static Function> {
    dialect.families().iter().flat_map(|family| family.functions)
}

pub(crate) fn execute(Arguments { dialect, name, markdown }: Arguments) -> Result<(), Failure> {
    let (dialects, out) = (dialect.map_or(Dialect::ALL.into(), |one| vec![one]), &mut io::stdout().lock());
    let Some(name) = name else {
        return Ok(dialects
            .into_iter()
            .try_for_each(|dialect| if markdown { reference(out, dialect) } else { list(out, dialect) })?);
    };
    let all = || dialects.iter().flat_map(|&dialect| functions(dialect).map(move |function| (dialect, function)));
    let found: Vec<_> =
        all().filter(|(_, function)| function.names().any(|own| own.eq_ignore_ascii_case(&name))).collect();
    if found.is_empty() {
        let mend = nearest(&name, all().flat_map(|(_, function)| function.names()))
            .map(|nearest| format!("; did you mean `{nearest}`?"));
        return Err(anyhow!("there is no function `{name}`{}", mend.unwrap_or_default())).or_refuse();
    }
    for (dialect, function) in found {
        writeln!(out, "{dialect}: {}\n  {}", dialect.usage(function), help(function))?;
        if !function.is_refused() {
            writeln!(out, "  {}\n  gives: {}", function.example, function.result)?;
        }
    }
    Ok(writeln!(out, "\n{}", samples())?)
}

fn help(function: &Function) -> String {
    if function.is_refused() { format!("Refused: {}.", function.help) } else { function.help.into() }
}

fn samples() -> String {
    let fields = Vec::from_iter(SAMPLE_LOG.map(|(name, value)| format!("`{name}` = `{value}`"))).join(", ");
    format!(
        "Examples run on a log with {fields}.\nAny outside table is `{}`.",
        SAMPLE_TABLE.trim_end().escape_default()
    )
}

fn list(out: &mut impl Write, dialect: Dialect) -> io::Result<()> {
    for family in dialect.families() {
        writeln!(out, "{dialect}: {}", family.title)?;
        for function in family.functions {
            writeln!(out, "  {:<24} {}", Vec::from_iter(function.names()).join(", "), help(function))?;
        }
    }
    Ok(())
}

fn reference(out: &mut impl Write, dialect: Dialect) -> io::Result<()> {
    let code = |text: &str| if text.is_empty() { String::new() } else { format!("`` {text} ``") };
    writeln!(
        out,
        "# Functions: `{dialect}`\n\nMade by `sluis functions --dialect {dialect} --markdown`. Each example is a test."
    )?;
    writeln!(
        out,
        "{}\nFor a statement, the result lists what it sets, and with `-` what it removes; `|` parts its logs.",
        samples()
    )?;
    for family in dialect.families() {
        writeln!(
            out,
            "\n## {}\n\n| Function | What it does | Example | Result |\n| --- | --- | --- | --- |",
            family.title
        )?;
        for function in family.functions {
            let cells = [code(&dialect.usage(function)), help(function), code(function.example), code(function.result)];
            writeln!(out, "| {} |", cells.map(|cell| cell.replace('|', "\\|").replace('\n', "\\n")).join(" | "))?;
        }
    }
    Ok(())
}

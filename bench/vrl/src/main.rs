//! Runs a VRL program over each line of a file, on one thread, and prints JSON lines.
//!
//! It does what Vector's `remap` transform does for an event and nothing more: no channels,
//! metrics, or copy of the event kept for errors. So its cost is a floor for Vector's.

mod enrichment;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use vrl::compiler::prelude::Bytes;
use vrl::compiler::runtime::{Runtime, Terminate};
use vrl::compiler::{Program, TargetValue, TimeZone};
use vrl::diagnostic::Formatter;
use vrl::value::{ObjectMap, Secrets, Value};

use crate::enrichment::GetEnrichmentTableRecord;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BUFFER_BYTES: usize = 256 * 1024;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [program, input] = arguments.as_slice() else {
        bail!("usage: vrl-harness PROGRAM INPUT (the table NAME is NAME.csv, beside INPUT)");
    };
    let program = compile(program, input.with_file_name(""))?;
    let input = File::open(input).with_context(|| format!("cannot open {}", input.display()))?;
    remap(
        &program,
        BufReader::with_capacity(BUFFER_BYTES, input),
        BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock()),
    )
}

fn compile(path: &Path, table_folder: PathBuf) -> anyhow::Result<Program> {
    let source =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut functions = vrl::stdlib::all();
    functions.push(Box::new(GetEnrichmentTableRecord { table_folder }));
    match vrl::compiler::compile(&source, &functions) {
        Ok(compiled) => Ok(compiled.program),
        Err(diagnostics) => Err(anyhow!("{}", Formatter::new(&source, diagnostics))),
    }
}

/// Gives the program each line as `.message`, and writes the events that it does not `abort`.
fn remap(program: &Program, mut input: impl BufRead, mut output: impl Write) -> anyhow::Result<()> {
    // A named zone spares VRL the look-up of the machine's own.
    let time_zone = TimeZone::parse("UTC").context("VRL does not know the zone UTC")?;
    let mut runtime = Runtime::default();
    let mut target = TargetValue {
        value: Value::Null,
        metadata: Value::Object(ObjectMap::new()),
        secrets: Secrets::default(),
    };
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 {
        let message = Bytes::copy_from_slice(line.strip_suffix(b"\n").unwrap_or(&line));
        line.clear();
        // Text that is checked here once is not checked again by each function.
        let mut event = ObjectMap::new();
        event.insert("message".into(), Value::from_utf8_or_bytes(message));
        target.value = Value::Object(event);

        match runtime.resolve(&mut target, program, &time_zone) {
            Ok(_) => {
                serde_json::to_writer(&mut output, &target.value)?;
                output.write_all(b"\n")?;
            }
            Err(Terminate::Abort(_)) => {}
            Err(error) => bail!("the program failed: {error}"),
        }
        runtime.clear();
    }
    Ok(output.flush()?)
}

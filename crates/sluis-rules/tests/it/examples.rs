//! The example in each function's row.

use sluis_rules::{Dialect, Function, SAMPLE_LOG, SAMPLE_TABLE};

use crate::fixture::{Log, run_with};

/// What a statement made of the sample log: `name=value` for what is new, and `-name` for what is gone.
fn changes(sample: &Log, logs: &[Log]) -> String {
    let of_one = |log: &Log| {
        let new = log.iter().filter(|(name, value)| sample.get(*name) != Some(value));
        let new = new.map(|(name, value)| format!("{name}={}", value.as_str().expect("values are text")));
        let mut changes = Vec::from_iter(
            new.chain(sample.keys().filter(|name| !log.contains_key(*name)).map(|name| format!("-{name}"))),
        );
        changes.sort();
        changes.join(" ")
    };
    if logs.is_empty() { "dropped".into() } else { Vec::from_iter(logs.iter().map(of_one)).join(" | ") }
}

/// With the words of each log sorted, since the order of fields does not count.
fn sorted(changes: &str) -> Vec<Vec<&str>> {
    let mut logs = Vec::from_iter(changes.split(" | ").map(|log| Vec::from_iter(log.split_whitespace())));
    logs.iter_mut().for_each(|words| words.sort_unstable());
    logs
}

fn check(dialect: Dialect, function: &Function) -> Result<(), String> {
    if function.is_refused() {
        let is_refused =
            |name| dialect.compile(&format!("{name}(1)")).is_err_and(|error| error.to_string().contains(function.help));
        return function.names().all(is_refused).then_some(()).ok_or("it was not refused".into());
    }
    assert!(function.names().any(|name| function.example.contains(name)), "{}", function.signature);
    // A table can be shown only at work.
    let mut all = dialect.families().iter().flat_map(|family| family.functions);
    let is_statement = all.any(|outer| {
        outer.is_statement() && outer.names().any(|name| function.example.starts_with(&format!("{name}(")))
    });
    let rule = match dialect {
        _ if is_statement => function.example.into(),
        Dialect::Spl => format!("* | extend result = {}", function.example),
        Dialect::Sls => format!("e_set('result', {})", function.example),
        Dialect::Cls => format!("fields_set('result', {})", function.example),
    };
    let sample = Log::from_iter(SAMPLE_LOG.map(|(name, value)| (name.into(), value.into())));
    let program = dialect.compile(&rule).map_err(|error| error.to_string())?;
    let (logs, failures) = run_with(&program, std::slice::from_ref(&sample), SAMPLE_TABLE);
    let is_right = match is_statement {
        true => sorted(&changes(&sample, &logs)) == sorted(function.result),
        false => logs.first().and_then(|log| log.get("result")?.as_str()) == Some(function.result),
    };
    (is_right && failures.is_empty()).then_some(()).ok_or_else(|| format!("{} {failures:?}", changes(&sample, &logs)))
}

#[test]
fn every_example_gives_its_result() {
    let mut wrong = Vec::new();
    for dialect in Dialect::ALL {
        for function in dialect.families().iter().flat_map(|family| family.functions) {
            wrong.extend(check(dialect, function).err().map(|how| format!("{dialect} {}: {how}", function.example)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

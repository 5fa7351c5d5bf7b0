//! The files of `tests/cases`, whose README gives their format.

use serde::Deserialize;
use serde_json::Value;
use sluis_rules::Dialect;

use crate::fixture::{Log, run};

#[derive(Deserialize)]
struct Case {
    id: String,
    rule: String,
    input: Vec<Log>,
    /// Absent if the rule must be refused.
    output: Option<Vec<Log>>,
    #[serde(default)]
    failed: usize,
}

/// With JSON arrays and objects as values, so that their spacing and key order do not count.
fn comparable(log: &Log, expected: Option<&Log>) -> Log {
    let is_compared = |name: &str| {
        !["__time__", "__topic__", "__source__"].contains(&name) || expected.is_some_and(|log| log.contains_key(name))
    };
    let parsed = |text: &Value| {
        serde_json::from_str(text.as_str()?).ok().filter(|json: &Value| json.is_array() || json.is_object())
    };
    let fields = log.iter().filter(|(name, _)| is_compared(name));
    fields.map(|(name, value)| (name.clone(), parsed(value).unwrap_or_else(|| value.clone()))).collect()
}

fn check(dialect: Dialect, case: &Case) -> Result<(), String> {
    let (program, expected) = match (dialect.compile(&case.rule), &case.output) {
        (Ok(program), Some(expected)) => (program, expected),
        (Err(_), None) => return Ok(()),
        (Err(error), Some(_)) => return Err(error.to_string()),
        (Ok(_), None) => return Err("it was not refused".into()),
    };
    let (logs, failures) = run(&program, &case.input);
    let [got, wanted] = [&logs, expected]
        .map(|logs| Value::from_iter(logs.iter().enumerate().map(|(index, log)| comparable(log, expected.get(index)))));
    if got == wanted && failures.len() == case.failed {
        Ok(())
    } else {
        Err(format!("got {got} {failures:?}\n not {wanted}"))
    }
}

fn check_all(dialect: Dialect, lines: &str) {
    let cases = lines.lines().map(|line| serde_json::from_str::<Case>(line).expect("a case"));
    let wrong =
        cases.filter_map(|case| check(dialect, &case).err().map(|how| format!("{}: {}\n {how}", case.id, case.rule)));
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{} cases:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn spl() {
    check_all(Dialect::Spl, include_str!("../cases/spl.jsonl"));
}

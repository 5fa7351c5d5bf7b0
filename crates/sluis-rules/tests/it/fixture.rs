use jiff::Timestamp;
use serde_json::{Map, Value};
use sluis_log::{Arena, Batch, Field};
use sluis_rules::{Environment, Limits, Program};

pub(crate) type Log = Map<String, Value>;

/// The logs that come out, with `@target` where they were routed, and the messages of those that failed. The program
/// is shown only the fields that it says it needs.
pub(crate) fn run(program: &Program, input: &[Log]) -> (Vec<Log>, Vec<String>) {
    let mut batch = Batch::new();
    for log in input {
        let needed = log.iter().filter(|(name, _)| program.needs().includes(name.as_bytes()));
        batch.push(needed.map(|(name, value)| Field::new(name, value.as_str().expect("values are text"))));
    }
    let now = Timestamp::from_second(1_800_000_000).expect("it is in range");
    let (arena, environment) = (Arena::new(), Environment::new(now, Limits::default()));
    let outcome = program.run(&batch, &arena, &environment);
    assert_eq!(outcome.passed + outcome.dropped + outcome.failures.len(), input.len());

    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let logs = outcome.emissions().map(|emission| {
        let fields = emission.log.fields().iter().map(|field| (text(field.name), field.value.map(text).into()));
        fields.chain(emission.route.label().map(|label| ("@target".into(), label.into()))).collect()
    });
    (logs.collect(), outcome.failures.iter().map(|failure| failure.message.clone()).collect())
}

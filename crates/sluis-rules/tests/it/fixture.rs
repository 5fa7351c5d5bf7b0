use jiff::Timestamp;
use serde_json::{Map, Value};
use sluis_log::{Arena, Batch, Field};
use sluis_rules::{Environment, Limits, Program, Request, Resources, Scan, Supply};

pub(crate) type Log = Map<String, Value>;

pub(crate) fn run(program: &Program, input: &[Log]) -> (Vec<Log>, Vec<String>) {
    run_with(program, input, "")
}

/// The logs that come out, with `@target` where they were routed, and the messages of those that failed. The program
/// is shown only the fields that it says it needs. `table` stands in for every table and file.
pub(crate) fn run_with(program: &Program, input: &[Log], table: &str) -> (Vec<Log>, Vec<String>) {
    let mut batch = Batch::new();
    for log in input {
        let needed = log.iter().filter(|(name, _)| program.needs().includes(name.as_bytes()));
        batch.push(needed.map(|(name, value)| Field::new(name, value.as_str().expect("values are text"))));
    }
    let mut environment = supplied(program, table);
    if program.is_scan() {
        let mut scan = Scan::new(program, 1 << 20);
        return match scan.feed(&batch, &environment).and_then(|()| scan.finish(&environment)) {
            Ok(logs) => (
                logs.into_iter()
                    .map(|log| log.into_iter().map(|(name, value)| (name, value.into())).collect())
                    .collect(),
                Vec::new(),
            ),
            Err(error) => (Vec::new(), vec![error.to_string()]),
        };
    }
    for (place, key) in program.run(&batch, &Arena::new(), &supplied(program, table)).questions {
        let answer = table.lines().find_map(|row| row.strip_prefix(&format!("{key},")));
        environment.answer([((place, key), answer.map(Vec::from))]);
    }
    let arena = Arena::new();
    let outcome = program.run(&batch, &arena, &environment);
    assert_eq!(outcome.passed + outcome.dropped + outcome.failures.len(), input.len());

    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let logs = outcome.emissions().map(|emission| {
        let fields = emission.log.fields().iter().map(|field| (text(field.name), field.value.map(text).into()));
        fields.chain(emission.route.label().map(|label| ("@target".into(), label.into()))).collect()
    });
    (logs.collect(), outcome.failures.iter().map(|failure| failure.message.clone()).collect())
}

fn supplied(program: &Program, table: &str) -> Environment {
    let now = Timestamp::from_second(1_800_000_000).expect("it is in range");
    let environment = |resources: &Resources| Environment::new(now, Limits::default()).with(resources.clone());
    let mut resources = Resources::of(program);
    for place in 0..program.resource_count() {
        let supply = match program.request(place, &environment(&resources)).expect("the request is valid") {
            Request::Parameter(_) => Supply::Nothing,
            Request::Places => Supply::Bytes(everywhere_is_gouda().into()),
            Request::Redis(_) => Supply::ByKey(place),
            other => other.stand_in(table).expect("it is a table or a file").expect("the table is valid"),
        };
        resources.supply(place, supply);
    }
    environment(&resources)
}

/// A database in MaxMind's format, whose tree has one node that leads to one record.
fn everywhere_is_gouda() -> Vec<u8> {
    let text = |text: &str| [&[0x40 | text.len() as u8], text.as_bytes()].concat();
    let map = |pairs: &[(&str, Vec<u8>)]| -> Vec<u8> {
        let pairs = Vec::from_iter(pairs.iter().map(|(key, value)| [text(key), value.clone()].concat()));
        [vec![0xe0 | pairs.len() as u8], pairs.concat()].concat()
    };
    let (short, long, empty_array) = (|number| vec![0xa1, number], vec![0x01, 0x02, 1], vec![0x00, 0x04]);
    let record = map(&[("city", map(&[("names", map(&[("en", text("Gouda"))]))]))]);
    let metadata = map(&[
        ("node_count", vec![0xc1, 1]),
        ("record_size", short(24)),
        ("ip_version", short(4)),
        ("database_type", text("City")),
        ("languages", empty_array),
        ("binary_format_major_version", short(2)),
        ("binary_format_minor_version", short(0)),
        ("build_epoch", long),
        ("description", map(&[])),
    ]);
    [&[0, 0, 17, 0, 0, 17][..], &[0; 16], &record, b"\xab\xcd\xefMaxMind.com", &metadata].concat()
}

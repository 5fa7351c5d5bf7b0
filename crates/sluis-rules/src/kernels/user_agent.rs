//! What a `User-Agent` header says, by uap-core's patterns.

use std::borrow::Cow;
use std::sync::LazyLock;

use ua_parser::{Extractor, Regexes};

use crate::engine::{Answer, Machine, Value};

static PATTERNS: LazyLock<Extractor<'static>> = LazyLock::new(|| {
    let patterns: Regexes<'_> =
        serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/user_agents.json"))).expect("the build wrote it");
    patterns.try_into().expect("they are the library's own")
});

/// The family, and those of the other parts that are known.
fn parts<'a>(call: &mut Machine<'a>, names: &[&'static str], found: Option<Vec<Option<Cow<'_, str>>>>) -> Answer<'a> {
    let found = found.unwrap_or_else(|| vec![Some("Other".into())]);
    let known = ["family"].iter().chain(names).zip(found).filter_map(|(name, part)| Some((*name, part?)));
    call.collect(known, |call, (name, part)| Ok(Some((name.into(), call.display(part)?)))).map(Value::Map)
}

/// `(text)`
pub(crate) fn agent<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let found = PATTERNS.ua.extract(call.text(0)?);
    let found = found.map(|agent| {
        [Some(agent.family)]
            .into_iter()
            .chain([agent.major, agent.minor, agent.patch].map(|part| part.map(Cow::from)))
            .collect()
    });
    parts(call, &["major", "minor", "patch"], found)
}

/// `(text)`
pub(crate) fn system<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let found = PATTERNS
        .os
        .extract(call.text(0)?)
        .map(|system| vec![Some(system.os), system.major, system.minor, system.patch]);
    parts(call, &["major", "minor", "patch"], found)
}

/// `(text)`
pub(crate) fn device<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let found = PATTERNS.dev.extract(call.text(0)?).map(|device| vec![Some(device.device), device.brand, device.model]);
    parts(call, &["brand", "model"], found)
}

/// `(text)`
pub(crate) fn all<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let parts = [("user_agent".into(), agent(call)?), ("os".into(), system(call)?), ("device".into(), device(call)?)];
    Ok(Value::Map(call.arena.alloc(parts)))
}

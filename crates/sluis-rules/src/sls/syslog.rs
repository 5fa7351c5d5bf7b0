//! `e_syslogrfc`: what a syslog priority says. The labels are the RFCs' own.

use crate::engine::{Answer, Fault, Machine, Mode, OwnedName, Prepared, Value, fault, ready};

const FIELDS: [&str; 4] = ["_facility_", "_severity_", "_facilitylabel_", "_severitylabel_"];

const FACILITIES: [&str; 24] = [
    "kernel messages",
    "user-level messages",
    "mail system",
    "system daemons",
    "security/authorization messages",
    "messages generated internally by syslogd",
    "line printer subsystem",
    "network news subsystem",
    "UUCP subsystem",
    "clock daemon",
    "security/authorization messages",
    "FTP daemon",
    "NTP subsystem",
    "log audit",
    "log alert",
    "clock daemon",
    "local use 0 (local0)",
    "local use 1 (local1)",
    "local use 2 (local2)",
    "local use 3 (local3)",
    "local use 4 (local4)",
    "local use 5 (local5)",
    "local use 6 (local6)",
    "local use 7 (local7)",
];

const SEVERITIES: [&str; 8] = [
    "Emergency: system is unusable",
    "Alert: action must be taken immediately",
    "Critical: critical conditions",
    "Error: error conditions",
    "Warning: warning conditions",
    "Notice: normal but significant condition",
    "Informational: informational messages",
    "Debug: debug-level messages",
];

pub(super) struct Explanation {
    names: [OwnedName; 4],
    mode: Mode,
}

impl Explanation {
    /// `(rfc, new names, mode)`. The two RFCs number and word priorities alike.
    pub(super) fn prepare(call: &mut Machine<'_>) -> Result<Prepared, Fault> {
        call.choice(0, &[("SYSLOGRFC3164", ()), ("SYSLOGRFC5424", ())])?;
        let mut names = FIELDS.map(OwnedName::new);
        for &(old, new) in call.optional(1, Machine::map)?.unwrap_or_default() {
            let place = FIELDS.iter().position(|&name| old.equals(name.into()));
            names[place.ok_or_else(|| fault!("{old} is none of {}", FIELDS.join(", ")))?] =
                OwnedName::new(call.text_of(new)?);
        }
        ready(Self { names, mode: call.mode(2)? })
    }
}

/// `(field, explanation)`
pub(super) fn explain<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let (Some(text), Explanation { names, mode }) = (call.source(0)?, call.prepared(1)?) else {
        return Ok(Value::Null);
    };
    let priority = text.trim().parse::<usize>().ok().filter(|priority| priority / 8 < FACILITIES.len());
    let priority = priority.ok_or_else(|| Value::Text(text).is_not("a priority from 0 to 191"))?;
    let (facility, severity) = (priority / 8, priority % 8);
    let values = [facility.into(), severity.into(), FACILITIES[facility].into(), SEVERITIES[severity].into()];
    names.iter().zip(values).try_fold(Value::Null, |_, (name, value)| call.write_text(name.name(), value, *mode))
}

//! The names under which a log's time and its group's metadata appear as fields.

/// The log's time, in Unix seconds.
pub const TIME: &str = "__time__";
/// Nanoseconds within the second of [`TIME`].
pub const NANOS: &str = "__time_ns_part__";
/// The group's topic.
pub const TOPIC: &str = "__topic__";
/// The machine that the group came from.
pub const SOURCE: &str = "__source__";
/// The group's category.
pub const CATEGORY: &str = "__category__";
/// The id of the collector that sent the group.
pub const MACHINE_UUID: &str = "__machineUUID__";
/// What stands before the key of a group's tag.
pub const TAG_PREFIX: &str = "__tag__:";
/// When the hub received the log, in Unix seconds.
pub const RECEIVE_TIME: &str = "__tag__:__receive_time__";
/// The file that the log was read from.
pub const PATH: &str = "__tag__:__path__";
/// The machine on which that file is.
pub const HOSTNAME: &str = "__tag__:__hostname__";

/// Whether the name is one of the two parts of a log's time.
#[inline]
pub fn is_time(name: &[u8]) -> bool {
    name == TIME.as_bytes() || name == NANOS.as_bytes()
}

/// Whether the name stands for time or metadata, and so is not part of the log's content.
#[inline]
pub fn is_reserved(name: &[u8]) -> bool {
    name.starts_with(b"__")
        && (name.starts_with(TAG_PREFIX.as_bytes())
            || [TIME, NANOS, TOPIC, SOURCE, CATEGORY, MACHINE_UUID].iter().any(|reserved| name == reserved.as_bytes()))
}

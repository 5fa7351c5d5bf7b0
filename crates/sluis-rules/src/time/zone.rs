//! Time zones as small `Copy` values: a fixed offset, or a place in the bundled IANA database.

use std::fmt;
use std::str::FromStr;
use std::sync::{LazyLock, OnceLock};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase};

use super::read::Reader;

/// A fixed offset from UTC, or an IANA zone. It is never the machine's own zone.
///
/// It is read from `Z`, `UTC`, `+0800`, `+08:00`, `UTC+8`, `GMT-05:30` or `Asia/Shanghai`. A plus
/// is east of Greenwich, as in Java and unlike POSIX.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Zone(Kind);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Fixed { minutes: i16 },
    Named { index: u16 },
}

/// Text that names no time zone.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a time zone; write an offset such as `+08:00` or a name such as `Asia/Shanghai`")]
pub struct UnknownZone(String);

struct NamedZone {
    name: String,
    rules: OnceLock<TimeZone>,
}

/// Every bundled zone, sorted by lower-case name. A zone's rules are loaded on first use.
static NAMED_ZONES: LazyLock<Vec<NamedZone>> = LazyLock::new(|| {
    let mut zones: Vec<_> = TimeZoneDatabase::bundled()
        .available()
        .map(|name| NamedZone { name: name.as_str().to_owned(), rules: OnceLock::new() })
        .collect();
    zones.sort_by_cached_key(|zone| zone.name.to_ascii_lowercase());
    zones
});

fn named(index: u16) -> &'static NamedZone {
    &NAMED_ZONES[usize::from(index)]
}

impl NamedZone {
    fn rules(&self) -> &TimeZone {
        self.rules.get_or_init(|| TimeZoneDatabase::bundled().get(&self.name).expect("the database listed this name"))
    }
}

impl Zone {
    /// Coordinated Universal Time.
    pub const UTC: Zone = Zone(Kind::Fixed { minutes: 0 });

    /// The zone that is always `minutes` east of UTC, if that is less than a day.
    pub(super) fn fixed(minutes: i64) -> Option<Zone> {
        let minutes = i16::try_from(minutes).ok()?;
        (minutes.unsigned_abs() < 24 * 60).then_some(Zone(Kind::Fixed { minutes }))
    }

    /// The zone that `text` names, in any case.
    pub fn find(text: &str) -> Option<Zone> {
        let mut reader = Reader::new(text);
        let has_prefix = reader.skip_word("UTC") || reader.skip_word("GMT");
        if has_prefix && reader.is_done() {
            return Some(Zone::UTC);
        }
        if let Some(zone) = reader.offset().filter(|_| reader.is_done()) {
            return Some(zone);
        }
        fn lower(text: &str) -> impl Iterator<Item = u8> {
            text.bytes().map(|byte| byte.to_ascii_lowercase())
        }
        let index = NAMED_ZONES.binary_search_by(|zone| lower(&zone.name).cmp(lower(text))).ok()?;
        Some(Zone(Kind::Named { index: u16::try_from(index).ok()? }))
    }

    /// Seconds east of UTC at the Unix time `seconds`.
    #[inline]
    pub(super) fn offset_at(self, seconds: i64) -> i32 {
        match self.0 {
            Kind::Fixed { minutes } => i32::from(minutes) * 60,
            Kind::Named { index } => named(index).rules().to_offset(instant(seconds)).seconds(),
        }
    }

    /// Seconds east of UTC when the zone's clocks show `clock`. A reading that a change of the
    /// clocks skips or repeats takes the offset from before the change, as in Java and Python.
    #[inline]
    pub(super) fn offset_of(self, clock: DateTime) -> i32 {
        match self.0 {
            Kind::Fixed { minutes } => i32::from(minutes) * 60,
            Kind::Named { index } => match named(index).rules().to_ambiguous_timestamp(clock).offset() {
                AmbiguousOffset::Unambiguous { offset, .. }
                | AmbiguousOffset::Gap { before: offset, .. }
                | AmbiguousOffset::Fold { before: offset, .. } => offset.seconds(),
            },
        }
    }

    /// Writes what people call the zone at the Unix time `seconds`, such as `CEST`.
    pub(super) fn write_abbreviation(self, seconds: i64, out: &mut impl fmt::Write) -> fmt::Result {
        match self.0 {
            Kind::Fixed { minutes: 0 } => out.write_str("UTC"),
            Kind::Fixed { .. } => write!(out, "UTC{self}"),
            Kind::Named { index } => {
                out.write_str(named(index).rules().to_offset_info(instant(seconds)).abbreviation())
            }
        }
    }
}

/// jiff's instants end a day before its calendar does; no zone changes its clocks on that day.
fn instant(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX)
}

impl Default for Zone {
    fn default() -> Zone {
        Zone::UTC
    }
}

impl FromStr for Zone {
    type Err = UnknownZone;

    fn from_str(text: &str) -> Result<Zone, UnknownZone> {
        Zone::find(text).ok_or_else(|| UnknownZone(text.to_owned()))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Fixed { minutes: 0 } => out.write_str("UTC"),
            Kind::Fixed { minutes } => {
                let sign = if minutes < 0 { '-' } else { '+' };
                write!(out, "{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
            }
            Kind::Named { index } => out.write_str(&named(index).name),
        }
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

//! The one compiled form of a time pattern. Every dialect lowers to it, and one reader and one
//! printer run it.

use std::fmt;

use super::{Moment, dialects, print, read};

/// A compiled time pattern, which both reads and prints.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TimeFormat {
    pub(super) items: Box<[Item]>,
    /// The year of a text that names none.
    pub(super) default_year: i16,
    /// The first of the hundred years that two digits can name.
    pub(super) century_start: i16,
}

/// Why a time pattern does not compile.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TimeFormatError {
    /// A directive that the dialect does not have, or that is not supported.
    #[error("`{directive}` is not a supported time directive; {hint}")]
    Unsupported {
        /// The directive as written.
        directive: String,
        /// How the dialect is written.
        hint: &'static str,
    },
    /// A `%` with nothing after it.
    #[error("the time pattern ends in a lone `%`; write `%%` for a percent sign")]
    LonePercent,
    /// A `'` that nothing closes.
    #[error("the time pattern has a `'` that is never closed; write `''` for a quote")]
    UnclosedQuote,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Item {
    Literal(char),
    /// Prints itself, and reads any run of white space.
    Space(char),
    /// Printed with `padding` up to `width`; read from as few as `fewest` and up to `most` digits.
    Number {
        field: Field,
        width: u8,
        padding: char,
        fewest: u8,
        most: u8,
    },
    /// The fraction of a second: printed with `digits`, and read from up to as many.
    Fraction {
        digits: u8,
    },
    MonthName(Length),
    WeekdayName(Length),
    /// `AM` or `PM`.
    HalfDay,
    Offset {
        colon: bool,
        utc: UtcAs,
    },
    /// `+08`, with minutes only if there are any.
    ShortOffset(UtcAs),
    /// `Asia/Shanghai`.
    ZoneName,
    /// `CST`; nothing for a moment without a zone.
    ZoneAbbreviation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Length {
    Short,
    Full,
}

/// How an offset of zero is printed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum UtcAs {
    Digits,
    /// Digits, but nothing at all for a moment without a zone.
    DigitsIfZoned,
    LetterZ,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Year,
    YearOfCentury,
    Month,
    Day,
    DayOfYear,
    Hour,
    HourFrom1To24,
    HourFrom1To12,
    HourFrom0To11,
    Minute,
    Second,
    IsoYear,
    IsoWeek,
    /// Week 1 begins on the year's first Sunday.
    SundayWeek,
    /// Week 1 begins on the year's first Monday.
    MondayWeek,
    /// Monday is 1 and Sunday 7.
    Weekday,
    /// Sunday is 0.
    WeekdayFromSunday,
    UnixSeconds,
}

impl Field {
    pub(super) const COUNT: usize = Field::UnixSeconds as usize + 1;

    fn most_digits(self) -> u8 {
        match self {
            Field::Weekday | Field::WeekdayFromSunday => 1,
            Field::DayOfYear => 3,
            Field::Year | Field::IsoYear => 4,
            Field::UnixSeconds => 12,
            _ => 2,
        }
    }

    /// The field padded with zeros to `width` when printed; it needs no padding to be read.
    pub(super) fn padded(self, width: u8) -> Item {
        let most = self.most_digits().max(width);
        Item::Number { field: self, width, padding: '0', fewest: 1, most }
    }
}

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

pub(super) const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

impl TimeFormat {
    /// Compiles MySQL's directives: `%Y-%m-%d %H:%i:%s`.
    pub fn mysql(pattern: &str) -> Result<TimeFormat, TimeFormatError> {
        dialects::mysql(pattern)
    }

    /// Compiles Joda's letters: `yyyy-MM-dd HH:mm:ss Z`.
    pub fn joda(pattern: &str) -> Result<TimeFormat, TimeFormatError> {
        dialects::lettered(pattern, dialects::joda_item)
    }

    /// Compiles the letters of Java's `DateTimeFormatter`, the common ones of which are Joda's.
    pub fn java(pattern: &str) -> Result<TimeFormat, TimeFormatError> {
        dialects::lettered(pattern, dialects::java_item)
    }

    /// Compiles strftime's directives as Python has them: `%Y-%m-%d %H:%M:%S %z`.
    pub fn strftime(pattern: &str) -> Result<TimeFormat, TimeFormatError> {
        dialects::strftime(pattern)
    }

    /// Reads the whole of `text`. The moment has a zone only if the text gives one; see
    /// [`Moment::or_zone`]. `None` if the text does not fit or names an impossible time.
    #[inline]
    pub fn parse(&self, text: &str) -> Option<Moment> {
        read::formatted(self, text)
    }

    /// Prints `moment` as the clock of its own zone shows it; see [`Moment::in_zone`].
    pub fn write(&self, moment: Moment, out: &mut impl fmt::Write) -> fmt::Result {
        print::formatted(self, moment, out)
    }

    /// [`TimeFormat::write`] as a value, for `format!` and for `write!` to a byte buffer.
    pub fn display(&self, moment: Moment) -> impl fmt::Display {
        fmt::from_fn(move |out| self.write(moment, out))
    }
}

//! Prints moments, straight into the caller's buffer.

use std::fmt::{self, Write};

use jiff::civil::DateTime;

use super::format::{Field, Item, Length, MONTHS, TimeFormat, UtcAs, WEEKDAYS};
use super::{Moment, Zone};

pub(super) fn formatted(format: &TimeFormat, moment: Moment, out: &mut impl Write) -> fmt::Result {
    let clock = moment.clock();
    for item in &format.items {
        match *item {
            Item::Literal(letter) | Item::Space(letter) => out.write_char(letter)?,
            Item::Number { field, width, padding, .. } => {
                number(value_of(field, moment, clock), width, padding, out)?;
            }
            Item::Fraction { digits } => {
                let cut = moment.nanoseconds() / 10_u32.pow(9 - u32::from(digits));
                number(cut.into(), digits, '0', out)?;
            }
            Item::MonthName(length) => name(&MONTHS, clock.month() - 1, length, out)?,
            Item::WeekdayName(length) => {
                name(&WEEKDAYS, clock.weekday().to_monday_zero_offset(), length, out)?;
            }
            Item::HalfDay => out.write_str(if clock.hour() < 12 { "AM" } else { "PM" })?,
            Item::Offset { colon, utc } => offset(moment, Some(if colon { ":" } else { "" }), utc, out)?,
            Item::ShortOffset(utc) => offset(moment, (moment.offset_seconds() % 3600 != 0).then_some(""), utc, out)?,
            Item::ZoneName => write!(out, "{}", moment.zone().unwrap_or(Zone::UTC))?,
            Item::ZoneAbbreviation => {
                if let Some(zone) = moment.zone() {
                    zone.write_abbreviation(moment.seconds(), out)?;
                }
            }
        }
    }
    Ok(())
}

/// `2024-03-05`.
pub(super) fn date(clock: DateTime, out: &mut impl Write) -> fmt::Result {
    number(clock.year().into(), 4, '0', out)?;
    for part in [clock.month(), clock.day()] {
        out.write_char('-')?;
        number(part.into(), 2, '0', out)?;
    }
    Ok(())
}

/// `2024-03-05 14:07:05.000`.
pub(super) fn date_and_time(clock: DateTime, out: &mut impl Write) -> fmt::Result {
    date(clock, out)?;
    for (separator, part) in [(' ', clock.hour()), (':', clock.minute()), (':', clock.second())] {
        out.write_char(separator)?;
        number(part.into(), 2, '0', out)?;
    }
    out.write_char('.')?;
    number(clock.millisecond().into(), 3, '0', out)
}

fn value_of(field: Field, moment: Moment, clock: DateTime) -> i64 {
    let week = |days_into_week: i8| i64::from(clock.day_of_year() + 6 - i16::from(days_into_week)) / 7;
    match field {
        Field::Year => clock.year().into(),
        Field::YearOfCentury => (clock.year() % 100).into(),
        Field::Month => clock.month().into(),
        Field::Day => clock.day().into(),
        Field::DayOfYear => clock.day_of_year().into(),
        Field::Hour => clock.hour().into(),
        Field::HourFrom1To24 => ((clock.hour() + 23) % 24 + 1).into(),
        Field::HourFrom1To12 => ((clock.hour() + 11) % 12 + 1).into(),
        Field::HourFrom0To11 => (clock.hour() % 12).into(),
        Field::Minute => clock.minute().into(),
        Field::Second => clock.second().into(),
        Field::IsoYear => clock.iso_week_date().year().into(),
        Field::IsoWeek => clock.iso_week_date().week().into(),
        Field::SundayWeek => week(clock.weekday().to_sunday_zero_offset()),
        Field::MondayWeek => week(clock.weekday().to_monday_zero_offset()),
        Field::Weekday => clock.weekday().to_monday_one_offset().into(),
        Field::WeekdayFromSunday => clock.weekday().to_sunday_zero_offset().into(),
        Field::UnixSeconds => moment.seconds(),
    }
}

fn number(value: i64, width: u8, padding: char, out: &mut impl Write) -> fmt::Result {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    for _ in digits.len()..usize::from(width) {
        out.write_char(padding)?;
    }
    out.write_str(digits)
}

fn name(names: &[&str], index: i8, length: Length, out: &mut impl Write) -> fmt::Result {
    let full = names[usize::from(index.unsigned_abs())];
    out.write_str(if length == Length::Short { &full[..3] } else { full })
}

/// Without a separator the minutes are left out.
fn offset(moment: Moment, separator: Option<&str>, utc: UtcAs, out: &mut impl Write) -> fmt::Result {
    let minutes = i64::from(moment.offset_seconds() / 60);
    match utc {
        UtcAs::LetterZ if minutes == 0 => return out.write_char('Z'),
        UtcAs::DigitsIfZoned if moment.zone().is_none() => return Ok(()),
        _ => {}
    }
    out.write_char(if minutes < 0 { '-' } else { '+' })?;
    number(minutes.abs() / 60, 2, '0', out)?;
    let Some(separator) = separator else { return Ok(()) };
    out.write_str(separator)?;
    number(minutes.abs() % 60, 2, '0', out)
}

//! The front ends: each turns one dialect of time patterns into the same items.

use super::format::{Field, Item, Length, TimeFormat, TimeFormatError, UtcAs};

const MYSQL_HINT: &str = "the usual ones are in `%Y-%m-%d %H:%i:%s`, and the ISO week is `%x-%v`";
const STRFTIME_HINT: &str = "the usual ones are in `%Y-%m-%d %H:%M:%S %z`";
const JODA_HINT: &str = "the usual ones are in `yyyy-MM-dd HH:mm:ss Z`, and text goes in `'quotes'`";

/// What a letter after `%` stands for.
enum Directive {
    Item(Item),
    /// Short for this pattern of the same dialect.
    Pattern(&'static str),
}

pub(super) fn mysql(pattern: &str) -> Result<TimeFormat, TimeFormatError> {
    let mut items = Vec::new();
    push_mysql(pattern, &mut items)?;
    Ok(TimeFormat { items: items.into(), default_year: 1970, century_start: 1970 })
}

fn push_mysql(pattern: &str, items: &mut Vec<Item>) -> Result<(), TimeFormatError> {
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        if letter != '%' {
            items.push(Item::Literal(letter));
            continue;
        }
        let letter = letters.next().ok_or(TimeFormatError::LonePercent)?;
        match mysql_directive(letter) {
            Some(Directive::Item(item)) => items.push(item),
            Some(Directive::Pattern(pattern)) => push_mysql(pattern, items)?,
            None => return Err(unsupported(format!("%{letter}"), MYSQL_HINT)),
        }
    }
    Ok(())
}

fn mysql_directive(letter: char) -> Option<Directive> {
    Some(Directive::Item(match letter {
        'Y' => Field::Year.padded(4),
        'y' => Field::YearOfCentury.padded(2),
        'm' => Field::Month.padded(2),
        'c' => Field::Month.padded(1),
        'b' => Item::MonthName(Length::Short),
        'M' => Item::MonthName(Length::Full),
        'd' => Field::Day.padded(2),
        'e' => Field::Day.padded(1),
        'j' => Field::DayOfYear.padded(3),
        'a' => Item::WeekdayName(Length::Short),
        'W' => Item::WeekdayName(Length::Full),
        'v' => Field::IsoWeek.padded(2),
        'x' => Field::IsoYear.padded(4),
        'H' => Field::Hour.padded(2),
        'k' => Field::Hour.padded(1),
        'h' | 'I' => Field::HourFrom1To12.padded(2),
        'l' => Field::HourFrom1To12.padded(1),
        'i' => Field::Minute.padded(2),
        's' | 'S' => Field::Second.padded(2),
        'f' => Item::Fraction { digits: 6 },
        'p' => Item::HalfDay,
        'T' => return Some(Directive::Pattern("%H:%i:%s")),
        'r' => return Some(Directive::Pattern("%h:%i:%s %p")),
        'D' | 'U' | 'u' | 'V' | 'w' | 'X' => return None,
        other => Item::Literal(other),
    }))
}

pub(super) fn strftime(pattern: &str) -> Result<TimeFormat, TimeFormatError> {
    let mut items = Vec::new();
    push_strftime(pattern, &mut items)?;
    Ok(TimeFormat { items: items.into(), default_year: 1900, century_start: 1969 })
}

fn push_strftime(pattern: &str, items: &mut Vec<Item>) -> Result<(), TimeFormatError> {
    let mut letters = pattern.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter != '%' {
            let is_space = letter.is_ascii_whitespace();
            items.push(if is_space { Item::Space(letter) } else { Item::Literal(letter) });
            continue;
        }
        let unpadded = letters.next_if_eq(&'-').is_some();
        let letter = letters.next().ok_or(TimeFormatError::LonePercent)?;
        match (strftime_directive(letter), unpadded) {
            (Some(Directive::Item(Item::Number { field, .. })), true) => items.push(field.padded(1)),
            (Some(Directive::Item(item)), false) => items.push(item),
            (Some(Directive::Pattern(pattern)), false) => push_strftime(pattern, items)?,
            (_, true) => return Err(unsupported(format!("%-{letter}"), STRFTIME_HINT)),
            (None, false) => return Err(unsupported(format!("%{letter}"), STRFTIME_HINT)),
        }
    }
    Ok(())
}

fn strftime_directive(letter: char) -> Option<Directive> {
    let four_digits = |field| Item::Number { field, width: 4, padding: '0', fewest: 4, most: 4 };
    let space_padded = |field| Item::Number { field, width: 2, padding: ' ', fewest: 1, most: 2 };
    Some(Directive::Item(match letter {
        'Y' => four_digits(Field::Year),
        'y' => Field::YearOfCentury.padded(2),
        'm' => Field::Month.padded(2),
        'b' | 'h' => Item::MonthName(Length::Short),
        'B' => Item::MonthName(Length::Full),
        'd' => Field::Day.padded(2),
        'e' => space_padded(Field::Day),
        'j' => Field::DayOfYear.padded(3),
        'a' => Item::WeekdayName(Length::Short),
        'A' => Item::WeekdayName(Length::Full),
        'w' => Field::WeekdayFromSunday.padded(1),
        'u' => Field::Weekday.padded(1),
        'U' => Field::SundayWeek.padded(2),
        'W' => Field::MondayWeek.padded(2),
        'G' => four_digits(Field::IsoYear),
        'V' => Field::IsoWeek.padded(2),
        'H' => Field::Hour.padded(2),
        'k' => space_padded(Field::Hour),
        'I' => Field::HourFrom1To12.padded(2),
        'l' => space_padded(Field::HourFrom1To12),
        'p' => Item::HalfDay,
        'M' => Field::Minute.padded(2),
        'S' => Field::Second.padded(2),
        'f' => Item::Fraction { digits: 6 },
        's' => Field::UnixSeconds.padded(1),
        'z' => Item::Offset { colon: false, utc: UtcAs::DigitsIfZoned },
        'Z' => Item::ZoneAbbreviation,
        '%' => Item::Literal('%'),
        'c' => return Some(Directive::Pattern("%a %b %e %H:%M:%S %Y")),
        'x' | 'D' => return Some(Directive::Pattern("%m/%d/%y")),
        'X' | 'T' => return Some(Directive::Pattern("%H:%M:%S")),
        'F' => return Some(Directive::Pattern("%Y-%m-%d")),
        'R' => return Some(Directive::Pattern("%H:%M")),
        _ => return None,
    }))
}

pub(super) fn lettered(pattern: &str, item_of: fn(char, u8) -> Option<Item>) -> Result<TimeFormat, TimeFormatError> {
    let mut items = Vec::new();
    let mut letters = pattern.chars().peekable();
    let mut quoted = false;
    while let Some(letter) = letters.next() {
        if letter == '\'' && letters.next_if_eq(&'\'').is_none() {
            quoted = !quoted;
        } else if quoted || !letter.is_ascii_alphabetic() {
            items.push(Item::Literal(letter));
        } else {
            let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
            let item = u8::try_from(count).ok().and_then(|count| item_of(letter, count));
            let written = || letter.to_string().repeat(count);
            items.push(item.ok_or_else(|| unsupported(written(), JODA_HINT))?);
        }
    }
    if quoted {
        return Err(TimeFormatError::UnclosedQuote);
    }
    Ok(TimeFormat { items: items.into(), default_year: 1970, century_start: 1970 })
}

pub(super) fn java_item(letter: char, count: u8) -> Option<Item> {
    let utc = if letter == 'X' || (letter, count) == ('Z', 5) { UtcAs::LetterZ } else { UtcAs::Digits };
    match (letter, count) {
        ('u', _) => joda_item('y', count),
        ('X' | 'x', 1) => Some(Item::ShortOffset(utc)),
        ('X' | 'x', 2 | 4) | ('Z', 1..=3) => Some(Item::Offset { colon: false, utc }),
        ('X' | 'x', 3 | 5) | ('Z', 5) => Some(Item::Offset { colon: true, utc }),
        ('V', 2) => Some(Item::ZoneName),
        ('X' | 'x' | 'Z' | 'e', _) => None,
        _ => joda_item(letter, count),
    }
}

/// What `letter`, written `count` times, stands for.
pub(super) fn joda_item(letter: char, count: u8) -> Option<Item> {
    Some(match (letter, count) {
        (_, 10..) => return None,
        ('y' | 'Y', 2) => Field::YearOfCentury.padded(2),
        ('y' | 'Y', _) => Field::Year.padded(count),
        ('x', 1 | 3..) => Field::IsoYear.padded(count),
        ('w', _) => Field::IsoWeek.padded(count),
        ('M', 3) => Item::MonthName(Length::Short),
        ('M', 4..) => Item::MonthName(Length::Full),
        ('M', _) => Field::Month.padded(count),
        ('d', _) => Field::Day.padded(count),
        ('D', _) => Field::DayOfYear.padded(count),
        ('e', _) => Field::Weekday.padded(count),
        ('E', 4..) => Item::WeekdayName(Length::Full),
        ('E', _) => Item::WeekdayName(Length::Short),
        ('a', _) => Item::HalfDay,
        ('H', _) => Field::Hour.padded(count),
        ('k', _) => Field::HourFrom1To24.padded(count),
        ('h', _) => Field::HourFrom1To12.padded(count),
        ('K', _) => Field::HourFrom0To11.padded(count),
        ('m', _) => Field::Minute.padded(count),
        ('s', _) => Field::Second.padded(count),
        ('S', _) => Item::Fraction { digits: count },
        ('Z', 1 | 2) => Item::Offset { colon: count == 2, utc: UtcAs::Digits },
        ('Z', _) => Item::ZoneName,
        ('z', 1..=3) => Item::ZoneAbbreviation,
        // Java's letter; Joda leaves it free.
        ('X', 2 | 3) => Item::Offset { colon: count == 3, utc: UtcAs::LetterZ },
        _ => return None,
    })
}

fn unsupported(directive: String, hint: &'static str) -> TimeFormatError {
    TimeFormatError::Unsupported { directive, hint }
}

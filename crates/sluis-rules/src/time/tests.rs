use jiff::Timestamp;
use jiff::tz::TimeZoneDatabase;

use super::*;

fn at(text: &str) -> Moment {
    Moment::parse(text).unwrap()
}

#[test]
fn a_moment_is_small_and_needs_no_drop() {
    assert_eq!(size_of::<Moment>(), 16);
    assert!(!std::mem::needs_drop::<Moment>());
}

#[test]
fn zones_are_read_in_every_usual_spelling() {
    for (text, shown) in [
        ("+0800", "+08:00"),
        ("+08:00", "+08:00"),
        ("UTC+8", "+08:00"),
        ("gmt-05:30", "-05:30"),
        ("-00:30", "-00:30"),
        ("Z", "UTC"),
        ("utc", "UTC"),
        ("asia/shanghai", "Asia/Shanghai"),
        ("Zulu", "Zulu"),
    ] {
        assert_eq!(text.parse::<Zone>().unwrap().to_string(), shown);
    }
    for text in ["", "8", "+24:00", "+08:60", "+080", "+08:00x", "Mars/Olympus", "localtime", "东八区"] {
        let error = text.parse::<Zone>().unwrap_err().to_string();
        assert!(error.starts_with(&format!("`{text}` is not a time zone")), "{error}");
    }
}

#[test]
fn every_bundled_zone_is_found_and_loads() {
    for name in TimeZoneDatabase::bundled().available() {
        let zone = Zone::find(name.as_str()).unwrap();
        assert_eq!(at("2024-03-05").in_zone(zone).unwrap().seconds(), 1_709_596_800);
    }
}

#[test]
fn sql_text_is_read_and_written() {
    for (text, shown, seconds) in [
        ("2024-03-05 14:07:05", "2024-03-05 14:07:05.000", 1_709_647_625),
        (" 2024-3-5T14:7:5.25 ", "2024-03-05 14:07:05.250", 1_709_647_625),
        ("2024-03-05T15:07:05.1234567891+01:00", "2024-03-05 15:07:05.123", 1_709_647_625),
        ("2024-03-05 22:07 Asia/Shanghai", "2024-03-05 22:07:00.000", 1_709_647_620),
        ("1969-12-31 23:59:59.5", "1969-12-31 23:59:59.500", -1),
        ("9999-12-31 23:59:59", "9999-12-31 23:59:59.000", 253_402_300_799),
        ("0000-01-01", "0000-01-01 00:00:00.000", -62_167_219_200),
    ] {
        assert_eq!((at(text).to_string().as_str(), at(text).seconds()), (shown, seconds));
    }
    for text in ["", "2024-02-30", "2024-03-05 24:00", "2024-03-05T", "2024-03-05 1:2:3.", "2024-03-05 x"] {
        assert_eq!(Moment::parse(text), None, "{text}");
    }
    assert_eq!(Moment::parse_date("2024-2-29").unwrap().display_date().to_string(), "2024-02-29");
    assert_eq!(Moment::parse_date("2024-02-29 00:00"), None);
    assert_eq!(at("2024-03-05 01:00+08:00").date(), at("2024-03-05"));
    assert_eq!(Moment::from_unix(i64::MAX, 0), None);
    assert_eq!(at("9999-12-31 23:00").in_zone("+08".parse().unwrap()), None);
}

#[test]
fn skipped_and_repeated_clock_readings_take_the_earlier_offset() {
    let amsterdam = "Europe/Amsterdam".parse().unwrap();
    assert_eq!(at("2024-03-31 02:30").or_zone(amsterdam), Some(at("2024-03-31 01:30Z")));
    assert_eq!(at("2024-10-27 02:30").or_zone(amsterdam), Some(at("2024-10-27 00:30Z")));
    assert_eq!(at("2024-10-27 02:30Z").or_zone(amsterdam), Some(at("2024-10-27 02:30Z")));
}

#[test]
fn strftime_prints_as_jiff_does_and_reads_its_own_output() {
    let rules = TimeZoneDatabase::bundled().get("America/St_Johns").unwrap();
    let zone = "America/St_Johns".parse().unwrap();
    for pattern in [
        "%Y-%m-%d %H:%M:%S %z",
        "%a %b %e %l:%M:%S %p %Y %z",
        "%A, %-d %B %y %k:%M:%S%z",
        "%Y%j%I%p%M%S%z",
        "%G-W%V-%u %T %z",
        "%Y %U %w %R:%S %z",
        "%Y %W %a %T %z",
        "%s%%",
    ] {
        let format = TimeFormat::strftime(pattern).unwrap();
        for seconds in (0..2_000_000_000).step_by(1_999_993) {
            let moment = Moment::from_unix(seconds, 0).unwrap().in_zone(zone).unwrap();
            let zoned = Timestamp::from_second(seconds).unwrap().to_zoned_datetime(rules.clone());
            let text = format.display(moment).to_string();
            assert_eq!(text, jiff::fmt::strtime::format(pattern, &zoned).unwrap());
            assert_eq!(format.parse(&text), Some(moment), "{pattern} on {text}");
        }
    }
}

#[test]
fn each_dialect_prints_and_reads_its_own_directives() {
    let moment = at("2024-03-05 00:07:05.25 Asia/Shanghai");
    for (format, text) in [
        (TimeFormat::mysql("%Y年%c月%e日 %r.%f %z"), "2024年3月5日 12:07:05 AM.250000 z"),
        (TimeFormat::mysql("%x-%v %W %k:%i:%S.%f"), "2024-10 Tuesday 0:07:05.250000"),
        (TimeFormat::joda("yyyyMMddHHmmssSSS"), "20240305000705250"),
        (TimeFormat::joda("EEE d MMMM yy kk:mm:ss.SS ZZ"), "Tue 5 March 24 24:07:05.25 +08:00"),
        (TimeFormat::joda("yyyy-DDD'T'K 'o''clock' a m''s.SSS ZZZ"), "2024-065T0 o'clock AM 7'5.250 Asia/Shanghai"),
        (TimeFormat::strftime("%c  %f"), "Tue Mar  5 00:07:05 2024  250000"),
    ] {
        let format = format.unwrap();
        assert_eq!(format.display(moment).to_string(), text);
        assert_eq!(format.parse(text).unwrap().clock(), moment.clock(), "{text}");
    }
    let zones = TimeFormat::strftime("[%z][%Z]").unwrap();
    assert_eq!(zones.display(moment).to_string(), "[+0800][CST]");
    assert_eq!(zones.display(at("2024-03-05")).to_string(), "[][]");
    assert_eq!(TimeFormat::joda("Z XXX").unwrap().display(at("2024-03-05")).to_string(), "+0000 Z");
}

#[test]
fn absent_parts_and_short_years_follow_the_dialect() {
    let read = |format: Result<TimeFormat, _>, text| format.unwrap().parse(text);
    assert_eq!(read(TimeFormat::mysql("%H"), "7"), Some(at("1970-01-01 07:00")));
    assert_eq!(read(TimeFormat::strftime("%H"), "7"), Some(at("1900-01-01 07:00")));
    assert_eq!(read(TimeFormat::mysql("%y"), "69"), Some(at("2069-01-01")));
    assert_eq!(read(TimeFormat::strftime("%y"), "69"), Some(at("1969-01-01")));
    assert_eq!(read(TimeFormat::strftime("%Y"), "69"), None);
}

#[test]
fn text_that_does_not_fit_is_refused() {
    let format = TimeFormat::joda("dd/MMM/yyyy:HH:mm:ss Z").unwrap();
    assert_eq!(format.parse("29/feb/2024:19:00:00 -0500").unwrap().seconds(), 1_709_251_200);
    for text in [
        "",
        "29/Feb/2023:19:00:00 -0500",
        "29/Fev/2024:19:00:00 -0500",
        "29/Febr/2024:19:00:00 -0500",
        "29/Feb/2024:24:00:00 -0500",
        "29/Feb/2024:19:00:60 -0500",
        "29/Feb/2024:19:00:00",
        "29/Feb/2024:19:00:00 -0500 ",
        "29/二月/2024:19:00:00 -0500",
    ] {
        assert_eq!(format.parse(text), None, "{text}");
    }
}

#[test]
fn a_bad_pattern_is_named() {
    let message = |format: Result<TimeFormat, TimeFormatError>| format.unwrap_err().to_string();
    assert!(message(TimeFormat::mysql("%Y %U")).starts_with("`%U` is not a supported"));
    assert!(message(TimeFormat::strftime("%H:%i")).starts_with("`%i` is not a supported"));
    assert!(message(TimeFormat::joda("yyyy-MM-ddTHH")).starts_with("`T` is not a supported"));
    assert_eq!(TimeFormat::mysql("100%"), Err(TimeFormatError::LonePercent));
    assert_eq!(TimeFormat::joda("HH 'h"), Err(TimeFormatError::UnclosedQuote));
}

#[test]
fn arithmetic_follows_the_calendar_of_the_zone() {
    let saturday = at("2024-03-30 12:00 Europe/Amsterdam");
    let sunday = saturday.plus(1, TimeUnit::Day).unwrap();
    assert_eq!(sunday.to_string(), "2024-03-31 12:00:00.000");
    assert_eq!(saturday.until(sunday, TimeUnit::Hour), Some(23));
    assert_eq!(saturday.until(sunday, TimeUnit::Day), Some(1));
    assert_eq!(sunday.truncate(TimeUnit::Week), Some(at("2024-03-25 00:00+01:00")));
    assert_eq!(at("2024-03-05 14:07+05:30").truncate(TimeUnit::Hour), Some(at("2024-03-05 14:00+05:30")));
    assert_eq!(at("1970-01-01").plus(-1, TimeUnit::Millisecond), Some(at("1969-12-31 23:59:59.999")));
    assert_eq!(at("2024-01-31").plus(1, TimeUnit::Month), Some(at("2024-02-29")));
    assert_eq!(at("2024-01-31").until(at("2024-02-29"), TimeUnit::Month), Some(1));
    assert_eq!(at("2024-03-15").until(at("2023-03-16"), TimeUnit::Quarter), Some(-3));
    for (_, unit) in TimeUnit::NAMED {
        assert_eq!(saturday.plus(i64::MAX, unit), None);
    }
}

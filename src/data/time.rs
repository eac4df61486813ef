//! Dates as days, and timestamps as microseconds, since 1970 in UTC.

use chrono::{DateTime, NaiveDate, NaiveDateTime};

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub fn to_datetime(micros: i64) -> NaiveDateTime {
    DateTime::from_timestamp_micros(micros).map_or(NaiveDateTime::MAX, |time| time.naive_utc())
}

pub fn to_date(days: i64) -> NaiveDate {
    to_datetime(days.saturating_mul(DAY)).date()
}

pub fn from_date(date: NaiveDate) -> i64 {
    date.to_epoch_days().into()
}

/// `2026-01-31`, or less of it: `2026-01`, `2026`.
pub fn parse_date(text: &str) -> Option<i64> {
    let mut parts = text.splitn(3, '-');
    let year = parts.next().filter(|year| year.len() == 4)?.parse().ok()?;
    let mut next = || parts.next().map_or(Some(1), |part| part.parse().ok().filter(|_| part.len() <= 2));
    NaiveDate::from_ymd_opt(year, next()?, next()?).map(from_date)
}

/// A date, then perhaps a time after `T` or a space, then perhaps `Z` or an offset.
pub fn parse_timestamp(text: &str) -> Option<i64> {
    let Some((date, time)) = text.split_once(['T', 't', ' ']) else { return Some(parse_date(text)? * DAY) };
    let (clock, zone) = time.split_at(time.find(['Z', 'z', '+', '-', 'U']).unwrap_or(time.len()));
    let (clock, fraction) = clock.trim().split_once('.').unwrap_or((clock.trim(), ""));
    let fraction: u32 = format!("{fraction:0<6}").get(..6)?.parse().ok()?;
    let offset = match zone.split_at_checked(1) {
        _ if matches!(zone, "" | "Z" | "z" | "UTC") => 0,
        Some((sign @ ("+" | "-"), offset)) => {
            let packed = offset.split_at_checked(2).filter(|_| offset.len() == 4 && !offset.contains(':'));
            let offset = packed.map_or(offset.to_owned(), |(hours, minutes)| format!("{hours}:{minutes}"));
            parse_clock(&offset)? * if sign == "-" { -1 } else { 1 }
        }
        _ => return None,
    };
    Some(parse_date(date)? * DAY + parse_clock(clock)? + i64::from(fraction) - offset)
}

fn parse_clock(text: &str) -> Option<i64> {
    let units = [(HOUR, 24), (MINUTE, 60), (SECOND, 60)];
    let micros = |(part, (unit, limit)): (&str, (i64, u8))| {
        part.parse::<u8>().ok().filter(|count| *count < limit).map(|count| i64::from(count) * unit)
    };
    text.splitn(3, ':').zip(units).map(micros).sum()
}

/// As Spark casts it to a string: no zeros end the fraction.
pub fn format_timestamp(micros: i64) -> String {
    let text = to_datetime(micros).format("%Y-%m-%d %H:%M:%S%.6f").to_string();
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_and_fractions_are_read() {
        let new_year = 1_767_225_600 * SECOND;
        for text in ["2026-01-01", "2026-01-01T00:00:00Z", "2026-01-01 05:30:00+05:30", "2025-12-31 23:00-0100"] {
            assert_eq!(parse_timestamp(text), Some(new_year), "{text}");
        }
        assert_eq!(format_timestamp(parse_timestamp("2026-01-01 00:00:10.25").unwrap()), "2026-01-01 00:00:10.25");
        assert_eq!(format_timestamp(new_year), "2026-01-01 00:00:00");
        assert_eq!(
            [parse_timestamp("2026-02-30"), parse_timestamp("2026-01-01 24:00"), parse_date("20260101")],
            [None; 3]
        );
    }
}

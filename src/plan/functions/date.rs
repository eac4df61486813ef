//! Date and time functions, in UTC.

use chrono::format::{Item, Parsed, StrftimeItems};
use chrono::{Datelike, Months, NaiveDate};
use itertools::Itertools;
use polars::prelude::{DataType, lit};

use super::Kernel::{Polars, Prepared, Rows};
use super::Param::{Date, Int, Number, Optional, Text, Timestamp};
use super::{Expr, Function, RowKernel, Typed, first, literal, string, text, whole};
use crate::data::time::{self, DAY, HOUR, MINUTE, SECOND};
use crate::data::{Type, Value};

macro_rules! part {
    ($names:expr, $param:ident, $method:ident) => {
        Function::new(
            $names,
            &[$param],
            |_| Type::Int32,
            Polars(|args| first(args).dt().$method().cast(DataType::Int32)),
        )
    };
}

pub static DATE_ADD: &Function = &ALL[0];
pub static DATE_SUB: &Function = &ALL[1];
pub static ADD_MONTHS: &Function = &ALL[2];

pub static ALL: &[Function] = &[
    Function::new(
        &["date_add", "dateadd"],
        &[Date, Int],
        |_| Type::Date,
        Rows(|args| Ok(Value::Date(whole(&args[0]) + whole(&args[1])))),
    ),
    Function::new(
        &["date_sub"],
        &[Date, Int],
        |_| Type::Date,
        Rows(|args| Ok(Value::Date(whole(&args[0]) - whole(&args[1])))),
    ),
    Function::new(
        &["add_months"],
        &[Date, Int],
        |_| Type::Date,
        Rows(|args| date(add_months(day(&args[0]), whole(&args[1])))),
    ),
    Function::new(
        &["datediff", "date_diff"],
        &[Date, Date],
        |_| Type::Int32,
        Rows(|args| Ok(Value::Int(whole(&args[0]) - whole(&args[1])))),
    ),
    part!(&["year"], Date, year),
    part!(&["quarter"], Date, quarter),
    part!(&["month"], Date, month),
    part!(&["weekofyear"], Date, week),
    part!(&["day", "dayofmonth"], Date, day),
    part!(&["dayofyear"], Date, ordinal_day),
    part!(&["hour"], Timestamp, hour),
    part!(&["minute"], Timestamp, minute),
    part!(&["second"], Timestamp, second),
    Function::new(
        &["weekday"],
        &[Date],
        |_| Type::Int32,
        Polars(|args| first(args).dt().weekday().cast(DataType::Int32) - lit(1i32)),
    ),
    Function::new(
        &["dayofweek"],
        &[Date],
        |_| Type::Int32,
        Polars(|args| first(args).dt().weekday().cast(DataType::Int32) % lit(7i32) + lit(1i32)),
    ),
    Function::new(
        &["last_day"],
        &[Date],
        |_| Type::Date,
        Rows(|args| date(day(&args[0]).with_day(day(&args[0]).num_days_in_month().into()))),
    ),
    Function::new(
        &["make_date"],
        &[Int, Int, Int],
        |_| Type::Date,
        Rows(|args| {
            date(NaiveDate::from_ymd_opt(whole(&args[0]) as i32, whole(&args[1]) as u32, whole(&args[2]) as u32))
        }),
    ),
    Function::new(
        &["date_trunc"],
        &[Text, Timestamp],
        |_| Type::Timestamp,
        Rows(|args| Ok(truncate(whole(&args[1]), text(&args[0])).map_or(Value::Null, Value::Timestamp))),
    ),
    Function::new(
        &["trunc"],
        &[Date, Text],
        |_| Type::Date,
        Rows(|args| Ok(start_of(day(&args[0]), text(&args[1])).map_or(Value::Null, Value::Date))),
    ),
    Function::new(
        &["timestamp_seconds"],
        &[Number],
        |_| Type::Timestamp,
        Rows(|args| Ok(Value::Timestamp(micros(&args[0])?))),
    ),
    Function::new(
        &["unix_timestamp"],
        &[Timestamp],
        |_| Type::Int64,
        Rows(|args| Ok(Value::Int(whole(&args[0]) / SECOND))),
    ),
    Function::new(
        &["date_format"],
        &[Timestamp, Text],
        |_| Type::String,
        Prepared(|args| format(args, |time| Ok(whole(time)))),
    ),
    Function::new(
        &["from_unixtime"],
        &[Number, Optional, Text],
        |_| Type::String,
        Prepared(|args| format(args, |seconds| Ok(micros(seconds)? / SECOND * SECOND))),
    ),
    Function::new(
        &["to_date"],
        &[Text, Text],
        |_| Type::Date,
        Prepared(|args| parse(args, |micros| Value::Date(micros.div_euclid(DAY)))),
    ),
    Function::new(
        &["to_timestamp"],
        &[Text, Text],
        |_| Type::Timestamp,
        Prepared(|args| parse(args, Value::Timestamp)),
    ),
];

fn day(value: &Value) -> NaiveDate {
    time::to_date(whole(value))
}

fn date(date: Option<NaiveDate>) -> Typed<Value> {
    date.map(|date| Value::Date(time::from_date(date))).ok_or_else(|| "there is no such date".into())
}

fn micros(seconds: &Value) -> Typed<i64> {
    let ty = if let Value::Decimal(_, scale) = seconds { Type::Decimal(38, *scale) } else { Type::Int64 };
    crate::plan::cast::value(seconds, &ty, &Type::Timestamp)
        .as_ref()
        .map(whole)
        .ok_or_else(|| format!("{seconds} seconds is out of range"))
}

fn add_months(date: NaiveDate, count: i64) -> Option<NaiveDate> {
    let months = Months::new(count.unsigned_abs() as u32);
    if count < 0 { date.checked_sub_months(months) } else { date.checked_add_months(months) }
}

/// None for a unit that Spark does not know either.
fn start_of(date: NaiveDate, unit: &str) -> Option<i64> {
    let month = match unit.to_lowercase().as_str() {
        "year" | "yyyy" | "yy" => 1,
        "quarter" => date.month0() / 3 * 3 + 1,
        "month" | "mon" | "mm" => date.month(),
        "week" => return Some(time::from_date(date) - i64::from(date.weekday().num_days_from_monday())),
        _ => return None,
    };
    NaiveDate::from_ymd_opt(date.year(), month, 1).map(time::from_date)
}

pub fn is_time_unit(word: &str) -> bool {
    truncate(0, word).is_some()
}

fn truncate(micros: i64, unit: &str) -> Option<i64> {
    let length = match unit.to_lowercase().as_str() {
        "day" | "dd" => DAY,
        "hour" => HOUR,
        "minute" => MINUTE,
        "second" => SECOND,
        "millisecond" => 1000,
        "microsecond" => 1,
        _ => return Some(start_of(time::to_datetime(micros).date(), unit)? * DAY),
    };
    Some(micros - micros.rem_euclid(length))
}

/// Translates the pattern in the second argument from Java's letters.
fn pattern(args: &[Expr]) -> Typed<Vec<Item<'static>>> {
    let java = args.get(1).map_or(Ok("yyyy-MM-dd HH:mm:ss"), |pattern| literal(pattern, "pattern").map(text))?;
    let mut strftime = String::new();
    for (index, piece) in java.split('\'').enumerate() {
        if index % 2 == 1 {
            strftime += &if piece.is_empty() { "'".into() } else { piece.replace('%', "%%") };
            continue;
        }
        for (count, letter) in piece.chars().dedup_with_count() {
            let plain = letter.to_string().repeat(count).replace('%', "%%");
            strftime += match plain.as_str() {
                "yyyy" | "y" => "%Y",
                "yy" => "%y",
                "MMMM" => "%B",
                "MMM" => "%b",
                "MM" => "%m",
                "M" => "%-m",
                "dd" => "%d",
                "d" => "%-d",
                "DDD" => "%j",
                "HH" => "%H",
                "H" => "%-H",
                "hh" => "%I",
                "h" => "%-I",
                "mm" => "%M",
                "m" => "%-M",
                "ss" => "%S",
                "s" => "%-S",
                "SSS" => "%3f",
                "SSSSSS" => "%6f",
                "a" => "%p",
                "EEEE" => "%A",
                "E" | "EE" | "EEE" => "%a",
                _ if letter.is_ascii_alphabetic() || "[]{}#".contains(letter) => {
                    return Err(format!("`{plain}` in a date pattern is not supported"));
                }
                plain => plain,
            };
        }
    }
    StrftimeItems::new(&strftime).parse_to_owned().map_err(|cause| cause.to_string())
}

fn format(args: &[Expr], micros: fn(&Value) -> Typed<i64>) -> Typed<RowKernel> {
    let items = pattern(args)?;
    Ok(Box::new(move |args| string(time::to_datetime(micros(&args[0])?).format_with_items(items.iter()).to_string())))
}

fn parse(args: &[Expr], finish: fn(i64) -> Value) -> Typed<RowKernel> {
    let items = pattern(args)?;
    let read = move |text: &str| {
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, text, items.iter()).ok()?;
        // What the pattern leaves out is the least that it can be. Setting a part again fails, harmlessly.
        if parsed.ordinal().is_none() {
            _ = (parsed.set_month(1), parsed.set_day(1));
        }
        if parsed.hour_mod_12().is_none() {
            _ = parsed.set_hour(0);
        }
        if parsed.year().is_none() {
            _ = parsed.set_year_div_100(20);
        }
        _ = (parsed.set_minute(0), parsed.set_ampm(false));
        Some(parsed.to_naive_date().ok()?.and_time(parsed.to_naive_time().ok()?).and_utc().timestamp_micros())
    };
    Ok(Box::new(move |args| {
        read(text(&args[0])).map(finish).ok_or_else(|| format!("`{}` does not fit the pattern {}", args[0], args[1]))
    }))
}

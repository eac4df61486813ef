//! Columns that are not keys: numbers and times by their rounded quantiles, and text by its length.

use itertools::Itertools;

use super::sketch::Definition;
use super::text;
use crate::data::time::{self, DAY, HOUR, MINUTE};
use crate::data::{Type, Value, decimal};

const MOST_TEXT_BYTES: f64 = (1 << 20) as f64;

/// A number as itself, a time as its ordinal, and text as its bytes.
pub fn number(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => Some(text.len() as f64),
        other => other.as_float().or(other.ordinal().map(|ordinal| ordinal as f64)).filter(|number| number.is_finite()),
    }
}

pub fn ordinal(number: f64, ty: &Type) -> i128 {
    decimal::parse_rounded(&format!("{number:e}"), ty.scale())
        .unwrap_or((number * 10f64.powi(ty.scale().into())) as i128)
}

fn magnitude(number: f64) -> i32 {
    if number == 0.0 { 0 } else { number.abs().log10().floor() as i32 }
}

/// To a multiple of this power of ten, with none of the noise that multiplying would leave.
fn to_power(number: f64, power: i32, round: fn(f64) -> f64) -> f64 {
    format!("{}e{power}", round(number / 10f64.powi(power))).parse().unwrap_or(0.0)
}

/// Outwards: a number to two digits, and a time to a month's start.
pub fn rounded_bound(number: f64, ty: &Type, is_upper: bool) -> f64 {
    let unit = match ty {
        Type::Date => 1,
        Type::Timestamp => DAY,
        _ => return to_power(number, magnitude(number) - 1, if is_upper { f64::ceil } else { f64::floor }),
    };
    let days = (number as i64).div_euclid(unit);
    let date = time::to_date(days);
    let start = days - i64::from(chrono::Datelike::day0(&date))
        + if is_upper { chrono::Datelike::num_days_in_month(&date).into() } else { 0 };
    start.saturating_mul(unit) as f64
}

/// A bound in a query, no more exact than the quantiles around it.
pub fn rounded_literal(value: &Value, ty: &Type) -> Option<Value> {
    match value {
        Value::Date(_) | Value::Bool(_) => Some(value.clone()),
        Value::Timestamp(micros) => Some(Value::Timestamp(micros - micros.rem_euclid(MINUTE))),
        other => other
            .as_float()
            .and_then(|number| Value::parse(&to_power(number, magnitude(number) - 3, f64::trunc).to_string(), ty)),
    }
}

/// For rows that have no value to go by.
pub fn nothing(ty: &Type) -> Definition {
    let zero = if *ty == Type::String { Value::String(String::new()) } else { Value::from_ordinal(0, ty) };
    vec![text::type_name(ty), ("constant", text::literal(&zero)), ("nulls", "\"100%\"".into())]
}

/// `sorted` is a sample of the column's [`number`]s.
pub fn definition(sorted: &[f64], ty: &Type, nulls: u64, rows: u64, points: usize) -> Definition {
    if nulls == rows {
        return nothing(ty);
    }
    // The very ends are left out: they are one row's values, and would stretch their whole stretch.
    let at = |share: f64| {
        sorted
            .get(((sorted.len().max(1) - 1) as f64 * share.clamp(0.002, 0.998)).round() as usize)
            .copied()
            .unwrap_or(0.0)
    };
    let (quantiles, span) = ((0..points).map(|nth| at(nth as f64 / (points - 1) as f64)), at(1.0) - at(0.0));
    let source = match ty {
        Type::String => {
            let mean = (sorted.iter().sum::<f64>() / sorted.len().max(1) as f64).round().min(MOST_TEXT_BYTES);
            let spread = (mean - at(0.0)).min(at(1.0) - mean).clamp(0.0, MOST_TEXT_BYTES - mean);
            ("text", format!("{{ bytes = [{}, {}] }}", mean - spread, mean + spread))
        }
        Type::Date | Type::Timestamp => {
            let units: &[i64] = if *ty == Type::Date { &[1, 7] } else { &[MINUTE, 10 * MINUTE, HOUR, DAY] };
            let unit = units
                .iter()
                .rev()
                .find_or_last(|unit| **unit as f64 <= span / 100.0)
                .map_or(1, |unit| i128::from(*unit));
            let (least, greatest) = ty.bounds().unwrap_or_default();
            let rounded = |(nth, time): (usize, f64)| {
                (((time as i128).div_euclid(unit) + i128::from(nth + 1 == points)) * unit).clamp(least, greatest - unit)
            };
            (
                "quantiles",
                text::list(
                    quantiles.enumerate().map(rounded).map(|time| text::literal(&Value::from_ordinal(time, ty))),
                ),
            )
        }
        _ => {
            // Two digits, or up to four where the values differ only in later ones. Towards zero, to stay in the type.
            let power = |number: f64| {
                if span > 0.0 {
                    (magnitude(span) - 1).clamp(magnitude(number) - 3, magnitude(number) - 1)
                } else {
                    magnitude(number) - 1
                }
            };
            let rounded = quantiles.map(|number| to_power(number, power(number), f64::trunc)).sorted_by(f64::total_cmp);
            ("quantiles", text::list(rounded.map(|number| format!("{number:?}"))))
        }
    };
    [text::type_name(ty), source].into_iter().chain((nulls > 0).then(|| ("nulls", text::rows(nulls)))).collect()
}

/// Whether two sorted samples are plainly of different laws, by Kolmogorov and Smirnov's distance.
pub fn differ(left: &[f64], right: &[f64]) -> bool {
    const LEAST_ROWS: usize = 100;
    const FAR: f64 = 0.3;
    let below = |sample: &[f64], number: f64| sample.partition_point(|own| *own <= number) as f64 / sample.len() as f64;
    let mut probes = [left, right].into_iter().flat_map(|sample| sample.iter().step_by(1 + sample.len() / 100));
    left.len().min(right.len()) >= LEAST_ROWS
        && probes.any(|number| (below(left, *number) - below(right, *number)).abs() > FAR)
}

//! Compares an answer with the reference, as multisets of rows.
//!
//! Equal answers are recognised by the sum of their rows' digests. Only when the sums differ are the
//! rows matched one by one, which is also where floats get their tolerance.

use std::collections::{HashMap, HashSet};

use itertools::{EitherOrBoth, Itertools};
use polars::prelude::{DataFrame, Float64Type, IdxCa, IntoColumn, Series};

use crate::data::{Type, series};
use crate::engine::Mismatch;
use crate::error::Result;
use crate::keys::digest;
use crate::parallel::Workers;
use crate::plan::{Expr, Field, Operator, Plan, SortKey, lower};
use crate::words;

/// Floats may differ by this part of their size, or by this much if they are under 1.
const TOLERANCE: f64 = 1e-9;
const ROWS_SHOWN: usize = 5;
const DIGESTED_AT_ONCE: usize = 1 << 16;

pub struct Expected {
    fields: Vec<Field>,
    frame: DataFrame,
    sum: u128,
    /// The columns that say which row this is, as against what was computed for it.
    keys: Vec<usize>,
    /// Present if the query has other right answers: the columns that they all share.
    settled: Option<Vec<usize>>,
    is_random: bool,
}

impl Expected {
    /// `other` is the answer with ties and `rand()` settled another way, if the query has any.
    pub fn new(query: &Plan, frame: DataFrame, other: Option<DataFrame>, workers: Workers) -> Result<Self> {
        let (fields, computed) = (query.fields(), computed_fields(query));
        let keys = fields.iter().positions(|field| !computed.contains(field)).collect();
        let is_random = query.nodes().iter().any(|node| node.operator.exprs().iter().any(Expr::is_random));
        let mut expected =
            Self { sum: sum(std::slice::from_ref(&frame), workers)?, fields, frame, keys, settled: None, is_random };
        if let Some(other) = other {
            let mut shared = Vec::new();
            for column in 0..expected.fields.len() {
                let with_it = [shared.as_slice(), &[column]].concat();
                if expected.differences(&other, &with_it)?.is_none() {
                    shared = with_it;
                }
            }
            expected.settled = (shared.len() < expected.fields.len()).then_some(shared);
        }
        Ok(expected)
    }

    pub fn rows(&self) -> u64 {
        self.frame.height() as u64
    }

    pub fn undetermined(&self) -> Vec<String> {
        let open = |(index, _): &(usize, &Field)| self.settled.as_ref().is_some_and(|settled| !settled.contains(index));
        self.fields.iter().enumerate().filter(open).map(|(_, field)| field.name.clone()).collect()
    }

    pub fn compare(&self, frames: &[DataFrame], is_rewrite: bool, workers: Workers) -> Result<Option<Mismatch>> {
        if let Some(reason) = frames.iter().find_map(|frame| self.type_problem(frame, is_rewrite)) {
            return Ok(Some(Mismatch { reason, ..Mismatch::default() }));
        }
        if frames.iter().all(|frame| frame.dtypes() == self.frame.dtypes()) && sum(frames, workers)? == self.sum {
            return Ok(None);
        }
        // A strategy settles ties as the reference does, so it is held to every column.
        let columns =
            self.settled.clone().filter(|_| is_rewrite || self.is_random).unwrap_or((0..self.fields.len()).collect());
        if columns.is_empty() && self.is_random {
            return Ok(None);
        }
        self.differences(&series::stack(frames.to_vec())?, &columns)
    }

    fn type_problem(&self, frame: &DataFrame, may_widen: bool) -> Option<String> {
        if frame.width() != self.fields.len() {
            return Some(format!(
                "it has {}, and the query has {}",
                words::counted(frame.width() as u64, "column"),
                self.fields.len()
            ));
        }
        self.fields.iter().zip(frame.dtypes()).find_map(|(field, dtype)| {
            let ty = Type::from_polars(&dtype);
            let fine = dtype == field.ty.to_polars() || (may_widen && ty.is_wider_than(&field.ty));
            (!fine).then(|| format!("`{}` is {ty}, and should be {}", field.name, field.ty))
        })
    }

    fn differences(&self, actual: &DataFrame, columns: &[usize]) -> Result<Option<Mismatch>> {
        let widened = |&index: &usize| {
            lower::evaluate(
                &self.frame,
                &self.fields[index].expr().cast(&Type::from_polars(actual.columns()[index].dtype())),
            )
        };
        let expected: Vec<_> = columns.iter().map(widened).try_collect()?;
        let found = columns.iter().map(|&index| actual.columns()[index].as_materialized_series().clone()).collect_vec();
        let sides =
            [Side { columns: expected, rows: self.frame.height() }, Side { columns: found, rows: actual.height() }];
        let [missing, extra] = unmatched(&sides)?;
        if missing.is_empty() && extra.is_empty() {
            return Ok(None);
        }
        let names = columns.iter().map(|&index| self.fields[index].name.clone()).collect_vec();
        let keys = columns.iter().positions(|column| self.keys.contains(column)).collect_vec();
        explain([sides[0].take(missing)?, sides[1].take(extra)?], &names, &keys, self.rows()).map(Some)
    }
}

/// The fields that hold an aggregate's or a window's result, or something made from one.
fn computed_fields(plan: &Plan) -> HashSet<Field> {
    let mut computed = HashSet::new();
    for node in plan.nodes() {
        match &node.operator {
            Operator::Aggregate(aggregate) => {
                computed.retain(|field| !aggregate.keys.contains(field));
                computed.extend(aggregate.calls.iter().map(|(field, _)| field.clone()));
            }
            Operator::Window(window) => computed.extend(window.calls.iter().map(|(field, _)| field.clone())),
            Operator::Project(items) => {
                let derived = items.iter().filter(|(_, expr)| expr.columns().any(|column| computed.contains(column)));
                computed.extend(derived.map(|(field, _)| field.clone()).collect_vec());
            }
            _ => {}
        }
    }
    computed
}

fn sum(frames: &[DataFrame], workers: Workers) -> Result<u128> {
    let slices = frames.iter().flat_map(|frame| {
        (0..frame.height()).step_by(DIGESTED_AT_ONCE).map(|start| frame.slice(start as i64, DIGESTED_AT_ONCE))
    });
    let sums = workers.map(slices.collect_vec(), |slice| {
        Ok(digest::rows(slice.materialized_column_iter(), slice.height())?.into_iter().map(u128::from).sum::<u128>())
    })?;
    Ok(sums.into_iter().sum())
}

struct Side {
    columns: Vec<Series>,
    rows: usize,
}

impl Side {
    fn take(&self, rows: Vec<u32>) -> Result<Self> {
        let rows = IdxCa::from_vec("".into(), rows);
        Ok(Self { columns: self.columns.iter().map(|column| column.take(&rows)).try_collect()?, rows: rows.len() })
    }

    /// In the order of their values.
    fn sorted(&self) -> Result<Self> {
        let fields = self.columns.iter().map(|column| Field::new("", Type::from_polars(column.dtype()))).collect_vec();
        let columns = self
            .columns
            .iter()
            .zip(&fields)
            .map(|(column, field)| column.clone().with_name(field.label().into()).into_column())
            .collect();
        let order = fields.into_iter().map(|field| SortKey::new(field, false)).collect_vec();
        let frame = lower::sorted(DataFrame::new(self.rows, columns)?, &order, None)?;
        Ok(Self { columns: frame.materialized_column_iter().cloned().collect(), rows: self.rows })
    }

    fn json(&self, row: usize, columns: &[usize]) -> Vec<serde_json::Value> {
        columns.iter().map(|&column| series::value(&self.columns[column], row).to_json()).collect()
    }

    fn shown(&self, row: usize, column: usize) -> String {
        let value = series::value(&self.columns[column], row);
        if value.as_float().is_some() { value.to_string() } else { words::value(&value.to_json()) }
    }
}

/// The rows of each side that have no partner on the other.
fn unmatched(sides: &[Side; 2]) -> Result<[Vec<u32>; 2]> {
    /// A row's digest without its floats, then those.
    type Row = (u64, Vec<Option<f64>>, u32);
    let rows = |side: &Side| -> Result<Vec<Row>> {
        let (floats, exact): (Vec<_>, Vec<_>) = side.columns.iter().partition(|column| column.dtype().is_float());
        let floats: Vec<_> = floats.into_iter().map(series::ordinals::<Float64Type>).try_collect()?;
        let row =
            |(digest, row): (u64, u32)| (digest, floats.iter().map(|column| column.get(row as usize)).collect(), row);
        let order = |row: &Row| {
            row.1.iter().map(|number| number.map_or(crate::data::Value::Null, crate::data::Value::Float)).collect_vec()
        };
        Ok(digest::rows(exact, side.rows)?
            .into_iter()
            .zip(0..)
            .map(row)
            .sorted_unstable_by(|left, right| left.0.cmp(&right.0).then_with(|| order(left).cmp(&order(right))))
            .collect())
    };
    let (expected, actual) = (rows(&sides[0])?, rows(&sides[1])?);
    let groups = |rows| <[Row]>::chunk_by(rows, |left, right| left.0 == right.0);
    let (mut missing, mut extra) = (Vec::new(), Vec::new());
    for pair in groups(&expected).merge_join_by(groups(&actual), |left, right| left[0].0.cmp(&right[0].0)) {
        let (expected, actual) = pair.or_default();
        let mut waiting: std::collections::VecDeque<_> = actual.iter().collect();
        for row in expected {
            // Both are sorted by their floats, so a partner is among those whose first is near.
            while let Some(passed) =
                waiting.pop_front_if(|other| other.1.first() < row.1.first() && !close(other.1[0], row.1[0]))
            {
                extra.push(passed.2);
            }
            let mut near = waiting
                .iter()
                .take_while(|other| {
                    other.1.first().zip(row.1.first()).is_none_or(|(theirs, ours)| close(*theirs, *ours))
                })
                .take(MOST_TRIED);
            match near.position(|other| other.1.iter().zip(&row.1).all(|(theirs, ours)| close(*theirs, *ours))) {
                Some(partner) => drop(waiting.remove(partner)),
                None => missing.push(row.2),
            }
        }
        extra.extend(waiting.iter().map(|row| row.2));
    }
    Ok([missing, extra])
}

/// Keeps the search for a partner from taking quadratic time on an answer that is wrong throughout.
const MOST_TRIED: usize = 10_000;

fn close(left: Option<f64>, right: Option<f64>) -> bool {
    let Some((left, right)) = left.zip(right) else { return left == right };
    left == right
        || (left.is_nan() && right.is_nan())
        || ((left - right).is_finite() && (left - right).abs() <= TOLERANCE * left.abs().max(right.abs()).max(1.0))
}

/// Pairs the missing and the extra rows by their keys, to show what changed.
fn explain([missing, extra]: [Side; 2], names: &[String], keys: &[usize], expected_rows: u64) -> Result<Mismatch> {
    let (missing, extra) = (missing.sorted()?, extra.sorted()?);
    let values = (0..names.len()).filter(|column| !keys.contains(column)).collect_vec();
    let key_digests = |side: &Side| digest::rows(keys.iter().map(|&key| &side.columns[key]), side.rows);
    let mut partners: HashMap<u64, Vec<usize>> =
        key_digests(&extra)?.into_iter().enumerate().rev().map(|(row, key)| (key, row)).into_group_map();
    let mut pair = |(row, key): (usize, u64)| match partners.get_mut(&key).and_then(Vec::pop) {
        Some(partner) => EitherOrBoth::Both(row, partner),
        None => EitherOrBoth::Left(row),
    };
    let mut pairs = key_digests(&missing)?.into_iter().enumerate().map(&mut pair).collect_vec();
    pairs.extend(partners.into_values().flatten().sorted().map(EitherOrBoth::Right));

    let whole = |side: &Side, row| {
        (0..names.len())
            .map(|column| format!("{} = {}", words::plain(&names[column]), side.shown(row, column)))
            .join(", ")
    };
    let line = |pair: &EitherOrBoth<usize>| match *pair {
        EitherOrBoth::Left(row) => format!("missing: {}", whole(&missing, row)),
        EitherOrBoth::Right(row) => format!("extra: {}", whole(&extra, row)),
        EitherOrBoth::Both(row, partner) => {
            let changes = values.iter().map(|&column| {
                (words::plain(&names[column]), extra.shown(partner, column), missing.shown(row, column))
            });
            let changes = changes
                .filter(|(_, found, wanted)| found != wanted)
                .map(|(name, found, wanted)| format!("{name} is {found}, and should be {wanted}"));
            format!(
                "{}: {}",
                words::key(&keys.iter().map(|&key| names[key].clone()).collect_vec(), &missing.json(row, keys)),
                changes.format("; ")
            )
        }
    };
    let error = |((row, partner), &column): ((usize, usize), &usize)| {
        let (wanted, found) = (
            series::value(&missing.columns[column], row).as_float()?,
            series::value(&extra.columns[column], partner).as_float()?,
        );
        Some((found - wanted).abs() / wanted.abs()).filter(|error| error.is_finite())
    };
    let count = |test: fn(&EitherOrBoth<usize>) -> bool| pairs.iter().filter(|pair| test(pair)).count() as u64;
    let counts = [
        (count(EitherOrBoth::is_both), "different"),
        (count(EitherOrBoth::is_left), "missing"),
        (count(EitherOrBoth::is_right), "extra"),
    ];
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, how)| format!("{} {how}", words::count(*count)))
        .join(", ");
    Ok(Mismatch {
        reason: format!("of {}, {counts}", words::counted(expected_rows, "row")),
        differences: pairs.iter().take(ROWS_SHOWN).map(line).collect(),
        largest_error: pairs
            .iter()
            .filter_map(|pair| pair.clone().both())
            .cartesian_product(&values)
            .filter_map(error)
            .reduce(f64::max),
    })
}

#[cfg(test)]
mod tests {
    use polars::df;

    use super::*;
    use crate::plan::bind::{self, TableSchema};

    /// Why `actual` is not the same answer as `expected`, both being keys and sums.
    fn verdict(expected: DataFrame, actual: DataFrame) -> Option<Mismatch> {
        let columns = expected
            .columns()
            .iter()
            .map(|column| (column.name().to_string(), Type::from_polars(column.dtype())))
            .collect();
        let (query, _) = bind::query(
            "SELECT k, SUM(v) AS v FROM t GROUP BY k",
            &[TableSchema { name: "t".into(), rows: 0, columns }],
        )
        .unwrap();
        let expected =
            Expected::new(&query, lower::relabeled(expected, &query.fields()).unwrap(), None, Workers::default())
                .unwrap();
        let (first, rest) = actual.split_at(1);
        expected.compare(&[first, rest], false, Workers::default()).unwrap()
    }

    fn against_three_groups(keys: &[i64], sums: &[i64]) -> Option<Mismatch> {
        verdict(df!("k" => [1i64, 2, 3], "v" => [10i64, 20, 30]).unwrap(), df!("k" => keys, "v" => sums).unwrap())
    }

    #[test]
    fn the_same_rows_in_another_order_pass() {
        assert!(against_three_groups(&[3, 1, 2], &[30, 10, 20]).is_none());
    }

    #[test]
    fn a_lost_row_is_rejected() {
        assert_eq!(against_three_groups(&[1, 3], &[10, 30]).unwrap().differences, ["missing: k = 2, v = 20"]);
    }

    #[test]
    fn a_doubled_row_is_rejected() {
        assert_eq!(
            against_three_groups(&[1, 2, 2, 3], &[10, 20, 20, 30]).unwrap().differences,
            ["extra: k = 2, v = 20"]
        );
    }

    #[test]
    fn a_split_group_with_the_right_total_is_rejected() {
        let mismatch = against_three_groups(&[1, 2, 3, 3], &[10, 20, 12, 18]).unwrap();
        assert_eq!(mismatch.reason, "of 3 rows, 1 different, 1 extra");
        assert_eq!(mismatch.differences, ["k = 3: v is 12, and should be 30", "extra: k = 3, v = 18"]);
    }

    #[test]
    fn values_swapped_between_keys_are_rejected() {
        let mismatch = against_three_groups(&[1, 2, 3], &[20, 10, 30]).unwrap();
        assert_eq!(mismatch.differences, ["k = 1: v is 20, and should be 10", "k = 2: v is 10, and should be 20"]);
    }

    #[test]
    fn a_null_is_not_a_zero_and_a_narrower_type_is_not_the_same() {
        let expected = || df!("k" => [1i64, 2], "v" => [Some(0i64), None]).unwrap();
        assert!(verdict(expected(), df!("k" => [1i64, 2], "v" => [None, Some(0i64)]).unwrap()).is_some());
        let narrow = verdict(expected(), df!("k" => [1i64, 2], "v" => [Some(0i32), None]).unwrap());
        assert_eq!(narrow.unwrap().reason, "`v` is INT, and should be BIGINT");
    }

    #[test]
    fn floats_have_their_tolerance_and_no_more() {
        let sums = |first: f64, last: f64| df!("k" => [1i64, 2, 3], "v" => [first, f64::NAN, last]).unwrap();
        assert!(verdict(sums(1e6, 0.0), sums(1e6 + 1e-4, -1e-10)).is_none());
        assert!(verdict(sums(1e6, 0.0), sums(1e6 + 1e-2, 0.0)).is_some());
        assert!(verdict(sums(1e6, f64::INFINITY), sums(1e6, f64::MAX)).is_some());
    }
}

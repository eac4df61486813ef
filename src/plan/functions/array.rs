//! Array functions.

use itertools::Itertools;
use polars::prelude::*;

use super::Kernel::{Columns, Nullable, Rows};
use super::Param::{Any, Array, Bool, Int, More, Optional, Same, Text};
use super::{Function, Typed, items, like_first, string, text, whole};
use crate::data::{Type, Value, series};

/// The most items that `sequence` may make for one task's rows.
const MAX_ITEMS: i128 = 1 << 28;

pub static SEQUENCE: &Function = &ALL[0];
pub static FLATTEN: &Function = &ALL[1];
pub static ARRAY_DISTINCT: &Function = &ALL[2];
pub static SORT_ARRAY: &Function = &ALL[3];
/// `array[index]`, which has no name to be called by.
pub static SUBSCRIPT: &Function =
    &Function::new(&["[]"], &[Array, Int], |args| args[0].element_type(), Rows(|args| item(&args[0], whole(&args[1]))));

pub static ALL: &[Function] = &[
    Function::new(&["sequence"], &[Same, Same, Optional, Same], |args| args[0].ty.clone().array(), Columns(sequence)),
    Function::new(&["flatten"], &[Array], |args| args[0].element_type(), Rows(flatten)),
    Function::new(
        &["array_distinct"],
        &[Array],
        like_first,
        Rows(|args| Ok(Value::Array(items(&args[0]).iter().unique().cloned().collect()))),
    ),
    Function::new(&["sort_array"], &[Array, Optional, Bool], like_first, Rows(sort_array)),
    Function::new(&["element_at"], &[Array, Int], |args| args[0].element_type(), Rows(element_at)),
    Function::new(
        &["get"],
        &[Array, Int],
        |args| args[0].element_type(),
        Rows(|args| Ok(items(&args[0]).get(whole(&args[1]) as usize).cloned().unwrap_or(Value::Null))),
    ),
    Function::new(
        &["array"],
        &[Same, More],
        |args| args[0].ty.clone().array(),
        Nullable(|args| Ok(Value::Array(args.to_vec()))),
    ),
    Function::new(
        &["size", "array_size", "cardinality"],
        &[Array],
        |_| Type::Int32,
        Rows(|args| Ok(Value::Int(items(&args[0]).len() as i64))),
    ),
    Function::new(&["array_contains"], &[Array, Any], |_| Type::Bool, Rows(contains)),
    Function::new(
        &["array_join"],
        &[Array, Text],
        |_| Type::String,
        Rows(|args| string(items(&args[0]).iter().filter(|item| !item.is_null()).join(text(&args[1])))),
    ),
];

fn sequence(columns: &[Series]) -> PolarsResult<Series> {
    let ends: Vec<_> = columns.iter().map(series::ordinals::<Int64Type>).try_collect()?;
    let (mut numbers, mut lengths, mut valid) = (Vec::new(), Vec::new(), Vec::new());
    for (row, (start, stop)) in ends[0].iter().zip(ends[1].iter()).enumerate() {
        let before = numbers.len();
        let step = ends.get(2).map_or(Some(if start <= stop { 1 } else { -1 }), |steps| steps.get(row));
        let given = start.zip(stop).zip(step);
        if let Some(((start, stop), step)) = given {
            polars_ensure!(start == stop || step.signum() == stop.cmp(&start) as i64, ComputeError: "`sequence` cannot go from {start} to {stop} by {step}");
            let count = (i128::from(stop) - i128::from(start)).checked_div(step.into()).unwrap_or(0) + 1;
            polars_ensure!(before as i128 + count <= MAX_ITEMS, ComputeError: "`sequence` would make over {MAX_ITEMS} items in one task");
            numbers.extend((0..count as i64).map(|index| start.wrapping_add(index.wrapping_mul(step))));
        }
        lengths.push(numbers.len() - before);
        valid.push(given.is_some());
    }
    let numbers = Int64Chunked::from_vec(PlSmallStr::EMPTY, numbers).cast(columns[0].dtype())?;
    series::list(&numbers, lengths.into_iter(), Some(valid.into_iter().collect()))
}

fn flatten(args: &[Value]) -> Typed<Value> {
    let arrays = items(&args[0]);
    Ok(if arrays.iter().any(Value::is_null) {
        Value::Null
    } else {
        Value::Array(arrays.iter().flat_map(items).cloned().collect())
    })
}

fn sort_array(args: &[Value]) -> Typed<Value> {
    let sorted = items(&args[0]).iter().cloned().sorted();
    Ok(Value::Array(if args.get(1) == Some(&Value::Bool(false)) { sorted.rev().collect() } else { sorted.collect() }))
}

fn item(array: &Value, index: i64) -> Typed<Value> {
    items(array)
        .get(index as usize)
        .cloned()
        .ok_or_else(|| format!("the index is outside an array of {}", items(array).len()))
}

fn element_at(args: &[Value]) -> Typed<Value> {
    let position = whole(&args[1]);
    item(&args[0], if position < 0 { items(&args[0]).len() as i64 + position } else { position - 1 })
}

fn contains(args: &[Value]) -> Typed<Value> {
    Ok(match items(&args[0]) {
        items if items.contains(&args[1]) => Value::Bool(true),
        items if items.contains(&Value::Null) => Value::Null,
        _ => Value::Bool(false),
    })
}

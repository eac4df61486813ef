//! The local engine holds a query's rows in memory. What would not fit is refused before it is tried.

use crate::data::Type;
use crate::error::{Result, refuse};
use crate::plan::{Field, Operator, Plan};
use crate::strategy::Census;
use crate::words;

/// The reference, a shuffle, a task's own copy and its result can all be alive at once.
const COPIES: f64 = 4.0;
/// polars numbers rows in 32 bits.
const MAX_ROWS: f64 = u32::MAX as f64;

/// In polars, without the text of long strings.
pub fn row_width(fields: &[Field]) -> f64 {
    let width =
        |field: &Field| if matches!(field.ty, Type::String | Type::Decimal(..)) { 16 } else { field.ty.width() };
    fields.iter().map(width).sum::<u64>() as f64
}

pub fn check(what: &str, rows: f64, bytes: f64, memory: u64) -> Result<()> {
    if rows > MAX_ROWS || COPIES * bytes > memory as f64 {
        refuse!(
            "{what} {} rows, which would need about {} of memory, and there is {}; lower --scale, or use --engine spark",
            words::count(rows as u64),
            words::bytes((COPIES * bytes) as u64),
            words::bytes(memory)
        );
    }
    Ok(())
}

/// Inputs first, since counting the keys at a join runs those beneath it.
pub fn check_joins(plan: &Plan, census: &Census, memory: Option<u64>) -> Result<()> {
    for node in plan.nodes() {
        if let (Operator::Join(_), Some(origin), Some(memory)) = (&node.operator, node.operator.origin(), memory) {
            let pairs = census.keys(origin)?.total.pairs;
            let what = format!("the {} would make", node.operator.title().unwrap_or_default());
            check(&what, pairs, pairs * row_width(&node.fields()), memory)?;
        }
    }
    Ok(())
}

//! What is known of the original tables, on its way to being a scenario.

use crate::data::{Type, Value};
use crate::plan::bind::TableSchema;
use crate::profile::count::Counts;

/// A table's place among them, and a column's place in it.
pub type ColumnId = (usize, usize);

/// A column's keys in the scenario, each with its value as TOML.
pub type Definition = Vec<(&'static str, String)>;

pub struct Sketch {
    pub tables: Vec<Table>,
    pub keys: Vec<KeyGroup>,
}

pub struct Table {
    pub name: String,
    pub rows: u64,
    pub columns: Vec<Column>,
    /// The rows of each burst, and last those in none.
    pub parts: Vec<u64>,
    /// Its other keys, such as `files`.
    pub layout: Definition,
    pub comment: String,
}

pub struct Column {
    pub name: String,
    pub ty: Type,
    pub comment: String,
    /// Empty if it is left out.
    pub usual: Definition,
    /// By the burst's place.
    pub in_bursts: Vec<(usize, Definition)>,
}

/// Columns whose keys were counted together, one to each input of the counts.
pub struct KeyGroup {
    pub columns: Vec<ColumnId>,
    /// What they were counted as.
    pub ty: Type,
    pub counts: Counts,
    /// Keys that must have a stand-in of their own, even with no rows.
    pub wanted: Vec<Value>,
    /// What the query compares it with by order, rising.
    pub cuts: Vec<Value>,
    /// The least and greatest of numbers and times, as [`measure::number`](super::measure::number)s.
    pub bounds: Option<(f64, f64)>,
    /// The mean bytes of strings.
    pub width: f64,
    /// Whether rows are shuffled by it. It is then shown beside the clone.
    pub is_main: bool,
    /// Whether the counts beyond the listed keys were made up.
    pub is_guessed: bool,
}

impl Table {
    pub fn new(schema: &TableSchema) -> Self {
        let column = |(name, ty): &(String, Type)| Column {
            name: name.clone(),
            ty: if *ty == Type::Null { Type::String } else { ty.clone() },
            comment: String::new(),
            usual: Vec::new(),
            in_bursts: Vec::new(),
        };
        Self {
            name: schema.name.clone(),
            rows: schema.rows,
            columns: schema.columns.iter().map(column).collect(),
            parts: vec![schema.rows],
            layout: Vec::new(),
            comment: String::new(),
        }
    }

    pub fn left_out(&self) -> impl Iterator<Item = String> {
        let lost = self.columns.iter().filter(|column| column.usual.is_empty());
        lost.map(|column| format!("{}.{} is left out: {} cannot be generated.", self.name, column.name, column.ty))
    }
}

pub fn can_generate(ty: &Type) -> bool {
    !matches!(ty, Type::Null | Type::Interval | Type::Array(_) | Type::Other(_))
}

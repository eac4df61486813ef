//! Values that systems write when they have none.

use crate::data::{Type, Value};

const JUNK: &[&str] = &[
    "",
    "-",
    "0",
    "-1",
    "n/a",
    "na",
    "nan",
    "none",
    "null",
    "nil",
    "\\n",
    "undefined",
    "unknown",
    "default",
    "1970-01-01",
    "9999-12-31",
];

/// Whether a value from a record is null or a stand-in for it.
pub fn is_junk(value: &serde_json::Value) -> bool {
    let text = value.as_str().map_or(value.to_string(), |text| text.trim().to_lowercase());
    value.is_null() || JUNK.contains(&text.as_str())
}

/// The junk values of a type, in their usual spellings.
pub fn values(ty: &Type) -> Vec<Value> {
    let capital = |text: &str| text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect();
    let spellings = JUNK.iter().flat_map(|text| [(*text).to_owned(), text.to_uppercase(), capital(text)]);
    let mut values: Vec<_> = spellings.filter_map(|text| Value::parse(&text, ty)).collect();
    values.sort();
    values.dedup();
    values
}

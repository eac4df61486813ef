//! Proves that a primary key holds, from how its columns are made.

use std::sync::Arc;

use itertools::Itertools;

use crate::error::Result;
use crate::generate::source::{Draw, Keyed, Source};
use crate::generate::{Column, Table};

pub fn check(table: &Table) -> Result<()> {
    let names = &table.spec.primary_key;
    let Some(first) = names.first() else { return Ok(()) };
    let key = table.named(names).cloned().collect_vec();
    for (name, column) in names.iter().zip(&key) {
        let mend = "a key's columns may have no `nulls`, no `expr`, and no `lookup` that can miss";
        name.place.ensure(
            !column.may_be_null(),
            format!("`{}` may be null, so it cannot be in the primary key", name.text),
            mend,
        )?;
    }
    let mend = "use a `sequence`, `unique`, or a `ref` with a `number_within` it, and let no burst set them";
    first.place.ensure(table.rows() <= 1 || is_unique(&key), "nothing keeps these columns from repeating", mend)
}

fn is_unique(key: &[Arc<Column>]) -> bool {
    let has = |column: &Arc<Column>| key.iter().any(|own| Arc::ptr_eq(own, column));
    // Whether the key's values settle this column's: it is there, or the parent's own key is looked up through it.
    let settles = |column: &Arc<Column>| {
        let looked_up = key.iter().filter_map(|own| match &own.only_part()?.source {
            Source::Lookup(lookup) if Arc::ptr_eq(&lookup.link.via, column) && own.ty == lookup.target.ty => {
                Some(lookup.target.clone())
            }
            _ => None,
        });
        let looked_up = looked_up.collect_vec();
        has(column) || (!looked_up.is_empty() && is_unique(&looked_up))
    };
    key.iter().any(|column| {
        column.is_unique()
            || match column.only_part().map(|part| &part.source) {
                Some(Source::NumberWithin(group)) => settles(group),
                Some(Source::Keyed(Keyed { draw: Draw::UniqueWithin { group, .. }, .. })) => group.iter().all(settles),
                Some(Source::Lookup(lookup)) => lookup.link.via.is_unique() && settles(&lookup.link.via),
                _ => false,
            }
    })
}

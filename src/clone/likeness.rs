//! The original and the clone, side by side.

use itertools::Itertools;
use serde::Serialize;

use super::CloneOptions;
use super::sketch::{ColumnId, KeyGroup, Sketch};
use crate::data::series;
use crate::error::{Error, Result};
use crate::generate::{self, Dataset};
use crate::profile::count::{Counter, Counts, Input};
use crate::scenario::{Overrides, Scenario};

const PIECE_ROWS: u64 = 1 << 18;

#[derive(Debug, Serialize)]
pub struct Likeness {
    pub subject: String,
    pub measure: &'static str,
    /// Absent if it was guessed.
    pub original: Option<u64>,
    pub clone: u64,
}

/// Opens the scenario, and counts its main keys.
pub fn measure(sketch: &Sketch, text: &str, options: &CloneOptions) -> Result<Vec<Likeness>> {
    let dataset = Scenario::parse(text, "the clone", &Overrides::default())
        .and_then(|scenario| Dataset::new(&scenario, options.workers));
    let dataset = dataset.map_err(|error| error.within("this data cannot be cloned"))?;
    let lost = || Error::Failed("the clone lacks one of its own columns".into());
    let table =
        |index: usize| dataset.tables.iter().find(|table| table.name == sketch.tables[index].name).ok_or_else(lost);
    let rows = |(index, original): (usize, &super::sketch::Table)| {
        table(index).map(|table| Likeness {
            subject: table.name.clone(),
            measure: "rows",
            original: Some(original.rows),
            clone: table.rows(),
        })
    };
    let mut likeness: Vec<_> = sketch.tables.iter().enumerate().map(rows).try_collect()?;
    for group in sketch.keys.iter().filter(|group| group.is_main) {
        let column = |&(index, column): &ColumnId| {
            let (table, name) = (table(index)?, &sketch.tables[index].columns[column].name);
            table.columns.iter().find(|own| own.name == *name).map(|own| (table, own)).ok_or_else(lost)
        };
        let columns: Vec<_> = group.columns.iter().map(column).try_collect()?;
        let names = columns.iter().map(|(table, column)| format!("{}.{}", table.name, column.name)).collect_vec();
        // An export may be of more rows than could be generated here, so its clone is read from the definitions.
        let counted = options.counts.is_empty().then(|| count(group, &columns, options)).transpose()?;
        for (input, (table, column)) in columns.iter().enumerate() {
            let own = match &counted {
                Some(counts) => figures(counts, input).map(Some),
                None => {
                    let outline = table.outline(column)?;
                    [outline.distinct, Some(outline.nulls), outline.top.first().map(|(_, rows)| *rows)]
                        .map(|own| own.map(|own| own.count))
                }
            };
            for (measure, original, clone) in
                itertools::izip!(["distinct", "nulls", "heaviest key"], figures(&group.counts, input), own)
            {
                let original = Some(original).filter(|_| !(group.is_guessed && measure == "distinct"));
                likeness.extend(clone.map(|clone| Likeness {
                    subject: names[input].clone(),
                    measure,
                    original,
                    clone,
                }));
            }
        }
        if let Some(counts) = counted {
            let pair = |measure, figure: fn(&Counts) -> u64| Likeness {
                subject: names.join(" = "),
                measure,
                original: Some(figure(&group.counts)),
                clone: figure(&counts),
            };
            likeness.push(pair("largest partition", |counts| counts.loads.iter().copied().max().unwrap_or(0)));
            likeness.extend((names.len() > 1).then(|| pair("joined rows", |counts| counts.matches as u64)));
        }
    }
    Ok(likeness)
}

fn figures(counts: &Counts, input: usize) -> [u64; 3] {
    [
        counts.distinct(input),
        counts.rows_in(input, &counts.nulls),
        counts.heaviest(input).next().map_or(0, |(_, rows)| rows),
    ]
}

fn count(
    group: &KeyGroup,
    columns: &[(&generate::Table, &std::sync::Arc<generate::Column>)],
    options: &CloneOptions,
) -> Result<Counts> {
    let inputs = columns.iter().map(|&(table, column)| {
        let read = move |piece: usize| {
            let start = piece as u64 * PIECE_ROWS;
            let values = generate::values(
                std::slice::from_ref(column),
                &(start..table.rows().min(start + PIECE_ROWS)).collect_vec(),
            )?;
            Ok((vec![series::from_vector(&values[0], &column.ty)?.cast(&group.ty.to_polars())?], Vec::new()))
        };
        Input { pieces: table.rows().div_ceil(PIECE_ROWS) as usize, parts: 1, read: Box::new(read) }
    });
    let CloneOptions { partitions, workers, .. } = *options;
    Counter { types: std::slice::from_ref(&group.ty), top: 1, watched: &[], partitions, workers, progress: &() }
        .count(&inputs.collect_vec())
}

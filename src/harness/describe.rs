//! What a scenario's data will look like, without generating it.

use itertools::Itertools;
use serde::Serialize;

use super::RunOptions;
use super::workload::Workload;
use crate::data::{Type, Value};
use crate::error::Result;
use crate::generate::{Count, Dataset, Outline, Table};
use crate::keys::spark_hash;
use crate::scenario::{Cluster, Scenario};

const TOP_SHOWN: usize = 10;

/// A checked scenario.
#[derive(Debug, Serialize)]
pub struct Description {
    pub version: u32,
    pub name: String,
    pub description: String,
    pub cluster: Cluster,
    pub tables: Vec<TableDescription>,
    pub queries: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct TableDescription {
    pub name: String,
    pub rows: u64,
    /// Empty for a table in existing files.
    pub columns: Vec<ColumnDescription>,
}

#[derive(Debug, Serialize)]
pub struct ColumnDescription {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub nulls: Count,
    pub distinct: Option<Count>,
    pub top: Vec<TopValue>,
    /// Were the table shuffled by this column. Absent where no value stands out.
    pub largest_partition: Option<PartitionLoad>,
}

#[derive(Debug, Serialize)]
pub struct TopValue {
    pub value: serde_json::Value,
    pub rows: u64,
    pub exact: bool,
    pub partition: u32,
}

/// Expected: the values that are not among the heaviest are taken to spread evenly.
#[derive(Debug, Serialize)]
pub struct PartitionLoad {
    pub partition: usize,
    pub rows: u64,
    /// Of the partitions that have rows.
    pub median_rows: u64,
}

pub fn describe(scenario: &Scenario, options: &RunOptions) -> Result<Description> {
    let dataset = Dataset::new(scenario, options.workers)?;
    let table = |table: &Table| {
        let column = |column| {
            described(table.outline(column)?, table.rows(), (&column.name, &column.ty), scenario.cluster.partitions)
        };
        Ok(TableDescription {
            name: table.name.clone(),
            rows: table.rows(),
            columns: options.workers.map(table.visible().collect_vec(), column)?,
        })
    };
    let mut tables = dataset.tables.iter().map(table).collect::<Result<Vec<_>>>()?;
    tables.extend(dataset.stored.iter().map(|(name, table)| TableDescription {
        name: name.clone(),
        rows: table.rows,
        columns: Vec::new(),
    }));
    // Only Spark can tell the columns of a table at a URI, so queries over those are checked when they run.
    if !scenario.queries.is_empty() && dataset.remote.is_empty() {
        Workload::new(scenario, dataset, Vec::new(), options)?;
    }
    Ok(Description {
        version: 1,
        name: scenario.name.clone(),
        description: scenario.description.clone(),
        cluster: scenario.cluster,
        tables,
        queries: scenario.queries.iter().map(|query| query.name.clone()).collect(),
    })
}

fn described(
    outline: Outline,
    rows: u64,
    (name, ty): (&String, &Type),
    partitions: usize,
) -> Result<ColumnDescription> {
    let Outline { nulls, distinct, mut top } = outline;
    top.retain(|(_, rows)| rows.count > 1);
    let known = top.iter().cloned().chain([(Value::Null, nulls)]).collect_vec();
    let keys = known.iter().map(|(value, _)| vec![value.clone()]).collect_vec();
    let homes = spark_hash::partitions_of(&keys, std::slice::from_ref(ty), partitions)?;
    let known_rows: u64 = known.iter().map(|(_, rows)| rows.count).sum();
    let mut loads = vec![rows.saturating_sub(known_rows) / partitions as u64; partitions];
    known.iter().zip(&homes).for_each(|((_, rows), home)| loads[*home as usize] += rows.count);
    let busy = loads.iter().copied().filter(|rows| *rows > 0).sorted().collect_vec();
    let largest = loads.iter().position_max().filter(|_| known_rows > 0);
    let value = |((value, rows), partition): (&(Value, Count), u32)| TopValue {
        value: value.to_json(),
        rows: rows.count,
        exact: rows.exact,
        partition,
    };
    Ok(ColumnDescription {
        name: name.clone(),
        ty: ty.to_string(),
        nulls,
        distinct,
        top: top.iter().zip(homes).take(TOP_SHOWN).map(value).collect(),
        largest_partition: largest.map(|partition| PartitionLoad {
            partition,
            rows: loads[partition],
            median_rows: busy[busy.len() / 2],
        }),
    })
}

//! Which rows go in which file, and how many are handled at a time.

use std::ops::Range;

use itertools::Itertools;

use super::{Format, Shard};
use crate::error::Result;
use crate::generate::{self, Table, apportion};

/// These bound the memory that a thread holds, whatever the rows' width.
const PARQUET_GROUP_BYTES: u64 = 16 << 20;
const CSV_CHUNK_BYTES: u64 = 1 << 20;
/// Before encoding, which about quarters it for Parquet.
const FILE_BYTES: u64 = 512 << 20;
/// A smaller row group would be a task of nothing but overhead.
const LEAST_GROUP_ROWS: u64 = 1024;

pub struct Layout {
    pub spans: Vec<Span>,
    pub batch_rows: usize,
    pub group_rows: u64,
}

/// Rows that are ordered together, and then cut into files: in each partition, if the table has them.
pub struct Span {
    pub rows: Range<u64>,
    pub first_file: u64,
    /// Absent for as many files as the rows need.
    pub file_weights: Option<Vec<f64>>,
    file_rows: u64,
}

impl Span {
    /// Where each file ends among so many rows.
    pub fn file_ends(&self, rows: u64) -> Vec<u64> {
        apportion(
            &self.file_weights.clone().unwrap_or_else(|| vec![1.0; rows.div_ceil(self.file_rows).max(1) as usize]),
            rows,
        )
    }
}

impl Layout {
    pub fn new(table: &Table, shard: Shard, format: Format, slots: Option<usize>) -> Result<Self> {
        let (rows, width) = (table.rows(), table.row_bytes(&table.columns)?);
        let (number, count) = (u64::from(shard.number), u64::from(shard.count));
        let file_rows = (FILE_BYTES / width).max(1);
        let mut group_rows =
            (if format == Format::Parquet { PARQUET_GROUP_BYTES } else { CSV_CHUNK_BYTES } / width).max(1);
        let cut =
            |total: u64, parts: u64, index: u64| (u128::from(total) * u128::from(index) / u128::from(parts)) as u64;
        let span = |rows, first_file, file_weights| Span { rows, first_file, file_weights, file_rows };

        let spans = if !table.spec.partition_by.is_empty() {
            let most_files = table
                .file_weights
                .as_ref()
                .map_or(rows.div_ceil(count).div_ceil(file_rows).max(1), |weights| weights.len() as u64);
            vec![span(
                cut(rows, count, number - 1)..cut(rows, count, number),
                (number - 1) * most_files,
                table.file_weights.clone(),
            )]
        } else {
            let stated = table.file_weights.as_ref().map(|weights| apportion(weights, rows));
            // A small table is one file, which one shard writes.
            let automatic = if rows < count * LEAST_GROUP_ROWS && rows <= file_rows {
                1
            } else {
                rows.div_ceil(file_rows).next_multiple_of(count)
            };
            let files = stated.as_ref().map_or(if slots.is_some() { 1 } else { automatic }, |ends| ends.len() as u64);
            let start = |file: u64| match &stated {
                Some(ends) if file > 0 => ends[file as usize - 1],
                _ => cut(rows, files, file),
            };
            let own = (files * (number - 1)).div_ceil(count)..(files * number).div_ceil(count);
            own.map(|file| span(start(file)..start(file + 1), file, Some(vec![1.0]))).collect_vec()
        };
        if let Some(slots) = slots {
            let groups = rows.div_ceil(group_rows).max(1).next_multiple_of(slots as u64);
            group_rows = rows.div_ceil(groups).max(LEAST_GROUP_ROWS).min(group_rows);
        }
        Ok(Self { spans, batch_rows: generate::batch_rows(width), group_rows })
    }

    pub fn rows(&self) -> u64 {
        self.spans.iter().map(|span| span.rows.end - span.rows.start).sum()
    }
}

//! The shuffle, in memory: each map task sorts its rows by partition, and each reader copies its blocks.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use polars::prelude::*;

use crate::data::series;
use crate::error::Result;
use crate::keys::{digest, spark_hash};
use crate::plan::{self, Distribution, lower};

pub struct MapOutput {
    frame: DataFrame,
    bytes: u64,
    /// Each partition that has rows, and where they are.
    blocks: Vec<(usize, Range<usize>)>,
}

pub struct Shuffle {
    outputs: Vec<DataFrame>,
    bytes: u64,
    /// For each partition, the map outputs that have rows for it, and where.
    blocks: Vec<Vec<(usize, Range<usize>)>>,
    empty: DataFrame,
}

/// What one task reads: some partitions, from some map outputs.
#[derive(Debug, Clone)]
pub struct Portion {
    pub partitions: Range<usize>,
    pub maps: Range<usize>,
}

fn partition_count(distribution: &Distribution) -> usize {
    match distribution {
        Distribution::Hash { partitions, .. } => partitions.unwrap_or(1),
        Distribution::RoundRobin(count) => *count,
        Distribution::Single | Distribution::Broadcast => 1,
    }
}

impl MapOutput {
    pub fn new(frame: DataFrame, distribution: &Distribution) -> Result<Self> {
        let (rows, count, bytes) = (frame.height(), partition_count(distribution), series::frame_bytes(&frame));
        let homes = match distribution {
            _ if rows == 0 || count == 1 => {
                return Ok(Self { frame, bytes, blocks: Vec::from_iter((rows > 0).then_some((0, 0..rows))) });
            }
            Distribution::Hash { keys, placed, .. } => homes(&frame, keys, placed, count)?,
            // Tasks start at different partitions, or the first would get every remainder.
            _ => (0..count as u32)
                .cycle()
                .skip(digest::rows(frame.head(Some(1)).materialized_column_iter(), 1)?[0] as usize % count)
                .take(rows)
                .collect(),
        };
        let mut next = vec![0; count];
        homes.iter().for_each(|&home| next[home as usize] += 1);
        let (mut blocks, mut start) = (Vec::new(), 0);
        for (partition, slot) in next.iter_mut().enumerate().filter(|(_, rows)| **rows > 0) {
            blocks.push((partition, start..start + *slot));
            (start, *slot) = (start + *slot, start);
        }
        let mut order = vec![0; rows];
        for (row, home) in homes.into_iter().enumerate() {
            order[next[home as usize]] = row as IdxSize;
            next[home as usize] += 1;
        }
        Ok(Self { frame: frame.take(&IdxCa::from_vec(PlSmallStr::EMPTY, order))?, bytes, blocks })
    }
}

/// Each row's partition.
fn homes(
    frame: &DataFrame,
    keys: &[plan::Field],
    placed: &[(Vec<crate::data::Value>, u32)],
    count: usize,
) -> Result<Vec<u32>> {
    let columns: Vec<_> = keys.iter().map(|key| lower::evaluate(frame, &key.expr())).try_collect()?;
    let mut homes = spark_hash::partitions(&columns, frame.height(), count)?;
    if !placed.is_empty() {
        let (values, chosen): (Vec<_>, Vec<_>) = placed.iter().cloned().unzip();
        let listed = series::from_rows(&values, &keys.iter().map(|key| key.ty.clone()).collect_vec())?;
        let chosen: PlHashMap<_, _> = digest::rows(&listed, values.len())?.into_iter().zip(chosen).collect();
        for (home, key) in homes.iter_mut().zip(digest::rows(&columns, frame.height())?) {
            *home = chosen.get(&key).copied().unwrap_or(*home);
        }
    }
    Ok(homes)
}

impl Shuffle {
    pub fn new(outputs: Vec<MapOutput>, distribution: &Distribution, fields: &[plan::Field]) -> Result<Self> {
        let mut shuffle = Self {
            outputs: Vec::new(),
            bytes: 0,
            blocks: vec![Vec::new(); partition_count(distribution)],
            empty: lower::empty(fields),
        };
        for (map, output) in outputs.into_iter().enumerate() {
            output.blocks.into_iter().for_each(|(partition, rows)| shuffle.blocks[partition].push((map, rows)));
            shuffle.bytes += output.bytes;
            shuffle.outputs.push(output.frame);
        }
        if *distribution == Distribution::Broadcast {
            shuffle.outputs = vec![shuffle.read(&Portion { partitions: 0..1, maps: 0..shuffle.maps() })?];
        }
        Ok(shuffle)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn maps(&self) -> usize {
        self.outputs.len()
    }

    /// One for each partition.
    pub fn portions(&self) -> impl Iterator<Item = Portion> {
        (0..self.blocks.len()).map(|partition| Portion { partitions: partition..partition + 1, maps: 0..self.maps() })
    }

    /// Each task then builds its own hash table of these rows.
    pub fn broadcast(&self) -> DataFrame {
        self.outputs[0].clone()
    }

    /// The bytes that each map output has for a partition.
    pub fn block_bytes(&self, partition: usize) -> HashMap<usize, u64> {
        self.blocks[partition]
            .iter()
            .map(|(map, rows)| (*map, series::frame_bytes(&self.outputs[*map].slice(rows.start as i64, rows.len()))))
            .collect()
    }

    pub fn read(&self, portion: &Portion) -> Result<DataFrame> {
        let blocks = self.blocks[portion.partitions.clone()]
            .iter()
            .flatten()
            .filter(|(map, _)| portion.maps.contains(map))
            .collect_vec();
        if blocks.is_empty() {
            return Ok(self.empty.clone());
        }
        let column = |(index, like): (usize, &Column)| {
            let mut pieces = blocks.iter().map(|(map, rows)| {
                self.outputs[*map].columns()[index].as_materialized_series().slice(rows.start as i64, rows.len())
            });
            let mut values = pieces.next().unwrap_or_default();
            pieces.try_for_each(|piece| values.append_owned(piece).map(drop))?;
            let values = match values.str() {
                // A string column holds only pointers. A real shuffle moves the bytes, and wide rows must cost that.
                Ok(texts) => StringChunked::from_iter_options(like.name().clone(), texts.iter()).into_series(),
                Err(_) => values.rechunk(),
            };
            Ok(values.into_column())
        };
        Ok(DataFrame::new_infer_height(
            self.empty.columns().iter().enumerate().map(column).collect::<PolarsResult<_>>()?,
        )?)
    }
}

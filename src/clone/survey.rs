//! Measures the original's files.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use polars::prelude::Series;

use super::query::Query;
use super::sketch::{self, ColumnId, Definition, KeyGroup, Sketch};
use super::{CloneOptions, measure, text};
use crate::data::{Type, Value, series};
use crate::error::{Result, refuse};
use crate::input;
use crate::keys::digest;
use crate::plan::bind::TableSchema;
use crate::profile::count::{Counter, Counts, Input};
use crate::profile::reader::Reader;
use crate::profile::{self, is_hot};
use crate::progress::Progress;

/// So many of each key's heaviest values keep their exact rows.
const EXACT_KEYS: usize = 100;
const SAMPLED_ROWS: u64 = 100_000;
/// Longer strings are text, unless the query treats them as keys.
const LONGEST_KEY: f64 = 64.0;
const MOST_BURSTS: usize = 32;
/// These two bound the file's size.
const MOST_BURST_COLUMNS: usize = 30;
const MOST_FILES: usize = 100;

/// One table being measured.
struct Source<'a> {
    all: Reader<'a>,
    sample: Reader<'a>,
    /// For each column, the sampled rows' [`measure::number`]s.
    numbers: Vec<Vec<Option<f64>>>,
    /// The column that decides which burst a row is in, and each burst's key.
    driver: Option<usize>,
    bursts: Vec<Value>,
}

pub fn sketch(options: &CloneOptions, progress: &dyn Progress) -> Result<(Sketch, Query)> {
    progress.begin("opening the files", 0);
    let (names, paths): (Vec<_>, Vec<_>) = options.tables.iter().map(|text| name_and_path(text)).unzip();
    if let Some(name) = names.iter().duplicates_by(|name| name.to_lowercase()).next() {
        refuse!(
            "two tables are called `{name}`; name each as NAME=PATH, or give one table's files as a folder or a quoted glob"
        );
    }
    let files: Vec<_> = paths
        .iter()
        .map(|path| input::Table::open(Path::new(""), path, &options.csv, options.workers))
        .try_collect()?;
    let schema =
        |(name, table): (String, &input::Table)| TableSchema { name, rows: table.rows, columns: table.columns.clone() };
    let schemas = names.into_iter().zip(&files).map(schema).collect_vec();
    let query = Query::new(&schemas, options)?;
    let mut survey = Survey { options, query: &query, sources: Vec::new(), alone: HashMap::new() };
    let mut tables = schemas.iter().map(sketch::Table::new).collect_vec();
    for (files, table) in files.iter().zip(&mut tables) {
        progress.begin(&format!("measuring {}", table.name), 0);
        survey.add(files, table)?;
    }
    progress.begin("lining up the keys", 0);
    let keys = query
        .groups(survey.alone.keys().copied().sorted())?
        .into_iter()
        .map(|(columns, ty)| survey.group(columns, ty))
        .try_collect()?;
    Ok((Sketch { tables, keys }, query))
}

fn name_and_path(text: &str) -> (String, &str) {
    let is_plain = |letter: char| letter.is_alphanumeric() || letter == '_';
    match text.split_once('=') {
        Some((name, path)) if !name.is_empty() && name.chars().all(is_plain) && !Path::new(text).exists() => {
            (name.into(), path)
        }
        _ => {
            let parts = text.rsplit('/').filter(|part| !part.contains(['*', '?', '[', '=']));
            let stem = parts
                .filter_map(|part| part.split('.').next())
                .map(|stem| stem.trim_start_matches('_'))
                .find(|stem| !stem.is_empty());
            (stem.unwrap_or("data").replace(|letter| !is_plain(letter), "_"), text)
        }
    }
}

impl Source<'_> {
    fn column(&self, column: usize) -> &(String, Type) {
        &self.all.table.columns[column]
    }

    /// Which of the bursts, or else the rest, each of a piece's rows is in.
    fn parts(&self, reader: &Reader, piece: usize) -> Result<Vec<u8>> {
        let Some((name, ty)) = self.driver.filter(|_| !self.bursts.is_empty()).map(|driver| self.column(driver)) else {
            return Ok(Vec::new());
        };
        let digests = |values: Series| digest::rows([&values], values.len());
        let keys = digests(series::from_values(&self.bursts, ty)?)?;
        let part = |row: u64| keys.iter().position(|key| *key == row).unwrap_or(keys.len()) as u8;
        Ok(digests(reader.read(piece, name)?)?.into_iter().map(part).collect())
    }

    fn sampled_parts(&self, options: &CloneOptions) -> Result<Vec<u8>> {
        Ok(options.workers.map(0..self.sample.pieces(), |piece| self.parts(&self.sample, piece))?.concat())
    }

    /// A column's sampled numbers in the chosen parts, in order.
    fn sorted(&self, column: usize, parts: &[u8], is_chosen: impl Fn(usize) -> bool) -> Vec<f64> {
        let rows = self.numbers[column]
            .iter()
            .enumerate()
            .filter(|(row, _)| is_chosen(parts.get(*row).map_or(0, |part| usize::from(*part))));
        rows.filter_map(|(_, number)| *number).sorted_unstable_by(f64::total_cmp).collect()
    }

    fn stands_apart(&self, column: usize, parts: &[u8], burst: usize) -> bool {
        measure::differ(
            &self.sorted(column, parts, |part| part == burst),
            &self.sorted(column, parts, |part| part != burst),
        )
    }

    fn mean(&self, column: usize) -> f64 {
        let numbers = self.numbers[column].iter().flatten();
        numbers.clone().sum::<f64>() / numbers.count().max(1) as f64
    }
}

struct Survey<'a> {
    options: &'a CloneOptions,
    query: &'a Query,
    sources: Vec<Source<'a>>,
    /// Each key column, counted by itself.
    alone: HashMap<ColumnId, Counts>,
}

impl<'a> Survey<'a> {
    fn add(&mut self, files: &'a input::Table, table: &mut sketch::Table) -> Result<()> {
        let (index, sample) = (self.sources.len(), Reader::sampling(files, SAMPLED_ROWS));
        let numbers = |(name, ty): &(String, Type)| match sketch::can_generate(ty) {
            true => sample.collect(name, self.options.workers, |piece| {
                Ok((0..piece.len()).map(|row| measure::number(&series::value(&piece, row))).collect())
            }),
            false => Ok(Vec::new()),
        };
        let numbers = files.columns.iter().map(numbers).try_collect()?;
        self.sources.push(Source { all: Reader::new(files, 1.0), sample, numbers, driver: None, bursts: Vec::new() });

        let mut measures = Vec::new();
        for (column, (name, ty)) in files.columns.iter().enumerate() {
            let is_text = *ty == Type::String && self.sources[index].mean(column) > LONGEST_KEY;
            let looks_like_key = (profile::is_likely_key(files, name, ty)? && !is_text) || *ty == Type::Bool;
            let is_key = match self.query.treats_as_key((index, column)) {
                Some(false) if !matches!(ty, Type::String | Type::Bool) => false,
                used => looks_like_key || used == Some(true),
            };
            if *ty == Type::Null {
                table.columns[column].usual = measure::nothing(&Type::String);
            } else if sketch::can_generate(ty) && (is_key || files.partition_columns().contains(name)) {
                self.alone.insert((index, column), self.count(&[(index, column)], ty)?);
            } else if sketch::can_generate(ty) {
                measures.push(column);
            }
        }
        self.choose_bursts(index, &measures, table)?;
        self.define_measures(&self.sources[index], &measures, table)?;
        table.layout = layout(files);
        table.comment = format!(
            "The original is {} in {}.",
            crate::words::bytes(profile::files(files).bytes),
            crate::words::counted(files.files().count() as u64, "file")
        );
        Ok(())
    }

    /// A heavy key gets a burst if its rows are unlike the others, or if the query counts its distinct values.
    fn choose_bursts(&mut self, index: usize, measures: &[usize], table: &mut sketch::Table) -> Result<()> {
        let is_hot = |rows: u64| is_hot(rows, table.rows, self.options.partitions);
        let heaviest = |counts: &Counts| {
            let keys = counts.heaviest(0).map(|(key, rows)| (key[0].clone(), rows));
            keys.merge_by([(Value::Null, counts.nulls[0])], |key, nulls| key.1 >= nulls.1).collect_vec()
        };
        let claim = |(id, counts): &(&ColumnId, &Counts)| {
            let has_hot_key = is_hot(heaviest(counts)[0].1);
            let uses = [self.query.uses.grouped.contains(id), self.query.is_shuffled_by(**id)];
            (
                uses.map(|is_used| is_used && has_hot_key),
                uses[1],
                profile::skew(counts).to_bits(),
                std::cmp::Reverse(id.1),
            )
        };
        let Some((&(_, driver), counts)) = self.alone.iter().filter(|(id, _)| id.0 == index).max_by_key(claim) else {
            return Ok(());
        };
        let heavy =
            heaviest(counts).into_iter().take(MOST_BURSTS).filter(|(_, rows)| *rows > table.rows / 200).collect_vec();
        let counts_distinct = self.query.uses.counted_distinct.iter().any(|id| id.0 == index && id.1 != driver);

        let source = &mut self.sources[index];
        (source.driver, source.bursts) = (Some(driver), heavy.iter().map(|(key, _)| key.clone()).collect());
        let parts = source.sampled_parts(self.options)?;
        let earns_one = |(burst, (_, rows)): &(usize, (Value, u64))| {
            (counts_distinct && is_hot(*rows))
                || (*burst < 10 && measures.iter().any(|column| source.stands_apart(*column, &parts, *burst)))
        };
        let (bursts, rows): (_, Vec<_>) = heavy.into_iter().enumerate().filter(earns_one).map(|(_, key)| key).unzip();
        source.bursts = bursts;
        table.parts = [rows.as_slice(), &[table.rows - rows.iter().sum::<u64>()]].concat();
        Ok(())
    }

    fn define_measures(&self, source: &Source, measures: &[usize], table: &mut sketch::Table) -> Result<()> {
        let parts = source.sampled_parts(self.options)?;
        let apart = (0..source.bursts.len())
            .cartesian_product(measures)
            .filter(|(burst, column)| source.stands_apart(**column, &parts, *burst));
        let apart = apart.take(MOST_BURST_COLUMNS).map(|(burst, column)| (*column, burst)).into_group_map();
        for &column in measures {
            let ((name, ty), own) = (source.column(column), apart.get(&column).map_or(&[][..], Vec::as_slice));
            let pieces = self.options.workers.map(0..source.all.pieces(), |piece| {
                let (values, mut nulls) = (source.all.read(piece, name)?, vec![0; table.parts.len()]);
                if values.has_nulls() {
                    let parts = source.parts(&source.all, piece)?;
                    values
                        .is_null()
                        .iter()
                        .positions(|is_null| is_null == Some(true))
                        .for_each(|row| nulls[parts.get(row).map_or(0, |part| usize::from(*part))] += 1);
                }
                Ok(nulls)
            })?;
            let define = |is_chosen: &dyn Fn(usize) -> bool, points| {
                let total = |counts: &Vec<u64>| {
                    counts.iter().enumerate().filter(|(part, _)| is_chosen(*part)).map(|(_, rows)| rows).sum::<u64>()
                };
                measure::definition(
                    &source.sorted(column, &parts, is_chosen),
                    ty,
                    pieces.iter().map(total).sum(),
                    total(&table.parts),
                    points,
                )
            };
            let in_bursts = own.iter().map(|burst| (*burst, define(&|part| part == *burst, 11))).collect();
            (table.columns[column].usual, table.columns[column].in_bursts) =
                (define(&|part| !own.contains(&part), 41), in_bursts);
        }
        Ok(())
    }

    /// Whether a column is counted in each burst apart. One with no repeats is the same in all.
    fn is_split(&self, id: ColumnId) -> bool {
        let source = &self.sources[id.0];
        let repeats = || self.alone[&id].heaviest(0).next().is_some_and(|(_, rows)| rows > 1);
        !source.bursts.is_empty()
            && (source.driver == Some(id.1) || (self.query.uses.counted_distinct.contains(&id) && repeats()))
    }

    fn wanted(&self, columns: &[ColumnId], ty: &Type) -> Vec<Value> {
        let driving =
            columns.iter().map(|id| (id, &self.sources[id.0])).filter(|(id, source)| source.driver == Some(id.1));
        let bursts = driving.flat_map(|(_, source)| &source.bursts).filter(|key| !key.is_null());
        bursts
            .filter_map(|key| Value::parse(&key.to_string(), ty))
            .chain(self.query.literals(columns, ty, true))
            .unique()
            .collect()
    }

    fn count(&self, columns: &[ColumnId], ty: &Type) -> Result<Counts> {
        let input = |&id: &ColumnId| {
            let (source, is_split) = (&self.sources[id.0], self.is_split(id));
            let read = move |piece| {
                let values = source.all.read(piece, &source.column(id.1).0)?.cast(&ty.to_polars())?;
                Ok((vec![values], if is_split { source.parts(&source.all, piece)? } else { Vec::new() }))
            };
            Input {
                pieces: source.all.pieces(),
                parts: if is_split { source.bursts.len() + 1 } else { 1 },
                read: Box::new(read),
            }
        };
        let empty = (*ty == Type::String).then(|| Value::String(String::new()));
        let watched = self.wanted(columns, ty).into_iter().chain(empty).map(|key| vec![key]).collect_vec();
        let CloneOptions { partitions, workers, .. } = *self.options;
        let counter = Counter {
            types: std::slice::from_ref(ty),
            top: EXACT_KEYS,
            watched: &watched,
            partitions,
            workers,
            progress: &(),
        };
        counter.count(&columns.iter().map(input).collect_vec())
    }

    fn group(&mut self, columns: Vec<ColumnId>, ty: Type) -> Result<KeyGroup> {
        let counts = match columns[..] {
            [only] if !self.is_split(only) => self.alone.remove(&only).unwrap_or_default(),
            _ => self.count(&columns, &ty)?,
        };
        let numbers = columns.iter().flat_map(|id| self.sources[id.0].numbers[id.1].iter().flatten().copied());
        Ok(KeyGroup {
            wanted: self.wanted(&columns, &ty),
            cuts: self.query.literals(&columns, &ty, false),
            bounds: numbers.minmax().into_option().filter(|_| ty != Type::String),
            width: columns.iter().map(|id| self.sources[id.0].mean(id.1)).fold(0.0, f64::max)
                * f64::from(ty == Type::String),
            is_main: columns.iter().any(|id| {
                self.query.is_shuffled_by(*id)
                    || self.query.uses.counted_distinct.contains(id)
                    || self.sources[id.0].driver == Some(id.1)
            }),
            is_guessed: false,
            columns,
            ty,
            counts,
        })
    }
}

fn layout(files: &input::Table) -> Definition {
    let (summary, partition_by) = (profile::files(files), files.partition_columns());
    let count = summary.count.min(crate::scenario::MAX_PARTITIONS);
    if !partition_by.is_empty() && partition_by.len() < files.columns.len() {
        let folders = files.files().map(|(path, _)| path.parent()).unique().count() as u64;
        return vec![
            ("partition_by", text::list(partition_by.iter().map(|name| text::quoted(name)))),
            ("files", (count / folders).max(1).to_string()),
        ];
    } else if !summary.uneven {
        return vec![("files", count.to_string())];
    }
    // The largest keep their rows, and the others share as many files again.
    let sizes = files.files().map(|(_, rows)| rows).sorted().rev().collect_vec();
    let (largest, others) = sizes.split_at(sizes.len().min(MOST_FILES));
    let others = others.chunks(others.len().div_ceil(MOST_FILES).max(1)).map(|files| files.iter().sum());
    vec![("files", text::list(largest.iter().copied().chain(others).map(text::rows)))]
}

//! CSV as people save it. A column's type depends on all of its values, so the text is parsed once,
//! into a temporary file of columns that tasks then read as they would row groups.

mod dialect;
mod records;
mod types;

use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use polars::prelude::Series;

use crate::data::Type;
use crate::error::{Error, Result, refuse};
use crate::parallel::Workers;
use records::{Chunk, Records};
pub use types::MARKERS as NULL_MARKERS;
use types::{Evidence, Reading};

/// What the files themselves may leave open. Each is found from them where it is absent.
#[derive(Debug, Clone, Default)]
pub struct CsvOptions {
    /// The character between fields.
    pub delimiter: Option<u8>,
    /// What means null, besides an empty field.
    pub null_values: Option<Vec<String>>,
    /// By default UTF-8, or UTF-16 after a byte-order mark.
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// The lines above the header.
    pub skip_rows: Option<u64>,
    /// Whether `1,5` is one and a half.
    pub decimal_comma: Option<bool>,
    /// Whether the first row is data. The columns are then `_c0`, `_c1` and on.
    pub no_header: bool,
    /// Whether a row with no values is a row of nulls, or is skipped.
    pub keep_blank_rows: Option<bool>,
}

impl CsvOptions {
    pub(crate) fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            [only] if !b"\"\r\n".contains(only) => Ok(*only),
            _ => Err("one character, or `tab`"),
        }
    }

    pub(crate) fn parse_encoding(text: &str) -> Result<&'static encoding_rs::Encoding, &'static str> {
        encoding_rs::Encoding::for_label_no_replacement(text.as_bytes())
            .ok_or("an encoding such as windows-1252 or utf-16le")
    }

    pub(crate) fn parse_blank_rows(text: &str) -> Result<bool, &'static str> {
        ["skip", "null"].iter().position(|known| *known == text).map(|index| index == 1).ok_or("`skip` or `null`")
    }
}

#[derive(Debug)]
pub struct File {
    pub columns: Vec<(String, Type)>,
    readings: Vec<Reading>,
    parsed: Arc<std::fs::File>,
    /// Each chunk's rows, and where each of its columns lies in `parsed`.
    chunks: Vec<(usize, Vec<Range<u64>>)>,
}

/// Parses the files of one table. Their columns get their types together.
pub fn open(paths: &[PathBuf], options: &CsvOptions, workers: Workers) -> Result<Vec<File>> {
    let no_room =
        |cause| Error::writing(&std::env::temp_dir(), format!("{cause} (CSV is parsed there; TMPDIR moves it)"));
    let (parsed, mut length) = (Arc::new(tempfile::tempfile().map_err(no_room)?), 0);
    let (mut header, mut evidence, mut files) = (Vec::<String>::new(), Vec::<Evidence>::new(), Vec::new());
    for path in paths {
        let unreadable = |cause| if let Error::Input(cause) = cause { Error::reading(path, cause) } else { cause };
        let records = Records::open(path, options).map_err(unreadable)?;
        if files.is_empty() {
            header.clone_from(&records.header);
            evidence = vec![Evidence::default(); header.len()];
        }
        let order = places(&header, &records.header, [&paths[0], path])?;
        let mut chunks = Vec::new();
        let survey = |chunk: Result<Chunk>| {
            let chunk = chunk?;
            let found: Vec<_> = chunk.columns.iter().map(|column| Evidence::of(column, options)).try_collect()?;
            Ok((chunk, found))
        };
        let keep = |(chunk, found): (Chunk, Vec<Evidence>)| {
            let mut ranges = Vec::new();
            for (all, &own) in evidence.iter_mut().zip(&order) {
                all.merge(&found[own]);
                (&*parsed).write_all(&chunk.columns[own]).map_err(no_room)?;
                ranges.push(length..length + chunk.columns[own].len() as u64);
                length += chunk.columns[own].len() as u64;
            }
            chunks.push((chunk.rows, ranges));
            Ok(())
        };
        workers.stream(records, survey, keep).map_err(unreadable)?;
        files.push(chunks);
    }

    let readings = types::settle(&header, &evidence, options).map_err(|cause| Error::reading(&paths[0], cause))?;
    let columns =
        readings.iter().filter(|own| !own.is_padding).map(|own| (own.name.clone(), own.ty.clone())).collect_vec();
    Ok(files
        .into_iter()
        .map(|chunks| File { columns: columns.clone(), readings: readings.clone(), parsed: parsed.clone(), chunks })
        .collect())
}

/// Where each of the table's columns is in a file's own header.
fn places(header: &[String], own: &[String], [first, path]: [&Path; 2]) -> Result<Vec<usize>> {
    if header == own {
        return Ok((0..own.len()).collect());
    }
    let odd = header.iter().chain(own).find(|name| header.contains(name) != own.contains(name));
    match header.iter().map(|name| own.iter().position(|other| other == name)).collect::<Option<Vec<_>>>() {
        Some(order) if odd.is_none() => Ok(order),
        _ => refuse!(
            "{} and {} have different columns: only one has `{}`",
            first.display(),
            path.display(),
            odd.map_or("", String::as_str)
        ),
    }
}

impl File {
    /// The rows and parsed bytes of each.
    pub fn chunks(&self) -> Vec<(u64, u64)> {
        let bytes = |ranges: &[Range<u64>]| ranges.iter().map(|range| range.end - range.start).sum();
        self.chunks.iter().map(|(rows, ranges)| (*rows as u64, bytes(ranges))).collect()
    }

    fn range(&self, chunk: usize, name: &str) -> Option<(&Reading, Range<u64>)> {
        self.readings.iter().zip(self.chunks[chunk].1.iter().cloned()).find(|(reading, _)| reading.name == name)
    }

    pub fn bytes_of(&self, name: &str) -> u64 {
        (0..self.chunks.len())
            .filter_map(|chunk| self.range(chunk, name))
            .map(|(_, range)| range.end - range.start)
            .sum()
    }

    pub fn read(&self, chunk: usize, name: &str) -> Result<Series> {
        let Some((reading, range)) = self.range(chunk, name) else { refuse!("it has no column `{name}`") };
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.parsed.read_exact_at(&mut bytes, range.start).map_err(|cause| Error::Failed(cause.to_string()))?;
        reading.convert(&bytes)
    }
}

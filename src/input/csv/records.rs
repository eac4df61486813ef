//! A CSV file's rows, as chunks of columns. A field keeps whether it was quoted: `""` is not a null.

use std::io::BufRead;
use std::path::Path;

use csv_core::ReadFieldResult;
use itertools::Itertools;

use super::CsvOptions;
use super::dialect::{self, Dialect, Text};
use crate::error::{Error, Result, refuse};

const CHUNK_ROWS: usize = 16_384;
const CHUNK_BYTES: usize = 8 << 20;
const MAX_ROW_BYTES: usize = 64 << 20;
const MAX_COLUMNS: usize = 10_000;

pub struct Chunk {
    pub rows: usize,
    /// Each field is its length, with the lowest bit for its quotes, and then its bytes.
    pub columns: Vec<Vec<u8>>,
}

/// The fields in one of a chunk's columns, and whether each was quoted.
pub fn fields(mut column: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
    std::iter::from_fn(move || {
        let (mark, rest) = column.split_first_chunk()?;
        let (mark, field) = (u32::from_le_bytes(*mark), rest);
        column = &rest[mark as usize >> 1..];
        Some((&field[..mark as usize >> 1], mark & 1 == 1))
    })
}

pub fn unreadable(cause: std::io::Error) -> Error {
    Error::Input(if cause.kind() == std::io::ErrorKind::UnexpectedEof {
        "it is cut short".into()
    } else {
        cause.to_string()
    })
}

pub struct Records {
    pub header: Vec<String>,
    text: Text,
    parser: csv_core::Reader,
    dialect: Dialect,
    keep_blank_rows: Option<bool>,
    /// The row last read: its bytes, and each field's end and quotes.
    bytes: Vec<u8>,
    ends: Vec<(usize, bool)>,
    /// Whether that row is still to be added.
    is_waiting: bool,
    last_byte: u8,
    /// The blank rows since the last that had a value.
    blank_rows: usize,
    has_ended: bool,
}

impl Records {
    pub fn open(path: &Path, options: &CsvOptions) -> Result<Self> {
        let (text, dialect) = dialect::open(path, options)?;
        let mut records = Self {
            header: Vec::new(),
            text,
            parser: csv_core::ReaderBuilder::new().delimiter(dialect.delimiter).build(),
            dialect,
            keep_blank_rows: options.keep_blank_rows,
            bytes: vec![0; 1024],
            ends: Vec::new(),
            is_waiting: options.no_header,
            last_byte: b'\n',
            blank_rows: 0,
            has_ended: false,
        };
        if !records.read_row()? {
            refuse!("it is empty");
        }
        let name = |(index, (name, _)): (usize, (&[u8], bool))| match options.no_header {
            true => Ok(format!("_c{index}")),
            false => super::types::text(name).map(|name| name.trim().to_owned()),
        };
        records.header = records.row().enumerate().map(name).try_collect()?;
        if let Some(name) =
            records.header.iter().filter(|name| !name.is_empty()).duplicates_by(|name| name.to_lowercase()).next()
        {
            refuse!("its header names `{name}` twice. If that line is not the header, pass --skip-rows or --no-header");
        }
        Ok(records)
    }

    fn row(&self) -> impl Iterator<Item = (&[u8], bool)> {
        let starts = [0].into_iter().chain(self.ends.iter().map(|(end, _)| *end));
        starts.zip(&self.ends).map(|(start, (end, quoted))| (&self.bytes[start..*end], *quoted))
    }

    fn line(&self) -> u64 {
        self.dialect.skipped + self.parser.line() - u64::from(self.last_byte == b'\n')
    }

    /// Passes over the bytes that `spare` accepts, and gives the next.
    fn skip(&mut self, spare: impl Fn(u8) -> bool) -> Result<Option<u8>> {
        loop {
            let next = self.text.fill_buf().map_err(unreadable)?.first().copied();
            let Some(byte) = next.filter(|byte| spare(*byte)) else { return Ok(next) };
            // The parser would pass over empty lines unseen. Where there is one column, they may be nulls.
            let is_empty_line = byte != b' ' && (self.last_byte, byte) != (b'\r', b'\n');
            self.blank_rows += usize::from(is_empty_line && self.header.len() == 1);
            self.dialect.skipped += u64::from(byte == b'\n');
            self.last_byte = byte;
            self.text.consume(1);
        }
    }

    /// False at the end of the file.
    fn read_row(&mut self) -> Result<bool> {
        self.ends.clear();
        if self.skip(|byte| matches!(byte, b'\r' | b'\n'))?.is_none() {
            return Ok(false);
        }
        let (mut length, spaced) = (0, self.dialect.spaced);
        loop {
            let quoted = self.skip(|byte| spaced && byte == b' ')? == Some(b'"');
            let ends_row = loop {
                let input = self.text.fill_buf().map_err(unreadable)?;
                if input.is_empty() && quoted && self.last_byte != b'"' {
                    refuse!("it ends inside a quoted field: it is cut short, or a quote is not closed");
                }
                let (result, read, written) = self.parser.read_field(input, &mut self.bytes[length..]);
                self.last_byte = input[..read].last().copied().unwrap_or(self.last_byte);
                self.text.consume(read);
                length += written;
                match result {
                    ReadFieldResult::InputEmpty => {}
                    ReadFieldResult::OutputFull if length >= MAX_ROW_BYTES => {
                        refuse!("the row that reaches line {} is over 64 MiB; is a quote not closed?", self.line())
                    }
                    ReadFieldResult::OutputFull => self.bytes.resize(2 * length, 0),
                    ReadFieldResult::Field { record_end } => break record_end,
                    ReadFieldResult::End => break true,
                }
            };
            self.ends.push((length, quoted));
            if ends_row {
                return Ok(true);
            } else if self.ends.len() >= MAX_COLUMNS {
                refuse!("line {} has over {MAX_COLUMNS} fields", self.line());
            }
        }
    }

    fn check_row(&self) -> Result<()> {
        let (line, width) = (self.line(), self.header.len());
        if self.ends.len() < width || self.row().skip(width).any(|(field, _)| !field.is_empty()) {
            refuse!(
                "line {line} has {}, and the header has {width}. The file is cut short, or needs --delimiter or --skip-rows",
                crate::words::counted(self.ends.len() as u64, "field")
            );
        } else if width > 1 && self.row().zip(&self.header).all(|((field, _), name)| field == name.as_bytes()) {
            refuse!("line {line} repeats the header. Give the files apart, as a folder or a glob");
        } else if self.blank_rows > 0 && self.keep_blank_rows.is_none() {
            refuse!(
                "the row above line {line} has no values. Pass --blank-rows skip to leave such rows out, or --blank-rows null to count them"
            );
        }
        Ok(())
    }

    fn chunk(&mut self) -> Result<Chunk> {
        let (mut chunk, mut bytes) = (Chunk { rows: 0, columns: vec![Vec::new(); self.header.len()] }, 0);
        while chunk.rows < CHUNK_ROWS && bytes < CHUNK_BYTES && !self.has_ended {
            self.has_ended = !std::mem::take(&mut self.is_waiting) && !self.read_row()?;
            if !self.has_ended && self.row().all(|(field, quoted)| !quoted && field.trim_ascii().is_empty()) {
                self.blank_rows += usize::from(self.ends.len() >= self.header.len());
                continue;
            } else if !self.has_ended {
                self.check_row()?;
            }
            let nulls = std::mem::take(&mut self.blank_rows) * usize::from(self.keep_blank_rows == Some(true));
            chunk.columns.iter_mut().for_each(|column| column.resize(column.len() + 4 * nulls, 0));
            for (column, (field, quoted)) in chunk.columns.iter_mut().zip(self.row()) {
                column.extend(((field.len() as u32) << 1 | u32::from(quoted)).to_le_bytes());
                column.extend_from_slice(field);
                bytes += field.len();
            }
            chunk.rows += nulls + usize::from(!self.has_ended);
        }
        Ok(chunk)
    }
}

impl Iterator for Records {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.has_ended).then(|| self.chunk().inspect_err(|_| self.has_ended = true))
    }
}

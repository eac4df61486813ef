//! A CSV file's text, and how it is laid out.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use itertools::Itertools;

use super::CsvOptions;
use crate::error::{Result, refuse};

const SNIFFED_BYTES: u64 = 64 << 10;
const SNIFFED_ROWS: usize = 100;
const DELIMITERS: &[u8] = b",;\t|\x01";

pub type Text = Box<dyn BufRead + Send>;

pub struct Dialect {
    pub delimiter: u8,
    /// The lines above the header.
    pub skipped: u64,
    /// Whether spaces follow each delimiter.
    pub spaced: bool,
}

/// The file as UTF-8, from its header on.
pub fn open(path: &Path, options: &CsvOptions) -> Result<(Text, Dialect)> {
    let file = File::open(path).map_err(super::records::unreadable)?;
    let bytes: Box<dyn Read + Send> = match path.extension().and_then(|ending| ending.to_str()) {
        Some("gz" | "gzip") => Box::new(flate2::read::MultiGzDecoder::new(file)),
        Some("zst" | "zstd") => Box::new(zstd::Decoder::new(file).map_err(super::records::unreadable)?),
        _ => Box::new(file),
    };
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let mut text = decoder.encoding(options.encoding).utf8_passthru(true).strip_bom(true).build(bytes);
    let mut head = Vec::new();
    text.by_ref().take(SNIFFED_BYTES).read_to_end(&mut head).map_err(super::records::unreadable)?;
    if head.contains(&0) {
        refuse!(
            "it is neither Parquet nor UTF-8 text. If it is CSV, name its --encoding, such as utf-16le, or unpack it"
        );
    }
    let lines = head.split_inclusive(|byte| *byte == b'\n').collect_vec();
    let stated = lines.iter().take(options.skip_rows.unwrap_or(0) as usize).map(|line| line.len()).sum::<usize>();
    let (dialect, start) = sniff(&head[stated..], options)?;
    let skipped = dialect.skipped + options.skip_rows.unwrap_or(0);
    let rest = io::Cursor::new(head.split_off(stated + start)).chain(text);
    Ok((Box::new(BufReader::with_capacity(1 << 18, rest)), Dialect { skipped, ..dialect }))
}

/// The dialect, and the offset of the header.
fn sniff(head: &[u8], options: &CsvOptions) -> Result<(Dialect, usize)> {
    let rows = |delimiter| {
        let reader = csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(head);
        reader.into_byte_records().map_while(Result::ok).take(SNIFFED_ROWS).collect_vec()
    };
    let sniffed = || {
        let found = csv_nose::Sniffer::new().sample_size(csv_nose::SampleSize::Records(SNIFFED_ROWS)).sniff_bytes(head);
        found.ok().map(|found| found.dialect.delimiter).filter(|delimiter| DELIMITERS.contains(delimiter))
    };
    let delimiter = options.delimiter.or_else(sniffed).unwrap_or(b',');

    // A title has fewer fields than the table, or only its first one filled.
    let rows = rows(delimiter);
    let width = rows.iter().map(csv::ByteRecord::len).counts().into_iter().max_by_key(|(width, rows)| (*rows, *width));
    let width = width.map_or(0, |(width, _)| width);
    let is_title = |row: &csv::ByteRecord| {
        let filled = row.iter().rposition(|field| !field.trim_ascii().is_empty()).map_or(0, |last| last + 1);
        width > 1 && (filled <= 1 || 2 * row.len() <= width || row.as_slice().starts_with(b"sep="))
    };
    let finds_titles = options.skip_rows.is_none() && !options.no_header;
    let (titles, table) = rows.split_at(rows.iter().position(|row| !(finds_titles && is_title(row))).unwrap_or(0));
    let header = table.first();
    let start = header.and_then(csv::ByteRecord::position).map_or(0, |position| position.byte() as usize);
    // The reader's position is before any line ends that it passed over.
    let start = start + head[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let spaced = header.is_some_and(|row| row.len() > 1 && row.iter().skip(1).all(|name| name.starts_with(b" ")));
    let skipped = head[..start].iter().filter(|byte| **byte == b'\n').count() as u64;
    let is_set_apart = skipped > titles.len() as u64 || titles.iter().any(|title| title.len() > 1);
    if !(titles.is_empty() || is_set_apart || options.delimiter.is_some() || opens_with_names(table)) {
        refuse!(
            "its first line may be a title, or the header of one column whose values hold {:?}. \
             Pass --skip-rows {skipped} for a title, or else a --delimiter that no value holds",
            char::from(delimiter)
        );
    }
    Ok((Dialect { delimiter, skipped, spaced }, start))
}

/// Whether some column has a name with no digit over values that have them.
fn opens_with_names(rows: &[csv::ByteRecord]) -> bool {
    let Some((header, rows)) = rows.split_first() else { return false };
    let has_digit = |field: &[u8]| field.iter().any(u8::is_ascii_digit);
    let has_numbers = |column| {
        let values = rows.iter().filter_map(|row| row.get(column)).filter(|value| !value.is_empty());
        values.map(has_digit).all_equal_value() == Ok(true)
    };
    header.iter().positions(|name| !has_digit(name)).any(has_numbers)
}

//! CSV as RFC 4180 and PostgreSQL have it. A null is an empty field, and an empty string is `""`.
//!
//! The `csv` crate cannot write that difference, and would copy each number twice.

use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;

use chrono::Datelike;

use super::Compression;
use crate::data::{Data, Texts, Type, Value, Vector, decimal, time};
use crate::error::{Error, Result};
use crate::generate::Column;

/// Room for any field but a string's, with what a whole-word write may put after it.
const FIELD_ROOM: usize = 64;

pub fn encode(
    columns: &[Arc<Column>],
    header: bool,
    batches: impl Iterator<Item = Result<Vec<Rc<Vector>>>>,
) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    if header {
        let names = columns
            .iter()
            .map(|column| Rc::new(Data::Texts(Texts::from_iter([&column.name])).into()))
            .collect::<Vec<_>>();
        write_rows(&names, &vec![&Type::String; names.len()], &mut text);
    }
    let types: Vec<_> = columns.iter().map(|column| &column.ty).collect();
    for batch in batches {
        write_rows(&batch?, &types, &mut text);
    }
    Ok(text)
}

/// Compressed pieces can follow each other in one file.
pub fn compress(text: Vec<u8>, compression: Compression) -> Result<Vec<u8>> {
    match compression {
        Compression::Gzip => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&text).and_then(|()| encoder.finish())
        }
        Compression::Zstd => zstd::bulk::compress(&text, 1),
        _ => Ok(text),
    }
    .map_err(|cause| Error::Failed(cause.to_string()))
}

/// A column's values, sorted by how they are written.
enum Cells<'a> {
    Integers(&'a [i64]),
    Decimals(&'a [i64], u8),
    Dates(&'a [i64]),
    Timestamps(&'a [i64]),
    Floats(&'a [f64]),
    /// Ready to be written as they are.
    Texts(std::borrow::Cow<'a, Texts>),
    Coded(&'a [u32], Texts),
}

fn write_rows(batch: &[Rc<Vector>], types: &[&Type], text: &mut Vec<u8>) {
    let cells: Vec<_> =
        batch.iter().zip(types).map(|(values, ty)| (cells(values, ty), values.valid.as_deref())).collect();
    let room = |(cells, _): &(Cells, _)| match cells {
        Cells::Texts(texts) => texts.iter().map(<[u8]>::len).max().unwrap_or(0) + FIELD_ROOM,
        Cells::Coded(_, list) => list.iter().map(<[u8]>::len).max().unwrap_or(0) + FIELD_ROOM,
        _ => FIELD_ROOM,
    };
    let (row_room, mut end): (usize, _) = (cells.iter().map(room).sum(), text.len());
    for row in 0..batch[0].len() {
        if text.len() < end + row_room {
            text.resize(end + row_room.max(1 << 16), 0);
        }
        let mut line = Line { bytes: &mut text[end..], length: 0 };
        for (cells, valid) in &cells {
            if valid.is_none_or(|valid| valid[row]) {
                line.cell(cells, row);
            }
            line.put(b",");
        }
        line.bytes[line.length - 1] = b'\n';
        end += line.length;
    }
    text.truncate(end);
}

fn cells<'a>(values: &'a Vector, ty: &Type) -> Cells<'a> {
    let special = |byte: &u8| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b'\\');
    let quote = |texts: &mut dyn Iterator<Item = &[u8]>| {
        let mut quoted = Texts::default();
        for text in texts {
            // A lone `\.` would end PostgreSQL's input.
            if text.is_empty() || text.iter().any(special) {
                let doubled = text.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"')));
                quoted.push_with(|bytes| bytes.extend([b'"'].into_iter().chain(doubled).chain([b'"'])));
            } else {
                quoted.push(text);
            }
        }
        quoted
    };
    let is_plain = |texts: &Texts| {
        !texts.bytes().iter().fold(false, |any, byte| any | special(byte)) && texts.iter().all(|text| !text.is_empty())
    };
    match (&values.data, ty) {
        (Data::Ints(numbers), Type::Int8 | Type::Int16 | Type::Int32 | Type::Int64 | Type::Decimal(_, 0)) => {
            Cells::Integers(numbers)
        }
        (Data::Ints(digits), Type::Decimal(_, scale)) => Cells::Decimals(digits, *scale),
        (Data::Ints(days), Type::Date) => Cells::Dates(days),
        (Data::Ints(micros), Type::Timestamp) => Cells::Timestamps(micros),
        (Data::Floats(numbers), Type::Float64) => Cells::Floats(numbers),
        (Data::Texts(texts), _) if is_plain(texts) => Cells::Texts(std::borrow::Cow::Borrowed(texts)),
        (Data::Coded(codes, list), _) if list.len() <= codes.len() => Cells::Coded(codes, quote(&mut list.iter())),
        (Data::Texts(_) | Data::Coded(..), _) => {
            Cells::Texts(std::borrow::Cow::Owned(quote(&mut (0..values.len()).map(|index| values.text(index)))))
        }
        (Data::Ints(_) | Data::Wide(_) | Data::Floats(_), _) => {
            Cells::Texts(std::borrow::Cow::Owned(values.values(ty).map(|value| value.to_text(ty)).collect()))
        }
    }
}

struct Line<'a> {
    bytes: &'a mut [u8],
    length: usize,
}

/// The eight digits of a number under 10^8, the first in the lowest byte, by halving it three times
/// in one word. Each multiplier is a reciprocal that is exact over its range.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = high | ((fours - 100 * high) << 16);
    let high = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    high | ((twos - 10 * high) << 8)
}

impl Line<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.bytes[self.length..self.length + bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }

    /// The last `count` of eight digits. Writing all eight and stepping back beats a loop.
    #[inline(always)]
    fn digits(&mut self, digits: u64, count: usize) {
        self.put(&((digits | 0x3030_3030_3030_3030) >> (64 - 8 * count)).to_le_bytes());
        self.length -= 8 - count;
    }

    #[inline(always)]
    fn padded(&mut self, number: u64, width: usize) {
        self.digits(eight_digits(number), width);
    }

    #[inline(always)]
    fn natural(&mut self, number: u64) {
        if number >= 100_000_000 {
            return self.put(itoa::Buffer::new().format(number).as_bytes());
        }
        let digits = eight_digits(number);
        self.digits(digits, 8 - (digits | 1 << 56).trailing_zeros() as usize / 8);
    }

    #[inline(always)]
    fn sign(&mut self, number: i64) -> u64 {
        self.bytes[self.length] = b'-';
        self.length += usize::from(number < 0);
        number.unsigned_abs()
    }

    #[inline(always)]
    fn date(&mut self, days: i64) {
        let date = chrono::NaiveDate::from_epoch_days(days as i32).unwrap_or_default();
        let digits = (eight_digits(u64::from(date.year() as u32 % 10_000 * 10_000 + date.month() * 100 + date.day()))
            | 0x3030_3030_3030_3030)
            .to_le_bytes();
        self.put(&[digits[0], digits[1], digits[2], digits[3], b'-', digits[4], digits[5], b'-', digits[6], digits[7]]);
    }

    #[inline(always)]
    fn cell(&mut self, cells: &Cells, row: usize) {
        match cells {
            Cells::Integers(numbers) => {
                let size = self.sign(numbers[row]);
                self.natural(size);
            }
            Cells::Decimals(digits, scale @ ..=8) => {
                let (size, unit) = (self.sign(digits[row]), decimal::power(*scale) as u64);
                self.natural(size / unit);
                self.put(b".");
                self.padded(size % unit, usize::from(*scale));
            }
            Cells::Decimals(digits, scale) => self.put(decimal::format(digits[row].into(), *scale).as_bytes()),
            Cells::Dates(days) => self.date(days[row]),
            Cells::Timestamps(micros) => {
                let of_day = micros[row].rem_euclid(time::DAY) as u64;
                let seconds = of_day / time::SECOND as u64;
                let clock = (eight_digits(seconds / 3600 * 10_000 + seconds / 60 % 60 * 100 + seconds % 60)
                    | 0x3030_3030_3030_3030)
                    .to_le_bytes();
                self.date(micros[row].div_euclid(time::DAY));
                self.put(&[b'T', clock[2], clock[3], b':', clock[4], clock[5], b':', clock[6], clock[7], b'.']);
                self.padded(of_day % time::SECOND as u64, 6);
                self.put(b"Z");
            }
            Cells::Floats(numbers) if numbers[row].is_finite() => {
                self.put(ryu::Buffer::new().format_finite(numbers[row]).as_bytes())
            }
            Cells::Floats(numbers) => self.put(Value::Float(numbers[row]).to_string().as_bytes()),
            Cells::Texts(texts) => self.put(texts.get(row)),
            Cells::Coded(codes, list) => self.put(list.get(codes[row] as usize)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eight_digits_agree_with_formatting() {
        for number in (0..100_000).chain((0..100_000_000).step_by(9973)).chain([99_999_999]) {
            assert_eq!((eight_digits(number) | 0x3030_3030_3030_3030).to_le_bytes(), format!("{number:08}").as_bytes());
        }
    }
}

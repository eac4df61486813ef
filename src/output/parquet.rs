//! Parquet, a page for each batch. Encoding is most of what generating costs, so each page gets the
//! cheapest one that suits its values: delta-packed integers, and a dictionary where the scenario lists the strings.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use multiversion::multiversion;
use polars_parquet::parquet::encoding::Encoding;
use polars_parquet::parquet::encoding::hybrid_rle::{Encoder, bitpacked_encode};
use polars_parquet::parquet::error::ParquetError;
use polars_parquet::parquet::metadata::{Descriptor, SchemaDescriptor};
use polars_parquet::parquet::page::{CompressedPage, DataPage, DataPageHeader, DataPageHeaderV1, DictPage, Page};
use polars_parquet::parquet::schema::Repetition;
use polars_parquet::parquet::schema::types::{
    IntegerType, ParquetType, PhysicalType, PrimitiveConvertedType, PrimitiveLogicalType, TimeUnit,
};
use polars_parquet::parquet::statistics::ParquetStatistics;
use polars_parquet::parquet::write::{DynIter, DynStreamingIterator, FileWriter, Version, WriteOptions, compress};
use polars_parquet::parquet::{CowBuffer, fallible_streaming_iterator};
use polars_parquet::write::{CompressionOptions, ZstdLevel};

use super::Compression;
use crate::data::{Data, Texts, Type, Vector};
use crate::error::Result;
use crate::generate::Column;

const MAX_DICTIONARY_BYTES: usize = 1 << 20;

/// A page's least and greatest values, if they are kept.
type Ends = Option<(Vec<u8>, Vec<u8>)>;

fn schema(columns: &[Arc<Column>]) -> Result<SchemaDescriptor> {
    use {PrimitiveConvertedType as Converted, PrimitiveLogicalType as Logical};
    let field = |column: &Arc<Column>| {
        let (physical, annotations) = match column.ty {
            Type::Bool => (PhysicalType::Boolean, None),
            Type::Int8 => (PhysicalType::Int32, Some((Converted::Int8, Logical::Integer(IntegerType::Int8)))),
            Type::Int16 => (PhysicalType::Int32, Some((Converted::Int16, Logical::Integer(IntegerType::Int16)))),
            Type::Int32 => (PhysicalType::Int32, None),
            Type::Float32 => (PhysicalType::Float, None),
            Type::Float64 => (PhysicalType::Double, None),
            Type::String => (PhysicalType::ByteArray, Some((Converted::Utf8, Logical::String))),
            Type::Date => (PhysicalType::Int32, Some((Converted::Date, Logical::Date))),
            Type::Timestamp => (
                PhysicalType::Int64,
                Some((
                    Converted::TimestampMicros,
                    Logical::Timestamp { unit: TimeUnit::Microseconds, is_adjusted_to_utc: true },
                )),
            ),
            Type::Decimal(precision, scale) => {
                let physical = match precision {
                    ..=9 => PhysicalType::Int32,
                    10..=18 => PhysicalType::Int64,
                    _ => PhysicalType::FixedLenByteArray(16),
                };
                (
                    physical,
                    Some((
                        Converted::Decimal(precision.into(), scale.into()),
                        Logical::Decimal(precision.into(), scale.into()),
                    )),
                )
            }
            _ => (PhysicalType::Int64, None),
        };
        let (converted, logical) = annotations.unzip();
        ParquetType::try_from_primitive(
            column.name.as_str().into(),
            physical,
            Repetition::Optional,
            converted,
            logical,
            None,
        )
    };
    Ok(SchemaDescriptor::new("schema".into(), columns.iter().map(field).try_collect()?))
}

pub struct Writer(FileWriter<BufWriter<File>>);

impl Writer {
    pub fn new(file: BufWriter<File>, columns: &[Arc<Column>]) -> Result<Self> {
        // This option is for page indexes. Row groups get their pages' statistics regardless.
        let options = WriteOptions { write_statistics: false, version: Version::V2 };
        Ok(Self(FileWriter::new(
            file,
            schema(columns)?,
            options,
            Some(format!("skewbench version {}", env!("CARGO_PKG_VERSION"))),
        )))
    }

    pub fn write(&mut self, group: RowGroup) -> io::Result<()> {
        if group.rows == 0 {
            return Ok(());
        }
        let pages = |pages| {
            Ok(DynStreamingIterator::new(fallible_streaming_iterator::convert(
                <[_]>::iter(pages).map(Ok::<_, ParquetError>),
            )))
        };
        self.0.write(group.rows, DynIter::new(group.columns.iter().map(Vec::as_slice).map(pages))).map_err(io_error)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.end(None).map_err(io_error)?;
        self.0.into_inner().flush()
    }
}

/// The library words a full disk as a fault in the file.
fn io_error(error: ParquetError) -> io::Error {
    io::Error::other(error.to_string().replace("File out of specification: ", "").replace("underlying IO error: ", ""))
}

pub struct RowGroup {
    rows: u64,
    columns: Vec<Vec<CompressedPage>>,
}

impl RowGroup {
    /// Strings get a least and greatest value only where they are `sorted`: elsewhere those would prune nothing.
    pub fn encode(
        columns: &[Arc<Column>],
        sorted: impl Fn(&Column) -> bool,
        batches: impl Iterator<Item = Result<Vec<Rc<Vector>>>>,
        rows: u64,
        compression: Compression,
    ) -> Result<Self> {
        let codec = match compression {
            Compression::None => CompressionOptions::Uncompressed,
            Compression::Snappy => CompressionOptions::Snappy,
            Compression::Gzip => CompressionOptions::Gzip(None),
            Compression::Zstd => CompressionOptions::Zstd(Some(ZstdLevel::try_new(1)?)),
            Compression::Lz4 => CompressionOptions::Lz4Raw,
        };
        let chunk = |(column, stored): (&Arc<Column>, &polars_parquet::parquet::metadata::ColumnDescriptor)| Chunk {
            descriptor: stored.descriptor.clone(),
            codec,
            rows,
            sorted: sorted(column),
            dictionary: None,
            pages: Vec::new(),
        };
        let mut chunks = columns.iter().zip(schema(columns)?.columns()).map(chunk).collect_vec();
        for batch in batches {
            chunks.iter_mut().zip(batch?).try_for_each(|(chunk, values)| chunk.add(&values))?;
        }
        Ok(Self { rows, columns: chunks.into_iter().map(|chunk| chunk.pages).collect() })
    }
}

/// One column of one row group.
struct Chunk {
    descriptor: Descriptor,
    codec: CompressionOptions,
    rows: u64,
    sorted: bool,
    /// The list that pages are coded against, until one is not.
    dictionary: Option<Arc<Texts>>,
    pages: Vec<CompressedPage>,
}

impl Chunk {
    fn add(&mut self, vector: &Vector) -> Result<()> {
        let mut buffer = Vec::with_capacity(vector.len() * 8);
        write_levels(vector, &mut buffer).map_err(ParquetError::from)?;
        let present = vector.without_nulls();
        let (encoding, ends) = self.write_values(&present, &mut buffer)?;
        let (min_value, max_value) = ends.unzip();
        let null_count = Some((vector.len() - present.len()) as i64);
        let statistics = ParquetStatistics {
            null_count,
            min_value,
            max_value,
            min: None,
            max: None,
            distinct_count: None,
            is_min_value_exact: None,
            is_max_value_exact: None,
        };
        let header = DataPageHeader::V1(DataPageHeaderV1 {
            num_values: vector.len() as i32,
            encoding: encoding.into(),
            definition_level_encoding: Encoding::Rle.into(),
            repetition_level_encoding: Encoding::Rle.into(),
            statistics: Some(statistics),
        });
        self.push(Page::Data(DataPage::new(header, CowBuffer::Owned(buffer), self.descriptor.clone(), vector.len())))
    }

    fn push(&mut self, page: Page) -> Result<()> {
        let mut page = compress(page, Vec::new(), self.codec)?;
        // A codec reserves room for the worst case.
        if let CompressedPage::Data(page) = &mut page {
            page.slice_mut().to_mut().shrink_to_fit();
        }
        self.pages.push(page);
        Ok(())
    }

    fn write_values(&mut self, values: &Vector, buffer: &mut Vec<u8>) -> Result<(Encoding, Ends)> {
        let texts = || (0..values.len()).map(|index| values.text(index));
        let ends = texts()
            .take(if self.sorted { usize::MAX } else { 0 })
            .minmax()
            .into_option()
            .map(|(min, max)| (min.to_vec(), max.to_vec()));
        match (&values.data, self.descriptor.primitive_type.physical_type) {
            (Data::Ints(truths), PhysicalType::Boolean) => {
                bitpacked_encode(buffer, truths.iter().map(|truth| *truth != 0)).map_err(ParquetError::from)?
            }
            (Data::Ints(numbers), physical) => {
                return Ok(write_integers(numbers, if physical == PhysicalType::Int32 { 4 } else { 8 }, buffer));
            }
            (Data::Wide(numbers), _) => buffer.extend(numbers.iter().flat_map(|number| number.to_be_bytes())),
            (Data::Floats(numbers), PhysicalType::Float) => {
                buffer.extend(numbers.iter().flat_map(|number| (*number as f32).to_le_bytes()))
            }
            (Data::Floats(numbers), _) => buffer.extend(numbers.iter().flat_map(|number| number.to_le_bytes())),
            (Data::Coded(codes, list), _) if self.adopts(list)? => {
                let width = (list.len().max(2) - 1).ilog2() + 1;
                buffer.push(width as u8);
                u32::bitpacked_encode(buffer, codes.iter().copied(), width as usize).map_err(ParquetError::from)?;
                return Ok((Encoding::RleDictionary, ends));
            }
            (Data::Texts(_) | Data::Coded(..), _) => {
                self.dictionary = None;
                write_plain(texts(), buffer);
                return Ok((Encoding::Plain, ends));
            }
        }
        Ok((Encoding::Plain, None))
    }

    /// Whether this list is the chunk's dictionary. The first page may make it so.
    fn adopts(&mut self, list: &Arc<Texts>) -> Result<bool> {
        if self.pages.is_empty()
            && (1..=self.rows).contains(&(list.len() as u64))
            && list.bytes().len() <= MAX_DICTIONARY_BYTES
        {
            let mut buffer = Vec::new();
            write_plain(list.iter(), &mut buffer);
            self.push(Page::Dict(DictPage::new(CowBuffer::Owned(buffer), list.len(), false)))?;
            self.dictionary = Some(list.clone());
        }
        Ok(self.dictionary.as_ref().is_some_and(|dictionary| Arc::ptr_eq(dictionary, list)))
    }
}

/// Which rows are null, after the length of that.
fn write_levels(vector: &Vector, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.extend([0; 4]);
    match &vector.valid {
        Some(valid) => bool::bitpacked_encode(buffer, valid.iter().copied(), 1)?,
        None => bool::run_length_encode(buffer, vector.len(), true, 1)?,
    }
    let length = buffer.len() as u32 - 4;
    buffer[..4].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

fn write_plain<'a>(texts: impl Iterator<Item = &'a [u8]>, buffer: &mut Vec<u8>) {
    for text in texts {
        buffer.extend((text.len() as u32).to_le_bytes());
        buffer.extend_from_slice(text);
    }
}

/// `width` is the stored integers' size in bytes.
fn write_integers(numbers: &[i64], width: usize, buffer: &mut Vec<u8>) -> (Encoding, Ends) {
    let (min, max) = extremes(numbers);
    let ends =
        (!numbers.is_empty()).then(|| (min.to_le_bytes()[..width].to_vec(), max.to_le_bytes()[..width].to_vec()));
    // Differences of differences need two more bits than the range, and must fit the type.
    if numbers.is_empty() || min.abs_diff(max) >> (8 * width - 2) != 0 {
        numbers.iter().for_each(|number| buffer.extend_from_slice(&number.to_le_bytes()[..width]));
        return (Encoding::Plain, ends);
    }
    super::delta::encode(numbers, buffer);
    (Encoding::DeltaBinaryPacked, ends)
}

#[multiversion(targets = "simd")]
pub fn extremes(numbers: &[i64]) -> (i64, i64) {
    let mut ends = (i64::MAX, i64::MIN);
    for &number in numbers {
        ends = (ends.0.min(number), ends.1.max(number));
    }
    ends
}

//! One Parquet file, read a column of a row group at a time, on the calling thread.

use std::os::unix::fs::FileExt;
use std::path::Path;

use itertools::Itertools;
use polars::prelude::{ArrowSchema, DataType, Field, Int64Type, IntoSeries, Series, TimeUnit};
use polars_parquet::parquet::read::{BasicDecompressor, PageReader};
use polars_parquet::read::schema::{SchemaInferenceOptions, parquet_to_arrow_schema_with_options};
use polars_parquet::read::{FileMetadata, column_iter_to_arrays, read_metadata};

use crate::data::{Type, series};
use crate::error::{Error, Result, refuse};

#[derive(Debug)]
pub struct File {
    pub columns: Vec<(String, Type)>,
    schema: ArrowSchema,
    metadata: FileMetadata,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Input(format!("it is not Parquet, or is cut short or damaged ({cause})"))
}

impl File {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = std::fs::File::open(path).map_err(|cause| Error::Input(cause.to_string()))?;
        let metadata = read_metadata(&mut file).map_err(damaged)?;
        // Parquet's own types, as Spark sees them, and not those that a writer noted for Arrow.
        // Spark's INT96 timestamps reach years that nanoseconds cannot.
        let options =
            SchemaInferenceOptions { int96_coerce_to_timeunit: polars_arrow::datatypes::TimeUnit::Microsecond };
        let schema = parquet_to_arrow_schema_with_options(metadata.schema().fields(), &Some(options));
        let column = |field: &polars::prelude::ArrowField| {
            let known = crate::parallel::contain(|| Ok(Type::from_polars(Field::from(field).dtype())));
            (field.name.to_string(), known.unwrap_or_else(|_| Type::Other(format!("{:?}", field.dtype))))
        };
        Ok(Self { columns: schema.iter_values().map(column).collect(), schema, metadata })
    }

    /// By its name, or else its first bytes.
    pub fn is_one(path: &Path) -> bool {
        let mut magic = [0; 4];
        let is_named = path.extension().is_some_and(|ending| ending == "parquet" || ending == "parq" || ending == "pq");
        is_named
            || (std::fs::File::open(path).and_then(|file| file.read_exact_at(&mut magic, 0)).is_ok()
                && magic == *b"PAR1")
    }

    /// A column's bytes before compression.
    pub fn bytes_of(&self, name: &str) -> u64 {
        let chunks =
            self.metadata.row_groups.iter().flat_map(|group| group.columns_under_root_iter(name).into_iter().flatten());
        chunks.map(|chunk| chunk.uncompressed_size().max(0) as u64).sum()
    }

    /// The rows and stored bytes of each.
    pub fn row_groups(&self) -> impl Iterator<Item = (u64, u64)> {
        self.metadata.row_groups.iter().map(|group| (group.num_rows() as u64, group.compressed_size() as u64))
    }

    fn rows_in(&self, group: usize) -> usize {
        self.metadata.row_groups[group].num_rows()
    }

    pub fn read(&self, path: &Path, group: usize, name: &str, ty: &Type) -> Result<Series> {
        let (rows, group) = (self.rows_in(group), &self.metadata.row_groups[group]);
        if rows == 0 || matches!(ty, Type::Null | Type::Other(_)) {
            return Ok(Series::full_null(name.into(), rows, &ty.to_polars()));
        }
        let file = std::fs::File::open(path).map_err(|cause| Error::Input(cause.to_string()))?;
        let (field, length) = (self.schema.try_get(name)?, file.metadata().map_err(damaged)?.len());
        let chunks = group.columns_under_root_iter(name).into_iter().flatten().collect_vec();
        let mut pages = Vec::new();
        for chunk in &chunks {
            let range = chunk.byte_range();
            if range.end > length {
                refuse!("it is cut short");
            }
            let mut bytes = vec![0; (range.end - range.start) as usize];
            file.read_exact_at(&mut bytes, range.start).map_err(damaged)?;
            pages.push(BasicDecompressor::new(
                PageReader::new(std::io::Cursor::new(bytes.into()), chunk, Vec::new(), usize::MAX),
                Vec::new(),
            ));
        }
        let types = chunks.iter().map(|chunk| &chunk.descriptor().descriptor.primitive_type).collect();
        let (arrays, _) = column_iter_to_arrays(pages, types, field.clone(), None).map_err(damaged)?;
        let values = Series::try_from((field, arrays))?;
        if values.len() != rows {
            return Err(damaged(format!("`{name}` has {} of {rows} rows", values.len())));
        }
        let DataType::Datetime(unit, _) = values.dtype() else { return Ok(values.strict_cast(&ty.to_polars())?) };
        // The zone is dropped: values are UTC instants either way.
        let stored = series::ordinals::<Int64Type>(&values)?;
        let micros = match unit {
            TimeUnit::Milliseconds => stored * 1000,
            TimeUnit::Microseconds => stored,
            TimeUnit::Nanoseconds => polars::prelude::ChunkApply::apply_values(&stored, |nanos| nanos.div_euclid(1000)),
        };
        Ok(series::with_type(micros.into_series(), ty)?)
    }
}

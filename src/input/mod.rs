//! Tables in files: finding them, cutting them into splits, and reading.

pub mod hive;
mod parquet;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use polars::prelude::{DataFrame, IntoColumn, Series};

use crate::data::{Type, Value, series};
use crate::error::{Error, Result, refuse};
use crate::parallel::contain;

/// Spark's `spark.sql.files.maxPartitionBytes`.
const MAX_SPLIT_BYTES: u64 = 128 << 20;

#[derive(Debug)]
pub struct Table {
    /// The files' columns, then those that the folders' names give.
    pub columns: Vec<(String, Type)>,
    pub rows: u64,
    files: Vec<File>,
}

#[derive(Debug)]
struct File {
    path: PathBuf,
    body: parquet::File,
    partition: Vec<(String, Value)>,
}

/// What one task reads: row groups, each by its file and its place there.
#[derive(Debug, Clone, Default)]
pub struct Split(Vec<(usize, usize)>);

impl Table {
    /// Opens a file, a folder or a glob, which if relative starts from `base`.
    pub fn open(base: &Path, pattern: &str) -> Result<Self> {
        let (root, paths) = find(base, pattern)?;
        Self::of_files(&root, paths, &[])
    }

    /// Folders between `root` and the files may be partitions. Their types are inferred unless `declared`.
    pub fn of_files(root: &Path, paths: Vec<PathBuf>, declared: &[(String, Type)]) -> Result<Self> {
        let (partition_columns, partitions) = hive::partitions(root, &paths, declared)?;
        let open = |(path, partition): (PathBuf, Vec<Value>)| {
            let body = contain(|| parquet::File::open(&path)).map_err(|cause| Error::reading(&path, cause))?;
            Ok(File {
                path,
                body,
                partition: partition_columns.iter().map(|(name, _)| name.clone()).zip(partition).collect(),
            })
        };
        let files = paths.into_iter().zip(partitions).map(open).collect::<Result<Vec<_>>>()?;
        let mut columns = files.first().map_or(declared.to_vec(), |first| first.body.columns.clone());
        for file in &files {
            let lacks = |ours: &[(String, Type)], theirs: &[(String, Type)]| {
                theirs.iter().find(|column| !ours.contains(column)).cloned()
            };
            if let Some((name, ty)) = lacks(&file.body.columns, &columns).or(lacks(&columns, &file.body.columns)) {
                refuse!(
                    "{} and {} have different columns: only one has `{name}` as {ty}",
                    files[0].path.display(),
                    file.path.display()
                );
            }
        }
        columns.retain(|(name, _)| partition_columns.iter().all(|(partition, _)| partition != name));
        columns.extend(partition_columns);
        Ok(Self {
            columns,
            rows: files.iter().flat_map(|file| file.body.row_groups()).map(|(rows, _)| rows).sum(),
            files,
        })
    }

    /// Changes whenever its files do.
    pub fn stamp(&self) -> Vec<(&Path, u64, Option<SystemTime>)> {
        let stamp =
            |path: &Path| path.metadata().map_or((0, None), |metadata| (metadata.len(), metadata.modified().ok()));
        self.files.iter().map(|file| (file.path.as_path(), stamp(&file.path).0, stamp(&file.path).1)).collect()
    }

    /// Each row group, with its bytes.
    fn pieces(&self) -> impl Iterator<Item = ((usize, usize), u64)> {
        self.files.iter().enumerate().flat_map(|(index, file)| {
            file.body.row_groups().enumerate().map(move |(group, (_, bytes))| ((index, group), bytes))
        })
    }

    pub fn whole(&self) -> Split {
        Split(self.pieces().map(|(piece, _)| piece).collect())
    }

    /// As Spark cuts files: about one split for each slot, a row group going where its middle is.
    pub fn splits(&self, slots: usize) -> Vec<Split> {
        let total: u64 = self.pieces().map(|(_, bytes)| bytes).sum();
        let (size, mut start) = (total.div_ceil(slots as u64).clamp(1, MAX_SPLIT_BYTES), 0);
        self.splits_by(|(_, bytes)| {
            start += bytes;
            (start - bytes / 2).saturating_sub(1) / size
        })
    }

    /// For files that cannot be split.
    pub fn split_by_file(&self) -> Vec<Split> {
        self.splits_by(|((file, _), _)| *file as u64)
    }

    fn splits_by(&self, home: impl FnMut(&((usize, usize), u64)) -> u64) -> Vec<Split> {
        let splits = self
            .pieces()
            .chunk_by(home)
            .into_iter()
            .map(|(_, pieces)| Split(pieces.map(|(piece, _)| piece).collect()))
            .collect_vec();
        if splits.is_empty() { vec![Split::default()] } else { splits }
    }

    /// These columns of a split's rows.
    pub fn read(&self, split: &Split, names: &[&str]) -> Result<DataFrame> {
        let column = |name: &&str| {
            let Some((_, ty)) = self.columns.iter().find(|(known, _)| known == name) else {
                refuse!("the files have no column `{name}`")
            };
            let mut values = Series::new_empty((*name).into(), &ty.to_polars());
            for &(file, group) in &split.0 {
                values.append_owned(self.files[file].read(group, name, ty)?)?;
            }
            Ok(values.rechunk().into_column())
        };
        Ok(DataFrame::new_infer_height(names.iter().map(column).try_collect()?)?)
    }
}

impl File {
    fn read(&self, group: usize, name: &str, ty: &Type) -> Result<Series> {
        match self.partition.iter().find(|(partition, _)| partition == name) {
            Some((_, value)) => {
                Ok(series::from_values(std::slice::from_ref(value), ty)?.new_from_index(0, self.body.rows_in(group)))
            }
            None => contain(|| self.body.read(&self.path, group, name, ty))
                .map_err(|cause| Error::reading(&self.path, cause)),
        }
    }
}

/// The folder that the files are under, and the files in order.
fn find(base: &Path, pattern: &str) -> Result<(PathBuf, Vec<PathBuf>)> {
    let path = base.join(pattern);
    let is_glob = |text: &str| text.contains(['*', '?', '[']);
    let mut files = Vec::new();
    let root = if path.exists() || !is_glob(pattern) {
        walk(&path, &mut files)?;
        path.clone()
    } else {
        let anchored = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(pattern);
        let root = base.join(
            Path::new(pattern)
                .components()
                .take_while(|part| !is_glob(&part.as_os_str().to_string_lossy()))
                .collect::<PathBuf>(),
        );
        for found in glob::glob(&anchored.to_string_lossy()).map_err(|cause| Error::reading(&path, cause))? {
            let found = found.map_err(|cause| Error::reading(&path, cause))?;
            if !found.ancestors().take_while(|folder| !root.ends_with(folder)).any(is_hidden) {
                walk(&found, &mut files)?;
            }
        }
        root
    };
    if files.is_empty() {
        return Err(Error::reading(&path, "there are no data files there"));
    }
    Ok((root, files.into_iter().sorted().dedup().collect()))
}

/// Markers and checksums, which Spark passes over too.
fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .map(|name| name.to_string_lossy())
        .is_some_and(|name| name.starts_with('.') || (name.starts_with('_') && !name.contains('=')))
}

fn walk(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let unreadable = |cause| Error::reading(path, cause);
    if !path.metadata().map_err(unreadable)?.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    if path.join("_delta_log").exists() {
        return Err(Error::reading(
            path,
            "a Delta table's folder also holds deleted rows; export a snapshot as plain Parquet",
        ));
    }
    for entry in path.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?.path();
        if !is_hidden(&entry) {
            walk(&entry, files)?;
        }
    }
    Ok(())
}

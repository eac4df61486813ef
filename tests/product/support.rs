//! A folder to work in, and ways to read what the program leaves there.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use polars::prelude::*;
use polars_io::prelude::{ParquetReader, ParquetWriter, SerReader, StatisticsOptions};
use serde_json::Value as Json;

pub struct Folder(tempfile::TempDir);

pub struct Output {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `s.toml`, which gets its `version` here.
    pub fn with_scenario(text: &str) -> Self {
        let folder = Self::new();
        folder.write("s.toml", format!("version = 1\n{text}"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    pub fn read_json(&self, name: &str) -> Json {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The files under a folder, hidden ones too.
    pub fn files(&self, under: &str) -> Vec<String> {
        let all = glob::glob(&format!("{}/**/*", self.path(under).display()))
            .unwrap()
            .flatten()
            .filter(|path| path.is_file());
        all.map(|path| path.strip_prefix(self.0.path()).unwrap().display().to_string()).sorted().collect()
    }

    /// A shell script, with the program on its path.
    pub fn shell(&self, script: &str) -> Output {
        let programs = Path::new(env!("CARGO_BIN_EXE_skewbench")).parent().unwrap().display().to_string();
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(self.0.path()).env("SKEWBENCH_CACHE", self.path(".cache"));
        let done = command.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap())).output().unwrap();
        let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Output { code: done.status.code().unwrap_or(-1), out, err }
    }

    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &str) -> Output {
        let output = self.shell(&format!("skewbench {arguments}"));
        assert_eq!(
            output.code,
            code,
            "skewbench {arguments}\n{}{}",
            output.out.chars().take(4000).join(""),
            output.err
        );
        output
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        self.exits(0, arguments).out
    }

    #[track_caller]
    pub fn json(&self, code: i32, arguments: &str) -> Json {
        serde_json::from_str(&self.exits(code, &format!("{arguments} --json")).out).unwrap()
    }

    /// Exits 2, says `cause`, and leaves no file behind.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let files = || self.files("").into_iter().filter(|path| !path.starts_with(".cache")).collect_vec();
        let before = files();
        has(&self.exits(2, arguments).err, cause);
        assert_eq!(files(), before);
    }

    /// The columns of the CSV files under a folder.
    pub fn table(&self, under: &str) -> Table {
        let mut table = Table::new();
        for file in self.files(under) {
            for row in csv::Reader::from_path(self.path(&file)).unwrap().deserialize::<HashMap<String, String>>() {
                row.unwrap().into_iter().for_each(|(name, value)| table.entry(name).or_default().push(value));
            }
        }
        table
    }

    /// Generates a scenario as CSV under `out`, and reads one table.
    #[track_caller]
    pub fn generated(&self, arguments: &str, table: &str) -> Table {
        self.ok(&format!("generate {arguments} --format csv --out out --force"));
        self.table(&format!("out/{table}"))
    }

    pub fn write_parquet(&self, name: &str, mut frame: DataFrame) {
        self.write(name, "");
        // With polars' page index, Spark would skip the pages that have a NaN.
        ParquetWriter::new(fs::File::create(self.path(name)).unwrap())
            .with_statistics(StatisticsOptions::empty())
            .finish(&mut frame)
            .unwrap();
    }

    /// A Parquet file's rows as SQL would write them, in sorted order.
    pub fn answer(&self, name: &str) -> Vec<String> {
        let frame = ParquetReader::new(fs::File::open(self.path(name)).unwrap()).finish().unwrap();
        let cell = |column: &Column, row| match column.get(row).unwrap() {
            AnyValue::Null => "NULL".into(),
            other => other.extract_str().map_or(other.to_string(), |text| format!("'{text}'")),
        };
        (0..frame.height())
            .map(|row| frame.columns().iter().map(|column| cell(column, row)).join(", "))
            .sorted()
            .collect()
    }
}

pub type Table = HashMap<String, Vec<String>>;

#[track_caller]
pub fn has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no `{wanted}` in:\n{text}");
}

pub fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

#[track_caller]
pub fn named<'a>(items: &'a Json, name: &str) -> &'a Json {
    list(items).iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("nothing is called {name}"))
}

/// The rows of each of a stage's tasks.
pub fn loads(stage: &Json) -> Vec<u64> {
    list(&stage["tasks"]).iter().map(|task| task["rows_in"].as_u64().unwrap()).collect()
}

/// Each value's rows, the heaviest first. An empty field, which is a null, is left out.
pub fn frequencies(values: &[String]) -> Vec<usize> {
    values.iter().filter(|value| !value.is_empty()).counts().into_values().sorted().rev().collect()
}

pub fn count(values: &[String], wanted: &str) -> usize {
    values.iter().filter(|value| *value == wanted).count()
}

/// Seeded choices.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 += 1;
        (xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) % bound as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

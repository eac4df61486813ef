use std::path::PathBuf;

use super::{EngineArguments, Outcome, ScenarioArguments, Session, one_of};
use crate::error::{Result, refuse};
use crate::output::{self, Compression, Format, GenerateOptions, Shard, TableEntry};
use crate::report::terminal;
use crate::{harness, input, words};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    scenario: ScenarioArguments,
    /// The folder to write: DIR/TABLE/part-00000.parquet and on, then DIR/_manifest.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The kind of file
    #[arg(long, default_value = "parquet", value_parser = one_of(&[("parquet", Format::Parquet), ("csv", Format::Csv)]))]
    format: Format,
    /// [default: snappy for Parquet, none for CSV]
    #[arg(long, value_parser = one_of(COMPRESSIONS))]
    compression: Option<Compression>,
    /// Only this table (repeatable)
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,
    /// Only this part of each table, counted from 1. Shards may run anywhere, into one folder
    #[arg(long, value_name = "2/8", conflicts_with = "engine")]
    shard: Option<Shard>,
    /// Replace the files that an earlier manifest lists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    engine: EngineArguments,
    /// For Spark's tasks: partition columns stay in the files
    #[arg(long, hide = true)]
    flat: bool,
}

const COMPRESSIONS: &[(&str, Compression)] = &[
    ("none", Compression::None),
    ("snappy", Compression::Snappy),
    ("gzip", Compression::Gzip),
    ("zstd", Compression::Zstd),
    ("lz4", Compression::Lz4),
];

pub fn main(arguments: Arguments, session: &Session) -> Result<Outcome> {
    let Arguments { scenario, out, format, compression, tables, shard, force, engine, flat } = arguments;
    let options = GenerateOptions { format, compression, tables, shard, force, workers: session.workers };
    let start = std::time::Instant::now();
    let scenario = if flat { scenario.open()?.flat() } else { scenario.open()? };
    let manifest = match (engine.spark()?, out.to_string_lossy()) {
        (Some(spark), out) => harness::generate::on_spark(&scenario, &out, &options, &spark, &session.progress)?,
        (None, out) if input::is_uri(&out) => refuse!("only Spark writes to a URI; add --engine spark"),
        (None, _) => output::generate(&scenario, &out, &options, &session.progress)?,
    };
    let row = |table: &TableEntry| {
        let bytes = table.files.iter().map(|file| file.bytes).sum();
        vec![table.name.clone(), words::count(table.rows), words::count(table.files.len() as u64), words::bytes(bytes)]
    };
    session.print(&manifest, || {
        let table =
            terminal::table(&["table", "rows", "files", "size"], manifest.tables.iter().map(row), 1..4).join("\n");
        format!("{table}\n\nWritten to {} in {}.\n", out.display(), words::seconds(start.elapsed().as_secs_f64()))
    })?;
    Ok(Outcome::Fine)
}

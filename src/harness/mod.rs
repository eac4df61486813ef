//! From a scenario to a record: data, strategies, repeats and checking.

mod cache;
pub mod describe;
mod measure;
mod workload;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;

pub use cache::default_folder as default_cache;
use workload::Workload;

use crate::engine::local::{Local, Source};
use crate::error::Result;
use crate::parallel::Workers;
use crate::plan::print;
use crate::progress::Progress;
use crate::record::{self, Record, ScenarioRecord};
use crate::scenario::{Files, Scenario};
use crate::strategy::{Census, Planned};
use crate::{files, machine};

/// What [`run`] runs, and how.
#[derive(Debug, Clone)]
pub struct RunOptions {
    /// Only these queries. None means all.
    pub queries: Vec<String>,
    /// Strategies and rewrites by name, in place of each query's own.
    pub strategies: Vec<String>,
    /// Timed runs of each strategy, after one to warm up.
    pub runs: NonZeroUsize,
    /// In place of the scenario's.
    pub partitions: Option<usize>,
    /// In place of the scenario's.
    pub slots: Option<usize>,
    /// The longest that one run of one strategy may take.
    pub timeout: Option<Duration>,
    /// A folder for each answer, as `QUERY/STRATEGY.parquet`.
    pub keep: Option<PathBuf>,
    /// Where generated data is kept between runs.
    pub cache: PathBuf,
    /// The threads to use.
    pub workers: Workers,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            queries: Vec::new(),
            strategies: Vec::new(),
            runs: NonZeroUsize::MIN.saturating_add(4),
            partitions: None,
            slots: None,
            timeout: None,
            keep: None,
            cache: default_cache(),
            workers: Workers::default(),
        }
    }
}

/// Runs each query under each strategy, and checks every answer.
pub fn run(scenario: &Scenario, options: &RunOptions, progress: &dyn Progress) -> Result<Record> {
    let started = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
    let workload = Workload::new(scenario, crate::generate::Dataset::new(scenario, options.workers)?, Vec::new(), options)?;
    options.keep.as_deref().map_or(Ok(()), files::check_folder)?;
    let (engine, _in_use) = local_engine(&workload, options, progress)?;
    let queries = workload
        .queries
        .iter()
        .map(|query| measure::query(&workload, query, &engine, options, progress))
        .try_collect()?;
    let Scenario { name, description, text, params, seed, scale, .. } = scenario.clone();
    Ok(Record {
        version: record::VERSION,
        engine: "local".into(),
        started,
        versions: [("skewbench", env!("CARGO_PKG_VERSION")), ("polars", polars::VERSION)]
            .map(|(name, version)| (name.into(), version.into()))
            .into(),
        machine: machine::describe(options.workers),
        scenario: ScenarioRecord { name, description, text, params, seed, scale },
        queries,
    })
}

/// One strategy for one query, as Spark SQL.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Script {
    /// The query's name.
    pub query: String,
    /// The strategy's name.
    pub strategy: String,
    /// What it chose to do, or why it has no SQL.
    pub notes: Vec<String>,
    /// The `SET` statements and the query.
    pub sql: Option<String>,
}

/// Plans each strategy as [`run`] would, and prints it without running it.
pub fn sql(scenario: &Scenario, options: &RunOptions, progress: &dyn Progress) -> Result<Vec<Script>> {
    let workload = Workload::new(scenario, crate::generate::Dataset::new(scenario, options.workers)?, Vec::new(), options)?;
    let (engine, _in_use) = local_engine(&workload, options, progress)?;
    let mut scripts = Vec::new();
    for query in &workload.queries {
        let census = Census::new(&engine, &query.program.plan);
        for candidate in &query.candidates {
            progress.begin(&format!("planning {}", query.name), 0);
            let (notes, sql) = match candidate.plan(&query.program, &workload.setting(&census))? {
                Planned::Skipped(reason) => (vec![format!("skipped: {reason}")], None),
                Planned::Ready { program, notes } => match print::script(&program) {
                    Ok(sql) => (notes, Some(sql)),
                    Err(reason) => ([notes, vec![reason]].concat(), None),
                },
            };
            scripts.push(Script { query: query.name.clone(), strategy: candidate.name().into(), notes, sql });
        }
    }
    Ok(scripts)
}

/// The engine, and what keeps its data in the cache.
fn local_engine(
    workload: &Workload,
    options: &RunOptions,
    progress: &dyn Progress,
) -> Result<(Local, Option<cache::Entry>)> {
    let (used, slots) = (workload.tables_read(), workload.cluster.slots);
    let generated = workload.dataset.tables.iter().filter(|table| used.contains(&table.name)).collect_vec();
    let entry =
        (!generated.is_empty()).then(|| cache::Entry::open(workload, &generated, options, progress)).transpose()?;
    let mut sources = HashMap::new();
    for (name, table) in &workload.dataset.stored {
        sources.insert(name.clone(), Source { splits: table.splits(slots), table: table.clone() });
    }
    for (spec, entry) in generated.iter().cartesian_product(&entry) {
        let table = entry.table(spec)?;
        // Uneven files stand for files that cannot be split.
        let splits =
            if matches!(spec.spec.files, Files::Uneven(_)) { table.split_by_file() } else { table.splits(slots) };
        sources.insert(spec.name.clone(), Source { table: table.into(), splits });
    }
    Ok((Local::new(sources, options.workers), entry))
}

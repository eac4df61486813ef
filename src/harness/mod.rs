//! From a scenario to a record: data, strategies, repeats and checking.

mod bench;
mod cache;
pub mod describe;
pub mod generate;
mod measure;
mod run;
mod size;
mod sweep;
mod workload;
mod yardstick;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use bench::Bench;
pub use run::{run, run_with_base};
pub use sweep::Sweep;

pub use cache::default_folder as default_cache;
use workload::Workload;

use crate::engine::Engine;
use crate::engine::spark::SparkOptions;
use crate::error::Result;
use crate::parallel::Workers;
use crate::plan::print;
use crate::progress::Progress;
use crate::scenario::Scenario;
use crate::strategy::{Census, Planned, Setting};

/// What [`run()`] runs, and how.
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
    /// A setting to vary.
    pub sweep: Option<Sweep>,
    /// Runs on Spark, not on this machine's polars.
    pub spark: Option<SparkOptions>,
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
            sweep: None,
            spark: None,
            cache: default_cache(),
            workers: Workers::default(),
        }
    }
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

/// Plans each strategy as [`run()`] would, and prints it without running it.
pub fn sql(scenario: &Scenario, options: &RunOptions, progress: &dyn Progress) -> Result<Vec<Script>> {
    let mut bench = Bench::new(options, progress);
    let workload = bench.workload(scenario, options)?;
    bench.with(&workload, |engine| scripts(&workload, engine, progress))
}

fn scripts(workload: &Workload, engine: &dyn Engine, progress: &dyn Progress) -> Result<Vec<Script>> {
    let mut scripts = Vec::new();
    for query in &workload.queries {
        let census = Census::new(engine, &query.program.plan);
        for candidate in &query.candidates {
            progress.begin(&format!("planning {}", query.name), 0);
            let (notes, sql) =
                match candidate.plan(&query.program, &Setting { on_spark: true, ..workload.setting(&census) })? {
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

/// A name that is one file's, whatever is in it.
fn file_name(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F")
}

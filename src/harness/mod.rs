//! From a scenario to a record: data, strategies, repeats and checking.

mod bench;
mod cache;
pub mod describe;
pub mod generate;
mod measure;
mod size;
mod sweep;
mod workload;
mod yardstick;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use bench::Bench;
use itertools::{Itertools, izip};
use measure::Side;
use sweep::Point;
pub use sweep::Sweep;

pub use cache::default_folder as default_cache;
use workload::Workload;

use crate::engine::Engine;
use crate::engine::spark::SparkOptions;
use crate::error::{Result, refuse};
use crate::parallel::Workers;
use crate::plan::print;
use crate::progress::Progress;
use crate::record::{self, QueryRecord, Record, ScenarioRecord};
use crate::scenario::Scenario;
use crate::strategy::{Census, Planned, Setting};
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

/// Runs each query under each strategy, and checks every answer.
pub fn run(scenario: &Scenario, options: &RunOptions, progress: &dyn Progress) -> Result<Record> {
    Ok(run_in_turns(&[(scenario, options)], progress)?.remove(0))
}

/// Runs a scenario and an earlier version of it in turns, so that both meet the same noise. Their records are in
/// that order.
pub fn run_with_base(
    scenario: &Scenario,
    base: &Scenario,
    options: &RunOptions,
    progress: &dyn Progress,
) -> Result<[Record; 2]> {
    if options.spark.is_some() {
        refuse!("a base runs only on the local engine; on Spark, run the two scenarios one after the other");
    }
    let mut records =
        run_in_turns(&[(scenario, options), (base, &RunOptions { keep: None, ..options.clone() })], progress)?;
    Ok([records.remove(0), records.remove(0)])
}

fn run_in_turns(scenarios: &[(&Scenario, &RunOptions)], progress: &dyn Progress) -> Result<Vec<Record>> {
    let started = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
    scenarios.iter().filter_map(|(_, options)| options.keep.as_deref()).try_for_each(files::check_folder)?;
    let sweeps: Vec<_> = scenarios.iter().map(|(scenario, options)| sweep::points(scenario, options)).try_collect()?;
    let mut benches = scenarios.iter().map(|(_, options)| Bench::new(options, progress)).collect_vec();
    // Every point is checked before the first is run.
    let mut points = sweeps[0].iter().map(|point| (&point.param, Vec::new())).collect_vec();
    for (bench, sweep) in benches.iter_mut().zip(&sweeps) {
        for ((_, sides), Point { scenario, options, varied, .. }) in points.iter_mut().zip(sweep) {
            let mut workload = bench.workload(scenario, options)?;
            varied.iter().try_for_each(|varied| workload.vary(varied))?;
            sides.push((workload, options));
        }
    }
    let mut queries = vec![Vec::new(); scenarios.len()];
    for (param, workloads) in &points {
        with_sides(&mut benches, workloads, &[], &mut |sides| {
            for name in sides.iter().flat_map(|side| &side.workload.queries).map(|query| &query.name).unique() {
                for (own, measured) in queries.iter_mut().zip(measure::query(name, sides, progress)?) {
                    own.extend(measured.map(|query| QueryRecord { params: param.iter().cloned().collect(), ..query }));
                }
            }
            Ok(())
        })?;
    }
    let mut records = Vec::new();
    for (&(scenario, options), mut bench, mut queries) in izip!(scenarios, benches, queries) {
        queries.sort_by_key(|query| scenario.queries.iter().position(|known| known.name == query.name));
        let Scenario { name, description, text, params, seed, scale, .. } = scenario.clone();
        records.push(Record {
            version: record::VERSION,
            engine: if options.spark.is_some() { "spark" } else { "local" }.into(),
            started: started.clone(),
            versions: [("skewbench".into(), env!("CARGO_PKG_VERSION").into()), bench.version()?].into(),
            machine: machine::describe(options.workers),
            scenario: ScenarioRecord { name, description, text, params, seed, scale },
            queries,
        });
    }
    Ok(records)
}

/// Does `work` with the data of every workload in place, beside the sides that are `ready`.
fn with_sides(
    benches: &mut [Bench],
    workloads: &[(Workload, &RunOptions)],
    ready: &[Side],
    work: &mut dyn FnMut(&[Side]) -> Result<()>,
) -> Result<()> {
    let ([bench, benches @ ..], [(workload, options), workloads @ ..]) = (benches, workloads) else {
        return work(ready);
    };
    bench.with(workload, |engine| {
        with_sides(benches, workloads, &[ready, &[Side { workload, engine, options }]].concat(), work)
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

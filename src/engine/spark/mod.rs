//! The Spark engine: the same plans, printed as SQL. Tasks come from Spark's event log.

mod check;
mod session;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;
pub use session::{Session, SparkOptions};

use super::{Engine, Probe, Reference, RunOptions, Sample, Summary};
use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::input::CsvOptions;
use crate::input::events::Follower;
use crate::plan::bind::{self, TableSchema};
use crate::plan::{Field, Operator, Phase, Plan, Program, optimize, print};
use crate::scenario::Cluster;
use check::Expected;

type Settings = HashMap<&'static str, String>;
type Rows = Vec<Vec<serde_json::Value>>;

pub struct Spark {
    pub session: Session,
    events: RefCell<Follower>,
    /// For each table: its view, and whether each of its files is one split.
    tables: HashMap<String, (String, bool)>,
    /// Each point of a sweep may have its own.
    pub cluster: Cluster,
    expected: RefCell<Option<Expected>>,
}

/// A query, and the settings that it runs under.
struct Statement {
    sql: String,
    settings: Settings,
}

impl Spark {
    pub fn start(options: &SparkOptions) -> Result<Self> {
        let session = Session::start(options)?;
        let events = Follower::new(&session.event_log()?)?.into();
        Ok(Self { session, events, tables: HashMap::new(), cluster: Cluster::default(), expected: RefCell::default() })
    }

    pub fn version(&self) -> Result<String> {
        self.session.ask("version", json!({}))
    }

    fn add(
        &mut self,
        name: &str,
        path: &[String],
        kind: &str,
        options: HashMap<&str, String>,
        by_file: bool,
    ) -> Result<Vec<(String, String)>> {
        let view = format!("skewbench_{:016x}", xxhash_rust::xxh3::xxh3_64(name.as_bytes()));
        let columns =
            self.session.ask("table", json!({ "name": view, "path": path, "kind": kind, "options": options }));
        self.tables.insert(name.to_owned(), (view, by_file));
        columns.map_err(|error| error.within(format!("table `{name}`")))
    }

    /// Parquet on this machine, whose columns are known: these `files` under `root`, or with none listed all of it.
    pub fn add_local(
        &mut self,
        name: &str,
        root: &Path,
        files: &[&Path],
        columns: &[(String, Type)],
        by_file: bool,
    ) -> Result<()> {
        let readable = columns.iter().filter(|(_, ty)| !matches!(ty, Type::Other(_))).cloned().collect_vec();
        let absolute = |path: &Path| {
            std::path::absolute(path)
                .map(|path| format!("file://{}", path.display()))
                .map_err(|cause| Error::reading(path, cause))
        };
        // Spark would take some characters in a path for a glob.
        let escape = |letter: char| if "{}[]*?\\".contains(letter) { format!("\\{letter}") } else { letter.into() };
        let literal = |path: &&Path| absolute(path).map(|uri| uri.chars().map(escape).join(""));
        let paths: Vec<_> =
            if files.is_empty() { std::slice::from_ref(&root) } else { files }.iter().map(literal).try_collect()?;
        let base = root.is_dir().then(|| absolute(root)).transpose()?.map(|base| ("basePath", base));
        self.add(
            name,
            &paths,
            "parquet",
            base.into_iter().chain([("schema", print::columns(&readable))]).collect(),
            by_file,
        )
        .map(drop)
    }

    /// A table that only Spark can see. It is CSV if its name or its options say so.
    pub fn add_remote(&mut self, name: &str, uri: &str, csv: &CsvOptions) -> Result<TableSchema> {
        let stated = [
            ("sep", csv.delimiter.map(|byte| char::from(byte).into())),
            ("nullValue", csv.null_values.iter().flatten().next().cloned()),
            ("encoding", csv.encoding.map(|encoding| encoding.name().into())),
            ("header", csv.no_header.then(|| "false".into())),
        ];
        let stated = stated.into_iter().filter_map(|(key, value)| Some((key, value?))).collect_vec();
        let usual = [
            ("header", "true"),
            ("inferSchema", "true"),
            ("escape", "\""),
            ("multiLine", "true"),
            ("mode", "FAILFAST"),
        ];
        let columns = match stated.is_empty() && !uri.contains(".csv") {
            true => self.add(name, &[uri.into()], "parquet", HashMap::new(), false)?,
            false => self.add(
                name,
                &[uri.into()],
                "csv",
                usual.map(|(key, value)| (key, value.to_owned())).into_iter().chain(stated).collect(),
                false,
            )?,
        };
        let rows = self.collect(&format!("SELECT count(*) FROM {}", self.tables[name].0), &Settings::new(), None)?;
        let columns = columns.into_iter().map(|(name, ty)| (name, bind::type_named(&ty))).collect();
        Ok(TableSchema { name: name.to_owned(), rows: rows[0][0].as_u64().unwrap_or(0), columns })
    }

    fn statement(&self, program: &Program) -> Result<Statement> {
        let plan = program.plan.clone().map(|mut node| {
            if let Operator::Scan(scan) = &mut node.operator {
                scan.written = vec![self.tables[&scan.table].0.clone()];
            }
            node
        });
        // The splits that the local engine cuts: one for each slot, or one for each file.
        let by_file = plan.scans().max_by_key(|scan| scan.rows).is_some_and(|scan| self.tables[&scan.table].1);
        let whole_file = (1u64 << 40).to_string();
        let splits = match by_file {
            true => [
                ("spark.sql.files.maxPartitionBytes", whole_file.clone()),
                ("spark.sql.files.openCostInBytes", whole_file),
            ],
            false => [
                ("spark.sql.files.minPartitionNum", self.cluster.slots.to_string()),
                ("spark.sql.files.openCostInBytes", "4096".into()),
            ],
        };
        let program = Program { plan, ..program.clone() };
        Ok(Statement {
            sql: print::query(&program).map_err(Error::Failed)?,
            settings: print::settings(&program).into_iter().chain(splits).collect(),
        })
    }

    /// The plan with Spark left to run it as it likes, but for what would change its answer.
    fn unforced(&self, plan: &Plan) -> Result<Statement> {
        let plan = plan.clone().map(|mut node| {
            match &mut node.operator {
                Operator::Aggregate(aggregate) => aggregate.phase = Phase::Combined,
                // Spark implies these from their join, and a join's input is counted without it.
                Operator::Filter { implied, .. } => *implied = false,
                _ => {}
            }
            node
        });
        let mut statement = self.statement(&Program::new(plan, self.cluster.partitions))?;
        statement.settings.retain(|key, _| key.ends_with("excludedRules"));
        Ok(statement)
    }

    /// Names a query, whose columns are then `c0`, `c1` and on. Gives their types.
    fn view(&self, name: &str, Statement { sql, settings }: &Statement) -> Result<Vec<Type>> {
        let columns: Vec<(String, String)> =
            self.session.ask("view", json!({ "name": name, "sql": sql, "settings": settings }))?;
        Ok(columns.iter().map(|(_, ty)| bind::type_named(ty)).collect())
    }

    fn collect(&self, sql: &str, settings: &Settings, timeout: Option<Duration>) -> Result<Rows> {
        self.within("collect", json!({ "sql": sql, "settings": settings }), timeout)
    }

    fn within<T: serde::de::DeserializeOwned>(
        &self,
        method: &str,
        mut arguments: serde_json::Value,
        timeout: Option<Duration>,
    ) -> Result<T> {
        arguments["timeout"] = timeout.map(|timeout| timeout.as_secs_f64()).into();
        let (start, reply) = (Instant::now(), self.session.ask(method, arguments));
        crate::parallel::check_interrupt()?;
        timeout.filter(|timeout| start.elapsed() > *timeout).map_or(reply, |timeout| Err(super::timed_out(timeout)))
    }
}

/// A value that Spark cast to a string. An array stays that text.
fn value(text: &serde_json::Value, ty: &Type) -> Value {
    text.as_str().map_or(Value::Null, |text| Value::parse(text, ty).unwrap_or_else(|| Value::String(text.into())))
}

impl Probe for Spark {
    fn summarize(&self, groups: &Plan, by: &Field, top: usize, summed: &[Field]) -> Result<Summary> {
        let (statement, fields) = (self.unforced(groups)?, groups.fields());
        self.view("groups", &statement)?;
        let column = |field: &Field| format!("c{}", fields.iter().position(|known| known == field).unwrap_or(0));
        let sums = summed.iter().map(|field| format!(", sum(double({}))", column(field))).join("");
        let totals = self.collect(&format!("SELECT count(*){sums} FROM groups"), &statement.settings, None)?.concat();
        let order = super::greatest_first(groups, by);
        let order = order.iter().map(|key| column(&key.field) + if key.descending { " DESC" } else { "" }).join(", ");
        let texts = fields.iter().map(|field| format!("string({}) AS text_{0}", column(field))).join(", ");
        let rows = self.collect(
            &format!("SELECT {texts} FROM groups ORDER BY {order} LIMIT {top}"),
            &statement.settings,
            None,
        )?;
        Ok(Summary {
            groups: totals[0].as_u64().unwrap_or(0),
            top: rows
                .iter()
                .map(|row| row.iter().zip(&fields).map(|(text, field)| value(text, &field.ty)).collect())
                .collect(),
            totals: totals[1..].iter().map(|total| total.as_f64().unwrap_or(0.0)).collect(),
        })
    }
}

impl Engine for Spark {
    fn memory(&self) -> Option<u64> {
        None
    }

    fn take_reference(&self, query: &Program) -> Result<Reference> {
        let other = optimize::may_vary(&query.plan).then(|| self.unforced(&optimize::reverse_ties(query.plan.clone())));
        let expected = Expected::new(self, &query.plan, &self.unforced(&query.plan)?, other.transpose()?.as_ref())?;
        let reference = expected.answer.reference();
        self.expected.replace(Some(expected));
        Ok(reference)
    }

    fn run(&self, program: &Program, options: RunOptions) -> Result<Sample> {
        let statement = self.statement(program)?;
        let write = |sql: &str, to, timeout| {
            self.within::<f64>("write", json!({ "sql": sql, "settings": statement.settings, "to": to }), timeout)
        };
        self.events.borrow_mut().take()?;
        let wall_seconds = write(&statement.sql, json!({ "format": "noop", "mode": "overwrite" }), options.timeout)?;
        let logged = self.events.borrow_mut().take()?;
        let mut sample = Sample {
            wall_seconds,
            waiting: None,
            stages: logged.stages.into_values().map(|stage| stage.measured()).collect(),
            notes: Vec::new(),
            mismatch: None,
        };
        if program.adaptive.is_some() || program.spark_defaults {
            sample.notes.push(format!(
                "Spark's adaptive skew handling {}",
                if logged.split_skew { "fired" } else { "did not fire" }
            ));
        }
        if !options.is_timed {
            let expected = self.expected.borrow();
            let expected = expected.as_ref().ok_or_else(super::no_reference)?;
            sample.mismatch = expected.compare(self, &statement, options.is_rewrite, program.spark_defaults)?;
        }
        if let Some(path) = options.keep {
            let path = std::path::absolute(path).map_err(|cause| Error::writing(path, cause))?;
            let names = print::distinct_names(&program.plan.fields());
            let items =
                names.iter().enumerate().map(|(index, name)| format!("c{index} AS {}", print::name(name))).join(", ");
            write(
                &format!("SELECT {items} FROM actual"),
                json!({ "path": format!("file://{}", path.display()), "format": "parquet", "mode": "overwrite" }),
                None,
            )?;
        }
        Ok(sample)
    }
}

//! Spark's event logs, read a line at a time.

mod codec;
mod plan;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::error::{Error, Result};
use crate::record::{Stage, Task};
use plan::Metric;

const MAX_LINE_BYTES: u64 = 256 << 20;
/// The events that are read, by the ends of their names.
const WANTED: [&str; 9] = [
    "LogStart",
    "ApplicationStart",
    "ApplicationEnd",
    "JobStart",
    "StageSubmitted",
    "TaskStart",
    "TaskEnd",
    "SQLExecutionStart",
    "SQLAdaptiveExecutionUpdate",
];

#[derive(Debug, Default)]
pub struct Application {
    pub name: String,
    pub spark_version: String,
    pub has_ended: bool,
    /// Whether adaptive execution split a skewed partition.
    pub split_skew: bool,
    pub stages: BTreeMap<u64, LoggedStage>,
    /// Of the first and the latest event, in milliseconds.
    pub span: Option<(u64, u64)>,
    metrics: HashMap<u64, Metric>,
    /// The job that each announced stage is part of.
    jobs: HashMap<u64, String>,
    events: u64,
}

#[derive(Debug, Default)]
pub struct LoggedStage {
    /// The SQL execution that it is part of, or else its job.
    pub job: String,
    /// Where in the user's code it comes from.
    pub call_site: String,
    /// What it does, inputs first.
    pub operators: BTreeMap<usize, String>,
    /// The columns that its shuffle was partitioned by.
    pub keys: Vec<String>,
    pub span: Option<(u64, u64)>,
    pub reads_shuffle: bool,
    pub shuffle_bytes: u64,
    pub gc_seconds: f64,
    pub spilled_bytes: u64,
    /// Each failed attempt's task, and its reason.
    pub failures: Vec<(usize, String)>,
    /// Each partition's successful attempt, or else its longest.
    tasks: BTreeMap<usize, (bool, Task)>,
    /// The attempts that have not ended, by their ids: the partition, and when it began.
    pub running: HashMap<u64, (usize, u64)>,
}

fn widen(span: &mut Option<(u64, u64)>, time: u64) {
    if time > 0 {
        *span = Some(span.map_or((time, time), |(start, end)| (start.min(time), end.max(time))));
    }
}

fn number(json: &Json) -> u64 {
    /// Far above any real count, and low enough for sums not to overflow.
    const MOST: u64 = 1 << 56;
    json.as_u64().or_else(|| json.as_str()?.parse().ok()).unwrap_or(0).min(MOST)
}

fn text(json: &Json) -> String {
    json.as_str().unwrap_or_default().to_owned()
}

impl LoggedStage {
    pub fn measured(&self) -> Stage {
        let name = if self.operators.is_empty() {
            self.call_site.clone()
        } else {
            self.operators.values().dedup().join(" → ")
        };
        let tasks = self.tasks.values().map(|(_, task)| task.clone()).collect();
        Stage { name, reads_shuffle: self.reads_shuffle, shuffle_bytes: self.shuffle_bytes, tasks }
    }

    fn end_task(&mut self, index: usize, event: &Json, known: &HashMap<u64, Metric>) {
        let (info, metrics, reason) = (&event["Task Info"], &event["Task Metrics"], &event["Task End Reason"]);
        let (input, read, written) =
            (&metrics["Input Metrics"], &metrics["Shuffle Read Metrics"], &metrics["Shuffle Write Metrics"]);
        let elapsed = number(&info["Finish Time"]).saturating_sub(number(&info["Launch Time"]));
        let mut task = Task {
            index,
            rows_in: number(&input["Records Read"]) + number(&read["Total Records Read"]),
            bytes_in: number(&input["Bytes Read"])
                + number(&read["Local Bytes Read"])
                + number(&read["Remote Bytes Read"]),
            rows_out: number(&written["Shuffle Records Written"])
                + number(&metrics["Output Metrics"]["Records Written"]),
            rows_joined: 0,
            seconds: metrics["Executor Run Time"].as_u64().unwrap_or(elapsed) as f64 / 1e3,
        };
        let mut last_output = None;
        for update in info["Accumulables"].as_array().into_iter().flatten() {
            let Some(metric) = known.get(&number(&update["ID"])) else { continue };
            self.operators.extend(metric.operator.clone());
            if self.keys.is_empty() {
                self.keys.clone_from(&metric.keys);
            }
            let rows = metric
                .operator
                .as_ref()
                .filter(|_| metric.counts_output)
                .map(|(order, _)| (*order, number(&update["Update"])));
            last_output = last_output.max(rows);
            task.rows_joined = task.rows_joined.max(rows.filter(|_| metric.is_join).map_or(0, |(_, rows)| rows));
        }
        if task.rows_out == 0 {
            task.rows_out = last_output.map_or(0, |(_, rows)| rows);
        }
        self.reads_shuffle |= number(&read["Total Records Read"]) > 0;
        self.gc_seconds += number(&metrics["JVM GC Time"]) as f64 / 1e3;
        self.spilled_bytes = self.spilled_bytes.saturating_add(number(&metrics["Disk Bytes Spilled"]));

        let succeeded = reason["Reason"] == "Success";
        if succeeded {
            self.shuffle_bytes = self.shuffle_bytes.saturating_add(number(&written["Shuffle Bytes Written"]));
        } else if reason["Reason"] != "TaskKilled" {
            let parts = ["Class Name", "Description", "Loss Reason"].map(|key| text(&reason[key]));
            let said = parts.iter().filter_map(|part| part.lines().next()).join(": ");
            self.failures.push((
                index,
                if said.is_empty() { text(&reason["Reason"]) } else { said.chars().take(200).collect() },
            ));
        }
        if self.tasks.get(&index).is_none_or(|(done, earlier)| !done && (succeeded || earlier.seconds < task.seconds)) {
            self.tasks.insert(index, (succeeded, task));
        }
    }
}

impl Application {
    /// Reads a log file, or the folder of a rolling log.
    pub fn open(path: &Path) -> Result<Self> {
        let (mut application, parts) = (Self::default(), parts(path)?);
        let in_progress = |path: &Path| path.extension().is_some_and(|ending| ending == "inprogress");
        let is_unfinished =
            in_progress(path) || crate::files::under(path).unwrap_or_default().iter().any(|file| in_progress(file));
        for (index, part) in parts.iter().enumerate() {
            let read = codec::open(part).and_then(|mut lines| application.read(&mut lines));
            crate::parallel::check_interrupt()?;
            // The last block of a log that was never closed is cut short.
            let may_be_cut = |cause: &io::Error| {
                index + 1 == parts.len() && (is_unfinished || cause.kind() == io::ErrorKind::UnexpectedEof)
            };
            read.or_else(|cause| {
                if may_be_cut(&cause) && application.events > 0 { Ok(()) } else { Err(Error::reading(part, cause)) }
            })?;
        }
        if application.events == 0 {
            return Err(Error::reading(path, "it is not a Spark event log, or has no events yet"));
        }
        Ok(application)
    }

    fn read(&mut self, lines: &mut impl BufRead) -> io::Result<()> {
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            if lines.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0
                || crate::parallel::check_interrupt().is_err()
            {
                break;
            }
            match self.add(&line) {
                Err(_) if !line.ends_with(b"\n") && (line.len() as u64) < MAX_LINE_BYTES => break,
                added => {
                    added.map_err(|cause| io::Error::other(format!("line {number} is not a Spark event ({cause})")))?
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        // Spark writes the name first, which spares parsing most of a log.
        let name = line.strip_prefix(b"{\"Event\":\"").and_then(|rest| rest.split(|byte| *byte == b'"').next());
        if line.is_empty() || name.is_some_and(|name| !WANTED.iter().any(|wanted| name.ends_with(wanted.as_bytes()))) {
            return Ok(());
        }
        let mut parser = serde_json::Deserializer::from_slice(line);
        if plan::is_shallow_enough(line) {
            parser.disable_recursion_limit();
        }
        let event = Json::deserialize(&mut parser)?;
        let Some(name) = event["Event"].as_str() else { return Err(serde::de::Error::missing_field("Event")) };
        self.events += 1;
        match WANTED.into_iter().find(|wanted| name.ends_with(wanted)).unwrap_or_default() {
            "LogStart" => self.spark_version = text(&event["Spark Version"]),
            "ApplicationStart" => self.name = text(&event["App Name"]),
            "ApplicationEnd" => self.has_ended = true,
            "JobStart" => {
                let job = match event["Properties"]["spark.sql.execution.id"].as_str() {
                    Some(execution) => format!("query {execution}"),
                    None => format!("job {}", event["Job ID"]),
                };
                self.jobs.extend(
                    event["Stage IDs"].as_array().into_iter().flatten().map(|stage| (number(stage), job.clone())),
                );
            }
            "StageSubmitted" => {
                let (info, id) = (&event["Stage Info"], number(&event["Stage Info"]["Stage ID"]));
                let stage = self.stages.entry(id).or_default();
                (stage.call_site, stage.job) =
                    (text(&info["Stage Name"]), self.jobs.get(&id).cloned().unwrap_or_default());
                widen(&mut stage.span, number(&info["Submission Time"]));
            }
            kind @ ("TaskStart" | "TaskEnd") => {
                let (info, stage) = (&event["Task Info"], self.stages.entry(number(&event["Stage ID"])).or_default());
                let index = info["Partition ID"].as_u64().unwrap_or(number(&info["Index"])) as usize;
                for time in [number(&info["Launch Time"]), number(&info["Finish Time"])] {
                    widen(&mut stage.span, time);
                    widen(&mut self.span, time);
                }
                if kind == "TaskStart" {
                    stage.running.insert(number(&info["Task ID"]), (index, number(&info["Launch Time"])));
                } else {
                    stage.running.remove(&number(&info["Task ID"]));
                    stage.end_task(index, &event, &self.metrics);
                }
            }
            "SQLExecutionStart" | "SQLAdaptiveExecutionUpdate" => {
                self.split_skew |= plan::splits_skew(&event["sparkPlanInfo"]);
                plan::add_metrics(&event["sparkPlanInfo"], &mut self.metrics);
            }
            _ => {}
        }
        widen(&mut self.span, number(&event["Timestamp"]));
        Ok(())
    }
}

/// A rolling log's files in order, from its last compacted one. A folder of just one log stands for it.
fn parts(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let entries = path.read_dir().map_err(|cause| Error::reading(path, cause))?.flatten().map(|entry| entry.path());
    let entries = entries.filter(|entry| !name(entry).starts_with('.')).sorted().collect_vec();
    let numbered = |entry: &PathBuf| {
        Some((name(entry).strip_prefix("events_")?.split('_').next()?.parse::<u64>().ok()?, entry.clone()))
    };
    let rolled = entries.iter().filter_map(numbered).sorted().map(|(_, entry)| entry).collect_vec();
    match &entries[..] {
        _ if !rolled.is_empty() => {
            Ok(rolled[rolled.iter().rposition(|part| name(part).ends_with(".compact")).unwrap_or(0)..].to_vec())
        }
        [only] => parts(only),
        [] => Err(Error::reading(path, "the folder is empty")),
        [first, ..] => Err(Error::reading(
            path,
            format!("it holds {} logs or other files; name one, such as {}", entries.len(), first.display()),
        )),
    }
}

/// The log of a running application.
pub struct Follower {
    lines: BufReader<File>,
    line: Vec<u8>,
}

impl Follower {
    pub fn new(path: &Path) -> Result<Self> {
        Ok(Self {
            lines: BufReader::new(File::open(path).map_err(|cause| Error::reading(path, cause))?),
            line: Vec::new(),
        })
    }

    /// What has happened since the last call.
    pub fn take(&mut self) -> Result<Application> {
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::Failed(format!("cannot read Spark's event log: {cause}"));
        let mut application = Application::default();
        while self.lines.read_until(b'\n', &mut self.line).map_err(|cause| unreadable(&cause))? > 0
            && self.line.ends_with(b"\n")
        {
            application.add(&std::mem::take(&mut self.line)).map_err(|cause| unreadable(&cause))?;
        }
        Ok(application)
    }
}

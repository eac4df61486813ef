//! Why a job is slow. A long task alone proves nothing: its rows and bytes say what kind of slow it is.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::model;
use crate::keys::junk::is_junk;
use crate::record::{KeyRecord, QueryRecord, Stage, Task, TopKey};
use crate::words;

/// A task is far from the median at this many times it, and severely so at the next.
const UNEVEN: f64 = 10.0;
const SEVERE: f64 = 100.0;
/// Splits are cut to one size, so less is already odd.
const UNEVEN_SPLIT: f64 = 3.0;
/// A straggler takes this many times the median task, and adds this part to the whole job.
const STRAGGLES: f64 = 2.0;
const MATERIAL: f64 = 0.15;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    HotKey,
    NullOrJunkKey,
    CollidingKeys,
    FewKeys,
    WideRows,
    JoinExplosion,
    OutOfMemory,
    UnevenFiles,
    MildSkew,
    Unfinished,
    NotSkew,
}

impl Cause {
    pub fn label(self) -> &'static str {
        match self {
            Self::HotKey => "hot key",
            Self::NullOrJunkKey => "null or junk key",
            Self::CollidingKeys => "colliding keys",
            Self::FewKeys => "few keys",
            Self::WideRows => "wide rows",
            Self::JoinExplosion => "join explosion",
            Self::OutOfMemory => "out of memory",
            Self::UnevenFiles => "uneven files",
            Self::MildSkew => "mild skew",
            Self::Unfinished => "unfinished straggler",
            Self::NotSkew => "not skew",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub cause: Cause,
    pub stage: String,
    pub evidence: String,
}

/// The findings for a query's baseline, the stage with the largest share of its time first.
pub fn diagnose(query: &QueryRecord) -> Vec<Finding> {
    let Some(baseline) = query.baseline() else { return Vec::new() };
    // The keys were counted in the plain query, and a remedy sends them to other tasks.
    let keys = (baseline.name == crate::strategy::NAIVE).then_some(&query.keys[..]);
    let slots = query.cluster.slots;
    let job_seconds = model::cluster_seconds(&baseline.stages, slots);
    let stages = baseline
        .stages
        .iter()
        .sorted_by(|left, right| model::stage_seconds(right, slots).total_cmp(&model::stage_seconds(left, slots)));
    let findings = stages.flat_map(|stage| {
        // A task here can take under a millisecond, where a stall that is nobody's fault looks like a straggler.
        let straggler = straggler(stage, job_seconds, keys).filter(|finding| finding.cause != Cause::NotSkew);
        straggler.into_iter().chain(out_of_memory(stage, query))
    });
    findings.collect()
}

pub fn out_of_memory(stage: &Stage, query: &QueryRecord) -> Option<Finding> {
    let (limit, task) = (query.cluster.task_memory?, stage.tasks.iter().max_by_key(|task| task.bytes_in)?);
    let bytes = (task.bytes_in as f64 * query.size_factor) as u64;
    let evidence = format!(
        "task {} takes in {} at scale 1, and task_memory is {}",
        task.index,
        words::bytes(bytes),
        words::bytes(limit)
    );
    (bytes > limit).then(|| Finding { cause: Cause::OutOfMemory, stage: stage.name.clone(), evidence })
}

/// Judges a stage's slowest task, if it materially lengthens the job. `keys` is absent where the data is not at hand.
pub fn straggler(stage: &Stage, job_seconds: f64, keys: Option<&[KeyRecord]>) -> Option<Finding> {
    /// The very slowest may only have been the first on a cold executor.
    const MOST_JUDGED: usize = 5;
    let slowest = stage.tasks.iter().k_largest_by(MOST_JUDGED, |left, right| left.seconds.total_cmp(&right.seconds));
    slowest
        .filter_map(|task| judge(task, stage, job_seconds, keys))
        .find_or_first(|finding| finding.cause != Cause::NotSkew)
}

fn judge(task: &Task, stage: &Stage, job_seconds: f64, keys: Option<&[KeyRecord]>) -> Option<Finding> {
    // Among a few tasks, its own figures would move the median.
    let others = |measure: &dyn Fn(&Task) -> f64| {
        let others = stage.tasks.iter().filter(|other| other.rows_in > 0 && other.index != task.index);
        super::median(others.map(measure)).unwrap_or(measure(task))
    };
    let busy = stage.tasks.iter().filter(|task| task.rows_in > 0).count();
    let finding = |cause, evidence| Some(Finding { cause, stage: stage.name.clone(), evidence });
    let key =
        keys.into_iter().flatten().filter(|_| stage.reads_shuffle).find_map(|keys| Some((keys, dominant(keys, task)?)));
    let usual = others(&|task| task.seconds);
    if task.seconds < STRAGGLES * usual || task.seconds - usual < MATERIAL * job_seconds {
        // With so few busy tasks, none stands out from the others.
        let starved = stage.reads_shuffle
            && busy > 0
            && busy as f64 * UNEVEN <= stage.tasks.len() as f64
            && task.seconds >= 2.0 * MATERIAL * job_seconds;
        return finding(Cause::FewKeys, format!("only {busy} of {} tasks have rows", stage.tasks.len()))
            .filter(|_| starved);
    }

    let ratio = |measure: fn(&Task) -> u64| measure(task) as f64 / others(&|task| measure(task) as f64).max(1.0);
    let output = |task: &Task| task.rows_out.max(task.rows_joined);
    let (rows, bytes, made) = (ratio(|task| task.rows_in), ratio(|task| task.bytes_in), ratio(output));
    let read =
        format!("task {} read {}, {} the median", task.index, words::counted(task.rows_in, "row"), words::times(rows));
    let severe = if rows >= SEVERE { " (severe)" } else { "" };
    let named = |(keys, top): (&KeyRecord, &TopKey)| {
        format!("; {} is {} of them", words::key(&keys.columns, &top.value), words::share(top.rows, task.rows_in))
    };
    match key {
        _ if made >= UNEVEN * rows.max(1.0) && output(task) > task.rows_in => finding(
            Cause::JoinExplosion,
            format!(
                "{read}, and made {}, {} the median{}",
                words::count(output(task)),
                words::times(made),
                key.map(named).unwrap_or_default()
            ),
        ),
        _ if !stage.reads_shuffle && rows.max(bytes) >= UNEVEN_SPLIT => finding(
            Cause::UnevenFiles,
            format!(
                "task {} read {} from files, {} the median",
                task.index,
                words::bytes(task.bytes_in),
                words::times(bytes)
            ),
        ),
        _ if bytes >= UNEVEN && rows < UNEVEN => finding(
            Cause::WideRows,
            format!("{read}, but {}, {} the median", words::bytes(task.bytes_in), words::times(bytes)),
        ),
        Some(key) if rows >= UNEVEN => finding(
            if key.1.value.iter().any(is_junk) { Cause::NullOrJunkKey } else { Cause::HotKey },
            format!("{read}{severe}{}", named(key)),
        ),
        None if rows >= UNEVEN && keys.is_some() => {
            finding(Cause::CollidingKeys, format!("{read}{severe}, and no one key is most of them"))
        }
        None if rows >= UNEVEN => {
            finding(Cause::HotKey, format!("{read}{severe}; one key, a null or several that collide"))
        }
        _ if rows.max(bytes) >= STRAGGLES => {
            finding(Cause::MildSkew, format!("{read}{}", key.map(named).unwrap_or_default()))
        }
        _ => finding(
            Cause::NotSkew,
            format!(
                "task {} took {}, {} the median, on an ordinary amount of data",
                task.index,
                words::seconds(task.seconds),
                words::times(task.seconds / usual)
            ),
        ),
    }
}

/// The key that is most of what the task read.
fn dominant<'a>(keys: &'a KeyRecord, task: &Task) -> Option<&'a TopKey> {
    keys.top
        .iter()
        .find(|top| top.partition as usize == task.index && top.rows > task.rows_in / 2 && top.rows <= task.rows_in)
}

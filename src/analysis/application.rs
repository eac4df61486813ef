//! What went wrong in a Spark application, from its event log.

use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::diagnosis::{self, Cause, Finding};
use crate::input::events::{Application, LoggedStage};
use crate::record::Stage;
use crate::words;

pub const VERSION: u32 = 1;
const MOST_STAGES: usize = 20;
/// A stage with less of the application's time than this is not what made it slow.
const LEAST_SHARE: f64 = 0.02;
/// A JVM's first tasks take up to some seconds on any data, so a shorter wait needs uneven data to explain it.
const WARM_UP_SECONDS: f64 = 5.0;
/// When the median task takes this long, the stage needs more tasks or less work.
const SLOW_TASK_SECONDS: f64 = 120.0;
const HEAVY_GC: f64 = 0.1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Diagnosis {
    pub version: u32,
    pub application: String,
    pub spark_version: String,
    /// False for a log that is still being written, or was cut off.
    pub finished: bool,
    pub seconds: f64,
    /// Whether adaptive execution split a skewed partition.
    pub adaptive_skew_fired: bool,
    /// Those with findings and the longest others, the longest first.
    pub stages: Vec<StageDiagnosis>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StageDiagnosis {
    pub id: u64,
    pub job: String,
    pub seconds: f64,
    /// Of all the stages' time.
    pub share: f64,
    /// The columns that its shuffle was partitioned by.
    pub keys: Vec<String>,
    pub findings: Vec<Finding>,
    pub symptoms: Vec<String>,
    /// What to do or run next.
    pub next: Option<String>,
    #[serde(flatten)]
    pub stage: Stage,
}

pub fn diagnose(application: &Application) -> Diagnosis {
    let now = application.span.map_or(0, |(_, end)| end);
    let span = |stage: &LoggedStage| {
        stage.span.map(|(start, end)| (start, if stage.running.is_empty() { end } else { end.max(now) }))
    };
    let seconds = |span: Option<(u64, u64)>| span.map_or(0.0, |(start, end)| (end - start) as f64 / 1e3);
    let spans = application.stages.values().filter_map(|stage| Some((&stage.job, span(stage)?))).into_grouping_map();
    let jobs: HashMap<_, _> = spans.reduce(|all, _, own| (all.0.min(own.0), all.1.max(own.1)));
    let total: f64 = application.stages.values().map(|stage| seconds(span(stage))).sum();

    let judge = |(id, logged): (&u64, &LoggedStage)| {
        let (stage, own) = (logged.measured(), seconds(span(logged)));
        let share = own / total.max(f64::MIN_POSITIVE);
        let slow =
            slowness(logged, &stage, seconds(jobs.get(&logged.job).copied()), now).filter(|_| share >= LEAST_SHARE);
        let findings = slow.into_iter().chain(failures(logged, &stage)).collect_vec();
        StageDiagnosis {
            id: *id,
            job: logged.job.clone(),
            seconds: own,
            share,
            keys: logged.keys.clone(),
            symptoms: symptoms(logged, &stage),
            next: findings.first().map(|finding| next_step(finding.cause, &logged.keys)),
            findings,
            stage,
        }
    };
    let ranked = application.stages.iter().map(judge).sorted_by(|left, right| right.seconds.total_cmp(&left.seconds));
    Diagnosis {
        version: VERSION,
        application: application.name.clone(),
        spark_version: application.spark_version.clone(),
        finished: application.has_ended,
        seconds: seconds(application.span),
        adaptive_skew_fired: application.split_skew,
        stages: ranked
            .enumerate()
            .filter(|(rank, stage)| *rank < MOST_STAGES || !stage.findings.is_empty())
            .map(|(_, stage)| stage)
            .collect(),
    }
}

fn slowness(logged: &LoggedStage, stage: &Stage, job_seconds: f64, now: u64) -> Option<Finding> {
    let finding = |cause, evidence| Finding { cause, stage: stage.name.clone(), evidence };
    let (usual, longest) =
        (stage.median(|task| task.seconds), stage.tasks.iter().map(|task| task.seconds).fold(0.0, f64::max));
    let is_plain = |finding: &Finding| {
        !matches!(finding.cause, Cause::NotSkew | Cause::MildSkew | Cause::FewKeys | Cause::UnevenFiles)
    };
    let is_long = |finding: &Finding| {
        longest - usual >= WARM_UP_SECONDS
            || (finding.cause == Cause::UnevenFiles && longest - usual >= WARM_UP_SECONDS / 10.0)
    };
    let straggler = diagnosis::straggler(stage, job_seconds, None)
        .filter(|finding| is_plain(finding) || is_long(finding) || usual >= SLOW_TASK_SECONDS);

    // A task says what it read only when it ends, so one that never did is known by its time alone.
    let oldest = logged.running.values().min_by_key(|(_, start)| *start);
    let stuck = oldest.map(|(index, start)| (index, now.saturating_sub(*start) as f64 / 1e3)).filter(|(_, waited)| {
        stage.tasks.len() > logged.running.len() && *waited >= WARM_UP_SECONDS.max(2.0 * longest)
    });
    let stuck = stuck.map(|(index, waited)| {
        let times = format!("after {}, and the median took {}", words::seconds(waited), words::seconds(usual));
        finding(Cause::Unfinished, format!("task {index} was still running {times}"))
    });
    let all_slow = (usual >= SLOW_TASK_SECONDS)
        .then(|| finding(Cause::NotSkew, format!("every task is slow: the median took {}", words::seconds(usual))));
    stuck.or(straggler).or(all_slow)
}

fn failures(logged: &LoggedStage, stage: &Stage) -> Option<Finding> {
    let ran_out = |reason: &str| {
        ["OutOfMemory", "exceeding memory", "physical memory", "OOM", "code 52", "code 137"]
            .iter()
            .any(|sign| reason.contains(sign))
    };
    let (task, reason) = logged.failures.iter().find_or_first(|(_, reason)| ran_out(reason))?;
    let evidence =
        format!("{} failed; task {task} with {reason}", words::counted(logged.failures.len() as u64, "task attempt"));
    Some(Finding {
        cause: if ran_out(reason) { Cause::OutOfMemory } else { Cause::NotSkew },
        stage: stage.name.clone(),
        evidence,
    })
}

fn symptoms(logged: &LoggedStage, stage: &Stage) -> Vec<String> {
    let collecting = logged.gc_seconds / stage.tasks.iter().map(|task| task.seconds).sum::<f64>().max(1.0);
    let symptoms = [
        (collecting >= HEAVY_GC && logged.gc_seconds >= 1.0)
            .then(|| format!("{} of its time in garbage collection", words::percent(collecting))),
        (logged.spilled_bytes > 0).then(|| format!("{} spilled to disk", words::bytes(logged.spilled_bytes))),
    ];
    symptoms.into_iter().flatten().collect()
}

fn next_step(cause: Cause, keys: &[String]) -> String {
    let is_name = |key: &String| key.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    let key = if !keys.is_empty() && keys.iter().all(is_name) { keys.join(",") } else { "KEY".into() };
    match cause {
        Cause::UnevenFiles => {
            "see the files' sizes with `skewbench profile PATH`, and the remedy with `skewbench run uneven-files`"
                .into()
        }
        Cause::JoinExplosion => {
            format!("find the key that both sides repeat: `skewbench profile PATH --key {key}` on each")
        }
        Cause::WideRows => "reproduce it with `skewbench clone PATH --sql QUERY --out incident.toml`".into(),
        Cause::NotSkew => {
            "no remedy for skew will help; look at the executors' logs and hosts, or add partitions".into()
        }
        _ => format!(
            "name the key with `skewbench profile PATH --key {key}`, then try the remedies on `skewbench clone`'s scenario"
        ),
    }
}

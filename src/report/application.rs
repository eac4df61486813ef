//! A Spark application's diagnosis.

use itertools::Itertools;

use super::document::{Block, Document, Section};
use super::pictures;
use crate::analysis::application::{Diagnosis, StageDiagnosis};
use crate::words;

const COLUMNS: [&str; 7] = ["stage", "time", "share", "tasks", "slowest vs median", "does", "finding"];

pub fn document(diagnosis: &Diagnosis) -> Document {
    let Diagnosis { application, spark_version, finished, seconds, stages, .. } = diagnosis;
    let state = if *finished { "" } else { ", unfinished" };
    let title = format!("{application} (Spark {spark_version}, {}{state})", words::seconds(*seconds));
    let found = stages.iter().filter(|stage| !stage.findings.is_empty()).collect_vec();
    let mut verdicts =
        found.iter().flat_map(|stage| findings(stage).map(|line| format!("Stage {}: {line}", stage.id))).collect_vec();
    let mut blocks = vec![Block::table(&COLUMNS, stages.iter().map(row), 0..5)];
    if diagnosis.adaptive_skew_fired {
        blocks.push(Block::Line("Adaptive execution split a skewed partition.".into()));
    }
    for stage in stages.iter().filter(|stage| stage.findings.is_empty() && !stage.symptoms.is_empty()) {
        blocks.push(Block::Line(format!("Stage {}: {}.", stage.id, stage.symptoms.join("; "))));
    }
    if found.is_empty() {
        verdicts.push("No straggler lengthens this application.".into());
        blocks.extend(verdicts.iter().cloned().map(Block::Verdict));
    }
    let sections =
        [Section { heading: title.clone(), blocks }].into_iter().chain(found.into_iter().map(section)).collect();
    Document { title, verdicts, sections, footer: String::new() }
}

fn row(own: &StageDiagnosis) -> Vec<String> {
    let slowest = own.stage.tasks.iter().map(|task| task.seconds).fold(0.0, f64::max);
    vec![
        own.id.to_string(),
        words::seconds(own.seconds),
        words::percent(own.share),
        words::count(own.stage.tasks.len() as u64),
        format!("{}, {}", words::seconds(slowest), words::seconds(own.stage.median(|task| task.seconds))),
        own.stage.name.clone(),
        own.findings.iter().map(|finding| finding.cause.label()).unique().join(", "),
    ]
}

fn findings(stage: &StageDiagnosis) -> impl Iterator<Item = String> {
    stage.findings.iter().map(|finding| format!("{}: {}.", finding.cause.label(), finding.evidence))
}

fn section(own: &StageDiagnosis) -> Section {
    let lines = [
        (!own.keys.is_empty()).then(|| format!("Shuffled by: {}.", own.keys.join(", "))),
        (!own.symptoms.is_empty()).then(|| format!("Symptoms: {}.", own.symptoms.join("; "))),
        own.next.as_ref().map(|next| format!("Next: {next}.")),
    ];
    let chart = Block::Chart(pictures::stage_loads("Rows read by each task".into(), &own.stage));
    let blocks = findings(own).map(Block::Verdict).chain(lines.into_iter().flatten().map(Block::Line)).chain([chart]);
    Section { heading: format!("Stage {} of {}: {}", own.id, own.job, own.stage.name), blocks: blocks.collect() }
}

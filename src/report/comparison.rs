//! Two runs, compared.

use itertools::Itertools;

use super::document::{Block, Document, Section};
use crate::analysis::compare::{Change, Comparison, Judgement};
use crate::words;

pub fn document(comparison: &Comparison) -> Document {
    let verdict =
        match [Judgement::Regressed, Judgement::Inconclusive].map(|judgement| comparison.count(judgement) as u64) {
            [0, 0] => "No regression.".into(),
            [0, open] => format!("No regression found, but {} inconclusive.", words::counted(open, "result")),
            [regressed, _] => format!("{}.", words::counted(regressed, "regression")),
        };
    let row = |change: &Change| {
        let time = |seconds: Option<f64>| seconds.map(words::seconds).unwrap_or_default();
        let judgement = match change.judgement {
            Judgement::Regressed => "REGRESSED".into(),
            other => format!("{other:?}").to_lowercase(),
        };
        vec![
            change.query.clone(),
            change.strategy.clone(),
            time(change.old_seconds),
            time(change.new_seconds),
            change.ratio.map(|ratio| format!("{:+.1}%", 100.0 * (ratio - 1.0))).unwrap_or_default(),
            [judgement].iter().chain(&change.reason).join(": "),
        ]
    };
    let mut blocks = vec![Block::table(
        &["query", "strategy", "old", "new", "change", "result"],
        comparison.changes.iter().map(row),
        2..5,
    )];
    blocks.extend(comparison.notes.iter().cloned().map(Block::Line));
    blocks.push(Block::Verdict(verdict.clone()));
    let metric = format!("{:?}", comparison.metric).to_lowercase();
    let heading =
        format!("{}: {metric} time, with a threshold of {}", comparison.scenario, words::percent(comparison.threshold));
    Document {
        title: format!("skewbench: {verdict}"),
        sections: vec![Section { heading, blocks }],
        ..Document::default()
    }
}

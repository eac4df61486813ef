//! Two runs, compared.

use itertools::Itertools;

use super::document::{Block, Document, Section};
use crate::analysis::compare::{Change, Comparison, Judgement};
use crate::words;

pub fn document(comparison: &Comparison, is_strict: bool) -> Document {
    let verdict =
        match [Judgement::Regressed, Judgement::Inconclusive].map(|judgement| comparison.count(judgement) as u64) {
            [0, 0] => "No regression.".into(),
            [0, open] if is_strict => {
                format!("{} inconclusive, which fails under --strict.", words::counted(open, "result"))
            }
            [0, open] => format!("No regression found, but {} inconclusive.", words::counted(open, "result")),
            [regressed, _] => format!("{}.", words::counted(regressed, "regression")),
        };
    let row = |change: &Change| {
        let time = |seconds: Option<f64>| seconds.map(words::seconds).unwrap_or_default();
        let percent =
            |ratio: Option<f64>| ratio.map(|ratio| format!("{:+.1}%", 100.0 * (ratio - 1.0))).unwrap_or_default();
        let judgement = match change.judgement {
            Judgement::Regressed => "REGRESSED".into(),
            other => format!("{other:?}").to_lowercase(),
        };
        vec![
            change.query.clone(),
            change.strategy.clone(),
            time(change.old_seconds),
            time(change.new_seconds),
            percent(change.machine_ratio),
            percent(change.ratio),
            [judgement].iter().chain(&change.reason).join(": "),
        ]
    };
    let mut blocks = vec![Block::table(
        &["query", "strategy", "old", "new", "machine", "change", "result"],
        comparison.changes.iter().map(row),
        2..6,
    )];
    if comparison.changes.iter().any(|change| change.machine_ratio.is_some()) {
        blocks.push(Block::Line(
            "The machine column is how much slower (+) the machine itself ran, and change is what is left.".into(),
        ));
    }
    blocks.extend(comparison.notes.iter().cloned().map(Block::Line));
    blocks.push(Block::Verdict(verdict.clone()));
    let metric = format!("{:?}", comparison.metric).to_lowercase();
    let heading = format!(
        "{}: least {metric} time, with a threshold of {}",
        comparison.scenario,
        words::percent(comparison.threshold)
    );
    Document {
        title: format!("skewbench: {verdict}"),
        sections: vec![Section { heading, blocks }],
        ..Document::default()
    }
}

//! Plain text.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;

use super::{COLUMNS, Conclusions, figures, title};
use crate::record::{QueryRecord, Record, Status};
use crate::words;

/// Lines of aligned columns. Those in `numbers` are set to the right.
pub fn table(
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
    numbers: std::ops::Range<usize>,
) -> Vec<String> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header)
        .add_rows(rows.into_iter().map(|row| row.iter().map(|cell| words::plain(cell)).collect_vec()));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        column.set_cell_alignment(if numbers.contains(&index) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

pub fn record(record: &Record) -> String {
    record.queries.iter().map(query).join("\n")
}

fn query(query: &QueryRecord) -> String {
    let answer =
        query.answer_rows.map(|rows| format!("{} in the answer; ", words::counted(rows, "row"))).unwrap_or_default();
    let mut lines = vec![
        format!("{} ({answer}{} partitions on {} slots)", title(query), query.cluster.partitions, query.cluster.slots),
        String::new(),
    ];
    let row = |strategy: &crate::record::StrategyRecord| {
        [strategy.name.clone(), strategy.status.label().into()]
            .into_iter()
            .chain(figures(query, strategy).into_iter().flatten())
            .collect()
    };
    let mut rows = table(&COLUMNS, query.strategies.iter().map(row), 2..COLUMNS.len()).into_iter();
    lines.extend(rows.next());
    for (strategy, row) in query.strategies.iter().zip(rows) {
        lines.push(match &strategy.reason {
            Some(reason) if strategy.status != Status::Lossy => format!("{row}: {reason}"),
            _ => row,
        });
    }
    lines.push(String::new());

    for strategy in &query.strategies {
        if let (Status::Wrong | Status::Lossy, Some(reason)) = (strategy.status, &strategy.reason) {
            lines.push(format!("  {} is {}: {reason}", strategy.name, strategy.status.label().to_lowercase()));
            lines.extend(
                strategy
                    .differences
                    .iter()
                    .filter(|_| strategy.status == Status::Wrong)
                    .map(|difference| format!("    {difference}")),
            );
        }
        // These choose at run time, so their names alone do not say what ran.
        if strategy.name.contains("auto") || strategy.name.contains("adaptive") || strategy.name.contains("filter") {
            lines.extend(strategy.notes.iter().map(|note| format!("  {}: {note}", strategy.name)));
        }
    }
    let Conclusions { hot_keys, findings, verdict, remarks } = Conclusions::of(query);
    lines.extend(hot_keys.iter().map(|hot| format!("  Hot key: {hot}.")));
    lines.extend((hot_keys.is_empty() && query.answer_rows.is_some()).then(|| "  No hot key.".into()));
    lines.extend(findings.iter().map(|finding| {
        format!("  Diagnosis: {} in `{}`: {}.", finding.cause.label(), finding.stage, finding.evidence)
    }));
    lines.extend([verdict].iter().chain(&remarks).map(|line| format!("  {line}")));
    lines.iter().map(|line| words::plain(line) + "\n").join("")
}

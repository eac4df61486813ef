//! Records for people to read.

pub mod terminal;

use itertools::Itertools;

use crate::analysis::diagnosis::{self, Finding};
use crate::analysis::verdict;
use crate::record::{QueryRecord, Status, StrategyRecord};
use crate::words;

pub const COLUMNS: [&str; 7] =
    ["strategy", "answer", "cluster (modelled)", "speed-up", "wall", "largest task vs median", "shuffled"];

impl Status {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Ok => "checked",
            Self::Wrong => "WRONG",
            Self::Lossy => "lossy",
            Self::Skipped => "skipped",
            Self::Failed => "FAILED",
        }
    }
}

/// The cells after a strategy's name and answer, if it was timed.
fn figures(query: &QueryRecord, strategy: &StrategyRecord) -> Option<[String; 5]> {
    let (largest, median) = strategy.largest_task().unwrap_or_default();
    Some([
        words::seconds(strategy.cluster_time()?),
        query.speed_up(strategy).map(words::times).unwrap_or_default(),
        words::seconds(strategy.wall_time()?),
        format!("{}, {}", words::counted(largest, "row"), words::times(largest as f64 / median.max(1.0))),
        words::bytes(strategy.shuffle_bytes()),
    ])
}

/// A query's name, with its point in a sweep.
fn title(query: &QueryRecord) -> String {
    [query.name.clone()].into_iter().chain(query.params.iter().map(|(name, value)| format!("{name}={value}"))).join(" ")
}

/// What stands under a query's table.
struct Conclusions {
    hot_keys: Vec<String>,
    findings: Vec<Finding>,
    verdict: String,
    remarks: Vec<String>,
}

impl Conclusions {
    fn of(query: &QueryRecord) -> Self {
        const MOST_NAMED: usize = 3;
        let hot = query.keys.iter().filter(|keys| !keys.columns.is_empty()).filter_map(|keys| {
            let hot = keys.top.iter().filter(|top| top.hot).collect_vec();
            let name = |top: &&crate::record::TopKey| {
                format!(
                    "{} ({} of rows, partition {})",
                    words::key(&keys.columns, &top.value),
                    words::share(top.rows, keys.rows),
                    top.partition
                )
            };
            let more =
                hot.len().checked_sub(MOST_NAMED + 1).map(|more| format!(" and {} more", more + 1)).unwrap_or_default();
            let operator = keys.operator.split(' ').next().unwrap_or_default();
            (!hot.is_empty())
                .then(|| format!("{}{more} at the {operator}", hot.iter().take(MOST_NAMED).map(name).join(", ")))
        });
        let findings = diagnosis::diagnose(query);
        let baseline = query.baseline().map(|baseline| &baseline.name);
        let too_large =
            query.strategies.iter().filter(|strategy| Some(&strategy.name) != baseline).filter_map(|strategy| {
                let finding = strategy.stages.iter().find_map(|stage| diagnosis::out_of_memory(stage, query))?;
                Some(format!("{} would run out of memory: {}.", strategy.name, finding.evidence))
            });
        let warnings = query.warnings.iter().map(|warning| format!("Warning: {warning}."));
        let remarks = warnings.chain(too_large).chain(verdict::combining_note(query).map(String::from)).collect();
        Self {
            hot_keys: hot.unique().collect(),
            verdict: verdict::sentence(query, !findings.is_empty()),
            findings,
            remarks,
        }
    }
}

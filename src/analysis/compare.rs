//! The regression gate: what got worse between two runs of the same data.

use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;

use super::differences::{check_same_data, edits};
use super::significance::{self, LEAST_SAMPLES, Shift, Timing};
use crate::error::Result;
use crate::record::{QueryRecord, Record, Status, StrategyRecord};
use crate::strategy::NAIVE;
use crate::words;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    Cluster,
    Wall,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub version: u32,
    pub scenario: String,
    pub metric: Metric,
    pub threshold: f64,
    /// If not, times are judged only as ratios to `naive`.
    pub same_machine: bool,
    pub notes: Vec<String>,
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub query: String,
    pub strategy: String,
    pub judgement: Judgement,
    pub reason: Option<String>,
    /// Each is the run's least.
    pub old_seconds: Option<f64>,
    pub new_seconds: Option<f64>,
    /// New over old, of the yardstick.
    pub machine_ratio: Option<f64>,
    /// New over old, once the machine is allowed for.
    pub ratio: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    Regressed,
    Inconclusive,
    Unchanged,
    Improved,
    New,
}

type Entry<'a> = (&'a QueryRecord, &'a StrategyRecord);
type Judged = (Judgement, Option<String>);

pub fn compare(old: &Record, new: &Record, metric: Metric, threshold: f64) -> Result<Comparison> {
    check_same_data(old, new)?;
    let machines = [old, new].map(|Record { machine, .. }| {
        let [cores, threads] = [machine.cores, machine.threads];
        format!("{threads} threads on {cores} cores of {}, {}", machine.cpu, machine.system)
    });
    let same_machine = machines[0] == machines[1];
    let notes = (!same_machine).then(|| {
        format!("The machines differ ({}), so each change is of a time's ratio to {NAIVE}.", machines.join("; then "))
    });

    let scenario = new.scenario.name.clone();
    let mut comparison = Comparison {
        version: 1,
        scenario,
        metric,
        threshold,
        same_machine,
        notes: notes.into_iter().chain(edits(old, new)).collect(),
        changes: Vec::new(),
    };

    let (mut before, after) = (entries(old), entries(new));
    let paired = after.into_iter().map(|(name, entry)| {
        before.shift_remove(&name).map_or(EitherOrBoth::Right(entry), |old| EitherOrBoth::Both(old, entry))
    });
    let pairs = paired.collect_vec().into_iter().chain(before.into_values().map(EitherOrBoth::Left));
    comparison.changes = pairs.map(|pair| comparison.change(pair, new.engine != "local")).collect();
    Ok(comparison)
}

fn entries(record: &Record) -> indexmap::IndexMap<(String, &str), Entry<'_>> {
    let all = record.queries.iter().flat_map(|query| query.strategies.iter().map(move |strategy| (query, strategy)));
    all.map(|(query, strategy)| ((query.title(), strategy.name.as_str()), (query, strategy))).collect()
}

impl Comparison {
    pub fn count(&self, judgement: Judgement) -> usize {
        self.changes.iter().filter(|change| change.judgement == judgement).count()
    }

    fn timing(&self, (query, strategy): Entry) -> Option<Timing> {
        match self.metric {
            Metric::Wall => Timing::wall(strategy, query.yardstick),
            Metric::Cluster => Timing::cluster(strategy, query.yardstick),
        }
    }

    /// The time, or between machines its ratio to `naive`.
    fn judged(&self, entry @ (query, _): Entry) -> Option<Timing> {
        if self.same_machine {
            return self.timing(entry);
        }
        let naive = query.strategy(NAIVE)?;
        Some(self.timing(entry)?.per(self.timing((query, naive))?))
    }

    fn change(&self, pair: EitherOrBoth<Entry>, on_spark: bool) -> Change {
        let (old, new) = pair.clone().left_and_right();
        let (query, strategy) = pair.reduce(|_, new| new);
        let [before, after] = [old, new].map(|entry| entry.map(|(_, strategy)| strategy));
        let times = old.zip(new).and_then(|(old, new)| self.judged(old).zip(self.judged(new)));
        let is_edited = old.is_some_and(|(old, _)| (&old.sql, old.cluster) != (&query.sql, query.cluster));
        let (judgement, reason) = by_status(before, after)
            .or_else(|| self.by_counts(before?, after?, on_spark))
            .unwrap_or_else(|| self.by_times(times, strategy, is_edited));
        let [old_seconds, new_seconds] = [old, new].map(|entry| Some(self.timing(entry?)?.least));
        Change {
            query: query.title(),
            strategy: strategy.name.clone(),
            judgement,
            reason,
            old_seconds,
            new_seconds,
            machine_ratio: times.and_then(|(old, new)| new.machine_ratio(old)).filter(|ratio| ratio.is_finite()),
            ratio: times.map(|(old, new)| new.ratio(old)).filter(|ratio| ratio.is_finite()),
        }
    }

    fn by_counts(&self, old: &StrategyRecord, new: &StrategyRecord, on_spark: bool) -> Option<Judged> {
        // Spark compresses a shuffle in the order that its rows came, and `rand()` follows that order too.
        let varies = on_spark || new.sql.as_ref().is_some_and(|sql| sql.contains("rand("));
        let grown = |what: &str, show: fn(u64) -> String, count: &dyn Fn(&StrategyRecord) -> u64| {
            let (before, after) = (count(old), count(new));
            let allowed = if varies { before as f64 * self.threshold } else { 0.0 };
            (after.saturating_sub(before) as f64 > allowed)
                .then(|| format!("{what} grew from {} to {}", show(before), show(after)))
        };
        let largest = |strategy: &StrategyRecord, only_shuffled: bool| {
            let stages = strategy.stages.iter().filter(|stage| stage.reads_shuffle || !only_shuffled);
            stages.flat_map(|stage| &stage.tasks).map(|task| task.rows_in).max().unwrap_or(0)
        };
        let rows = |rows| words::counted(rows, "row");
        let reason = grown("the largest task", rows, &|own| largest(own, false))
            .or_else(|| grown("the largest task after a shuffle", rows, &|own| largest(own, true)))
            .or_else(|| grown("the shuffle", |bytes| words::counted(bytes, "byte"), &StrategyRecord::shuffle_bytes));
        reason.map(|reason| (Judgement::Regressed, Some(reason)))
    }

    fn by_times(&self, times: Option<(Timing, Timing)>, strategy: &StrategyRecord, is_edited: bool) -> Judged {
        let open = |reason: String| (Judgement::Inconclusive, Some(reason));
        let Some((old, new)) = times else {
            let of = if self.same_machine { "it".into() } else { format!("it and for `{NAIVE}`") };
            return open(format!("both runs need times above zero for {of}"));
        };
        match significance::shift(old, new, self.threshold) {
            Shift::Slower => (Judgement::Regressed, Some("slower".into())),
            _ if !self.same_machine && is_edited => {
                open(format!("the query changed, so `{NAIVE}` is no measure; run both on one machine"))
            }
            _ if !self.same_machine && strategy.name == NAIVE => {
                (Judgement::Unchanged, Some("the others are measured by it".into()))
            }
            Shift::TooFew => open(format!(
                "{} and {} samples are too few; use --runs {LEAST_SAMPLES} or more",
                old.samples, new.samples
            )),
            Shift::Unclear(noise) => {
                open(format!("over the threshold, but within the noise of {}", words::percent(noise)))
            }
            Shift::Faster => (Judgement::Improved, None),
            Shift::None => (Judgement::Unchanged, None),
        }
    }
}

/// None if both were timed, and the answer is no worse.
fn by_status(old: Option<&StrategyRecord>, new: Option<&StrategyRecord>) -> Option<Judged> {
    use Status::{Failed, Lossy, Ok, Skipped, Wrong};
    let state = |strategy: &StrategyRecord| format!("{:?}", strategy.status).to_lowercase();
    let now = new.map(|new| [format!("now {}", state(new))].iter().chain(&new.reason).join(": "));
    Some(match (old.map(|old| old.status), new.map(|new| new.status)) {
        (Some(Ok | Lossy), Some(Ok)) | (Some(Lossy), Some(Lossy)) => return None,
        (Some(Skipped), None) => (Judgement::Unchanged, Some("skipped then, and not run now".into())),
        (_, None) => (Judgement::Regressed, Some("it has vanished".into())),
        (before, after) if before == after => (Judgement::Unchanged, new.map(|new| format!("still {}", state(new)))),
        (_, Some(Wrong | Failed)) | (Some(Ok | Lossy), _) | (Some(_), Some(Skipped)) => (Judgement::Regressed, now),
        (Some(Wrong | Failed), Some(Ok)) => (Judgement::Improved, now),
        _ => (Judgement::New, None),
    })
}

//! The regression gate: what got worse between two runs of the same data.

use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;

use super::significance::{self, Shift, Timing};
use crate::error::{Result, refuse};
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
    let machine =
        |Record { machine, .. }: &Record| (machine.system.clone(), machine.cpu.clone(), machine.cores, machine.threads);
    let same_machine = machine(old) == machine(new);
    let notes =
        (!same_machine).then(|| format!("The machines differ, so each change is of a time's ratio to {NAIVE}."));
    let scenario = new.scenario.name.clone();
    let mut comparison = Comparison {
        version: 1,
        scenario,
        metric,
        threshold,
        same_machine,
        notes: Vec::from_iter(notes),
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

fn check_same_data(old: &Record, new: &Record) -> Result<()> {
    let (before, after) = (&old.scenario, &new.scenario);
    let differs = |what: &str, old: String, new: String| (old != new).then(|| format!("{what} was {old} and is {new}"));
    let slots = |record: &Record| record.queries.iter().map(|query| query.cluster.slots).sorted().dedup().join(", ");
    if let Some(setting) =
        differs("the engine", old.engine.clone(), new.engine.clone()).or(differs("`slots`", slots(old), slots(new)))
    {
        refuse!("these records cannot be compared: {setting}");
    }
    let tables = |record: &'_ Record| {
        let own = |query: &QueryRecord| {
            query
                .tables
                .iter()
                .map(|(name, table)| ((query.params.values().join(" "), name.clone()), table.clone()))
                .collect_vec()
        };
        record.queries.iter().flat_map(own).collect::<indexmap::IndexMap<_, _>>()
    };
    let (old_tables, new_tables) = (tables(old), tables(new));
    let shared = old_tables.iter().filter_map(|(key, table)| Some((&key.1, table, new_tables.get(key)?))).collect_vec();
    let changed = shared.iter().filter(|(_, old, new)| old != new).collect_vec();

    let settings = [
        ("the seed", [before.seed, after.seed].map(|seed| seed.to_string())),
        ("the scale", [before.scale, after.scale].map(|scale| scale.to_string())),
    ];
    let mut differences = settings.into_iter().filter_map(|(what, [old, new])| differs(what, old, new)).collect_vec();
    if differences.is_empty() && !changed.is_empty() {
        differences.extend(
            before
                .params
                .iter()
                .filter_map(|(name, value)| differs(name, value.clone(), after.params.get(name)?.clone())),
        );
        let resized = changed.iter().filter_map(|(name, old, new)| {
            differs(&format!("`{name}`"), words::counted(old.rows, "row"), words::count(new.rows))
        });
        differences.extend(resized.unique());
        differences.push(format!(
            "the tables' definitions or files differ ({})",
            changed.iter().map(|(name, ..)| name).unique().join(", ")
        ));
    } else if shared.is_empty() && !(old_tables.is_empty() || new_tables.is_empty()) {
        differences
            .push(format!("{} and {} have no table, or no point of a sweep, in common", before.name, after.name));
    }
    if !differences.is_empty() {
        refuse!("these records are of different data: {}", words::plain(&differences.join("; ")));
    }
    Ok(())
}

impl Comparison {
    pub fn count(&self, judgement: Judgement) -> usize {
        self.changes.iter().filter(|change| change.judgement == judgement).count()
    }

    fn timing(&self, (query, strategy): Entry) -> Option<Timing> {
        match self.metric {
            Metric::Wall => Timing::new(&strategy.wall_seconds, 0.0, query.yardstick),
            Metric::Cluster => {
                Timing::new(&strategy.cluster_seconds, strategy.disturbance.unwrap_or(0.0), query.yardstick)
            }
        }
    }

    /// The time, or between machines its ratio to `naive`.
    fn judged(&self, entry @ (query, _): Entry) -> Option<Timing> {
        if self.same_machine {
            return self.timing(entry);
        }
        let naive = query.strategies.iter().find(|naive| naive.name == NAIVE)?;
        Some(self.timing(entry)?.per(self.timing((query, naive))?))
    }

    fn change(&self, pair: EitherOrBoth<Entry>, on_spark: bool) -> Change {
        let times = pair.clone().both().and_then(|(old, new)| self.judged(old).zip(self.judged(new)));
        let (old, new) = pair.clone().left_and_right();
        let [old_seconds, new_seconds] = [old, new].map(|entry| Some(self.timing(entry?)?.least));
        let [old, new] = [old, new].map(|entry| entry.map(|(_, strategy)| strategy));
        let (query, strategy) = pair.reduce(|_, new| new);
        let (judgement, reason) =
            by_status(old, new).or_else(|| self.by_counts(old?, new?, on_spark)).unwrap_or_else(|| match times {
                _ if !self.same_machine && strategy.name == NAIVE => {
                    (Judgement::Unchanged, Some("the others are measured by it".into()))
                }
                Some((old, new)) => self.by_times(old, new),
                None => (Judgement::Inconclusive, Some(format!("between machines, it needs `{NAIVE}` in both runs"))),
            });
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

    fn by_times(&self, old: Timing, new: Timing) -> Judged {
        match significance::shift(old, new, self.threshold) {
            Shift::TooFew => (
                Judgement::Inconclusive,
                Some(format!("{} and {} samples are too few; use --runs 5 or more", old.samples, new.samples)),
            ),
            Shift::Slower => (Judgement::Regressed, Some("slower".into())),
            Shift::Unclear(noise) => (
                Judgement::Inconclusive,
                Some(format!("over the threshold, but within the noise of {}", words::percent(noise))),
            ),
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

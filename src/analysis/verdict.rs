//! Which strategy the measurements favour, if any.

use itertools::Itertools;

use crate::record::{QueryRecord, Status, StrategyRecord};
use crate::strategy::NAIVE;
use crate::words;

/// A lead under this is within what two runs of one plan can differ by.
const LEAST_LEAD: f64 = 1.1;
/// A remedy that gains less than this is not worth changing a query for.
const LEAST_GAIN: f64 = 1.2;

pub enum Verdict<'a> {
    /// No strategy has a checked answer and a time.
    Nothing,
    /// Only this one has.
    Alone(&'a StrategyRecord),
    NoRemedyNeeded,
    Best(&'a StrategyRecord),
    /// The fastest first.
    TooClose(Vec<&'a StrategyRecord>),
}

impl QueryRecord {
    /// What speed-ups are measured against: `naive`, or else the first that was timed.
    pub(crate) fn baseline(&self) -> Option<&StrategyRecord> {
        self.strategies
            .iter()
            .filter(|strategy| strategy.status == Status::Ok && strategy.cluster_time().is_some())
            .find_or_first(|strategy| strategy.name == NAIVE)
    }

    pub(crate) fn speed_up(&self, strategy: &StrategyRecord) -> Option<f64> {
        Some(self.baseline()?.cluster_time()? / strategy.cluster_time()?).filter(|ratio| ratio.is_finite())
    }
}

/// Faster by a clear margin, and in its slower runs than the other in its faster.
fn beats(fast: &StrategyRecord, slow: &StrategyRecord, margin: f64) -> bool {
    let quartile = |strategy: &StrategyRecord, upper: bool| {
        let times = strategy.cluster_seconds.iter().copied().sorted_by(f64::total_cmp).collect_vec();
        times[if upper { times.len() - 1 - times.len() / 4 } else { times.len() / 4 }]
    };
    fast.cluster_time().map(|time| time * margin) < slow.cluster_time() && quartile(fast, true) < quartile(slow, false)
}

pub fn verdict(query: &QueryRecord) -> Verdict<'_> {
    let checked = query.strategies.iter().filter(|strategy| strategy.status == Status::Ok);
    let timed = checked
        .filter_map(|strategy| Some((strategy.cluster_time()?, strategy)))
        .sorted_by(|left, right| left.0.total_cmp(&right.0));
    match &timed.map(|(_, strategy)| strategy).collect_vec()[..] {
        [] => Verdict::Nothing,
        [only] => Verdict::Alone(only),
        all @ [fastest, ..] if all.iter().any(|naive| naive.name == NAIVE && !beats(fastest, naive, LEAST_GAIN)) => {
            Verdict::NoRemedyNeeded
        }
        [fastest, next, ..] if beats(fastest, next, LEAST_LEAD) => Verdict::Best(fastest),
        all @ [fastest, ..] => {
            Verdict::TooClose(all.iter().copied().take_while(|other| !beats(fastest, other, LEAST_LEAD)).collect())
        }
    }
}

/// The verdict as a sentence. `is_skewed` says whether the baseline has a straggler.
pub fn sentence(query: &QueryRecord, is_skewed: bool) -> String {
    let gain = |strategy: &StrategyRecord| match (query.baseline(), query.speed_up(strategy)) {
        (Some(baseline), Some(ratio)) if baseline.name != strategy.name => {
            format!(", {} as fast as {} in cluster time", words::times(ratio), baseline.name)
        }
        _ => String::new(),
    };
    match verdict(query) {
        Verdict::Nothing => "No strategy gave a checked answer.".into(),
        Verdict::Alone(only) if only.name == NAIVE && !is_skewed => "No remedy is needed.".into(),
        Verdict::Alone(only) if query.strategies.len() == 1 => format!("Only {} was run.", only.name),
        Verdict::Alone(only) => format!("Only {} gave a checked answer, so there is nothing to compare.", only.name),
        Verdict::NoRemedyNeeded if is_skewed => "None of these remedies clearly beats naive.".into(),
        Verdict::NoRemedyNeeded => "No remedy is needed: none clearly beats naive.".into(),
        Verdict::Best(best) => format!("Best: {}{}.", best.name, gain(best)),
        Verdict::TooClose(close) => {
            format!(
                "Best: {}{}; too close to call against {}.",
                close[0].name,
                gain(close[0]),
                close[1..].iter().map(|other| &other.name).join(" and ")
            )
        }
    }
}

/// Where each strategy that a sweep changes is fastest. Nothing if the data or the slots changed, which no one chooses.
pub fn best_points<'a>(points: &[&'a QueryRecord]) -> Vec<String> {
    if !points.iter().map(|point| (&point.tables, point.cluster.slots)).all_equal() {
        return Vec::new();
    }
    let best = |name: &String| {
        let at = |point: &&'a QueryRecord| {
            let own = point.strategy(name).filter(|own| own.status == Status::Ok)?;
            Some((own.cluster_time()?, point.point()?, own))
        };
        let timed = points.iter().filter_map(at).sorted_by(|left, right| left.0.total_cmp(&right.0)).collect_vec();
        let is_changed = !timed.iter().map(|(.., own)| &own.sql).all_equal();
        let ((seconds, point, fastest), others) = timed.split_first().filter(|_| is_changed)?;
        let close =
            others.iter().filter(|(.., own)| !beats(fastest, own, LEAST_LEAD)).map(|(_, point, _)| point).join(" and ");
        let close = if close.is_empty() { close } else { format!("; too close to call against {close}") };
        Some(format!("{name} is fastest at {point} ({}){close}.", words::seconds(*seconds)))
    };
    points.iter().flat_map(|point| &point.strategies).map(|own| &own.name).unique().filter_map(best).collect()
}

/// Salting looks good against `naive`, but Spark SQL would not have run `naive`.
pub fn combining_note(query: &QueryRecord) -> Option<&'static str> {
    let combined = query.strategy("combined");
    let combines = query.keys.iter().any(|keys| keys.operator.starts_with("aggregate"))
        && combined.is_none_or(|combined| combined.status != Status::Skipped);
    combines.then_some("Spark SQL combines aggregates by itself, so there `combined` is what a remedy has to beat; `naive` is groupByKey or a one-phase engine.")
}

//! `auto`: picks a remedy for each operator from its key counts, and says why.

use super::hot::{Hot, shuffled_join};
use super::options::Options;
use super::{Context, Declined, Remedy, Rewritten};
use super::{broadcast, combined, custom_partitioner, local_top, null_bypass, repartition, salted};
use crate::data::Value;
use crate::plan::{Operator, Plan};
use crate::words;

/// With fewer rows than this for each key, combining shrinks the shuffle too little to pay.
const LEAST_ROWS_A_KEY: u64 = 2;

pub(super) const REMEDY: Remedy =
    Remedy { name: "auto", options: &[], needs: "aggregate, join or ranked window", lossy: false, rewrite };

fn rewrite(node: &Plan, options: &Options, context: &mut Context) -> Rewritten {
    let mut declined = Declined::Unrelated;
    for (remedy, why) in choices(node, options, context)? {
        match (remedy.rewrite)(node, options, context) {
            Ok(plan) => {
                context
                    .notes
                    .last_mut()
                    .into_iter()
                    .for_each(|note| *note += &format!(" (`{}`, since {why})", remedy.name));
                return Ok(plan);
            }
            Err(failure @ Declined::Failed(_)) => return Err(failure),
            Err(reason) => declined = reason,
        }
    }
    Err(declined)
}

/// The remedies worth trying, the best first, each with its reason.
fn choices(node: &Plan, options: &Options, context: &Context) -> Result<Vec<(&'static Remedy, String)>, Declined> {
    if let Operator::Filter { .. } = node.operator {
        return Ok(vec![(&local_top::REMEDY, "only the first ranks are kept".into())]);
    }
    let (hot, mut choices) = (Hot::at(node, options, context)?, Vec::new());
    let (rows, keys) = (hot.counts.total.rows_in(), hot.counts.distinct);
    let hot_share = words::share(hot.keys.iter().map(|(_, load)| load.rows_in()).sum(), rows);
    if let Operator::Aggregate(_) = node.operator {
        if hot.keys.is_empty() && rows < LEAST_ROWS_A_KEY * keys {
            return Err("nearly every row has a key of its own, so there is nothing to combine".into());
        }
        choices
            .push((&combined::REMEDY, format!("{} have {}", words::counted(rows, "row"), words::counted(keys, "key"))));
    } else if shuffled_join(node).is_ok() {
        choices.push((&broadcast::REMEDY, "one side is under the broadcast limit".into()));
        if !hot.keys.is_empty() && hot.keys.iter().all(|(key, _)| key.iter().any(Value::is_null)) {
            choices
                .push((&null_bypass::REMEDY, format!("no side can be broadcast, and null is {hot_share} of the rows")));
        }
        choices.push((&salted::REMEDY, format!("no side can be broadcast, and hot keys are {hot_share} of the rows")));
    }
    if custom_partitioner::collide(&hot, context)? {
        choices.push((&repartition::REMEDY, "heavy keys share a partition".into()));
    }
    Ok(choices)
}

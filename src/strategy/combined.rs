//! `combined`: aggregates before the shuffle and merges after, as Spark SQL does by itself.

use super::options::Options;
use super::{Context, Declined, Remedy, Rewritten};
use crate::plan::{Aggregate, Operator, Phase, Plan};

pub(super) const REMEDY: Remedy = Remedy { name: "combined", options: &[], needs: "aggregate", lossy: false, rewrite };

fn rewrite(node: &Plan, _: &Options, context: &mut Context) -> Rewritten {
    let Operator::Aggregate(aggregate @ Aggregate { phase: Phase::Raw, .. }) = &node.operator else {
        return Err(Declined::Unrelated);
    };
    aggregate.in_parts()?;
    context.note(
        node,
        if aggregate.distinct_args().is_empty() {
            "combined before the shuffle"
        } else {
            "shuffled by key and distinct value first"
        },
    );
    Ok(Aggregate { phase: Phase::Combined, ..aggregate.clone() }.over(node.inputs[0].clone()))
}

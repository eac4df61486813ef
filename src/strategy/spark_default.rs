//! `spark-default`: Spark's own plan under its own settings, which is what a remedy has to beat there.

use super::options::Options;
use super::{Context, Declined, Remedy, Rewritten};
use crate::plan::{Operator, Phase, Plan};

pub(super) const REMEDY: Remedy = Remedy { name: "spark-default", options: &[], needs: "rows", lossy: false, rewrite };

fn rewrite(node: &Plan, _: &Options, context: &mut Context) -> Rewritten {
    if !context.setting.on_spark {
        return Err(if node.inputs.is_empty() { "it needs --engine spark".into() } else { Declined::Unrelated });
    }
    context.spark_defaults = true;
    let mut node = node.clone();
    // A raw aggregate is printed with a DISTRIBUTE BY that the user did not write.
    if let Operator::Aggregate(aggregate) = &mut node.operator {
        aggregate.phase = Phase::Combined;
    }
    Ok(node)
}

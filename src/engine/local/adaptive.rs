//! Spark's adaptive rule for skewed joins (`OptimizeSkewedJoin`), applied once both shuffles are written.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;

use super::shuffle::{Portion, Shuffle};
use super::stage::{Assignment, Choice, NodeId, id, nodes};
use crate::plan::{Adaptive, Distribution, Operator, Phase, Plan, Side};
use crate::words;

/// A partition is skewed at this many times the median.
const SKEW_FACTOR: u64 = 5;

/// One side's shuffle, as the rule sees it.
struct Sizes {
    /// For each partition, the bytes from each map output.
    blocks: Vec<HashMap<usize, u64>>,
    totals: Vec<u64>,
    limit: u64,
    target: u64,
    maps: usize,
}

impl Sizes {
    fn new(shuffle: &Shuffle, rule: Adaptive) -> Self {
        let blocks = shuffle.portions().map(|portion| shuffle.block_bytes(portion.partitions.start)).collect_vec();
        let totals = blocks.iter().map(|blocks| blocks.values().sum::<u64>()).collect_vec();
        let median = totals.iter().copied().sorted().nth(totals.len() / 2).unwrap_or(0).max(1);
        let limit = rule.threshold.max(SKEW_FACTOR * median);
        let others = totals.iter().filter(|size| **size <= limit).collect_vec();
        let target = rule.target.max(others.iter().copied().sum::<u64>() / others.len().max(1) as u64);
        Self { blocks, totals, limit, target, maps: shuffle.maps() }
    }

    /// The ranges of map outputs that a partition is read in.
    fn pieces(&self, partition: usize, may_split: bool) -> Vec<Range<usize>> {
        let skewed = may_split && self.totals[partition] > self.limit;
        let sizes = (0..self.maps).map(|map| self.blocks[partition].get(&map).copied().unwrap_or(0));
        pack(sizes, if skewed { self.target } else { u64::MAX })
    }
}

/// Runs of neighbours, each as large as stays within `target`.
fn pack(sizes: impl Iterator<Item = u64>, target: u64) -> Vec<Range<usize>> {
    let (mut runs, mut filled) = (Vec::<Range<usize>>::new(), 0);
    for (index, size) in sizes.enumerate() {
        match runs.last_mut() {
            Some(run) if filled == 0 || size == 0 || filled + size <= target => {
                (run.end, filled) = (index + 1, filled + size)
            }
            _ => (_, filled) = (runs.push(index..index + 1), size),
        }
    }
    runs
}

/// The stage's tasks under the rule, or None to leave them as they are. Says in `notes` what it did.
pub fn assign(
    root: &Plan,
    shuffles: &HashMap<NodeId, Shuffle>,
    rule: Adaptive,
    notes: &mut Vec<String>,
) -> Option<Vec<Assignment>> {
    let nodes = nodes(root);
    let is_shuffle = |input: &Plan| matches!(input.operator, Operator::Exchange(Distribution::Hash { .. }));
    let (node, join) = nodes.iter().find_map(|node| match &node.operator {
        Operator::Join(join) if node.inputs.iter().all(is_shuffle) => Some((*node, join)),
        _ => None,
    })?;
    let title = node.operator.title()?;
    let relies_on_it = |other: &&Plan| match &other.operator {
        Operator::Aggregate(aggregate) => aggregate.phase != Phase::Partial,
        Operator::Join(join) => join.broadcast.is_none() && id(other) != id(node),
        Operator::Window(_) | Operator::Union(_) => true,
        _ => false,
    };
    if nodes.iter().any(relies_on_it) {
        notes.push(format!("did not fire on the {title}: what follows relies on its partitions, and Spark adds no shuffle to split them"));
        return None;
    }

    let sides = Side::BOTH.map(|side| Sizes::new(&shuffles[&id(&node.inputs[side.index()])], rule));
    let pieces = |partition| Side::BOTH.map(|side| sides[side.index()].pieces(partition, join.kind.may_split(side)));
    let task = |partitions: Range<usize>, maps: [Range<usize>; 2]| -> Assignment {
        node.inputs
            .iter()
            .zip(maps)
            .map(|(input, maps)| (id(input), Choice::Portion(Portion { partitions: partitions.clone(), maps })))
            .collect()
    };
    let (mut tasks, mut split) = (Vec::new(), Vec::new());
    for (is_split, run) in
        &(0..sides[0].totals.len()).chunk_by(|partition| pieces(*partition).iter().any(|pieces| pieces.len() > 1))
    {
        let run = run.collect_vec();
        if is_split {
            for partition in run {
                let [left, right] = pieces(partition);
                split.push(format!("partition {partition} into {}", left.len() * right.len()));
                tasks.extend(
                    left.into_iter()
                        .cartesian_product(right)
                        .map(|(left, right)| task(partition..partition + 1, [left, right])),
                );
            }
        } else {
            let merged = pack(
                run.iter().map(|partition| sides[0].totals[*partition] + sides[1].totals[*partition]),
                rule.merged_size(&sides),
            );
            tasks.extend(
                merged.into_iter().map(|merged| {
                    task(run[merged.start]..run[merged.end - 1] + 1, [0..sides[0].maps, 0..sides[1].maps])
                }),
            );
        }
    }
    notes.push(if split.is_empty() {
        format!("did not fire on the {title}: {}", why_not(&sides, join.kind))
    } else {
        format!("fired on the {title}: split {}", split.join(", "))
    });
    Some(tasks)
}

impl Adaptive {
    /// Small partitions merge up to the target, but not so far that slots stand idle.
    fn merged_size(self, sides: &[Sizes; 2]) -> u64 {
        let total: u64 = sides.iter().flat_map(|side| &side.totals).sum();
        total.div_ceil(self.slots as u64).max(self.least_merged).min(self.target)
    }
}

fn why_not(sides: &[Sizes; 2], kind: crate::plan::JoinKind) -> String {
    let largest = |side: &Side| sides[side.index()].totals.iter().copied().max().unwrap_or(0);
    let side = Side::BOTH.into_iter().max_by_key(largest).unwrap_or(Side::Left);
    let (size, limit) = (largest(&side), sides[side.index()].limit);
    match size > limit {
        false => format!("its largest partition is {}, and the limit is {}", words::bytes(size), words::bytes(limit)),
        true if !kind.may_split(side) => "this kind of join may not split its skewed side".into(),
        true => "the skewed partition comes from one map task, and splits only between them".into(),
    }
}

//! The cluster model: each measured task, in order, goes to the first free slot, stage after stage.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::record::{Stage, Task};

/// When and where a task runs, from its stage's start.
pub struct Placement {
    pub slot: usize,
    pub start: f64,
    pub end: f64,
}

pub fn schedule(tasks: &[Task], slots: usize) -> Vec<Placement> {
    // Times are not negative, so their bits sort as they do.
    let mut free: BinaryHeap<_> = (0..slots.min(tasks.len())).map(|slot| Reverse((0f64.to_bits(), slot))).collect();
    let place = |task: &Task| {
        let Reverse((start, slot)) = free.pop().unwrap_or_default();
        let (start, end) = (f64::from_bits(start), f64::from_bits(start) + task.seconds);
        free.push(Reverse((end.to_bits(), slot)));
        Placement { slot, start, end }
    };
    tasks.iter().map(place).collect()
}

pub fn stage_seconds(stage: &Stage, slots: usize) -> f64 {
    schedule(&stage.tasks, slots).iter().map(|placement| placement.end).fold(0.0, f64::max)
}

pub fn cluster_seconds(stages: &[Stage], slots: usize) -> f64 {
    stages.iter().map(|stage| stage_seconds(stage, slots)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_take_the_first_free_slot_and_stages_follow_each_other() {
        let stage = |times: &[f64]| Stage {
            tasks: times.iter().map(|&seconds| Task { seconds, ..Task::default() }).collect(),
            ..Stage::default()
        };
        let stages = [stage(&[1.0, 1.0, 5.0, 1.0]), stage(&[2.0, 3.0])];
        assert_eq!([1, 2, 64].map(|slots| cluster_seconds(&stages, slots)), [13.0, 6.0 + 3.0, 5.0 + 3.0]);
    }
}

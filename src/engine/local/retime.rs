//! A stage lasts as long as its longest task, and of many brief tasks the longest is the one that was disturbed most.
//! A disturbance only adds time, so the longest are timed again, and each keeps its least.

use crate::error::Result;
use crate::record::Task;

const MOST_TIMINGS: u8 = 4;
/// For each stage. A task longer than this is timed once: it loses little to a cold cache or an interrupt.
const BUDGET_SECONDS: f64 = 0.05;

/// Goes on until the longest task has had all its timings, or the budget is spent.
pub fn longest(tasks: &mut [Task], mut time: impl FnMut(usize) -> Result<f64>) -> Result<()> {
    let (mut timings, mut left) = (vec![1; tasks.len()], BUDGET_SECONDS);
    while let Some(task) = tasks.iter_mut().max_by(|left, right| left.seconds.total_cmp(&right.seconds))
        && timings[task.index] < MOST_TIMINGS
        && task.seconds < left
    {
        let seconds = time(task.index)?;
        task.seconds = task.seconds.min(seconds);
        timings[task.index] += 1;
        left -= seconds;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// Each task's milliseconds afterwards, and the tasks that were run again.
    fn retimed(first: &[f64], later: &[f64]) -> (Vec<f64>, Vec<usize>) {
        let task = |(index, milliseconds)| Task { index, seconds: milliseconds / 1e3, ..Task::default() };
        let (mut tasks, mut run) = (first.iter().enumerate().map(task).collect_vec(), Vec::new());
        let time = |index| {
            run.push(index);
            Ok(later[index] / 1e3)
        };
        longest(&mut tasks, time).unwrap();
        (tasks.iter().map(|task| (task.seconds * 1e3).round()).collect(), run)
    }

    #[test]
    fn a_disturbed_task_gives_way_to_the_real_straggler() {
        assert_eq!(retimed(&[1.0, 9.0, 5.0], &[1.0, 1.0, 6.0]), (vec![1.0, 1.0, 5.0], vec![1, 2, 2, 2]));
    }

    #[test]
    fn the_budget_bounds_the_work() {
        assert_eq!(retimed(&[30.0, 1.0], &[29.0, 1.0]), (vec![29.0, 1.0], vec![0]));
        assert_eq!(retimed(&[900.0, 1.0], &[800.0, 1.0]), (vec![900.0, 1.0], vec![]));
    }
}

//! The local engine: a plan as stages of single-threaded polars tasks, each timed.

mod adaptive;
mod block;
mod check;
mod retime;
mod shuffle;
mod stage;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use polars::prelude::{DataFrame, Float64Type};

use super::{Engine, Probe, Reference, RunOptions, Sample, Summary};
use crate::data::series;
use crate::error::Result;
use crate::input::{self, Split};
use crate::parallel::Workers;
use crate::plan::{Field, Operator, Plan, Program, Scan, distribute, lower, optimize, print};
use crate::random::Stream;
use check::Expected;
use stage::Job;

/// Enough to keep the threads busy while counting keys.
const PROBE_PARTITIONS: usize = 16;

pub struct Source {
    pub table: Arc<input::Table>,
    pub splits: Vec<Split>,
}

pub struct Local {
    sources: HashMap<String, Source>,
    workers: Workers,
    expected: RefCell<Option<Expected>>,
}

impl Source {
    fn read(&self, scan: &Scan, split: &Split) -> Result<DataFrame> {
        let frame = self.table.read(split, &scan.read.iter().map(|field| field.name.as_str()).collect_vec())?;
        Ok(lower::relabeled(frame, &scan.read)?)
    }
}

impl Local {
    pub fn new(sources: HashMap<String, Source>, workers: Workers) -> Self {
        Self { sources, workers, expected: RefCell::default() }
    }
}

/// The plan as one task over all the rows.
fn undivided(sources: &HashMap<String, Source>, node: &Plan, random: Stream) -> Result<DataFrame> {
    crate::parallel::check_interrupt()?;
    if let Operator::Scan(scan) = &node.operator {
        let source = &sources[&scan.table];
        return source.read(scan, &source.table.whole());
    }
    let inputs =
        node.inputs.iter().zip(0..).map(|(input, nth)| undivided(sources, input, random.fork(nth))).try_collect()?;
    Ok(lower::operator(node, inputs, random)?)
}

impl Probe for Local {
    fn summarize(&self, groups: &Plan, by: &Field, top: usize, summed: &[Field]) -> Result<Summary> {
        let program = Program::new(groups.clone(), PROBE_PARTITIONS);
        let frames = Job::new(&self.sources, self.workers, &program, RunOptions::default())
            .run(&distribute::for_running(&program))?;
        let order = super::greatest_first(groups, by);
        let total = |field: &Field| {
            let part = |frame| {
                Ok(series::ordinals::<Float64Type>(&lower::evaluate(frame, &field.expr())?)?
                    .iter()
                    .flatten()
                    .sum::<f64>())
            };
            frames.iter().map(part).sum::<Result<f64>>()
        };
        let totals = summed.iter().map(total).try_collect()?;
        let groups = frames.iter().map(|frame| frame.height() as u64).sum();
        let leaders = self.workers.map(frames, |frame| Ok(lower::sorted(frame, &order, Some(top as u64))?))?;
        let leaders = lower::sorted(series::stack(leaders)?, &order, Some(top as u64))?;
        Ok(Summary { groups, top: (0..leaders.height()).map(|row| series::row(&leaders, row)).collect(), totals })
    }
}

impl Engine for Local {
    fn memory(&self) -> Option<u64> {
        Some(crate::machine::memory())
    }

    fn take_reference(&self, query: &Program) -> Result<Reference> {
        self.expected.take();
        // Where ties or rand() could matter, a second run that settles them otherwise shows whether they do.
        let other = optimize::may_vary(&query.plan).then(|| optimize::reverse_ties(query.plan.clone()));
        let plans = [&query.plan].into_iter().chain(&other).zip(0..);
        let sources = &self.sources;
        let mut answers = self.workers.map(plans, |(plan, nth)| undivided(sources, plan, Stream::new(nth)))?;
        let expected = Expected::new(&query.plan, answers.remove(0), answers.pop(), self.workers)?;
        let reference = expected.answer.reference();
        self.expected.replace(Some(expected));
        Ok(reference)
    }

    fn run(&self, program: &Program, options: RunOptions) -> Result<Sample> {
        let plan = distribute::for_running(program);

        let mut job = Job::new(&self.sources, self.workers, program, options);
        let frames = job.run(&plan)?;
        let wall_seconds = job.elapsed().as_secs_f64();

        let expected = self.expected.borrow();
        let expected = expected.as_ref().ok_or_else(super::no_reference)?;
        let mismatch = expected.compare(&frames, options.is_rewrite, self.workers)?;
        if let Some(path) = options.keep {
            super::save(in_final_order(&program.plan, frames)?, path)?;
        }
        Ok(Sample { wall_seconds, waiting: Some(job.waiting()), stages: job.stages, notes: job.notes, mismatch })
    }
}

/// The tasks' rows as one answer, under its columns' names and sorted if its `ORDER BY` names only those.
fn in_final_order(plan: &Plan, frames: Vec<DataFrame>) -> Result<DataFrame> {
    let fields = plan.fields();
    let order = match &plan.operator {
        Operator::Sort(order) => order.clone(),
        _ => Vec::new(),
    };
    let mut answer = lower::sorted(series::stack(frames)?, &order, None)?;
    answer.set_column_names(&print::distinct_names(&fields))?;
    Ok(answer)
}

//! Plans to timed tasks.

pub mod local;

use std::path::Path;
use std::time::Duration;

use crate::data::Value;
use crate::error::Result;
use crate::plan::{Field, Plan, Program};
use crate::record::Stage;

/// Answers a strategy's questions about the data.
pub trait Probe {
    /// Runs a plan whose rows are groups, and gives the `top` ones by `by`.
    fn summarize(&self, groups: &Plan, by: &Field, top: usize, summed: &[Field]) -> Result<Summary>;
}

pub struct Summary {
    pub groups: u64,
    /// The greatest first. Ties are in the order of their columns.
    pub top: Vec<Vec<Value>>,
    /// The total of each `summed` column over all groups.
    pub totals: Vec<f64>,
}

pub trait Engine: Probe {
    /// Runs the query with no exchange. Later runs are checked against its answer.
    fn take_reference(&self, query: &Program) -> Result<Reference>;

    fn run(&self, program: &Program, options: RunOptions) -> Result<Sample>;
}

pub struct Reference {
    pub rows: u64,
    /// The columns whose values the query leaves open, through ties or `rand()`.
    pub undetermined: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct RunOptions<'a> {
    /// A user's rewrite may widen types, and may settle ties its own way.
    pub is_rewrite: bool,
    pub timeout: Option<Duration>,
    /// Where to save the answer.
    pub keep: Option<&'a Path>,
}

/// One run of one plan.
pub struct Sample {
    pub wall_seconds: f64,
    pub stages: Vec<Stage>,
    pub notes: Vec<String>,
    /// Absent if the answer is the reference's.
    pub mismatch: Option<Mismatch>,
}

#[derive(Debug, Default)]
pub struct Mismatch {
    pub reason: String,
    /// The first rows that differ.
    pub differences: Vec<String>,
    /// The largest relative error of a number, among the rows whose keys agree.
    pub largest_error: Option<f64>,
}

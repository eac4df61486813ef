//! A scenario with the shape of real data.
//!
//! [`survey`] measures files, and [`export`] works from a top-N count and guesses the rest. Both give a
//! [`sketch`], whose keys then get stand-ins and definitions.

mod export;
mod keys;
mod likeness;
mod measure;
mod query;
mod runs;
mod sketch;
mod stand_in;
mod survey;
mod text;

use itertools::Itertools;

pub use likeness::Likeness;

use crate::error::Result;
use crate::input::CsvOptions;
use crate::parallel::Workers;
use crate::progress::Progress;

pub struct CloneOptions {
    /// Each is `PATH` or `NAME=PATH`.
    pub tables: Vec<String>,
    /// Columns, as `table.column`, that share their keys.
    pub joins: Vec<(String, String)>,
    pub sql: Option<String>,
    pub keep_values: bool,
    pub partitions: usize,
    /// In place of `tables`: a table's name, and a CSV of its heaviest keys.
    pub counts: Vec<(String, String)>,
    pub rows: Vec<(String, u64)>,
    pub distinct: Vec<(String, u64)>,
    pub ddl: Option<String>,
    pub csv: CsvOptions,
    pub workers: Workers,
}

pub struct Cloned {
    pub scenario: String,
    pub likeness: Vec<Likeness>,
    /// Where it is unlike the original.
    pub notes: Vec<String>,
}

pub fn clone(options: &CloneOptions, progress: &dyn Progress) -> Result<Cloned> {
    let (mut sketch, query) =
        if options.counts.is_empty() { survey::sketch(options, progress)? } else { export::sketch(options)? };
    let stand_ins: Vec<_> =
        sketch.keys.iter().map(|group| keys::define(group, &mut sketch.tables, options)).try_collect()?;
    let mut notes = sketch.tables.iter().flat_map(|table| table.left_out()).collect_vec();
    let sql = query.sql(&sketch, &stand_ins, options.keep_values, &mut notes);
    let scenario = text::scenario(&sketch, sql.as_deref(), &notes, options);
    progress.begin("measuring the clone", 0);
    Ok(Cloned { likeness: likeness::measure(&sketch, &scenario, options)?, scenario, notes })
}

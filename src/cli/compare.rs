use std::path::PathBuf;

use super::{Outcome, Session, one_of, ratio};
use crate::analysis::compare::{self, Judgement, Metric};
use crate::error::Result;
use crate::record::Record;
use crate::{files, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// The record to hold the new one against
    #[arg(value_name = "OLD.json")]
    old: PathBuf,
    /// The record to judge
    #[arg(value_name = "NEW.json")]
    new: PathBuf,
    /// The slowdown that is let through
    #[arg(long, value_name = "SHARE", default_value = "10%", value_parser = ratio)]
    threshold: f64,
    /// Which time to judge
    #[arg(long, default_value = "cluster", value_parser = one_of(&[("cluster", Metric::Cluster), ("wall", Metric::Wall)]))]
    metric: Metric,
    /// Fail on an inconclusive result too
    #[arg(long)]
    strict: bool,
    /// Also write the result as Markdown, for a pull request
    #[arg(long, value_name = "FILE.md")]
    out: Option<PathBuf>,
}

pub fn main(Arguments { old, new, threshold, metric, strict, out }: Arguments, session: &Session) -> Result<Outcome> {
    out.as_deref().map_or(Ok(()), |out| files::check_replaces_only(out, &["md", "markdown"]))?;
    let comparison = compare::compare(&Record::read(old)?, &Record::read(new)?, metric, threshold)?;
    let document = report::comparison::document(&comparison, strict);
    session.print(&comparison, || document.terminal())?;
    out.map_or(Ok(()), |out| files::save(&out, report::markdown::page(&[document])))?;
    let fails = comparison.count(Judgement::Regressed) > 0 || (strict && comparison.count(Judgement::Inconclusive) > 0);
    Ok(if fails { Outcome::Finding } else { Outcome::Fine })
}

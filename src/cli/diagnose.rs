use std::path::PathBuf;

use super::{Outcome, Session};
use crate::analysis::application;
use crate::error::Result;
use crate::input::events::Application;
use crate::progress::Progress;
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Spark event log: a file, or the folder of a rolling one
    #[arg(value_name = "EVENTLOG")]
    log: PathBuf,
}

pub fn main(arguments: Arguments, session: &Session) -> Result<Outcome> {
    session.progress.begin("reading the log", 0);
    let diagnosis = application::diagnose(&Application::open(&arguments.log)?);
    session.print(&diagnosis, || report::application::document(&diagnosis).terminal())?;
    Ok(Outcome::Fine)
}

//! A progress bar on standard error, drawn only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::progress::Progress;

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        Self(ProgressBar::no_length())
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

impl Progress for Bar {
    fn begin(&self, step: &str, total: u64) {
        if self.0.is_hidden() {
            return;
        }
        let template = if total == 0 { "{spinner} {msg}" } else { "{spinner} {msg} [{bar:30}] {percent}%, {eta} left" };
        self.0.set_style(
            ProgressStyle::with_template(template)
                .map_or(ProgressStyle::default_bar(), |style| style.progress_chars("=> ")),
        );
        self.0.set_length(total);
        self.0.set_message(step.to_owned());
        self.0.reset();
        self.0.enable_steady_tick(Duration::from_millis(200));
    }

    fn advance(&self, units: u64) {
        self.0.inc(units);
    }
}

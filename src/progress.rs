//! How long work tells its caller where it is.

/// Receives progress. The unit type ignores it.
pub trait Progress: Sync {
    /// A new step of `total` units begins.
    fn begin(&self, _step: &str, _total: u64) {}
    /// So many more units of the step are done.
    fn advance(&self, _units: u64) {}
}

impl Progress for () {}

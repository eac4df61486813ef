//! Whether one run was really slower than another. Noise only adds time, so each is known by its least.

use itertools::Itertools;

use crate::record::Yardstick;

const LEAST_SAMPLES: usize = 4;
/// On an unsteady machine, two runs of one plan differ by up to this even after the yardstick is allowed for.
const MOST_DRIFT: f64 = 0.15;
/// Short of that, they differ by less than this many times the yardstick's own unsteadiness.
const DRIFT_FACTOR: f64 = 3.0;

/// One strategy's time in one run.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    pub least: f64,
    /// How far the third fastest sample is above the fastest, as a share.
    spread: f64,
    pub samples: usize,
    yardstick: Option<Yardstick>,
}

#[derive(Debug, PartialEq)]
pub enum Shift {
    TooFew,
    Slower,
    /// Over the threshold, and no more than noise of this share could explain.
    Unclear(f64),
    Faster,
    None,
}

impl Timing {
    pub fn new(samples: &[f64], disturbance: f64, yardstick: Option<Yardstick>) -> Option<Self> {
        let fastest = samples.iter().copied().k_smallest_by(3, f64::total_cmp).collect_vec();
        let (first, third) = (fastest.first()?, fastest.last()?);
        Some(Self {
            least: first / (1.0 + disturbance),
            spread: third / first - 1.0,
            samples: samples.len(),
            yardstick,
        })
    }

    /// As a multiple of another time in its run. That has its own noise, and stands in for the yardstick.
    pub fn per(self, unit: Self) -> Self {
        let samples = self.samples.min(unit.samples);
        Self { least: self.least / unit.least, spread: self.spread + unit.spread, samples, yardstick: None }
    }

    /// How many times as long the yardstick took as in the earlier run.
    pub fn machine_ratio(self, old: Self) -> Option<f64> {
        Some(self.yardstick?.calm_seconds / old.yardstick?.calm_seconds)
    }

    pub fn ratio(self, old: Self) -> f64 {
        self.least / old.least / self.machine_ratio(old).unwrap_or(1.0)
    }

    /// The slowdown, as a share, that would be no surprise if nothing had changed.
    fn noise(self, old: Self) -> f64 {
        let Some((now, before)) = self.yardstick.zip(old.yardstick) else { return old.spread + self.spread };
        let [busy, was_busy] = [now, before].map(|own| own.usual_seconds / own.calm_seconds - 1.0);
        let unsteadiness = busy.max(was_busy) + (now.calm_seconds / before.calm_seconds - 1.0).abs();
        // A long task has no calm moment to itself, so it may slow as much as the yardstick usually did.
        old.spread.max(busy - was_busy).max((DRIFT_FACTOR * unsteadiness).min(MOST_DRIFT))
    }
}

pub fn shift(old: Timing, new: Timing, threshold: f64) -> Shift {
    let (slowdown, gain) = (new.ratio(old) - 1.0, old.ratio(new) - 1.0);
    if old.samples.min(new.samples) < LEAST_SAMPLES {
        Shift::TooFew
    } else if slowdown > threshold {
        if slowdown > new.noise(old) { Shift::Slower } else { Shift::Unclear(new.noise(old)) }
    } else if gain > threshold.max(old.noise(new)) {
        Shift::Faster
    } else {
        Shift::None
    }
}

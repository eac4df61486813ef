//! Whether one set of times is really above another: the one-sided Mann–Whitney test, which assumes no
//! distribution and is not moved by an outlier.

use itertools::Itertools;

use super::median;

/// The greatest chance of seeing such samples if nothing changed. A comparison tests many strategies.
const LEVEL: f64 = 0.02;
/// The exact distribution's table grows with the square of this, so later samples are left out.
const MOST_SAMPLES: usize = 100;

#[derive(Debug, PartialEq)]
pub enum Shift {
    /// Not even the clearest difference would be significant.
    TooFew,
    Slower,
    /// The medians differ by more than the threshold, and chance could explain it.
    Unclear,
    Faster,
    None,
}

pub fn shift(old: &[f64], new: &[f64], threshold: f64) -> Shift {
    let [old, new] = [old, new].map(|times| &times[..times.len().min(MOST_SAMPLES)]);
    let is_over = |low: &[f64], high: &[f64]| {
        median(high.iter().copied()) > median(low.iter().map(|time| time * (1.0 + threshold)))
    };
    let is_significant = |low: &[f64], high: &[f64]| {
        let against =
            low.iter().cartesian_product(high).filter(|(low, high)| *low * (1.0 + threshold) >= **high).count();
        chance(low.len(), high.len(), against) <= LEVEL
    };
    if chance(old.len(), new.len(), 0) > LEVEL {
        Shift::TooFew
    } else if is_over(old, new) {
        if is_significant(old, new) { Shift::Slower } else { Shift::Unclear }
    } else if is_over(new, old) && is_significant(new, old) {
        Shift::Faster
    } else {
        Shift::None
    }
}

/// The chance that, in a random order of two samples of these sizes, at most `pairs` pairs go one way.
fn chance(left: usize, right: usize, pairs: usize) -> f64 {
    // The counts are the coefficients of a Gaussian binomial, built a factor at a time.
    let (mut orders, mut all) = (vec![0.0; pairs + 1], 1.0);
    orders[0] = 1.0;
    for factor in 1..=left {
        (factor..=pairs).for_each(|count| orders[count] += orders[count - factor]);
        (right + factor..=pairs).rev().for_each(|count| orders[count] -= orders[count - right - factor]);
        all *= (right + factor) as f64 / factor as f64;
    }
    orders.iter().sum::<f64>() / all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chance_is_that_of_counting_every_order() {
        for pairs in 0..=20 {
            let against =
                |places: &Vec<usize>| places.iter().enumerate().map(|(nth, place)| place - nth).sum::<usize>();
            let counted = (0..9).combinations(4).filter(|places| against(places) <= pairs).count();
            assert!((chance(4, 5, pairs) - counted as f64 / 126.0).abs() < 1e-12, "{pairs}");
        }
    }
}

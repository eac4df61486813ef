//! Numbers drawn from a distribution, and cut to a range by drawing again.

use rand_distr::{Distribution, Exp1, Poisson, StandardNormal};

use crate::data::{Data, Type, Vector, decimal, time};
use crate::random::{Stream, Words, below, unit};
use crate::scenario::Law;

/// A range that keeps fewer draws than this would take too long to fill.
const LEAST_KEPT: f64 = 0.002;
const TRIAL_DRAWS: u64 = 20_000;

#[derive(Debug)]
pub struct Sampler {
    shape: Shape,
    /// What a draw is multiplied by before it is rounded. Absent for floats.
    unit: Option<f64>,
    ty: Type,
    /// Both ends are kept, in the rounded units.
    kept: (f64, f64),
}

#[derive(Debug)]
enum Shape {
    Stated(Law),
    Poisson(Poisson<f64>),
}

impl Sampler {
    /// Fails with a problem and how to mend it.
    pub fn new(law: &Law, min: Option<f64>, max: Option<f64>, ty: &Type) -> Result<Self, (String, &'static str)> {
        let shape = match law {
            Law::Poisson { mean } => {
                Shape::Poisson(Poisson::new(*mean).map_err(|cause| (cause.to_string(), "lower the mean"))?)
            }
            other => Shape::Stated(other.clone()),
        };
        let unit = ty.bounds().map(|_| decimal::power(ty.scale()) as f64);
        let in_units = |end: f64| unit.map_or(end, |unit| format!("{:.6}", end * unit).parse().unwrap_or(end));
        let stated = (min.map_or(f64::NEG_INFINITY, in_units), max.map_or(f64::INFINITY, in_units));
        // The nearest float to a type's bound may lie just outside it.
        let inside =
            |bound: i128| if bound.abs() < 1 << 53 { bound as f64 } else { (bound as f64) * (1.0 - f64::EPSILON) };
        let holds = ty.bounds().map_or((f64::MIN, f64::MAX), |(least, greatest)| (inside(least), inside(greatest)));
        let sampler = Self { shape, unit, ty: ty.clone(), kept: (stated.0.max(holds.0), stated.1.min(holds.1)) };

        let trial: Vec<_> = (0..TRIAL_DRAWS).map(|row| sampler.draw(&mut Stream::new(0).words(row))).collect();
        let share = |(low, high): (f64, f64)| {
            trial.iter().filter(|draw| (low..=high).contains(draw)).count() as f64 / TRIAL_DRAWS as f64
        };
        if share(stated) < LEAST_KEPT {
            return Err((
                "almost none of this distribution lies between `min` and `max`".into(),
                "widen them, or move the distribution",
            ));
        }
        if share(sampler.kept) < share(stated) {
            return Err((
                format!("this distribution gives values that {ty} cannot hold"),
                "give it a `min` and `max`, or the column a wider `type`",
            ));
        }
        Ok(sampler)
    }

    #[inline(always)]
    fn draw(&self, words: &mut Words) -> f64 {
        let normal = |words: &mut Words| -> f64 { StandardNormal.sample(words) };
        let exponential = |words: &mut Words| -> f64 { Exp1.sample(words) };
        let number = match &self.shape {
            Shape::Poisson(poisson) => poisson.sample(words),
            Shape::Stated(Law::Normal { mean, std_dev }) => mean + std_dev * normal(words),
            Shape::Stated(Law::LogNormal { median, sigma }) => median * libm::exp(sigma * normal(words)),
            Shape::Stated(Law::Exponential { mean } | Law::Poisson { mean }) => mean * exponential(words),
            Shape::Stated(Law::Pareto { scale, shape }) => scale * libm::exp(exponential(words) / shape),
            Shape::Stated(Law::Quantiles(points)) => {
                let place = unit(words.word()) * (points.len() - 1) as f64;
                let (low, high) = (points[place as usize], points[place as usize + 1]);
                low + (high - low) * (place - place as usize as f64)
            }
        };
        match self.unit {
            Some(unit) => round(number * unit),
            None if matches!(self.ty, Type::Float32) => f64::from(number as f32),
            None => number,
        }
    }

    pub fn values(&self, rows: &[u64], stream: Stream) -> Vector {
        let numbers = rows.iter().map(|&row| {
            let mut words = stream.words(row);
            loop {
                let number = self.draw(&mut words);
                if number >= self.kept.0 && number <= self.kept.1 {
                    return number;
                }
            }
        });
        Vector::from(match self.unit {
            None => Data::Floats(numbers.collect()),
            Some(_) if self.ty.is_wide() => Data::Wide(numbers.map(|number| number as i128).collect()),
            Some(_) => Data::Ints(numbers.map(|number| number as i64).collect()),
        })
    }
}

/// To the nearest whole number. `f64::round` is a library call on x86-64.
#[inline(always)]
fn round(number: f64) -> f64 {
    const WHOLE_ABOVE: f64 = (1u64 << 52) as f64;
    if number.abs() < WHOLE_ABOVE { (number.abs() + WHOLE_ABOVE - WHOLE_ABOVE).copysign(number) } else { number }
}

/// Timestamps in a range, with a weight for each hour of the day.
#[derive(Debug)]
pub struct Hourly {
    first_day: i64,
    /// The running weight at the start of each hour, and at the day's end.
    totals: Vec<f64>,
    /// The range's ends, as running weights from `first_day`.
    span: (f64, f64),
    range: (i64, i64),
}

impl Hourly {
    /// None if no hour of the range has any weight.
    pub fn new(low: i64, high: i64, weights: &[f64]) -> Option<Self> {
        let totals: Vec<_> = (0..=weights.len()).map(|hours| weights[..hours].iter().sum::<f64>()).collect();
        let first_day = low.div_euclid(time::DAY);
        let running = |micros: i64| {
            let (day, hour) =
                (micros.div_euclid(time::DAY) - first_day, (micros.rem_euclid(time::DAY) / time::HOUR) as usize);
            day as f64 * totals[24]
                + totals[hour]
                + weights[hour] * micros.rem_euclid(time::HOUR) as f64 / time::HOUR as f64
        };
        let span = (running(low), running(high));
        (span.1 - span.0 > 1e-9 * totals[24]).then_some(Self { first_day, totals, span, range: (low, high) })
    }

    pub fn values(&self, rows: &[u64], stream: Stream) -> Vector {
        let time = |&row: &u64| {
            let mut words = stream.words(row);
            let weight = self.span.0 + unit(words.word()) * (self.span.1 - self.span.0);
            let (day, within) = ((weight / self.totals[24]) as i64, weight % self.totals[24]);
            let hour = self.totals.partition_point(|total| *total <= within) as i64 - 1;
            let start = (self.first_day + day) * time::DAY + hour * time::HOUR;
            let (from, to) = (start.clamp(self.range.0, self.range.1 - 1), (start + time::HOUR).min(self.range.1));
            from + below(words.word(), (to - from).max(1) as u64) as i64
        };
        Data::Ints(rows.iter().map(time).collect()).into()
    }
}

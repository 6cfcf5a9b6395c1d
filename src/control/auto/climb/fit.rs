//! The least-squares fits of the readings to the rate, one for each sensor, shape and kind of traffic.
//! Metric values are shares of the scale in here.

use super::disturbance::{Series, Traffic, Whitener, dot};
use crate::control::auto::{sensor::Sensor, shape::Shape, view::Moment};

/// The highest rate's load is at most this, or the target could not have taken it.
pub const HEAVIEST_LOAD: f64 = 2.5;
/// The noise of one scrape that is assumed at first, and for how many readings that counts.
const USUAL_NOISE: f64 = 0.018;
const USUAL_NOISE_WORTH: i32 = 2;
/// Noise, and other traffic's swings, are unlikely beyond these.
const LOUD_NOISE: f64 = 0.12;
const WIDE_SWING: f64 = 0.25;
/// The share of the readings' variation that no fit explains, since no sensor on the grid is exact.
const MISFIT: f64 = 0.004;
const EXPECTED_BEND_ODDS: f64 = 0.3;
const UNEXPECTED_BEND_ODDS: f64 = 0.02;
/// An unexpected bend is also doubted if the noise passes this share of the reading: the fear of one
/// slows a climb, and a noisy CPU would never dispel it.
const UNEXPECTED_BEND_NOISE: f64 = 0.045;
/// The odds that the sensor is not like the one that was known.
const OTHER_SENSOR: f64 = 0.01;

pub struct Fit {
    pub sensor: Sensor,
    pub traffic: Traffic,
    pub curve: Curve,
    /// The whitened sums of rate², rate × reading and reading².
    sums: [f64; 3],
    least_residual: f64,
    freedom: i32,
    /// The seen rate and the straightened reading at the end.
    end: (f64, f64),
    /// The logarithm of the weight at the best gain.
    pub log_weight: f64,
}

impl Fit {
    fn residual(&self, gain: f64) -> f64 {
        let [rates, products, readings] = self.sums;
        readings + gain * (gain * rates - 2.0 * products)
    }

    /// How likely the readings are with this `gain`, against the best one.
    pub fn likelihood(&self, gain: f64) -> f64 {
        (self.least_residual / self.residual(gain)).min(1.0).sqrt().powi(self.freedom)
    }

    /// What the straightened metric would read now without the drain, at this `gain`.
    pub fn background(&self, gain: f64) -> f64 {
        self.end.1 - gain * self.end.0
    }

    /// The standard deviation of the noise of one scrape.
    pub fn noise(&self) -> f64 {
        (self.least_residual / f64::from(self.freedom)).sqrt()
    }
}

/// A shape, straightened near the geometric mean of the readings: there it leaves their volume as
/// it is, so that the likelihoods of shapes compare.
#[derive(Clone, Copy)]
pub struct Curve {
    pub shape: Shape,
    pub anchor: f64,
    odds: f64,
    loud_noise: f64,
}

impl Curve {
    fn guesses(values: &[f64], now: &Moment) -> impl Iterator<Item = Self> {
        let anchor = (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp();
        let (odds, noise) =
            if now.expects_bend { (EXPECTED_BEND_ODDS, 1.0) } else { (UNEXPECTED_BEND_ODDS, UNEXPECTED_BEND_NOISE) };
        let bending = Self { shape: Shape::Bending, anchor, odds, loud_noise: LOUD_NOISE.min(noise * anchor) };
        let straight = Self { shape: Shape::Straight, anchor: 1.0, odds: 1.0, loud_noise: LOUD_NOISE };
        [straight, bending].into_iter().filter(|curve| curve.anchor > 0.0)
    }

    pub fn straighten(self, value: f64) -> f64 {
        self.shape.straighten(value, self.anchor)
    }
}

/// A series after whitening, and the mean of its last two values before.
struct Whitened {
    series: Series,
    end: f64,
}

impl Whitened {
    fn new(series: &[f64], whitener: &Whitener) -> Self {
        let end = f64::midpoint(series[series.len() - 1], series[series.len().saturating_sub(2)]);
        Self { series: whitener.whiten(series), end }
    }
}

/// Fits at least one reading, each a time and a value.
pub fn fit_all(readings: &[(f64, f64)], now: &Moment, highest: f64, known: Option<Sensor>) -> Vec<Fit> {
    let (times, values): (Vec<_>, Vec<_>) =
        readings.iter().map(|(at, value)| ((at - now.at) / now.period, value / now.scale)).unzip();
    let straightened = |curve: Curve| (curve, values.iter().map(|value| curve.straighten(*value)).collect::<Vec<_>>());
    let curves: Vec<_> = Curve::guesses(&values, now).map(straightened).collect();
    let seen = |sensor: Sensor| (sensor, readings.iter().map(|(at, _)| now.seen_by(sensor, *at)).collect::<Vec<_>>());
    let sensors: Vec<_> = Sensor::grid().map(seen).collect();

    let mut fits = Vec::new();
    for same_window in sensors.chunk_by(|a, b| a.0.window() == b.0.window()) {
        for traffic in Traffic::GUESSES {
            let whitener = Whitener::new(&times, same_window[0].0.window(), traffic);
            let log_shrinkage = whitener.log_shrinkage();
            let curves: Vec<_> = curves.iter().map(|(curve, y)| (*curve, Whitened::new(y, &whitener))).collect();
            for (sensor, rates) in same_window {
                let rates = Whitened::new(rates, &whitener);
                let is_other = known.is_some_and(|known| !known.is_like(*sensor));
                let odds = sensor.odds(now.interval / now.period) * if is_other { OTHER_SENSOR } else { 1.0 };
                fits.extend(curves.iter().map(|(curve, values)| {
                    let mut fit = least_squares(*sensor, traffic, *curve, (&rates, values), readings.len(), highest);
                    fit.log_weight += (odds * traffic.odds * curve.odds).ln() - log_shrinkage;
                    fit
                }));
            }
        }
    }
    fits
}

/// The size of the noise is integrated out, which leaves a Student's t distribution of the gain.
fn least_squares(
    sensor: Sensor,
    traffic: Traffic,
    curve: Curve,
    (rates, values): (&Whitened, &Whitened),
    count: usize,
    highest: f64,
) -> Fit {
    let (x, y) = (&rates.series, &values.series);
    let sums = [dot(x, x), dot(x, y), (1.0 + MISFIT) * dot(y, y) + f64::from(USUAL_NOISE_WORTH) * USUAL_NOISE.powi(2)];
    let (freedom, end) = (count as i32 - 1 + USUAL_NOISE_WORTH, (rates.end, values.end));
    let mut fit = Fit { sensor, traffic, curve, sums, least_residual: 0.0, freedom, end, log_weight: 0.0 };
    let gain = (sums[1] / sums[0].max(f64::MIN_POSITIVE)).clamp(0.0, HEAVIEST_LOAD / highest);
    fit.least_residual = fit.residual(gain);
    let loudness = (fit.noise() / curve.loud_noise).powi(2) + (fit.noise() * traffic.size / WIDE_SWING).powi(2);
    fit.log_weight = -0.5 * (loudness + f64::from(freedom) * fit.least_residual.ln());
    fit
}

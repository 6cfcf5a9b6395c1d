//! From what each hypothesis expects to the rate that is the best bet.

use super::gaussian::{Gaussian, Vector, chance_below};
use super::shape::Shape;

/// The accepted chance of being above the setpoint. About a quarter is best where a point above it
/// hurts three times as much as a point left unused.
const CHANCE_ABOVE: f64 = 0.26;
/// An overload is this far above the setpoint, as a share of the scale.
pub const OVERLOAD: f64 = 0.2;
/// The accepted chance that a rate which has not been tried overloads the target.
const DARING: f64 = 0.04;
/// For that risk, weights are raised to this power: a few readings make them surer than they should be.
const HUMILITY: f64 = 0.75;

/// The load that one hypothesis expects, as a line over the rate, and its doubt.
pub struct Forecast {
    weight: f64,
    shape: Shape,
    background: f64,
    gain: f64,
    /// The load's variance, as the coefficients of 1, the rate and its square.
    variance: [f64; 3],
}

impl Forecast {
    /// The straightened load is `fixed` plus the rate times `per_rate`.
    pub fn new(weight: f64, shape: Shape, state: &Gaussian, fixed: &Vector, per_rate: &Vector) -> Self {
        let variance = [
            state.covariance_of(fixed, fixed),
            2.0 * state.covariance_of(fixed, per_rate),
            state.covariance_of(per_rate, per_rate),
        ];
        Self { weight, shape, background: state.mean_of(fixed), gain: state.mean_of(per_rate).max(0.0), variance }
    }

    fn chance_above(&self, level: f64, rate: f64, scale: f64) -> f64 {
        let variance = self.variance[0] + rate * (self.variance[1] + rate * self.variance[2]);
        let excess = self.background + self.gain * rate - self.shape.straighten(level, scale);
        chance_below(excess / variance.max(f64::MIN_POSITIVE).sqrt())
    }
}

/// What all hypotheses expect.
pub struct Outlook {
    pub forecasts: Vec<Forecast>,
    pub scale: f64,
}

impl Outlook {
    fn mean(&self, of: impl Fn(&Forecast) -> f64) -> f64 {
        self.forecasts.iter().map(|forecast| forecast.weight * of(forecast)).sum()
    }

    /// The expected metric at `rate`.
    pub fn load(&self, rate: f64) -> f64 {
        self.mean(|forecast| forecast.shape.bend(forecast.background + forecast.gain * rate, self.scale))
    }

    /// The expected rise of the metric for each message a second, near the setpoint.
    pub fn gain(&self) -> f64 {
        self.mean(|forecast| forecast.gain)
    }

    /// The highest rate up to `ceiling` that is a good bet, and unlikely to overload the target
    /// if it is higher than is `trusted`.
    pub fn best_rate(&self, setpoint: f64, ceiling: f64, trusted: f64) -> f64 {
        let overload = setpoint + OVERLOAD * self.scale;
        let voices: Vec<_> = self.forecasts.iter().map(|forecast| forecast.weight.powf(HUMILITY)).collect();
        let chance_of_overload = |rate| {
            let chances = self.forecasts.iter().map(|forecast| forecast.chance_above(overload, rate, self.scale));
            chances.zip(&voices).map(|(chance, voice)| chance * voice).sum::<f64>() / voices.iter().sum::<f64>()
        };
        let acceptable = |rate| {
            self.mean(|forecast| forecast.chance_above(setpoint, rate, self.scale)) <= CHANCE_ABOVE
                && (rate <= trusted || chance_of_overload(rate) <= DARING)
        };
        if acceptable(ceiling) {
            return ceiling;
        }
        let (mut low, mut high) = (0.0, ceiling);
        for _ in 0..13 {
            let middle = f64::midpoint(low, high);
            *if acceptable(middle) { &mut low } else { &mut high } = middle;
        }
        low
    }
}

//! Every explanation of the latest readings, a `fit` and a gain, with its chance.

use super::capacity;
use super::fit::{Fit, HEAVIEST_LOAD, fit_all};
use super::spread::Spread;
use crate::control::auto::{
    gaussian::chance_below,
    hypothesis::{BELOW_NOTHING, ZERO_SLOP},
    sensor::Sensor,
    shape::Shape,
    view::Moment,
};

/// How many gains are tried, and the factor from one to the next.
const GAINS: i32 = 56;
const GAIN_STEP: f64 = 1.12;
/// Fits, and explanations, that are this much less likely than the best fit are left out.
const NEGLIGIBLE_FIT: f64 = 0.000_1;
const NEGLIGIBLE: f64 = 0.000_01;

/// One account of the plant, in the metric's units.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub sensor: Sensor,
    pub shape: Shape,
    pub weight: f64,
    pub gain: f64,
    pub gain_deviation: f64,
    /// The standard deviation of the noise of one scrape, straightened.
    pub noise: f64,
    /// Whether other traffic moves by more than the noise.
    pub wanders: bool,
}

struct Explanation {
    fit: usize,
    /// In shares of the scale.
    gain: f64,
    weight: f64,
}

pub struct Survey {
    fits: Vec<Fit>,
    /// Sorted by fit, with weights that add up to 1.
    explanations: Vec<Explanation>,
    scale: f64,
    highest: f64,
}

impl Survey {
    /// `None` if nothing explains the `readings`, which are of rates up to `highest`.
    pub fn new(
        readings: &[(f64, f64)],
        now: &Moment,
        highest: f64,
        greatest_rate: f64,
        known: Option<Sensor>,
    ) -> Option<Self> {
        let mut fits = fit_all(readings, now, highest, known);
        let best = fits.iter().map(|fit| fit.log_weight).fold(f64::MIN, f64::max);
        fits.retain(|fit| fit.log_weight > best + NEGLIGIBLE_FIT.ln());

        let gains: Vec<_> = gains(highest, greatest_rate).collect();
        let mut explanations = Vec::new();
        for (index, fit) in fits.iter().enumerate() {
            let peak = (fit.log_weight - best).exp();
            for &(gain, odds) in &gains {
                let weight = peak * odds * fit.likelihood(gain) * is_within_reading(fit, gain);
                if weight > NEGLIGIBLE {
                    explanations.push(Explanation { fit: index, gain, weight });
                }
            }
        }
        let total: f64 = explanations.iter().map(|explanation| explanation.weight).sum();
        for explanation in &mut explanations {
            explanation.weight /= total;
        }
        total.is_normal().then_some(Self { fits, explanations, scale: now.scale, highest })
    }

    /// The rates that would put the load at `level`, in multiples of the highest so far.
    pub fn growth_to(&self, level: f64) -> Spread {
        Spread::of(self.explanations.iter().map(|&Explanation { fit, gain, weight }| {
            let fit = &self.fits[fit];
            ((fit.curve.straighten(level / self.scale) - fit.background(gain)) / (gain * self.highest), weight)
        }))
    }

    /// The loads that the highest rate may cause, as shares of the scale.
    pub fn loads(&self) -> Spread {
        Spread::of(self.explanations.iter().map(|explanation| (explanation.gain * self.highest, explanation.weight)))
    }

    pub fn chance_of_bend(&self) -> f64 {
        let bends = |explanation: &&Explanation| self.fits[explanation.fit].curve.shape == Shape::Bending;
        self.explanations.iter().filter(bends).map(|explanation| explanation.weight).sum()
    }

    /// What each fit makes of the readings.
    pub fn estimates(&self) -> Vec<Estimate> {
        let estimate = |same_fit: &[Explanation]| {
            let fit = &self.fits[same_fit[0].fit];
            let moment = |power| same_fit.iter().map(|each| each.weight * each.gain.powi(power)).sum::<f64>();
            let (weight, gain) = (moment(0), moment(1) / moment(0));
            let between_gains = (GAIN_STEP - 1.0) / 3.0 * gain;
            let deviation = (moment(2) / weight - gain * gain).max(between_gains.powi(2)).sqrt();
            // From here on, a bending metric is straightened near the scale.
            let unit = self.scale / fit.curve.anchor.powi(2);
            Estimate {
                sensor: fit.sensor,
                shape: fit.curve.shape,
                weight,
                gain: gain * unit,
                gain_deviation: deviation * unit,
                noise: fit.noise() * unit,
                wanders: fit.traffic.size > 1.0,
            }
        };
        self.explanations.chunk_by(|a, b| a.fit == b.fit).map(estimate).collect()
    }
}

/// The gains to try, falling, and the odds of each before any reading. The last stands for all below it.
fn gains(highest: f64, greatest_rate: f64) -> impl Iterator<Item = (f64, f64)> {
    (1..=GAINS).map(move |step| {
        let capacity = highest / HEAVIEST_LOAD * GAIN_STEP.powi(step);
        let next = if step == GAINS { f64::INFINITY } else { capacity * GAIN_STEP };
        (1.0 / capacity, capacity::weight(capacity, next, greatest_rate))
    })
}

/// The drain cannot cause more than the whole reading, which bounds the gain even at a steady rate.
fn is_within_reading(fit: &Fit, gain: f64) -> f64 {
    match fit.curve.shape {
        Shape::Straight => chance_below(1.0 + fit.background(gain) / ZERO_SLOP).max(BELOW_NOTHING),
        _ => 1.0,
    }
}

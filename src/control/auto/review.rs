//! A second look at the latest readings. A sensor or a shape that was dropped too early, or never
//! tried, comes back if it explains them better than the belief did at the time.

use std::collections::VecDeque;

use super::hypothesis::Hypothesis;
use super::sensor::Sensor;
use super::shape::{FLOOR, Shape};
use super::view::{Moment, View};

const MOST_READINGS: usize = 12;
// The chance, before the readings are looked at, that the belief is wrong in each way.
const WRONG_SENSOR: f64 = 0.0015;
const WRONG_SENSOR_LATER: f64 = 0.0003;
const STRAIGHTENS: f64 = 0.001;
const ACCUMULATES: f64 = 0.001;

/// That the metric bends, and how many times its noise it must stay above 0 for that to be tried.
const BENDS: (f64, f64) = (0.003, 6.0);
/// The same where no bend is expected.
const BENDS_UNEXPECTEDLY: (f64, f64) = (0.0003, 11.0);
/// A reading is a shock if it is this many times less likely than is usual.
const SHOCK: f64 = 17.0;
/// The share by which each reading moves the noise.
const OPENNESS: f64 = 0.04;

#[derive(Clone, Copy, Debug)]
struct Seen {
    at: f64,
    measured: f64,
    /// How likely the belief found it.
    likelihood: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Review {
    /// Oldest first.
    readings: VecDeque<Seen>,
}

impl Review {
    pub fn note(&mut self, now: &Moment, likelihood: f64) {
        if self.readings.len() == MOST_READINGS {
            self.readings.pop_front();
        }
        self.readings.push_back(Seen { at: now.at, measured: now.measured, likelihood });
    }

    /// How many times less likely the latest reading was than the likeliest of them all.
    pub fn latest_shock(&self) -> f64 {
        self.readings.back().map_or(1.0, |seen| self.likeliest() / seen.likelihood)
    }

    fn likeliest(&self) -> f64 {
        self.readings.iter().map(|seen| seen.likelihood).fold(0.0, f64::max)
    }

    /// Whether one of the last two readings was a shock, and not the only one. A single shock is
    /// just a change of the plant.
    pub fn is_troubled(&self) -> bool {
        let best = self.likeliest();
        let shocks = || self.readings.iter().rev().map(|seen| seen.likelihood * SHOCK < best);
        shocks().take(2).any(|shock| shock) && shocks().filter(|shock| *shock).count() > 1
    }

    /// Fresh hypotheses that have been through the readings before `now`, weighed against the belief.
    pub fn second_opinions(&self, believed: Shape, noise: f64, now: &Moment) -> impl Iterator<Item = Hypothesis> {
        let lowest = self.readings.iter().map(|seen| seen.measured).fold(now.measured, f64::min);
        let wrong_sensor = if now.exploring { WRONG_SENSOR } else { WRONG_SENSOR_LATER };
        let chance = |shape, of_change| if shape == believed { wrong_sensor } else { of_change };
        let (bends, clearance) = if now.expects_bend { BENDS } else { BENDS_UNEXPECTEDLY };
        let clear_of_zero = lowest > clearance * noise || (lowest > 0.0 && self.is_troubled());
        let shapes = [
            (Shape::Straight, chance(Shape::Straight, STRAIGHTENS), true),
            (Shape::Bending, chance(Shape::Bending, bends), clear_of_zero),
            (
                Shape::Accumulating,
                chance(Shape::Accumulating, ACCUMULATES),
                now.was_backlog || lowest < FLOOR * now.scale,
            ),
        ];
        shapes.into_iter().filter(|(.., possible)| *possible).flat_map(move |(shape, chance, _)| {
            Sensor::first_guesses()
                .filter_map(move |(sensor, weight)| self.fit(sensor, shape, chance * weight, noise, now))
        })
    }

    fn fit(&self, sensor: Sensor, shape: Shape, weight: f64, noise: f64, now: &Moment) -> Option<Hypothesis> {
        let latest_rate = now.seen_by(sensor, now.at);
        let moments = self.readings.iter().zip(self.readings.iter().skip(1)).map(|(last, seen)| {
            let elapsed = (seen.at - last.at) / now.period;
            (
                Moment { at: seen.at, measured: seen.measured, last_measured: last.measured, elapsed, ..*now },
                seen.likelihood,
            )
        });
        let first = self.readings.front()?;
        let start = Moment { at: first.at, measured: first.measured, ..*now };
        let usual_rate = latest_rate.max(now.history.mean_rate(start.at, now.at));
        let mut hypothesis = Hypothesis::afresh(sensor, shape, usual_rate, noise, &start)?;
        hypothesis.weight = weight;
        for (moment, likelihood) in moments {
            hypothesis.learn(&View::new(sensor, &moment), &moment, OPENNESS);
            hypothesis.weight /= likelihood;
        }
        Some(hypothesis).filter(|hypothesis| hypothesis.weight.is_finite() && hypothesis.weight > 1e-6)
    }
}

//! One explanation of the readings: a sensor, what the plant is doing, and a Kalman filter over
//! `reading = gain × rate + background + noise`, with the rate as that sensor would have seen it.

use super::climb::Estimate;
use super::forecast::Forecast;
use super::gaussian::{Gaussian, Vector, chance_below, vector};
use super::sensor::Sensor;
use super::shape::Shape;
use super::view::{Moment, View};

const GAIN: usize = 0;
const BACKGROUND: usize = 1;
/// The load's change per period, through the background or the gain.
const SLOPE: usize = 2;
/// The size of a step that the sensor's window has not fully passed.
const STEP: usize = 3;
/// The part of the noise that overlapping windows share.
const NOISE: usize = 4;

// Sizes of change, as standard deviations per period: shares of the scale, or of the gain itself.
const CALM_DRIFT: f64 = 0.0005;
const CALM_GAIN_DRIFT: f64 = 0.001;
const NEW_SLOPE: f64 = 0.0055;
const SLOPE_DRIFT: f64 = 0.0003;
const NEW_WANDERING_SLOPE: f64 = 0.012;
const WANDERING_SLOPE_DRIFT: f64 = 0.006;
const TRENDING_GAIN_DRIFT: f64 = 0.008;
const ROUGH_DRIFT: f64 = 0.057;
const ROUGH_GAIN_DRIFT: f64 = 0.007;
const CAPACITY_DRIFT: f64 = 0.016;
/// How far a rough plant's gain moves when the rate grows from nothing, as on a curve.
const CURVE: f64 = 2.8;
const BACKGROUND_STEP: f64 = 0.55;
const COST_STEP: f64 = 1.1;
/// The doubt that a step of the background casts on the gain: other drains may answer it too.
const STEP_GAIN_DOUBT: f64 = 0.03;
/// The doubt about a gain that was guessed or remembered.
const GAIN_DOUBT: f64 = 0.4;
/// A climb ends as soon as it seems sure, so its doubt about the gain counts this many times.
const FOUND_GAIN_DOUBT: f64 = 1.7;
/// The chance that the background seems to fall below nothing, as it can beside other drains.
pub const BELOW_NOTHING: f64 = 0.035;
/// How far below nothing it may seem to be by a small error, as a share of the scale.
pub const ZERO_SLOP: f64 = 0.05;
/// The chance, in each period, that a trend goes on falling there.
const FALLS_BELOW_NOTHING: f64 = 0.6;

/// The noise that is assumed at first and the least that is ever assumed, as shares of the scale.
const FIRST_NOISE: f64 = 0.085;
const LEAST_NOISE: f64 = 0.002;
/// The share of the noise that belongs to one reading alone.
const WHITE_NOISE: f64 = 0.12;
/// The most that one squared surprise counts towards the noise.
const LOUDEST: f64 = 12.0;
/// The share of the slope that each period loses.
const SLOPE_FADES: f64 = 0.008;
const WANDERING_SLOPE_FADES: f64 = 0.08;
/// How far off a sensor's timing may be, in periods.
const TIMING_SLOP: f64 = 0.15;
/// The degrees of freedom of the Student's t distribution that surprises are judged by.
const TAILS: f64 = 12.0;
/// Periods after a step has passed the window for which it stays a hypothesis of its own.
const STEP_LINGERS: f64 = 4.5;
/// The share of the scale that the drain usually makes up.
const USUAL_SHARE: f64 = 0.7;
/// An accumulating metric is brought to the setpoint in this many of its sensor's lags.
const CATCH_UP: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Regime {
    /// Nothing changes.
    Calm,
    /// The background moves steadily.
    Trending,
    /// The cost of a message moves steadily.
    CostTrending,
    /// The background rises and falls within a few periods.
    Wandering,
    /// Both wander, and the cost depends on the rate.
    Rough,
    /// Other traffic came or went at this time.
    BackgroundStepped(f64),
    /// The cost of a message changed at this time.
    CostStepped(f64),
}

#[derive(Clone, Copy, Debug)]
pub struct Hypothesis {
    pub sensor: Sensor,
    pub shape: Shape,
    pub regime: Regime,
    pub weight: f64,
    /// The variance of what is new in the noise of each reading.
    noise: f64,
    state: Gaussian,
}

/// The gain and the background moving so that the load at `rate` stays the same.
fn pivot_at(rate: f64) -> Vector {
    vector([(GAIN, 1.0), (BACKGROUND, -rate)])
}

impl Hypothesis {
    /// Without a `known_gain`, supposes that most of the reading is due to `rate`, if there is one.
    pub fn first(sensor: Sensor, weight: f64, rate: f64, known_gain: Option<f64>, now: &Moment) -> Self {
        let mut state = Gaussian::default();
        let noise = (FIRST_NOISE * now.scale).powi(2);
        state.widen(NOISE, noise / sensor.freshness());
        state.widen(BACKGROUND, now.scale.powi(2));
        let likely_gain = (rate > 0.0).then(|| 0.8 * now.measured.max(0.1 * now.scale) / rate);
        if let Some(gain) = known_gain.or(likely_gain) {
            state.mean[GAIN] = gain;
            state.widen_along(&pivot_at(rate), (GAIN_DOUBT * gain).powi(2));
        } else {
            state.widen(GAIN, now.scale.powi(2));
        }
        state.mean[BACKGROUND] = now.measured - state.mean[GAIN] * rate;
        Self { sensor, shape: Shape::Straight, regime: Regime::Calm, weight, noise, state }
    }

    /// Knows only that the metric is about its scale at about `usual_rate`, if there is one.
    pub fn afresh(sensor: Sensor, shape: Shape, usual_rate: f64, noise: f64, now: &Moment) -> Option<Self> {
        let (mut state, rate) = (Gaussian::default(), now.seen_by(sensor, now.at));
        let noise = noise * noise * shape.steepness(now.measured.min(now.scale), now.scale);
        let gain = Some(if shape == Shape::Bending { 3.0 } else { 0.5 } * now.scale / usual_rate)
            .filter(|gain| gain.is_normal())?;
        (state.mean[GAIN], state.mean[BACKGROUND]) = (gain, shape.straighten(now.measured, now.scale));
        if shape == Shape::Accumulating {
            state.mean[SLOPE] = -gain * usual_rate;
            state.widen_along(&vector([(GAIN, 1.0), (SLOPE, -usual_rate)]), (2.0 * gain).powi(2));
            state.widen(SLOPE, (0.3 * now.scale).powi(2));
        } else {
            state.mean[BACKGROUND] -= gain * rate;
            state.widen_along(&pivot_at(rate), gain.powi(2));
        }
        state.widen_along(&vector([(BACKGROUND, 1.0), (NOISE, -1.0)]), noise / sensor.freshness());
        Some(Self { sensor, shape, regime: Regime::Calm, weight: 1.0, noise, state })
    }

    /// Explains the reading of `now` by `estimate`.
    pub fn estimated(estimate: &Estimate, now: &Moment) -> Self {
        let Estimate { sensor, shape, weight, gain, gain_deviation, noise, wanders } = *estimate;
        let (mut state, rate) = (Gaussian::default(), now.seen_by(sensor, now.at));
        let noise =
            (noise * noise * sensor.freshness() / sensor.window().max(1.0)).max((LEAST_NOISE * now.scale).powi(2));
        (state.mean[GAIN], state.mean[BACKGROUND]) = (gain, shape.straighten(now.measured, now.scale) - gain * rate);
        state.widen_along(&pivot_at(rate), (FOUND_GAIN_DOUBT * gain_deviation).powi(2));
        state.widen_along(&vector([(BACKGROUND, 1.0), (NOISE, -1.0)]), noise / sensor.freshness());
        let noise = noise / shape.loudness(now.measured, now.scale);
        let calm = Self { sensor, shape, regime: Regime::Calm, weight, noise, state };
        if wanders { calm.entering(Regime::Wandering, 1.0, now.scale) } else { calm }
    }

    pub fn weighed(self, factor: f64) -> Self {
        Self { weight: self.weight * factor, ..self }
    }

    /// Takes in another hypothesis of the same sensor and shape.
    pub fn absorb(&mut self, other: &Self) {
        self.weight += other.weight;
        let share = other.weight / self.weight;
        self.noise += share * (other.noise - self.noise);
        self.state.blend(&other.state, share);
    }

    /// The same knowledge, with a step counted as having fully happened.
    pub fn settled(mut self, view: &View) -> Self {
        let (stepped, effect, at) = match self.regime {
            Regime::BackgroundStepped(at) => (BACKGROUND, 1.0, at),
            Regime::CostStepped(at) => (GAIN, view.rate, at),
            _ => return self,
        };
        self.state.add(stepped, 1.0, STEP);
        // What the window has yet to show fades much as its noise does.
        self.state.add(NOISE, -effect * (1.0 - view.share_after(at)), STEP);
        self.state.multiply(STEP, 0.0);
        Self { regime: Regime::Calm, ..self }
    }

    pub fn step_is_over(&self, view: &View, now: &Moment) -> bool {
        let long_ago = view.start - STEP_LINGERS * now.period;
        matches!(self.regime, Regime::BackgroundStepped(at) | Regime::CostStepped(at) if at < long_ago)
    }

    /// Supposes, with this `chance`, that a settled plant has just entered `regime`.
    pub fn entering(mut self, regime: Regime, chance: f64, scale: f64) -> Self {
        match regime {
            Regime::Trending | Regime::CostTrending => self.state.widen(SLOPE, (NEW_SLOPE * scale).powi(2)),
            Regime::Wandering => self.state.widen(SLOPE, (NEW_WANDERING_SLOPE * scale).powi(2)),
            Regime::BackgroundStepped(_) => self.state.widen(STEP, (BACKGROUND_STEP * scale).powi(2)),
            Regime::CostStepped(_) => self.state.widen(STEP, (COST_STEP * self.gain()).powi(2)),
            Regime::Calm | Regime::Rough => {}
        }
        Self { regime, ..self.weighed(chance) }
    }

    /// Learns from the reading, and is weighed by how well it foresaw it. The noise moves by the
    /// share `openness` towards what this reading suggests.
    pub fn learn(&mut self, view: &View, now: &Moment, openness: f64) {
        let plausibility = self.plausibility(now.scale);
        if self.shape == Shape::Accumulating {
            self.accumulate(view, now);
        } else {
            self.drift(view, now);
        }
        self.observe(view, now, openness);
        self.weight *= self.plausibility(now.scale) / plausibility;
        if self.regime == Regime::Trending && self.state.mean[BACKGROUND] < 0.0 && self.state.mean[SLOPE] < 0.0 {
            self.weight *= FALLS_BELOW_NOTHING;
        }
    }

    /// Other traffic cannot fall below nothing, so a deep fall of the metric is a fall of the cost.
    fn plausibility(&self, scale: f64) -> f64 {
        if self.shape != Shape::Straight || !matches!(self.regime, Regime::BackgroundStepped(_)) {
            return 1.0;
        }
        let after = vector([(BACKGROUND, 1.0), (STEP, 1.0)]);
        let least = self.state.mean[BACKGROUND].min(0.0);
        let variance = self.state.covariance_of(&after, &after).max(0.0) + (ZERO_SLOP * scale).powi(2);
        chance_below((self.state.mean_of(&after) - least) / variance.sqrt()).max(BELOW_NOTHING)
    }

    fn drift(&mut self, view: &View, now: &Moment) {
        let (gain, periods) = (self.gain(), now.elapsed);
        let (mut drift, mut gain_drift, mut pivoting) = (CALM_DRIFT, CALM_GAIN_DRIFT, 0.0);
        let mut follow_slope = |fades: f64, drift: f64| {
            self.state.multiply(SLOPE, (1.0 - fades * periods).max(0.0));
            self.state.widen(SLOPE, periods * (drift * now.scale).powi(2));
        };
        match self.regime {
            Regime::Calm => self.state.multiply(SLOPE, 0.0),
            Regime::Trending => {
                follow_slope(SLOPE_FADES, SLOPE_DRIFT);
                pivoting = TRENDING_GAIN_DRIFT;
            }
            Regime::CostTrending => follow_slope(SLOPE_FADES, SLOPE_DRIFT),
            Regime::Wandering => {
                follow_slope(WANDERING_SLOPE_FADES, WANDERING_SLOPE_DRIFT);
                pivoting = TRENDING_GAIN_DRIFT;
            }
            Regime::Rough => {
                self.state.multiply(SLOPE, 0.0);
                let moved = (view.rate - view.earlier_rate) / (view.rate + view.earlier_rate).max(f64::MIN_POSITIVE);
                (drift, gain_drift, pivoting) = (ROUGH_DRIFT, ROUGH_GAIN_DRIFT, CURVE * moved);
            }
            Regime::BackgroundStepped(_) => pivoting = STEP_GAIN_DOUBT,
            Regime::CostStepped(_) => {}
        }
        // No trend is followed far into a gap.
        let (trending, per_slope) = self.trend(now.scale);
        self.state.add(trending, periods.min(3.0) * per_slope, SLOPE);
        self.state.widen(BACKGROUND, periods * (drift * now.scale).powi(2));
        self.state.widen(GAIN, periods * (gain_drift * gain).powi(2));
        self.state.widen_along(&pivot_at(view.earlier_rate), (pivoting * gain).powi(2));
    }

    /// The unknown that the slope moves, and by how much.
    fn trend(&self, scale: f64) -> (usize, f64) {
        if self.regime == Regime::CostTrending {
            (GAIN, self.gain() / (USUAL_SHARE * scale))
        } else {
            (BACKGROUND, 1.0)
        }
    }

    /// Here the background is the backlog's level, and the slope how fast it would fall with no rate.
    fn accumulate(&mut self, view: &View, now: &Moment) {
        let (gain, periods, state) = (self.gain(), now.elapsed, &mut self.state);
        let capacity_drift = if self.regime == Regime::Rough { 10.0 * CAPACITY_DRIFT } else { CAPACITY_DRIFT };
        state.widen(SLOPE, periods * (capacity_drift * state.mean[SLOPE]).powi(2));
        state.widen_along(&vector([(GAIN, 1.0), (SLOPE, -view.rate)]), periods * (capacity_drift * gain).powi(2));
        state.add(BACKGROUND, periods.min(3.0) * f64::midpoint(view.rate, view.earlier_rate), GAIN);
        state.add(BACKGROUND, periods.min(3.0), SLOPE);
        if state.mean[BACKGROUND] < 0.0 && now.measured < 0.05 * now.scale {
            state.multiply(BACKGROUND, 0.0);
        }
        state.widen(BACKGROUND, periods * (capacity_drift * now.scale).powi(2));
    }

    fn observe(&mut self, view: &View, now: &Moment, openness: f64) {
        let noise = self.noise * self.shape.loudness(now.last_measured, now.scale);
        let overlap = self.sensor.overlap();
        let kept = if now.elapsed < 1.5 { overlap } else { overlap.powf(now.elapsed) };
        let shared = (1.0 - WHITE_NOISE) * noise * (1.0 - kept * kept) / self.sensor.freshness();
        let white = WHITE_NOISE * noise;
        self.state.multiply(NOISE, kept);
        self.state.widen(NOISE, shared);

        let step_seen = match self.regime {
            Regime::BackgroundStepped(at) => view.share_after(at),
            Regime::CostStepped(at) => view.share_after(at) * now.history.mean_rate(at.max(view.start), view.end),
            _ => 0.0,
        };
        let rate = if self.shape == Shape::Accumulating { 0.0 } else { view.rate };
        let reading = vector([(GAIN, rate), (BACKGROUND, 1.0), (STEP, step_seen), (NOISE, 1.0)]);
        let mistimed = TIMING_SLOP * self.state.mean[GAIN] * (view.rate - view.earlier_rate);
        let variance = self.state.covariance_of(&reading, &reading).max(0.0) + white + mistimed.powi(2);
        let surprise = self.shape.straighten(now.measured, now.scale) - self.state.mean_of(&reading);
        self.state.observe(&reading, surprise, variance);

        let squared = surprise * surprise / variance;
        let density = (1.0 + squared / TAILS).powf(-(TAILS + 1.0) / 2.0) / variance.sqrt();
        self.weight *= density * self.shape.steepness(now.measured, now.scale) * now.scale;
        // When all is calm, even the doubt about the unknowns comes from the noise.
        let is_calm = self.regime == Regime::Calm;
        let due_to_noise = if is_calm { 1.0 } else { ((shared + white) / variance).min(1.0) };
        let louder = 1.0 + openness * due_to_noise * (squared.min(LOUDEST) - 1.0);
        let noise = (self.noise * louder).clamp((LEAST_NOISE * now.scale).powi(2), now.scale.powi(2));
        if is_calm {
            self.state.stretch(noise / self.noise);
        }
        self.noise = noise;
    }

    pub fn gain_is_unknown(&self) -> bool {
        self.state.deviation(GAIN) > 0.33 * self.state.mean[GAIN]
    }

    /// The gain, which is positive whatever the noise suggests.
    pub fn gain(&self) -> f64 {
        self.state.mean[GAIN].max(0.5 * self.state.deviation(GAIN)).max(f64::MIN_POSITIVE)
    }

    /// The standard deviation of what is new in a reading's noise, where the metric is `level`.
    pub fn noise(&self, level: f64, scale: f64) -> f64 {
        (self.noise * self.shape.loudness(level, scale) / self.shape.steepness(level.min(scale), scale)).sqrt()
    }

    /// What the load will be in the coming period, at any rate.
    pub fn forecast(&self, now: &Moment) -> Forecast {
        let (lag, ahead) = (self.sensor.lag(), self.sensor.lag() + 0.5);
        let (fixed, per_rate) = if self.shape == Shape::Accumulating {
            let unseen = now.history.count(now.at - lag * now.period, now.at) / now.period;
            let horizon = CATCH_UP * ahead;
            ([(BACKGROUND, 1.0), (GAIN, unseen), (SLOPE, lag + horizon)], [(GAIN, horizon), (SLOPE, 0.0), (STEP, 0.0)])
        } else {
            let background_step = f64::from(matches!(self.regime, Regime::BackgroundStepped(_)));
            let cost_step = f64::from(matches!(self.regime, Regime::CostStepped(_)));
            let (trending, per_slope) = self.trend(now.scale);
            let moved = |unknown| if trending == unknown { ahead * per_slope } else { 0.0 };
            (
                [(BACKGROUND, 1.0), (SLOPE, moved(BACKGROUND)), (STEP, background_step)],
                [(GAIN, 1.0), (SLOPE, moved(GAIN)), (STEP, cost_step)],
            )
        };
        Forecast::new(self.weight, self.shape, &self.state, &vector(fixed), &vector(per_rate))
    }
}

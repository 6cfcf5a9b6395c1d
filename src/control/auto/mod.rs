//! The controller that needs no gains.
//!
//! `history` and `cadence` record what was delivered and which readings are news. `climb` finds out
//! what a message costs. From there `belief` weighs many a `hypothesis` of how the deliveries explain
//! the readings, `forecast` picks the rate that is the best bet over all of them, and `caution` limits
//! how boldly that rate is approached. `proof` keeps a metric that has stopped answering from being
//! believed.
//!
//! The constants were chosen by search on random model databases, and checked on others.

mod belief;
mod cadence;
mod caution;
mod climb;
mod forecast;
mod gaussian;
mod history;
mod hypothesis;
mod proof;
mod review;
mod sensor;
mod shape;
mod view;

use belief::Belief;
use cadence::Cadence;
use caution::Caution;
use climb::Climb;
use forecast::Outlook;
use history::History;
use hypothesis::Hypothesis;
use proof::{Proof, Verdict};
use shape::{FLOOR, Shape};
use view::Moment;

use super::{Controller, Error, Limits, Reading, Terms, is_positive, require};

/// A reading counts as at most this many times the scale, so that it stays possible.
const WILDEST: f64 = 1000.0;
/// The gain counts as learnt once the rate explains this share of the scale.
const CLEAR_ANSWER: f64 = 0.15;
/// From this chance that the metric accumulates, there is no climb.
const MAY_BE_BACKLOG: f64 = 0.02;
/// The share of the way to the best rate that the first rise after a take-over goes.
const EASING: f64 = 0.25;

/// The parameters of an [`Auto`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AutoParams {
    /// Where to hold the metric.
    pub setpoint: f64,
    /// Seconds between readings.
    pub interval: f64,
    /// The bounds of the output. `max` may be far too high.
    pub limits: Limits,
    /// Whether the metric rises ever more steeply, as latency does, if that is known. Readings overrule it.
    pub bends: Option<bool>,
}

impl AutoParams {
    fn check(&self) -> Result<(), Error> {
        require(self.setpoint.is_finite(), Error::InvalidSetpoint)?;
        require(is_positive(self.interval), Error::InvalidInterval)?;
        self.limits.check()
    }

    fn scale(&self) -> f64 {
        if self.setpoint == 0.0 { 1.0 } else { self.setpoint.abs() }
    }

    /// A setpoint that looks like a percentage is most often that of a CPU.
    fn expects_bend(&self) -> bool {
        self.bends.unwrap_or(!(10.0..100.0).contains(&self.setpoint))
    }
}

/// What an [`Auto`] has learnt of its plant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Learnt {
    /// How far the metric rises for each message a second.
    pub gain: f64,
    /// What the metric would read with nothing delivered.
    pub background: f64,
    /// Seconds by which the metric trails the load, on average.
    pub delay: f64,
    /// The standard deviation of a reading.
    pub noise: f64,
}

/// Learns what a message costs, what else loads the plant and how late the metric is, and puts out
/// the rate that holds the load itself just under the setpoint. The metric must rise with the rate.
///
/// See [the module's example](super).
#[derive(Clone, Debug)]
pub struct Auto {
    params: AutoParams,
    history: History,
    cadence: Cadence,
    belief: Belief,
    caution: Caution,
    proof: Proof,
    climb: Climb,
    /// The size of the metric that `belief` was formed with.
    scale: f64,
    learnt: Option<Learnt>,
    /// The time and the value of the last fresh reading.
    last_news: Option<(f64, f64)>,
    /// The load that was expected then.
    prediction: f64,
    output: f64,
    /// Whether the next step is the first after a take-over.
    is_easing: bool,
}

impl Auto {
    /// A controller that knows nothing yet.
    pub fn new(params: AutoParams) -> Result<Self, Error> {
        params.check()?;
        Ok(Self::at_rest(params))
    }

    fn at_rest(params: AutoParams) -> Self {
        Self {
            params,
            history: History::default(),
            cadence: Cadence::default(),
            belief: Belief::default(),
            caution: Caution::default(),
            proof: Proof::default(),
            climb: Climb::default(),
            scale: params.scale(),
            learnt: None,
            last_news: None,
            prediction: 0.0,
            output: params.limits.min,
            is_easing: false,
        }
    }

    /// The parameters in force.
    pub fn params(&self) -> AutoParams {
        self.params
    }

    /// Replaces the parameters, and keeps what has been learnt unless the setpoint moves fourfold.
    pub fn set_params(&mut self, params: AutoParams) -> Result<(), Error> {
        params.check()?;
        self.params = params;
        if !(0.25..=4.0).contains(&(params.scale() / self.scale)) {
            (self.scale, self.belief, self.proof) = (params.scale(), Belief::default(), Proof::default());
        }
        Ok(())
    }

    /// What has been learnt, once the metric has answered to the rate.
    pub fn learnt(&self) -> Option<Learnt> {
        self.learnt
    }

    /// Starts from `rate` on a plant that has had no load from us, unlike [`Controller::take_over`].
    /// `recalled` is what an earlier controller had learnt of it; the metric may still show its load.
    pub fn start_from(&mut self, rate: f64, recalled: Option<Learnt>) {
        self.reset();
        (self.output, self.caution) = (rate, Caution::starting_at(rate));
        self.learnt = recalled.filter(|learnt| is_positive(learnt.gain) && learnt.background.is_finite());
    }

    fn period(&self) -> f64 {
        self.cadence.period(self.params.interval)
    }

    /// Learns from a fresh reading if it can be believed, and gives the rate that it calls for.
    fn answer(&mut self, at: f64, measured: f64, binding: bool) -> f64 {
        let (period, scale) = (self.period(), self.scale);
        let measured = measured.clamp(-WILDEST * scale, WILDEST * scale);
        let recalled = self.learnt.filter(|_| self.last_news.is_none());
        if let Some(Learnt { gain, background, .. }) = recalled {
            self.history.earlier_rate = ((measured - background) / gain).min(2.0 * self.output).max(0.0);
        }
        if self.last_news.is_none() && (recalled.is_some() || self.history.earlier_rate > 0.0) {
            self.climb.end(self.output);
        }
        let delivered_rate = self.history.mean_rate(at - period, at);
        self.caution.note_rate(at, period, delivered_rate);
        self.caution.note_reading(measured / scale, self.cadence.stands_still());

        let (last_at, last_measured) = self.last_news.unwrap_or((at - period, measured));
        let now = Moment {
            at,
            measured,
            last_measured,
            is_repeat: self.cadence.stands_still(),
            period,
            interval: self.params.interval,
            elapsed: ((at - last_at) / period).clamp(0.1, 1000.0),
            scale,
            trusted: self.caution.trusted(),
            binding,
            exploring: self.caution.is_exploring(),
            was_flat: self.caution.was_flat(),
            was_backlog: self.proof.was_backlog(),
            expects_bend: self.params.expects_bend(),
            history: &self.history,
        };
        let believed = self.belief.likeliest().map(|likeliest| likeliest.sensor);
        let seen_rate = believed.map_or(0.0, |sensor| now.seen_by(sensor, at));
        let verdict = self.proof.judge(&now, self.params.setpoint, seen_rate);
        let limit = match verdict {
            Verdict::Believable => f64::INFINITY,
            Verdict::Repeated(limit) => limit,
            Verdict::Contradicted(limit) => return limit.min(self.caution.ceiling(true, true)),
        };
        self.last_news = Some((at, measured));
        self.belief.learn(&now, recalled.map(|learnt| learnt.gain));
        self.climb.note(&now, believed);
        // A backlog gives no warning of its limit, so a climb has nothing to go by.
        let warns = !now.was_flat && self.belief.chance(|each| each.shape == Shape::Accumulating) < MAY_BE_BACKLOG;
        let is_at_max = self.output >= self.params.limits.max;
        if is_at_max && binding && self.learnt.is_some() {
            self.climb.end(now.trusted);
        }
        let may_climb = warns && binding && !is_at_max;
        let step = may_climb.then(|| self.climb.step(&now, &self.params, self.output)).flatten();
        if let Some(findings) = step.as_ref().and_then(|step| step.findings.as_ref()) {
            self.belief.adopt(findings, &now);
        }

        let outlook = self.belief.outlook(&now);
        self.prediction = outlook.load(self.output);
        let floor =
            if measured < self.params.setpoint { self.caution.floor(false, self.params.limits.max) } else { 0.0 };
        let rate = step.map(|step| step.rate.max(floor));
        if self.learnt.is_some() || outlook.gain() * delivered_rate > CLEAR_ANSWER * scale {
            self.take_stock(&outlook, measured, verdict);
        }
        rate.unwrap_or_else(|| self.best_rate(&outlook, measured)).min(limit)
    }

    /// Notes what has been learnt, if the belief is sure of the gain.
    fn take_stock(&mut self, outlook: &Outlook, measured: f64, verdict: Verdict) {
        let knows_gain = self.belief.chance(Hypothesis::gain_is_unknown) < 0.5;
        let Some(likeliest) = self.belief.likeliest().filter(|_| knows_gain) else { return };
        self.learnt = Some(Learnt {
            gain: outlook.gain(),
            background: outlook.load(0.0),
            delay: likeliest.sensor.lag() * self.period(),
            noise: likeliest.noise(measured, self.scale) / likeliest.sensor.freshness().sqrt(),
        });
        if verdict == Verdict::Believable && measured.abs() >= FLOOR * self.scale {
            self.proof.note_gain(outlook.gain(), likeliest.shape == Shape::Accumulating);
        }
    }

    fn best_rate(&self, outlook: &Outlook, measured: f64) -> f64 {
        let AutoParams { setpoint, limits, .. } = self.params;
        let Some(likeliest) = self.belief.likeliest() else { return 0.0 };
        let ceiling =
            self.caution.ceiling(likeliest.shape == Shape::Accumulating, self.learnt.is_some()).min(limits.max);
        let rate = outlook.best_rate(setpoint, ceiling, self.caution.trusted());
        if measured >= setpoint {
            return rate;
        }
        if self.learnt.is_some() {
            let is_idle_backlog = !self.proof.has_gain() && measured.abs() < FLOOR * self.scale;
            return if is_idle_backlog { rate.max(self.caution.probe()) } else { rate };
        }
        rate.max(self.caution.floor(measured < f64::midpoint(outlook.load(0.0), setpoint), limits.max))
    }

    /// The next output on the way to `best`.
    fn ease_towards(&mut self, best: f64, no_time_passed: bool) -> f64 {
        if !self.is_easing {
            return best;
        }
        self.is_easing = no_time_passed;
        if no_time_passed { self.output } else { best.min(self.output + EASING * (best - self.output)) }
    }
}

impl Controller for Auto {
    fn compute(&mut self, reading: Reading) -> Result<Terms, Error> {
        let AutoParams { setpoint, interval, limits, .. } = self.params;
        let no_time_passed = reading.since(self.history.last_at())? == 0.0;
        self.skip(reading.at, reading.delivered);

        if self.cadence.is_news(reading.at, reading.measured, interval) {
            let best = self.answer(reading.at, reading.measured, reading.binding);
            let rate = self.ease_towards(best, no_time_passed);
            self.output = if reading.binding { rate } else { rate.min(self.output) };
        }
        self.output = limits.clamp(self.output);
        Ok(Terms { prediction: self.prediction, output: self.output, ..Terms::compare(setpoint, reading.measured) })
    }

    fn set_setpoint(&mut self, setpoint: f64) -> Result<(), Error> {
        self.set_params(AutoParams { setpoint, ..self.params })
    }

    fn reset(&mut self) {
        *self = Self::at_rest(self.params);
    }

    fn take_over(&mut self, output: f64) {
        if self.history.last_at().is_none() {
            self.history.earlier_rate = output;
        }
        (self.output, self.is_easing) = (output, true);
    }

    fn skip(&mut self, at: f64, delivered: Option<f64>) {
        if at.is_finite() {
            self.history.record(at, self.output, delivered, 0.45 * self.period());
        }
    }
}

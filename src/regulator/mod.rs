//! A sample goes in; a rate and its reason come out. Pure: time is an argument.
//!
//! When rules disagree, the first wins: suspension or a guard, the bounds, a lost metric, no jump.

mod expectation;
mod guards;
mod law;
mod period;
mod replicas;
mod sample;

pub use sample::{Decision, Sample};

use self::{
    guards::Guards,
    law::{Law, Params, filter_kind},
    period::{Period, Periods},
};
use crate::{
    api::{LimitedBy, OnRetune, Spec, Status, Terms},
    control::{Filter, Limits, Reading},
};

/// After a pause or a restart, a controller with a setpoint begins at this share of its last rate.
const GENTLE_SHARE: f64 = 0.5;
/// The samples after a restart for which the remembered rate is a ceiling.
const GENTLE_SAMPLES: u8 = 3;

/// Decides the rate of one resource. Every spec that it is given is valid, but for a `rate.max` of 0.
#[derive(Clone, Debug)]
pub struct Regulator {
    spec: Spec,
    params: Params,
    law: Law,
    filter: Filter,
    guards: Guards,
    periods: Periods,
    /// The rate in force, unless the drain is paused. Always within the bounds.
    rate: f64,
    terms: Terms,
    held_by: LimitedBy,
    lost: Option<Lost>,
    last_sampled_at: Option<f64>,
    /// Messages delivered since the controller was last told.
    untold: f64,
    /// Whether the controller has been edited since its last step.
    edited: bool,
    /// Whether that step only took over from an edit.
    took_over: bool,
    /// Whether a suspension or a tripped guard is stopping the drain.
    interrupted: bool,
    /// The rate before a restart, and the samples for which it is still a ceiling.
    remembered: (f64, u8),
}

/// When the metric was last read, and the rate at that time.
#[derive(Clone, Copy, Debug)]
struct Lost {
    since: f64,
    rate: f64,
}

impl Regulator {
    pub fn new(spec: &Spec) -> Self {
        let params = Params::of(spec);
        let mut regulator = Self {
            spec: spec.clone(),
            params,
            law: Law::new(params),
            filter: measurement_filter(spec),
            guards: Guards::default(),
            periods: Periods::default(),
            rate: if let Params::Step(rate) = params { rate } else { spec.rate().initial() },
            terms: Terms::default(),
            held_by: LimitedBy::Controller,
            lost: None,
            last_sampled_at: None,
            untold: 0.0,
            edited: false,
            took_over: false,
            interrupted: spec.suspend,
            remembered: (0.0, 0),
        };
        regulator.guards.edit(&spec.guards);
        // The position form of pid and smith owes nothing to the rate before its first sample.
        if !regulator.law.has_integral() {
            regulator.law.start_from(regulator.rate, None);
        }
        regulator
    }

    /// Starts gently from what an earlier owner left in the status, never above its rate.
    pub fn resume(&mut self, status: &Status) {
        for name in &status.tripped_guards {
            self.guards.read(name, None);
        }
        self.interrupted |= !status.tripped_guards.is_empty();
        // band may hold its output for ever, so the 0 of a pause must not become that output.
        let was_paused = matches!(status.limited_by, Some(LimitedBy::Suspended | LimitedBy::Guard));
        let own_output = status.terms.and_then(|terms| terms.output);
        let rate = if was_paused && matches!(self.law, Law::Band(_)) { own_output } else { status.drain_rate };
        let Some(rate) = rate.filter(|rate| rate.is_finite()) else { return };
        self.rate = self.bounds().clamp(self.gently(rate));
        self.law.start_from(self.rate, status.model);
        if self.law.has_setpoint() && rate > 0.0 {
            self.remembered = (rate, GENTLE_SAMPLES);
        }
    }

    pub fn decision(&self) -> Decision {
        let limited_by = match (self.pause(), self.held_by) {
            (Some(pause), _) => pause,
            _ if self.lost.is_some() => LimitedBy::MetricLost,
            (_, LimitedBy::Controller) if self.rate >= self.bounds().max => LimitedBy::MaxRate,
            (_, held_by) => held_by,
        };
        Decision { rate: self.rate_in_force(), limited_by, terms: self.terms, model: self.law.model() }
    }

    /// Ends a control period. `sample.spec` is for the caller to apply.
    pub fn sample(&mut self, sample: &Sample) -> Decision {
        let period = self.periods.end(sample, self.rate_in_force());
        let was_paused = self.pause().is_some();
        self.read_guards(sample);
        let Some(period) = period else { return self.decision() };
        self.held_by = period.held_by;
        self.untold += period.delivered;

        if self.spec.metrics.source().is_none() {
            (self.rate, self.lost) = (self.bounds().max, None);
            self.terms = Terms { output: Some(self.rate), ..Terms::default() };
        } else if self.repeats(sample) {
            self.lost = None;
        } else {
            // Messages that waited out a pause did not wait for the rate, unless there is none to go on from.
            let paused = self.pause().is_some() || (was_paused && self.rate > 0.0);
            let binding = period.held_by == LimitedBy::Controller && !paused;
            if self.filtered(sample).and_then(|measured| self.control(period.end, measured, binding)).is_none() {
                self.lose_metric(period);
            }
        }
        self.decision()
    }

    /// Takes a guard's reading between samples; `None` means that it is lost.
    pub fn guard(&mut self, name: &str, reading: Option<f64>) -> Decision {
        self.guards.read(name, reading);
        self.note_interruption();
        self.decision()
    }

    /// The guards that have been found too high, or lost.
    pub fn tripped_guards(&self) -> impl Iterator<Item = &str> {
        self.guards.tripped()
    }

    /// Puts a new spec in force at once, and touches only what has changed.
    pub fn edit(&mut self, spec: &Spec) -> Decision {
        let new_metric = spec.metrics.source() != self.spec.metrics.source();
        if new_metric || spec.metrics.filter != self.spec.metrics.filter {
            self.filter = measurement_filter(spec);
        }
        if new_metric {
            self.last_sampled_at = None;
        }
        self.spec = spec.clone();
        self.guards.edit(&spec.guards);
        self.rate = self.bounds().clamp(self.rate);
        if spec.metrics.source().is_none() {
            self.lost = None;
        }

        let params = Params::of(spec);
        if new_metric || params != self.params {
            self.retune(params, new_metric);
        }
        self.note_interruption();
        self.decision()
    }

    fn retune(&mut self, params: Params, new_metric: bool) {
        self.params = params;
        let replaced = new_metric || !self.law.retune(params);
        if replaced {
            self.law = Law::new(params);
        }
        if let (Params::Step(rate), None) = (params, self.lost) {
            self.rate = rate;
        }
        if self.spec.controller.on_retune == OnRetune::Reset && self.law.has_integral() {
            return;
        }
        self.edited = true;
        if replaced && (self.held_by != LimitedBy::Controller || self.pause().is_some()) {
            self.law.start_from(self.rate, None);
        } else {
            self.law.controller().take_over(self.rate);
        }
    }

    fn bounds(&self) -> Limits {
        Limits::new(self.spec.rate().min(), self.spec.rate().max)
    }

    fn pause(&self) -> Option<LimitedBy> {
        let guard = || self.guards.hold().then_some(LimitedBy::Guard);
        self.spec.suspend.then_some(LimitedBy::Suspended).or_else(guard)
    }

    fn rate_in_force(&self) -> f64 {
        if self.pause().is_some() { 0.0 } else { self.rate }
    }

    fn gently(&self, rate: f64) -> f64 {
        if self.law.has_setpoint() { GENTLE_SHARE * rate } else { rate }
    }

    /// Puts a rate in force that the controller did not ask for, and has it go on from there.
    fn impose(&mut self, rate: f64) {
        self.rate = self.bounds().clamp(rate);
        self.law.controller().take_over(self.rate);
    }

    fn read_guards(&mut self, sample: &Sample) {
        for (name, reading) in &sample.guards {
            self.guards.read(name, *reading);
        }
        self.note_interruption();
    }

    fn note_interruption(&mut self) {
        let interrupted = self.spec.suspend || self.guards.tripped().next().is_some();
        let ended = std::mem::replace(&mut self.interrupted, interrupted) && !interrupted;
        if self.lost.is_some() && self.pause().is_some() {
            // Or the rate would rise at the end of the pause, with nothing to go by.
            self.impose(0.0);
        } else if ended && self.rate > 0.0 {
            self.impose(self.gently(self.rate));
        }
    }

    /// Whether the sample holds a datapoint that has been counted already.
    fn repeats(&mut self, sample: &Sample) -> bool {
        let Some(sampled_at) = sample.sampled_at.filter(|_| sample.measured.is_some_and(f64::is_finite)) else {
            return false;
        };
        let repeats = self.last_sampled_at.is_some_and(|last| sampled_at <= last);
        if !repeats {
            self.last_sampled_at = Some(sampled_at);
        }
        repeats
    }

    fn filtered(&mut self, sample: &Sample) -> Option<f64> {
        sample.measured.filter(|measured| measured.is_finite()).map(|measured| self.filter.apply(measured))
    }

    /// Takes a control step. `None` means that the controller could make nothing of the reading.
    fn control(&mut self, at: f64, measured: f64, binding: bool) -> Option<()> {
        let controller = self.law.controller();
        // The time before an edit is not acted on with the new settings, unless edits would stall control.
        self.took_over = std::mem::take(&mut self.edited) && !self.took_over;
        if self.took_over {
            controller.skip(at, Some(std::mem::take(&mut self.untold)));
        }
        let delivered = Some(std::mem::take(&mut self.untold));
        let terms = controller.compute(Reading { at, measured, delivered, binding }).ok()?;
        (self.rate, self.terms, self.lost) = (self.bounds().clamp(terms.output), self.law.shown(terms), None);

        let (ceiling, samples) = self.remembered;
        self.remembered.1 = samples.saturating_sub(1);
        if samples > 0 && self.rate > ceiling {
            self.impose(ceiling);
        }
        Some(())
    }

    /// Freezes the controller, and lets the rate fall so that it reaches its floor at `staleAfter`.
    fn lose_metric(&mut self, period: Period) {
        let begun = Lost { since: period.start, rate: self.rate_in_force() };
        let Lost { since, rate } = *self.lost.get_or_insert(begun);
        let left = (1.0 - (period.end - since) / self.spec.metrics.stale_after().as_secs_f64()).max(0.0);
        let floor = self.bounds().min;
        self.law.controller().skip(period.end, Some(std::mem::take(&mut self.untold)));
        self.impose(self.rate.min(floor + (rate - floor) * left));
        self.terms = Terms { measured: None, error: None, feedback: None, output: Some(self.rate), ..self.terms };
    }
}

fn measurement_filter(spec: &Spec) -> Filter {
    Filter::measurement(filter_kind(spec.metrics.filter)).unwrap_or_default()
}

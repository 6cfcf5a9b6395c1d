//! The controller that a spec asks for.

use super::expectation::auto_params;
use crate::{
    api::{self, ControllerKind, Duration, LearntModel, Spec, WhenHigh},
    control::{
        Auto, AutoParams, Band, BandParams, Controller, Direction, Error, FilterKind, Learnt, Limits, Model, Pid,
        PidParams, Smith, SmithParams, Step, Terms,
    },
};

/// All of a spec that its controller depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Params {
    Auto(AutoParams),
    Pid(PidParams),
    Smith(SmithParams),
    Band(BandParams),
    Step(f64),
}

impl Params {
    pub fn of(spec: &Spec) -> Self {
        let (controller, rate) = (&spec.controller, spec.rate());
        let limits = Limits { min: rate.min(), max: rate.max, i_clamp: controller.i_clamp.unwrap_or(rate.max) };
        let (setpoint, interval) = (spec.setpoint.unwrap_or_default(), spec.metrics.interval().as_secs_f64());
        let api::Gains { kp, ki, kd } = controller.gains.unwrap_or_default();
        let setpoint_filter = filter_kind(controller.setpoint_filter);
        let pid = PidParams { kp, ki, kd, ff_gain: 0.0, setpoint, setpoint_filter, limits };
        match controller.kind {
            ControllerKind::Auto => Self::Auto(auto_params(&spec.metrics, setpoint, limits)),
            ControllerKind::Pid => Self::Pid(pid),
            ControllerKind::Pidff => Self::Pid(PidParams { ff_gain: controller.ff_gain.unwrap_or_default(), ..pid }),
            ControllerKind::Smith => {
                let model = controller.model.map(model).unwrap_or_default();
                Self::Smith(SmithParams { kp, ki, setpoint, setpoint_filter, model, interval, limits })
            }
            ControllerKind::Band => Self::Band(controller.band.map(|spec| band(spec, limits)).unwrap_or_default()),
            ControllerKind::Step => Self::Step(rate.max),
        }
    }
}

fn model(spec: api::Model) -> Model {
    Model { gain: spec.gain, time_constant: spec.time_constant.seconds(), dead_time: spec.dead_time.seconds() }
}

fn band(spec: api::Band, limits: Limits) -> BandParams {
    BandParams {
        act: spec.act,
        relax: spec.relax,
        when_high: if spec.when_high == WhenHigh::Increase { Direction::Increase } else { Direction::Decrease },
        step_size: spec.step_size.unwrap_or(1.0),
        min_active: spec.min_active.unwrap_or_default().seconds(),
        relax_after: spec.relax_after.unwrap_or_default().seconds(),
        limits,
    }
}

pub fn filter_kind(filter: Option<api::Filter>) -> FilterKind {
    let api::Filter { kind, size } = filter.unwrap_or_default();
    let size = size.unwrap_or(1).max(1) as usize;
    match kind {
        api::FilterKind::None => FilterKind::None,
        api::FilterKind::MovingAverage => FilterKind::MovingAverage(size),
        api::FilterKind::Exponential => FilterKind::Exponential(size),
    }
}

#[derive(Clone, Debug)]
pub enum Law {
    Auto(Auto),
    Pid(Pid),
    Smith(Smith),
    Band(Band),
    Step(Step),
}

impl Law {
    /// Parameters that no valid spec has give a controller that allows nothing.
    pub fn new(params: Params) -> Self {
        let law = match params {
            Params::Auto(params) => Auto::new(params).map(Self::Auto),
            Params::Pid(params) => Pid::new(params).map(Self::Pid),
            Params::Smith(params) => Smith::new(params).map(Self::Smith),
            Params::Band(params) => Band::new(params).map(Self::Band),
            Params::Step(rate) => Step::new(rate).map(Self::Step),
        };
        law.unwrap_or_else(|_| Self::Step(Step::default()))
    }

    /// Changes the parameters in place, and says whether it could: they may be another controller's.
    pub fn retune(&mut self, params: Params) -> bool {
        let retuned: Result<(), Error> = match (self, params) {
            (Self::Auto(auto), Params::Auto(params)) => auto.set_params(params),
            (Self::Pid(pid), Params::Pid(params)) => pid.set_params(params),
            (Self::Smith(smith), Params::Smith(params)) => smith.set_params(params),
            (Self::Band(band), Params::Band(params)) => band.set_params(params),
            _ => return false,
        };
        retuned.is_ok()
    }

    pub fn controller(&mut self) -> &mut dyn Controller {
        match self {
            Self::Auto(auto) => auto,
            Self::Pid(pid) => pid,
            Self::Smith(smith) => smith,
            Self::Band(band) => band,
            Self::Step(step) => step,
        }
    }

    /// Starts from `rate` when the target has had no load of ours just before.
    pub fn start_from(&mut self, rate: f64, remembered: Option<LearntModel>) {
        match self {
            Self::Auto(auto) => auto.start_from(rate, remembered.and_then(recall)),
            other => other.controller().take_over(rate),
        }
    }

    pub fn has_integral(&self) -> bool {
        matches!(self, Self::Pid(_) | Self::Smith(_))
    }

    pub fn has_setpoint(&self) -> bool {
        !matches!(self, Self::Band(_) | Self::Step(_))
    }

    /// The terms that mean something for this controller.
    pub fn shown(&self, terms: Terms) -> api::Terms {
        let of_setpoint = |term| finite(term).filter(|_| self.has_setpoint());
        let of_integral = |term| finite(term).filter(|_| self.has_integral());
        api::Terms {
            setpoint: of_setpoint(terms.setpoint),
            measured: finite(terms.measured),
            error: of_setpoint(terms.error),
            p: of_integral(terms.p),
            i: of_integral(terms.i),
            d: of_integral(terms.d),
            feedforward: of_integral(terms.feedforward),
            feedback: of_setpoint(terms.feedback),
            prediction: of_setpoint(terms.prediction),
            output: Some(terms.output),
        }
    }

    pub fn model(&self) -> Option<LearntModel> {
        let Self::Auto(auto) = self else { return None };
        auto.learnt().map(|Learnt { gain, background, delay, noise }| LearntModel {
            gain: finite(gain),
            background: finite(background),
            delay: Some(Duration(std::time::Duration::from_millis((delay * 1000.0) as u64))),
            noise: finite(noise),
        })
    }
}

/// JSON has no infinity.
fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

fn recall(model: LearntModel) -> Option<Learnt> {
    Some(Learnt {
        gain: model.gain?,
        background: model.background?,
        delay: model.delay?.seconds(),
        noise: model.noise?,
    })
}

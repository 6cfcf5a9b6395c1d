//! Feedback controllers and filters, with no I/O and no clock: time is an argument.
//!
//! | Controller | Needs |
//! |---|---|
//! | [`Auto`] | A setpoint. It learns the rest while it runs. |
//! | [`Pid`] | Gains, and for feedforward the plant's static gain. |
//! | [`Smith`] | Gains and a model of the plant, for a metric that arrives late. |
//! | [`Band`] | Two thresholds and a step size. |
//! | [`Step`] | Nothing: its output is constant. |
//!
//! ```
//! use gaardrail::control::{Auto, AutoParams, Controller, Limits, Reading};
//!
//! let limits = Limits::new(0.0, 5000.0);
//! let mut auto = Auto::new(AutoParams { setpoint: 50.0, interval: 5.0, limits, ..AutoParams::default() })?;
//!
//! // A database that idles at 10% CPU, and spends 0.2% on each message a second.
//! let mut rate = 0.0;
//! for n in 0..60 {
//!     let cpu = 10.0 + 0.2 * rate;
//!     rate = auto.compute(Reading::new(5.0 * f64::from(n), cpu))?.output;
//! }
//! assert!((rate - 200.0).abs() < 5.0);
//! # Ok::<(), gaardrail::control::Error>(())
//! ```

mod auto;
mod band;
mod filter;
mod pi;
mod pid;
mod smith;
mod step;

pub use auto::{Auto, AutoParams, Learnt};
pub use band::{Band, BandParams, Direction};
pub use filter::{Filter, FilterKind};
pub use pid::{Pid, PidParams};
pub use smith::{Model, Smith, SmithParams};
pub use step::Step;

/// Turns readings of a metric into an output, usually a rate.
pub trait Controller: Send + Sync {
    /// Takes one control step. A refused reading leaves the output as it was.
    fn compute(&mut self, reading: Reading) -> Result<Terms, Error>;

    /// Moves the setpoint, through the setpoint filter where there is one.
    fn set_setpoint(&mut self, setpoint: f64) -> Result<(), Error>;

    /// Forgets the integral, the filters and all history.
    fn reset(&mut self);

    /// Makes the next step go on from `output`, which something else has put in force.
    fn take_over(&mut self, output: f64);

    /// Notes that time has passed with no reading to act on, so that the gap is not integrated.
    /// `delivered` is as in [`Reading`].
    fn skip(&mut self, at: f64, delivered: Option<f64>);
}

/// One reading of the metric, and what became of the last output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// Seconds since any fixed moment.
    pub at: f64,
    /// The metric, in its own units.
    pub measured: f64,
    /// Messages delivered since the last call. `None` means all that the output allowed.
    pub delivered: Option<f64>,
    /// Whether the last output held anything back. One that did not is never raised.
    pub binding: bool,
}

impl Reading {
    /// A reading of a plant that always takes all it is allowed.
    pub fn new(at: f64, measured: f64) -> Self {
        Self { at, measured, delivered: None, binding: true }
    }

    /// Seconds since `last`, and 0 for the first reading.
    fn since(&self, last: Option<f64>) -> Result<f64, Error> {
        if !self.measured.is_finite() || !self.at.is_finite() {
            return Err(Error::InvalidMeasurement);
        }
        match last {
            Some(last) if self.at < last => Err(Error::OutdatedMeasurement),
            last => Ok(last.map_or(0.0, |last| self.at - last)),
        }
    }
}

/// The output of one step and its parts. A part that a controller lacks is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Terms {
    /// The setpoint, after its filter.
    pub setpoint: f64,
    /// The reading.
    pub measured: f64,
    /// `setpoint` minus `feedback`.
    pub error: f64,
    /// The proportional term.
    pub p: f64,
    /// The integral term.
    pub i: f64,
    /// The derivative term.
    pub d: f64,
    /// The feedforward term.
    pub feedforward: f64,
    /// What is compared with the setpoint: the reading, corrected for its delay by [`Smith`].
    pub feedback: f64,
    /// What the controller's model expects of the plant.
    pub prediction: f64,
    /// The output, within its limits.
    pub output: f64,
}

impl Terms {
    fn compare(setpoint: f64, measured: f64) -> Self {
        Self { setpoint, measured, error: setpoint - measured, feedback: measured, ..Self::default() }
    }
}

/// The bounds of an output.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    /// The least output.
    pub min: f64,
    /// The greatest output.
    pub max: f64,
    /// The bound of the integral, either side of 0.
    pub i_clamp: f64,
}

impl Limits {
    /// Limits whose integral can reach `max`.
    pub fn new(min: f64, max: f64) -> Self {
        Self { min, max, i_clamp: max.abs() }
    }

    /// The nearest output to `value` that is allowed.
    pub fn clamp(&self, value: f64) -> f64 {
        value.max(self.min).min(self.max)
    }

    fn check(&self) -> Result<(), Error> {
        let ordered = self.min.is_finite() && self.max.is_finite() && self.min <= self.max;
        require(ordered, Error::InvalidLimits)?;
        require(self.i_clamp >= 0.0, Error::NegativeIClamp)
    }
}

/// Why parameters or a reading were refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it all")]
pub enum Error {
    #[error("the limits must be finite, with min at most max")]
    InvalidLimits,
    #[error("the bound of the integral must not be negative")]
    NegativeIClamp,
    #[error("the gains must be finite")]
    InvalidGains,
    #[error("the model needs a finite gain, a positive time constant and no negative dead time")]
    InvalidModel,
    #[error("the interval must be positive and finite")]
    InvalidInterval,
    #[error("a filter's size must be at least 1")]
    InvalidFilter,
    #[error("the band needs relax at most act, a positive step size and no negative times")]
    InvalidBand,
    #[error("the setpoint must be finite")]
    InvalidSetpoint,
    #[error("the measurement and its time must be finite")]
    InvalidMeasurement,
    #[error("the output must be finite")]
    InvalidOutput,
    #[error("the measurement is older than the last one")]
    OutdatedMeasurement,
}

fn require(holds: bool, otherwise: Error) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn is_positive(value: f64) -> bool {
    value.is_finite() && value > 0.0
}

#[cfg(test)]
mod tests;

//! The way up from a low rate, while nobody knows what a message costs.
//!
//! Other traffic moves the metric too, and a late metric hides the latest rises. So each step makes
//! a new `survey` of all explanations of the latest readings, and goes as high as nearly all allow.

mod capacity;
mod disturbance;
mod fit;
mod spread;
mod survey;

use std::collections::VecDeque;

pub use survey::Estimate;

use super::AutoParams;
use super::sensor::Sensor;
use super::view::Moment;
use survey::Survey;

const MOST_READINGS: usize = 24;
/// The accepted chance that a step overloads the target, and that it passes the setpoint.
const RISK_OF_OVERLOAD: f64 = 0.0015;
const RISK_OF_PASSING: f64 = 0.2;
/// The most that a step may exceed the highest rate so far, as a factor.
const LONGEST_STRIDE: f64 = 4.0;

// Shares of the scale.
/// An overload is this far above the setpoint.
const OVERLOAD: f64 = 0.2;
/// There is no room for a climb this near the setpoint.
const CROWDED: f64 = 0.06;
/// A fall of this size is other traffic leaving.
const LEAVING: f64 = 0.06;
/// The metric has answered once the highest rate surely makes up this much.
const ANSWER: f64 = 0.02;

/// The gain is found once nine tenths of the weight lie within this factor, and the step takes the
/// share `NEAR` of the likely room.
const FOUND: f64 = 1.6;
const NEAR: f64 = 0.8;
/// A step of less than this factor is a stall, if there is likely room for `ROOM` times the rate.
const STALL: f64 = 1.3;
const ROOM: f64 = 2.0;
/// The stalls in a row after which the rate dips to the share `DIP` for a period. Nothing but the drain
/// has such an edge, so it tells the drain's load from other traffic, at no risk.
const STALLS_BEFORE_DIP: i8 = 2;
const DIP: f64 = 0.1;
/// The chance from which a bend is taken seriously.
const MAY_BEND: f64 = 0.05;
/// A new climb is due when idleness has left this share of the trust in the rate.
const FORGOTTEN: f64 = 0.3;

/// What the readings call for.
pub struct Step {
    pub rate: f64,
    /// The explanations that are left, if this step ends the climb.
    pub findings: Option<Vec<Estimate>>,
}

#[derive(Clone, Debug, Default)]
pub struct Climb {
    /// Times and values, oldest first.
    readings: VecDeque<(f64, f64)>,
    /// Once the climb is over, the highest rate when messages last had to wait.
    summit: Option<f64>,
    /// The sensor that was believed in before this climb began.
    known_sensor: Option<Sensor>,
    stalls: i8,
}

impl Climb {
    /// Ends the climb at a rate that is known to be safe.
    pub fn end_at(&mut self, rate: f64) {
        self.summit = Some(rate);
    }

    /// Notes a reading, and the sensor that is `believed` to have made it.
    pub fn note(&mut self, now: &Moment, believed: Option<Sensor>) {
        match self.summit {
            Some(_) if now.binding => self.end_at(now.highest),
            Some(summit) if now.highest < FORGOTTEN * summit => (self.summit, self.known_sensor) = (None, believed),
            _ => {}
        }
        // A first value that stands would pass for no noise, and one that is still falling for loud noise.
        let is_leaving = now.last_measured - now.measured > LEAVING * now.scale;
        if self.readings.len() == MOST_READINGS || (self.readings.len() == 1 && (now.is_repeat || is_leaving)) {
            self.readings.pop_front();
        }
        self.readings.push_back((now.at, now.measured));
    }

    /// `None` if the climb is over, or if there is no room for one.
    pub fn step(&mut self, now: &Moment, params: &AutoParams) -> Option<Step> {
        if self.summit.is_some() {
            return None;
        }
        let is_crowded = f64::midpoint(now.measured, now.last_measured) > params.setpoint - CROWDED * now.scale;
        // One value says nothing, however long it stands.
        let step = if self.readings.len() > 1 {
            self.surveyed_step(now, params, is_crowded)?
        } else {
            Step { rate: now.highest, findings: None }
        };
        if step.findings.is_some() {
            self.end_at(now.highest);
        } else if is_crowded {
            self.readings.clear();
            return None;
        }
        Some(step)
    }

    fn surveyed_step(&mut self, now: &Moment, params: &AutoParams, is_crowded: bool) -> Option<Step> {
        let survey = Survey::new(self.readings.make_contiguous(), now, params.limits.max, self.known_sensor)?;
        let (loads, to_setpoint) = (survey.loads(), survey.strides_to(params.setpoint));
        let safe = survey.strides_to(params.setpoint + OVERLOAD * now.scale).quantile(RISK_OF_OVERLOAD);
        let stride = safe.min(to_setpoint.quantile(RISK_OF_PASSING)).min(LONGEST_STRIDE);
        let (room, least_load) = (to_setpoint.quantile(0.5), loads.quantile(0.05));

        let is_found = loads.quantile(0.95) < FOUND * least_load && stride > NEAR * room;
        if least_load > ANSWER && (is_found || is_crowded) {
            return Some(Step { rate: stride * now.highest, findings: Some(survey.estimates()) });
        }
        // A window over a dip would hide a bend.
        let may_bend = now.expects_bend || survey.chance_of_bend() > MAY_BEND;
        let stride = if may_bend { stride } else { self.or_dip(stride, room) };
        Some(Step { rate: stride * now.highest, findings: None })
    }

    fn or_dip(&mut self, stride: f64, room: f64) -> f64 {
        self.stalls = if stride < STALL && room > ROOM { self.stalls + 1 } else { 0 };
        if self.stalls < STALLS_BEFORE_DIP {
            return stride;
        }
        // The dip takes at least a period to show.
        self.stalls = -1;
        stride.min(DIP)
    }
}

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
use super::caution::FIRST_RATE;
use super::forecast::OVERLOAD;
use super::sensor::Sensor;
use super::view::Moment;
use survey::Survey;

const MOST_READINGS: usize = 24;
/// The accepted chance that a step overloads the target, and that it passes the setpoint.
const RISK_OF_OVERLOAD: f64 = 0.0015;
const RISK_OF_PASSING: f64 = 0.2;
/// The most that a step may exceed the highest rate so far, as a factor.
const MOST_GROWTH: f64 = 4.0;

// Shares of the scale.
/// There is no room for a climb this near the setpoint.
const LEAST_ROOM: f64 = 0.06;
/// A first reading that the next one undercuts by this much shows other traffic on its way out.
const STILL_FALLING: f64 = 0.06;
/// The metric has answered once the highest rate surely makes up this much.
const ANSWER: f64 = 0.02;
/// A rise of this size may be a glitch. It was one if it is gone at once, and was `GLITCH_HEIGHT`
/// times what the readings on either side show, which no step explains.
const GLITCH: f64 = 0.3;
const GLITCH_HEIGHT: f64 = 6.0;

/// The gain is found once nine tenths of the weight lie within this factor, and the step takes the
/// share `NEAR` of the likely room.
const FOUND: f64 = 1.6;
const NEAR: f64 = 0.8;
/// Growth by less than this factor is a stall, if there is likely room for `ROOM` times the rate.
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
    /// The highest rate since the metric last had no room.
    highest: f64,
    /// Once the climb is over, the trusted rate when messages last had to wait.
    over_at: Option<f64>,
    /// The sensor that was believed in before this climb began.
    known_sensor: Option<Sensor>,
    stalls: i8,
}

impl Climb {
    /// Ends the climb, with a `trusted` rate.
    pub fn end(&mut self, trusted: f64) {
        self.over_at = Some(trusted);
    }

    /// Notes a reading, and the sensor that is `believed` to have made it.
    pub fn note(&mut self, now: &Moment, believed: Option<Sensor>) {
        match self.over_at {
            Some(_) if now.binding => self.end(now.trusted),
            Some(rate) if now.trusted < FORGOTTEN * rate => (self.over_at, self.known_sensor) = (None, believed),
            _ => {}
        }
        self.highest = self.highest.max(now.history.mean_rate(now.at - now.period, now.at)).min(now.trusted);
        if self.last_was_glitch(now) {
            self.readings.pop_back();
        }
        // A first value that stands would pass for no noise, and one that is still falling for loud noise.
        let is_falling = now.last_measured - now.measured > STILL_FALLING * now.scale;
        if self.readings.len() == MOST_READINGS || (self.readings.len() == 1 && (now.is_repeat || is_falling)) {
            self.readings.pop_front();
        }
        self.readings.push_back((now.at, now.measured));
    }

    fn last_was_glitch(&self, now: &Moment) -> bool {
        let mut values = self.readings.iter().rev().map(|(_, value)| *value);
        let (Some(last), Some(before)) = (values.next(), values.next()) else { return false };
        let (beside, lowest) = (before.max(now.measured), values.fold(before.min(now.measured), f64::min));
        last - beside > GLITCH * now.scale && last - lowest > GLITCH_HEIGHT * (beside - lowest)
    }

    /// The step from the rate in force, `output`. `None` if the climb is over, or has no room.
    pub fn step(&mut self, now: &Moment, params: &AutoParams, output: f64) -> Option<Step> {
        if self.over_at.is_some() {
            return None;
        }
        let has_room = now.measured.min(now.last_measured) < params.setpoint - LEAST_ROOM * now.scale;
        // One value says nothing, however long it stands.
        let step = if self.readings.len() > 1 {
            self.surveyed_step(now, params, has_room)?
        } else {
            Step { rate: output, findings: None }
        };
        if step.findings.is_some() {
            self.end(now.trusted);
        } else if !has_room {
            self.readings.clear();
            self.highest = 0.0;
            return None;
        }
        Some(step)
    }

    fn surveyed_step(&mut self, now: &Moment, params: &AutoParams, has_room: bool) -> Option<Step> {
        let highest = self.highest.max(FIRST_RATE);
        let survey = Survey::new(self.readings.make_contiguous(), now, highest, params.limits.max, self.known_sensor)?;
        let (loads, to_setpoint) = (survey.loads(), survey.growth_to(params.setpoint));
        let safe = survey.growth_to(params.setpoint + OVERLOAD * now.scale).quantile(RISK_OF_OVERLOAD);
        let growth = safe.min(to_setpoint.quantile(RISK_OF_PASSING)).min(MOST_GROWTH);
        let (room, least_load) = (to_setpoint.quantile(0.5), loads.quantile(0.05));

        let may_be_glitch = now.measured - now.last_measured > GLITCH * now.scale;
        let is_found = loads.quantile(0.95) < FOUND * least_load && growth > NEAR * room && !may_be_glitch;
        if least_load > ANSWER && (is_found || !has_room) {
            return Some(Step { rate: growth * highest, findings: Some(survey.estimates()) });
        }
        // A window over a dip would hide a bend.
        let may_bend = now.expects_bend || survey.chance_of_bend() > MAY_BEND;
        let growth = if may_bend { growth } else { self.or_dip(growth, room) };
        Some(Step { rate: growth * highest, findings: None })
    }

    fn or_dip(&mut self, growth: f64, room: f64) -> f64 {
        self.stalls = if growth < STALL && room > ROOM { self.stalls + 1 } else { 0 };
        if self.stalls < STALLS_BEFORE_DIP {
            return growth;
        }
        // The dip takes at least a period to show.
        self.stalls = -1;
        growth.min(DIP)
    }
}

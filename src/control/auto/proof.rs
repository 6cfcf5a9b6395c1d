//! What the metric showed while it answered to the rate, held against one that has stopped answering.
//!
//! An exporter that breaks reads 0 or repeats itself. Either looks like messages that cost nothing,
//! and a belief that learnt so would overload the target, then and once the true readings are back.

use super::CLEAR_ANSWER;
use super::shape::FLOOR;
use super::view::Moment;

/// Seconds, or periods if longer, in which the limit doubles while the metric reads 0. The nearer
/// the reading is to the setpoint, the longer it takes.
const DOUBLES_IN: (f64, f64) = (900.0, 20.0);
/// A rate counts as having reached the limit from this share of it.
const REACHED: f64 = 0.9;
/// The readings after which a metric stays a backlog: held on its setpoint, one looks like any other.
const BACKLOG_AFTER: u8 = 3;

/// What to make of a reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Believable,
    /// It repeats the last, which justifies no more than this rate.
    Repeated(f64),
    /// The gain rules it out. Nothing is to be learnt from it, and this rate is the most to try.
    Contradicted(f64),
}

#[derive(Clone, Debug, Default)]
pub struct Proof {
    /// The gain when the metric last moved. A backlog has none, since it truly rests at 0.
    gain: Option<f64>,
    /// The rate at which that gain puts the last believable reading on the setpoint.
    limit: f64,
    /// How many readings have looked like a backlog's.
    backlog_readings: u8,
}

impl Proof {
    /// Notes the gain that a believable reading has left.
    pub fn note_gain(&mut self, gain: f64, accumulates: bool) {
        self.backlog_readings = self.backlog_readings.saturating_add(accumulates.into());
        let is_backlog = accumulates || self.was_backlog();
        self.gain = (gain.is_normal() && !is_backlog).then_some(gain);
    }

    pub fn was_backlog(&self) -> bool {
        self.backlog_readings >= BACKLOG_AFTER
    }

    /// Whether there is a gain to hold readings against.
    pub fn has_gain(&self) -> bool {
        self.gain.is_some()
    }

    /// Judges the reading of `now`, which shows the load of `seen_rate`.
    pub fn judge(&mut self, now: &Moment, setpoint: f64, seen_rate: f64) -> Verdict {
        let Some(gain) = self.gain else { return Verdict::Believable };
        let (room, clear_rate) = (setpoint - now.measured, CLEAR_ANSWER * now.scale / gain);
        let vanished = now.measured.abs() < FLOOR * now.scale && seen_rate > clear_rate;
        if room <= 0.0 || !(vanished || now.is_repeat) {
            self.limit = (seen_rate + room / gain).max(clear_rate);
            return Verdict::Believable;
        }
        let reached = seen_rate >= REACHED * self.limit;
        if reached {
            // Messages may truly have become that cheap, and only a higher rate can show it.
            let periods = (DOUBLES_IN.0 / now.period).max(DOUBLES_IN.1);
            self.limit *= ((room / now.scale).min(1.0) / periods).exp2();
        }
        if vanished || reached { Verdict::Contradicted(self.limit) } else { Verdict::Repeated(self.limit) }
    }
}

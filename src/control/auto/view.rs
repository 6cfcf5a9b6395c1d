//! One reading, and the deliveries that a given sensor would have seen in it.

use super::history::History;
use super::sensor::Sensor;

/// What all hypotheses share at one reading.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "the facts are independent")]
pub struct Moment<'a> {
    pub at: f64,
    pub measured: f64,
    pub last_measured: f64,
    /// Whether the value has stood for longer than a scrape explains.
    pub is_repeat: bool,
    /// Seconds between fresh readings.
    pub period: f64,
    /// Seconds between all readings.
    pub interval: f64,
    /// Periods since the last one.
    pub elapsed: f64,
    /// The size of the metric, against which changes and noise are judged: about its setpoint.
    pub scale: f64,
    /// The highest rate that was lately delivered.
    pub trusted: f64,
    /// Whether messages have had to wait for the rate.
    pub binding: bool,
    /// Whether the rate is higher than it has lately been.
    pub exploring: bool,
    /// Whether the metric has given no sign of the rate for a while.
    pub was_flat: bool,
    /// Whether the metric has shown itself to accumulate.
    pub was_backlog: bool,
    /// Whether the metric is likely to bend, before any evidence.
    pub expects_bend: bool,
    pub history: &'a History,
}

impl Moment<'_> {
    /// The mean rate that shows in a reading which `sensor` gives `at`.
    pub fn seen_by(&self, sensor: Sensor, at: f64) -> f64 {
        let end = at - sensor.delay() * self.period;
        self.history.mean_rate(end - sensor.window() * self.period, end)
    }
}

/// A moment as one sensor sees it.
pub struct View {
    pub start: f64,
    pub end: f64,
    /// The mean rate from `start` to `end`.
    pub rate: f64,
    /// The same, a period earlier.
    pub earlier_rate: f64,
}

impl View {
    pub fn new(sensor: Sensor, now: &Moment) -> Self {
        let end = now.at - sensor.delay() * now.period;
        let start = end - sensor.window() * now.period;
        Self { start, end, rate: now.seen_by(sensor, now.at), earlier_rate: now.seen_by(sensor, now.at - now.period) }
    }

    /// The share of the window that lies after `time`.
    pub fn share_after(&self, time: f64) -> f64 {
        ((self.end - time) / (self.end - self.start)).clamp(0.0, 1.0)
    }
}

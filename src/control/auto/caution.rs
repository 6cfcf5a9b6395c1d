//! How boldly the rate may grow, whatever the model believes.

use super::shape::FLOOR;

/// The rate that is tried first, in messages a second.
pub const FIRST_RATE: f64 = 0.5;
/// The same under a high ceiling, of which it is the share `FIRST_SHARE`.
const GREATEST_FIRST_RATE: f64 = 2.0;
const FIRST_SHARE: f64 = 0.0005;
/// The most that a period's rate may exceed what the last one delivered, as a factor.
const GROWTH: f64 = 3.5;
/// The same before the metric has answered.
const EARLY_GROWTH: f64 = 2.2;
/// The same when the metric gives no warning of where its limit is.
const BLIND_GROWTH: f64 = 1.25;
/// The least growth while the gain is unknown and there is room, so that noise cannot stall a start.
const LEAST_GROWTH: f64 = 1.15;
/// The least growth while a backlog rests at 0, which teaches the belief nothing.
const PROBING_GROWTH: f64 = 1.05;
/// The readings after which a metric counts as flat.
const FLAT_FOR: u8 = 3;
/// A rate that has not been reached for this many seconds, or periods if longer, loses its trust.
const TRUST_LASTS: (f64, f64) = (900.0, 20.0);
/// All but this share of it.
const STILL_TRUSTED: f64 = 0.05;

#[derive(Clone, Debug, Default)]
pub struct Caution {
    /// A first rate that is known to be safe.
    start: f64,
    /// The rate that the last period delivered.
    delivered: f64,
    /// The highest rate that was lately delivered, and when.
    trusted: f64,
    reached_at: Option<f64>,
    /// `trusted` fades below neither a share of itself nor the rate of the last few minutes.
    least_trusted: f64,
    recent: f64,
    exploring: bool,
    /// Readings in a row that gave no sign of the rate.
    flat_readings: u8,
    was_flat: bool,
}

impl Caution {
    pub fn starting_at(start: f64) -> Self {
        Self { start, trusted: start, ..Self::default() }
    }

    /// Notes the rate of the period that ends `at`, and lets the trust in a higher one fade.
    pub fn note_rate(&mut self, at: f64, period: f64, delivered: f64) {
        let lasts = TRUST_LASTS.0.max(TRUST_LASTS.1 * period);
        let reached_at = self.reached_at.unwrap_or(at);
        let stale_for = (at - reached_at - lasts).max(0.0);
        self.recent = delivered.max(self.recent * STILL_TRUSTED.powf(period / lasts));
        let faded = (self.trusted * (-10.0 * stale_for / lasts).exp()).max(self.least_trusted).max(self.recent);
        (self.delivered, self.exploring) = (delivered, delivered > 1.05 * self.trusted);
        self.trusted = delivered.max(faded);
        if delivered >= faded {
            self.least_trusted = STILL_TRUSTED * delivered;
        }
        self.reached_at = Some(if delivered >= faded { at } else { reached_at + stale_for });
    }

    /// Notes a reading, as a share of the scale.
    pub fn note_reading(&mut self, share: f64, stands_still: bool) {
        self.was_flat = self.flat_readings >= FLAT_FOR;
        if stands_still || share.abs() < 0.1 * FLOOR {
            self.flat_readings = self.flat_readings.saturating_add(1);
        } else if share >= FLOOR {
            self.flat_readings = 0;
        }
    }

    /// The highest rate that was lately delivered, or the first one.
    pub fn trusted(&self) -> f64 {
        self.trusted.max(FIRST_RATE)
    }

    /// Whether the last period's rate was higher than any lately.
    pub fn is_exploring(&self) -> bool {
        self.exploring
    }

    /// Whether the metric gave no sign of the rate for a while before the last reading.
    pub fn was_flat(&self) -> bool {
        self.was_flat
    }

    pub fn ceiling(&self, is_blind: bool, knows_gain: bool) -> f64 {
        let growth = if self.was_flat || is_blind {
            BLIND_GROWTH
        } else if knows_gain {
            GROWTH
        } else {
            EARLY_GROWTH
        };
        (growth * self.delivered).max(self.trusted())
    }

    /// The least rate while the gain is unknown: nothing is learnt at a rate of 0.
    pub fn floor(&self, has_room: bool, greatest: f64) -> f64 {
        let grown = if has_room { LEAST_GROWTH * self.delivered } else { 0.0 };
        let first = (FIRST_SHARE * greatest).clamp(FIRST_RATE, GREATEST_FIRST_RATE);
        grown.max(self.start.min(self.trusted)).max(first)
    }

    /// The least rate while a backlog reads 0.
    pub fn probe(&self) -> f64 {
        if self.was_flat { PROBING_GROWTH * self.delivered } else { 0.0 }
    }
}

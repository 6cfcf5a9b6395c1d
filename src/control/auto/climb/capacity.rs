//! What is likely of the target before any reading: its capacity, the rate whose load fills the scale.

/// Few targets take fewer or more messages a second than this.
const USUAL: (f64, f64) = (2.5, 2e6);
const UNUSUAL_ODDS: f64 = 0.03;
/// `rate.max` is less often this many times the capacity, unless it is beyond any.
const LOOSE: f64 = 1000.0;
const LOOSE_ODDS: f64 = 0.6;
/// The weight of all capacities that `rate.max` stays well below.
const BEYOND_MAX: f64 = 1.0;

/// The weight of the capacities from `low` to `high`. Each factor of e among the usual ones weighs 1.
pub fn weight(low: f64, high: f64, greatest_rate: f64) -> f64 {
    let top = 1.5 * greatest_rate.clamp(USUAL.0, USUAL.1);
    let likely_from = if greatest_rate > USUAL.1 { USUAL.0 } else { (greatest_rate / LOOSE).max(USUAL.0) };
    let span = |from: f64, to: f64| (high.min(to) / low.max(from)).ln().max(0.0);
    UNUSUAL_ODDS * (span(0.0, USUAL.0) + span(top, 1e4 * top))
        + LOOSE_ODDS * span(USUAL.0, likely_from)
        + span(likely_from, top)
        + if high.is_infinite() { BEYOND_MAX } else { 0.0 }
}

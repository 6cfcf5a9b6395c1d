//! How often the metric really changes. One that is read faster than it is scraped repeats itself,
//! and a repeat is no news; one that truly stands still, such as a replica lag of 0, is.

/// Until the first change, repeats are waited out for this many seconds, or intervals if longer.
const FIRST_WAIT: (f64, f64) = (16.0, 2.5);
/// A value that has stood for longer than this many seconds is standing still, not stale.
const SLOWEST_SCRAPE: f64 = 310.0;

#[derive(Clone, Debug, Default)]
pub struct Cadence {
    /// The latest value, and when it first appeared.
    value: Option<(f64, f64)>,
    last_news: f64,
    last_read: f64,
    /// Whether the latest value was seen to appear. The first of all, or after an outage, is older than it seems.
    saw_change: bool,
    /// The latest times between changes, newest first.
    gaps: Vec<f64>,
    /// The age of the first value when it changed, which stands in until there is a gap.
    first_gap: Option<f64>,
}

impl Cadence {
    /// Seconds between fresh values.
    pub fn period(&self, interval: f64) -> f64 {
        if self.gaps.is_empty() {
            return self.first_gap.unwrap_or_default().max(interval);
        }
        // A metric in coarse units often repeats by chance, so the long gaps do not count.
        let shortest = self.gaps.iter().copied().fold(f64::INFINITY, f64::min);
        let usual = || self.gaps.iter().filter(|gap| **gap < 1.7 * shortest);
        (usual().sum::<f64>() / usual().count().max(1) as f64).max(interval)
    }

    /// Whether the metric has kept one value for longer than a scrape explains.
    pub fn stands_still(&self) -> bool {
        self.value.is_some_and(|(_, since)| self.last_news > since)
    }

    /// Takes a reading, and says whether it is news.
    pub fn is_news(&mut self, at: f64, measured: f64, interval: f64) -> bool {
        let missed_some = at - std::mem::replace(&mut self.last_read, at) > 1.5 * interval;
        match self.value {
            Some((value, since)) if (measured - value).abs() <= 1e-9 * value.abs() => {
                let period = self.period(interval);
                let first_wait = FIRST_WAIT.0.max(FIRST_WAIT.1 * interval);
                let wait = if self.first_gap.is_none() { first_wait } else { period + 0.5 * interval };
                // The longer a suspect has stood, the longer it must stand to count again.
                let wait =
                    if may_be_stale(value, at - since) { wait.max(2.0 * (self.last_news - since)) } else { wait };
                if at - since < wait || at - self.last_news < period - 0.5 * interval {
                    return false;
                }
            }
            last => {
                let scraped = |(value, since): &(f64, f64)| !self.stands_still() || may_be_stale(*value, at - since);
                if let Some((_, since)) = last.filter(scraped) {
                    self.first_gap.get_or_insert(at - since);
                    if self.saw_change || missed_some {
                        self.gaps.truncate(4);
                        self.gaps.insert(0, at - since);
                    }
                }
                self.saw_change = last.is_some() && !missed_some;
                self.value = Some((measured, at));
            }
        }
        self.last_news = at;
        true
    }
}

/// A count can truly stay the same. A fraction that does has most likely not been scraped again.
fn may_be_stale(value: f64, age: f64) -> bool {
    value.fract() != 0.0 && age < SLOWEST_SCRAPE
}

#[cfg(test)]
mod tests {
    use super::Cadence;

    #[test]
    fn a_start_or_the_end_of_an_outage_between_two_scrapes_does_not_shorten_the_period() {
        for first in [0, 5, 10] {
            let mut cadence = Cadence::default();
            for at in (first..100).step_by(5).chain((210 + first..300).step_by(5)) {
                cadence.is_news(f64::from(at), f64::from(at / 15) + 0.5, 5.0);
                assert!(at < 30 || cadence.period(5.0) == 15.0, "{} at {at}", cadence.period(5.0));
            }
        }
    }
}

//! Tells whether retention will remove messages before the drain reaches them.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use rdkafka::{Offset, consumer::Consumer as _};

use super::{
    native,
    settings::REQUEST_TIMEOUT,
    survey::{Standing, Standings, Survey},
};
use crate::connect::Problem;

const INTERVAL: Duration = Duration::from_secs(5);
/// The pace is measured over this many intervals.
const WINDOW: usize = 12;
/// The times ahead that are looked at, as fractions of `retention.ms`.
const HORIZONS: [f64; 4] = [0.1, 0.25, 0.5, 1.0];
/// A drain that stands still is not warned about until half of a message's life has passed.
const HORIZON_AT_REST: f64 = 0.5;

#[derive(Default)]
pub struct Forecast {
    seen: VecDeque<(Instant, Standings)>,
    warning: Option<Problem>,
}

impl Forecast {
    /// Blocks. A request that fails, such as for want of an ACL, only leaves out its part.
    pub fn update(&mut self, survey: Survey<'_>, now: &Standings) -> Option<Problem> {
        if depth(now) == 0 {
            *self = Self::default();
        } else if self.seen.back().is_none_or(|(at, _)| at.elapsed() >= INTERVAL) {
            if let Some((at, earlier)) = self.seen.front() {
                let limit = if start_will_overtake(earlier, now) {
                    Some("retention")
                } else {
                    will_expire(survey, now, pace(earlier, now, at.elapsed())).then_some("retention.ms")
                };
                self.warning = limit.map(|limit| warning(&survey.settings.spec.topic, limit));
            }
            self.seen.push_back((Instant::now(), now.clone()));
            if self.seen.len() > WINDOW {
                self.seen.pop_front();
            }
        }
        self.warning.clone()
    }
}

fn warning(topic: &str, limit: &str) -> Problem {
    let advice = "raise the topic's retention, or let the drain go faster";
    Problem::new("RetentionAtRisk", format!("at this pace, {limit} will remove messages of {topic:?} unread; {advice}"))
}

fn depth(standings: &Standings) -> i64 {
    standings.values().map(Standing::lag).sum()
}

fn pairs<'a>(earlier: &'a Standings, now: &'a Standings) -> impl Iterator<Item = (&'a Standing, &'a Standing)> {
    now.iter().filter_map(|(partition, now)| Some((earlier.get(partition)?, now)))
}

/// Messages a second.
fn pace(earlier: &Standings, now: &Standings, elapsed: Duration) -> f64 {
    let moved: i64 = pairs(earlier, now).map(|(earlier, now)| (now.position - earlier.position).max(0)).sum();
    moved as f64 / elapsed.as_secs_f64()
}

/// Whether some partition's start, moving as it has, passes us before we reach today's end.
/// This covers `retention.bytes`.
fn start_will_overtake(earlier: &Standings, now: &Standings) -> bool {
    pairs(earlier, now).any(|(earlier, now)| {
        let (removed, drained) = ((now.start - earlier.start) as f64, (now.position - earlier.position) as f64);
        let (lead, left) = ((now.position - now.start) as f64, now.lag() as f64);
        removed > 0.0 && left > 0.0 && lead * drained <= left * (removed - drained)
    })
}

/// Whether, at some time ahead, more messages will have outlived `retention.ms` than we will have drained.
fn will_expire(survey: Survey<'_>, now: &Standings, pace: f64) -> bool {
    let Some(life) = retention_seconds(survey) else { return false };
    let partitions: Vec<_> = now.keys().copied().collect();
    let horizons = HORIZONS.into_iter().filter(|&horizon| pace > 0.0 || horizon <= HORIZON_AT_REST);
    horizons.map(|horizon| horizon * life).filter(|ahead| depth(now) as f64 > pace * ahead).any(|ahead| {
        let written_before = jiff::Timestamp::now().as_millisecond() - ((life - ahead) * 1000.0) as i64;
        survey.offsets_at(&partitions, Offset::Offset(written_before.max(0))).is_ok_and(|survivors| {
            let due = |(partition, standing): (_, &Standing)| {
                (survivors.get(partition).copied().unwrap_or(standing.end) - standing.position).max(0)
            };
            now.iter().map(due).sum::<i64>() as f64 > pace * ahead
        })
    })
}

fn retention_seconds(survey: Survey<'_>) -> Option<f64> {
    let reply = native::topic_config(survey.consumer.client(), &survey.settings.topic, REQUEST_TIMEOUT);
    let config = reply.wait(REQUEST_TIMEOUT)?.ok()?;
    let millis = config.get("retention.ms")?.parse::<u64>().ok()?;
    config.get("cleanup.policy")?.contains("delete").then_some(millis as f64 / 1000.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(start: i64, position: i64, end: i64) -> Standings {
        [(0, Standing { start, end, leader_epoch: None, committed: None, position })].into()
    }

    #[test]
    fn a_start_that_gains_on_us_matters_only_if_it_arrives_before_we_finish() {
        assert!(start_will_overtake(&at(0, 500, 9000), &at(200, 600, 9000)));
        assert!(start_will_overtake(&at(0, 0, 9000), &at(200, 200, 9000)));
        assert!(start_will_overtake(&at(0, 500, 9000), &at(200, 500, 9000)));
        assert!(!start_will_overtake(&at(0, 500, 700), &at(200, 600, 700)));
        assert!(!start_will_overtake(&at(0, 500, 9000), &at(50, 600, 9000)));
        assert!(!start_will_overtake(&at(0, 0, 9000), &at(0, 0, 9000)));
    }
}

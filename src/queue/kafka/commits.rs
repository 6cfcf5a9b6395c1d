//! Commits positions, one request at a time so that an older one cannot land last.

use std::time::{Duration, Instant};

use rdkafka::{Offset, consumer::Consumer as _, error::RDKafkaErrorCode as Code};

use super::{
    client::list,
    lineage::Positions,
    link::Link,
    native::{self, Reply},
    survey::Survey,
};

const INTERVAL: Duration = Duration::from_secs(1);
/// Kafka expires the offsets of a group with no members some days after they were last committed.
const REFRESH_INTERVAL: Duration = Duration::from_mins(10);
/// A commit may fail for this long, as it does in any rebalance, before that is a problem.
const TOLERANCE: Duration = Duration::from_secs(10);

pub struct Commits<'a> {
    link: &'a Link,
    survey: Survey<'a>,
    in_flight: Option<(Reply<'a, ()>, Positions)>,
    confirmed: Positions,
    sent_at: Instant,
    failing_since: Option<Instant>,
}

impl<'a> Commits<'a> {
    pub fn new(link: &'a Link, survey: Survey<'a>) -> Self {
        let (confirmed, sent_at) = (Positions::new(), Instant::now());
        link.health.lock().committing = None;
        Self { link, survey, in_flight: None, confirmed, sent_at, failing_since: None }
    }

    /// Starts a commit when one is due, and never waits.
    pub fn tick(&mut self) {
        self.settle(Duration::ZERO);
        if self.in_flight.is_none() && self.sent_at.elapsed() >= INTERVAL {
            let positions = self.positions();
            if positions != self.confirmed || self.sent_at.elapsed() >= REFRESH_INTERVAL {
                self.send(positions);
            }
        }
    }

    /// Commits the position of every partition that we own. A failure only means redelivery.
    pub fn flush(&mut self, timeout: Duration) {
        if let Err(code) = self.commit(self.positions(), timeout) {
            tracing::warn!(%code, "could not commit before giving up partitions; their last messages will be repeated");
        }
    }

    pub fn commit(&mut self, offsets: Positions, timeout: Duration) -> Result<(), Code> {
        self.settle(timeout / 2);
        if self.in_flight.is_none() && (offsets.is_empty() || offsets == self.confirmed) {
            return Ok(());
        }
        self.send(offsets);
        self.settle(timeout / 2).unwrap_or(Err(Code::OperationTimedOut))
    }

    /// Others may commit from here on.
    pub fn forget(&mut self) {
        self.confirmed.clear();
    }

    /// Where every partition that we own stands.
    pub fn positions(&self) -> Positions {
        let (prefetch, lineages) = (self.link.prefetch.lock(), self.link.lineages.lock());
        let positions = prefetch.lanes().map(|lane| (lane.from.partition, lane.position()));
        positions.filter_map(|(partition, at)| Some((partition, lineages.get(&partition)?.commit(at)))).collect()
    }

    fn send(&mut self, offsets: Positions) {
        self.sent_at = Instant::now();
        if !offsets.is_empty() {
            let topic = &self.link.settings.spec.topic;
            let mut list = list(topic, offsets.iter().map(|(&key, commit)| (key, Offset::Offset(commit.offset))));
            for (mut element, commit) in list.elements().into_iter().zip(offsets.values()) {
                element.set_metadata(commit.metadata());
            }
            native::set_epochs(&mut list, offsets.values().map(|commit| commit.epoch));
            self.in_flight = Some((native::commit(self.survey.consumer.client(), &list), offsets));
        }
    }

    fn settle(&mut self, timeout: Duration) -> Option<Result<(), Code>> {
        let outcome = self.in_flight.as_ref()?.0.wait(timeout)?;
        let (_, offsets) = self.in_flight.take()?;
        let problem = match outcome {
            Ok(()) => {
                (self.confirmed, self.failing_since) = (offsets, None);
                None
            }
            Err(code) => {
                let since = self.failing_since.get_or_insert_with(Instant::now);
                (since.elapsed() >= TOLERANCE).then(|| self.survey.explain(code))
            }
        };
        self.link.health.lock().committing = problem;
        Some(outcome)
    }
}

//! One consumer's life in its group: it joins, follows rebalances, and polls for its [`intake`].
//!
//! It polls whether or not anyone receives, so a rate of 0 never loses the group.

mod intake;

use std::{
    mem,
    sync::atomic::Ordering,
    thread,
    time::{Duration, Instant},
};

use futures::future::join_all;
use rdkafka::{
    Offset,
    consumer::Consumer as _,
    error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code},
};

use super::{
    client::{self, Event, list, list_of},
    commits::Commits,
    lineage::{Commit, Lineage, Positions},
    link::Link,
    native::{self, Topic},
    problems::code_of,
    settings::REQUEST_TIMEOUT,
    survey::{Standing, Survey},
};
use crate::{
    api::StartAt,
    connect::{Assignment, Claim, Origin, Problem},
};

const IDLE_WAKE: Duration = Duration::from_millis(200);
/// The longest that polling goes on without attending to claims and commits.
const MAX_POLLS: usize = 100_000;
/// A fetch of this many messages, followed by this long without another, leaves memory worth releasing.
const LARGE_FETCH: (usize, Duration) = (200, Duration::from_millis(500));
const LAST_COMMIT_TIMEOUT: Duration = Duration::from_secs(3);

/// Why a consumer is given up.
enum End {
    Stopped,
    /// What it holds may belong to someone else, or to another topic, and is not committed.
    Stale(&'static str),
    Failed(Problem),
}

pub struct Member<'a> {
    link: &'a Link,
    survey: Survey<'a>,
    origin: Origin,
    commits: Commits<'a>,
    renewed_at: Instant,
    release_at: Option<Instant>,
    topic: &'a str,
}

impl<'a> Member<'a> {
    /// Returns when the link stops, or this consumer should be replaced.
    pub fn serve(link: &'a Link, survey: Survey<'a>) -> Result<(), Problem> {
        let Some((topic, cluster)) = await_topic(link, survey) else { return Ok(()) };
        let mut member = Self {
            link,
            survey,
            origin: Origin { cluster, topic_id: topic.id.clone(), group: link.settings.group.clone() },
            commits: Commits::new(link, survey),
            renewed_at: Instant::now(),
            release_at: None,
            topic: &link.settings.spec.topic,
        };
        let Err(end) = member.join(&topic).and_then(|()| member.run());
        match end {
            End::Stale(why) => tracing::warn!("starting again from the committed offsets: {why}"),
            End::Stopped | End::Failed(_) => member.commits.flush(LAST_COMMIT_TIMEOUT),
        }
        if let End::Failed(problem) = end { Err(problem) } else { Ok(()) }
    }

    /// A group would hand out the other partitions too, so listed ones are taken without joining it.
    fn join(&mut self, topic: &Topic) -> Result<(), End> {
        if self.link.settings.spec.partitions.is_empty() {
            self.checked(self.survey.consumer.subscribe(&[self.topic]))
        } else {
            self.take_over(&self.link.settings.partitions(topic.partitions).map_err(End::Failed)?)
        }
    }

    fn run(&mut self) -> Result<std::convert::Infallible, End> {
        loop {
            self.renew_claims()?;
            let drained = self.poll()?;
            self.restart_truncated()?;
            self.steer()?;
            self.renew_claims()?;
            self.commits.tick();
            if self.survey.is_cut_off() {
                return Err(End::Stale("the brokers do not answer"));
            }
            if self.release_at.take_if(|at| *at <= Instant::now()).is_some() {
                native::release_free_memory();
            }
            if drained {
                thread::park_timeout(IDLE_WAKE);
            }
        }
    }

    fn renew_claims(&mut self) -> Result<(), End> {
        let (now, term) = (Instant::now(), self.link.settings.claim_term);
        let prefetch = self.link.prefetch.lock();
        let unseen = now - self.renewed_at;
        if unseen >= term {
            return Err(End::Stale("this process stood still for longer than its session"));
        }
        if unseen >= IDLE_WAKE / 2 {
            self.renewed_at = now;
            // Each is renewed: `all` would stop at the first that is lost.
            let lost = prefetch.lanes().filter(|lane| !lane.from.claim.extend((now + term).into())).count();
            if lost > 0 && !self.link.stopping.is_cancelled() {
                return Err(End::Stale("a claim on a partition ran out"));
            }
        }
        if self.link.stopping.is_cancelled() { Err(End::Stopped) } else { Ok(()) }
    }

    /// Says whether it left nothing behind. Receivers are woken after a whole fetch, so runs are full.
    fn poll(&mut self) -> Result<bool, End> {
        let (mut drained, mut arrived) = (false, 0);
        for _ in 0..MAX_POLLS {
            let ended = match self.survey.consumer.poll(Duration::ZERO) {
                Some(Ok(message)) => {
                    arrived += 1;
                    if self.accept(&message) {
                        continue;
                    }
                    break;
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => Some(partition),
                Some(Err(_)) | None => None,
            };
            let events = mem::take(&mut *self.survey.consumer.context().events.lock());
            if events.is_empty() {
                drained = true;
                break;
            }
            self.handle(events, ended)?;
        }
        if arrived >= LARGE_FETCH.0 {
            self.release_at = Some(Instant::now() + LARGE_FETCH.1);
        }
        if arrived > 0 {
            self.link.recovered();
            self.link.news.notify_waiters();
        }
        Ok(drained)
    }

    fn handle(&mut self, events: Vec<Event>, ended: Option<i32>) -> Result<(), End> {
        for event in events {
            match (event, ended) {
                (Event::Assigned(partitions), _) => self.take_over(&partitions)?,
                (Event::Revoked(partitions), _) => self.hand_over(&partitions)?,
                (Event::End(offset), Some(partition)) => self.reach_end(partition, offset),
                (Event::TopicId(id), _) => self.check_topic(&id)?,
                (Event::Failed(Code::Fatal), _) => return Err(End::Failed(self.survey.explain(Code::Fatal))),
                (Event::Failed(Code::UnknownTopic | Code::UnknownTopicOrPartition), _) => {
                    return Err(End::Stale("the topic was deleted"));
                }
                (Event::Failed(code), _) => self.link.report(self.survey.explain(code)),
                (Event::End(_) | Event::Other, _) => {}
            }
        }
        Ok(())
    }

    fn take_over(&mut self, partitions: &[i32]) -> Result<(), End> {
        let topic = self.survey.topic(|| !self.link.stopping.is_cancelled()).map_err(End::Failed)?;
        self.check_topic(&topic.id)?;
        if partitions.iter().any(|&partition| partition >= topic.partitions) {
            return Err(End::Stale("the topic's partitions changed"));
        }
        let (standings, mut commits) = self.survey.standings(&topic, &self.link.history).map_err(End::Failed)?;

        // The first member pins `latest` for all, as a partition with no commit then counts as new.
        let pins_all = self.link.settings.spec.start_at == StartAt::Latest && commits.is_empty();
        let first_positions: Positions = standings
            .iter()
            .filter(|(partition, standing)| {
                standing.committed.is_none() && (pins_all || partitions.contains(partition))
            })
            .map(|(&partition, standing)| (partition, standing.first_commit(&topic.id)))
            .collect();
        commits.extend(first_positions.clone());
        self.commits.forget();
        let committed = self.commits.commit(first_positions, 2 * REQUEST_TIMEOUT);
        committed.map_err(|code| match code {
            Code::RebalanceInProgress | Code::IllegalGeneration => End::Stale("the group changed as we joined it"),
            _ => End::Failed(self.survey.explain(code)),
        })?;

        // A partition with no leader has no standing, and is fetched once it has one.
        let position = |partition: i32| match standings.get(&partition) {
            Some(standing) => Some(standing.position),
            None => commits.get(&partition).map(|commit| commit.offset),
        };
        let positions: Vec<_> = partitions.iter().map(|&partition| (partition, position(partition))).collect();
        let offsets = positions.iter().map(|&(key, at)| (key, at.map_or(Offset::Beginning, Offset::Offset)));
        self.checked(client::assign(self.survey.consumer, &list(self.topic, offsets)))?;
        // A pause outlasts the assignment in which it was made.
        self.resume(partitions)?;

        self.renew_claims()?;
        for (partition, position) in positions {
            if let Some(&Standing { start, committed: Some(committed), .. }) = standings.get(&partition) {
                self.link.history.lock().note_gap(partition, committed, start);
            }
            let lineage = Lineage::new(commits.remove(&partition).unwrap_or_else(|| Commit::first(&topic.id, 0)));
            if let Some(position) = position {
                self.link.prefetch.lock().add(self.assignment(partition, &lineage), position, Instant::now());
            }
            self.link.lineages.lock().insert(partition, lineage);
        }
        self.link.recovered();
        tracing::info!(?partitions, "partitions assigned");
        Ok(())
    }

    /// Commits what is done before the next owner may start.
    fn hand_over(&mut self, partitions: &[i32]) -> Result<(), End> {
        let lost = self.survey.consumer.assignment_lost();
        if !lost {
            self.finish_pushes(partitions)?;
            self.commits.flush(LAST_COMMIT_TIMEOUT);
        }
        for &partition in partitions {
            self.link.prefetch.lock().remove(partition);
            self.link.lineages.lock().remove(&partition);
        }
        tracing::info!(?partitions, lost, "partitions revoked");
        self.checked(client::unassign(self.survey.consumer, &list_of(self.topic, partitions)))
    }

    /// Lets pushes in flight end, and takes these partitions' claims away.
    fn finish_pushes(&mut self, partitions: &[i32]) -> Result<(), End> {
        self.renew_claims()?;
        let prefetch = self.link.prefetch.lock();
        let leaving = prefetch.lanes().filter(|lane| partitions.contains(&lane.from.partition));
        let claims: Vec<_> = leaving.map(|lane| lane.from.claim.clone()).collect();
        drop(prefetch);
        let grace = self.link.settings.claim_term / 2;
        if let Ok(timers) = tokio::runtime::Builder::new_current_thread().enable_time().build() {
            timers.block_on(join_all(claims.iter().map(|claim| claim.close(grace))));
        }
        Ok(())
    }

    fn check_topic(&self, id: &str) -> Result<(), End> {
        if id == self.origin.topic_id { Ok(()) } else { Err(End::Stale("the topic was deleted and made again")) }
    }

    fn assignment(&self, partition: i32, lineage: &Lineage) -> Assignment {
        let claim = Claim::until((self.renewed_at + self.link.settings.claim_term).into());
        Assignment { origin: Origin { topic_id: lineage.stream.clone(), ..self.origin.clone() }, partition, claim }
    }

    fn checked(&self, result: KafkaResult<()>) -> Result<(), End> {
        result.map_err(|error| End::Failed(self.survey.explain(code_of(&error))))
    }
}

/// Serves a consumer that is in no group until someone wants messages and the topic exists.
/// Gives the topic and the cluster's id, or `None` if this consumer is of no more use.
fn await_topic(link: &Link, survey: Survey<'_>) -> Option<(Topic, String)> {
    let keep_waiting = || {
        let events = &survey.consumer.context().events;
        while survey.consumer.poll(Duration::ZERO).is_some() | !mem::take(&mut *events.lock()).is_empty() {}
        !link.stopping.is_cancelled()
    };
    let mut next_try = Instant::now();
    while keep_waiting() && !survey.is_cut_off() {
        if link.joining.load(Ordering::Relaxed) && Instant::now() >= next_try {
            let found = survey.topic(keep_waiting).and_then(|topic| {
                link.settings.partitions(topic.partitions)?;
                let cluster = survey.consumer.client().fetch_cluster_id(REQUEST_TIMEOUT);
                Ok((topic, cluster.ok_or_else(|| survey.explain(Code::OperationTimedOut))?))
            });
            match found {
                Ok(found) => {
                    link.history.lock().note_topic(&found.0.id);
                    link.health.lock().fetching.take_if(|problem| problem.reason != "GroupInUse");
                    return keep_waiting().then_some(found);
                }
                Err(problem) => link.report(problem),
            }
            next_try = Instant::now() + Duration::from_secs(1);
        }
        thread::park_timeout(IDLE_WAKE);
    }
    None
}

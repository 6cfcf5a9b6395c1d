//! Asks the cluster about the topic and the group. Every call blocks.

use std::{
    collections::BTreeMap,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use rdkafka::{
    Offset, TopicPartitionList,
    consumer::Consumer as _,
    error::{KafkaResult, RDKafkaErrorCode as Code},
    topic_partition_list::TopicPartitionListElem,
};

use super::{
    Lock,
    client::{Consumer, list, list_of},
    lineage::{Commit, Positions},
    native::{self, Topic},
    problems::code_of,
    settings::{REQUEST_TIMEOUT, Settings},
};
use crate::{api::StartAt, connect::Problem};

pub type Offsets = BTreeMap<i32, i64>;
pub type Standings = BTreeMap<i32, Standing>;

#[derive(Clone, Copy)]
pub struct Survey<'a> {
    pub consumer: &'a Consumer,
    pub settings: &'a Settings,
}

/// Where the group stands in one partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    /// The first offset that the partition still has.
    pub start: i64,
    /// The offset after the last message that is not part of an open transaction.
    pub end: i64,
    pub leader_epoch: Option<i32>,
    pub committed: Option<i64>,
    /// Where a consumer would go on.
    pub position: i64,
}

impl Standing {
    pub fn lag(&self) -> i64 {
        (self.end - self.position).max(0)
    }

    /// What to commit where there is no commit. At the end no message may come to name an epoch.
    pub fn first_commit(&self, topic_id: &str) -> Commit {
        let epoch = self.leader_epoch.filter(|_| self.position == self.end && self.end > 0);
        Commit { epoch, was_reached: epoch.is_some(), ..Commit::first(topic_id, self.position) }
    }
}

/// What outlasts a connection.
#[derive(Debug, Default)]
pub struct History {
    topic_id: Option<String>,
    /// `startAt` has had its one use.
    started: bool,
    pub expired: u64,
    counted_below: Offsets,
    pub truncation: Option<Problem>,
}

impl History {
    pub fn note_topic(&mut self, id: &str) {
        if self.topic_id.replace(id.to_owned()).is_some_and(|earlier| earlier != id) {
            self.started = true;
            self.counted_below.clear();
        }
    }

    /// Counts what lies between `reached` and the partition's `start`, once however often it is seen.
    pub fn note_gap(&mut self, partition: i32, reached: i64, start: i64) {
        let from = reached.max(self.counted_below.get(&partition).copied().unwrap_or(0));
        if start > from {
            self.expired += (start - from) as u64;
            self.counted_below.insert(partition, start);
        }
    }
}

impl Survey<'_> {
    /// `keep_waiting` is called every few milliseconds until the answer comes.
    pub fn topic(self, mut keep_waiting: impl FnMut() -> bool) -> Result<Topic, Problem> {
        let connections = &self.consumer.context().connections;
        let reply = native::describe(self.consumer.client(), &self.settings.topic, REQUEST_TIMEOUT);
        let asked = Instant::now();
        let answer = loop {
            if let Some(answer) = reply.wait(Duration::from_millis(50)) {
                break answer;
            }
            let refused = connections.are_refused() && asked.elapsed() > Duration::from_secs(1);
            if !keep_waiting() || refused || asked.elapsed() > REQUEST_TIMEOUT {
                break Err(Code::OperationTimedOut);
            }
        };
        let answer = answer.inspect(|_| connections.clear()).map_err(|code| self.explain(code));
        let is_silent = answer.as_ref().is_err_and(|problem| problem.reason == "Unreachable");
        let mut unanswered = self.consumer.context().unanswered.lock();
        *unanswered = is_silent.then(|| (unanswered.map_or(asked, |(first, _)| first), Instant::now()));
        answer
    }

    /// Whether the cluster has been silent for so long that starting again from the listed brokers
    /// costs nothing, since any session is over. The brokers that it knows may be gone for good.
    pub fn is_cut_off(self) -> bool {
        let patience = self.settings.claim_term.max(REQUEST_TIMEOUT.mul_f64(1.5));
        self.consumer.context().unanswered.lock().is_some_and(|(first, last)| last - first >= patience)
    }

    /// The partitions that are to be drained, whoever owns them: a standing for each that has a
    /// leader, and all of their commits.
    pub fn standings(self, topic: &Topic, history: &Lock<History>) -> Result<(Standings, Positions), Problem> {
        let partitions = self.settings.partitions(topic.partitions)?;
        let led: Vec<_> = partitions.iter().copied().filter(|key| !topic.leaderless.contains(key)).collect();
        // In this order, a partition that moves meanwhile never seems to have lost messages.
        let starts = self.offsets_at(&led, Offset::Beginning)?;
        let commits = self.consumer.committed_offsets(list_of(&self.settings.spec.topic, &partitions), REQUEST_TIMEOUT);
        let denied = &self.consumer.context().group_denied;
        if denied.fetch_and(commits.is_err(), Ordering::Relaxed) && commits.is_err() {
            return Err(self.explain(Code::GroupAuthorizationFailed));
        }
        let commits = self.checked(commits)?;
        let ends = self.places_at(&led, Offset::End)?;

        let mut history = history.lock();
        history.note_topic(&topic.id);
        let mut committed = Positions::new();
        for (commit, epoch) in commits.elements().iter().zip(native::epochs(&commits)) {
            if let Offset::Offset(offset) = commit.offset() {
                history.started = true;
                let read = Commit::read(&topic.id, offset, commit.metadata(), epoch);
                committed.extend(read.map(|read| (commit.partition(), read)));
            }
        }
        // A partition that was added later has no commit either, and all of its messages are new.
        let from_end = self.settings.spec.start_at == StartAt::Latest && !history.started;
        // `latest` is pinned for all partitions at once, so it needs every end.
        if let Some(problem) = self.missing_leaders(topic).filter(|_| from_end) {
            return Err(problem);
        }
        let standing = |partition: i32| {
            let (&start, &(end, leader_epoch)) = starts.get(&partition).zip(ends.get(&partition))?;
            let committed = committed.get(&partition).map(|commit| commit.offset);
            let position = committed.unwrap_or(if from_end { end } else { start }).max(start);
            Some((partition, Standing { start, end, leader_epoch, committed, position }))
        };
        let standings = led.into_iter().map(standing).collect::<Option<_>>();
        Ok((standings.ok_or_else(|| self.explain(Code::LeaderNotAvailable))?, committed))
    }

    /// Names the partitions that are to be drained and have no leader, if there are any.
    pub fn missing_leaders(self, topic: &Topic) -> Option<Problem> {
        let mut partitions = self.settings.partitions(topic.partitions).ok()?;
        partitions.retain(|partition| topic.leaderless.contains(partition));
        let (name, advice) = (&self.settings.spec.topic, "bring back a broker that holds them");
        let message = format!("partitions of {name:?} have no leader, and the lag leaves them out; {advice}");
        (!partitions.is_empty()).then(|| Problem::new("LeaderMissing", format!("{message}: {partitions:?}")))
    }

    /// `at` is either end, or a time in milliseconds. A partition with nothing that late is left out.
    pub fn offsets_at(self, partitions: &[i32], at: Offset) -> Result<Offsets, Problem> {
        Ok(self.places_at(partitions, at)?.into_iter().map(|(partition, (offset, _))| (partition, offset)).collect())
    }

    /// As [`Self::offsets_at`], each with its leader epoch. That of the end is the leader's own.
    pub fn places_at(self, partitions: &[i32], at: Offset) -> Result<BTreeMap<i32, (i64, Option<i32>)>, Problem> {
        if partitions.is_empty() {
            return Ok(BTreeMap::new());
        }
        let asked = list(&self.settings.spec.topic, partitions.iter().map(|&partition| (partition, at)));
        let found = self.checked(self.consumer.offsets_for_times(asked, REQUEST_TIMEOUT))?;
        let elements = found.elements().into_iter().zip(native::epochs(&found));
        let places = elements.filter_map(|(element, epoch)| match element.offset() {
            Offset::Offset(offset) => Some((element.partition(), (offset, epoch))),
            _ => None,
        });
        Ok(places.collect())
    }

    pub fn explain(self, code: Code) -> Problem {
        self.consumer.context().connections.explain(code, &self.settings.spec.topic, self.settings)
    }

    fn checked(self, answer: KafkaResult<TopicPartitionList>) -> Result<TopicPartitionList, Problem> {
        let checked = answer.and_then(|list| {
            list.elements().iter().try_for_each(TopicPartitionListElem::error)?;
            Ok(list)
        });
        checked.map_err(|error| self.explain(code_of(&error)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_counted_once_and_afresh_in_a_new_topic() {
        let mut history = History::default();
        history.note_topic("a");
        for (reached, start) in [(10, 5), (10, 30), (10, 30), (10, 45), (50, 45)] {
            history.note_gap(0, reached, start);
        }
        assert_eq!(history.expired, 35);
        history.note_topic("b");
        history.note_gap(0, 1, 3);
        assert_eq!(history.expired, 37);
    }
}

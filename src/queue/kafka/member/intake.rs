//! Moves what is fetched into the prefetch, and tells librdkafka what to fetch next.

use std::time::Instant;

use rdkafka::{Message as _, Offset, consumer::Consumer as _, message::BorrowedMessage};

use super::{End, LAST_COMMIT_TIMEOUT, Member};
use crate::{
    connect::Problem,
    queue::kafka::{
        buffer::Record,
        client::{list, list_of},
        lineage::{Lineage, Verdict},
        native,
        prefetch::Prefetch,
        settings::REQUEST_TIMEOUT,
    },
};

impl Member<'_> {
    /// Says whether there is room for more.
    pub(super) fn accept(&self, message: &BorrowedMessage<'_>) -> bool {
        let record = Record {
            offset: message.offset(),
            timestamp: message.timestamp().to_millis(),
            key: message.key(),
            value: message.payload(),
            headers: native::headers(message).collect(),
        };
        let mut prefetch = self.link.prefetch.lock();
        if self.arrive_at(&mut prefetch, message.partition(), record.offset, native::epoch_of(message)) {
            prefetch.push(message.partition(), &record);
        }
        !prefetch.is_overflowing()
    }

    /// Transaction markers and compaction leave offsets with no message, which are done by being passed.
    pub(super) fn reach_end(&self, partition: i32, offset: i64) {
        let mut prefetch = self.link.prefetch.lock();
        if self.arrive_at(&mut prefetch, partition, offset, None)
            && let Some(lane) = prefetch.lane(partition)
        {
            (lane.next, lane.idle) = (offset, true);
        }
        drop(prefetch);
        self.link.recovered();
    }

    /// Accounts for any jump on the way to `offset`, and says whether what lies there is wanted.
    fn arrive_at(&self, prefetch: &mut Prefetch, partition: i32, offset: i64, epoch: Option<i32>) -> bool {
        let mut lineages = self.link.lineages.lock();
        let Some(lineage) = lineages.get_mut(&partition) else { return false };
        // It had no leader and no commit when we took it over, so only this tells where it starts.
        if prefetch.lane(partition).is_none() {
            prefetch.add(self.assignment(partition, lineage), offset, Instant::now());
        }
        let Some(lane) = prefetch.lane(partition).filter(|lane| !lane.needs_seek) else { return false };
        let verdict = lineage.judge(lane.next, offset, epoch);
        lane.needs_seek = verdict == Verdict::Ask;
        if verdict == Verdict::Accept && offset > lane.next {
            let start = native::last_seen_start(self.survey.consumer.client(), &self.link.settings.topic, partition);
            self.link.history.lock().note_gap(partition, lane.next, start.min(offset));
        }
        verdict == Verdict::Accept
    }

    pub(super) fn steer(&self) -> Result<(), End> {
        let plan = self.link.prefetch.lock().plan(Instant::now());
        let consumer = self.survey.consumer;
        if !plan.pause.is_empty() {
            self.checked(consumer.pause(&list_of(self.topic, &plan.pause)))?;
        }
        for (partition, offset) in plan.seek {
            // A partition that has only just been assigned may not be ready for it yet.
            if !self.seek(partition, offset)
                && let Some(lane) = self.link.prefetch.lock().lane(partition)
            {
                lane.needs_seek = true;
            }
        }
        self.resume(&plan.resume)
    }

    fn seek(&self, partition: i32, offset: i64) -> bool {
        let mut target = list(self.topic, [(partition, Offset::Offset(offset))]);
        let epoch = self.link.lineages.lock().get(&partition).and_then(|lineage| lineage.epoch_to_ask(offset));
        native::set_epochs(&mut target, [epoch]);
        let answer = self.survey.consumer.seek_partitions(target, REQUEST_TIMEOUT);
        answer.is_ok_and(|list| list.elements().iter().all(|element| element.error().is_ok()))
    }

    pub(super) fn resume(&self, partitions: &[i32]) -> Result<(), End> {
        if !partitions.is_empty() {
            self.checked(self.survey.consumer.resume(&list_of(self.topic, partitions)))?;
            native::wake_brokers(self.survey.consumer.client(), &self.link.settings.login);
        }
        Ok(())
    }

    /// Starts each truncated partition again as a new stream, which is committed before it is fetched.
    pub(super) fn restart_truncated(&mut self) -> Result<(), End> {
        let truncated = |(&partition, lineage): (&i32, &Lineage)| lineage.truncated_at.map(|_| partition);
        let partitions: Vec<_> = self.link.lineages.lock().iter().filter_map(truncated).collect();
        if partitions.is_empty() {
            return Ok(());
        }
        self.finish_pushes(&partitions)?;
        for &partition in &partitions {
            let (mut prefetch, mut lineages) = (self.link.prefetch.lock(), self.link.lineages.lock());
            let (Some(lane), Some(lineage)) = (prefetch.lane(partition), lineages.get_mut(&partition)) else {
                continue;
            };
            let offset = lane.position().min(lineage.truncated_at.unwrap_or(i64::MAX));
            *lineage = Lineage::new(lineage.successor(offset, jiff::Timestamp::now()));
            prefetch.add(self.assignment(partition, lineage), offset, Instant::now());
            prefetch.lane(partition).into_iter().for_each(|lane| lane.needs_seek = true);
            tracing::warn!(partition, offset, "the log was truncated; going on from this offset");
            self.link.history.lock().truncation = Some(truncation(partition, offset));
        }
        let committed = self.commits.commit(self.commits.positions(), LAST_COMMIT_TIMEOUT);
        committed.map_err(|_| End::Stale("a truncated partition could not be committed"))?;
        self.resume(&partitions)
    }
}

fn truncation(partition: i32, offset: i64) -> Problem {
    let cause = format!("partition {partition} has lost offsets from its end, as in an unclean election or a restore");
    Problem::new("LogTruncated", format!("{cause}; going on from offset {offset}, which may repeat messages"))
}

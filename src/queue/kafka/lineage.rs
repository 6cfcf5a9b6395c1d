//! Which log a partition's offsets belong to. It does no I/O.
//!
//! An unclean leader election or a restore truncates a log, and its offsets are then given to other
//! messages. Leader epochs tell where that happened. From there on the partition is a new stream, so
//! that nothing which remembers offsets, such as `gaardrail_offsets`, takes a new message for an old one.

use std::collections::BTreeMap;

/// Each commit names its stream, so that it is never applied to another topic of the same name.
const METADATA_PREFIX: &str = "gaardrail topic ";

/// A position, as the group stores it.
#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub offset: i64,
    /// The topic's id, and after a truncation a dot and its time.
    pub stream: String,
    /// The leader epoch of the last message before `offset`, or of a leader that had that message.
    pub epoch: Option<i32>,
    /// Whether the log is known to have reached `offset`. Others can commit any number.
    pub was_reached: bool,
}

pub type Positions = BTreeMap<i32, Commit>;

impl Commit {
    pub fn first(topic_id: &str, offset: i64) -> Self {
        Self { offset, stream: topic_id.to_owned(), epoch: None, was_reached: false }
    }

    /// `None` for a commit that was made in another topic. Of someone else's, only the offset counts.
    pub fn read(topic_id: &str, offset: i64, metadata: &str, epoch: Option<i32>) -> Option<Self> {
        let Some(stream) = metadata.strip_prefix(METADATA_PREFIX) else { return Some(Self::first(topic_id, offset)) };
        (topic_of(stream) == topic_id).then(|| Self { offset, stream: stream.to_owned(), epoch, was_reached: true })
    }

    pub fn metadata(&self) -> String {
        format!("{METADATA_PREFIX}{}", self.stream)
    }
}

/// The id of the topic that a stream is part of.
pub fn topic_of(stream: &str) -> &str {
    stream.split_once('.').map_or(stream, |(topic_id, _)| topic_id)
}

/// What is known of the log of one partition that we own.
#[derive(Debug)]
pub struct Lineage {
    pub stream: String,
    /// Each leader epoch that we have read, with the offset at which we met it.
    epochs: Vec<(i64, i32)>,
    /// A seek asks the leader whether its log is still the one that we read.
    is_asking: bool,
    was_reached: bool,
    /// Nothing that we knew of the log holds from this offset on.
    pub truncated_at: Option<i64>,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Accept,
    /// Fetch again from the expected offset, naming [`Lineage::epoch_to_ask`].
    Ask,
    Truncated,
}

impl Lineage {
    pub fn new(commit: Commit) -> Self {
        let epochs = commit.epoch.map(|epoch| (i64::MIN, epoch)).into_iter().collect();
        Self { stream: commit.stream, epochs, is_asking: false, was_reached: commit.was_reached, truncated_at: None }
    }

    /// The stream that follows this one from `offset`. A step back from a position that the log may
    /// never have reached shows no truncation, and keeps the stream.
    pub fn successor(&self, offset: i64, now: jiff::Timestamp) -> Commit {
        let next = || format!("{}.{}", topic_of(&self.stream), now.as_millisecond());
        let stream = if self.was_reached { next() } else { self.stream.clone() };
        Commit { offset, stream, epoch: None, was_reached: true }
    }

    pub fn commit(&self, offset: i64) -> Commit {
        Commit { offset, stream: self.stream.clone(), epoch: self.epoch_before(offset), was_reached: true }
    }

    /// Judges what a fetch from `expected` brought: a message of `epoch`, or with `None` the log's end.
    pub fn judge(&mut self, expected: i64, offset: i64, epoch: Option<i32>) -> Verdict {
        if self.truncated_at.is_some() {
            return Verdict::Truncated;
        }
        let known = self.epoch_before(expected);
        let new_epoch = epoch.filter(|_| epoch != known);
        if known.is_some() && !self.is_asking && (offset < expected || new_epoch.is_some()) {
            self.is_asking = true;
            return Verdict::Ask;
        }
        if offset < expected {
            self.truncated_at = Some(offset);
            return Verdict::Truncated;
        }
        (self.is_asking, self.was_reached) = (false, true);
        if let Some(epoch) = new_epoch {
            self.epochs.retain(|&(first, _)| first < offset);
            self.epochs.push((offset, epoch));
        }
        Verdict::Accept
    }

    /// With this, a seek to `offset` lands where the logs part, if that is earlier.
    pub fn epoch_to_ask(&self, offset: i64) -> Option<i32> {
        self.epoch_before(offset).filter(|_| self.is_asking)
    }

    /// Messages that are passed unread may be of any epoch up to the leader's own, which vouches for them all.
    pub fn pass_unread(&mut self, leader_epoch: Option<i32>) {
        self.epochs = leader_epoch.map(|epoch| (i64::MIN, epoch)).into_iter().collect();
    }

    fn epoch_before(&self, offset: i64) -> Option<i32> {
        self.epochs.iter().rfind(|&&(first, _)| first < offset).map(|&(_, epoch)| epoch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resumed(epoch: Option<i32>) -> Lineage {
        Lineage::new(Commit { epoch, was_reached: true, ..Commit::first("id", 100) })
    }

    #[test]
    fn a_new_leader_is_asked_once_and_each_commit_names_the_epoch_before_it() {
        let mut lineage = resumed(Some(3));
        assert_eq!(lineage.judge(100, 100, Some(3)), Verdict::Accept);
        assert_eq!(lineage.judge(101, 101, Some(5)), Verdict::Ask);
        assert_eq!(lineage.epoch_to_ask(101), Some(3));
        assert_eq!(lineage.judge(101, 101, Some(5)), Verdict::Accept);
        assert_eq!(lineage.epoch_to_ask(102), None);
        assert_eq!([101, 102].map(|offset| lineage.commit(offset).epoch), [Some(3), Some(5)]);
    }

    #[test]
    fn a_step_back_is_a_truncation_at_the_leaders_answer_or_else_where_it_led() {
        let mut lineage = resumed(Some(3));
        assert_eq!([0, 40].map(|offset| lineage.judge(100, offset, Some(4))), [Verdict::Ask, Verdict::Truncated]);
        assert_eq!((lineage.judge(100, 100, Some(4)), lineage.truncated_at), (Verdict::Truncated, Some(40)));

        let mut lineage = resumed(None);
        assert_eq!((lineage.judge(100, 0, Some(4)), lineage.truncated_at), (Verdict::Truncated, Some(0)));
    }

    #[test]
    fn a_commit_counts_only_in_its_own_topic() {
        let commit = resumed(None).successor(40, jiff::Timestamp::UNIX_EPOCH);
        assert_eq!(Commit::read("id", 40, &commit.metadata(), None), Some(commit.clone()));
        assert_eq!(Commit::read("other", 40, &commit.metadata(), None), None);
        assert_eq!(Commit::read("id", 7, "gaardrail topic id", None), Some(resumed(None).commit(7)));
        assert_eq!(Commit::read("id", 7, "", Some(2)), Some(Commit::first("id", 7)));
    }
}

//! Messages that were received and are not yet done, and the order in which they may be pushed.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use tokio::time::Instant;

use super::{backoff, push::Setback};
use crate::{
    api::{Blocked, Ordering},
    connect::{Assignment, Message, Problem},
    queue::Run,
};

/// One failure, such as a deadlock or a connection that had gone stale, is not worth a condition.
const FAILURES_TO_REPORT: u32 = 2;

/// With no order to keep, a partition goes on past failing messages until this many batches fail.
const MOST_FAILING_LANES: usize = 8;

/// A lane for each partition that has a message waiting or in flight, or with no order to keep, for
/// each run. They take turns.
pub struct Lanes {
    ordering: Ordering,
    turns: VecDeque<Lane>,
    last_id: LaneId,
}

pub type LaneId = u64;

struct Lane {
    id: LaneId,
    from: Arc<Assignment>,
    waiting: VecDeque<Message>,
    batches_in_flight: usize,
    /// Kept only under `Ordering::Key`.
    keys_in_flight: HashSet<Bytes>,
    /// Halves until a batch that is refused has shrunk to its bad message, and doubles afterwards.
    batch_limit: usize,
    is_isolating: bool,
    failures: u32,
    /// Whether the last setback was a set-up error, which no other message may go past.
    needs_set_up: bool,
    retry_at: Option<Instant>,
    /// The size of `waiting` at the last setback.
    stuck_bytes: usize,
    problem: Option<Problem>,
    blocked: BTreeMap<i64, String>,
    dead_letter_problem: Option<Problem>,
}

/// A batch that could start now.
#[derive(Clone, Copy, Debug)]
pub struct Offer {
    lane: usize,
    pub messages: usize,
    pub is_blocked: bool,
}

impl Lanes {
    pub fn new(ordering: Ordering) -> Self {
        Self { ordering, turns: VecDeque::new(), last_id: 0 }
    }

    pub fn add(&mut self, run: Run) {
        let is_ordered = self.ordering != Ordering::None;
        if let Some(lane) = self.turns.iter_mut().find(|lane| is_ordered && Arc::ptr_eq(&lane.from, &run.from)) {
            lane.waiting.extend(run.messages);
        } else {
            self.last_id += 1;
            self.turns.push_back(Lane::new(self.last_id, run));
        }
    }

    /// The next batch of at most `most` messages.
    pub fn offer(&mut self, most: usize, now: Instant) -> Option<Offer> {
        // What waits in a partition that is moving belongs to its next owner.
        self.turns.retain(|lane| lane.batches_in_flight > 0 || (!lane.waiting.is_empty() && lane.from.claim.is_open()));
        self.turns.iter_mut().enumerate().find_map(|(index, lane)| {
            lane.retry_at = lane.retry_at.filter(|&at| at > now);
            if !lane.can_start(self.ordering) {
                return None;
            }
            let most = most.min(lane.batch_limit);
            let messages = lane.waiting.iter().filter(|message| lane.is_free(message)).take(most).count();
            (messages > 0).then_some(Offer { lane: index, messages, is_blocked: !lane.blocked.is_empty() })
        })
    }

    /// Takes the batch just offered. It is in flight until it is settled.
    pub fn take(&mut self, offer: Offer) -> (LaneId, Run) {
        let mut lane = self.turns.remove(offer.lane).expect("an offer names a lane");
        let mut messages = Vec::with_capacity(offer.messages);
        let mut passed_over = Vec::new();
        while messages.len() < offer.messages
            && let Some(message) = lane.waiting.pop_front()
        {
            if lane.is_free(&message) { &mut messages } else { &mut passed_over }.push(message);
        }
        lane.put_back(passed_over.into_iter());
        if self.ordering == Ordering::Key {
            lane.keys_in_flight.extend(messages.iter().filter_map(|message| message.key.clone()));
        }
        lane.batches_in_flight += 1;
        let batch = (lane.id, Run { from: lane.from.clone(), messages });
        self.turns.push_back(lane);
        batch
    }

    /// Ends a batch whose first `done` messages are acknowledged. The rest go back to the front.
    pub fn settle(&mut self, id: LaneId, batch: Run, done: usize, setback: Option<&Setback>, now: Instant) {
        let Some(lane) = self.turns.iter_mut().find(|lane| lane.id == id) else { return };
        lane.batches_in_flight -= 1;
        if self.ordering == Ordering::Key {
            for key in batch.messages.iter().filter_map(|message| message.key.as_ref()) {
                lane.keys_in_flight.remove(key);
            }
        }
        if done > 0 {
            lane.note_progress(&batch.messages[..done]);
        }
        let left = batch.messages.len() - done;
        lane.put_back(batch.messages.into_iter().skip(done));
        if let Some(setback) = setback {
            lane.note_setback(setback, left, now);
        }
    }

    /// Partitions that should not be received from, given batches of `batch_size`.
    pub fn full(&self, batch_size: usize) -> Vec<i32> {
        let failing = self.turns.iter().filter(|lane| lane.failures > 0).count();
        let is_full = |lane: &&Lane| match self.ordering {
            Ordering::None => {
                !lane.blocked.is_empty() || (lane.failures > 0 && (lane.needs_set_up || failing >= MOST_FAILING_LANES))
            }
            ordering => !lane.can_start(ordering) || lane.waiting.len() >= batch_size,
        };
        self.turns.iter().filter(is_full).map(|lane| lane.from.partition).collect()
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.turns.iter().filter_map(|lane| lane.retry_at).min()
    }

    /// After an edit, what failed may work.
    pub fn retry_now(&mut self) {
        for lane in &mut self.turns {
            lane.retry_at = None;
        }
    }

    pub fn stuck_bytes(&self) -> usize {
        self.turns.iter().map(|lane| lane.stuck_bytes).sum()
    }

    /// The problem of the lowest partition that has one, so that the condition stays the same.
    pub fn problem(&self) -> Option<&Problem> {
        let troubled = self.turns.iter().filter(|lane| lane.problem.is_some());
        troubled.min_by_key(|lane| (lane.from.partition, lane.id))?.problem.as_ref()
    }

    pub fn dead_letter_problem(&self) -> Option<&Problem> {
        self.turns.iter().filter_map(|lane| lane.dead_letter_problem.as_ref()).min_by_key(|problem| &problem.message)
    }

    pub fn blocked(&self) -> Vec<Blocked> {
        let first_of = |lane: &Lane| {
            let (&offset, reason) = lane.blocked.first_key_value()?;
            Some(Blocked { partition: lane.from.partition, offset, reason: reason.clone() })
        };
        let mut blocked: Vec<_> = self.turns.iter().filter_map(first_of).collect();
        blocked.sort_by_key(|blocked| (blocked.partition, blocked.offset));
        blocked
    }
}

impl Lane {
    fn new(id: LaneId, run: Run) -> Self {
        Self {
            id,
            from: run.from,
            waiting: run.messages.into(),
            batches_in_flight: 0,
            keys_in_flight: HashSet::new(),
            batch_limit: usize::MAX,
            is_isolating: false,
            failures: 0,
            needs_set_up: false,
            retry_at: None,
            stuck_bytes: 0,
            problem: None,
            blocked: BTreeMap::new(),
            dead_letter_problem: None,
        }
    }

    /// A lane in trouble sends one batch at a time, so that what follows cannot hide the trouble.
    fn can_start(&self, ordering: Ordering) -> bool {
        let one_at_a_time = ordering == Ordering::Partition || self.failures > 0 || self.is_isolating;
        self.retry_at.is_none() && self.from.claim.is_open() && !(one_at_a_time && self.batches_in_flight > 0)
    }

    fn is_free(&self, message: &Message) -> bool {
        self.keys_in_flight.is_empty() || message.key.as_ref().is_none_or(|key| !self.keys_in_flight.contains(key))
    }

    fn put_back(&mut self, messages: impl DoubleEndedIterator<Item = Message>) {
        for message in messages.rev() {
            self.waiting.push_front(message);
        }
    }

    fn note_progress(&mut self, done: &[Message]) {
        if !self.blocked.is_empty() {
            self.blocked.retain(|&offset, _| done.iter().all(|message| message.offset != offset));
        }
        if self.blocked.is_empty() {
            (self.failures, self.problem, self.dead_letter_problem, self.stuck_bytes) = (0, None, None, 0);
        }
        self.is_isolating &= self.batch_limit > 1 && !self.waiting.is_empty();
        if !self.is_isolating {
            self.batch_limit = self.batch_limit.saturating_mul(2);
        }
    }

    /// Notes why the first `left` waiting messages came back.
    fn note_setback(&mut self, setback: &Setback, left: usize, now: Instant) {
        let Some(offset) = self.waiting.front().map(|message| message.offset) else { return };
        // The error may be one message's doing; whoever reads the status can then skip it.
        let partition = self.from.partition;
        let located = |problem: &Problem| Problem {
            message: format!("{problem} (first waiting: partition {partition}, offset {offset})"),
            ..*problem
        };
        let mut first_wait = Duration::from_secs(1);
        match setback {
            Setback::NotOwned => return self.waiting.clear(),
            Setback::HoldsBadMessage => {
                (self.batch_limit, self.is_isolating) = (left / 2, true);
                return;
            }
            Setback::Blocked { reason, refusal } => {
                self.dead_letter_problem.clone_from(refusal);
                (self.batch_limit, self.is_isolating, self.problem) = (1, false, None);
                self.blocked.insert(offset, reason.clone());
            }
            Setback::SetUp(problem) => {
                (self.batch_limit, self.problem) = (left.div_ceil(2), Some(located(problem)));
            }
            Setback::Passing { problem, .. } | Setback::Timeout(problem) => {
                first_wait = Duration::from_millis(50);
                if self.failures + 1 >= FAILURES_TO_REPORT {
                    self.problem = Some(located(problem));
                    if left == 1 && matches!(setback, Setback::Timeout(_)) {
                        self.blocked.insert(offset, format!("it keeps timing out: {problem}"));
                    }
                }
            }
        }
        self.failures += 1;
        self.needs_set_up = matches!(setback, Setback::SetUp(_));
        self.retry_at = Some(now + backoff(first_wait, self.failures));
        self.stuck_bytes = self.waiting.iter().map(|message| size_of::<Message>() + message.size()).sum();
    }
}

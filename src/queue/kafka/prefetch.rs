//! The partitions that we own, and how they share one budget of memory. It does no I/O.
//!
//! Kafka sends whole batches, so a budget for each partition would grow with their number. Instead
//! a partition is paused once it has its share or the pool is full, and the others wait their turn.
//! One that has waited too long is fetched regardless. If that overflows the pool, the fullest give
//! back messages, which are fetched again later.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    buffer::{Buffer, Record},
    tracker::Tracker,
};
use crate::{
    connect::{Assignment, Message},
    queue::{Run, Want},
};

/// The budget is half a second of what is being taken, within these bounds.
const MIN_BUDGET: usize = 1 << 20;
const MAX_BUDGET: usize = 8 << 20;
/// Large messages may have room for this many, up to this size, so that a commit covers enough of them.
const LARGE_BUDGET: (usize, usize) = (1024, 24 << 20);
const BUDGET_WINDOW: Duration = Duration::from_millis(500);

/// How long a partition waits for its first turn, and at least for any other.
const MIN_PATIENCE: Duration = Duration::from_secs(1);
/// Each turn that is forced may waste a batch, so this limits waste to eight batches a second.
const PATIENCE_PER_PARTITION: Duration = Duration::from_millis(125);

/// librdkafka favours the lowest partition, so one that has had this much waits for the others.
const TURN_BYTES: usize = 32 << 10;
/// Partitions that were asked for, and give nothing for this long, are not waited for.
const SILENCE: Duration = Duration::from_millis(400);

pub struct Lane {
    pub from: Arc<Assignment>,
    /// The offset to fetch next.
    pub next: i64,
    /// It has nothing to fetch for now: it is at its end, or its broker is silent.
    pub idle: bool,
    /// `next` has moved, and whatever arrives before a seek is from the wrong place.
    pub needs_seek: bool,
    buffer: Buffer,
    tracker: Tracker,
    paused: bool,
    fetched_this_round: usize,
    /// When it will have waited too long, if its buffer is still empty.
    due: Instant,
}

impl Lane {
    /// The offset and timestamp of the first message in hand that is not acknowledged.
    pub fn oldest(&self) -> Option<(i64, Option<i64>)> {
        self.tracker.oldest().or_else(|| self.buffer.first())
    }

    /// Everything below this offset is done.
    pub fn position(&self) -> i64 {
        self.oldest().map_or(self.next, |(offset, _)| offset)
    }

    fn is_empty(&self) -> bool {
        self.buffer.bytes() == 0
    }

    fn is_waiting(&self) -> bool {
        self.is_empty() && !self.idle
    }
}

/// What to tell librdkafka, in this order.
#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub pause: Vec<i32>,
    pub seek: Vec<(i32, i64)>,
    pub resume: Vec<i32>,
}

pub struct Prefetch {
    lanes: BTreeMap<i32, Lane>,
    bytes: usize,
    budget: usize,
    /// The bytes, and the messages, taken since `window_start`.
    taken: usize,
    taken_messages: usize,
    window_start: Instant,
    last_served: i32,
    /// A receiver found nothing that it could use, and nothing has arrived since.
    wanted: bool,
    arrived: bool,
    /// When something last arrived, or was asked for.
    active_at: Instant,
}

impl Prefetch {
    pub fn new(now: Instant) -> Self {
        Self {
            lanes: BTreeMap::new(),
            bytes: 0,
            budget: MIN_BUDGET,
            taken: 0,
            taken_messages: 0,
            window_start: now,
            last_served: -1,
            wanted: false,
            arrived: false,
            active_at: now,
        }
    }

    /// Starts on a partition that librdkafka is fetching from `next`.
    pub fn add(&mut self, from: Assignment, next: i64, now: Instant) {
        self.remove(from.partition);
        let lane = Lane {
            from: Arc::new(from),
            next,
            idle: false,
            needs_seek: false,
            buffer: Buffer::default(),
            tracker: Tracker::default(),
            paused: false,
            fetched_this_round: 0,
            due: now + MIN_PATIENCE,
        };
        self.lanes.insert(lane.from.partition, lane);
        self.active_at = now;
    }

    /// Forgets the partition, and revokes its claim.
    pub fn remove(&mut self, partition: i32) {
        if let Some(lane) = self.lanes.remove(&partition) {
            self.bytes -= lane.buffer.bytes();
            lane.from.claim.revoke();
        }
    }

    pub fn lanes(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.values()
    }

    pub fn lane(&mut self, partition: i32) -> Option<&mut Lane> {
        self.lanes.get_mut(&partition)
    }

    /// `record` is at or past its lane's `next`.
    pub fn push(&mut self, partition: i32, record: &Record<'_>) {
        let chunk_bytes = self.kept_share().clamp(2 << 10, 64 << 10);
        if let Some(lane) = self.lanes.get_mut(&partition) {
            let before = lane.buffer.bytes();
            lane.buffer.push(record, chunk_bytes);
            self.bytes += lane.buffer.bytes() - before;
            (lane.next, lane.idle) = (record.offset + 1, false);
            lane.fetched_this_round += lane.buffer.bytes() - before;
            (self.wanted, self.arrived) = (false, true);
        }
    }

    /// Whether to plan before taking in more, even at the cost of the rest of a fetch.
    pub fn is_overflowing(&self) -> bool {
        self.bytes > self.ceiling()
    }

    /// Gives a run of the next partition in turn, and whether that calls for a new plan.
    pub fn take(&mut self, want: Want<'_>, now: Instant) -> (Option<Run>, bool) {
        let ready = |lane: &&Lane| !lane.is_empty() && !want.except.contains(&lane.from.partition);
        let in_turn = self.lanes.range(self.last_served + 1..).chain(self.lanes.range(..=self.last_served));
        let found = in_turn.map(|(_, lane)| lane).filter(ready).find(|lane| lane.from.claim.is_open());
        let (patience, refill_below, was_full) = (self.patience(), self.kept_share(), self.bytes >= self.budget);
        let Some(lane) = found.map(|lane| lane.from.partition).and_then(|partition| self.lanes.get_mut(&partition))
        else {
            self.wanted = true;
            return (None, self.lanes().any(|lane| lane.paused && lane.is_empty()));
        };

        let before = lane.buffer.bytes();
        let (mut messages, mut size) = (Vec::with_capacity(want.max_messages.min(before / 64 + 1)), 0);
        while let Some(message) = lane.buffer.pop() {
            size += message.size();
            messages.push(message);
            if messages.len() >= want.max_messages || size >= want.max_bytes {
                break;
            }
        }
        lane.tracker.hand_out(&messages);
        lane.due = now + patience;
        let left = lane.buffer.bytes();
        self.bytes -= before - left;
        self.taken += before - left;
        self.taken_messages += messages.len();
        self.last_served = lane.from.partition;
        let made_room = was_full && self.bytes < self.budget;
        let runs_low = lane.paused && left < refill_below && (before >= refill_below || left == 0);
        (Some(Run { from: lane.from.clone(), messages }), made_room || runs_low)
    }

    pub fn acknowledge(&mut self, from: &Assignment, messages: &[Message]) {
        if let Some(lane) = lane_of(&mut self.lanes, from) {
            lane.tracker.acknowledge(messages);
        }
    }

    pub fn skip_to(&mut self, from: &Assignment, offset: i64) {
        let Some(lane) = lane_of(&mut self.lanes, from) else { return };
        let before = lane.buffer.bytes();
        while lane.buffer.first().is_some_and(|(first, _)| first < offset) {
            lane.buffer.pop();
        }
        self.bytes -= before - lane.buffer.bytes();
        if offset > lane.next {
            (lane.next, lane.needs_seek) = (offset, true);
        }
    }

    /// Decides which partitions to fetch, and takes that as done.
    pub fn plan(&mut self, now: Instant) -> Plan {
        self.adapt_budget(now);
        if std::mem::take(&mut self.arrived) {
            self.active_at = now;
        } else if now >= self.active_at + SILENCE {
            self.lanes.values_mut().for_each(|lane| lane.idle |= !lane.paused && lane.is_empty());
        }
        if !self.lanes().any(|lane| lane.is_waiting() && lane.fetched_this_round == 0) {
            self.lanes.values_mut().for_each(|lane| lane.fetched_this_round = 0);
        }
        let wanted = self.wanted;
        let is_urgent = |lane: &Lane| lane.is_waiting() && (wanted || now >= lane.due);
        let room_for_a_fetch = if self.lanes().any(is_urgent) { MIN_BUDGET } else { 0 };
        self.trim_to(self.ceiling() - room_for_a_fetch);

        let (has_room, half_share) = (self.bytes < self.budget, self.kept_share());
        let mut plan = Plan::default();
        for (&partition, lane) in &mut self.lanes {
            let limit = if lane.paused { half_share } else { 2 * half_share };
            let fits = has_room && lane.buffer.bytes() < limit;
            let in_turn = lane.fetched_this_round < TURN_BYTES && (fits || is_urgent(lane));
            let fetch = in_turn || (lane.idle && lane.is_empty());
            if fetch == lane.paused {
                lane.paused = !fetch;
                if fetch { &mut plan.resume } else { &mut plan.pause }.push(partition);
            }
            if std::mem::take(&mut lane.needs_seek) {
                plan.seek.push((partition, lane.next));
            }
        }
        if !plan.resume.is_empty() {
            self.active_at = now;
        }
        plan
    }

    /// It grows at once and shrinks slowly, so that a pause in the taking does not throw away what was fetched.
    fn adapt_budget(&mut self, now: Instant) {
        let mean_size = self.taken / self.taken_messages.max(1);
        let earned = self.taken.clamp(MIN_BUDGET, (mean_size * LARGE_BUDGET.0).clamp(MAX_BUDGET, LARGE_BUDGET.1));
        if now >= self.window_start + BUDGET_WINDOW {
            self.budget -= self.budget / 8;
            (self.taken, self.taken_messages, self.window_start) = (0, 0, now);
        }
        self.budget = self.budget.max(earned);
    }

    fn trim_to(&mut self, limit: usize) {
        if self.bytes <= limit {
            return;
        }
        let keep = self.kept_share();
        let mut fullest_first: Vec<_> = self.lanes.values_mut().collect();
        fullest_first.sort_by_key(|lane| std::cmp::Reverse(lane.buffer.bytes()));
        for lane in fullest_first {
            while self.bytes > limit {
                let before = lane.buffer.bytes();
                let Some(offset) = lane.buffer.drop_newest(keep / 2) else { break };
                self.bytes -= before - lane.buffer.bytes();
                (lane.next, lane.idle, lane.needs_seek) = (offset, false, true);
            }
        }
    }

    fn ceiling(&self) -> usize {
        self.budget + 2 * MIN_BUDGET
    }

    /// Half of an equal share of the budget.
    fn kept_share(&self) -> usize {
        self.budget / 2 / self.lanes.len().max(1)
    }

    fn patience(&self) -> Duration {
        MIN_PATIENCE.max(PATIENCE_PER_PARTITION * self.lanes.len() as u32)
    }
}

/// The lane of this very spell: an earlier one says nothing about what was fetched since.
fn lane_of<'a>(lanes: &'a mut BTreeMap<i32, Lane>, from: &Assignment) -> Option<&'a mut Lane> {
    lanes.get_mut(&from.partition).filter(|lane| std::ptr::eq(&raw const *lane.from, from))
}

#[cfg(test)]
mod tests;

//! One batch, from the queue to its acknowledgement.
//!
//! A message is acknowledged in exactly four cases: the target confirmed it, the target already
//! held it, the dead-letter topic confirmed it, or `delivery.skip` names it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::Instant;

use super::Shared;
use crate::{
    api::{Delivery, Position},
    connect::{Assignment, MAX_MESSAGE_BYTES, Message, Problem, waited_since},
    queue::{Queue, Run},
    target::{Batch, Connection, Fault, Pushed, Target},
};

/// The way from a queue to a target, as the spec now has it.
pub struct Route {
    pub shared: Arc<Shared>,
    pub queue: Arc<dyn Queue>,
    pub target: Arc<dyn Target>,
    pub delivery: Delivery,
    pub dead_letters_in_a_row: Arc<AtomicU32>,
}

/// Why the rest of a batch has to wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    Passing {
        problem: Problem,
        retry_after: Option<Duration>,
    },
    Timeout(Problem),
    /// One of several messages is bad.
    HoldsBadMessage,
    /// The first message is bad, and has nowhere to go.
    Blocked {
        reason: String,
        /// Why the dead-letter topic did not take it, if there is one.
        refusal: Option<Problem>,
    },
    SetUp(Problem),
    NotOwned,
}

impl Setback {
    fn passing(problem: Problem) -> Self {
        Self::Passing { problem, retry_after: None }
    }
}

pub struct Push {
    pub route: Arc<Route>,
    pub batch: Run,
    /// Opened when it is first needed, and kept only while it is known to be sound.
    pub connection: Option<Box<dyn Connection>>,
    /// How many leading messages are acknowledged.
    pub done: usize,
}

impl Push {
    /// Goes on until the batch is done or meets a setback. Losing either claim cancels it.
    pub async fn run(&mut self) -> Result<(), Setback> {
        let (from, shared) = (self.batch.from.clone(), self.route.shared.clone());
        let _in_flight = from.claim.begin_push().ok_or(Setback::NotOwned)?;
        tokio::select! {
            biased;
            () = shared.host.lease.lost() => Err(Setback::NotOwned),
            () = from.claim.lost() => Err(Setback::NotOwned),
            result = self.deliver_all() => result,
        }
    }

    async fn deliver_all(&mut self) -> Result<(), Setback> {
        while self.done < self.batch.messages.len() {
            let rest = &self.batch.messages[self.done..];
            let finished = self.route.deliver_some(&self.batch.from, rest, &mut self.connection).await?;
            self.route.queue.acknowledge(&self.batch.from, &rest[..finished]);
            self.done += finished;
        }
        Ok(())
    }
}

impl Route {
    /// Deals with the leading messages, and says how many may be acknowledged.
    async fn deliver_some(
        &self,
        from: &Assignment,
        messages: &[Message],
        slot: &mut Option<Box<dyn Connection>>,
    ) -> Result<usize, Setback> {
        let first = &messages[0];
        if self.is_skipped(from, first) {
            self.shared.meters.skipped.inc();
            let position = format!("partition {}, offset {}", from.partition, first.offset);
            self.shared.notifier.warn("MessageSkipped", &format!("passed over {position}, as delivery.skip asks"));
            return Ok(1);
        }
        if let Some(reason) = defect(first) {
            return self.dead_letter(from, first, &reason).await;
        }
        let sound = messages.iter().take_while(|message| !self.is_skipped(from, message) && defect(message).is_none());
        let messages = &messages[..sound.count()];

        let mut connection = match slot.take() {
            Some(connection) => connection,
            None => self.target.connect().await.map_err(Setback::passing)?,
        };
        let started = Instant::now();
        let result = connection.push(Batch { from, messages, lease: &self.shared.host.lease }).await;
        self.shared.meters.push_seconds.observe(started.elapsed().as_secs_f64());
        if matches!(result, Ok(_) | Err(Fault::Malformed(_) | Fault::Rejected(_))) {
            *slot = Some(connection);
        }
        match result {
            Ok(Pushed::Confirmed(count)) => {
                self.count_confirmed(&messages[..count]);
                Ok(count)
            }
            Ok(Pushed::AlreadyStoredBelow(offset)) => {
                self.queue.skip_to(from, offset).await.map_err(Setback::passing)?;
                let range = format!("offsets {} to {} of partition {}", first.offset, offset - 1, from.partition);
                self.shared.notifier.inform("AlreadyStored", &format!("passed over {range}, which the target holds"));
                Ok(messages.partition_point(|message| message.offset < offset))
            }
            Err(Fault::Rejected(_)) if messages.len() > 1 => Err(Setback::HoldsBadMessage),
            Err(Fault::Malformed(reason) | Fault::Rejected(reason)) => self.dead_letter(from, first, &reason).await,
            Err(Fault::Passing { problem, retry_after }) => Err(Setback::Passing { problem, retry_after }),
            Err(Fault::Timeout(problem)) => Err(Setback::Timeout(problem)),
            Err(Fault::SetUp(problem)) => Err(Setback::SetUp(problem)),
            Err(Fault::NotOwned) => Err(Setback::NotOwned),
        }
    }

    async fn dead_letter(&self, from: &Assignment, message: &Message, reason: &str) -> Result<usize, Setback> {
        let reason = Problem::new("BadMessage", reason).message;
        let Some(dead_letter) = &self.delivery.dead_letter else {
            return Err(Setback::Blocked { reason, refusal: None });
        };
        let most = dead_letter.max_consecutive();
        if self
            .dead_letters_in_a_row
            .fetch_update(Relaxed, Relaxed, |count| (count < most).then_some(count + 1))
            .is_err()
        {
            let advice = "mend the target, or raise delivery.deadLetter.maxConsecutive";
            let message = format!("{most} bad messages in a row; {advice}. The next: {reason}");
            return Err(Setback::SetUp(Problem::new("TooManyBadMessages", message)));
        }
        if let Err(problem) = self.queue.dead_letter(&dead_letter.topic, from, message, &reason).await {
            let _ = self.dead_letters_in_a_row.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
            let reason = format!("{reason}; it could not be dead-lettered: {problem}");
            let refusal = problem.during("a bad message in status.blocked could not be dead-lettered");
            return Err(Setback::Blocked { reason, refusal: Some(refusal) });
        }
        self.shared.meters.dead_letters.inc();
        tracing::warn!(partition = from.partition, offset = message.offset, "dead-lettered: {reason}");
        Ok(1)
    }

    fn is_skipped(&self, from: &Assignment, message: &Message) -> bool {
        self.delivery.skip.contains(&Position { partition: from.partition, offset: message.offset })
    }

    fn count_confirmed(&self, messages: &[Message]) {
        // A tombstone goes through even when no row can, so it does not end a run of bad messages.
        if messages.iter().any(|message| message.value.is_some()) {
            self.dead_letters_in_a_row.store(0, Relaxed);
        }
        self.shared.meters.processed.inc_by(messages.len() as u64);
        if let Some(enqueued) = messages.first().and_then(|oldest| oldest.timestamp) {
            self.shared.meters.end_to_end_seconds.observe(waited_since(enqueued).as_secs_f64());
        }
    }
}

/// Why the message is bad whatever the target.
fn defect(message: &Message) -> Option<String> {
    let size = message.size();
    let too_large = || format!("the message has {size} bytes, and the limit is {MAX_MESSAGE_BYTES}");
    message.defect.clone().or_else(|| (size > MAX_MESSAGE_BYTES).then(too_large))
}

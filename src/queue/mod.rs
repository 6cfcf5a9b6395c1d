//! Where messages come from. A new queue is one module here and one variant of [`api::Queue`].

mod constant;
mod kafka;
mod sqs;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;

use crate::{
    api,
    connect::{Assignment, Context, Message, Problem},
};

/// Builds the queue. It reaches no server and joins no group until it is asked to.
pub fn open(spec: &api::Queue, context: &Context) -> Result<Arc<dyn Queue>, Problem> {
    match spec {
        api::Queue::Constant(spec) => Ok(Arc::new(constant::Constant::new(spec))),
        api::Queue::Sqs(spec) => Ok(Arc::new(sqs::Sqs::new(spec, context)?)),
        api::Queue::Kafka(spec) => Ok(Arc::new(kafka::Kafka::new(spec, context)?)),
    }
}

/// No method blocks its thread, and neither does dropping a queue.
#[async_trait]
pub trait Queue: Send + Sync {
    /// Waits for at least one message, and gives what is at hand of one partition, in order.
    /// Partitions take turns. The first call starts consuming.
    ///
    /// The future may be dropped at any moment without losing a message. The queue stays in its
    /// group however long this goes uncalled. After an error it is called again.
    async fn receive(&self, want: Want<'_>) -> Result<Run, Problem>;

    /// Marks messages as done, in any order. Nothing is committed past one that is not.
    fn acknowledge(&self, from: &Assignment, messages: &[Message]);

    /// Takes the target's word that it holds all of the partition below `offset`, unless the queue
    /// has no such offset. After `Ok`, those messages that were received are still acknowledged.
    async fn skip_to(&self, _from: &Assignment, _offset: i64) -> Result<(), Problem> {
        Ok(())
    }

    /// Returns once `topic` holds the message's original bytes, with its origin and `reason`.
    async fn dead_letter(&self, topic: &str, from: &Assignment, message: &Message, reason: &str)
    -> Result<(), Problem>;

    /// Commits what is acknowledged, gives back the rest, revokes every claim and leaves the group.
    /// It ends within a few seconds even if the server is down. The next `receive` starts afresh.
    async fn leave(&self);

    /// Measures what is not yet acknowledged, without consuming or joining. It is also the health
    /// check, so it reports whatever keeps `receive` or `acknowledge` from working.
    async fn backlog(&self) -> Result<Backlog, Problem>;

    /// How long the oldest unacknowledged message has waited; zero when there is none.
    async fn oldest_age(&self) -> Result<Duration, Problem>;

    /// Enqueues a message, and gives its id once the queue has it.
    async fn publish(&self, body: Bytes) -> Result<String, Problem>;

    /// Whether the messages of a partition have an order to keep.
    fn is_ordered(&self) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Want<'a> {
    pub max_messages: usize,
    /// A run ends with the message that reaches this size.
    pub max_bytes: usize,
    /// Partitions that are busy or blocked.
    pub except: &'a [i32],
}

/// Consecutive messages of one partition.
#[derive(Debug)]
pub struct Run {
    /// The same `Arc` for as long as the claim lasts.
    pub from: Arc<Assignment>,
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Backlog {
    /// `None` for a queue that never runs dry.
    pub depth: Option<u64>,
    /// The most consumers that could share the queue.
    pub partitions: Option<u32>,
    /// Set while a part of the queue cannot be read, which `depth` leaves out. The rest is drained.
    pub out_of_reach: Option<Problem>,
    /// The latest time that the queue lost messages from its end, since it was opened.
    pub truncation: Option<Problem>,
    /// Messages that retention removed before they were reached, since the queue was opened.
    pub expired: u64,
    /// Set while retention is on course to remove more.
    pub retention_warning: Option<Problem>,
}

impl Backlog {
    /// Itself, if it covers the whole queue.
    pub fn whole(self) -> Result<Self, Problem> {
        self.out_of_reach.clone().map_or(Ok(self), Err)
    }
}

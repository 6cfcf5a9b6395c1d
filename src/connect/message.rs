use std::time::Duration;

use bytes::Bytes;

use super::Claim;

/// A larger message is a bad message. Kafka's own default limit is 1 MiB.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// Names the message within its partition, and stays the same when it is redelivered.
    pub offset: i64,
    pub key: Option<Bytes>,
    /// `None` is a tombstone.
    pub value: Option<Bytes>,
    pub headers: Vec<(String, Option<Bytes>)>,
    /// When it was enqueued, in milliseconds since the epoch.
    pub timestamp: Option<i64>,
    /// The bytes as the queue holds them, where `value` was unwrapped from them.
    pub original: Option<Bytes>,
    /// Why the queue could not unwrap it. Such a message never reaches the target.
    pub defect: Option<String>,
}

impl Message {
    /// The bytes of its key, value and headers.
    pub fn size(&self) -> usize {
        let size = |bytes: &Option<Bytes>| bytes.as_ref().map_or(0, Bytes::len);
        let headers: usize = self.headers.iter().map(|(name, value)| name.len() + size(value)).sum();
        size(&self.key) + size(&self.value) + headers
    }
}

/// The time since a message's `timestamp`, which is zero if its clock is ahead of ours.
pub fn waited_since(timestamp: i64) -> Duration {
    Duration::from_millis(jiff::Timestamp::now().as_millisecond().saturating_sub(timestamp).max(0) as u64)
}

/// Identifies a stream of messages and its reader. A topic that is made again is another stream, and
/// so is a partition once its log has been truncated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub cluster: String,
    pub topic_id: String,
    pub group: String,
}

/// One spell of reading one partition. When the claim is lost, the queue's next owner gets
/// whatever was not acknowledged.
#[derive(Debug)]
pub struct Assignment {
    pub origin: Origin,
    pub partition: i32,
    pub claim: Claim,
}

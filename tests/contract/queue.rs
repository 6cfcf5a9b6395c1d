//! The contract of `Queue`.

use std::{collections::BTreeMap, ops::Range, sync::Arc, time::Duration};

use gaardrail::{
    api,
    connect::Message,
    queue::{self, Queue, Run, Want},
};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::support::{assert_fit_for_a_condition, context, refusing_port, until};

/// A new, empty queue, in which all that is published lands in one partition.
pub trait Fixture: Sized {
    async fn create() -> Self;

    /// `spec.queue`. All that are opened from it share one position, so Kafka's names a group.
    fn spec(&self) -> Value;

    /// The same server, with a topic or queue that does not exist.
    fn spec_of_missing(&self) -> Value;

    /// A server at this loopback port.
    fn spec_at_port(&self, port: u16) -> Value;

    /// What `delivery.deadLetter.topic` calls this queue.
    fn topic(&self) -> String;

    /// The keys of any Secret that the specs refer to.
    fn secrets(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Cleans up after a clause that has passed.
    async fn remove(self) {}
}

macro_rules! queue_contract {
    ($module:ident, $fixture:ty) => {
        contract!($module, $fixture, queue:
            every_message_arrives_once_within_what_is_wanted,
            what_is_not_acknowledged_goes_to_the_next_owner,
            a_receive_that_is_dropped_loses_nothing,
            a_partition_that_is_excepted_waits,
            the_backlog_and_its_age_count_what_is_not_acknowledged,
            a_dead_letter_holds_the_original_bytes_and_the_reason,
            a_missing_queue_is_a_problem_that_may_pass,
            a_server_that_is_down_is_a_problem_and_can_be_left,
        );
    };
}

const FEW: Want<'static> = Want { max_messages: 4, max_bytes: usize::MAX, except: &[] };
const ONE: Want<'static> = Want { max_messages: 1, ..FEW };

pub fn open(fixture: &impl Fixture, spec: Value) -> Arc<dyn Queue> {
    let spec: api::Queue = serde_json::from_value(spec).unwrap();
    queue::open(&spec, &context(&spec, &fixture.secrets())).expect("opening reaches no server")
}

async fn filled<F: Fixture>(numbers: Range<u32>) -> (F, Arc<dyn Queue>) {
    let fixture = F::create().await;
    let queue = open(&fixture, fixture.spec());
    for number in numbers {
        assert!(!queue.publish(number.to_string().into()).await.unwrap().is_empty(), "a message has an id");
    }
    (fixture, queue)
}

fn number(message: &Message) -> u32 {
    str::from_utf8(message.value.as_ref().unwrap()).unwrap().parse().unwrap()
}

/// Receives and acknowledges until `count` messages have come.
async fn drain(queue: &dyn Queue, want: Want<'_>, count: usize) -> Vec<Message> {
    let mut all = Vec::new();
    while all.len() < count {
        let Run { from, messages } = queue.receive(want).await.unwrap();
        assert!((1..=want.max_messages).contains(&messages.len()) && from.claim.is_held());
        assert!(messages[..messages.len() - 1].iter().map(Message::size).sum::<usize>() < want.max_bytes);
        queue.acknowledge(&from, &messages);
        all.extend(messages);
    }
    all
}

/// The messages' numbers, sorted only if the queue promises no order.
fn numbers(queue: &dyn Queue, messages: &[Message]) -> Vec<u32> {
    let mut numbers: Vec<_> = messages.iter().map(number).collect();
    if !queue.is_ordered() {
        numbers.sort_unstable();
    }
    numbers
}

async fn until_depth(queue: &dyn Queue, depth: u64) {
    until(async || queue.backlog().await.is_ok_and(|backlog| backlog.depth == Some(depth))).await;
}

pub async fn every_message_arrives_once_within_what_is_wanted<F: Fixture>() {
    let (fixture, queue) = filled::<F>(0..25).await;
    let mut messages = drain(&*queue, Want { max_bytes: 1, ..FEW }, 5).await;
    messages.extend(drain(&*queue, FEW, 20).await);
    assert_eq!(numbers(&*queue, &messages), (0..25).collect::<Vec<_>>());
    assert!(messages.iter().all(|message| message.timestamp.is_some()));
    queue.leave().await;
    until_depth(&*queue, 0).await;
    fixture.remove().await;
}

pub async fn what_is_not_acknowledged_goes_to_the_next_owner<F: Fixture>() {
    let (fixture, first) = filled::<F>(0..6).await;
    let done = drain(&*first, ONE, 2).await;
    let unfinished = first.receive(ONE).await.unwrap();
    first.leave().await;
    assert!(!unfinished.from.claim.is_held());

    let second = open(&fixture, fixture.spec());
    let rest = drain(&*second, FEW, 4).await;
    let offsets: BTreeMap<_, _> = rest.iter().map(|message| (number(message), message.offset)).collect();
    assert_eq!(offsets[&number(&unfinished.messages[0])], unfinished.messages[0].offset, "an offset is stable");
    assert_eq!(numbers(&*second, &[done, rest].concat()), (0..6).collect::<Vec<_>>());
    second.leave().await;

    first.publish("6".into()).await.unwrap();
    assert_eq!(numbers(&*first, &drain(&*first, FEW, 1).await), [6], "a queue that was left starts afresh");
    first.leave().await;
    fixture.remove().await;
}

pub async fn a_receive_that_is_dropped_loses_nothing<F: Fixture>() {
    let (fixture, queue) = filled::<F>(0..15).await;
    let mut all = Vec::new();
    while all.len() < 15 {
        if let Ok(run) = timeout(Duration::from_micros(100), queue.receive(ONE)).await {
            let Run { from, messages } = run.unwrap();
            queue.acknowledge(&from, &messages);
            all.extend(messages);
        }
        sleep(Duration::from_millis(5)).await;
    }
    assert_eq!(numbers(&*queue, &all), (0..15).collect::<Vec<_>>());
    queue.leave().await;
    fixture.remove().await;
}

pub async fn a_partition_that_is_excepted_waits<F: Fixture>() {
    let (fixture, queue) = filled::<F>(0..3).await;
    let Run { from, messages } = queue.receive(ONE).await.unwrap();
    let elsewhere = timeout(Duration::from_millis(500), queue.receive(Want { except: &[from.partition], ..ONE })).await;
    assert!(elsewhere.is_err(), "{elsewhere:?}");
    queue.acknowledge(&from, &messages);
    assert_eq!(numbers(&*queue, &[messages, drain(&*queue, FEW, 2).await].concat()), [0, 1, 2]);
    queue.leave().await;
    fixture.remove().await;
}

pub async fn the_backlog_and_its_age_count_what_is_not_acknowledged<F: Fixture>() {
    const WAIT: Duration = Duration::from_millis(300);
    let (fixture, queue) = filled::<F>(0..3).await;
    until_depth(&*queue, 3).await;
    let Run { from, messages } = queue.receive(ONE).await.unwrap();
    sleep(2 * WAIT).await;
    assert_eq!(queue.backlog().await.unwrap().depth, Some(3), "receiving is not acknowledging");
    assert!(queue.oldest_age().await.unwrap() > WAIT);
    queue.acknowledge(&from, &messages);
    until_depth(&*queue, 2).await;
    drain(&*queue, FEW, 2).await;
    until_depth(&*queue, 0).await;
    until(async || queue.oldest_age().await.unwrap().is_zero()).await;
    queue.leave().await;
    fixture.remove().await;
}

pub async fn a_dead_letter_holds_the_original_bytes_and_the_reason<F: Fixture>() {
    let (fixture, queue) = filled::<F>(7..8).await;
    let (graveyard, dead) = filled::<F>(0..0).await;
    let Run { from, messages } = queue.receive(ONE).await.unwrap();
    queue.dead_letter(&graveyard.topic(), &from, &messages[0], "it is odd").await.unwrap();
    let letter = drain(&*dead, ONE, 1).await.remove(0);
    assert_eq!(letter.value, messages[0].value);
    assert!(letter.headers.iter().any(|(_, value)| value.as_deref() == Some(b"it is odd")), "{letter:?}");
    assert_eq!(queue.backlog().await.unwrap().depth, Some(1), "only acknowledging moves the position");
    tokio::join!(queue.leave(), dead.leave());
    tokio::join!(fixture.remove(), graveyard.remove());
}

pub async fn a_missing_queue_is_a_problem_that_may_pass<F: Fixture>() {
    let fixture = F::create().await;
    let problem = open(&fixture, fixture.spec_of_missing()).backlog().await.unwrap_err();
    assert!(!problem.stalled, "someone may yet create it: {problem:?}");
    assert_fit_for_a_condition(&problem, &fixture.secrets());
    fixture.remove().await;
}

pub async fn a_server_that_is_down_is_a_problem_and_can_be_left<F: Fixture>() {
    let fixture = F::create().await;
    let (_reserved, port) = refusing_port();
    let queue = open(&fixture, fixture.spec_at_port(port));
    let (received, backlog) = tokio::join!(timeout(Duration::from_secs(1), queue.receive(ONE)), queue.backlog());
    assert!(!matches!(received, Ok(Ok(_))));
    assert_fit_for_a_condition(&backlog.unwrap_err(), &fixture.secrets());
    timeout(Duration::from_secs(20), queue.leave()).await.expect("leaving does not wait for the server");
    fixture.remove().await;
}

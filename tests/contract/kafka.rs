//! Kafka, against the rig's broker.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::FutureExt;
use gaardrail::queue::Want;
use rdkafka::{
    ClientConfig,
    admin::{AdminClient, AdminOptions, NewTopic, TopicReplication},
    client::DefaultClientContext,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    queue,
    support::{env, unique, until},
};

struct Kafka<const ENVELOPE: bool> {
    admin: AdminClient<DefaultClientContext>,
    topic: String,
}
queue_contract!(plain, Kafka<false>);
queue_contract!(envelope, Kafka<true>);

impl<const ENVELOPE: bool> Kafka<ENVELOPE> {
    fn spec_at(broker: &str, topic: &str) -> Value {
        let format = if ENVELOPE { "envelope" } else { "plain" };
        json!({"kafka": {"brokers": [broker], "topic": topic, "group": topic, "format": format}})
    }
}

impl<const ENVELOPE: bool> queue::Fixture for Kafka<ENVELOPE> {
    async fn create() -> Self {
        let admin: AdminClient<_> =
            ClientConfig::new().set("bootstrap.servers", env("KAFKA_BROKERS")).create().unwrap();
        let topic = unique();
        let new = NewTopic::new(&topic, 1, TopicReplication::Fixed(1));
        admin.create_topics([&new], &AdminOptions::new()).await.unwrap().remove(0).unwrap();
        until(async || admin.inner().fetch_watermarks(&topic, 0, Duration::from_secs(1)).is_ok()).await;
        Self { admin, topic }
    }

    fn spec(&self) -> Value {
        Self::spec_at(&env("KAFKA_BROKERS"), &self.topic)
    }

    fn spec_of_missing(&self) -> Value {
        Self::spec_at(&env("KAFKA_BROKERS"), &unique())
    }

    fn spec_at_port(&self, port: u16) -> Value {
        Self::spec_at(&format!("127.0.0.1:{port}"), &self.topic)
    }

    fn topic(&self) -> String {
        self.topic.clone()
    }

    async fn remove(self) {
        self.admin.delete_topics(&[&self.topic], &AdminOptions::new()).await.unwrap().remove(0).unwrap();
    }
}

/// Left alone, librdkafka sleeps for up to a second while every partition is paused.
#[tokio::test]
async fn a_partition_that_was_paused_is_fetched_as_soon_as_there_is_room() {
    use queue::Fixture as _;
    let fixture = Kafka::<false>::create().await;
    let queue = queue::open(&fixture, fixture.spec());
    let body = Bytes::from(vec![b'x'; 100_000]);
    for _ in 0..120 {
        queue.publish(body.clone()).await.unwrap();
    }

    // Load can only lengthen a wait, so one short wait is proof.
    let (one, mut waits) = (Want { max_messages: 1, max_bytes: usize::MAX, except: &[] }, Vec::new());
    while waits.iter().all(|wait| *wait > Duration::from_millis(300)) {
        assert!(waits.len() < 5, "{waits:?}");
        queue.receive(one).await.unwrap();
        // The prefetch fills, and its partition is paused.
        sleep(Duration::from_millis(300)).await;
        while queue.receive(one).now_or_never().is_some() {}
        let start = Instant::now();
        queue.receive(one).await.unwrap();
        waits.push(start.elapsed());
        queue.leave().await;
    }
    fixture.remove().await;
}

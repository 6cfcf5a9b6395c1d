//! A Kafka topic, read in a consumer group.
//!
//! One thread ([`link`]) owns the consumer. It keeps its place in the group ([`member`]) and moves
//! messages into a bounded [`prefetch`], from which `receive` takes them. Acknowledgements go to each
//! partition's [`tracker`], whose position [`commits`] sends to the cluster with its [`lineage`].

mod buffer;
mod client;
mod commits;
mod envelope;
mod lineage;
mod link;
mod measure;
mod member;
mod native;
mod peek;
mod prefetch;
mod problems;
mod producer;
mod retention;
mod settings;
mod survey;
mod tracker;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use bytes::Bytes;
use rdkafka::Offset;

use self::{link::Link, measure::Gauges, producer::Producer, settings::Settings, survey::History};
use super::{Backlog, Queue, Run, Want};
use crate::{
    api::{KafkaFormat, KafkaQueue},
    connect::{Assignment, Context, Lock, Message, Problem},
};

/// After this the thread goes on leaving by itself.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(4);

pub struct Kafka {
    settings: Arc<Settings>,
    history: Arc<Lock<History>>,
    gauges: Arc<Gauges>,
    link: Lock<Option<Arc<Link>>>,
    producer: Producer,
}

impl Kafka {
    pub fn new(spec: &KafkaQueue, context: &Context) -> Result<Self, Problem> {
        let settings = Arc::new(Settings::new(spec, context)?);
        let producer = Producer::new(settings.clone());
        Ok(Self { settings, history: Arc::default(), gauges: Arc::default(), link: Lock::default(), producer })
    }

    fn link(&self) -> Result<Arc<Link>, Problem> {
        let mut current = self.link.lock();
        match &*current {
            Some(link) => Ok(link.clone()),
            None => Ok(current.insert(Link::start(self.settings.clone(), self.history.clone())?).clone()),
        }
    }

    /// Asks the link, or the next one if we leave the group meanwhile.
    async fn measure<T: Send + 'static>(
        &self,
        read: fn(&Gauges, survey::Survey<'_>, &Link) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        loop {
            let (link, gauges) = (self.link()?, self.gauges.clone());
            let answer = link.stopping.run_until_cancelled(link.ask(move |survey, link| read(&gauges, survey, link)));
            if let Some(answer) = answer.await.filter(|_| !link.stopping.is_cancelled()) {
                return answer;
            }
        }
    }
}

#[async_trait]
impl Queue for Kafka {
    async fn receive(&self, want: Want<'_>) -> Result<Run, Problem> {
        let link = self.link()?;
        link.join();
        loop {
            let news = link.news.notified();
            let (run, replan) = link.prefetch.lock().take(want, Instant::now());
            if replan {
                link.wake();
            }
            if let Some(mut run) = run {
                if self.settings.spec.format == KafkaFormat::Envelope {
                    run.messages.iter_mut().for_each(envelope::unwrap);
                }
                return Ok(run);
            }
            if let Some(problem) = link.health.lock().unreported.take() {
                return Err(problem);
            }
            if link.stopping.run_until_cancelled(news).await.is_none() {
                return Err(left_group());
            }
        }
    }

    fn acknowledge(&self, from: &Assignment, messages: &[Message]) {
        if let Some(link) = &*self.link.lock() {
            link.prefetch.lock().acknowledge(from, messages);
        }
    }

    async fn skip_to(&self, from: &Assignment, offset: i64) -> Result<(), Problem> {
        let (link, partition) = (self.link()?, from.partition);
        let ends = link.ask(move |survey, _| survey.places_at(&[partition], Offset::End)).await?;
        let (mut prefetch, mut lineages) = (link.prefetch.lock(), link.lineages.lock());
        let Some(lineage) = lineages.get_mut(&partition).filter(|_| from.claim.is_held()) else {
            return Err(left_group());
        };
        link.wake();
        let end = ends.get(&partition);
        if let Some(&(end, _)) = end.filter(|&&(end, _)| end < offset) {
            lineage.truncated_at.get_or_insert(end);
            return Err(Problem::new("LogTruncated", "the target holds offsets past the end of the partition"));
        }
        lineage.pass_unread(end.and_then(|&(_, epoch)| epoch));
        prefetch.skip_to(from, offset);
        Ok(())
    }

    async fn dead_letter(
        &self,
        topic: &str,
        from: &Assignment,
        message: &Message,
        reason: &str,
    ) -> Result<(), Problem> {
        self.producer.dead_letter(topic, from, message, reason).await
    }

    async fn leave(&self) {
        let Some(link) = self.link.lock().take() else { return };
        link.stop();
        let _ = tokio::time::timeout(LEAVE_TIMEOUT, link.stopped.cancelled()).await;
    }

    async fn backlog(&self) -> Result<Backlog, Problem> {
        self.measure(Gauges::backlog).await
    }

    async fn oldest_age(&self) -> Result<Duration, Problem> {
        self.measure(Gauges::oldest_age).await
    }

    async fn publish(&self, body: Bytes) -> Result<String, Problem> {
        self.producer.publish(&body).await
    }

    fn is_ordered(&self) -> bool {
        true
    }
}

impl Drop for Kafka {
    fn drop(&mut self) {
        if let Some(link) = self.link.lock().take() {
            link.stop();
        }
    }
}

/// Runs `work` on a thread of its own. Unlike one of tokio's, it cannot hold up the process's exit.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Problem> + Send + 'static) -> Result<T, Problem> {
    let (answer, answered) = tokio::sync::oneshot::channel();
    let _ = std::thread::Builder::new().name("kafka-request".into()).spawn(move || drop(answer.send(work())));
    answered.await.unwrap_or_else(|_| Err(crashed()))
}

fn left_group() -> Problem {
    Problem::new("GroupLeft", "the consumer left its group")
}

fn crashed() -> Problem {
    Problem::new("Crashed", "the Kafka client crashed, and is being restarted; see the log")
}

//! An Amazon SQS queue. A standard queue is one unordered partition; a FIFO group is an ordered one.

mod client;
mod custody;
mod message;
mod session;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use aws_sdk_sqs::types::MessageAttributeValue;
use bytes::Bytes;
use jiff::Timestamp;

use self::{
    client::{Attributes, Client, Outgoing, is_fifo},
    session::Session,
};
use super::{Backlog, Queue, Run, Want};
use crate::{
    api::SqsQueue,
    connect::{
        Assignment, Context, Lock, Message, Problem,
        aws::{Access, Section, cloud_watch},
        http,
    },
};

const SERVICE: &str = "sqs";
const MAX_ATTRIBUTES: usize = 10;
const MAX_VISIBILITY_SECONDS: f64 = 12.0 * 3600.0;

/// The FIFO group of what is published, and of dead letters that had no group.
const DEFAULT_GROUP: &str = "gaardrail";

pub struct Sqs {
    client: Arc<Client>,
    visibility: Duration,
    published_age: cloud_watch::Series,
    session: Lock<Option<Arc<Session>>>,
}

impl Sqs {
    pub fn new(spec: &SqsQueue, context: &Context) -> Result<Self, Problem> {
        let url = http::parse_url(&spec.url)?;
        let origin = url.origin().ascii_serialization();
        let section = Section {
            service: SERVICE,
            region: &spec.region,
            endpoint: Some(spec.endpoint.as_deref().unwrap_or(&origin)),
            credentials: spec.credentials.as_ref(),
            tls: spec.tls.as_ref(),
        };
        let access = Access::new(section, context)?;
        let name = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let age = cloud_watch::Query {
            namespace: "AWS/SQS".into(),
            metric: "ApproximateAgeOfOldestMessage".into(),
            statistic: "Maximum".into(),
            dimensions: [("QueueName".into(), name.into())].into(),
            period: Duration::from_mins(1),
            max_age: Duration::from_mins(5),
        };
        let seconds = spec.visibility_timeout.map_or(30.0, |time| time.seconds().ceil().min(MAX_VISIBILITY_SECONDS));
        Ok(Self {
            published_age: cloud_watch::Series::new(access.leaving(SERVICE), age),
            client: Arc::new(Client::new(url.into(), access)),
            visibility: Duration::from_secs_f64(seconds),
            session: Lock::default(),
        })
    }

    /// The message's own attributes, and where it came from and why in as many as SQS has room for.
    fn dead_letter_attributes(&self, from: &Assignment, message: &Message, reason: &str) -> Attributes {
        let loan = self.session.lock().as_ref().and_then(|session| {
            let state = session.state.lock();
            state.custody.loan(from.partition, message.offset).map(|loan| (loan.id.clone(), loan.attributes.clone()))
        });
        let (id, mut attributes) = loan.unwrap_or_default();
        let reason: String =
            reason.chars().filter(|c| !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}')).collect();
        for (name, text) in [("reason", reason), ("queue", self.client.url.clone()), ("id", id)] {
            if attributes.len() < MAX_ATTRIBUTES && !text.is_empty() {
                let value = MessageAttributeValue::builder().data_type("String").string_value(text).build();
                attributes.extend(value.map(|value| (format!("gaardrail-{name}"), value)));
            }
        }
        attributes
    }
}

#[async_trait]
impl Queue for Sqs {
    async fn receive(&self, want: Want<'_>) -> Result<Run, Problem> {
        let start = || Session::start(self.client.clone(), self.visibility);
        let session = self.session.lock().get_or_insert_with(start).clone();
        session.receive(want).await.unwrap_or_else(|| Err(Problem::new("Stopped", "the queue was left")))
    }

    fn acknowledge(&self, from: &Assignment, messages: &[Message]) {
        if let Some(session) = &*self.session.lock() {
            session.acknowledge(from, messages);
        }
    }

    async fn dead_letter(&self, url: &str, from: &Assignment, message: &Message, reason: &str) -> Result<(), Problem> {
        let url =
            (http::parse_url(url).ok().map(String::from).filter(|url| *url != self.client.url)).ok_or_else(|| {
                Problem::stalled("InvalidDeadLetter", "delivery.deadLetter.topic must be the URL of another SQS queue")
            })?;
        let group = message.key.as_deref().and_then(|key| str::from_utf8(key).ok());
        let letter = Outgoing {
            body: text(message.value.as_deref().unwrap_or_default())?,
            attributes: self.dead_letter_attributes(from, message, reason),
            group: group.unwrap_or(DEFAULT_GROUP),
            id: message.offset.to_string(),
        };
        self.client.send(&url, letter).await.map(drop)
    }

    async fn leave(&self) {
        let session = self.session.lock().take();
        if let Some(session) = session {
            // On a task of its own, so that it ends even if the caller stops waiting.
            let _ = tokio::spawn(async move { session.leave().await }).await;
        }
    }

    async fn backlog(&self) -> Result<Backlog, Problem> {
        let depth = Some(self.client.depth().await?);
        let problem = self.session.lock().as_ref().and_then(|session| session.state.lock().problem());
        problem.map_or(Ok(Backlog { depth, ..Backlog::default() }), Err)
    }

    /// SQS tells a message's age only to whoever receives it, so a watcher asks CloudWatch.
    async fn oldest_age(&self) -> Result<Duration, Problem> {
        if self.client.depth().await? == 0 {
            return Ok(Duration::ZERO);
        }
        let now = Timestamp::now().as_millisecond();
        let seen = self.session.lock().as_ref().and_then(|session| session.state.lock().custody.oldest_age(now));
        match seen {
            Some(age) => Ok(age),
            None => Duration::try_from_secs_f64(self.published_age.newest().await?.value)
                .map_err(|_| Problem::new("NotFinite", "CloudWatch gives no age for the queue")),
        }
    }

    async fn publish(&self, body: Bytes) -> Result<String, Problem> {
        let id = uuid::Uuid::new_v4().to_string();
        let message = Outgoing { body: text(&body)?, attributes: Attributes::new(), group: DEFAULT_GROUP, id };
        self.client.send(&self.client.url, message).await
    }

    fn is_ordered(&self) -> bool {
        is_fifo(&self.client.url)
    }
}

impl Drop for Sqs {
    fn drop(&mut self) {
        if let Some(session) = self.session.lock().take() {
            session.state.lock().custody.surrender();
            session.ended.cancel();
        }
    }
}

fn text(body: &[u8]) -> Result<&str, Problem> {
    str::from_utf8(body).map_err(|_| Problem::stalled("NotText", "SQS takes only UTF-8 text"))
}

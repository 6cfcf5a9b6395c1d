//! A pool with a queue and a target that a test can script and inspect.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::Value;
use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{Instant, sleep},
};

use crate::{
    api::{LimitedBy, Status},
    connect::{Assignment, Claim, Message, Origin, Problem, ResourceId},
    drain::{
        Host, Shared,
        activity::Activity,
        notice::Notifier,
        pool::{Health, Pool, Settings},
    },
    queue::{Backlog, Queue, Run, Want},
    target::{Batch, Connection, Fault, Pushed, Target},
    telemetry::metrics::Metrics,
};

pub const SECOND: Duration = Duration::from_secs(1);

/// A partition and an offset.
pub type Id = (i32, i64);

/// How long the target takes over a batch, and its answer.
type Script = Box<dyn FnMut(&[Id]) -> (Duration, Result<Pushed, Fault>) + Send>;

#[derive(Default)]
pub struct Log {
    pub unreceived: VecDeque<(Arc<Assignment>, VecDeque<Message>)>,
    pub received: usize,
    pub attempts: Vec<(Instant, Vec<Id>)>,
    pub written: Vec<Id>,
    pub dead_letters: Vec<Id>,
    pub acknowledged: Vec<Id>,
    pub connections: usize,
    pub leaves: usize,
    pub connect_problem: Option<Problem>,
    pub dead_letter_problem: Option<Problem>,
    script: Option<Script>,
}

#[derive(Clone, Default)]
pub struct World(Arc<Mutex<Log>>);

impl World {
    pub fn log(&self) -> std::sync::MutexGuard<'_, Log> {
        self.0.lock().unwrap()
    }
}

pub fn key_of(offset: i64) -> i64 {
    offset * offset % 7
}

pub fn accept(ids: &[Id]) -> (Duration, Result<Pushed, Fault>) {
    (Duration::from_millis(2), Ok(Pushed::Confirmed(ids.len())))
}

pub fn refuse(fault: Fault) -> (Duration, Result<Pushed, Fault>) {
    (Duration::from_millis(2), Err(fault))
}

pub fn down() -> Problem {
    Problem::new("Down", "the server is down")
}

#[async_trait]
impl Queue for World {
    async fn receive(&self, want: Want<'_>) -> Result<Run, Problem> {
        let run = {
            let mut log = self.log();
            let turn = (log.unreceived.iter()).position(|(from, messages)| {
                !messages.is_empty() && !want.except.contains(&from.partition) && from.claim.is_open()
            });
            turn.and_then(|turn| log.unreceived.remove(turn)).map(|(from, mut rest)| {
                let messages: Vec<_> = rest.drain(..want.max_messages.min(rest.len())).collect();
                log.received += messages.len();
                log.unreceived.push_back((from.clone(), rest));
                Run { from, messages }
            })
        };
        match run {
            Some(run) => Ok(run),
            None => std::future::pending().await,
        }
    }

    fn acknowledge(&self, from: &Assignment, messages: &[Message]) {
        self.log().acknowledged.extend(messages.iter().map(|message| (from.partition, message.offset)));
    }

    async fn dead_letter(&self, _: &str, from: &Assignment, message: &Message, _: &str) -> Result<(), Problem> {
        let mut log = self.log();
        log.dead_letter_problem.clone().map_or(Ok(()), Err)?;
        log.dead_letters.push((from.partition, message.offset));
        Ok(())
    }

    async fn leave(&self) {
        self.log().leaves += 1;
    }

    async fn backlog(&self) -> Result<Backlog, Problem> {
        unreachable!("the pool only consumes")
    }

    async fn oldest_age(&self) -> Result<Duration, Problem> {
        unreachable!("the pool only consumes")
    }

    async fn publish(&self, _: Bytes) -> Result<String, Problem> {
        unreachable!("the pool only consumes")
    }

    fn is_ordered(&self) -> bool {
        true
    }
}

#[async_trait]
impl Target for World {
    async fn connect(&self) -> Result<Box<dyn Connection>, Problem> {
        let mut log = self.log();
        log.connect_problem.clone().map_or(Ok(()), Err)?;
        log.connections += 1;
        Ok(Box::new(self.clone()))
    }

    async fn check(&self) -> Result<String, Problem> {
        unreachable!("the pool only pushes")
    }

    fn batch_limit(&self, requested: Option<usize>) -> usize {
        requested.unwrap_or(500)
    }
}

#[async_trait]
impl Connection for World {
    async fn push(&mut self, batch: Batch<'_>) -> Result<Pushed, Fault> {
        let ids: Vec<_> = batch.messages.iter().map(|message| (batch.from.partition, message.offset)).collect();
        self.log().attempts.push((Instant::now(), ids.clone()));
        let (takes, answer) = self.log().script.as_mut().unwrap()(&ids);
        sleep(takes).await;
        if let Ok(Pushed::Confirmed(count)) = answer {
            self.log().written.extend(&ids[..count]);
        }
        answer
    }
}

pub fn shared(lease: Claim) -> Arc<Shared> {
    let (metrics, status) = (Metrics::default(), watch::Sender::new(Status::default()));
    Arc::new(Shared {
        meters: metrics.register(ResourceId::default(), status.subscribe()),
        host: Host { lease, ..Host::new(metrics) },
        notifier: Notifier::new(ResourceId::default(), None),
        status,
        queue: watch::Sender::new(None),
    })
}

pub struct Bench {
    pub world: World,
    pub shared: Arc<Shared>,
    pub settings: watch::Sender<Settings>,
    pub pool: JoinHandle<()>,
    health: watch::Receiver<Health>,
    activity: Activity,
}

impl Bench {
    /// Drains `partitions` of `each` messages with four workers, from the first await on.
    pub fn start(
        (partitions, each): (i32, i64),
        rate: f64,
        delivery: Value,
        script: impl FnMut(&[Id]) -> (Duration, Result<Pushed, Fault>) + Send + 'static,
    ) -> Self {
        let world = World::default();
        world.log().script = Some(Box::new(script));
        for partition in 0..partitions {
            let from = Arc::new(Assignment { origin: Origin::default(), partition, claim: Claim::indefinite() });
            let message = |offset| Message {
                offset,
                key: Some(key_of(offset).to_string().into()),
                value: Some("{}".into()),
                ..Message::default()
            };
            world.log().unreceived.push_back((from, (0..each).map(message).collect()));
        }
        let settings = watch::Sender::new(Settings {
            rate,
            workers: 4,
            delivery: serde_json::from_value(delivery).unwrap(),
            queue: Some(Arc::new(world.clone())),
            target: Some(Arc::new(world.clone())),
            ..Settings::default()
        });
        let (shared, activity) = (shared(Claim::indefinite()), Activity::new());
        let (pool_health, health) = watch::channel(Health::default());
        let pool = Pool {
            shared: shared.clone(),
            settings: settings.subscribe(),
            health: pool_health,
            activity: activity.clone(),
        };
        Self { world, shared, settings, pool: tokio::spawn(pool.run()), health, activity }
    }

    /// Lets virtual time pass, and says what held the drain back in its last second.
    pub async fn run_for(&self, seconds: u32) -> LimitedBy {
        sleep(SECOND * (seconds - 1)).await;
        let before = self.activity.totals();
        sleep(SECOND).await;
        self.activity.totals().held_by(&before)
    }

    pub fn health(&self) -> Health {
        self.health.borrow().clone()
    }

    pub fn target_problem(&self) -> Option<Problem> {
        self.health().target?.err()
    }

    pub fn blocked(&self) -> Vec<Id> {
        self.health().blocked.iter().map(|blocked| (blocked.partition, blocked.offset)).collect()
    }

    pub fn set_delivery(&self, delivery: Value) {
        self.settings.send_modify(|settings| settings.delivery = serde_json::from_value(delivery).unwrap());
    }

    pub fn script(&self, script: impl FnMut(&[Id]) -> (Duration, Result<Pushed, Fault>) + Send + 'static) {
        self.world.log().script = Some(Box::new(script));
    }

    pub fn written(&self) -> usize {
        self.world.log().written.len()
    }
}

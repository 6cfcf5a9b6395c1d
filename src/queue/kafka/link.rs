//! The thread that owns the consumer, and what it shares with the async side.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::{
    Lock, blocking,
    client::{self, Consumer},
    crashed,
    lineage::Lineage,
    member::Member,
    prefetch::Prefetch,
    settings::{REQUEST_TIMEOUT, Settings},
    survey::{History, Survey},
};
use crate::connect::Problem;

const RETRY_DELAY: Duration = Duration::from_secs(1);

pub struct Link {
    pub settings: Arc<Settings>,
    pub history: Arc<Lock<History>>,
    pub prefetch: Lock<Prefetch>,
    /// For each partition that we own. Locked after `prefetch` and before `history`.
    pub lineages: Lock<BTreeMap<i32, Lineage>>,
    pub health: Lock<Health>,
    /// There are new messages, or a new problem.
    pub news: Notify,
    /// Someone has asked for messages.
    pub joining: AtomicBool,
    pub stopping: CancellationToken,
    pub stopped: CancellationToken,
    /// Weak, so that the last reference, whose drop blocks, is never dropped on a tokio worker.
    consumer: watch::Sender<Result<Weak<Consumer>, Problem>>,
    thread: OnceLock<Thread>,
}

#[derive(Default)]
pub struct Health {
    pub fetching: Option<Problem>,
    pub committing: Option<Problem>,
    /// For `receive` to return once.
    pub unreported: Option<Problem>,
}

impl Link {
    pub fn start(settings: Arc<Settings>, history: Arc<Lock<History>>) -> Result<Arc<Self>, Problem> {
        let link = Arc::new(Self {
            settings,
            history,
            prefetch: Lock::new(Prefetch::new(Instant::now())),
            lineages: Lock::default(),
            health: Lock::default(),
            news: Notify::new(),
            joining: AtomicBool::new(false),
            stopping: CancellationToken::new(),
            stopped: CancellationToken::new(),
            consumer: watch::Sender::new(Ok(Weak::new())),
            thread: OnceLock::new(),
        });
        let (shared, span) = (link.clone(), tracing::Span::current());
        let spawned = thread::Builder::new().name("kafka".into()).spawn(move || span.in_scope(|| shared.run()));
        let handle =
            spawned.map_err(|error| Problem::new("ClientFailed", format!("cannot start a thread: {error}")))?;
        link.thread.get_or_init(|| handle.thread().clone());
        Ok(link)
    }

    pub fn wake(&self) {
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    pub fn join(&self) {
        if !self.joining.swap(true, Ordering::Relaxed) {
            self.wake();
        }
    }

    /// Revokes every claim at once. The thread then commits and leaves.
    pub fn stop(&self) {
        self.stopping.cancel();
        self.prefetch.lock().lanes().for_each(|lane| lane.from.claim.revoke());
        self.wake();
    }

    pub fn report(&self, problem: Problem) {
        let mut health = self.health.lock();
        health.fetching = Some(problem.clone());
        health.unreported = Some(problem);
        self.news.notify_waiters();
    }

    pub fn recovered(&self) {
        let mut health = self.health.lock();
        (health.fetching, health.unreported) = (None, None);
    }

    pub fn problem(&self) -> Option<Problem> {
        let health = self.health.lock();
        health.fetching.clone().or_else(|| health.committing.clone())
    }

    /// Runs blocking requests on the consumer. Those that fail because it was replaced run again.
    pub async fn ask<T, F>(self: &Arc<Self>, question: F) -> Result<T, Problem>
    where
        T: Send + 'static,
        F: Fn(Survey<'_>, &Self) -> Result<T, Problem> + Clone + Send + 'static,
    {
        let mut consumers = self.consumer.subscribe();
        let mut retried = false;
        loop {
            let ready = consumers.wait_for(|now| now.as_ref().map_or(true, |weak| weak.strong_count() > 0));
            let ready = tokio::time::timeout(REQUEST_TIMEOUT, ready).await.ok().and_then(Result::ok);
            let weak = ready.map(|current| current.clone()).ok_or_else(|| self.reconnecting())??;
            let (link, question) = (self.clone(), question.clone());
            let answer = blocking(move || {
                let consumer = weak.upgrade().ok_or_else(|| link.reconnecting())?;
                question(Survey { consumer: &consumer, settings: &link.settings }, &link)
            });
            let answer = answer.await;
            if answer.is_ok() || retried || self.stopping.is_cancelled() || !consumers.has_changed().unwrap_or(false) {
                return answer;
            }
            retried = true;
        }
    }

    fn reconnecting(&self) -> Problem {
        self.problem().unwrap_or_else(|| Problem::new("Unreachable", "the connection to Kafka is being made again"))
    }

    /// Whatever a consumer cannot recover from is mended by making another.
    fn run(&self) {
        let _stopped = self.stopped.drop_guard_ref();
        while !self.stopping.is_cancelled() {
            let started = Instant::now();
            if let Err(problem) = self.serve() {
                self.report(problem);
            }
            while !self.stopping.is_cancelled() && started.elapsed() < RETRY_DELAY {
                thread::park_timeout(RETRY_DELAY.saturating_sub(started.elapsed()));
            }
        }
    }

    fn serve(&self) -> Result<(), Problem> {
        let made = client::connect(&self.settings).map(Arc::new);
        self.consumer.send_modify(|current| *current = made.as_ref().map(Arc::downgrade).map_err(Clone::clone));
        let consumer = made?;
        let survey = Survey { consumer: &consumer, settings: &self.settings };
        let outcome = catch_unwind(AssertUnwindSafe(|| Member::serve(self, survey))).unwrap_or_else(|_| Err(crashed()));

        self.consumer.send_modify(|current| *current = Ok(Weak::new()));
        let mut prefetch = self.prefetch.lock();
        prefetch.lanes().for_each(|lane| lane.from.claim.revoke());
        *prefetch = Prefetch::new(Instant::now());
        drop(prefetch);
        self.lineages.lock().clear();
        if let Err(problem) = outcome {
            self.report(problem);
        }
        // Closing is slow while the brokers are down, and the next consumer need not wait for it.
        let closing = thread::Builder::new().name("kafka-close".into()).spawn(move || client::close(&consumer));
        if let (Ok(closing), true) = (closing, self.stopping.is_cancelled()) {
            let _ = closing.join();
        }
        Ok(())
    }
}

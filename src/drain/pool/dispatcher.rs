//! Decides when each batch starts, for as long as the queue and the ordering stay the same.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, sleep_until};

use super::{
    EDIT_GRACE, Health, Pool, Settings,
    workers::{Finished, Workers},
};
use crate::{
    api::{LimitedBy, Ordering},
    connect::Problem,
    drain::{
        activity::State,
        backoff,
        conditions::Check,
        lanes::{LaneId, Lanes},
        pacer::Pacer,
        push::{Push, Route, Setback},
    },
    queue::{Queue, Run, Want},
    target::Target,
};

const BATCH_BYTES: usize = 2 << 20;
/// Once stuck partitions hold this much, the others go on in batches of [`LEAN_BATCH_BYTES`].
const STUCK_BYTES: usize = 4 << 20;
const LEAN_BATCH_BYTES: usize = 64 << 10;
/// After a timeout has halved the batches, they grow by this factor with each success.
const BATCH_REGROWTH: f64 = 1.03;
/// An empty queue gives no sign of having recovered, so its last error is forgotten after this.
const RECEIVE_ERROR_LIFE: Duration = Duration::from_secs(15);

pub struct Dispatcher<'a> {
    pool: &'a mut Pool,
    settings: Settings,
    route: Arc<Route>,
    pacer: Pacer,
    lanes: Lanes,
    workers: Workers,
    /// Nothing is consumed until the target has been reached and found to be set up.
    first_contact: Check,
    target_failures: Failures,
    receive_failures: Failures,
    receive_error: Option<(Instant, Problem)>,
    batch_ceiling: f64,
}

/// Failures in a row, and the pause that they have earned.
#[derive(Default)]
struct Failures {
    count: u32,
    paused_until: Option<Instant>,
}

impl Failures {
    /// Failures within a pause began before it, and do not lengthen it.
    fn add(&mut self, first_wait: Duration, at_least: Duration) {
        let now = Instant::now();
        self.count += u32::from(self.pause(now).is_none());
        self.paused_until = self.paused_until.max(Some(now + backoff(first_wait, self.count).max(at_least)));
    }

    fn pause(&self, now: Instant) -> Option<Instant> {
        self.paused_until.filter(|&until| until > now)
    }
}

/// What the dispatcher waits for, once it has started all that it can.
enum Wait {
    Worker,
    Target(Instant),
    Credit { ready: Option<Instant>, for_blocked: bool },
    Messages,
}

impl<'a> Dispatcher<'a> {
    pub fn new(pool: &'a mut Pool, settings: Settings, queue: Arc<dyn Queue>, target: Arc<dyn Target>) -> Self {
        let mut pacer = Pacer::new();
        pacer.set_rate(settings.rate, settings.burst);
        let lanes = Lanes::new(if queue.is_ordered() { settings.delivery.ordering } else { Ordering::None });
        let (shared, delivery) = (pool.shared.clone(), settings.delivery.clone());
        Self {
            route: Arc::new(Route { shared, queue, target, delivery, dead_letters_in_a_row: Arc::default() }),
            pool,
            settings,
            pacer,
            lanes,
            workers: Workers::default(),
            first_contact: None,
            target_failures: Failures::default(),
            receive_failures: Failures::default(),
            receive_error: None,
            batch_ceiling: f64::INFINITY,
        }
    }

    pub async fn run(&mut self) {
        loop {
            let now = Instant::now();
            let wait = self.start_batches(now);
            self.report(&wait);
            let receive_pause = self.receive_failures.pause(now);
            let wake_at = match wait {
                Wait::Worker => None,
                Wait::Target(until) => Some(until),
                Wait::Credit { ready, .. } => ready,
                Wait::Messages => self.lanes.next_retry().into_iter().chain(receive_pause).min(),
            };
            let max_messages = self.batch_size();
            let max_bytes = if self.lanes.stuck_bytes() < STUCK_BYTES { BATCH_BYTES } else { LEAN_BATCH_BYTES };
            let wanted = Want { max_messages, max_bytes, except: &self.lanes.full(max_messages) };
            let may_receive = matches!(wait, Wait::Messages) && receive_pause.is_none();
            tokio::select! {
                biased;
                changed = self.pool.settings.changed() => if changed.is_err() || !self.take_settings() { break },
                Some(finished) = self.workers.next() => self.settle(finished),
                () = sleep_until(wake_at.unwrap_or(now)), if wake_at.is_some() => {}
                received = async { self.route.queue.receive(wanted).await }, if may_receive => self.accept(received),
            }
        }
        let settings = &mut self.pool.settings;
        let stop_ordered = async {
            let grace = settings.wait_for(|settings| settings.stop.is_some()).await.ok().and_then(|now| now.stop);
            sleep(grace.unwrap_or_default()).await;
        };
        self.workers.finish(tokio::time::timeout(EDIT_GRACE, stop_ordered)).await;
    }

    fn start_batches(&mut self, now: Instant) -> Wait {
        loop {
            let offer = self.lanes.offer(self.batch_size(), now);
            if let Some(until) = self.target_failures.pause(now) {
                return Wait::Target(until);
            }
            if self.first_contact != Some(Ok(())) {
                if self.workers.busy() == 0 {
                    self.workers.connect(self.route.target.clone());
                }
                return Wait::Worker;
            }
            if self.workers.busy() >= self.settings.workers {
                return Wait::Worker;
            }
            let Some(offer) = offer else { return Wait::Messages };
            if let Err(ready) = self.pacer.take(offer.messages) {
                return Wait::Credit { ready, for_blocked: offer.is_blocked };
            }
            self.workers.push(self.route.clone(), self.lanes.take(offer));
        }
    }

    fn batch_size(&self) -> usize {
        let requested = self.route.delivery.batch.and_then(|batch| batch.max_messages).map(|most| most as usize);
        self.pacer.batch_size().min(self.route.target.batch_limit(requested)).min(self.batch_ceiling as usize)
    }

    fn accept(&mut self, received: Result<Run, Problem>) {
        match received {
            Ok(run) => {
                (self.receive_failures, self.receive_error) = Default::default();
                self.lanes.add(run);
            }
            Err(problem) => {
                tracing::debug!(reason = problem.reason, "receive failed: {problem}");
                self.receive_failures.add(Duration::from_millis(100), Duration::ZERO);
                self.receive_error = Some((Instant::now(), problem));
            }
        }
    }

    fn settle(&mut self, finished: Finished) {
        match finished {
            Finished::Connect(target, _) if !Arc::ptr_eq(&target, &self.route.target) => {}
            Finished::Connect(_, Ok(connection)) => {
                (self.first_contact, self.target_failures) = (Some(Ok(())), Failures::default());
                self.workers.rest(connection);
            }
            Finished::Connect(_, Err(problem)) => {
                self.first_contact = Some(Err(problem));
                self.target_failures.add(Duration::from_millis(250), Duration::ZERO);
            }
            Finished::Push(lane, push, setback) => self.settle_push(lane, push, setback.as_ref()),
        }
    }

    fn settle_push(&mut self, lane: LaneId, push: Push, setback: Option<&Setback>) {
        self.pool.activity.count_push();
        if let Some(connection) = push.connection.filter(|_| Arc::ptr_eq(&push.route.target, &self.route.target)) {
            self.workers.rest(connection);
        }
        let left = push.batch.messages.len() - push.done;
        self.pool.shared.meters.retries.inc_by(left as u64);
        let brief = Duration::from_millis(50);
        match setback {
            None => {
                self.target_failures.count = 0;
                self.batch_ceiling *= BATCH_REGROWTH;
            }
            Some(Setback::Passing { problem, retry_after }) => {
                tracing::debug!(reason = problem.reason, "push failed: {problem}");
                // Whatever broke one connection, such as a failover, has probably broken the others.
                self.workers.trim(0);
                self.target_failures.add(brief, retry_after.unwrap_or_default());
            }
            Some(Setback::Timeout(_)) => {
                self.batch_ceiling = self.batch_ceiling.min(left.div_ceil(2) as f64);
                self.target_failures.add(brief, Duration::ZERO);
            }
            Some(Setback::SetUp(_)) => self.target_failures.add(Duration::from_secs(1), Duration::ZERO),
            Some(Setback::HoldsBadMessage | Setback::Blocked { .. } | Setback::NotOwned) => {
                self.target_failures.count = 0;
            }
        }
        self.lanes.settle(lane, push.batch, push.done, setback, Instant::now());
    }

    /// Takes up new settings, and says whether this dispatcher can go on with them.
    fn take_settings(&mut self) -> bool {
        let settings = self.pool.settings.borrow_and_update().clone();
        let (Some(queue), Some(target)) = (settings.queue.clone(), settings.target.clone()) else { return false };
        let is_same_queue = Arc::ptr_eq(&queue, &self.route.queue);
        if settings.stop.is_some() || !is_same_queue || settings.delivery.ordering != self.route.delivery.ordering {
            return false;
        }
        let is_new_target = !Arc::ptr_eq(&target, &self.route.target);
        if is_new_target {
            self.first_contact = None;
            self.workers.trim(0);
        }
        if is_new_target || settings.delivery != self.route.delivery {
            self.route = Arc::new(Route {
                shared: self.route.shared.clone(),
                queue,
                target,
                delivery: settings.delivery.clone(),
                dead_letters_in_a_row: self.route.dead_letters_in_a_row.clone(),
            });
            self.target_failures = Failures::default();
            self.lanes.retry_now();
        }
        self.pacer.set_rate(settings.rate, settings.burst);
        self.workers.trim(settings.workers);
        self.settings = settings;
        true
    }

    fn report(&mut self, wait: &Wait) {
        if self.receive_error.take_if(|(at, _)| at.elapsed() > RECEIVE_ERROR_LIFE).is_some() {
            self.receive_failures = Failures::default();
        }
        let health = Health {
            target: match (&self.first_contact, self.lanes.problem()) {
                (Some(Ok(())), Some(problem)) => Some(Err(problem.clone())),
                (first_contact, _) => first_contact.clone(),
            },
            receive_problem: self
                .receive_error
                .clone()
                .filter(|_| self.receive_failures.count > 1)
                .map(|error| error.1),
            dead_letter_problem: self.lanes.dead_letter_problem().cloned(),
            blocked: self.lanes.blocked(),
        };
        let busy_workers = self.workers.busy();
        let held_by = match wait {
            _ if self.target_failures.count > 0 => LimitedBy::TargetErrors,
            Wait::Target(_) => LimitedBy::TargetErrors,
            Wait::Credit { for_blocked: false, .. } => LimitedBy::Controller,
            _ if matches!(health.target, Some(Err(_))) => LimitedBy::TargetErrors,
            _ if !health.blocked.is_empty() => LimitedBy::BadMessage,
            _ if busy_workers > 0 => LimitedBy::Workers,
            _ => LimitedBy::QueueEmpty,
        };
        self.pool.activity.enter(State { held_by, busy_workers, workers: self.settings.workers });
        self.pool.health.send_if_modified(|reported| std::mem::replace(reported, health) != *reported);
    }
}

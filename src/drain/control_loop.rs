//! Feeds readings and edits to the regulator, and hands its rate to the pool and the status.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{sync::watch, task::JoinError, time::Instant};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{
    Config, Orders, Shared,
    activity::{Activity, Totals},
    conditions::{Check, Findings},
    connectors::{Connectors, Fresh},
    pool::{Health, Pool, Settings},
    recorder::Recorder,
    report::Reporter,
    scale::Scaling,
};
use crate::{
    api::{self, LimitedBy, Spec},
    connect::Problem,
    regulator::{Decision, Regulator, Sample},
};

/// How long pushes in flight may take when the drain's handle is dropped.
const DROP_GRACE: Duration = Duration::from_secs(5);

/// Runs until it is told to stop or the lease is lost. A panic of the pool becomes its own.
pub async fn run(shared: Arc<Shared>, mut orders: watch::Receiver<Orders>) {
    let (settings, pool_settings) = watch::channel(Settings::default());
    let (pool_health, mut health) = watch::channel(Health::default());
    let activity = Activity::new();
    let pool =
        Pool { shared: shared.clone(), settings: pool_settings, health: pool_health, activity: activity.clone() };
    let mut pool = AbortOnDropHandle::new(tokio::spawn(pool.run().in_current_span()));

    let config = orders.borrow_and_update().config.clone();
    let mut control = ControlLoop::new(shared.clone(), config, settings, activity);
    let grace = loop {
        if let Some(grace) = orders.borrow().stop {
            break grace;
        }
        control.act();
        tokio::select! {
            biased;
            () = shared.host.lease.lost() => break Duration::ZERO,
            ended = &mut pool => return resume_panic(ended),
            changed = orders.changed() => match changed {
                Ok(()) => control = control.edited(orders.borrow_and_update().config.clone()),
                Err(_) => break DROP_GRACE,
            },
            Ok(()) = health.changed() => control.health = health.borrow_and_update().clone(),
            fresh = control.connectors.next() => control.take_in(fresh).await,
        }
    };
    control.settings.send_modify(|settings| settings.stop = Some(grace));
    resume_panic(pool.await);
}

fn resume_panic(ended: Result<(), JoinError>) {
    if let Some(panic) = ended.err().and_then(|error| error.try_into_panic().ok()) {
        std::panic::resume_unwind(panic);
    }
}

struct ControlLoop {
    shared: Arc<Shared>,
    config: Config,
    /// The spec with the annotations applied.
    spec: Spec,
    connectors: Connectors,
    regulator: Regulator,
    decision: Decision,
    settings: watch::Sender<Settings>,
    health: Health,
    activity: Activity,
    activity_at_last_sample: Option<Totals>,
    scaling: Scaling,
    reporter: Reporter,
    recorder: Option<Recorder>,
    /// The zero of `Sample::at`, on both clocks.
    epoch: (Instant, Timestamp),
}

impl ControlLoop {
    fn new(shared: Arc<Shared>, config: Config, settings: watch::Sender<Settings>, activity: Activity) -> Self {
        let spec = config.overrides.apply(config.spec.clone());
        let mut regulator = Regulator::new(&spec);
        regulator.resume(&shared.status.borrow());
        let control = Self {
            connectors: Connectors::open(None, &spec, &config.context, &activity),
            decision: regulator.decision(),
            regulator,
            settings,
            health: Health::default(),
            activity,
            activity_at_last_sample: None,
            scaling: Scaling::default(),
            reporter: Reporter::new(shared.clone()),
            recorder: shared.host.recorder.clone().map(|samples| Recorder::new(samples, &spec)),
            epoch: (Instant::now(), Timestamp::now()),
            shared,
            config,
            spec,
        };
        control.equip_pool();
        control
    }

    fn edited(mut self, config: Config) -> Self {
        let spec = config.overrides.apply(config.spec.clone());
        let old_queue = self.connectors.queue.value.clone().ok();
        self.connectors = Connectors::open(Some(self.connectors), &spec, &config.context, &self.activity);
        let queues = old_queue.zip(self.connectors.queue.value.clone().ok());
        if queues.is_none_or(|(old, new)| !Arc::ptr_eq(&old, &new)) {
            self.reporter.forget_queue();
        }
        if spec != self.spec {
            self.decision = self.regulator.edit(&spec);
        }
        if spec.target != self.spec.target {
            // What was known of the old target must not be reported for the new generation.
            (self.scaling, self.health.target) = Default::default();
        }
        (self.config, self.spec) = (config, spec);
        self.equip_pool();
        self
    }

    fn equip_pool(&self) {
        let queue = self.connectors.queue.value.clone();
        self.settings.send_replace(Settings {
            rate: self.decision.rate,
            burst: self.spec.rate().burst,
            workers: self.spec.workers(),
            delivery: self.spec.delivery.clone(),
            queue: queue.clone().ok().filter(|_| !self.spec.suspend),
            target: self.connectors.target.value.clone().ok(),
            stop: None,
        });
        self.shared.queue.send_replace(Some(queue));
    }

    async fn take_in(&mut self, fresh: Fresh) {
        match fresh {
            Fresh::Guard(index) => {
                let (name, guard) = &self.connectors.guards[index];
                self.decision = self.regulator.guard(name, guard.value.reading().map(|reading| reading.value));
            }
            Fresh::Backlog => self.reporter.note_backlog(self.connectors.backlog.value.value()),
            Fresh::Metric => self.end_period().await,
        }
    }

    async fn end_period(&mut self) {
        let sample = self.sample();
        if let api::Target::Scale(target) = &self.spec.target {
            let partitions = self.connectors.backlog.value.value().and_then(|backlog| backlog.partitions);
            let decide = |live| {
                let desired;
                (desired, self.decision) = self.regulator.desired_replicas(&sample, live, partitions);
                desired
            };
            self.scaling.step(&self.shared, &self.config.context.resource.namespace, target, decide).await;
        } else {
            self.decision = self.regulator.sample(&sample);
        }
        self.reporter.note_period(self.connectors.metric.value.reading());
        if let Some(recorder) = &mut self.recorder {
            recorder.record(sample, &self.spec);
        }
    }

    fn sample(&mut self) -> Sample {
        let reading = self.connectors.metric.value.reading();
        let lag = self.connectors.backlog.value.value().and_then(|backlog| backlog.depth);
        let totals = self.activity.totals();
        let held_by = self.activity_at_last_sample.replace(totals).map(|before| match totals.held_by(&before) {
            LimitedBy::Workers if lag == Some(0) => LimitedBy::QueueEmpty,
            held_by => held_by,
        });
        let guards = self.connectors.guards.iter().filter(|(_, guard)| guard.value.latest.is_some());
        Sample {
            at: self.epoch.0.elapsed().as_secs_f64(),
            measured: reading.map(|reading| reading.value),
            sampled_at: reading
                .and_then(|reading| Some(reading.sampled_at?.duration_since(self.epoch.1).as_secs_f64())),
            delivered: Some(self.shared.meters.processed.get()),
            lag,
            guards: guards.map(|(name, guard)| (name.clone(), guard.value.reading().map(|it| it.value))).collect(),
            held_by,
            spec: None,
        }
    }

    /// Hands the latest decision to the pool and to the status.
    fn act(&mut self) {
        // Sent even when unchanged: it is also the pool's cue to tidy up while it has nothing to do.
        self.settings.send_modify(|settings| settings.rate = self.decision.rate);
        let is_scaling = matches!(self.spec.target, api::Target::Scale(_));
        let backlog = &self.connectors.backlog.value;
        let out_of_reach = backlog.value().and_then(|backlog| backlog.out_of_reach.as_ref());
        let queue_problems =
            [self.health.dead_letter_problem.as_ref(), self.health.receive_problem.as_ref(), out_of_reach];
        let findings = Findings {
            queue: all([
                backlog.check(),
                Some(queue_problems.into_iter().flatten().next().cloned().map_or(Ok(()), Err)),
            ]),
            target: match &self.connectors.target.value {
                _ if is_scaling => self.scaling.check.clone(),
                Ok(_) => self.health.target.clone(),
                Err(problem) => Some(Err(problem.clone())),
            },
            metric: all(self.source_checks()),
            retention_warning: backlog.value().and_then(|backlog| backlog.retention_warning.clone()),
            ignored_settings: self.spec.controller.ignored_settings().map(|why| Problem::new("SettingsIgnored", why)),
            is_suspended: self.spec.suspend,
            tripped_guards: self.regulator.tripped_guards().map(str::to_owned).collect(),
        };
        self.reporter.publish(&self.config, &self.decision, &self.health.blocked, self.scaling.desired, &findings);
    }

    fn source_checks(&self) -> impl Iterator<Item = Check> {
        let guards = self.connectors.guards.iter().map(|(name, guard)| {
            guard.value.check().map(|check| check.map_err(|problem| problem.during(&format!("guard {name}"))))
        });
        std::iter::once(self.connectors.metric.value.check()).chain(guards)
    }
}

/// The first problem; otherwise untried if any is.
fn all(checks: impl IntoIterator<Item = Check>) -> Check {
    checks.into_iter().try_fold(Some(()), |tried, check| check.transpose().map(|one| tried.and(one))).transpose()
}

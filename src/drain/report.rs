//! Writes a drain's status, and announces what changed in it.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tokio::time::Instant;

use super::{Config, Shared, conditions::Findings, progress::Progress};
use crate::{
    api::{self, Blocked, Condition, Status, Truth},
    connect::Problem,
    queue::Backlog,
    regulator::Decision,
    source::Reading,
};

/// Keeps the status far below the size that the API server accepts.
const MOST_BLOCKED_SHOWN: usize = 64;

pub struct Reporter {
    shared: Arc<Shared>,
    lag: Option<u64>,
    progress: Progress,
    expired: u64,
    truncation: Option<Problem>,
    /// When the last period ended, and the messages confirmed until then.
    period_end: Option<(Instant, u64)>,
    throughput: Option<f64>,
    sampled_at: Option<Timestamp>,
    has_new_period: bool,
}

impl Reporter {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            lag: None,
            progress: Progress::default(),
            expired: 0,
            truncation: None,
            period_end: None,
            throughput: None,
            sampled_at: None,
            has_new_period: false,
        }
    }

    /// Each queue counts its own losses and has its own lag.
    pub fn forget_queue(&mut self) {
        (self.lag, self.progress, self.expired, self.truncation) = Default::default();
    }

    pub fn note_backlog(&mut self, backlog: Option<&Backlog>) {
        self.lag = backlog.and_then(|backlog| backlog.depth);
        let (Some(backlog), Some(lag)) = (backlog, self.lag) else { return };
        self.progress.note(Instant::now(), lag);
        let gap = backlog.expired.saturating_sub(std::mem::replace(&mut self.expired, backlog.expired));
        if gap > 0 {
            self.shared.meters.expired.inc_by(gap);
            let message =
                format!("retention removed {gap} messages before they were drained; going on from the earliest");
            self.shared.notifier.warn("MessagesExpired", &message);
        }
        let announced = std::mem::replace(&mut self.truncation, backlog.truncation.clone());
        if let Some(truncation) = self.truncation.as_ref().filter(|_| self.truncation != announced) {
            self.shared.notifier.warn(truncation.reason, &truncation.message);
        }
    }

    pub fn note_period(&mut self, reading: Option<Reading>) {
        let (now, confirmed) = (Instant::now(), self.shared.meters.processed.get());
        if let Some((then, confirmed_then)) = self.period_end.replace((now, confirmed))
            && now > then
        {
            self.throughput = Some((confirmed - confirmed_then) as f64 / (now - then).as_secs_f64());
        }
        if let Some(reading) = reading {
            self.sampled_at = Some(reading.sampled_at.unwrap_or_else(Timestamp::now));
        }
        self.has_new_period = true;
    }

    /// Figures are always current for whoever looks, but wake watchers only once a period.
    pub fn publish(
        &mut self,
        config: &Config,
        decision: &Decision,
        blocked: &[Blocked],
        desired_replicas: Option<u32>,
        findings: &Findings,
    ) {
        let old = self.shared.status.borrow().clone();
        let drains = !matches!(config.spec.target, api::Target::Scale(_));
        let is_moving = self.lag.is_some() && !findings.is_suspended;
        let mut new = Status {
            observed_generation: Some(config.generation),
            conditions: old.conditions.clone(),
            drain_rate: drains.then_some(decision.rate),
            throughput: self.throughput.filter(|_| drains),
            lag: self.lag,
            eta: self.progress.eta().filter(|_| is_moving).map(api::Duration),
            limited_by: Some(decision.limited_by),
            blocked: blocked.iter().take(MOST_BLOCKED_SHOWN).cloned().collect(),
            tripped_guards: findings.tripped_guards.clone(),
            sampled_at: self.sampled_at.map(Time),
            model: decision.model,
            terms: Some(decision.terms),
            desired_replicas,
            overrides: config.overrides.in_force(&config.spec),
        };
        findings.write(&mut new);
        self.announce(&old, &new);
        let is_news = new.conditions != old.conditions || new.blocked != old.blocked || new.overrides != old.overrides;
        let wake = std::mem::take(&mut self.has_new_period) || is_news;
        self.shared.status.send_if_modified(|status| {
            *status = new;
            wake
        });
    }

    /// One notice for each transition. A part's problem that `Ready` repeats is announced once.
    fn announce(&self, old: &Status, new: &Status) {
        let ready_reason = new.condition(Condition::READY).map(|ready| &ready.reason);
        for condition in &new.conditions {
            let Condition { kind, status, reason, message, .. } = condition;
            if old.condition(kind).is_some_and(|old| (&old.status, &old.reason) == (status, reason)) {
                continue;
            }
            match (kind.as_str(), status) {
                (Condition::READY, Truth::True) if !reason.starts_with("HeldBy") => {
                    self.shared.notifier.inform(reason, message);
                }
                (Condition::READY, Truth::True | Truth::False)
                | (Condition::RETENTION_AT_RISK | Condition::SETTINGS_IGNORED, _) => {
                    self.shared.notifier.warn(reason, message);
                }
                (_, Truth::False) if ready_reason != Some(reason) => self.shared.notifier.warn(reason, message),
                _ => {}
            }
        }
    }
}

//! Turns what is known of a resource's parts into its conditions, as kstatus reads them.

use jiff::Timestamp;

use crate::{
    api::{Condition, MAX_RATE_ANNOTATION, Status, Truth},
    connect::Problem,
};

/// Whether a part works; `None` until it has been tried.
pub type Check = Option<Result<(), Problem>>;

pub struct Findings {
    pub queue: Check,
    pub target: Check,
    /// The metric and every guard.
    pub metric: Check,
    pub retention_warning: Option<Problem>,
    pub ignored_settings: Option<Problem>,
    pub is_suspended: bool,
    pub tripped_guards: Vec<String>,
}

impl Findings {
    /// Sets every condition. `status` already holds its generation, overrides and blocked messages.
    pub fn write(&self, status: &mut Status) {
        let now = Timestamp::now();
        let parts = [
            (Condition::QUEUE_READY, &self.queue, "the queue can be read"),
            (Condition::TARGET_READY, &self.target, "the target can be reached"),
            (Condition::METRIC_READY, &self.metric, "every source can be read"),
        ];
        let problems = || parts.iter().filter_map(|(_, check, _)| check.as_ref()?.as_ref().err());
        let stalled = problems().find(|problem| problem.stalled);
        let is_starting = parts.iter().any(|(_, check, _)| check.is_none());

        let (holds, reason, message) = match (stalled, &status.overrides.invalid, problems().next()) {
            (Some(problem), ..) => not_ready(problem),
            (_, Some(invalid), _) => (Truth::False, "InvalidAnnotation", format!("{invalid}; suspended until then")),
            _ if self.is_suspended => (Truth::True, "Suspended", "suspended; the position is kept".into()),
            (.., Some(problem)) => not_ready(problem),
            _ => self.readiness_without_problems(status, is_starting),
        };
        status.set_condition(Condition::READY, holds, reason, &message, now);
        let reconciling = (holds == Truth::Unknown).then(|| Problem::new(reason, &message));
        flag(status, Condition::RECONCILING, reconciling.as_ref(), now);
        flag(status, Condition::STALLED, stalled, now);
        flag(status, Condition::RETENTION_AT_RISK, self.retention_warning.as_ref(), now);
        flag(status, Condition::SETTINGS_IGNORED, self.ignored_settings.as_ref(), now);
        for (kind, check, works) in parts {
            match check {
                Some(Ok(())) => status.set_condition(kind, Truth::True, "Working", works, now),
                Some(Err(problem)) => status.set_condition(kind, Truth::False, problem.reason, &problem.message, now),
                None => status.set_condition(kind, Truth::Unknown, "NotTried", "not tried yet", now),
            }
        }
    }

    fn readiness_without_problems(&self, status: &Status, is_starting: bool) -> (Truth, &'static str, String) {
        if let Some(blocked) = status.blocked.first() {
            let position = format!("{{partition: {}, offset: {}}}", blocked.partition, blocked.offset);
            let advice = format!("mend the target, set delivery.deadLetter, or add {position} to delivery.skip");
            (Truth::False, "BadMessage", format!("a message blocks its partition: {}; {advice}", blocked.reason))
        } else if is_starting {
            (Truth::Unknown, "Starting", "connecting".into())
        } else if status.overrides.max_rate == Some(0.0) {
            (Truth::True, "HeldByAnnotation", format!("stopped, as {MAX_RATE_ANNOTATION} is 0; raise or remove it"))
        } else if !self.tripped_guards.is_empty() {
            (Truth::True, "HeldByGuard", format!("held by guard {}", self.tripped_guards.join(", ")))
        } else if let Some(ignored) = &self.ignored_settings {
            (Truth::True, "Draining", format!("working, but {ignored}"))
        } else {
            (Truth::True, "Draining", "working as asked".into())
        }
    }
}

fn not_ready(problem: &Problem) -> (Truth, &'static str, String) {
    (Truth::False, problem.reason, problem.message.clone())
}

/// Sets a condition that is present only while it is true.
fn flag(status: &mut Status, kind: &str, cause: Option<&Problem>, now: Timestamp) {
    match cause {
        Some(cause) => status.set_condition(kind, Truth::True, cause.reason, &cause.message, now),
        None => status.remove_condition(kind),
    }
}

pub fn mark_not_ready(status: &mut Status, problem: &Problem) {
    status.set_condition(Condition::READY, Truth::False, problem.reason, &problem.message, Timestamp::now());
    status.remove_condition(Condition::RECONCILING);
}

/// Makes `status` that of a resource which cannot run at all.
pub fn mark_stalled(status: &mut Status, generation: i64, problem: &Problem) {
    let mut conditions = std::mem::take(&mut status.conditions);
    conditions.retain(|condition| [Condition::READY, Condition::STALLED].contains(&condition.kind.as_str()));
    *status = Status { observed_generation: Some(generation), conditions, ..Status::default() };
    mark_not_ready(status, problem);
    flag(status, Condition::STALLED, Some(problem), Timestamp::now());
}

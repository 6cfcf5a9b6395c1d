use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Duration, Overrides, is_default};

/// What the drain is doing, and why it is not faster.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The generation of the spec that is in force; -1 until the operator has seen the resource.
    pub observed_generation: Option<i64>,
    /// Ready means working as asked. Stalled means that only a change of the spec can help.
    /// QueueReady, TargetReady and MetricReady say what is wrong. RetentionAtRisk warns of loss, and
    /// SettingsIgnored of a controller.type that may have been forgotten.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The messages a second that are allowed.
    pub drain_rate: Option<f64>,
    /// The messages a second that the target confirmed in the last control period.
    pub throughput: Option<f64>,
    /// The messages that wait in the queue.
    pub lag: Option<u64>,
    /// The time until the lag reaches 0, if it is falling.
    pub eta: Option<Duration>,
    /// Why the drain is not faster.
    pub limited_by: Option<LimitedBy>,
    /// The messages that hold up their partitions, up to 64. delivery.skip gets past them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blocked: Vec<Blocked>,
    /// The guards that are too high, or cannot be read. They stay tripped through a restart.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tripped_guards: Vec<String>,
    /// When the metric was last read.
    pub sampled_at: Option<Time>,
    /// What auto has learnt.
    pub model: Option<LearntModel>,
    /// The controller's last step.
    pub terms: Option<Terms>,
    /// With target.scale, the replica count that band wants.
    pub desired_replicas: Option<u32>,
    /// The emergency annotations that are in force.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overrides: Overrides,
}

impl Status {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }

    /// Sets a condition for the observed generation. Its transition time moves only if `holds` changed.
    pub fn set_condition(&mut self, kind: &str, holds: Truth, reason: &str, message: &str, now: Timestamp) {
        let unchanged = self.condition(kind).filter(|old| old.status == holds);
        let condition = Condition {
            kind: kind.into(),
            status: holds,
            reason: reason.into(),
            message: message.into(),
            last_transition_time: unchanged.map_or(Time(now), |old| old.last_transition_time.clone()),
            observed_generation: self.observed_generation,
        };
        match self.conditions.iter_mut().find(|old| old.kind == kind) {
            Some(old) => *old = condition,
            None => self.conditions.push(condition),
        }
    }

    pub fn remove_condition(&mut self, kind: &str) {
        self.conditions.retain(|condition| condition.kind != kind);
    }
}

/// One aspect of the resource's health.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The aspect.
    #[serde(rename = "type")]
    pub kind: String,
    /// Whether it holds.
    pub status: Truth,
    /// The cause, as one word.
    pub reason: String,
    /// The cause, and what to do.
    pub message: String,
    /// When the status last changed.
    pub last_transition_time: Time,
    /// The generation of the spec that this describes.
    pub observed_generation: Option<i64>,
}

impl Condition {
    pub const READY: &str = "Ready";
    pub const RECONCILING: &str = "Reconciling";
    pub const STALLED: &str = "Stalled";
    pub const QUEUE_READY: &str = "QueueReady";
    pub const TARGET_READY: &str = "TargetReady";
    pub const METRIC_READY: &str = "MetricReady";
    pub const RETENTION_AT_RISK: &str = "RetentionAtRisk";
    pub const SETTINGS_IGNORED: &str = "SettingsIgnored";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Truth {
    True,
    False,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum LimitedBy {
    Controller,
    MaxRate,
    QueueEmpty,
    Workers,
    Guard,
    MetricLost,
    TargetErrors,
    BadMessage,
    Suspended,
}

/// A message that its partition waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Blocked {
    /// The message's partition.
    pub partition: i32,
    /// The message's offset.
    pub offset: i64,
    /// What is wrong with it.
    pub reason: String,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LearntModel {
    /// How far the metric rises for each message a second.
    pub gain: Option<f64>,
    /// What the metric would read with the drain stopped.
    pub background: Option<f64>,
    /// How late the metric is.
    pub delay: Option<Duration>,
    /// The standard deviation of a reading.
    pub noise: Option<f64>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Terms {
    /// The setpoint, after its filter.
    pub setpoint: Option<f64>,
    /// The reading, after its filter. Absent while the metric is lost.
    pub measured: Option<f64>,
    /// The setpoint minus the feedback.
    pub error: Option<f64>,
    /// The proportional term.
    pub p: Option<f64>,
    /// The integral term.
    pub i: Option<f64>,
    /// The derivative term.
    pub d: Option<f64>,
    /// The feedforward term.
    pub feedforward: Option<f64>,
    /// The reading, corrected for dead time where the controller has a model.
    pub feedback: Option<f64>,
    /// What the controller's model expects.
    pub prediction: Option<f64>,
    /// The controller's output, within its bounds.
    pub output: Option<f64>,
}

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    Duration, is_default,
    rules::{at_least, between, not_negative, positive, rule},
};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(transform = rule(
    "!has(self.type) || !(self.type in ['pid', 'pidff', 'smith']) || has(self.gains)",
    "pid, pidff and smith need gains: {kp, ki}; type auto needs none",
))]
#[schemars(transform = rule("!has(self.type) || self.type != 'pidff' || has(self.ffGain)", "pidff needs ffGain"))]
#[schemars(transform = rule(
    "!has(self.type) || self.type != 'smith' || has(self.model)",
    "smith needs model: {gain, timeConstant, deadTime}",
))]
#[schemars(transform = rule(
    "!has(self.type) || self.type != 'band' || has(self.band)",
    "type band needs band: {act, relax, whenHigh, stepSize}",
))]
pub struct Controller {
    /// auto learns the target as it drains. pid, pidff (with feedforward) and smith (for a late
    /// metric) use fixed gains. step holds rate.max. band steps between thresholds. Default auto.
    #[serde(rename = "type", default, skip_serializing_if = "is_default")]
    pub kind: ControllerKind,
    /// The gains of pid, pidff and smith.
    pub gains: Option<Gains>,
    /// The bound of the integral term, in messages a second. Default: rate.max.
    #[schemars(transform = not_negative())]
    pub i_clamp: Option<f64>,
    /// For pidff: how far the metric rises for each message a second. 0 turns feedforward off.
    #[schemars(transform = not_negative())]
    pub ff_gain: Option<f64>,
    /// For smith: how the metric answers a change of the rate.
    pub model: Option<Model>,
    /// For pid, pidff and smith: turns a change of the setpoint into a gradual one, starting from 0.
    /// Default: none.
    pub setpoint_filter: Option<Filter>,
    /// On an edit, bumpless carries on from the current rate and reset clears the integral.
    /// Default bumpless.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_retune: OnRetune,
    /// The thresholds of band.
    pub band: Option<Band>,
}

impl Controller {
    /// Names the settings that `auto` has no use for, which suggest that `type` was forgotten. They
    /// are no error, so that `type` alone can switch between controllers.
    pub fn ignored_settings(&self) -> Option<String> {
        let settings = [
            ("gains", self.gains.is_some()),
            ("iClamp", self.i_clamp.is_some()),
            ("ffGain", self.ff_gain.is_some()),
            ("model", self.model.is_some()),
            ("setpointFilter", self.setpoint_filter.is_some()),
            ("onRetune", self.on_retune == OnRetune::Reset),
            ("band", self.band.is_some()),
        ];
        let names: Vec<_> = settings.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect();
        (self.kind == ControllerKind::Auto && !names.is_empty()).then(|| {
            format!("the controller is auto, which ignores {}; set controller.type to run another", names.join(", "))
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ControllerKind {
    #[default]
    Auto,
    Pid,
    Pidff,
    Smith,
    Step,
    Band,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum OnRetune {
    #[default]
    Bumpless,
    Reset,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gains {
    /// Messages a second for each unit of error.
    #[schemars(transform = not_negative())]
    pub kp: f64,
    /// Messages a second for each unit of error that lasts a second.
    #[schemars(transform = not_negative())]
    pub ki: f64,
    /// Messages a second for each unit a second by which the error grows. Default 0.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(transform = not_negative())]
    pub kd: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Model {
    /// How far the metric rises for each message a second.
    #[schemars(transform = positive())]
    pub gain: f64,
    /// The time in which the metric covers 63% of a change, once it has begun to move.
    #[schemars(transform = at_least("1ms"))]
    pub time_constant: Duration,
    /// The time before the metric begins to move.
    pub dead_time: Duration,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// The kind of filter.
    #[serde(rename = "type")]
    pub kind: FilterKind,
    /// The window of movingAverage, or the time constant of exponential, in samples. Default 1.
    #[schemars(transform = between(1, 10_000))]
    pub size: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FilterKind {
    #[default]
    None,
    MovingAverage,
    Exponential,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(transform = rule("self.relax < self.act", "relax must be below act"))]
pub struct Band {
    /// At each sample above this, the output moves one step in the whenHigh direction.
    pub act: f64,
    /// Once the signal has stayed below this for relaxAfter, the output moves one step back.
    pub relax: f64,
    /// increase suits a signal of the backlog, and decrease a signal of the target's load.
    pub when_high: WhenHigh,
    /// The size of a move, in messages a second or in replicas. Default 1.
    #[schemars(transform = positive())]
    pub step_size: Option<f64>,
    /// How long a move stands before it may be undone. Default 0s.
    pub min_active: Option<Duration>,
    /// How long the signal must stay below relax. Default 0s.
    pub relax_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WhenHigh {
    Increase,
    Decrease,
}

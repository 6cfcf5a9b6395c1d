//! The emergency annotations, which only ever slow a drain down.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Spec, Target, is_default};

pub const SUSPEND_ANNOTATION: &str = "gaardrail.io/suspend";
pub const MAX_RATE_ANNOTATION: &str = "gaardrail.io/max-rate";

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overrides {
    /// An annotation has suspended the drain.
    #[serde(default, skip_serializing_if = "is_default")]
    pub suspend: bool,
    /// The ceiling that gaardrail.io/max-rate has set.
    pub max_rate: Option<f64>,
    /// Why an annotation could not be followed. The drain is suspended until it is corrected.
    pub invalid: Option<String>,
}

impl Overrides {
    /// Whoever sets one of these wants less load at once, so a value that cannot be read suspends.
    pub fn from_annotations(annotations: &BTreeMap<String, String>) -> Self {
        let mut overrides = Self::default();
        if let Some(text) = annotations.get(SUSPEND_ANNOTATION) {
            match text.trim().to_lowercase().parse() {
                Ok(suspend) => overrides.suspend = suspend,
                Err(_) => overrides.invalid = Some(format!(r#"{SUSPEND_ANNOTATION} must be "true" or "false""#)),
            }
        }
        if let Some(text) = annotations.get(MAX_RATE_ANNOTATION) {
            match text.trim().parse::<f64>() {
                Ok(rate) if rate.is_finite() && rate >= 0.0 => overrides.max_rate = Some(rate),
                _ => overrides.invalid = Some(format!("{MAX_RATE_ANNOTATION} must be a number of messages a second")),
            }
        }
        overrides.suspend |= overrides.invalid.is_some();
        overrides
    }

    /// What they come to for `spec`. A ceiling with no rate to lower suspends, as one that cannot be read does.
    #[must_use]
    pub fn in_force(&self, spec: &Spec) -> Self {
        if self.max_rate.is_none() || !matches!(spec.target, Target::Scale(_)) {
            return self.clone();
        }
        let invalid = format!("{MAX_RATE_ANNOTATION} must be removed, as target.scale has no rate");
        Self { suspend: true, max_rate: None, invalid: Some(invalid) }
    }

    /// The spec that is in force. Its `rate.max` may be 0, which no valid spec's is.
    pub fn apply(&self, mut spec: Spec) -> Spec {
        spec.suspend |= self.in_force(&spec).suspend;
        if let (Some(rate), Some(ceiling)) = (&mut spec.rate, self.max_rate) {
            rate.max = rate.max.min(ceiling);
            rate.min = rate.min.map(|min| min.min(ceiling));
            rate.initial = rate.initial.map(|initial| initial.min(ceiling));
        }
        spec
    }
}

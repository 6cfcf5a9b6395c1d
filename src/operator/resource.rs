//! What the API server holds about one Gaardrail.

use std::time::Duration;

use kube::{ResourceExt, api::ObjectMeta};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    api::{Gaardrail, Metrics, Overrides, Spec, Status},
    connect::{Problem, ResourceId},
};

/// A Gaardrail that always parses, because one object that does not would fail the whole list.
#[derive(Clone, Debug, Deserialize, kube::Resource)]
#[resource(inherit = Gaardrail)]
pub struct Object {
    pub metadata: ObjectMeta,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
}

impl Object {
    pub fn id(&self) -> ResourceId {
        ResourceId { namespace: self.namespace().unwrap_or_default(), name: self.name_any() }
    }

    fn desired(&self) -> Desired {
        Desired {
            generation: self.metadata.generation.unwrap_or_default(),
            spec: Spec::from_json(&self.spec).map_err(|invalid| invalid.to_string()),
            overrides: Overrides::from_annotations(self.annotations()),
        }
    }

    fn stored(&self) -> Stored {
        Stored {
            version: self.metadata.resource_version.as_ref().and_then(|version| version.parse().ok()),
            status: Status::deserialize(&self.status).unwrap_or_default(),
        }
    }
}

/// What the resource's author asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    pub generation: i64,
    spec: Result<Spec, String>,
    pub overrides: Overrides,
}

impl Desired {
    /// The API server's word is not enough: it may have stored the spec under another version of the CRD.
    pub fn valid_spec(&self) -> Result<Spec, Problem> {
        let invalid = |cause: String| Problem::stalled("InvalidSpec", cause);
        let spec = self.spec.clone().map_err(invalid)?;
        spec.validate().map_err(|broken| invalid(broken.to_string()))?;
        Ok(spec)
    }

    pub fn control_period(&self) -> Duration {
        self.spec.as_ref().map_or_else(|_| Metrics::default().interval(), |spec| spec.metrics.interval())
    }
}

/// The status that the API server holds, whoever wrote it.
#[derive(Debug)]
pub struct Stored {
    version: Option<u64>,
    pub status: Status,
}

/// One incarnation of a Gaardrail. One that is deleted and made again is another.
#[derive(Debug)]
pub struct Resource {
    pub id: ResourceId,
    pub uid: String,
    pub desired: watch::Sender<Desired>,
    pub stored: watch::Sender<Stored>,
    pub deleted: CancellationToken,
}

impl Resource {
    pub fn new(object: &Object) -> Self {
        Self {
            id: object.id(),
            uid: object.uid().unwrap_or_default(),
            desired: watch::Sender::new(object.desired()),
            stored: watch::Sender::new(object.stored()),
            deleted: CancellationToken::new(),
        }
    }

    /// Takes in a change. A change of the status alone does not disturb the drain.
    pub fn update(&self, object: &Object) {
        let desired = object.desired();
        if *self.desired.borrow() != desired {
            self.desired.send_replace(desired);
        }
        self.note_status(object);
    }

    /// The watch can lag behind the answers to our own writes, so an older version is ignored.
    pub fn note_status(&self, object: &Object) {
        let stored = object.stored();
        if stored.version.is_none() || stored.version > self.stored.borrow().version {
            self.stored.send_replace(stored);
        }
    }

    /// Takes in the result of a list, whose version is lower than before if etcd has been restored.
    pub fn relisted(&self, object: &Object) {
        self.stored.send_replace(object.stored());
        self.update(object);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(version: u64, patch: &Value) -> Object {
        let mut object = json!({
            "metadata": {"name": "a", "namespace": "b", "generation": 1, "resourceVersion": version.to_string()},
            "spec": {
                "controller": {"type": "step"}, "rate": {"max": 1},
                "queue": {"constant": {"body": "x"}}, "target": {"http": {"url": "http://sink"}},
            },
        });
        json_patch::merge(&mut object, patch);
        serde_json::from_value(object).unwrap()
    }

    #[test]
    fn a_spec_that_cannot_run_is_a_problem_that_names_its_field() {
        assert!(object(1, &json!({"status": {"lag": "much"}})).desired().valid_spec().is_ok());
        for (spec, expected) in [
            (json!(null), "spec: invalid type"),
            (json!({"workers": "many"}), "spec.workers: invalid type"),
            (json!({"fromTheFuture": 1}), "spec.fromTheFuture: unknown field"),
            (json!({"rate": {"max": 0}}), "spec.rate.max: must be above 0"),
        ] {
            let problem = object(1, &json!({"spec": spec})).desired().valid_spec().unwrap_err();
            assert!(problem.stalled && problem.message.starts_with(expected), "{problem}");
        }
    }

    #[test]
    fn only_the_spec_and_our_annotations_wake_the_drain() {
        let resource = Resource::new(&object(1, &json!({})));
        let desired = resource.desired.subscribe();
        resource.update(&object(2, &json!({"status": {"lag": 1}, "metadata": {"annotations": {"team": "x"}}})));
        assert!(!desired.has_changed().unwrap());
        resource.update(&object(3, &json!({"metadata": {"annotations": {"gaardrail.io/suspend": "true"}}})));
        assert!(desired.has_changed().unwrap() && desired.borrow().overrides.suspend);
    }

    #[test]
    fn a_late_echo_of_an_older_status_is_ignored_unless_it_comes_from_a_list() {
        let resource = Resource::new(&object(10, &json!({"status": {"lag": 10}})));
        let older = object(9, &json!({"status": {"lag": 9}}));
        resource.update(&older);
        assert_eq!(resource.stored.borrow().status.lag, Some(10));
        resource.relisted(&older);
        assert_eq!(resource.stored.borrow().status.lag, Some(9));
    }
}

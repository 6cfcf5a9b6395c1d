//! Moves a workload's replica count through its scale subresource.

use std::collections::HashMap;

use async_trait::async_trait;
use k8s_openapi::api::autoscaling::{v1::Scale, v2::HorizontalPodAutoscaler};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams},
    core::GroupVersion,
    discovery::{Scope, pinned_kind},
};
use serde_json::json;

use super::api_server::{ApiError, call};
use crate::{
    api::ScaleTarget,
    connect::{Lock, Problem},
    drain::Scaler,
};

pub struct WorkloadScaler {
    client: Client,
    kinds: Lock<HashMap<GroupVersionKind, ApiResource>>,
}

#[async_trait]
impl Scaler for WorkloadScaler {
    /// A dry run moves nothing, so it may shadow an autoscaler.
    async fn replicas(&self, namespace: &str, target: &ScaleTarget) -> Result<u32, Problem> {
        let workloads = self.workloads(namespace, target).await?;
        if !target.dry_run {
            self.refuse_if_autoscaled(namespace, target).await?;
        }
        let scale: Scale = call(workloads.get_scale(&target.name)).await.map_err(|error| problem(target, &error))?;
        Ok(scale.spec.and_then(|spec| spec.replicas).unwrap_or(0).unsigned_abs())
    }

    async fn scale(&self, namespace: &str, target: &ScaleTarget, replicas: u32) -> Result<(), Problem> {
        let workloads = self.workloads(namespace, target).await?;
        let parameters = PatchParams { field_manager: Some("gaardrail".into()), ..PatchParams::default() };
        let patch = Patch::Merge(json!({"spec": {"replicas": replicas}}));
        call(workloads.patch_scale(&target.name, &parameters, &patch))
            .await
            .map_err(|error| problem(target, &error))?;
        Ok(())
    }
}

impl WorkloadScaler {
    pub fn new(client: Client) -> Self {
        Self { client, kinds: Lock::default() }
    }

    async fn workloads(&self, namespace: &str, target: &ScaleTarget) -> Result<Api<DynamicObject>, Problem> {
        let (group, version) = split(target.api_version());
        let kind = GroupVersion::gv(group, version).with_kind(target.kind());
        let known = self.kinds.lock().get(&kind).cloned();
        let resource = match known {
            Some(resource) => resource,
            None => self.discover(&kind, target).await?,
        };
        Ok(Api::namespaced_with(self.client.clone(), namespace, &resource))
    }

    async fn discover(&self, kind: &GroupVersionKind, target: &ScaleTarget) -> Result<ApiResource, Problem> {
        let name = format!("{} {}", target.api_version(), target.kind());
        let (resource, abilities) = call(pinned_kind(&self.client, kind)).await.map_err(|error| {
            if error.is_not_found() || matches!(error, ApiError::Failed(kube::Error::Discovery(_))) {
                Problem::new(
                    "WorkloadKindUnknown",
                    format!("the cluster has no kind {name}; correct it, or install it"),
                )
            } else {
                problem(target, &error)
            }
        })?;
        let scalable = abilities.subresources.iter().any(|(subresource, _)| subresource.plural == "scale");
        if !scalable || abilities.scope != Scope::Namespaced {
            let message = format!("{name} is not a namespaced kind with a scale subresource; name another kind");
            return Err(Problem::stalled("WorkloadNotScalable", message));
        }
        self.kinds.lock().insert(kind.clone(), resource.clone());
        Ok(resource)
    }

    async fn refuse_if_autoscaled(&self, namespace: &str, target: &ScaleTarget) -> Result<(), Problem> {
        let api = Api::<HorizontalPodAutoscaler>::namespaced(self.client.clone(), namespace);
        let autoscalers = call(api.list(&ListParams::default())).await.map_err(|error| problem(target, &error))?;
        let Some(rival) = autoscalers.iter().find(|autoscaler| owns(autoscaler, target)) else { return Ok(()) };
        let (rival, kind, name) = (rival.name_any(), target.kind(), &target.name);
        let message = format!("HorizontalPodAutoscaler {rival:?} scales {kind} {name:?}; delete it, or set dryRun");
        Err(Problem::new("WorkloadAutoscaled", message))
    }
}

fn owns(autoscaler: &HorizontalPodAutoscaler, target: &ScaleTarget) -> bool {
    autoscaler.spec.as_ref().map(|spec| &spec.scale_target_ref).is_some_and(|theirs| {
        let same_group = |version: &str| split(version).0 == split(target.api_version()).0;
        theirs.name == target.name
            && theirs.kind == target.kind()
            && theirs.api_version.as_deref().is_none_or(same_group)
    })
}

/// The group and the version.
fn split(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

fn problem(target: &ScaleTarget, error: &ApiError) -> Problem {
    let (kind, name) = (target.kind(), &target.name);
    if error.is_not_found() {
        Problem::new("WorkloadMissing", format!("{kind} {name:?} was not found; create it beside the resource"))
    } else {
        Problem::new("ScaleFailed", format!("cannot scale {kind} {name:?}: {error}"))
    }
}

//! Reads `-f FILE`: one Gaardrail and the Secrets that it refers to.

mod node;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context as _, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{Resource, ResourceExt};

use self::node::Node;
use super::yaml;
use crate::{
    api::{Gaardrail, Reference, ReferenceKind, Spec},
    connect::{Context, ResourceId, Secrets},
};

/// Finding each one's line reads the file again.
const MAX_MISTAKES_SHOWN: usize = 10;

const METADATA_FIELDS: &[&str] = &[
    "name",
    "namespace",
    "labels",
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

pub struct Manifest {
    /// Its spec is valid.
    pub resource: Gaardrail,
    stores: Vec<Store>,
}

/// A Secret or a ConfigMap.
struct Store {
    kind: ReferenceKind,
    metadata: ObjectMeta,
    data: BTreeMap<String, Vec<u8>>,
}

impl Manifest {
    /// Reads a file, or standard input for `-`. A Secret that is absent is no error here.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let manifest = Self::parse(&yaml::read(path)?).with_context(|| yaml::name(path))?;
        if let Some(ignored) = manifest.resource.spec.controller.ignored_settings() {
            tracing::warn!("{ignored}");
        }
        Ok(manifest)
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let documents = yaml::documents(text)?;
        let (mut resources, mut stores) = (Vec::new(), Vec::new());
        for (index, document) in documents.iter().enumerate() {
            collect(&Node::document(text, index, document), &mut resources, &mut stores)?;
        }
        match <[_; 1]>::try_from(resources) {
            Ok([resource]) => Ok(Self { resource, stores }),
            Err(all) if all.is_empty() => bail!("there is no document with `kind: Gaardrail`"),
            Err(all) => bail!("there are {} Gaardrails; give each a file of its own", all.len()),
        }
    }

    /// What connectors get outside Kubernetes, where the process's cloud identity is the user's own.
    pub fn context(&self) -> Context {
        let namespace = self.resource.namespace().unwrap_or_else(|| "default".into());
        Context {
            resource: ResourceId { namespace, name: self.resource.name_any() },
            secrets: Secrets::resolve(&self.resource.spec, |reference| Ok(self.find(reference))),
            allow_cloud_identity: true,
            is_standalone: true,
        }
    }

    /// As with `kubectl apply`, the last of one name wins, and a namespace that is left out is the same one.
    fn find(&self, reference: &Reference) -> Option<&BTreeMap<String, Vec<u8>>> {
        let is_named = |store: &&Store| {
            let namespaces = store.metadata.namespace.as_ref().zip(self.resource.metadata.namespace.as_ref());
            store.kind == reference.kind
                && store.metadata.name.as_ref() == Some(&reference.name)
                && namespaces.is_none_or(|(theirs, ours)| theirs == ours)
        };
        self.stores.iter().rfind(is_named).map(|store| &store.data)
    }
}

fn collect(object: &Node<'_>, resources: &mut Vec<Gaardrail>, stores: &mut Vec<Store>) -> anyhow::Result<()> {
    let Some(kind) = object.get("kind").value.as_str() else {
        bail!(
            object
                .error("this is not a Kubernetes object, as it has no `kind`; `gaardrail import` reads a config.yaml")
        )
    };
    match kind {
        "Gaardrail" => resources.push(resource(object)?),
        "Secret" => stores.push(store(object, ReferenceKind::Secret, "data", "stringData")?),
        "ConfigMap" => stores.push(store(object, ReferenceKind::ConfigMap, "binaryData", "data")?),
        "List" | "GaardrailList" | "SecretList" | "ConfigMapList" => {
            for item in object.get("items").items() {
                collect(&item, resources, stores)?;
            }
        }
        other => tracing::warn!("ignoring a document of kind {other:?}"),
    }
    Ok(())
}

fn resource(object: &Node<'_>) -> anyhow::Result<Gaardrail> {
    object.allow_only(&["apiVersion", "kind", "metadata", "spec", "status"])?;
    let (version, expected) = (object.get("apiVersion"), Gaardrail::api_version(&()));
    if version.value.as_str() != Some(&expected) {
        bail!(version.error(format!("must be {expected}")));
    }
    let metadata = metadata(object)?;
    let spec: Spec = object.get("spec").decode()?;
    spec.validate().map_err(|invalid| {
        let located = invalid.0.iter().take(MAX_MISTAKES_SHOWN).map(|broken| {
            let (field, remedy) = broken.split_once(": ").unwrap_or(("spec", broken));
            let keys = field.split(['.', '[', ']']).filter(|key| !key.is_empty());
            keys.fold(object.clone(), |node, key| node.get(key)).error(remedy)
        });
        anyhow!(located.collect::<Vec<_>>().join("; "))
    })?;
    Ok(Gaardrail { metadata, spec, status: None })
}

fn metadata(object: &Node<'_>) -> anyhow::Result<ObjectMeta> {
    let metadata = object.get("metadata");
    metadata.allow_only(METADATA_FIELDS)?;
    let namespace = metadata.get("namespace");
    let annotations = metadata.get("annotations").fields()?.into_iter();
    let annotations = annotations.map(|(name, value)| Ok((name.to_owned(), value.text()?.to_owned())));
    Ok(ObjectMeta {
        name: Some(metadata.get("name").text()?.into()),
        namespace: if namespace.value.is_null() { None } else { Some(namespace.text()?.into()) },
        annotations: Some(annotations.collect::<anyhow::Result<_>>()?),
        ..ObjectMeta::default()
    })
}

/// `encoded` and `plain` name the fields that hold base64 and text. Text wins, as in a cluster.
fn store(object: &Node<'_>, kind: ReferenceKind, encoded: &str, plain: &str) -> anyhow::Result<Store> {
    object.allow_only(&["apiVersion", "kind", "metadata", "type", "immutable", encoded, plain])?;
    let mut data = BTreeMap::new();
    for (key, value) in object.get(encoded).fields()? {
        let bytes = (BASE64_STANDARD.decode(value.text()?.replace(['\r', '\n'], "")))
            .map_err(|_| anyhow!(value.error(format!("is not base64; plain text goes under {plain}"))))?;
        data.insert(key.into(), bytes);
    }
    for (key, value) in object.get(plain).fields()? {
        data.insert(key.into(), value.text()?.into());
    }
    Ok(Store { kind, metadata: metadata(object)?, data })
}

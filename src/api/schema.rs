//! The CRD, and validation by its own rules where there is no API server.

use std::sync::LazyLock;

use kube::{
    CustomResourceExt,
    core::cel::{CompiledSchema, Validator, compile_schema},
};
use schemars::{Schema, transform::RecursiveTransform, transform::Transform};
use serde_json::{Value, json};

use super::{Gaardrail, Spec, rules::exactly_one};

const ROOT: &str = "/spec/versions/0/schema/openAPIV3Schema";

/// The CustomResourceDefinition.
pub fn crd() -> Value {
    let mut crd = json!(Gaardrail::crd());
    drop_empty_arrays(&mut crd);
    let root = crd.pointer_mut(ROOT).expect("a derived CRD has a schema");
    // kstatus counts a resource with no status as ready.
    root["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    RecursiveTransform(tidy).transform(root.try_into().expect("a schema is an object"));
    crd
}

fn tidy(schema: &mut Schema) {
    // The API server warns of formats such as uint32.
    if schema.get("type").is_some_and(|kind| kind != "string") {
        schema.remove("format");
    }
    // With this gone the API server drops an explicit null, as serde does.
    schema.remove("nullable");
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    // A rule can say which fields to choose from, and `oneOf` cannot.
    if let Some(Value::Array(choices)) = schema.remove("oneOf") {
        let fields: Vec<_> = choices.iter().filter_map(|choice| choice["required"][0].as_str()).collect();
        exactly_one(&fields)(schema);
    }
    // Comments are wrapped for the source, and `kubectl explain` wraps for the terminal.
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// The API server drops them, and Argo CD would show the difference for ever.
fn drop_empty_arrays(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| field.as_array().is_none_or(|items| !items.is_empty()));
            fields.values_mut().for_each(drop_empty_arrays);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_empty_arrays),
        _ => {}
    }
}

/// Every rule that a spec breaks, each as `field: how to fix it`.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("; "))]
pub struct InvalidSpec(pub Vec<String>);

impl Spec {
    /// Reads a spec, without applying the rules.
    pub fn from_json(value: &Value) -> Result<Self, InvalidSpec> {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let is_at_root = error.path().iter().len() == 0;
            InvalidSpec(vec![if is_at_root { format!("spec: {}", error.inner()) } else { format!("spec.{error}") }])
        })
    }

    /// Applies the rules that the API server applies.
    pub fn validate(&self) -> Result<(), InvalidSpec> {
        static RULES: LazyLock<CompiledSchema> =
            LazyLock::new(|| compile_schema(crd().pointer(ROOT).expect("a derived CRD has a schema")));
        Validator::new().validate_compiled(&RULES, &json!({"spec": self}), None).map_err(|errors| {
            let mut broken: Vec<_> =
                errors.as_slice().iter().map(|error| format!("{}: {}", error.field_path, error.message)).collect();
            broken.sort();
            InvalidSpec(broken)
        })
    }

    /// The valid spec that results from a JSON merge patch, as `kubectl patch --type merge` would make it.
    pub fn patched(&self, patch: &Value) -> Result<Self, InvalidSpec> {
        let mut merged = json!(self);
        json_patch::merge(&mut merged, patch);
        let spec = Self::from_json(&merged)?;
        spec.validate()?;
        Ok(spec)
    }
}

#[cfg(test)]
mod tests;

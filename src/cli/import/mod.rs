//! `gaardrail import`: the original's `config.yaml` as a Gaardrail and its Secret.

mod connectors;
mod control;
mod dsn;
mod settings;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::Context as _;
use k8s_openapi::{api::core::v1, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::json;

use self::{connectors::Secret, settings::Settings};
use super::yaml;
use crate::api::{Duration, Gaardrail, Spec};

pub const EXAMPLES: &str = "\
Examples:
  gaardrail import config.yaml | gaardrail run -f -
  gaardrail import config.yaml --name orders | kubectl apply -f -
  APP_PID_SETPOINT=55 gaardrail import config.yaml > orders.yaml";

#[derive(clap::Args)]
pub struct Args {
    /// The original's config.yaml; - is standard input. APP_* variables override it, as they did there.
    config: PathBuf,
    /// The name of the Gaardrail. Its Secret is NAME-credentials.
    #[arg(long, default_value = "gaardrail")]
    name: String,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let environment =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let text = yaml::read(&args.config)?;
    let (manifest, notes) =
        import(&text, environment.collect(), &args.name).with_context(|| yaml::name(&args.config))?;
    for note in notes {
        eprintln!("warning: {note}");
    }
    Ok(stdout().write_all(manifest.as_bytes())?)
}

/// The manifest, and what its user should know.
fn import(text: &str, environment: BTreeMap<String, String>, name: &str) -> anyhow::Result<(String, Vec<String>)> {
    let mut settings = Settings::new(text, environment)?;
    let mut secret = Secret { name: format!("{name}-credentials"), data: BTreeMap::new() };
    let spec = spec(&mut settings, &mut secret)?;

    let mut manifest = String::new();
    if !secret.data.is_empty() {
        let metadata = ObjectMeta { name: Some(secret.name), ..ObjectMeta::default() };
        let secret = v1::Secret { metadata, string_data: Some(secret.data), ..v1::Secret::default() };
        manifest = serde_saphyr::to_string(&secret)? + "---\n";
    }
    manifest += &serde_saphyr::to_string(&Gaardrail::new(name, spec))?;
    Ok((manifest, settings.into_notes()))
}

fn spec(settings: &mut Settings, secret: &mut Secret) -> anyhow::Result<Spec> {
    let (queue, target) = (connectors::queue(settings)?, connectors::target(settings, secret)?);
    let mut spec = if settings.flag("metrics_poller.enabled")? {
        let millis = settings.count("metrics_poller.interval_ms", 5000)?;
        let interval = Duration(std::time::Duration::from_millis(millis.into()));
        let mut spec = control::feedback(settings, interval)?;
        spec["metrics"] = connectors::source(settings, secret)?;
        spec["metrics"]["interval"] = json!(interval);
        spec["metrics"]["filter"] = control::filter(settings, "metrics_poller.filter")?;
        spec
    } else {
        control::fixed_rate(settings)?
    };
    let workers = settings.count("orchestrator.workers", 1)?;
    if workers > 1 && queue.get("kafka").is_some() {
        settings.note(format!("delivery.ordering is none, as the original's {workers} workers kept no order"));
        spec["delivery"] = json!({"ordering": "none"});
    }
    spec["rate"]["burst"] = settings.count("orchestrator.burst", 10)?.into();
    (spec["workers"], spec["queue"], spec["target"]) = (workers.into(), queue, target);

    let spec = Spec::from_json(&spec).and_then(|spec| spec.validate().map(|()| spec));
    spec.context("the Gaardrail that this describes is invalid")
}

use std::{
    io::{Write, stdin, stdout},
    path::PathBuf,
};

use anyhow::{bail, ensure};
use serde::Serialize;

use super::{manifest::Manifest, samples::read_samples, yaml};
use crate::{
    api::{Overrides, Target},
    regulator::{Decision, Regulator},
};

pub const EXAMPLES: &str = r#"Examples:
  echo '{"at": 0, "measured": 41.2}' | gaardrail replay -f orders.yaml
  gaardrail replay -f new-gains.yaml < recording.jsonl"#;

#[derive(clap::Args)]
pub struct Args {
    /// The Gaardrail, as YAML or JSON.
    #[arg(short, long, value_name = "FILE")]
    file: PathBuf,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    at: f64,
    #[serde(flatten)]
    decision: Decision,
    #[serde(skip_serializing_if = "Option::is_none")]
    desired_replicas: Option<u32>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    ensure!(!yaml::is_stdin(&args.file), "replay reads its samples from standard input, so -f must name a file");
    let resource = Manifest::load(&args.file)?.resource;
    let overrides = Overrides::from_annotations(&resource.metadata.annotations.unwrap_or_default());
    let mut spec = resource.spec;
    let mut regulator = Regulator::new(&overrides.apply(spec.clone()));
    let (mut replicas, mut out) = (None, stdout().lock());

    read_samples(stdin().lock(), |sample| {
        if let Some(patch) = &sample.spec {
            spec = spec.patched(patch)?;
            regulator.edit(&overrides.apply(spec.clone()));
        }
        if let Some(name) = sample.guards.keys().find(|name| spec.guards.iter().all(|guard| guard.name != **name)) {
            bail!("the spec has no guard named {name:?}");
        }
        let answer = if let Target::Scale(target) = &spec.target {
            let (desired, decision) =
                regulator.desired_replicas(&sample, replicas.unwrap_or(target.min_replicas()), None);
            replicas = Some(desired);
            Answer { at: sample.at, decision, desired_replicas: replicas }
        } else {
            Answer { at: sample.at, decision: regulator.sample(&sample), desired_replicas: None }
        };
        writeln!(out, "{}", serde_json::to_string(&answer)?)?;
        Ok(out.flush()?)
    })
}

use std::{
    fs::File,
    io::{BufRead, BufReader, Write, stdin, stdout},
    path::PathBuf,
};

use anyhow::{Context as _, ensure};
use clap::ValueEnum;
use serde_json::json;

use super::{samples::read_samples, yaml};
use crate::{
    api::ControllerKind,
    simulation::{duration, fit, rounded, tuned},
};

const MOST_SAMPLES: usize = 20_000;

pub const EXAMPLES: &str = "\
Examples:
  gaardrail run -f step.yaml --record step.jsonl    Record controller.type step until the metric is level
  gaardrail tune step.jsonl
  gaardrail tune --type smith step.jsonl";

#[derive(clap::Args)]
pub struct Args {
    /// Samples as `run --record` writes them, starting from a database at rest; - is standard input.
    #[arg(default_value = "-")]
    recording: PathBuf,
    /// The controller to print.
    #[arg(long = "type", value_name = "TYPE", default_value = "pid")]
    kind: Kind,
    /// The step's messages a second, for samples that lack `delivered`.
    #[arg(long)]
    rate: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Pid,
    Pidff,
    Smith,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let name = yaml::name(&args.recording);
    let input: Box<dyn BufRead> = if yaml::is_stdin(&args.recording) {
        Box::new(stdin().lock())
    } else {
        Box::new(BufReader::new(File::open(&args.recording).with_context(|| format!("cannot read {name}"))?))
    };
    let mut samples = Vec::new();
    read_samples(input, |sample| {
        samples.push(sample);
        ensure!(samples.len() <= MOST_SAMPLES, "there are over {MOST_SAMPLES}; keep only those around the step");
        Ok(())
    })?;
    let fit = fit(&samples, args.rate).with_context(|| format!("cannot fit a model to {name}"))?;

    let controller = |kind| tuned(kind, fit.model, fit.interval);
    let (kind, other, other_name) = match args.kind {
        Kind::Pid => (ControllerKind::Pid, ControllerKind::Smith, "smith"),
        Kind::Pidff => (ControllerKind::Pidff, ControllerKind::Smith, "smith"),
        Kind::Smith => (ControllerKind::Smith, ControllerKind::Pid, "pid and pidff"),
    };
    let (other_gains, mut out) = (controller(other).gains.unwrap_or_default(), stdout().lock());
    let (background, residual) = (rounded(fit.background), rounded(fit.residual));
    writeln!(out, "# The metric rests at {background}, and the model misses a reading by about {residual}.")?;
    writeln!(out, "# The gains are for metrics.interval {}.", duration(fit.interval))?;
    writeln!(out, "# For {other_name}, use gains: {{kp: {}, ki: {}}}", other_gains.kp, other_gains.ki)?;
    Ok(out.write_all(serde_saphyr::to_string(&json!({"controller": controller(kind)}))?.as_bytes())?)
}

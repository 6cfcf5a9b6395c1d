//! `gaardrail check`: validates a manifest, then tries its servers without consuming or writing.

use std::{
    io::{Write, stdout},
    path::PathBuf,
    time::Duration,
};

use anyhow::ensure;
use futures::{FutureExt, StreamExt, stream::FuturesOrdered};
use serde_json::json;

use super::manifest::Manifest;
use crate::{
    api::{Guard, Signal, Source, Spec, Target},
    connect::{Context, Problem},
    queue, source, target,
};

const TIMEOUT: Duration = Duration::from_secs(30);

pub const EXAMPLES: &str = "\
Examples:
  gaardrail check -f orders.yaml
  kubectl get gaardrail/orders secret/orders-db -o yaml | gaardrail check -f -";

#[derive(clap::Args)]
pub struct Args {
    /// A Gaardrail and its Secrets, as YAML or JSON; - is standard input.
    #[arg(short, long)]
    file: PathBuf,
}

/// What was found, or the cause of the failure and its remedy.
type Finding = Result<String, Problem>;

pub fn run(args: &Args) -> anyhow::Result<()> {
    let failures = match Manifest::load(&args.file) {
        Ok(manifest) => super::block_on(async { Ok(try_all(&manifest.resource.spec, &manifest.context()).await) })?,
        Err(error) => report("spec", Err(format!("{error:#}"))),
    };
    ensure!(failures == 0, "{failures} of the checks failed");
    Ok(())
}

/// Tries everything at once, reports in order, and counts the failures.
async fn try_all(spec: &Spec, context: &Context) -> usize {
    let controller = json!(spec.controller.kind);
    let valid = format!("{} is valid, with controller {}", context.resource, controller.as_str().unwrap_or_default());
    let mut checks = vec![
        ("spec", async { Ok(valid) }.boxed_local()),
        ("queue", try_queue(spec, context).boxed_local()),
        ("target", try_target(spec, context).boxed_local()),
        ("metric", try_metric(spec, context).boxed_local()),
    ];
    for guard in &spec.guards {
        let named = |problem: Problem| problem.during(&guard.name);
        checks.push(("guard", try_guard(guard, spec, context).map(move |found| found.map_err(named)).boxed_local()));
    }
    let findings = checks.into_iter().map(async |(part, check)| {
        let late = format!("no answer in {} s; check the address and that the server is up", TIMEOUT.as_secs());
        (part, tokio::time::timeout(TIMEOUT, check).await.map_or(Err(late), |found| found.map_err(|why| why.message)))
    });
    let findings: FuturesOrdered<_> = findings.collect();
    findings.fold(0, async |failures, (part, finding)| failures + report(part, finding)).await
}

/// Prints one line, and gives 1 for a failure.
fn report(part: &str, finding: Result<String, String>) -> usize {
    let (verdict, failures) = if finding.is_ok() { ("ok", 0) } else { ("FAILED", 1) };
    let (Ok(text) | Err(text)) = finding;
    // The exit status must stay true even if no one reads the output.
    let _ = writeln!(stdout(), "{part:<6}  {verdict:<6}  {}", text.replace('\n', " "));
    failures
}

async fn try_queue(spec: &Spec, context: &Context) -> Finding {
    let backlog = queue::open(&spec.queue, context)?.backlog().await?.whole()?;
    let Some(depth) = backlog.depth else { return Ok("it never runs dry".into()) };
    let partitions = backlog.partitions.map(|count| format!(", partitions: {count}")).unwrap_or_default();
    Ok(format!("messages waiting: {depth}{partitions}"))
}

async fn try_target(spec: &Spec, context: &Context) -> Finding {
    match &spec.target {
        Target::Scale(scale) => {
            Ok(format!("{} {} is not tried, as only the operator scales", scale.kind(), scale.name))
        }
        pushed_to => target::open(pushed_to, spec.delivery.guarantee, context)?.check().await,
    }
}

async fn try_metric(spec: &Spec, context: &Context) -> Finding {
    let Some(source) = spec.metrics.source() else { return Ok("there is none, as the rate is fixed".into()) };
    let Some(value) = read(&source, spec, context).await? else { return Ok("it is measured while draining".into()) };
    let setpoint = spec.setpoint.map(|setpoint| format!(", setpoint {setpoint}")).unwrap_or_default();
    Ok(format!("reads {value}{setpoint}"))
}

async fn try_guard(guard: &Guard, spec: &Spec, context: &Context) -> Finding {
    let source = guard.source().expect("a valid guard has a source");
    let value = read(&source, spec, context).await?.expect("a valid guard is read from outside the drain");
    let effect = if value > guard.pause_above { ", so the drain would wait" } else { "" };
    Ok(format!("{} reads {value}, pauseAbove {}{effect}", guard.name, guard.pause_above))
}

/// `None` for a signal of the workers, which are not running.
async fn read(source: &Source, spec: &Spec, context: &Context) -> Result<Option<f64>, Problem> {
    let Source::Queue(own) = source else {
        return Ok(Some(source::open(source, &spec.target, context)?.read().await?.value));
    };
    let queue = queue::open(&spec.queue, context)?;
    Ok(match own.signal {
        Signal::Depth => Some(queue.backlog().await?.whole()?.depth.unwrap_or_default() as f64),
        Signal::Age => Some(queue.oldest_age().await?.as_secs_f64()),
        Signal::Latency | Signal::Utilization => None,
    })
}

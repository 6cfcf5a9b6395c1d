//! What a spec gives away about its metric, as a head start for `auto`.

use crate::{
    api::{Metrics, Source},
    control::{AutoParams, Limits},
};

const LATENCY_WORDS: [&str; 7] = ["latency", "duration", "response", "quantile", "p95", "p99", "_ms"];

pub fn auto_params(metrics: &Metrics, setpoint: f64, limits: Limits) -> AutoParams {
    // However often CloudWatch is asked, it is as many of its own periods late.
    let period = metrics.cloud_watch.as_ref().map(|source| source.period()).unwrap_or_default();
    let interval = metrics.interval().max(period).as_secs_f64();
    AutoParams { setpoint, interval, limits, bends: metrics.source().and_then(bends) }
}

fn bends(source: Source) -> Option<bool> {
    let text = match source {
        Source::Prometheus(source) => source.query,
        Source::Exporter(source) => source.metric,
        Source::Json(source) => source.path,
        Source::CloudWatch(source) => source.metric,
        Source::Sql(source) => source.query,
        Source::Queue(_) => return None,
    };
    let text = text.to_lowercase();
    if LATENCY_WORDS.iter().any(|word| text.contains(word)) {
        return Some(true);
    }
    text.contains("cpu").then_some(false)
}

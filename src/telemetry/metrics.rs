//! Prometheus metrics. A resource's series exist for as long as its [`Meters`] do.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Weak},
};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, text},
    metrics::{
        MetricType,
        counter::Counter,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use tokio::sync::watch;

use crate::{
    api::{Status, Truth},
    connect::{Lock, ResourceId},
};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// What one resource counts, beside the figures of its status.
#[derive(Debug)]
pub struct Meters {
    status: watch::Receiver<Status>,
    pub processed: Counter,
    pub retries: Counter,
    pub dead_letters: Counter,
    pub skipped: Counter,
    pub expired: Counter,
    pub restarts: Counter,
    pub push_seconds: Histogram,
    pub end_to_end_seconds: Histogram,
}

/// The metrics of every running resource.
#[derive(Clone, Debug, Default)]
pub struct Metrics(Arc<Lock<BTreeMap<ResourceId, Weak<Meters>>>>);

impl Metrics {
    pub fn register(&self, resource: ResourceId, status: watch::Receiver<Status>) -> Arc<Meters> {
        let meters = Arc::new(Meters {
            status,
            processed: Counter::default(),
            retries: Counter::default(),
            dead_letters: Counter::default(),
            skipped: Counter::default(),
            expired: Counter::default(),
            restarts: Counter::default(),
            push_seconds: Histogram::new(exponential_buckets(0.001, 4.0, 9)),
            end_to_end_seconds: Histogram::new(exponential_buckets(0.0625, 4.0, 12)),
        });
        let mut all = self.0.lock();
        all.retain(|_, meters| meters.strong_count() > 0);
        all.insert(resource, Arc::downgrade(&meters));
        meters
    }

    /// The body of a scrape, in [`CONTENT_TYPE`].
    pub fn render(&self) -> String {
        let mut registry = Registry::with_prefix("gaardrail");
        registry.register_collector(Box::new(self.clone()));
        let mut body = String::new();
        text::encode(&mut body, &registry).expect("writing to a string cannot fail");
        body
    }
}

type Figure = fn(&Status) -> Option<f64>;
type Meter<T> = fn(&Meters) -> &T;

const FIGURES: &[(&str, &str, Figure)] = &[
    ("drain_rate", "Messages a second that are allowed", |s| s.drain_rate),
    ("throughput", "Messages a second that the target confirmed", |s| s.throughput),
    ("queue_lag", "Messages that wait in the queue", |s| Some(s.lag? as f64)),
    ("eta_seconds", "Time until the lag reaches 0", |s| Some(s.eta?.seconds())),
    ("blocked_partitions", "Partitions that wait for a bad message", |s| Some(s.blocked.len() as f64)),
    ("desired_replicas", "The replica count that band wants", |s| Some(s.desired_replicas?.into())),
    ("model_gain", "What auto has learnt that a message a second costs", |s| s.model?.gain),
    ("measured_cpu", "The reading, whatever the metric is", |s| s.terms?.measured),
    ("pid_setpoint", "The setpoint, after its filter", |s| s.terms?.setpoint),
    ("pid_measured", "The reading, after its filter", |s| s.terms?.measured),
    ("pid_error", "The setpoint minus the feedback", |s| s.terms?.error),
    ("pid_p_term", "The proportional term", |s| s.terms?.p),
    ("pid_i_term", "The integral term", |s| s.terms?.i),
    ("pid_d_term", "The derivative term", |s| s.terms?.d),
    ("pid_ff_term", "The feedforward term", |s| s.terms?.feedforward),
    ("pid_output", "The controller's output", |s| s.terms?.output),
];

const COUNTERS: &[(&str, &str, Meter<Counter>)] = &[
    ("messages_processed", "Messages that the target confirmed", |m| &m.processed),
    ("retries", "Messages that had to be pushed again", |m| &m.retries),
    ("dead_letters", "Bad messages sent to the dead-letter topic", |m| &m.dead_letters),
    ("messages_skipped", "Messages passed over by delivery.skip", |m| &m.skipped),
    ("messages_expired", "Messages that retention removed before they were reached", |m| &m.expired),
    ("loop_restarts", "Restarts of a crashed loop", |m| &m.restarts),
];

const HISTOGRAMS: &[(&str, &str, Meter<Histogram>)] = &[
    ("push_duration_seconds", "Time that a push takes", |m| &m.push_seconds),
    ("end_to_end_seconds", "Time from enqueue to confirmation, of the oldest message of each push", |m| {
        &m.end_to_end_seconds
    }),
];

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let running: Vec<_> =
            self.0.lock().iter().filter_map(|(resource, meters)| Some((resource.clone(), meters.upgrade()?))).collect();
        let mut family = |name, help, kind, series: &dyn Fn(&mut Series, &Meters) -> fmt::Result| {
            let mut family = encoder.encode_descriptor(name, help, None, kind)?;
            running.iter().try_for_each(|(resource, meters)| series(&mut Series(&mut family, resource), meters))
        };
        for &(name, help, figure) in FIGURES {
            family(name, help, MetricType::Gauge, &|series, meters| {
                figure(&meters.status.borrow()).map_or(Ok(()), |value| series.gauge(&[], value))
            })?;
        }
        family("limited_by", "1 for the reason that the drain is not faster", MetricType::Gauge, &|series, meters| {
            let reason = json_name(meters.status.borrow().limited_by);
            reason.map_or(Ok(()), |reason| series.gauge(&[("reason", &reason)], 1.0))
        })?;
        family("condition", "1 while the condition is True", MetricType::Gauge, &|series, meters| {
            meters.status.borrow().conditions.iter().try_for_each(|condition| {
                series.gauge(&[("type", &condition.kind)], (condition.status == Truth::True).into())
            })
        })?;
        for &(name, help, meter) in COUNTERS {
            family(name, help, MetricType::Counter, &|series, meters| series.write(&[], meter(meters)))?;
        }
        for &(name, help, meter) in HISTOGRAMS {
            family(name, help, MetricType::Histogram, &|series, meters| series.write(&[], meter(meters)))?;
        }
        Ok(())
    }
}

fn json_name(variant: impl serde::Serialize) -> Option<String> {
    serde_json::json!(variant).as_str().map(str::to_owned)
}

/// One resource's part of a family.
struct Series<'a, 'b>(&'a mut MetricEncoder<'b>, &'a ResourceId);

impl Series<'_, '_> {
    fn gauge(&mut self, labels: &[(&str, &str)], value: f64) -> fmt::Result {
        self.write(labels, &prometheus_client::metrics::gauge::ConstGauge::new(value))
    }

    fn write(&mut self, labels: &[(&str, &str)], metric: &impl EncodeMetric) -> fmt::Result {
        let labels = [&[("namespace", self.1.namespace.as_str()), ("name", self.1.name.as_str())], labels].concat();
        metric.encode(self.0.encode_family(&labels)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_has_series_only_while_it_runs() {
        let metrics = Metrics::default();
        let status = watch::Sender::new(Status { drain_rate: Some(2.5), ..Status::default() });
        let meters =
            metrics.register(ResourceId { namespace: "shop".into(), name: "orders".into() }, status.subscribe());
        meters.processed.inc_by(7);
        let scrape = metrics.render();
        assert!(scrape.contains("gaardrail_drain_rate{namespace=\"shop\",name=\"orders\"} 2.5\n"), "{scrape}");
        assert!(scrape.contains("gaardrail_messages_processed_total{namespace=\"shop\",name=\"orders\"} 7\n"));
        assert!(!scrape.contains("gaardrail_queue_lag{"), "an unknown figure is absent, not 0");
        drop(meters);
        assert!(!metrics.render().contains("orders"));
    }
}

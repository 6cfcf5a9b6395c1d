//! One running resource. It knows nothing of the API server.
//!
//! The [`supervisor`] runs the [`control_loop`], which turns readings into a rate and a status. The
//! [`pool`] takes messages from the queue at that rate, and [`push`] follows one batch to its
//! acknowledgement.

mod activity;
mod conditions;
mod connectors;
mod control_loop;
mod lanes;
mod notice;
mod pacer;
mod periodic;
mod pool;
mod progress;
mod push;
mod recorder;
mod report;
mod scale;
mod signal;
mod supervisor;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
};
use tracing::Instrument;

use self::notice::Notifier;
pub use self::{conditions::mark_stalled, notice::Notice, scale::Scaler};
use crate::{
    api::{Overrides, Spec, Status},
    connect::{Claim, Context, Problem},
    queue::Queue,
    regulator::Sample,
    telemetry::metrics::{Meters, Metrics},
};

/// What a resource asks for. All of it may change while it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub generation: i64,
    /// Valid, and as its author wrote it: `overrides` are not yet applied.
    pub spec: Spec,
    pub overrides: Overrides,
    pub context: Context,
}

/// What the process lends to a drain.
pub struct Host {
    pub metrics: Metrics,
    /// When this is lost the drain cancels its pushes and stops.
    pub lease: Claim,
    /// The status that the resource's last owner left.
    pub remembered: Option<Status>,
    pub scaler: Option<Arc<dyn Scaler>>,
    pub notices: Option<mpsc::Sender<Notice>>,
    pub recorder: Option<mpsc::UnboundedSender<Sample>>,
}

impl Host {
    pub fn new(metrics: Metrics) -> Self {
        Self { metrics, lease: Claim::indefinite(), remembered: None, scaler: None, notices: None, recorder: None }
    }
}

/// A running resource. Dropping it stops the drain without waiting.
pub struct Drain {
    orders: watch::Sender<Orders>,
    status: watch::Receiver<Status>,
    queue: watch::Receiver<OpenQueue>,
    supervisor: JoinHandle<()>,
}

/// What all parts of a drain share, and what outlives a crash.
struct Shared {
    host: Host,
    meters: Arc<Meters>,
    notifier: Notifier,
    status: watch::Sender<Status>,
    queue: watch::Sender<OpenQueue>,
}

struct Orders {
    config: Config,
    /// Set to stop: how long pushes in flight may still take.
    stop: Option<Duration>,
}

/// `None` while the control loop is not running.
type OpenQueue = Option<Result<Arc<dyn Queue>, Problem>>;

impl Drain {
    pub fn start(config: Config, mut host: Host) -> Self {
        let resource = config.context.resource.clone();
        let span = tracing::info_span!(parent: None, "drain", %resource);
        let (orders, orders_receiver) = watch::channel(Orders { config, stop: None });
        let (status_sender, status) = watch::channel(host.remembered.take().unwrap_or_default());
        let (queue_sender, queue) = watch::channel(None);
        let shared = Shared {
            meters: host.metrics.register(resource.clone(), status.clone()),
            notifier: Notifier::new(resource, host.notices.take()),
            status: status_sender,
            queue: queue_sender,
            host,
        };
        let supervisor = tokio::spawn(supervisor::supervise(Arc::new(shared), orders_receiver).instrument(span));
        Self { orders, status, queue, supervisor }
    }

    /// Puts an edit in force, restarting only what it touches.
    pub fn apply(&self, config: Config) {
        self.orders.send_if_modified(|orders| {
            let changed = orders.config != config;
            orders.config = config;
            changed
        });
    }

    /// Changes at each sample, and at once with a condition or the generation.
    pub fn status(&self) -> watch::Receiver<Status> {
        self.status.clone()
    }

    /// Enqueues a message, and gives its id once the queue has it.
    pub async fn publish(&self, body: Bytes) -> Result<String, Problem> {
        let queue = self.queue.clone().wait_for(Option::is_some).await.ok().and_then(|queue| queue.clone());
        queue.unwrap_or_else(|| Err(Problem::new("Stopped", "the drain has stopped")))?.publish(body).await
    }

    /// Starts no more pushes, gives those in flight `grace` to finish, commits and leaves the group.
    pub async fn stop(self, grace: Duration) {
        self.orders.send_modify(|orders| orders.stop = Some(grace));
        let _ = self.supervisor.await;
    }
}

/// The wait after `failures` failures in a row: it doubles up to 10 s, and is spread by a fifth so
/// that resources which failed together do not come back together.
fn backoff(first: Duration, failures: u32) -> Duration {
    let doubled = first * 2u32.pow(failures.saturating_sub(1).min(16));
    doubled.min(Duration::from_secs(10)).mul_f64(rand::random_range(0.8..=1.0))
}

#[cfg(test)]
mod tests;

//! The `queue` source: signals of the resource's own queue and workers.

use std::sync::Arc;

use async_trait::async_trait;

use super::activity::{Activity, Totals};
use crate::{
    api::Signal,
    connect::Problem,
    queue::Queue,
    source::{Reading, Source},
};

pub struct QueueSignal {
    signal: Signal,
    queue: Arc<dyn Queue>,
    activity: Activity,
    before: Totals,
}

impl QueueSignal {
    pub fn new(signal: Signal, queue: Arc<dyn Queue>, activity: Activity) -> Self {
        Self { signal, queue, before: activity.totals(), activity }
    }
}

#[async_trait]
impl Source for QueueSignal {
    async fn read(&mut self) -> Result<Reading, Problem> {
        let now = self.activity.totals();
        let before = std::mem::replace(&mut self.before, now);
        let busy = now.busy_worker_time - before.busy_worker_time;
        let bottomless = || Problem::stalled("NoDepth", "a constant queue has no depth; choose another signal");
        Reading::current(match self.signal {
            Signal::Depth => self.queue.backlog().await?.whole()?.depth.ok_or_else(bottomless)? as f64,
            Signal::Age => self.queue.oldest_age().await?.as_secs_f64(),
            // Time in pushes that have not ended counts, so that a target that hangs does not read 0.
            Signal::Latency => busy / (now.pushes - before.pushes).max(1) as f64,
            Signal::Utilization if busy > 0.0 => 100.0 * busy / (now.worker_time - before.worker_time),
            Signal::Utilization => 0.0,
        })
    }
}

//! Restarts a control loop that has crashed, so that a panic stays within its resource.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::{Orders, Shared, backoff, conditions, control_loop};
use crate::connect::Problem;

/// A loop that ran for this long starts its backoff afresh.
const STABLE_AFTER: Duration = Duration::from_mins(1);

pub async fn supervise(shared: Arc<Shared>, orders: watch::Receiver<Orders>) {
    let run = || control_loop::run(shared.clone(), orders.clone());
    keep_running(&shared, orders.clone(), run).await;
    shared.queue.send_replace(None);
}

pub async fn keep_running<F: Future<Output = ()>>(
    shared: &Shared,
    mut orders: watch::Receiver<Orders>,
    run: impl Fn() -> F,
) {
    let mut crashes = 0;
    loop {
        let started = Instant::now();
        if AssertUnwindSafe(run()).catch_unwind().await.is_ok() {
            return;
        }
        crashes = if started.elapsed() > STABLE_AFTER { 1 } else { crashes + 1 };
        shared.meters.restarts.inc();
        let problem = Problem::new("Crashed", "the loop crashed and will restart; please report the panic in the log");
        shared.notifier.warn(problem.reason, &problem.message);
        shared.status.send_modify(|status| conditions::mark_not_ready(status, &problem));
        if let Some(Ok(queue)) = shared.queue.send_replace(None) {
            let _ = AssertUnwindSafe(queue.leave()).catch_unwind().await;
        }
        tokio::select! {
            () = sleep(backoff(Duration::from_secs(1), crashes)) => {}
            _ = orders.wait_for(|orders| orders.stop.is_some()) => return,
            () = shared.host.lease.lost() => return,
        }
    }
}

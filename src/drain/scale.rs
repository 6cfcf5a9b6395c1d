//! `target.scale`: the output is the replica count of someone else's consumers.

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::timeout;

use super::{Shared, conditions::Check};
use crate::{api::ScaleTarget, connect::Problem};

const PATIENCE: Duration = Duration::from_secs(5);

/// Reads and sets a workload's replica count.
#[async_trait]
pub trait Scaler: Send + Sync {
    /// Also refuses a workload that is not ours to scale, so it is asked before each change.
    async fn replicas(&self, namespace: &str, target: &ScaleTarget) -> Result<u32, Problem>;

    async fn scale(&self, namespace: &str, target: &ScaleTarget, replicas: u32) -> Result<(), Problem>;
}

#[derive(Default)]
pub struct Scaling {
    pub check: Check,
    pub desired: Option<u32>,
}

impl Scaling {
    /// Reads the live count, asks `decide` for the next, and sets that.
    pub async fn step(
        &mut self,
        shared: &Shared,
        namespace: &str,
        target: &ScaleTarget,
        decide: impl FnOnce(u32) -> u32,
    ) {
        let step = async {
            let scaler = shared.host.scaler.as_ref().ok_or_else(|| {
                Problem::new("ScaleNotAllowed", "target.scale needs the operator, started with --allow-scale")
            })?;
            let live = scaler.replicas(namespace, target).await?;
            // A dry run goes on from its own count, to show where the real one would have gone.
            let desired = decide(self.desired.filter(|_| target.dry_run).unwrap_or(live));
            self.desired = Some(desired);
            if desired != live && !target.dry_run && shared.host.lease.is_held() {
                scaler.scale(namespace, target, desired).await?;
                let workload = format!("{} {}", target.kind(), target.name);
                shared.notifier.inform("Scaled", &format!("scaled {workload} from {live} to {desired}"));
            }
            Ok(())
        };
        let late = |_| Err(Problem::new("Timeout", "the API server did not answer for the workload's scale"));
        self.check = Some(timeout(PATIENCE, step).await.unwrap_or_else(late));
    }
}

//! Gives each resource at most one owner among the replicas.
//!
//! Resources hash into shards. Each replica has one Lease, on which it lists the shards that it claims.
//! It runs a shard only if it listed the shard first, and then found it on no other live Lease. Of two
//! replicas that claim a shard at once, at least one therefore sees the other. It takes a shard off its
//! list only when every drain of that shard has stopped.
//!
//! Only replicas that watch the same namespaces share shards out. Where lists differ, each namespace
//! goes whole to the replicas with the longest one.
//!
//! No clocks are compared. A replica stops pushing [`plan::HOLD`] after it sent its last renewal, and the
//! others ignore its Lease once they have seen it unchanged for the longer [`plan::EXPIRY`].

mod coordinator;
mod leases;
mod plan;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, sync::Arc};

use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

pub use self::{coordinator::Coordinator, leases::Leases, plan::HOLD};
use crate::connect::{Claim, ResourceId};

/// One spell of owning one shard. The shard is not released while anyone holds this.
pub struct Tenure {
    pub claim: Claim,
    /// Empty means all.
    namespaces: Arc<BTreeSet<String>>,
    handing_over: CancellationToken,
    vacated: Arc<Notify>,
}

impl Tenure {
    /// Resolves when the shard's drains must stop.
    pub async fn ended(&self) {
        tokio::select! {
            () = self.handing_over.cancelled() => {}
            () = self.claim.lost() => {}
        }
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        self.claim.revoke();
        self.vacated.notify_one();
    }
}

/// The shards that this replica runs.
pub struct Shards(Vec<watch::Sender<Option<Arc<Tenure>>>>);

impl Shards {
    pub fn new(count: u32) -> Self {
        Self((0..count).map(|_| watch::Sender::new(None)).collect())
    }

    /// Waits until `resource` is this replica's.
    pub async fn tenure(&self, resource: &ResourceId) -> Arc<Tenure> {
        let mut shard = self.0[plan::shard_of(&resource.to_string(), self.count()) as usize].subscribe();
        let is_ours =
            |tenure: &&Arc<Tenure>| tenure.claim.is_held() && plan::covers(&tenure.namespaces, &resource.namespace);
        loop {
            if let Some(tenure) = shard.borrow_and_update().as_ref().filter(is_ours) {
                return tenure.clone();
            }
            let _ = shard.changed().await;
        }
    }

    fn count(&self) -> u32 {
        self.0.len() as u32
    }

    fn open(&self, shard: u32, tenure: Arc<Tenure>) {
        self.0[shard as usize].send_replace(Some(tenure));
    }

    /// Asks the shard's drains to stop, and says whether it was open.
    fn close(&self, shard: u32) -> bool {
        self.0[shard as usize].send_replace(None).inspect(|tenure| tenure.handing_over.cancel()).is_some()
    }
}

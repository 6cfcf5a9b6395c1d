//! Carries the plan out: reads the Leases, starts and stops shards, and renews our own Lease.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
    time::Duration,
};

use async_trait::async_trait;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    Shards, Tenure,
    plan::{Advert, Plan, Record, SUCCESSOR_PATIENCE},
};
use crate::{
    connect::Claim,
    operator::{
        api_server::{ApiError, Outage},
        health::Health,
    },
};

const ROUND: Duration = Duration::from_secs(1);
/// The pace while a shard is changing hands.
const HANDOVER_ROUND: Duration = Duration::from_millis(100);

/// Where Leases are kept. A call that fails may still take effect later.
#[async_trait]
pub trait LeaseStore: Send + Sync {
    /// Reflects every write that was answered before the call.
    async fn list(&self) -> Result<Vec<Record>, ApiError>;
    /// Succeeds only if the Lease is at `version`, or absent for `None`. Returns its new version.
    async fn write(&self, name: &str, version: Option<&str>, advert: &Advert) -> Result<String, ApiError>;
    /// Succeeds only if the Lease is unchanged.
    async fn delete(&self, record: &Record) -> Result<(), ApiError>;
}

pub struct Coordinator<S> {
    name: String,
    plan: Plan,
    store: S,
    shards: Arc<Shards>,
    /// The shards that run or are still stopping.
    held: BTreeMap<u32, (Claim, Weak<Tenure>)>,
    vacated: Arc<Notify>,
    health: Arc<Health>,
}

impl<S: LeaseStore> Coordinator<S> {
    /// `name` must be this process's alone: one that restarts cannot know that its predecessor is dead.
    pub fn new(name: String, namespaces: BTreeSet<String>, shards: Arc<Shards>, store: S, health: Arc<Health>) -> Self {
        let plan = Plan::new(name.clone(), shards.count(), namespaces);
        Self { name, plan, store, shards, held: BTreeMap::new(), vacated: Arc::default(), health }
    }

    /// Takes part until `shutdown`, then hands every shard over.
    pub async fn run(mut self, shutdown: &CancellationToken) {
        let mut outage = Outage::default();
        shutdown
            .run_until_cancelled(async {
                loop {
                    self.round(&mut outage).await;
                    self.pause().await;
                }
            })
            .await;
        tracing::info!("handing over");
        self.plan.leave(Instant::now());
        // Drains get their time to finish even if the API server hangs.
        if timeout(SUCCESSOR_PATIENCE, self.hand_over(&mut outage)).await.is_err() {
            self.stop_shards();
            self.hand_over(&mut outage).await;
        }
    }

    /// Ends with a round that began with nothing held, so that the Lease is left empty if it can be.
    async fn hand_over(&mut self, outage: &mut Outage) {
        loop {
            self.forget_vacated();
            let done = self.held.is_empty();
            self.round(outage).await;
            if done {
                return;
            }
            self.pause().await;
        }
    }

    async fn round(&mut self, outage: &mut Outage) {
        let act = "renew the Lease";
        match self.try_round().await {
            Ok(()) => outage.ended(act),
            Err(error) => {
                outage.failed(act, &error);
                self.stop_shards();
                sleep(ROUND / 2).await;
            }
        }
    }

    async fn try_round(&mut self) -> Result<(), ApiError> {
        let asked = Instant::now();
        let records = self.store.list().await?;
        let expired = self.plan.observe(&records, asked, Instant::now());
        self.stop_shards();
        self.forget_vacated();
        self.start_shards();

        let sent = Instant::now();
        if let Some(advert) = self.plan.begin_renewal(self.held.keys().copied(), sent) {
            let own = records.iter().find(|record| record.name == self.name);
            let version = self.store.write(&self.name, own.map(|own| &*own.version), &advert).await?;
            let deadline = self.plan.renewed(advert, version, sent);
            for (claim, _) in self.held.values() {
                claim.extend(deadline);
            }
            if self.health.lease_deadline.send_replace(Some(deadline)).is_some_and(|last| last <= Instant::now()) {
                self.health.lease_lapses.send_modify(|lapses| *lapses += 1);
            }
        } else if let Some(record) = expired.first() {
            // Only tidiness, and another replica may have been quicker.
            let _ = self.store.delete(record).await;
        }
        Ok(())
    }

    async fn pause(&self) {
        let waiting = self.plan.is_leaving() || self.plan.wanted().iter().any(|shard| !self.held.contains_key(shard));
        let _ = timeout(if waiting { HANDOVER_ROUND } else { ROUND }, self.vacated.notified()).await;
    }

    fn start_shards(&mut self) {
        let (before, namespaces) = (self.held.len(), Arc::new(self.plan.namespaces().clone()));
        for &shard in self.plan.wanted() {
            if !self.held.contains_key(&shard)
                && let Some(deadline) = self.plan.may_start(shard, Instant::now())
            {
                let claim = Claim::until(deadline);
                let (handing_over, vacated) = (CancellationToken::new(), self.vacated.clone());
                let namespaces = namespaces.clone();
                let tenure = Arc::new(Tenure { claim: claim.clone(), namespaces, handing_over, vacated });
                self.held.insert(shard, (claim, Arc::downgrade(&tenure)));
                self.shards.open(shard, tenure);
                self.health.shards_held.inc();
            }
        }
        if self.held.len() > before {
            tracing::info!(shards = self.health.shards_held.get(), "took {} shards", self.held.len() - before);
        }
    }

    fn stop_shards(&self) {
        let (mut lapsed, mut given) = (0, 0);
        for (&shard, (claim, _)) in &self.held {
            let is_held = claim.is_held();
            if (!is_held || self.plan.must_stop(shard, Instant::now())) && self.shards.close(shard) {
                *if is_held { &mut given } else { &mut lapsed } += 1;
                self.health.shards_held.dec();
            }
        }
        if lapsed > 0 {
            tracing::warn!(
                "lost {lapsed} shards, because the Lease was not renewed in time; their drains have stopped"
            );
        }
        if given > 0 {
            tracing::info!(shards = self.health.shards_held.get(), "giving up {given} shards");
        }
    }

    fn forget_vacated(&mut self) {
        self.held.retain(|_, (_, tenure)| tenure.strong_count() > 0);
    }
}

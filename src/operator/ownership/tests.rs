//! Whole replicas against a store in memory, on a virtual clock.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Mutex,
    time::Duration,
};

use async_trait::async_trait;
use rand::{Rng, SeedableRng, rngs::StdRng};
use tokio::{
    task::{JoinHandle, JoinSet},
    time::{Instant, sleep, timeout},
};

use super::{
    coordinator::LeaseStore,
    plan::{Advert, EXPIRY, HOLD, Record, shard_of},
    *,
};
use crate::operator::api_server::ApiError;

const SECOND: Duration = Duration::from_secs(1);
const RESOURCES: usize = 24;
const NAMESPACES: [&str; 3] = ["x", "y", "z"];
/// How long a drain takes to finish and commit.
const STOPPING: Duration = Duration::from_millis(700);

#[derive(Default)]
struct World {
    leases: BTreeMap<String, Record>,
    writes: u64,
    /// Each resource's latest owner.
    owners: BTreeMap<usize, Owner>,
    overlaps: Vec<String>,
    longest_gap: Duration,
}

struct Owner {
    replica: String,
    claim: Claim,
    stopped: Option<Instant>,
}

impl Owner {
    fn may_push(&self) -> bool {
        self.stopped.is_none() && self.claim.is_held()
    }
}

/// One replica's way to the store. A request that times out still lands, however late.
#[derive(Clone)]
struct Link {
    world: Arc<Mutex<World>>,
    /// The most that a request, or its reply, is delayed.
    delay: Arc<Mutex<(Duration, StdRng)>>,
}

impl Link {
    fn set_delay(&self, delay: Duration) {
        self.delay.lock().unwrap().0 = delay;
    }

    async fn call<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut World) -> Option<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let [there, back] = {
            let (most, random) = &mut *self.delay.lock().unwrap();
            [(); 2].map(|()| most.mul_f64(random.random_range(0.01..1.0)))
        };
        let world = self.world.clone();
        let request = tokio::spawn(async move {
            sleep(there).await;
            let result = act(&mut world.lock().unwrap());
            sleep(back).await;
            result
        });
        timeout(5 * SECOND, request).await.ok().and_then(Result::unwrap).ok_or(ApiError::TimedOut)
    }
}

#[async_trait]
impl LeaseStore for Link {
    async fn list(&self) -> Result<Vec<Record>, ApiError> {
        self.call(|world| Some(world.leases.values().cloned().collect())).await
    }

    async fn write(&self, name: &str, version: Option<&str>, advert: &Advert) -> Result<String, ApiError> {
        let (name, expected, advert) = (name.to_owned(), version.map(str::to_owned), advert.clone());
        self.call(move |world| {
            (world.leases.get(&name).map(|lease| &lease.version) == expected.as_ref()).then(|| {
                world.writes += 1;
                let version = world.writes.to_string();
                world.leases.insert(name.clone(), Record { name, version: version.clone(), advert });
                version
            })
        })
        .await
    }

    async fn delete(&self, record: &Record) -> Result<(), ApiError> {
        let Record { name, version, .. } = record.clone();
        self.call(move |world| (world.leases.get(&name)?.version == version).then(|| drop(world.leases.remove(&name))))
            .await
    }
}

struct Replica {
    link: Link,
    shutdown: CancellationToken,
    coordinator: JoinHandle<()>,
    _drains: JoinSet<()>,
}

impl Replica {
    async fn stop(self) {
        self.shutdown.cancel();
        self.coordinator.await.unwrap();
    }
}

const QUICK: Duration = Duration::from_millis(20);
const LOST: Duration = Duration::from_hours(1000);

#[derive(Default)]
struct Cluster(Arc<Mutex<World>>);

impl Cluster {
    fn start(&self, name: &str, shards: u32) -> Replica {
        self.start_in(name, shards, &[])
    }

    /// The resources are dealt out to [`NAMESPACES`].
    fn start_in(&self, name: &str, shards: u32, namespaces: &[&str]) -> Replica {
        let random = StdRng::seed_from_u64(shard_of(name, u32::MAX).into());
        let link = Link { world: self.0.clone(), delay: Arc::new(Mutex::new((QUICK, random))) };
        let shards = Arc::new(Shards::new(shards));
        let mut drains = JoinSet::new();
        for resource in 0..RESOURCES {
            if namespaces.is_empty() || namespaces.contains(&NAMESPACES[resource % 3]) {
                drains.spawn(drain(self.0.clone(), name.into(), shards.clone(), resource));
            }
        }
        let namespaces = namespaces.iter().map(ToString::to_string).collect();
        let coordinator = Coordinator::new(name.into(), namespaces, shards, link.clone(), Arc::default());
        let shutdown = CancellationToken::new();
        let signal = shutdown.clone();
        let coordinator = tokio::spawn(async move { coordinator.run(&signal).await });
        Replica { link, shutdown, coordinator, _drains: drains }
    }

    /// The replicas at work, once every resource has one. No resource ever had two.
    #[track_caller]
    fn workers(&self) -> Option<BTreeSet<String>> {
        let world = self.0.lock().unwrap();
        assert_eq!(world.overlaps, [""; 0]);
        let owner = |resource| world.owners.get(&resource).filter(|owner| owner.may_push());
        (0..RESOURCES).map(|resource| Some(owner(resource)?.replica.clone())).collect()
    }

    /// The time until exactly these replicas run every resource between them.
    async fn settles_on(&self, replicas: &[&str]) -> Duration {
        let start = Instant::now();
        while !self.workers().is_some_and(|workers| workers.iter().eq(replicas)) {
            assert!(start.elapsed() < 60 * SECOND, "{:?} is not {replicas:?}", self.workers());
            sleep(SECOND / 20).await;
        }
        start.elapsed()
    }

    fn longest_gap(&self) -> Duration {
        self.0.lock().unwrap().longest_gap
    }
}

async fn drain(world: Arc<Mutex<World>>, replica: String, shards: Arc<Shards>, resource: usize) {
    let id = ResourceId { namespace: NAMESPACES[resource % 3].into(), name: format!("r{resource}") };
    loop {
        let tenure = shards.tenure(&id).await;
        {
            let mut world = world.lock().unwrap();
            let owner = Owner { replica: replica.clone(), claim: tenure.claim.clone(), stopped: None };
            if let Some(last) = world.owners.insert(resource, owner) {
                if last.may_push() {
                    world.overlaps.push(format!("{id}: {replica} and {}", last.replica));
                }
                world.longest_gap = world.longest_gap.max(last.stopped.map_or(Duration::ZERO, |at| at.elapsed()));
            }
        }
        tenure.ended().await;
        sleep(STOPPING).await;
        let mut world = world.lock().unwrap();
        if let Some(owner) = world.owners.get_mut(&resource).filter(|owner| owner.replica == replica) {
            owner.stopped = Some(Instant::now());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_first_replica_starts_at_once_and_so_does_the_one_after_a_clean_exit() {
    let cluster = Cluster::default();
    let first = cluster.start("a", 256);
    assert!(cluster.settles_on(&["a"]).await < SECOND / 2);
    first.stop().await;
    let _second = cluster.start("b", 256);
    assert!(cluster.settles_on(&["b"]).await < SECOND / 2);
    sleep(EXPIRY + 3 * SECOND).await;
    assert!(cluster.0.lock().unwrap().leases.keys().eq(["b"]), "the Lease that was left is tidied away");
}

#[tokio::test(start_paused = true)]
async fn a_rolling_update_leaves_short_gaps_even_if_it_changes_the_number_of_shards() {
    for (before, after) in [(64, 64), (64, 7), (7, 64), (1, 2)] {
        let cluster = Cluster::default();
        let old = ["a", "b", "c"].map(|name| cluster.start(name, before));
        sleep(5 * SECOND).await;
        let mut new = Vec::new();
        for (old, name) in old.into_iter().zip(["d", "e", "f"]) {
            new.push(cluster.start(name, after));
            sleep(3 * SECOND).await;
            old.stop().await;
        }
        sleep(5 * SECOND).await;
        let workers = cluster.workers().unwrap();
        assert!(workers.iter().all(|name| name.as_str() >= "d") && (after < 64 || workers.len() == 3), "{workers:?}");
        assert!(cluster.longest_gap() < 2 * SECOND, "{before} to {after}: {:?}", cluster.longest_gap());
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_falls_silent_is_replaced_after_its_lease_expires_and_can_come_back() {
    let cluster = Cluster::default();
    let replicas = ["a", "b", "c"].map(|name| cluster.start(name, 64));
    cluster.settles_on(&["a", "b", "c"]).await;
    sleep(5 * SECOND).await;
    replicas[0].link.set_delay(LOST);
    let took = cluster.settles_on(&["b", "c"]).await;
    assert!(took > HOLD && took < EXPIRY + 3 * SECOND, "{took:?}");
    replicas[0].link.set_delay(QUICK);
    cluster.settles_on(&["a", "b", "c"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_short_outage_of_the_api_server_stops_nothing_and_a_long_one_everything() {
    let cluster = Cluster::default();
    let replicas = ["a", "b"].map(|name| cluster.start(name, 64));
    let set_delay = |delay| replicas.iter().for_each(|replica| replica.link.set_delay(delay));
    sleep(5 * SECOND).await;
    let claims: Vec<_> = cluster.0.lock().unwrap().owners.values().map(|owner| owner.claim.clone()).collect();
    set_delay(LOST);
    sleep(5 * SECOND).await;
    set_delay(QUICK);
    sleep(30 * SECOND).await;
    assert!(claims.len() == RESOURCES && claims.iter().all(Claim::is_held));
    set_delay(LOST);
    sleep(HOLD).await;
    assert!(!claims.iter().any(Claim::is_held));
    sleep(60 * SECOND).await;
    set_delay(QUICK);
    assert!(cluster.settles_on(&["a", "b"]).await < 10 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_replica_leaves_in_good_time_without_the_api_server() {
    let cluster = Cluster::default();
    let [leaver, _other] = ["a", "b"].map(|name| cluster.start(name, 64));
    sleep(5 * SECOND).await;
    leaver.link.set_delay(LOST);
    timeout(15 * SECOND, leaver.stop()).await.unwrap();
    cluster.settles_on(&["b"]).await;
}

#[tokio::test(start_paused = true)]
async fn every_resource_has_an_owner_whatever_namespaces_each_replica_watches() {
    let cluster = Cluster::default();
    let _apart = [cluster.start_in("a", 64, &["x", "y"]), cluster.start_in("b", 64, &["z"])];
    sleep(5 * SECOND).await;
    assert_eq!(cluster.settles_on(&["a", "b"]).await, Duration::ZERO);

    let overlapping = cluster.start_in("c", 7, &["y", "z"]);
    cluster.settles_on(&["a", "c"]).await;
    let all = [cluster.start("d", 64), cluster.start("e", 64)];
    cluster.settles_on(&["d", "e"]).await;
    for replica in all {
        replica.stop().await;
    }
    cluster.settles_on(&["a", "c"]).await;
    overlapping.stop().await;
    cluster.settles_on(&["a", "b"]).await;
    assert!(cluster.longest_gap() < 3 * SECOND, "{:?}", cluster.longest_gap());
}

#[tokio::test(start_paused = true)]
async fn a_deleted_lease_still_counts_until_it_would_have_expired() {
    let cluster = Cluster::default();
    let replicas = ["a", "b"].map(|name| cluster.start(name, 64));
    sleep(5 * SECOND).await;
    replicas[0].link.set_delay(LOST);
    cluster.0.lock().unwrap().leases.clear();
    assert!(cluster.settles_on(&["b"]).await > HOLD);
}

#[tokio::test(start_paused = true)]
async fn no_sequence_of_faults_gives_a_resource_two_owners_or_leaves_it_with_none() {
    for seed in 0..10 {
        let mut random = StdRng::seed_from_u64(seed);
        let cluster = Cluster::default();
        let mut replicas = Vec::<Replica>::new();
        for step in 0..40 {
            let chosen = random.random_range(0..replicas.len().max(1));
            match random.random_range(0..6) {
                fault if replicas.len() < 2 || (fault == 0 && replicas.len() < 5) => {
                    let lists: [&[&str]; 5] = [&[], &NAMESPACES, &["x", "y"], &["y", "z"], &["z"]];
                    let namespaces = if seed % 2 == 0 { &[] } else { lists[random.random_range(0..5)] };
                    let shards = [3, 8, 8][random.random_range(0..3)];
                    replicas.push(cluster.start_in(&format!("{seed}-{step}"), shards, namespaces));
                }
                1 => drop(tokio::spawn(replicas.swap_remove(chosen).stop())),
                2 => {
                    replicas[chosen].link.set_delay([SECOND, 4 * SECOND, 30 * SECOND, LOST][random.random_range(0..4)]);
                }
                _ => replicas[chosen].link.set_delay(QUICK),
            }
            sleep(SECOND.mul_f64(random.random_range(0.0..2.3_f64).powi(4))).await;
        }
        for replica in &replicas {
            replica.link.set_delay(QUICK);
        }
        // So that someone watches each namespace.
        let _last = (seed % 2 == 1).then(|| [["x", "y"], ["y", "z"]].map(|list| cluster.start_in(list[0], 8, &list)));
        sleep(90 * SECOND).await;
        assert!(cluster.workers().is_some(), "seed {seed}");
    }
}

#[test]
fn resources_spread_evenly_and_hash_the_same_in_every_version() {
    let mut sizes = [0; 8];
    for resource in 0..8000 {
        sizes[shard_of(&format!("shop/orders-{resource}"), 8) as usize] += 1;
    }
    assert!(sizes.iter().all(|size| (900..1100).contains(size)), "{sizes:?}");
    assert_eq!(["shop/orders", "a/b"].map(|resource| shard_of(resource, 4096)), [3896, 3882]);
}

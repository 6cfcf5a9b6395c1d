//! Decides which shards to claim, start and stop. It has no I/O and no clock.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

pub const RENEW_EVERY: Duration = Duration::from_secs(2);
/// How long after sending a renewal a replica may push.
pub const HOLD: Duration = Duration::from_secs(14);
/// How long a Lease must be seen unchanged before it counts for nothing. The time beyond [`HOLD`] is
/// for what was cancelled at the deadline to end.
pub const EXPIRY: Duration = Duration::from_secs(18);
/// How long a replica that is leaving keeps a shard running while its successor has not claimed it.
pub const SUCCESSOR_PATIENCE: Duration = Duration::from_secs(3);

/// What a replica says on its Lease. Replicas of different versions read each other's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Advert {
    /// The number of shards, which gives `claimed` its meaning.
    pub shards: u32,
    /// The namespaces for which it claims them. Empty means all.
    pub namespaces: BTreeSet<String>,
    /// All that it watches, if that is more than `namespaces`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watched: Option<BTreeSet<String>>,
    /// It wants no more shards.
    pub leaving: bool,
    /// The shards that it runs, is stopping, or waits for.
    pub claimed: BTreeSet<u32>,
}

impl Advert {
    /// The safe reading of a Lease that cannot be understood.
    pub fn claiming_everything() -> Self {
        Self { shards: 1, namespaces: BTreeSet::new(), watched: None, leaving: true, claimed: [0].into() }
    }

    /// A shard is a range of hashes, so claims can be compared across a change of the number of shards.
    fn overlaps(&self, shard: u32, of: u32) -> bool {
        let (shard, of, theirs) = (u64::from(shard), u64::from(of), u64::from(self.shards.max(1)));
        let (first, last) = (shard * theirs / of, ((shard + 1) * theirs - 1) / of);
        self.claimed.range(first as u32..=last as u32).next().is_some()
    }

    fn watched(&self) -> &BTreeSet<String> {
        self.watched.as_ref().unwrap_or(&self.namespaces)
    }

    /// Of the replicas that watch a namespace, those of the highest rank run it: the ones that watch the most.
    fn rank(&self) -> (bool, usize, &BTreeSet<String>) {
        (self.watched().is_empty(), self.watched().len(), self.watched())
    }
}

/// Whether `namespaces`, of which none means all, has this one.
pub fn covers(namespaces: &BTreeSet<String>, namespace: &str) -> bool {
    namespaces.is_empty() || namespaces.contains(namespace)
}

fn meet(ours: &BTreeSet<String>, theirs: &BTreeSet<String>) -> bool {
    ours.is_empty() || ours.iter().any(|namespace| covers(theirs, namespace))
}

/// A Lease, as the API server holds it.
#[derive(Clone, Debug)]
pub struct Record {
    pub name: String,
    pub version: String,
    pub advert: Advert,
}

struct Peer {
    record: Record,
    unchanged_since: Instant,
}

/// A write of our own Lease that is known to be its latest.
struct Renewal {
    advert: Advert,
    version: String,
    sent: Instant,
}

/// One replica's view. Each round begins with [`Plan::observe`], and may end with a renewal.
pub struct Plan {
    name: String,
    /// `claimed` holds the shards that are ours by right.
    wish: Advert,
    /// The namespaces that are ours by right, while they differ from those that we claim shards for.
    next_namespaces: Option<BTreeSet<String>>,
    /// The live replicas that can meet our resources.
    peers: BTreeMap<String, Advert>,
    seen: BTreeMap<String, Peer>,
    renewal: Option<Renewal>,
    leaving_since: Option<Instant>,
}

impl Plan {
    pub fn new(name: String, shards: u32, namespaces: BTreeSet<String>) -> Self {
        let wish = Advert { shards, namespaces, watched: None, leaving: false, claimed: BTreeSet::new() };
        let (peers, seen) = Default::default();
        Self { name, wish, next_namespaces: None, peers, seen, renewal: None, leaving_since: None }
    }

    /// Takes in a consistent list of all Leases, and returns those that have expired.
    pub fn observe(&mut self, records: &[Record], asked: Instant, answered: Instant) -> Vec<Record> {
        let own = records.iter().find(|record| record.name == self.name);
        self.renewal.take_if(|renewal| own.is_none_or(|own| own.version != renewal.version));
        for record in records.iter().filter(|record| record.name != self.name) {
            if self.seen.get(&record.name).is_none_or(|peer| peer.record.version != record.version) {
                self.seen.insert(record.name.clone(), Peer { record: record.clone(), unchanged_since: answered });
            }
        }
        // A Lease that has been deleted counts until it would have expired: its holder may not know.
        let is_live = |peer: &Peer| asked < peer.unchanged_since + EXPIRY;
        self.seen.retain(|name, peer| is_live(peer) || records.iter().any(|record| record.name == *name));
        self.peers = (self.seen.iter())
            .filter(|(_, peer)| is_live(peer) && meet(peer.record.advert.watched(), self.wish.watched()))
            .map(|(name, peer)| (name.clone(), peer.record.advert.clone()))
            .collect();
        let ours = self.namespaces_by_right();
        self.wish.claimed = if ours.as_ref() == Some(&self.wish.namespaces) { self.share() } else { BTreeSet::new() };
        self.next_namespaces = ours.filter(|ours| *ours != self.wish.namespaces && !self.wish.leaving);
        self.seen.values().filter(|peer| !is_live(peer)).map(|peer| peer.record.clone()).collect()
    }

    /// Those that no replica of a higher rank watches; `None` if that leaves none.
    fn namespaces_by_right(&self) -> Option<BTreeSet<String>> {
        let higher = || self.peers.values().filter(|advert| !advert.leaving && advert.rank() > self.wish.rank());
        let mut ours = self.wish.watched().clone();
        ours.retain(|namespace| !higher().any(|advert| covers(advert.watched(), namespace)));
        (!ours.is_empty() || self.wish.watched().is_empty()).then_some(ours)
    }

    /// Rendezvous hashing, so that a replica that comes or goes moves only its own share. While replicas
    /// disagree on the number of shards, those with the most do the work.
    fn share(&self) -> BTreeSet<u32> {
        let staying = || self.peers.iter().filter(|(_, advert)| !advert.leaving && advert.rank() == self.wish.rank());
        if self.wish.leaving || staying().any(|(_, advert)| advert.shards > self.wish.shards) {
            return BTreeSet::new();
        }
        let rivals: Vec<_> = staying().filter(|(_, advert)| advert.shards == self.wish.shards).collect();
        let wins = |shard: &u32| {
            let score = |name: &str| hash(name.bytes().chain(shard.to_be_bytes()));
            rivals.iter().all(|(rival, _)| (score(rival), *rival) < (score(&self.name), &self.name))
        };
        (0..self.wish.shards).filter(wins).collect()
    }

    pub fn leave(&mut self, now: Instant) {
        self.leaving_since.get_or_insert(now);
        self.wish.leaving = true;
        self.wish.claimed.clear();
    }

    pub fn is_leaving(&self) -> bool {
        self.wish.leaving
    }

    /// The shards that are ours by right.
    pub fn wanted(&self) -> &BTreeSet<u32> {
        &self.wish.claimed
    }

    /// The namespaces that a shard runs for. They change only while no shard is held.
    pub fn namespaces(&self) -> &BTreeSet<String> {
        &self.wish.namespaces
    }

    /// The deadline until which a wanted shard may run, if it may start. Ask right after `observe`.
    pub fn may_start(&self, shard: u32, now: Instant) -> Option<Instant> {
        let renewal = self.renewal.as_ref().filter(|renewal| renewal.advert.claimed.contains(&shard))?;
        Some(renewal.sent + HOLD).filter(|deadline| now < *deadline && !self.is_claimed_by_a_peer(shard))
    }

    /// A shard runs until its successor is waiting for it, which keeps the gap short.
    pub fn must_stop(&self, shard: u32, now: Instant) -> bool {
        let must_leave = self
            .leaving_since
            .is_some_and(|since| now >= since + SUCCESSOR_PATIENCE || self.peers.values().all(|advert| advert.leaving));
        must_leave
            || self.next_namespaces.is_some()
            || (!self.wish.claimed.contains(&shard) && self.is_claimed_by_a_peer(shard))
    }

    fn is_claimed_by_a_peer(&self, shard: u32) -> bool {
        let mut rivals = self.peers.values().filter(|advert| meet(&advert.namespaces, &self.wish.namespaces));
        rivals.any(|advert| advert.overlaps(shard, self.wish.shards))
    }

    /// What to write to our Lease, if it is time to. Nothing starts until the write is known to have landed.
    pub fn begin_renewal(&mut self, held: impl ExactSizeIterator<Item = u32>, now: Instant) -> Option<Advert> {
        if let Some(namespaces) = self.next_namespaces.take_if(|_| held.len() == 0) {
            self.wish.watched = Some(self.wish.watched().clone()).filter(|watched| *watched != namespaces);
            self.wish.namespaces = namespaces;
            self.wish.claimed = self.share();
        }
        let mut advert = self.wish.clone();
        advert.claimed.extend(held);
        self.renewal.take_if(|last| last.advert != advert || now >= last.sent + RENEW_EVERY);
        self.renewal.is_none().then_some(advert)
    }

    /// Notes a write that landed, and returns the new deadline of the shards that are held.
    pub fn renewed(&mut self, advert: Advert, version: String, sent: Instant) -> Instant {
        self.renewal = Some(Renewal { advert, version, sent });
        sent + HOLD
    }
}

pub fn shard_of(resource: &str, shards: u32) -> u32 {
    ((u128::from(hash(resource.bytes())) * u128::from(shards)) >> 64) as u32
}

/// FNV-1a, with a final mix to spread similar names. Every version must agree on it, so it can never change.
fn hash(bytes: impl Iterator<Item = u8>) -> u64 {
    let fnv =
        bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    let mixed = (fnv ^ (fnv >> 33)).wrapping_mul(0xff51_afd7_ed55_8ccd);
    (mixed ^ (mixed >> 33)).wrapping_mul(0xc4ce_b9fe_1a85_ec53)
}

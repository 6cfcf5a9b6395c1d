//! Reads the Secrets and ConfigMaps that resources name. Each is fetched by name, again and again:
//! a watch would need the right to list them all.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use futures::future::{join_all, select_all};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, Client};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use super::{
    api_server::{ApiError, Outage, call},
    budget::{Budget, Priority},
};
use crate::{
    api::{Reference, ReferenceKind, Spec, references},
    connect::{Lock, Problem, Secrets},
};

/// How often an object is read while all who use it are well.
const REFRESH: Duration = Duration::from_secs(30);
/// How often while one of them is not, and the object may be the cause.
const HURRIED_REFRESH: Duration = Duration::from_secs(2);
/// First reads hold up a start or a handover. Refreshes go on for ever.
const FIRST_READS_PER_SECOND: u32 = 500;
const REFRESHES_PER_SECOND: u32 = 50;

type Data = BTreeMap<String, Vec<u8>>;
/// `None` until the first read has ended; `Ok(None)` if there is no such object.
type Reading = Option<Result<Option<Data>, Problem>>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    namespace: String,
    kind: ReferenceKind,
    name: String,
}

#[derive(Default)]
struct Entry {
    reading: watch::Sender<Reading>,
    hurry: Notify,
}

/// Reads each object once for all who use it, and forgets it when nobody does.
#[derive(Clone)]
pub struct SecretReader {
    client: Client,
    entries: Arc<Lock<HashMap<Key, Arc<Entry>>>>,
    first_reads: Budget,
    refreshes: Budget,
}

impl SecretReader {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            entries: Arc::default(),
            first_reads: Budget::per_second(FIRST_READS_PER_SECOND),
            refreshes: Budget::per_second(REFRESHES_PER_SECOND),
        }
    }

    fn subscribe(&self, key: &Key) -> Subscription {
        let mut entries = self.entries.lock();
        let entry = entries.entry(key.clone()).or_insert_with(|| {
            let entry = Arc::<Entry>::default();
            tokio::spawn(self.clone().serve(key.clone(), entry.clone()));
            entry
        });
        Subscription { reading: entry.reading.subscribe(), entry: entry.clone() }
    }

    async fn serve(self, key: Key, entry: Arc<Entry>) {
        loop {
            tokio::select! {
                () = entry.reading.closed() => {}
                () = self.keep_fresh(&key, &entry) => {}
            }
            // Subscribing takes this lock, so nobody can be left with an entry that is not served.
            let mut entries = self.entries.lock();
            if entry.reading.is_closed() {
                entries.remove(&key);
                return;
            }
        }
    }

    async fn keep_fresh(&self, key: &Key, entry: &Entry) {
        let act = format!("read {:?} {}/{}", key.kind, key.namespace, key.name);
        let mut outage = Outage::default();
        let mut turn = self.first_reads.turn(Priority::Prompt).await;
        loop {
            let result = self.read(key).await;
            drop(turn);
            match &result {
                Ok(_) => outage.ended(&act),
                Err(error) => outage.failed(&act, error),
            }
            let failed = result.is_err();
            let reading = Some(result.map_err(|error| unreadable(key, &error.to_string())));
            entry.reading.send_if_modified(|last| {
                // An outage of the API server must not take away a password that works.
                let keep_last = *last == reading || (failed && matches!(last, Some(Ok(_))));
                if !keep_last {
                    *last = reading;
                }
                !keep_last
            });
            sleep(HURRIED_REFRESH).await;
            if !failed {
                let _ = timeout(REFRESH.saturating_sub(HURRIED_REFRESH), entry.hurry.notified()).await;
            }
            turn = self.refreshes.turn(Priority::Prompt).await;
        }
    }

    async fn read(&self, Key { namespace, kind, name }: &Key) -> Result<Option<Data>, ApiError> {
        let client = self.client.clone();
        let (binary, text) = match kind {
            ReferenceKind::Secret => match call(Api::<Secret>::namespaced(client, namespace).get_opt(name)).await? {
                Some(secret) => (secret.data, None),
                None => return Ok(None),
            },
            ReferenceKind::ConfigMap => {
                match call(Api::<ConfigMap>::namespaced(client, namespace).get_opt(name)).await? {
                    Some(map) => (map.binary_data, map.data),
                    None => return Ok(None),
                }
            }
        };
        let binary = binary.into_iter().flatten().map(|(key, value)| (key, value.0));
        let text = text.into_iter().flatten().map(|(key, value)| (key, value.into_bytes()));
        Ok(Some(binary.chain(text).collect()))
    }
}

fn unreadable(Key { kind, name, .. }: &Key, cause: &str) -> Problem {
    Problem::new("SecretUnreadable", format!("the operator cannot read {kind:?} {name:?}: {cause}"))
}

struct Subscription {
    entry: Arc<Entry>,
    reading: watch::Receiver<Reading>,
}

/// The objects that one resource names, all in its own namespace.
pub struct Subscriptions<'a> {
    reader: &'a SecretReader,
    namespace: &'a str,
    objects: BTreeMap<Key, Subscription>,
}

impl<'a> Subscriptions<'a> {
    pub fn new(reader: &'a SecretReader, namespace: &'a str) -> Self {
        Self { reader, namespace, objects: BTreeMap::new() }
    }

    /// Follows just the objects that `spec` names, and waits up to `patience` for those not yet read.
    pub async fn follow(&mut self, spec: &Spec, patience: Duration) {
        let keys = references(spec).into_iter().map(|reference| self.key(&reference));
        self.objects = keys.map(|key| (key.clone(), self.reader.subscribe(&key))).collect();
        // A Secret is often changed together with the spec.
        self.hurry();
        let reads = self.objects.values_mut().map(async |object| {
            let _ = object.reading.wait_for(Option::is_some).await;
        });
        let _ = timeout(patience, join_all(reads)).await;
    }

    /// Resolves once an object differs from what `resolve` last saw. They are read more often while `ailing`.
    pub async fn changed(&mut self, ailing: impl Fn() -> bool) {
        if self.objects.is_empty() {
            return std::future::pending().await;
        }
        loop {
            let changes = select_all(self.objects.values_mut().map(|object| Box::pin(object.reading.changed())));
            if timeout(HURRIED_REFRESH, changes).await.is_ok() {
                return;
            }
            if ailing() {
                self.hurry();
            }
        }
    }

    pub fn resolve(&mut self, spec: &Spec) -> Secrets {
        let readings: BTreeMap<_, _> = self
            .objects
            .iter_mut()
            .map(|(key, object)| (key.clone(), object.reading.borrow_and_update().clone()))
            .collect();
        Secrets::resolve(spec, |reference| {
            let key = self.key(reference);
            match readings.get(&key) {
                Some(Some(reading)) => reading.as_ref().map(Option::as_ref).map_err(Problem::clone),
                _ => Err(unreadable(&key, "the API server has not answered yet")),
            }
        })
    }

    fn hurry(&self) {
        for object in self.objects.values() {
            object.entry.hurry.notify_one();
        }
    }

    fn key(&self, reference: &Reference) -> Key {
        Key { namespace: self.namespace.into(), kind: reference.kind, name: reference.name.clone() }
    }
}

#[cfg(test)]
mod tests;

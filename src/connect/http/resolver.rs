use std::{collections::BTreeMap, net::SocketAddr};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::connect::{Lock, Problem, address};

type Lookup = Shared<BoxFuture<'static, Result<Vec<SocketAddr>, Problem>>>;

static IN_FLIGHT: Lock<BTreeMap<String, Lookup>> = Lock::new(BTreeMap::new());

/// Resolves through [`address::resolve`]. A lookup holds a thread that cannot be cancelled, so all
/// who ask for one name share one lookup, and a name that hangs cannot use up the threads.
pub struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let lookup =
            IN_FLIGHT.lock().entry(name.as_str().to_owned()).or_insert_with_key(|host| start(host.clone())).clone();
        Box::pin(async move { Ok(Box::new(lookup.await?.into_iter()) as Addrs) })
    }
}

fn start(host: String) -> Lookup {
    let task = tokio::spawn(async move {
        let addresses = address::resolve(&host, 0).await;
        IN_FLIGHT.lock().remove(&host);
        addresses
    });
    task.map(|ended| ended.unwrap_or_else(|error| Err(Problem::new("Unreachable", error.to_string())))).boxed().shared()
}

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Weak},
    time::Duration,
};

use reqwest::{Request, Response, redirect};
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::Url;

use super::{failure, permit, resolver::Resolver};
use crate::{
    api::Tls,
    connect::{Lock, Problem, Secrets, address, tls::Settings},
};

/// Below the minute after which load balancers commonly drop an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// A pool of connections, shared by all with equal TLS settings.
///
/// It speaks HTTP/1.1 and has no cap on connections, so a request never waits behind another.
/// Credentials travel with each request and are never kept here.
#[derive(Debug)]
pub struct Client {
    pool: reqwest::Client,
    tls: Arc<ClientConfig>,
}

impl Client {
    /// The client for requests to `url`.
    pub fn shared(url: &Url, tls: Option<&Tls>, secrets: &Secrets) -> Result<Arc<Self>, Problem> {
        static CLIENTS: LazyLock<Lock<HashMap<Settings, Weak<Client>>>> = LazyLock::new(Lock::default);
        if tls.is_some() && url.scheme() != "https" {
            return Err(Problem::stalled("TlsInvalid", "tls is set, so the URL must begin with https://"));
        }
        let settings = Settings::resolve(tls, secrets)?;
        let mut clients = CLIENTS.lock();
        clients.retain(|_, client| client.strong_count() > 0);
        if let Some(client) = clients.get(&settings).and_then(Weak::upgrade) {
            return Ok(client);
        }
        let client = Arc::new(Self::new(settings.client_config()?)?);
        clients.insert(settings, Arc::downgrade(&client));
        Ok(client)
    }

    fn new(tls: ClientConfig) -> Result<Self, Problem> {
        let pool = reqwest::Client::builder()
            .tls_backend_preconfigured(tls.clone())
            .dns_resolver(Resolver)
            .redirect(redirect::Policy::none())
            .no_proxy()
            .pool_idle_timeout(IDLE_TIMEOUT)
            .user_agent(concat!("gaardrail/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|error| Problem::new("TlsInvalid", error.to_string()))?;
        Ok(Self { pool, tls: Arc::new(tls) })
    }

    /// Sends the request. `timeout` runs until the end of the reply's body.
    pub async fn send(&self, mut request: Request, timeout: Duration) -> Result<Response, Problem> {
        permit(request.url())?;
        *request.timeout_mut() = Some(timeout);
        let url = request.url().clone();
        self.pool.execute(request).await.map_err(|error| failure(&url, &error))
    }

    /// Connects, and shakes hands if the URL is https, but sends no request.
    pub(super) async fn dial(&self, url: &Url) -> Result<(), Problem> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let addresses = address::resolve(host, url.port_or_known_default().unwrap_or_default()).await?;
        let stream = TcpStream::connect(&*addresses).await.map_err(|error| failure(url, &error))?;
        if url.scheme() == "https" {
            let name = ServerName::try_from(host.to_owned()).map_err(|error| failure(url, &error))?;
            TlsConnector::from(self.tls.clone()).connect(name, stream).await.map_err(|error| failure(url, &error))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_tls_settings_share_a_client() {
        let client = |url: &str, tls| Client::shared(&url.parse().unwrap(), tls, &Secrets::default());
        let unverified = Tls { insecure_skip_verify: true, ..Tls::default() };
        let first = client("https://a", None).unwrap();
        assert!(Arc::ptr_eq(&first, &client("https://b", None).unwrap()));
        assert!(!Arc::ptr_eq(&first, &client("https://a", Some(&unverified)).unwrap()));
        assert!(client("http://a", Some(&unverified)).unwrap_err().stalled, "tls never falls back to clear text");
    }
}

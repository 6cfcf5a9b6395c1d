//! AWS clients: whose keys they sign with, and where they may send.

pub mod cloud_watch;
mod errors;
mod hosts;
mod transport;

use std::sync::Arc;

use aws_config::{BehaviorVersion, Region, SdkConfig, retry::RetryConfig};
use aws_sdk_sqs::config::{Credentials, SharedCredentialsProvider, StalledStreamProtectionConfig};
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use url::Url;

pub use self::errors::problem;
use super::{Context, Problem, http};
use crate::api::{AwsCredentials, Tls};

/// The fields of a spec that say how to reach one AWS service.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    /// The first label of the service's host name.
    pub service: &'static str,
    pub region: &'a str,
    pub endpoint: Option<&'a str>,
    pub credentials: Option<&'a AwsCredentials>,
    pub tls: Option<&'a Tls>,
}

/// A [`Section`] that has been vetted, with its Secrets resolved.
#[derive(Clone)]
pub struct Access {
    region: Region,
    endpoint: Option<Url>,
    /// `None` is the process's own identity.
    keys: Option<Credentials>,
    http: Arc<http::Client>,
}

impl Access {
    pub fn new(section: Section<'_>, context: &Context) -> Result<Self, Problem> {
        let Section { service, region, credentials, tls, .. } = section;
        let endpoint = section.endpoint.map(http::parse_url).transpose()?;
        if !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(Problem::stalled("InvalidRegion", "region must be a region's name, such as eu-west-1"));
        }
        if credentials.is_none() {
            permit_identity(section, endpoint.as_ref(), context)?;
        }
        let regional = || http::parse_url(&format!("https://{service}.{region}.amazonaws.com"));
        let http = http::Client::shared(&endpoint.clone().map_or_else(regional, Ok)?, tls, &context.secrets)?;
        let keys = credentials.map(|credentials| keys(credentials, context)).transpose()?;
        Ok(Self { region: Region::new(region.to_owned()), endpoint, keys, http })
    }

    /// The same access to another service. A stand-in for AWS serves them all at one address.
    #[must_use]
    pub fn leaving(&self, service: &str) -> Self {
        let stand_in = self.endpoint.clone().filter(|url| !hosts::is_aws(url, service, self.region.as_ref()));
        Self { endpoint: stand_in, ..self.clone() }
    }

    /// With keys from a Secret, nothing is taken from the process's environment or files.
    pub async fn config(&self) -> SdkConfig {
        let mut config = match &self.keys {
            Some(keys) => SdkConfig::builder().credentials_provider(SharedCredentialsProvider::new(keys.clone())),
            None => Box::pin(own_identity(self.region.clone())).await.into_builder(),
        };
        if let Some(endpoint) = &self.endpoint {
            config = config.endpoint_url(endpoint.as_str().trim_end_matches('/'));
        }
        config
            .behavior_version(BehaviorVersion::latest())
            .region(self.region.clone())
            .http_client(transport::through(self.http.clone()))
            .retry_config(RetryConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .build()
    }
}

/// The identity comes through a client of its own, as it may be served on a link-local address.
async fn own_identity(region: Region) -> SdkConfig {
    let client = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::AwsLc)).build_https();
    aws_config::defaults(BehaviorVersion::latest()).region(region).http_client(client).load().await
}

/// A signed request carries the session token, so a tenant must not choose who receives it.
fn permit_identity(section: Section<'_>, endpoint: Option<&Url>, context: &Context) -> Result<(), Problem> {
    let refused = |message| Err(Problem::stalled("CloudIdentityRefused", message));
    let goes_to_aws = hosts::is_region(section.region)
        && section.tls.is_none()
        && endpoint.is_none_or(|url| hosts::is_aws(url, section.service, section.region));
    if !context.allow_cloud_identity {
        refused("set credentials, or install the chart with allowCloudIdentity=true to use the pod's identity")
    } else if goes_to_aws || context.is_standalone {
        Ok(())
    } else {
        refused(
            "the pod's identity signs only for AWS's own https endpoint of the region, with no tls; set credentials",
        )
    }
}

fn keys(credentials: &AwsCredentials, context: &Context) -> Result<Credentials, Problem> {
    let secrets = &context.secrets;
    let id = secrets.get(&credentials.access_key_id_from)?.trim();
    let secret = secrets.get(&credentials.secret_access_key_from)?.trim();
    let token = secrets.optional(credentials.session_token_from.as_ref())?.map(str::trim);
    // The SDK panics on what cannot be a header.
    if [id, token.unwrap_or_default()].iter().any(|text| !text.chars().all(|c| c.is_ascii_graphic())) {
        return Err(Problem::new("SecretInvalid", "the AWS key id or session token holds a space or a line break"));
    }
    Ok(Credentials::new(id, secret, token.map(str::to_owned), None, "Secret"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenant_gets_the_identity_only_if_allowed_and_only_towards_aws() {
        let aws = Section { service: "sqs", region: "eu-west-1", endpoint: None, credentials: None, tls: None };
        let allowed = Context { allow_cloud_identity: true, ..Context::default() };
        let standalone = Context { is_standalone: true, ..allowed.clone() };
        let refusal =
            |section: Section<'_>, context: &Context| Access::new(section, context).err().map(|problem| problem.reason);
        assert_eq!(refusal(aws, &allowed), None);
        assert_eq!(refusal(aws, &Context::default()), Some("CloudIdentityRefused"));

        let unverified = Tls { insecure_skip_verify: true, ..Tls::default() };
        for elsewhere in [
            Section { endpoint: Some("https://127.0.0.1"), ..aws },
            Section { region: "s3", ..aws },
            Section { tls: Some(&unverified), ..aws },
        ] {
            assert_eq!(refusal(elsewhere, &allowed), Some("CloudIdentityRefused"));
            assert_eq!(refusal(elsewhere, &standalone), None);
        }
        assert_eq!(refusal(Section { region: "x.example/", ..aws }, &allowed), Some("InvalidRegion"));
    }
}

//! A region, an endpoint and credentials, found as the AWS SDKs find them.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use object_store::{CredentialProvider, aws::AwsCredential};
use purlin_model::{Diagnostic, Result};
use reqsign_aws_core::{DefaultCredentialProvider, SharedConfig};
use reqsign_core::{Context, ProvideCredential};
use tokio::sync::Mutex;
use url::Url;

use super::{host, parse_endpoint};
use crate::{
    Variables,
    address::Address,
    http_client::{Http, login_failure},
};

const RENEWAL_MARGIN: Duration = Duration::from_secs(300);
/// Servers other than AWS mostly ignore the region, but a signature needs one.
const ANY_REGION: &str = "us-east-1";

#[derive(Debug)]
pub(super) struct Session {
    pub(super) region: String,
    pub(super) http: Http,
    endpoint: Option<String>,
    plain_http: bool,
    context: Context,
    chain: DefaultCredentialProvider,
    cached: Mutex<Option<Cached>>,
}

#[derive(Debug)]
struct Cached {
    credential: Arc<AwsCredential>,
    expires: Option<SystemTime>,
}

impl Session {
    /// Takes the parameters that all AWS URLs share. `service` is as in `AWS_ENDPOINT_URL_<service>`.
    pub(super) async fn open(address: &mut Address, variables: &Variables, service: &str) -> Result<Self> {
        address.take("awssdk");
        for name in ["dualstack", "fips"] {
            address.refuse_switch(name, "name that endpoint with the parameter `endpoint`")?;
        }
        let http = Http::new()?;
        let context = host::context(variables, http.clone());
        let (mut chain, mut config) = (DefaultCredentialProvider::builder(), SharedConfig::new());
        if let Some(profile) = address.take("profile") {
            (chain, config) = (chain.no_env().with_profile(&profile), config.with_profile(profile));
        }
        if !variables.get("AWS_EC2_METADATA_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("false")) {
            chain = chain.no_imds();
        }
        let profile = config.load(&context).await;
        let profile = profile.map_err(|error| Diagnostic::error("cannot read your AWS settings").caused_by(&error))?;
        let endpoint = (address.take("endpoint"))
            .or_else(|| variables.get(&format!("AWS_ENDPOINT_URL_{service}")))
            .or_else(|| profile.endpoint_url().map(str::to_owned));
        let region = (address.take("region").or_else(|| profile.region().map(str::to_owned)))
            .or_else(|| endpoint.as_ref().map(|_| ANY_REGION.to_owned()))
            .ok_or_else(|| {
                Diagnostic::error("no AWS region is set")
                    .with_help("add `?region=REGION` to the URL, or set AWS_REGION or the profile's `region`")
            })?;
        let plain_http = address.take_switch(&["disableSSL", "disable_https"])?;
        Ok(Self { region, http, endpoint, plain_http, context, chain: chain.build(), cached: Mutex::default() })
    }

    /// Where `service` is.
    pub(super) fn endpoint(&self, service: &str) -> Result<Url> {
        let domain = if self.region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let standard = || format!("{service}.{}.{domain}", self.region);
        parse_endpoint(&self.endpoint.clone().unwrap_or_else(standard), self.plain_http)
    }

    pub(super) async fn credential(&self) -> Result<Arc<AwsCredential>> {
        let mut cached = self.cached.lock().await;
        let is_fresh = |cached: &&Cached| cached.expires.is_none_or(|time| SystemTime::now() + RENEWAL_MARGIN < time);
        if let Some(cached) = cached.as_ref().filter(is_fresh) {
            return Ok(cached.credential.clone());
        }
        let found = self.chain.provide_credential(&self.context).await;
        let found =
            found.map_err(|error| Diagnostic::error("cannot log in to AWS").caused_by(&error))?.ok_or_else(|| {
                Diagnostic::error("no AWS credentials were found").with_help(
                    "set AWS_PROFILE or AWS_ACCESS_KEY_ID, or run `aws sso login`; \
                 to use an EC2 instance's role, set AWS_EC2_METADATA_DISABLED=false",
                )
            })?;
        let expires = found.expires_in.map(|time| time.as_system_time());
        let credential = AwsCredential {
            key_id: found.access_key_id,
            secret_key: found.secret_access_key,
            token: found.session_token,
        };
        Ok(cached.insert(Cached { credential: Arc::new(credential), expires }).credential.clone())
    }
}

#[async_trait]
impl CredentialProvider for Session {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        self.credential().await.map_err(|error| login_failure("S3", error))
    }
}

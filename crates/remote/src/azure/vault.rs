//! A key in Azure Key Vault.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64_URL};
use purlin_model::{Diagnostic, Result};
use serde_json::{Value as Json, json};

use super::Identity;
use crate::{
    Variables,
    address::{Address, is_loopback},
    data_key::decoded,
    http_client::{self, Http},
};

const API_VERSION: &str = "7.4";

#[derive(Debug)]
pub(crate) struct Vault {
    identity: Identity,
    http: Http,
    host: String,
    /// `keys/NAME`, perhaps with a version.
    key: String,
    algorithm: String,
}

impl Vault {
    pub(crate) fn open(address: &mut Address, variables: &Variables) -> Result<Self> {
        let is_host =
            !address.host.is_empty() && address.host.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c));
        if !is_host || !matches!(address.path.split('/').collect::<Vec<_>>()[..], ["keys", _] | ["keys", _, _]) {
            return Err(Diagnostic::error("the URL names no key")
                .with_help("write it as `azurekeyvault://VAULT.vault.azure.net/keys/NAME`"));
        }
        Ok(Self {
            identity: Identity::new(variables),
            http: Http::new()?,
            host: address.host.clone(),
            key: address.path.clone(),
            algorithm: address.take("algorithm").unwrap_or_else(|| "RSA-OAEP-256".into()),
        })
    }

    /// Pulumi keeps the vault's answer as the text that it came in.
    pub(crate) async fn wrap(&self, key: &[u8]) -> Result<Vec<u8>> {
        let wrapped = decoded(&BASE64_URL, &self.call("encrypt", key).await?["value"])?;
        Ok(BASE64_URL.encode(wrapped).into_bytes())
    }

    /// A few releases of Pulumi kept the bytes instead.
    pub(crate) async fn unwrap(&self, stored: &[u8]) -> Result<Vec<u8>> {
        let wrapped = BASE64_URL.decode(stored).unwrap_or_else(|_| stored.to_vec());
        decoded(&BASE64_URL, &self.call("decrypt", &wrapped).await?["value"])
    }

    async fn call(&self, action: &str, value: &[u8]) -> Result<Json> {
        let (scheme, audience) = self.reach().await?;
        let authorization = format!("Bearer {}", self.identity.token(&audience).await?);
        let url = format!("{scheme}://{}/{}/{action}?api-version={API_VERSION}", self.host, self.key);
        let headers = [("content-type", "application/json"), ("authorization", &authorization)];
        let body = json!({"alg": self.algorithm, "value": BASE64_URL.encode(value)});
        self.http.ask(http_client::post(&url, &headers, &body)?).await
    }

    /// The scheme and the token's audience. The URL comes from a file in a repository, so a token goes only to the
    /// cloud's own vaults, or to an emulator on this machine.
    async fn reach(&self) -> Result<(&'static str, String)> {
        let audience = self.identity.credential().await?.cloud().key_vault_audience();
        if is_loopback(&self.host) {
            return Ok(("http", audience));
        }
        let audiences = [audience.clone(), audience.replacen("://vault.", "://managedhsm.", 1)];
        let serves = |audience: &String| {
            audience
                .split_once("://")
                .is_some_and(|(_, domain)| self.host.ends_with(&format!(".{}", domain.trim_end_matches('/'))))
        };
        audiences.into_iter().find(serves).map(|audience| ("https", audience)).ok_or_else(|| {
            Diagnostic::error(format!("{} is not a key vault of the Azure cloud that you are logged in to", self.host))
                .with_help("for a sovereign cloud, set AZURE_ENVIRONMENT")
        })
    }
}

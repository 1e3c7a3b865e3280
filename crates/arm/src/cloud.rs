use reqwest::Method;
use url::Url;

use crate::Error;
use crate::client::read_error;
use crate::transport::{Exchange, Transport, is_loopback, secure_url};

/// The endpoints of one Azure cloud.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cloud {
    pub name: String,
    pub resource_manager: Url,
    pub login: Url,
    /// The audience of tokens for ARM.
    pub audience: String,
    /// Such as `core.windows.net`.
    pub storage_suffix: String,
    /// Such as `vault.azure.net`.
    pub key_vault_suffix: String,
}

/// Which cloud the settings ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum CloudChoice {
    /// The Azure CLI's cloud if that is the login, else the public cloud.
    #[default]
    Unspecified,
    Known(Box<Cloud>),
    /// Whatever this host describes. It may start with a scheme.
    MetadataHost(String),
}

struct Builtin {
    /// Pulumi's name, the Azure CLI's, then other spellings in use.
    names: &'static [&'static str],
    resource_manager: &'static str,
    login: &'static str,
    audience: &'static str,
    storage_suffix: &'static str,
    key_vault_suffix: &'static str,
}

const BUILTIN: [Builtin; 3] = [
    Builtin {
        names: &["public", "AzureCloud", "AzurePublicCloud"],
        resource_manager: "https://management.azure.com",
        login: "https://login.microsoftonline.com",
        audience: "https://management.core.windows.net/",
        storage_suffix: "core.windows.net",
        key_vault_suffix: "vault.azure.net",
    },
    Builtin {
        names: &["usgovernment", "AzureUSGovernment", "AzureUSGovernmentCloud", "usgov"],
        resource_manager: "https://management.usgovcloudapi.net",
        login: "https://login.microsoftonline.us",
        audience: "https://management.core.usgovcloudapi.net/",
        storage_suffix: "core.usgovcloudapi.net",
        key_vault_suffix: "vault.usgovcloudapi.net",
    },
    Builtin {
        names: &["china", "AzureChinaCloud"],
        resource_manager: "https://management.chinacloudapi.cn",
        login: "https://login.chinacloudapi.cn",
        audience: "https://management.core.chinacloudapi.cn/",
        storage_suffix: "core.chinacloudapi.cn",
        key_vault_suffix: "vault.azure.cn",
    },
];

impl Cloud {
    /// A built-in cloud, by Pulumi's name for it (`public`, `usgovernment`, `china`) or Microsoft's.
    pub fn named(name: &str) -> Result<Self, Error> {
        let known = BUILTIN.iter().find(|cloud| cloud.names.iter().any(|known| known.eq_ignore_ascii_case(name)));
        let cloud = known.ok_or_else(|| {
            Error::settings(format!(
                "`{name}` is not an Azure cloud; use public, usgovernment or china, or set metadataHost for another"
            ))
        })?;
        Ok(Self {
            name: cloud.names[0].to_owned(),
            resource_manager: secure_url("the ARM endpoint", cloud.resource_manager)?,
            login: secure_url("the login endpoint", cloud.login)?,
            audience: cloud.audience.to_owned(),
            storage_suffix: cloud.storage_suffix.to_owned(),
            key_vault_suffix: cloud.key_vault_suffix.to_owned(),
        })
    }

    /// Asks a metadata host for its endpoints.
    pub(crate) async fn discover(host: &str, transport: &Transport) -> Result<Self, Error> {
        let base = if host.contains("://") { host.to_owned() } else { format!("https://{host}") };
        let mut url = secure_url("the metadata host", &base)?;
        url.set_path("/metadata/endpoints");
        url.set_query(Some("api-version=2022-09-01"));
        let unusable = |why: String| Error::settings(format!("cannot get Azure's endpoints from {base}: {why}"));
        let exchange = Exchange { method: Method::GET, url: &url, idempotent: true, read_error };
        let reply = transport.send(exchange, |request| async { Ok(request) }).await;
        let document = reply.and_then(|reply| reply.json()).map_err(|error| unusable(error.to_string()))?;

        let optional = |pointer: &str| document.pointer(pointer).and_then(|value| value.as_str());
        let required = |pointer: &str| optional(pointer).ok_or_else(|| unusable(format!("{pointer} is missing")));
        let suffix = |pointer: &str| optional(pointer).unwrap_or_default().trim_start_matches('.').to_owned();
        Ok(Self {
            name: optional("/name").unwrap_or(host).to_owned(),
            resource_manager: secure_url("the ARM endpoint", required("/resourceManager")?)?,
            login: secure_url("the login endpoint", required("/authentication/loginEndpoint")?)?,
            audience: required("/authentication/audiences/0")?.to_owned(),
            storage_suffix: suffix("/suffixes/storage"),
            key_vault_suffix: suffix("/suffixes/keyVaultDns"),
        })
    }

    /// The audience of tokens for Key Vault's data plane.
    pub fn key_vault_audience(&self) -> String {
        format!("https://{}", self.key_vault_suffix)
    }

    /// Whether this cloud's storage accounts can live at `endpoint`. A cloud on this machine has them on this machine.
    pub(crate) fn hosts_storage(&self, endpoint: &Url) -> bool {
        // Accounts with DNS zone endpoints are under a second suffix.
        let zoned = self.storage_suffix == BUILTIN[0].storage_suffix && self.hosts(endpoint, "storage.azure.net");
        zoned || self.hosts(endpoint, &self.storage_suffix)
    }

    /// Whether this cloud's key vaults can live at `endpoint`.
    pub(crate) fn hosts_vault(&self, endpoint: &Url) -> bool {
        self.hosts(endpoint, &self.key_vault_suffix)
    }

    fn hosts(&self, endpoint: &Url, suffix: &str) -> bool {
        if is_loopback(&self.resource_manager) {
            return is_loopback(endpoint);
        }
        let under = endpoint.domain().is_some_and(|host| host.ends_with(&format!(".{suffix}")));
        endpoint.scheme() == "https" && !suffix.is_empty() && under
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clouds_have_several_names() {
        let host = |name| Cloud::named(name).unwrap().resource_manager.host_str().unwrap().to_owned();
        assert_eq!(host("AZUREPUBLICCLOUD"), "management.azure.com");
        assert_eq!(host("usgovernment"), "management.usgovcloudapi.net");
        assert_eq!(host("AzureChinaCloud"), "management.chinacloudapi.cn");
        assert!(Cloud::named("german").unwrap_err().to_string().contains("use public, usgovernment or china"));
    }

    #[test]
    fn storage_lives_under_the_clouds_suffix() {
        let hosts = |url: &str| Cloud::named("public").unwrap().hosts_storage(&url.parse().unwrap());
        assert!(hosts("https://a.blob.core.windows.net/") && hosts("https://a.z7.blob.storage.azure.net/"));
        assert!(!hosts("http://a.blob.core.windows.net/") && !hosts("https://notcore.windows.net/"));
        assert!(!hosts("https://a.blob.core.chinacloudapi.cn/") && !hosts("http://127.0.0.1/a"));
    }
}

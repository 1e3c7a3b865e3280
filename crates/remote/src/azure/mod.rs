//! Blob Storage and Key Vault.

mod vault;

use std::{collections::HashMap, fmt, sync::Arc};

use async_trait::async_trait;
use object_store::{
    CredentialProvider, ObjectStore,
    azure::{AzureConfigKey, AzureCredential, MicrosoftAzureBuilder},
};
use purlin_arm::{Credential, Login, Settings};
use purlin_model::{Diagnostic, Result};
use tokio::sync::OnceCell;

pub(crate) use self::vault::Vault;
use crate::{
    Variables,
    address::{Address, is_loopback},
    http_client,
};

const PUBLIC_DOMAIN: &str = "blob.core.windows.net";

/// The client for an `azblob://` URL.
pub(crate) fn container(address: &mut Address, variables: &Variables) -> Result<Arc<dyn ObjectStore>> {
    let account = Account::find(address, variables)?;
    let builder = MicrosoftAzureBuilder::new()
        .with_container_name(address.bucket()?)
        .with_account(account.name)
        .with_endpoint(account.endpoint)
        .with_client_options(http_client::options())
        .with_retry(http_client::retries());
    let builder = match (account.key, account.signature) {
        (Some(key), _) => builder.with_access_key(key),
        (None, Some(signature)) => builder.with_config(AzureConfigKey::SasKey, signature),
        (None, None) => builder.with_credentials(Arc::new(Identity::new(variables))),
    };
    Ok(Arc::new(builder.build().map_err(http_client::bad_settings)?))
}

/// A storage account, and any secret that opens it.
struct Account {
    name: String,
    endpoint: String,
    key: Option<String>,
    signature: Option<String>,
}

impl Account {
    /// The URL's parameters come first, then the variables, then the connection string.
    fn find(address: &mut Address, variables: &Variables) -> Result<Self> {
        let text = variables
            .get("AZURE_STORAGE_CONNECTION_STRING")
            .or_else(|| variables.get("AZURE_STORAGEBLOB_CONNECTIONSTRING"));
        let connection: HashMap<_, _> =
            text.iter().flat_map(|text| text.split(';')).filter_map(|part| part.split_once('=')).collect();
        let connected = |name: &str| connection.get(name).map(|value| (*value).to_owned());
        address.refuse_switch("cdn", "name the storage account itself")?;
        let emulated = address.take_switch(&["localemu"])?
            || variables.get("AZURE_STORAGE_IS_LOCAL_EMULATOR").is_some_and(|value| value == "true");
        let mut setting = |parameter, variable| address.take(parameter).or_else(|| variables.get(variable));

        let name = setting("storage_account", "AZURE_STORAGE_ACCOUNT")
            .or_else(|| connected("AccountName"))
            .ok_or_else(|| {
                Diagnostic::error("no Azure storage account is named")
                    .with_help("add `?storage_account=NAME` to the URL, or set AZURE_STORAGE_ACCOUNT")
            })?;
        let protocol = setting("protocol", "AZURE_STORAGE_PROTOCOL").or_else(|| connected("DefaultEndpointsProtocol"));
        let protocol = protocol.unwrap_or_else(|| "https".into());
        if protocol != "https" && protocol != "http" {
            return Err(Diagnostic::error(format!("the protocol must be http or https, not `{protocol}`")));
        }
        let endpoint = match (setting("domain", "AZURE_STORAGE_DOMAIN"), connected("BlobEndpoint")) {
            (Some(domain), _) if emulated || is_loopback(&domain) => format!("{protocol}://{domain}/{name}"),
            (Some(domain), _) => format!("{protocol}://{name}.{domain}"),
            (None, Some(endpoint)) => endpoint,
            (None, None) => {
                let domain =
                    connected("EndpointSuffix").map_or_else(|| PUBLIC_DOMAIN.into(), |suffix| format!("blob.{suffix}"));
                format!("{protocol}://{name}.{domain}")
            }
        };
        Ok(Self {
            name,
            endpoint,
            key: variables.get("AZURE_STORAGE_KEY").or_else(|| connected("AccountKey")),
            signature: variables.get("AZURE_STORAGE_SAS_TOKEN").or_else(|| connected("SharedAccessSignature")),
        })
    }
}

/// The user's Entra login: from the `AZURE_*` variables, else the `ARM_*` ones, else the Azure CLI.
struct Identity {
    variables: Variables,
    credential: OnceCell<Credential>,
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").finish_non_exhaustive()
    }
}

impl Identity {
    fn new(variables: &Variables) -> Self {
        Self { variables: variables.clone(), credential: OnceCell::new() }
    }

    async fn credential(&self) -> Result<&Credential> {
        let connect = async || {
            let mut settings = Settings::resolve(|_| None, |name| self.variables.get(name))?;
            settings.login = Login::from_azure_variables(|name| self.variables.get(name)).unwrap_or(settings.login);
            Credential::connect(&settings, purlin_arm::Options::default()).await
        };
        self.credential.get_or_try_init(connect).await.map_err(not_logged_in)
    }

    async fn token(&self, audience: &str) -> Result<String> {
        let token = self.credential().await?.token(audience).await.map_err(not_logged_in)?;
        Ok(token.secret.expose().to_owned())
    }
}

#[async_trait]
impl CredentialProvider for Identity {
    type Credential = AzureCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AzureCredential>> {
        let token = self.token(purlin_arm::blob::AUDIENCE).await;
        Ok(Arc::new(AzureCredential::BearerToken(token.map_err(|error| http_client::login_failure("Azure", error))?)))
    }
}

fn not_logged_in(error: purlin_arm::Error) -> Diagnostic {
    Diagnostic::error("cannot log in to Azure").caused_by(&error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(url: &str, variables: &[(&str, &str)]) -> String {
        Account::find(&mut Address::parse(url).unwrap(), &variables.iter().copied().collect()).unwrap().endpoint
    }

    #[test]
    fn the_endpoint_is_found_as_pulumi_finds_it() {
        let account = [("AZURE_STORAGE_ACCOUNT", "acme")];
        assert_eq!(endpoint("azblob://state", &account), "https://acme.blob.core.windows.net");
        assert_eq!(
            endpoint("azblob://state?storage_account=other&domain=blob.example", &account),
            "https://other.blob.example"
        );
        assert_eq!(
            endpoint("azblob://state?domain=localhost:10000&protocol=http", &account),
            "http://localhost:10000/acme"
        );
        let connection =
            [("AZURE_STORAGE_CONNECTION_STRING", "AccountName=acme;AccountKey=a2V5==;EndpointSuffix=example")];
        assert_eq!(endpoint("azblob://state", &connection), "https://acme.blob.example");
    }
}

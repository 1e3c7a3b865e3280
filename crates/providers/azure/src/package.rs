//! Configuring the provider.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use purlin_arm::{Client, Options, SETTING_KEYS, Settings};
use purlin_azure_catalogue::Sdk;
use purlin_model::json::to_text;
use purlin_model::{
    Diagnostic, Diff, Package, PackageSource, PackageSpec, Properties, PropertyPath, Provider, Result, StepContext,
    Value, nearest,
};
use tokio::sync::Mutex;

use crate::connection::Connection;
use crate::provider::AzureProvider;

const SECRET_KEYS: [&str; 4] = ["clientCertificatePassword", "clientSecret", "oidcRequestToken", "oidcToken"];

/// Keys besides the client's own. The two switches turn off things that purlin never does.
const OTHER_KEYS: [&str; 5] =
    ["disableInstanceDiscovery", "disablePulumiPartnerId", "location", "pluginDownloadURL", "version"];

/// Where the endpoints and credentials come from.
#[derive(Clone)]
pub enum Environment {
    /// The provider's config, and then these variables.
    Open(BTreeMap<String, String>),
    /// These variables and nothing else, so that no config can lead out of a sandbox.
    Forced(BTreeMap<String, String>),
}

/// The source of the `azure-native` package. It keeps its logins, so an update reuses those of its preview.
#[derive(Clone)]
pub struct AzureSource(Arc<Shared>);

struct Shared {
    environment: Environment,
    default_location: Option<String>,
    connections: Mutex<BTreeMap<ClientConfig, Arc<Connection>>>,
}

/// The part of a provider's config that the ARM client reads.
type ClientConfig = BTreeMap<&'static str, String>;

impl AzureSource {
    /// `default_location` stands in for the config key `location`.
    pub fn new(environment: Environment, default_location: Option<String>) -> Self {
        Self(Arc::new(Shared { environment, default_location, connections: Mutex::default() }))
    }

    /// Logs in at once, so that bad credentials fail a preview and not the update after it.
    async fn connect(&self, config: &Properties) -> Result<Arc<Connection>> {
        let (config, variables): (ClientConfig, _) = match &self.0.environment {
            Environment::Forced(variables) => (ClientConfig::new(), variables),
            Environment::Open(variables) => {
                (SETTING_KEYS.iter().filter_map(|(key, _)| Some((*key, text(config, key)?))).collect(), variables)
            }
        };
        let mut connections = self.0.connections.lock().await;
        if let Some(connection) = connections.get(&config) {
            return Ok(connection.clone());
        }
        let log_in = async {
            let settings = Settings::resolve(|key| config.get(key).cloned(), |name| variables.get(name).cloned())?;
            let client = Client::connect(settings, Options::default()).await?;
            client.credential().token(&client.cloud().audience).await.map(|_| client)
        };
        let connection = Arc::new(Connection::new(log_in.await.map_err(login_failure)?));
        connections.insert(config, connection.clone());
        Ok(connection)
    }
}

fn login_failure(error: purlin_arm::Error) -> Diagnostic {
    Diagnostic::error(error.to_string()).with_help(
        "run `az login`, or set ARM_CLIENT_ID, ARM_CLIENT_SECRET, ARM_TENANT_ID and ARM_SUBSCRIPTION_ID; \
         to rehearse with no Azure account, add --sandbox",
    )
}

/// A setting as text, which is how stack files and SDKs give most of them.
fn text(config: &Properties, key: &str) -> Option<String> {
    let value = config.get(key).filter(|value| !value.is_null())?;
    let text = to_text(value);
    (!text.is_empty()).then_some(text)
}

#[async_trait]
impl PackageSource for AzureSource {
    async fn load(&self, spec: &PackageSpec) -> Result<Arc<dyn Package>> {
        Ok(Arc::new(AzurePackage { source: self.clone(), sdk: sdk_of(spec.package_version())? }))
    }
}

fn sdk_of(version: Option<&str>) -> Result<Sdk> {
    let Some(version) = version.filter(|version| !version.is_empty()) else { return Ok(Sdk::LATEST) };
    let major = version.split('.').next().and_then(|major| major.parse().ok());
    major.and_then(Sdk::from_major).ok_or_else(|| {
        Diagnostic::error(format!("the built-in Azure provider does not support azure-native {version}"))
            .with_help(format!("use an SDK from 1.x to {}.x, or {}", Sdk::LATEST.major(), crate::kind::USE_THE_PLUGIN))
    })
}

struct AzurePackage {
    source: AzureSource,
    sdk: Sdk,
}

#[async_trait]
impl Package for AzurePackage {
    async fn check_config(&self, _: &StepContext, _: Option<&Properties>, config: Properties) -> Result<Properties> {
        let known = || SETTING_KEYS.iter().map(|(key, _)| *key).chain(OTHER_KEYS);
        let strangers = config.keys().filter(|key| !key.starts_with("__") && !known().any(|known| known == *key));
        Diagnostic::fail_on(strangers.map(|key| {
            let problem = Diagnostic::error(format!("`azure-native:{key}` is not a setting of the Azure provider"));
            match nearest(key, known()) {
                Some(meant) => problem.with_help(format!("did you mean `azure-native:{meant}`?")),
                None => {
                    problem.with_help(format!("remove it; the settings are {}", known().collect::<Vec<_>>().join(", ")))
                }
            }
        }))?;
        let mark = |(key, value): (String, Value)| {
            let value = value.secret_if(SECRET_KEYS.contains(&key.as_str()));
            (key, value)
        };
        Ok(config.into_iter().filter(|(_, value)| !value.is_null()).map(mark).collect())
    }

    /// Only a move from one named subscription to another makes the resources different objects.
    async fn diff_config(&self, _: &StepContext, prior: &Properties, config: &Properties) -> Result<Diff> {
        const KEY: &str = "subscriptionId";
        let subscription = |config: &Properties| Some(config.get(KEY)?.as_str()?.to_lowercase());
        let moved = subscription(prior).zip(subscription(config)).is_some_and(|(old, new)| old != new);
        Ok(Diff::of_inputs(prior, config).replacing(|path| moved && *path == PropertyPath::of(KEY)))
    }

    async fn configure(&self, _: &StepContext, config: &Properties) -> Result<Arc<dyn Provider>> {
        let location = text(config, "location").or_else(|| self.source.0.default_location.clone());
        Ok(Arc::new(AzureProvider { sdk: self.sdk, location, connection: self.source.connect(config).await? }))
    }
}

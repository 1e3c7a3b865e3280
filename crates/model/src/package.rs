//! Providers before they are configured.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use crate::{Diff, Properties, Provider, Result, StepContext};

/// The package that a resource or a function comes from, as its SDK describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PackageSpec {
    /// The plugin's name. Use [`Self::package_name`] for the name that type tokens start with.
    pub name: String,
    /// The plugin's version, with no leading `v`.
    pub version: Option<String>,
    pub download_url: Option<String>,
    /// Hex SHA-256 of the plugin's download, by platform.
    pub checksums: BTreeMap<String, String>,
    pub parameterization: Option<Parameterization>,
}

/// What turns a general plugin into the provider of one package.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameterization {
    pub name: String,
    pub version: String,
    /// The plugin's own parameter, in base64.
    pub value: String,
}

impl PackageSpec {
    /// A package at whatever version is to hand.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn package_name(&self) -> &str {
        self.parameterization.as_ref().map_or(&self.name, |parameterization| &parameterization.name)
    }

    pub fn package_version(&self) -> Option<&str> {
        self.parameterization.as_ref().map(|parameterization| &*parameterization.version).or(self.version.as_deref())
    }
}

/// Finds the implementation of each package.
#[async_trait]
pub trait PackageSource: Send + Sync {
    /// The engine calls this once for each provider resource that a run needs. A source that outlives a run may keep
    /// processes and connections for the next one.
    async fn load(&self, spec: &PackageSpec) -> Result<Arc<dyn Package>>;
}

/// A provider that is not configured yet.
///
/// Config holds `version` and the provider's settings, as SDKs and stack files give them: mostly strings, with lists,
/// objects, numbers and booleans as JSON text.
#[async_trait]
pub trait Package: Send + Sync {
    /// The config to keep in state, with defaults filled in and secret settings marked. It may hold unknowns.
    async fn check_config(
        &self,
        context: &StepContext,
        prior: Option<&Properties>,
        config: Properties,
    ) -> Result<Properties>;

    /// A change that `replaces` also replaces every resource of this provider.
    async fn diff_config(&self, context: &StepContext, prior: &Properties, config: &Properties) -> Result<Diff>;

    /// Called when a resource or a function first needs the provider, and never with unknown config.
    async fn configure(&self, context: &StepContext, config: &Properties) -> Result<Arc<dyn Provider>>;
}

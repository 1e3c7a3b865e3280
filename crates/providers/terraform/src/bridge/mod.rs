//! Serves Pulumi packages from Terraform providers.

mod assets;
mod changes;
mod describe;
mod inputs;
mod mapping;
mod outputs;
mod package;
mod provider;
mod reading;
mod resource;
mod saved;
mod secrets;
mod table;
mod upstream;
mod writing;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use purlin_model::{Diagnostic, Package, PackageSpec, Result};

use self::package::BridgedPackage;
use self::table::Table;
pub use self::upstream::Upstream;
use crate::Sandbox;
use crate::install::Source;

/// How the bridge finds and runs providers.
#[derive(Clone, Debug)]
pub struct Settings {
    pub source: Source,
    /// A folder for cached schemas.
    pub cache: PathBuf,
    /// How long a provider may leave health checks unanswered before it is killed.
    pub patience: Duration,
    /// A file for providers' logs, which hold secrets.
    pub log: Option<PathBuf>,
    /// Whether an AWS object whose id the server assigns gets a tag by which an interrupted create finds it.
    pub create_tags: bool,
}

/// The `aws`, `random` and `tls` packages, and any [`Upstream`]. It keeps their processes from one run to the next.
pub struct Bridge {
    settings: Settings,
    packages: Mutex<HashMap<String, Arc<BridgedPackage>>>,
    upstreams: tokio::sync::Mutex<HashMap<Upstream, Arc<BridgedPackage>>>,
}

impl Bridge {
    pub fn new(settings: Settings) -> Self {
        Self { settings, packages: Mutex::default(), upstreams: Default::default() }
    }

    /// The package that an SDK asks for. With a `sandbox`, `aws` reaches that and nothing else.
    pub fn package(&self, spec: &PackageSpec, sandbox: Option<Sandbox>) -> Result<Arc<dyn Package>> {
        let name = spec.package_name();
        let table = Table::of(name).ok_or_else(|| {
            Diagnostic::error(format!("the Terraform bridge does not serve the package `{name}`"))
                .with_help(way_out(name))
        })?;
        let major = |version: &str| version.split('.').next()?.parse::<u32>().ok();
        if let Some(version) = spec.package_version().filter(|version| major(version) > major(table.sdk_version)) {
            let message = format!("version {version} of the `{name}` SDK is newer than this purlin can serve");
            return Err(Diagnostic::error(message).with_help(way_out(name)));
        }
        let mut packages = self.packages.lock();
        let new = || Arc::new(BridgedPackage::new(table, self.settings.clone(), sandbox));
        Ok(packages.entry(name.to_owned()).or_insert_with(new).clone())
    }
}

/// What to do about something that only Pulumi's own plugin has.
fn way_out(package: &str) -> String {
    format!("to use Pulumi's plugin in a new stack, run `purlin config set --path purlin:providers.{package} plugin`")
}

//! Finding the plugin for a package.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use purlin_model::{Config, Diagnostic, Events, Package, PackageSource, PackageSpec, Result};
use purlin_process::Command;
use purlin_runtime::Launcher;
use purlin_wire::proto::{self, parameterize_request};
use semver::Version;
use tokio::sync::OnceCell;

use crate::cache::{self, Cache};
use crate::connection::Connection;
use crate::package::PluginPackage;
use crate::{Release, declared};

/// What a [`PluginHost`] needs to know about its command.
pub struct HostSettings {
    /// `PULUMI_HOME`.
    pub home: PathBuf,
    /// The folder of `Pulumi.yaml`.
    pub root: PathBuf,
    pub project: String,
    pub config: Config,
    /// The project's program, in whose environment its dynamic providers run.
    pub program: Option<Arc<Launcher>>,
    pub events: Events,
}

/// Serves any package that has a plugin.
pub struct PluginHost {
    settings: Arc<HostSettings>,
    /// Each plugin is looked for, downloaded and built once, however many providers need it at the same time.
    found: Mutex<HashMap<PackageSpec, Arc<OnceCell<Origin>>>>,
}

/// Where a plugin's code is.
#[derive(Clone)]
enum Origin {
    Binary(PathBuf),
    Source(Arc<Launcher>),
    /// In the inputs of its resources.
    Dynamic(Arc<Launcher>),
}

/// A plugin that can be started any number of times.
pub(crate) struct Plugin {
    pub(crate) settings: Arc<HostSettings>,
    pub(crate) spec: PackageSpec,
    origin: Origin,
}

impl Plugin {
    pub(crate) fn is_dynamic(&self) -> bool {
        matches!(self.origin, Origin::Dynamic(_))
    }

    /// How messages refer to it.
    pub(crate) fn title(&self) -> String {
        if self.is_dynamic() { "the dynamic provider".into() } else { format!("plugin `{}`", self.spec.name) }
    }

    /// The folder that holds its code.
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        match &self.origin {
            Origin::Binary(file) => file.parent().map(Into::into),
            Origin::Source(source) => Some(source.directory().into()),
            Origin::Dynamic(_) => None,
        }
    }

    pub(crate) async fn command(&self) -> Result<Command> {
        let settings = &*self.settings;
        let mut command = match &self.origin {
            Origin::Binary(file) => purlin_process::command(file),
            Origin::Source(source) => source.plugin(&settings.events).await?,
            Origin::Dynamic(program) => program.dynamic_provider(&settings.events).await?,
        };
        command.current_dir(settings.directory());
        command.env("PULUMI_PROJECT", &settings.project).env("PULUMI_NODEJS_PROJECT", &settings.project);
        Ok(command)
    }
}

impl HostSettings {
    /// Plugins run where the program does, so that its relative paths mean the same to them.
    pub(crate) fn directory(&self) -> PathBuf {
        self.program.as_ref().map_or(&*self.root, |program| program.directory()).into()
    }
}

impl PluginHost {
    pub fn new(settings: HostSettings) -> Self {
        Self { settings: Arc::new(settings), found: Mutex::default() }
    }

    /// A package's schema, as JSON. With `parameters`, it is the package that the plugin makes of them.
    pub async fn schema(&self, spec: &PackageSpec, parameters: Vec<String>) -> Result<String> {
        let connection = Connection::open(&self.plugin(spec).await?).await?;
        let mut request = proto::GetSchemaRequest::default();
        if !parameters.is_empty() {
            let parameters = parameterize_request::Parameters::Args(parameterize_request::Args { args: parameters });
            let package = connection.parameterize(parameters).await?;
            (request.subpackage_name, request.subpackage_version) = (package.name, package.version);
        }
        Ok(connection.answer("give its schema", connection.client().get_schema(request).await).await?.schema)
    }

    async fn plugin(&self, spec: &PackageSpec) -> Result<Plugin> {
        let base = PackageSpec { parameterization: None, ..spec.clone() };
        let cell = Arc::clone(self.found.lock().entry(base).or_default());
        let origin = cell.get_or_try_init(|| self.find(spec)).await?.clone();
        Ok(Plugin { settings: Arc::clone(&self.settings), spec: spec.clone(), origin })
    }

    /// Looks where Pulumi does: in the project, on the PATH, in the cache, and last on the plugin's server.
    async fn find(&self, spec: &PackageSpec) -> Result<Origin> {
        let PackageSpec { name, .. } = spec;
        if let Some(runtime @ ("python" | "nodejs")) = name.strip_prefix("pulumi-") {
            let program = self.settings.program.clone().filter(|program| program.runtime() == runtime);
            let foreign =
                || Diagnostic::error(format!("a `{runtime}` dynamic provider can run only in a `{runtime}` project"));
            return program.map(Origin::Dynamic).ok_or_else(foreign);
        }
        cache::check_name(name)?;
        if std::env::var("PULUMI_DEBUG_PROVIDERS")
            .is_ok_and(|list| list.split(',').any(|entry| entry.starts_with(&format!("{name}:"))))
        {
            return Err(Diagnostic::error("purlin does not support PULUMI_DEBUG_PROVIDERS"));
        }
        let ambient =
            || which::which(cache::executable_name(name)).ok().filter(|_| !is_set("PULUMI_IGNORE_AMBIENT_PLUGINS"));
        let path = match declared::local_plugin(&self.settings.root, name, spec.version.as_deref())?.or_else(ambient) {
            Some(path) => path,
            None => self.cached_or_downloaded(spec).await?,
        };
        let binary = if path.is_dir() { path.join(cache::executable_name(name)) } else { path.clone() };
        if binary.is_file() {
            return Ok(Origin::Binary(binary));
        }
        Ok(Origin::Source(Arc::new(Launcher::new(declared::source_plugin(&path)?)?)))
    }

    async fn cached_or_downloaded(&self, spec: &PackageSpec) -> Result<PathBuf> {
        let PackageSpec { name, version, download_url: server, checksums, .. } = spec.clone();
        let malformed = |text| Diagnostic::error(format!("`{text}` is not a version of plugin `{name}`"));
        let version = version.map(|text| text.parse::<Version>().map_err(|_| malformed(text))).transpose()?;
        let cache = Cache::new(&self.settings.home);
        let plugin = match cache.find(&name, version.as_ref())? {
            Some(plugin) => plugin,
            None if is_set("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION") => {
                let version = version.map(|version| format!(" {version}")).unwrap_or_default();
                return Err(Diagnostic::error(format!("plugin `{name}`{version} is not installed"))
                    .with_help(format!("install it with `purlin plugin install resource {name}{version}`")));
            }
            None => Release { name, version, server, checksums }.install(&cache, &self.settings.events).await?,
        };
        plugin.mark_used();
        Ok(plugin.folder)
    }
}

fn is_set(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| !matches!(value.to_lowercase().as_str(), "" | "0" | "false"))
}

#[async_trait]
impl PackageSource for PluginHost {
    async fn load(&self, spec: &PackageSpec) -> Result<Arc<dyn Package>> {
        Ok(Arc::new(PluginPackage::new(self.plugin(spec).await?)))
    }
}

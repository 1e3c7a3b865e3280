//! A bridged package before it is configured.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use purlin_model::{Diff, Package, Properties, Provider, Result, Severity, StepContext, Value};
use tokio::sync::OnceCell;

use super::Settings;
use super::mapping::Mapping;
use super::provider::BridgedProvider;
use super::secrets::lost;
use super::table::{Names, Table};
use crate::Sandbox;
use crate::aws::{self, Aws};
use crate::host::{self, Catalogue, Host, Launch, Type};

/// Config that says which provider to run, and means nothing to the provider.
const ENGINE_KEYS: [&str; 2] = ["version", "pluginDownloadURL"];

pub(super) struct BridgedPackage {
    pub(super) table: Table,
    settings: Settings,
    sandbox: Option<Sandbox>,
    installed: OnceCell<Installed>,
    /// A process that was started to learn the schemas, and is not configured yet.
    spare: Mutex<Option<Host>>,
    /// Equal configurations share a process, and so do a preview and the update after it.
    configured: Mutex<BTreeMap<host::Value, Arc<OnceCell<Arc<BridgedProvider>>>>>,
}

struct Installed {
    launch: Launch,
    catalogue: Arc<Catalogue>,
    config: Mapping,
}

impl BridgedPackage {
    pub(super) fn new(table: Table, settings: Settings, sandbox: Option<Sandbox>) -> Self {
        Self {
            table,
            settings,
            sandbox,
            installed: OnceCell::new(),
            spare: Mutex::default(),
            configured: Mutex::default(),
        }
    }

    fn is_aws(&self) -> bool {
        self.table.names == Names::Published && self.table.release.name == "aws"
    }

    pub(super) async fn catalogue(&self) -> Result<Arc<Catalogue>> {
        Ok(self.installed().await?.catalogue.clone())
    }

    async fn installed(&self) -> Result<&Installed> {
        self.installed.get_or_try_init(|| self.install()).await
    }

    async fn install(&self) -> Result<Installed> {
        let name = self.table.release.name;
        let launch = Launch {
            name: name.to_owned(),
            binary: self.settings.source.binary(self.table.release).await?,
            env: self.sandbox.as_ref().map(Sandbox::environment).unwrap_or_default(),
            patience: self.settings.patience,
            log: self.settings.log.clone(),
        };
        let catalogue = match Catalogue::cached(&self.settings.cache, &launch.binary) {
            Some(cached) => Arc::new(cached),
            None => {
                let host = self.start(&launch, None).await?;
                self.spare.lock().insert(host).catalogue().clone()
            }
        };
        let shape = self.table.row(&format!("pulumi:providers:{name}")).and_then(|row| row.fields);
        Ok(Installed { config: Mapping::new(&self.table, shape, catalogue.config.clone()), launch, catalogue })
    }

    async fn start(&self, launch: &Launch, known: Option<Arc<Catalogue>>) -> Result<Host> {
        Host::start(launch, known, &self.settings.cache).await.map_err(|error| lost(&error.to_string()))
    }

    /// The provider's settings, with the JSON text in which SDKs and stack files give lists and objects parsed.
    fn settings_in(&self, mapping: &Mapping, config: &Properties) -> Properties {
        let mut settings = config.clone();
        settings.retain(|name, _| !ENGINE_KEYS.contains(&name.as_str()));
        let is_text =
            |name: &str| mapping.fields().any(|(member, field)| member.name == name && field.ty == Type::String);
        for (_, setting) in settings.iter_mut().filter(|(name, _)| !is_text(name)) {
            if let Some(Ok(json)) = setting.as_str().map(serde_json::from_str::<serde_json::Value>) {
                *setting = Value::from(json).secret_if(setting.is_secret());
            }
        }
        if self.is_aws() {
            aws::config::modernise(&mut settings);
        }
        mapping.respell(&mut settings);
        settings
    }

    async fn connect(
        &self,
        context: &StepContext,
        settings: &Properties,
        config: &host::Value,
    ) -> Result<Arc<BridgedProvider>> {
        let Installed { launch, catalogue, config: mapping } = self.installed().await?;
        let spare = self.spare.lock().take();
        let host = match spare {
            Some(host) => host,
            None => self.start(launch, Some(catalogue.clone())).await?,
        };
        let warnings = host.configure(config).await.map_err(|error| {
            let failure = mapping.failure(&error, settings);
            if self.is_aws() { aws::config::explain(failure) } else { failure }
        })?;
        warnings.iter().for_each(|each| context.reporter.report(mapping.diagnostic(Severity::Warning, each, settings)));
        let aws = self.is_aws().then(|| Aws::new(config, self.settings.create_tags));
        Ok(Arc::new(BridgedProvider::new(self.table, host, aws)))
    }
}

#[async_trait]
impl Package for BridgedPackage {
    async fn check_config(
        &self,
        _: &StepContext,
        _: Option<&Properties>,
        mut config: Properties,
    ) -> Result<Properties> {
        let mapping = &self.installed().await?.config;
        mapping.config(&self.settings_in(mapping, &config))?;
        mapping.mark_sensitive(&mut config);
        if self.is_aws() {
            aws::config::mark_credentials(&mut config);
        }
        Ok(config)
    }

    /// No setting replaces resources wholesale: each AWS resource has its own region, and its plan says if that moves.
    async fn diff_config(&self, _: &StepContext, prior: &Properties, config: &Properties) -> Result<Diff> {
        Ok(Diff::of_inputs(prior, config))
    }

    async fn configure(&self, context: &StepContext, config: &Properties) -> Result<Arc<dyn Provider>> {
        let mapping = &self.installed().await?.config;
        let settings = self.settings_in(mapping, config);
        let mut config = mapping.config(&settings)?;
        if self.is_aws() {
            aws::config::complete(&mut config, &mapping.schema, self.sandbox.as_ref());
        }
        let slot = self.configured.lock().entry(config.clone()).or_default().clone();
        Ok(slot.get_or_try_init(|| self.connect(context, &settings, &config)).await?.clone())
    }
}

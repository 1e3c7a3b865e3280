//! A plugin before it is configured.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use purlin_model::json::to_text;
use purlin_model::{Diff, Package, Properties, Provider, Result, StepContext, carry_marks};
use purlin_wire::{Accepts, proto};
use tokio::sync::OnceCell;

use crate::connection::{Abilities, Connection};
use crate::diff;
use crate::host::Plugin;
use crate::provider::PluginProvider;

pub(crate) struct PluginPackage {
    plugin: Plugin,
    connection: OnceCell<Arc<Connection>>,
    /// A process takes one config for life.
    configured: AtomicBool,
}

impl PluginPackage {
    pub(crate) fn new(plugin: Plugin) -> Self {
        Self { plugin, connection: OnceCell::new(), configured: AtomicBool::new(false) }
    }

    async fn connection(&self) -> Result<&Arc<Connection>> {
        self.connection.get_or_try_init(|| async { Connection::open(&self.plugin).await.map(Arc::new) }).await
    }

    /// Settings as old plugins read them.
    fn variables(&self, config: &Properties) -> BTreeMap<String, String> {
        let settings = config
            .iter()
            .filter(|(name, _)| *name != "version")
            .map(|(name, value)| (format!("{}:config:{name}", self.plugin.spec.package_name()), to_text(value)));
        settings.collect()
    }
}

#[async_trait]
impl Package for PluginPackage {
    async fn check_config(
        &self,
        context: &StepContext,
        prior: Option<&Properties>,
        mut config: Properties,
    ) -> Result<Properties> {
        if self.plugin.is_dynamic() {
            // A dynamic provider may read any of the stack's settings, by its full key.
            let settings = self.plugin.settings.config.0.iter();
            config.extend(settings.map(|(key, setting)| (key.clone(), setting.to_value())));
            return Ok(config);
        }
        let connection = self.connection().await?;
        let request = proto::CheckRequest {
            urn: context.urn.to_string(),
            name: context.urn.name().into(),
            r#type: context.urn.type_name().into(),
            olds: connection.encode(prior.unwrap_or(&Properties::new())),
            news: connection.encode(&config),
            ..proto::CheckRequest::default()
        };
        let answer =
            connection.optional_answer("check its config", connection.client().check_config(request).await).await?;
        let Some(answer) = answer else { return Ok(config) };
        connection.fail_on(answer.failures)?;
        let mut checked = connection.decode(answer.inputs, &[])?;
        carry_marks(&config, &mut checked);
        // The next run finds the plugin by this, and not every plugin gives it back.
        checked.extend(config.remove_entry("version"));
        Ok(checked)
    }

    async fn diff_config(&self, context: &StepContext, prior: &Properties, config: &Properties) -> Result<Diff> {
        if self.plugin.is_dynamic() {
            return Ok(Diff::of_inputs(prior, config));
        }
        let connection = self.connection().await?;
        let request = proto::DiffRequest {
            urn: context.urn.to_string(),
            name: context.urn.name().into(),
            r#type: context.urn.type_name().into(),
            olds: connection.encode(prior),
            old_inputs: connection.encode(prior),
            news: connection.encode(config),
            ..proto::DiffRequest::default()
        };
        let answer =
            connection.optional_answer("compare its config", connection.client().diff_config(request).await).await?;
        Ok(diff::decode(&answer.unwrap_or_default(), prior, config))
    }

    async fn configure(&self, context: &StepContext, config: &Properties) -> Result<Arc<dyn Provider>> {
        let connection = match self.configured.swap(true, Ordering::SeqCst) {
            false => Arc::clone(self.connection().await?),
            true => Arc::new(Connection::open(&self.plugin).await?),
        };
        let request = proto::ConfigureRequest {
            variables: self.variables(config),
            args: connection.encode_as(config, Accepts::STORED),
            accept_secrets: true,
            accept_resources: true,
            sends_old_inputs: true,
            sends_old_inputs_to_delete: true,
            urn: Some(context.urn.to_string()),
            name: Some(context.urn.name().into()),
            r#type: Some(context.urn.type_name().into()),
        };
        let answer = connection.answer("take its config", connection.client().configure(request).await).await?;
        connection.learn(Abilities {
            accepts: Accepts {
                secrets: answer.accept_secrets,
                references: answer.accept_resources,
                outputs: answer.accept_outputs,
            },
            previews: answer.supports_preview,
            autonaming: answer.supports_autonaming_configuration,
        });
        Ok(Arc::new(PluginProvider::new(&self.plugin, connection, config)))
    }
}

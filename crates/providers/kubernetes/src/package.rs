//! Configuring the provider.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{
    Diagnostic, Diff, Package, PackageSource, PackageSpec, Properties, Provider, Result, Severity, StepContext, Value,
    diff,
};

use crate::cluster::Pool;
use crate::host::Host;
use crate::kubeconfig::{self, Unusable};
use crate::provider::Kubernetes;
use crate::settings::{self, CLUSTER_IDENTIFIER, KUBECONFIG, SELECTORS, Settings};
use crate::target::Target;

/// Marks a config whose `kubeconfig` is the host's default and not the program's own.
const INHERITED: &str = "__inheritedKubeconfig";

/// The source of the `kubernetes` package. It keeps its connections, so an update reuses those of its preview.
#[derive(Clone)]
pub struct KubernetesSource {
    host: Arc<Host>,
    pool: Arc<Pool>,
}

impl KubernetesSource {
    pub fn new(host: Host) -> Self {
        Self { host: Arc::new(host), pool: Arc::default() }
    }

    async fn target(&self, context: &StepContext, config: &Properties) -> Result<Target> {
        Target::new(self.host.clone(), self.pool.clone(), settings_of(config)?, context).await
    }

    /// Gives the default cluster to a provider that selects none. A run that has no default keeps the last one, so that
    /// one project of a platform, run alone, does not turn to whatever cluster is ambient.
    async fn inherit(&self, prior: Option<&Properties>, config: &mut Properties) -> Result<()> {
        let is_ambient = |value: &Value| value.as_str().is_some_and(|it| kubeconfig::is_ambient(&self.host, it));
        let selects = |key: &&str| config.get(*key).is_some_and(|value| *key != KUBECONFIG || !is_ambient(value));
        if SELECTORS.iter().any(selects) {
            return Ok(());
        }
        let given = match &self.host.default_kubeconfig {
            Some(default) => default().await?,
            None => None,
        };
        let last = prior.filter(|prior| prior.contains_key(INHERITED)).and_then(|prior| prior.get(KUBECONFIG));
        if let Some(kubeconfig) = given.as_ref().or(last) {
            config.extend([(KUBECONFIG.to_owned(), kubeconfig.clone()), (INHERITED.to_owned(), true.into())]);
        }
        Ok(())
    }

    /// Whether the objects of one config are out of reach of the other. A doubt is a no: a replacement deletes.
    async fn moves(&self, context: &StepContext, prior: &Properties, config: &Properties) -> Result<bool> {
        if let Some((old, new)) = prior.get(CLUSTER_IDENTIFIER).zip(config.get(CLUSTER_IDENTIFIER)) {
            return Ok(!diff::same(old, new));
        }
        if SELECTORS.iter().filter_map(|key| config.get(*key)).any(Value::contains_unknown) {
            return Ok(true);
        }
        if SELECTORS.iter().all(|key| settings::text(prior, key) == settings::text(config, key)) {
            return Ok(false);
        }
        let Ok(old) = self.target(context, prior).await else { return Ok(false) };
        let new = self.target(context, config).await?;
        if old.server().zip(new.server()).is_none_or(|(old, new)| old == new) {
            return Ok(false);
        }
        let identity = async |target: &Target| target.cluster().await.ok()?.uid().map(str::to_owned);
        let (old, new) = tokio::join!(identity(&old), identity(&new));
        Ok(old.is_none() || old != new)
    }
}

fn settings_of(config: &Properties) -> Result<Settings> {
    Settings::parse(config, |name| std::env::var(name).ok())
}

#[async_trait]
impl PackageSource for KubernetesSource {
    async fn load(&self, _: &PackageSpec) -> Result<Arc<dyn Package>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Package for KubernetesSource {
    async fn check_config(
        &self,
        context: &StepContext,
        prior: Option<&Properties>,
        mut config: Properties,
    ) -> Result<Properties> {
        config.retain(|_, value| !value.is_null() && value.as_str() != Some(""));
        let (errors, warnings): (Vec<_>, Vec<_>) =
            settings::strangers(&config).partition(|remark| remark.severity == Severity::Error);
        warnings.into_iter().for_each(|warning| context.reporter.report(warning));
        Diagnostic::fail_on(errors)?;

        self.inherit(prior, &mut config).await?;
        let choice = settings_of(&config)?.choice;
        let is_known = !SELECTORS.iter().filter_map(|key| config.get(*key)).any(Value::contains_unknown);
        if is_known && let Err(Unusable::Invalid(problem)) = choice.select(&self.host) {
            return Err(problem);
        }
        if let Some(text) = choice.kubeconfig.filter(|text| kubeconfig::is_content(text)) {
            config.insert(KUBECONFIG.to_owned(), Value::from(text).secret());
        }
        Ok(config)
    }

    async fn diff_config(&self, context: &StepContext, prior: &Properties, config: &Properties) -> Result<Diff> {
        let moves = self.moves(context, prior, config).await?;
        let names_cluster = |key: &str| key == CLUSTER_IDENTIFIER || SELECTORS.contains(&key);
        Ok(Diff::of_inputs(prior, config).replacing(|path| moves && path.root_key().is_some_and(names_cluster)))
    }

    async fn configure(&self, context: &StepContext, config: &Properties) -> Result<Arc<dyn Provider>> {
        Ok(Arc::new(Kubernetes::new(Arc::new(self.target(context, config).await?))))
    }
}

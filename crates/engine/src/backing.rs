//! Who answers for a resource: nobody, its package, or its provider.

use std::sync::Arc;

use purlin_model::{
    Autonaming, ChangeKind, CheckRequest, Diff, Mode, Package, Properties, PropertyChange, PropertyPath, Provider,
    ResourceKind, ResourceState, Result, StepContext, UpdateRequest, Value,
};

use crate::default_provider;
use crate::run::Run;
use crate::steps::Weight;

#[derive(Clone)]
pub(crate) enum Backing {
    Component,
    /// The resource is a provider, and its inputs are this package's config.
    Config(Arc<dyn Package>),
    Cloud(Arc<dyn Provider>),
    /// The provider's config is unknown, so it cannot be asked, and an update is assumed.
    Unconfigured,
}

impl Backing {
    pub(crate) async fn of(run: &Run, state: &ResourceState) -> Result<Self> {
        Ok(match state.kind {
            ResourceKind::Component => Self::Component,
            _ if state.is_provider() => Self::Config(run.providers.load(state).await?),
            _ => run.provider_of(state).await?.map_or(Self::Unconfigured, Self::Cloud),
        })
    }

    pub(crate) fn weight(&self) -> Weight {
        if matches!(self, Self::Cloud(_)) { Weight::CallsProvider } else { Weight::Local }
    }

    /// The inputs of `state` as they are to be kept.
    pub(crate) async fn check(
        &self,
        run: &Run,
        state: &ResourceState,
        prior: Option<&Properties>,
    ) -> Result<Properties> {
        let context = run.context(&state.urn);
        match self {
            Self::Component | Self::Unconfigured => Ok(state.inputs.clone()),
            Self::Config(package) => {
                let (prior, config) = (prior.map(default_provider::config), default_provider::config(&state.inputs));
                let checked = package.check_config(&context, prior.as_ref(), config).await?;
                Ok(default_provider::inputs(checked, &state.inputs))
            }
            Self::Cloud(provider) => {
                let seed = run.options.seed.for_resource(&state.urn);
                let rules = run.options.autonaming.as_ref();
                let autonaming = rules.map_or(Autonaming::Default, |rules| rules.naming(&state.urn, &seed));
                run.in_turn(provider.check(&context, CheckRequest { inputs: &state.inputs, prior, seed, autonaming }))
                    .await
            }
        }
    }

    /// What would change if `old`'s object took `new`'s inputs.
    pub(crate) async fn diff(&self, run: &Run, old: &ResourceState, new: &ResourceState) -> Result<Diff> {
        let mut context = run.context(&new.urn);
        if new.inputs.values().any(Value::contains_unknown) {
            context = StepContext { mode: Mode::Preview, ..context };
        }
        match self {
            Self::Component => Ok(Diff::of_inputs(&old.inputs, &new.inputs)),
            Self::Unconfigured => {
                // The old inputs were checked and the new ones are not, so defaults would look removed.
                let mut diff = Diff::of_inputs(&old.inputs, &new.inputs);
                diff.changes.retain(|change| change.kind != ChangeKind::Delete);
                let assumed =
                    PropertyChange { path: PropertyPath::default(), kind: ChangeKind::Update, replaces: false };
                diff.changes.extend(diff.changes.is_empty().then_some(assumed));
                Ok(diff)
            }
            Self::Config(package) => {
                let (prior, config) = (default_provider::config(&old.inputs), default_provider::config(&new.inputs));
                package.diff_config(&context, &prior, &config).await
            }
            Self::Cloud(provider) => {
                let request =
                    UpdateRequest { prior: &old.object(), inputs: &new.inputs, ignore_changes: &new.ignore_changes };
                run.in_turn(provider.diff(&context, request)).await
            }
        }
    }

    /// The outputs of a resource that no provider is called for. A component keeps its old ones until it gives new ones.
    pub(crate) fn local_outputs(&self, old: Option<&ResourceState>, new: &ResourceState) -> Properties {
        match (self, old) {
            (Self::Config(_), _) => default_provider::config(&new.inputs),
            (Self::Component, Some(old)) if old.kind == ResourceKind::Component => old.outputs.clone(),
            _ => Properties::new(),
        }
    }
}

//! From a provider's state entry to a provider that can be called.

use std::collections::HashMap;
use std::sync::Arc;

use futures::TryFutureExt;
use parking_lot::Mutex;
use purlin_model::{
    Diagnostic, Package, PackageSource, PackageSpec, Properties, Provider, ProviderRef, Registration, RegistrationKind,
    ResourceState, Result, Slot, StackReader, TypeToken, Value,
};
use tokio::sync::OnceCell;

use crate::backing::Backing;
use crate::book::Entry;
use crate::builtin::{self, Builtin};
use crate::run::Run;
use crate::{default_provider, register};

/// Work that the first to need it does for all.
type Once<T> = Arc<OnceCell<Result<T>>>;

pub(crate) struct Providers {
    packages: Arc<dyn PackageSource>,
    builtin: Arc<Builtin>,
    instances: Mutex<HashMap<Slot, Arc<Instance>>>,
    /// In the order in which they were first asked for.
    defaults: Mutex<Vec<DefaultProvider>>,
    moves: Mutex<HashMap<(Slot, Slot), Once<bool>>>,
}

struct DefaultProvider {
    package: String,
    name: String,
    reference: Once<ProviderRef>,
}

/// One provider entry under one config. It is configured when it is first needed.
struct Instance {
    inputs: Properties,
    package: OnceCell<Arc<dyn Package>>,
    provider: OnceCell<Result<Arc<dyn Provider>>>,
}

impl Providers {
    pub(crate) fn new(packages: Arc<dyn PackageSource>, stacks: Arc<dyn StackReader>) -> Self {
        let (instances, defaults, moves) = Default::default();
        Self { packages, builtin: Arc::new(Builtin(stacks)), instances, defaults, moves }
    }

    /// Loads the package that a provider resource describes.
    pub(crate) async fn load(&self, provider: &ResourceState) -> Result<Arc<dyn Package>> {
        match provider.urn.provided_package().unwrap_or_default() {
            builtin::PACKAGE => Ok(self.builtin.clone()),
            name => self.packages.load(&default_provider::package(name, &provider.inputs)).await,
        }
    }

    /// Says which loaded package is to serve a provider entry, unless one is at work with the same config already.
    pub(crate) fn offer(&self, entry: &Entry, package: Arc<dyn Package>) {
        self.instance(entry, Some(package));
    }

    async fn package(&self, entry: &Entry) -> Result<Arc<dyn Package>> {
        self.instance(entry, None).package.get_or_try_init(|| self.load(&entry.state)).await.cloned()
    }

    fn instance(&self, entry: &Entry, package: Option<Arc<dyn Package>>) -> Arc<Instance> {
        let mut instances = self.instances.lock();
        if let Some(instance) = instances.get(&entry.slot).filter(|instance| instance.inputs == entry.state.inputs) {
            return Arc::clone(instance);
        }
        let package = OnceCell::new_with(package);
        let instance = Arc::new(Instance { inputs: entry.state.inputs.clone(), package, provider: OnceCell::new() });
        instances.insert(entry.slot, Arc::clone(&instance));
        instance
    }
}

impl Run {
    fn provider_entry(&self, reference: &ProviderRef) -> Result<Entry> {
        self.book().provider(reference).ok_or_else(|| Diagnostic::error(format!("there is no provider {reference}")))
    }

    /// The provider that a reference names, with the config that state has for it. `None` while that is unknown.
    pub(crate) async fn provider(&self, reference: &ProviderRef) -> Result<Option<Arc<dyn Provider>>> {
        let entry = self.provider_entry(reference)?;
        if entry.state.inputs.values().any(Value::contains_unknown) {
            return Ok(None);
        }
        let instance = self.providers.instance(&entry, None);
        let configure = async {
            let package = self.providers.package(&entry).await?;
            package.configure(&self.context(&reference.urn), &default_provider::config(&instance.inputs)).await
        };
        // Reporting the error here makes it one error, however many resources run into it.
        let report = |error: Diagnostic| {
            self.fail(error.on(&reference.urn));
            Diagnostic::already_reported()
        };
        instance.provider.get_or_init(|| configure.map_err(report)).await.clone().map(Some)
    }

    /// The provider of a resource that has an object.
    pub(crate) async fn provider_of(&self, state: &ResourceState) -> Result<Option<Arc<dyn Provider>>> {
        let missing = || Diagnostic::error("the state names no provider for this resource").on(&state.urn);
        self.provider(state.provider.as_ref().ok_or_else(missing)?).await
    }

    /// Whether an object of one provider has to be replaced to pass to another. The package is asked once for a pair.
    pub(crate) async fn providers_differ(&self, before: &ProviderRef, now: &ProviderRef) -> Result<bool> {
        let (before, now) = (self.provider_entry(before)?, self.provider_entry(now)?);
        if before.state.urn.provided_package() != now.state.urn.provided_package() {
            return Ok(true);
        }
        let verdict = Arc::clone(self.providers.moves.lock().entry((before.slot, now.slot)).or_default());
        let compare = async || {
            let package = Backing::Config(self.providers.package(&now).await?);
            Ok(package.diff(self, &before.state, &now.state).await?.replaces())
        };
        verdict.get_or_init(compare).await.clone()
    }

    /// The default provider of a package, which is registered the first time that it is asked for.
    pub(crate) async fn default_provider(self: &Arc<Self>, spec: &PackageSpec) -> Result<ProviderRef> {
        let package = spec.package_name();
        let disabled = &self.options.disabled_default_providers;
        if package != builtin::PACKAGE && disabled.iter().any(|name| name == "*" || name == package) {
            return Err(Diagnostic::error(format!("the default provider for `{package}` is disabled"))
                .with_help("pass a provider to this resource, or change `pulumi:disable-default-providers`"));
        }
        let name = default_provider::name(spec);
        let cell = {
            let mut defaults = self.providers.defaults.lock();
            let known = defaults.iter().find(|known| known.package == package && known.name == name);
            known.map(|known| Arc::clone(&known.reference)).unwrap_or_else(|| {
                let first =
                    DefaultProvider { package: package.to_owned(), name: name.clone(), reference: Arc::default() };
                Arc::clone(&defaults.push_mut(first).reference)
            })
        };
        let register = async || {
            let (token, settings) = (TypeToken::provider(package), default_provider::settings(spec, &self.info.config));
            let mut registration = Registration::new(RegistrationKind::Custom, token, name, settings);
            registration.options.package = Some(spec.clone());
            let registered = register::register(Arc::clone(self), registration).await?;
            Ok(ProviderRef { urn: registered.urn, id: registered.id })
        };
        cell.get_or_init(register).await.clone()
    }

    /// A default provider of `package` that this run has registered, at whatever version.
    pub(crate) fn any_default_provider(&self, package: &str) -> Option<ProviderRef> {
        let defaults = self.providers.defaults.lock();
        let of_package = defaults.iter().filter(|known| known.package == package);
        of_package.filter_map(|known| known.reference.get()?.clone().ok()).next()
    }
}

//! From what a program sent to a goal: transforms applied, options inherited, provider and dependencies resolved.

use std::collections::BTreeMap;
use std::sync::Arc;

use purlin_model::{
    Diagnostic, PackageSpec, Properties, ProviderRef, Registration, RegistrationKind, ResourceKind, ResourceOptions,
    ResourceState, Result, SourcePosition, Urn, Value,
};
use tokio::sync::SetOnce;

use crate::roster::{Heritage, Member};
use crate::run::Run;
use crate::{aliases, default_provider};

/// A resource as the program wants it.
#[derive(Clone)]
pub(crate) struct Goal {
    /// It has no id or outputs yet, and its inputs are unchecked.
    pub state: ResourceState,
    /// For a resource that is only read, the id to read.
    pub lookup: Option<Value>,
    pub import: Option<String>,
    pub delete_before_replace: Option<bool>,
    pub position: Option<SourcePosition>,
}

/// A goal, with its place among the other declared resources.
pub(crate) struct Admitted {
    pub goal: Goal,
    pub member: Arc<Member>,
    /// All that it refers to. Each has ended.
    pub needs: Vec<Arc<Member>>,
}

pub(crate) fn urn_of(run: &Run, registration: &Registration) -> Urn {
    let Registration { token, name, options, .. } = registration;
    Urn::new(&run.info.stack, &run.info.project, options.parent.as_ref(), token, name)
}

/// Runs the resource's own transforms, then its ancestors', then the stack's, and gives what it passes on.
pub(crate) async fn prepare(run: &Run, urn: &Urn, mut registration: Registration) -> Result<(Registration, Heritage)> {
    let parent = registration.options.parent.as_ref().map(|parent| declared(run, parent, "parent")).transpose()?;
    let mut heritage = parent.as_ref().map(|parent| parent.heritage.clone()).unwrap_or_default();

    let constructing = run.roster.lock().constructing.remove(urn);
    let is_transformed = constructing.is_some() || urn.is_default_provider();
    if let Some(remote) = constructing {
        registration.options = completed_by(registration.options, remote);
    }
    heritage.transforms.splice(..0, registration.options.transforms.iter().cloned());
    if !is_transformed && !matches!(registration.kind, RegistrationKind::Read { .. }) {
        let of_stack = run.callbacks.lock().transforms.clone();
        for transform in heritage.transforms.iter().chain(&of_stack) {
            registration = transform.apply(registration).await?;
        }
        let has_transforms = !heritage.transforms.is_empty() || !of_stack.is_empty();
        if has_transforms && urn_of(run, &registration) != *urn {
            return Err(Diagnostic::error("a transform may not change a resource's type, name or parent"));
        }
    }

    let options = &registration.options;
    let parent = parent.as_ref().map(|parent| aliases::Parent { urn: &parent.urn, aliases: &parent.heritage.aliases });
    heritage.aliases = aliases::resolve(urn, &options.aliases, parent, &run.roster.lock().known_types);
    heritage.protect = options.protect.unwrap_or(heritage.protect);
    heritage.retain_on_delete = options.retain_on_delete.unwrap_or(heritage.retain_on_delete);
    heritage.deleted_with = options.deleted_with.clone().or(heritage.deleted_with);
    heritage.providers.extend(options.providers.clone());
    let own = options.provider.iter().filter_map(|own| Some((own.urn.provided_package()?.to_owned(), own.clone())));
    heritage.providers.extend(own);
    Ok((registration, heritage))
}

/// A component provider's own options for a component, with those of the program that it could not pass on.
fn completed_by(mut own: ResourceOptions, program: ResourceOptions) -> ResourceOptions {
    own.aliases.extend(program.aliases);
    own.providers = program.providers.into_iter().chain(own.providers).collect();
    own.protect = own.protect.or(program.protect);
    own.retain_on_delete = own.retain_on_delete.or(program.retain_on_delete);
    own.deleted_with = own.deleted_with.or(program.deleted_with);
    own.hooks = program.hooks.into_iter().chain(own.hooks).collect();
    ResourceOptions { transforms: program.transforms, ..own }
}

pub(crate) fn declared(run: &Run, urn: &Urn, role: &str) -> Result<Arc<Member>> {
    let member = run.roster.lock().member(urn).cloned();
    member.ok_or_else(|| Diagnostic::error(format!("the {role} {urn} is not a resource of this program")))
}

/// The provider that `providers` has for a package, or else the default one.
pub(crate) async fn choose_provider(
    run: &Arc<Run>,
    package: &str,
    providers: &BTreeMap<String, ProviderRef>,
    spec: Option<&PackageSpec>,
) -> Result<ProviderRef> {
    let Some(chosen) = providers.get(package) else {
        return run.default_provider(spec.unwrap_or(&PackageSpec::named(package))).await;
    };
    // An SDK may have taken the id before it was known.
    await_ending(run, &*declared(run, &chosen.urn, "provider")?).await?;
    Ok(run
        .book()
        .current(&chosen.urn)
        .and_then(|entry| entry.state.as_provider_ref())
        .unwrap_or_else(|| chosen.clone()))
}

pub(crate) async fn await_ending(run: &Run, member: &Member) -> Result<crate::roster::Ending> {
    run.halt.run_until_cancelled(member.ending.wait()).await.copied().ok_or_else(Diagnostic::already_reported)
}

pub(crate) async fn admit(
    run: &Arc<Run>,
    urn: Urn,
    registration: Registration,
    heritage: Heritage,
) -> Result<Admitted> {
    let Registration { kind, mut inputs, property_dependencies, options, position, .. } = registration;
    let (kind, lookup) = match kind {
        RegistrationKind::Custom => (ResourceKind::Managed, None),
        RegistrationKind::Component | RegistrationKind::RemoteComponent => (ResourceKind::Component, None),
        RegistrationKind::Read { id } => (ResourceKind::External, Some(id)),
    };
    let provider = match urn.provided_package() {
        Some(package) => {
            let spec = options.package.clone().unwrap_or_else(|| default_provider::package(package, &inputs));
            default_provider::describe(&spec, &mut inputs);
            None
        }
        None if kind == ResourceKind::Component => None,
        None => Some(choose_provider(run, urn.package(), &heritage.providers, options.package.as_ref()).await?),
    };

    let is_owned = kind != ResourceKind::External;
    let mut state = ResourceState {
        inputs,
        provider,
        property_dependencies,
        parent: options.parent,
        dependencies: options.depends_on,
        protect: is_owned && heritage.protect,
        retain_on_delete: is_owned && heritage.retain_on_delete,
        deleted_with: heritage.deleted_with.clone().filter(|_| is_owned),
        replace_with: options.replace_with,
        additional_secret_outputs: options.additional_secret_outputs,
        custom_timeouts: options.custom_timeouts,
        ignore_changes: options.ignore_changes,
        replace_on_changes: options.replace_on_changes,
        hide_diffs: options.hide_diffs,
        replacement_trigger: options.replacement_trigger,
        hooks: options.hooks,
        ..ResourceState::new(urn.clone(), kind)
    };
    state.dependencies.extend(lookup.iter().flat_map(|id| id.marks().dependencies));
    gather_dependencies(&mut state);
    let needs = resolve_dependencies(run, &mut state);
    for needed in &needs {
        await_ending(run, needed).await?;
    }
    state.inputs = with_hashed_assets(run, std::mem::take(&mut state.inputs)).await?;

    let names = std::iter::once(&urn).chain(&heritage.aliases);
    let named = run.scope.names(names, || needs.iter().any(|needed| needed.named));
    let member = Arc::new(Member { urn, kind, heritage, named, ending: SetOnce::new() });
    let goal =
        Goal { state, lookup, import: options.import, delete_before_replace: options.delete_before_replace, position };
    Ok(Admitted { goal, member, needs })
}

/// Turns the marks on values into listed dependencies.
fn gather_dependencies(state: &mut ResourceState) {
    for (key, value) in &mut state.inputs {
        let sources = value.marks().dependencies;
        if !sources.is_empty() {
            value.drop_dependencies();
            state.property_dependencies.entry(key.clone()).or_default().extend(sources);
        }
    }
    if state.property_dependencies.is_empty() && !state.dependencies.is_empty() {
        state.property_dependencies =
            state.inputs.keys().map(|key| (key.clone(), state.dependencies.clone())).collect();
    }
    state.dependencies.extend(state.property_dependencies.values().flatten().cloned());
    state.dependencies.extend(state.replacement_trigger.marks().dependencies);
    state.replacement_trigger.drop_dependencies();
}

/// Adds the objects under each component that is depended on, and drops what is not of this stack.
fn resolve_dependencies(run: &Run, state: &mut ResourceState) -> Vec<Arc<Member>> {
    let roster = run.roster.lock();
    let parent_of = |urn: &Urn| run.book().current(urn)?.state.parent.clone();
    let ancestors: Vec<_> = std::iter::successors(state.parent.clone(), parent_of).collect();
    let expand = |urns: &mut Vec<Urn>| {
        *urns = roster.expand(std::mem::take(urns), &ancestors).iter().map(|member| member.urn.clone()).collect();
        urns.sort();
    };
    expand(&mut state.dependencies);
    state.property_dependencies.values_mut().for_each(expand);
    state.retain_dependencies(|urn| roster.member(urn).is_some());

    let mut needed: Vec<_> = crate::book::needs(state).collect();
    needed.sort();
    needed.dedup();
    needed.into_iter().filter_map(|urn| roster.member(urn).cloned()).collect()
}

pub(crate) async fn with_hashed_assets(run: &Run, mut properties: Properties) -> Result<Properties> {
    if !properties.values().any(purlin_assets::has_unhashed) {
        return Ok(properties);
    }
    let root = run.asset_root.clone();
    let hashing = tokio::task::spawn_blocking(move || {
        for (key, value) in &mut properties {
            root.iter().for_each(|root| purlin_assets::anchor(value, root));
            purlin_assets::hash_all(value).map_err(|error| error.with_property(purlin_model::PropertyPath::of(key)))?;
        }
        Ok(properties)
    });
    hashing.await.map_err(|error| Diagnostic::error("cannot hash an asset").caused_by(&error))?
}

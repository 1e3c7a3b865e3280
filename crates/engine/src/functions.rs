//! Calls of providers' functions and of resources' methods.

use std::sync::Arc;

use purlin_model::{
    Diagnostic, Invocation, MethodResult, Properties, Provider, ProviderRef, ResourceKind, Result, Urn, Value,
};

use crate::registrar::Handle;
use crate::roster::Ending;
use crate::run::Run;
use crate::{admission, builtin, register};

const GET_RESOURCE: &str = "pulumi:pulumi:getResource";

/// A function is never sent an unknown argument, nor asked about what does not exist yet.
pub(crate) async fn invoke(run: &Arc<Run>, mut invocation: Invocation) -> Result<Option<Properties>> {
    if invocation.token.as_str() == GET_RESOURCE {
        return get_resource(run, &invocation.arguments).await.map(Some);
    }
    let transforms = run.callbacks.lock().invoke_transforms.clone();
    for transform in transforms {
        invocation = transform.apply(invocation).await?;
    }
    invocation.arguments.values_mut().for_each(Value::drop_dependencies);
    if invocation.arguments.values().any(Value::contains_unknown) || !all_exist(run, &invocation.depends_on).await? {
        return Ok(None);
    }
    let Some(provider) = provider(run, &invocation).await? else { return Ok(None) };
    let arguments = admission::with_hashed_assets(run, invocation.arguments).await?;
    let call = provider.invoke(&invocation.token, &arguments);
    if invocation.token.package() == builtin::PACKAGE { call.await } else { run.in_turn(call).await }.map(Some)
}

pub(crate) async fn call(run: &Arc<Run>, method: Invocation) -> Result<Option<MethodResult>> {
    let Some(provider) = provider(run, &method).await? else { return Ok(None) };
    provider.call(Arc::new(Handle(Arc::clone(run))), method).await.map(Some)
}

async fn all_exist(run: &Run, urns: &[Urn]) -> Result<bool> {
    let members = run.roster.lock().expand(urns.iter().cloned(), &[]);
    for member in members.iter().filter(|member| member.kind != ResourceKind::Component) {
        let ending = admission::await_ending(run, member).await?;
        if ending.is_failure() || register::registered(run, &member.urn, ending).id.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn provider(run: &Arc<Run>, invocation: &Invocation) -> Result<Option<Arc<dyn Provider>>> {
    run.ensure_running()?;
    let reference = choose(run, invocation).await?;
    let ending = run.roster.lock().ending(&reference.urn);
    if ending.is_some_and(|ending| ending.is_failure() || ending == Ending::Uncreated) {
        return Ok(None);
    }
    run.provider(&reference).await
}

async fn choose(run: &Arc<Run>, invocation: &Invocation) -> Result<ProviderRef> {
    let package = invocation.token.package();
    let parent = invocation.parent.as_ref().and_then(|parent| run.roster.lock().member(parent).cloned());
    let mut providers = parent.map(|parent| parent.heritage.providers.clone()).unwrap_or_default();
    providers.extend(invocation.provider.clone().map(|provider| (package.to_owned(), provider)));

    // Some SDK releases send no version with a function. It is the one that their resources use.
    let spec = invocation.package.as_ref();
    if !providers.contains_key(package)
        && spec.is_none_or(|spec| spec.package_version().is_none())
        && let Some(in_use) = run.any_default_provider(package)
    {
        return Ok(in_use);
    }
    admission::choose_provider(run, package, &providers, spec).await
}

/// How an SDK turns a resource reference back into a resource.
async fn get_resource(run: &Run, arguments: &Properties) -> Result<Properties> {
    let urn =
        arguments.get("urn").and_then(Value::as_str).ok_or_else(|| Diagnostic::error("`getResource` needs a `urn`"))?;
    let member = admission::declared(run, &urn.parse()?, "resource")?;
    let resource = register::registered(run, &member.urn, admission::await_ending(run, &member).await?);
    let provider = run.book().current(&member.urn).and_then(|entry| entry.state.provider.clone());
    let id = resource
        .id
        .map_or_else(|| if member.kind == ResourceKind::Component { "".into() } else { Value::Unknown }, Value::from);
    let provider = provider.map(|provider| provider.to_string()).unwrap_or_default();
    let fields = [("urn", urn.into()), ("id", id), ("provider", provider.into()), ("state", resource.outputs.into())];
    Ok(fields.map(|(key, value)| (key.to_owned(), value)).into())
}

//! Finding a type by its token.

use purlin_azure_catalogue::{Function, Resource, Sdk};
use purlin_model::{Diagnostic, Result, nearest};

use crate::api::{self, Api};

pub(crate) const USE_THE_PLUGIN: &str =
    "run a new stack on Pulumi's plugin with `purlin config set --path purlin:providers.azure-native plugin`";

/// A resource type: what it looks like, and how its objects are reached.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub(crate) resource: &'static Resource,
    pub(crate) api: &'static dyn Api,
}

impl Kind {
    pub(crate) fn of(sdk: Sdk, token: &str) -> Result<Self> {
        let (namespace, name) = split(token);
        let described = |api| Some(Self { resource: sdk.resource(token)?, api });
        let kind = match (namespace, name) {
            ("storage", "Blob") => Some(api::blob::kind()),
            ("storage", "StorageAccountStaticWebsite") => Some(api::static_website::kind()),
            ("keyvault", "AccessPolicy") => api::access_policy::kind(),
            ("keyvault", "Secret" | "Key") => described(&api::VaultItem),
            ("web", "WebApp" | "WebAppSlot") => described(&api::WebApp),
            _ => described(&api::Arm),
        };
        kind.ok_or_else(|| {
            let tokens = sdk.namespace(namespace).into_iter().flat_map(|found| &found.resources);
            lacking(sdk, "resource type", token, tokens.map(|resource| resource.token.as_str()))
        })
    }
}

pub(crate) fn function(sdk: Sdk, token: &str) -> Result<&'static Function> {
    sdk.function(token).ok_or_else(|| {
        let tokens = sdk.namespace(split(token).0).into_iter().flat_map(|found| &found.functions);
        lacking(sdk, "function", token, tokens.map(|function| function.token.as_str()))
    })
}

/// The namespace, without any API version, and the name.
pub(crate) fn split(token: &str) -> (&str, &str) {
    let mut parts = token.splitn(3, ':').skip(1);
    let module = parts.next().unwrap_or_default();
    (module.split('/').next().unwrap_or(module), parts.next().unwrap_or_default())
}

fn lacking<'a>(sdk: Sdk, what: &str, token: &str, neighbours: impl Iterator<Item = &'a str>) -> Diagnostic {
    let (namespace, name) = split(token);
    let problem = Diagnostic::error(format!("the built-in Azure provider lacks the {what} `{token}`"));
    let problem = problem.with_help(USE_THE_PLUGIN);
    if let Some(reason) = sdk.exclusion(token) {
        return problem.with_detail(reason);
    }
    if sdk.namespace(namespace).is_none() {
        let covered = sdk.namespace_names().collect::<Vec<_>>().join(", ");
        return problem.with_detail(format!("For SDK {}.x it covers {covered}.", sdk.major()));
    }
    match nearest(name, neighbours.map(|token| split(token).1)).filter(|meant| *meant != name) {
        Some(meant) => problem.with_detail(format!("The nearest that it has is `azure-native:{namespace}:{meant}`.")),
        None => problem,
    }
}

//! Which provider serves a package.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Config, Diagnostic, Package, PackageSource, PackageSpec, ResourceKind, Result};
use purlin_state::{StackMeta, State};
use purlin_terraform::Upstream;
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::{Usage, Wiring, azure, components, kubernetes, plugin, terraform};

const SETTING: &str = "purlin:providers";
const SANDBOX_ALLOW: &str = "purlin:sandboxAllow";

/// The packages that purlin serves itself, unless a stack says otherwise.
const BUILT_IN: [(&str, Source); 7] = [
    ("aws", Source::Terraform),
    ("awsx", Source::Components),
    ("azure-native", Source::Azure),
    ("eks", Source::Components),
    ("kubernetes", Source::Kubernetes),
    ("random", Source::Terraform),
    ("tls", Source::Terraform),
];

/// Dynamic providers are part of the program, which a sandbox stack does not confine either.
const DYNAMIC: [&str; 2] = ["pulumi-nodejs", "pulumi-python"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Azure,
    Terraform,
    Components,
    Kubernetes,
    Plugin,
}

/// A value in `purlin:providers`, and in the state's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Choice {
    #[serde(alias = "built-in")]
    Builtin,
    Plugin,
}

impl Choice {
    fn name(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            Self::Plugin => "plugin",
        }
    }
}

/// The packages of one command. Each source is set up when it is first needed.
pub struct Packages {
    wiring: Wiring,
    usage: Arc<Usage>,
    choices: BTreeMap<String, Choice>,
    allowed_in_sandbox: Vec<String>,
    sources: [OnceCell<Arc<dyn PackageSource>>; 5],
}

impl Packages {
    /// Fails if the config asks for another implementation of a package that has resources.
    pub fn new(wiring: Wiring, state: &State, usage: Arc<Usage>) -> Result<Self> {
        let choices = choose(requested(&wiring.config)?, &packages_in_use(state), &state.meta)?;
        let allowed_in_sandbox = list_setting(&wiring.config, SANDBOX_ALLOW)?;
        Ok(Self { wiring, usage, choices, allowed_in_sandbox, sources: Default::default() })
    }

    fn source_of(&self, spec: &PackageSpec) -> Source {
        if Upstream::of(spec).is_some() {
            return Source::Terraform;
        }
        let package = spec.package_name();
        let wants_plugin = spec.parameterization.is_some() || self.choices.get(package) == Some(&Choice::Plugin);
        built_in(package).filter(|_| !wants_plugin).unwrap_or(Source::Plugin)
    }

    /// Whether purlin serves the package itself on this stack.
    pub fn is_built_in(&self, package: &str) -> bool {
        self.source_of(&PackageSpec::named(package)) != Source::Plugin
    }

    /// The schema of a package as JSON, if a plugin serves it.
    pub async fn plugin_schema(&self, spec: &PackageSpec) -> Result<Option<String>> {
        if self.source_of(spec) != Source::Plugin {
            return Ok(None);
        }
        self.check_sandbox(spec.package_name())?;
        plugin::host(&self.wiring).schema(spec, Vec::new()).await.map(Some)
    }

    fn check_sandbox(&self, package: &str) -> Result<()> {
        let allowed = DYNAMIC.contains(&package) || self.allowed_in_sandbox.iter().any(|allowed| allowed == package);
        if self.wiring.sandbox.is_none() || allowed {
            return Ok(());
        }
        let (stack, next) = (&self.wiring.stack, self.allowed_in_sandbox.len());
        Err(Diagnostic::error(format!("the plugin for `{package}` cannot be pointed at the sandbox")).with_help(
            format!(
                "to let it act for real, run `purlin config set -s {stack} --path '{SANDBOX_ALLOW}[{next}]' {package}`"
            ),
        ))
    }
}

#[async_trait]
impl PackageSource for Packages {
    async fn load(&self, spec: &PackageSpec) -> Result<Arc<dyn Package>> {
        let package = spec.package_name();
        let source = self.source_of(spec);
        let choice = if source == Source::Plugin { Choice::Plugin } else { Choice::Builtin };
        if choice == Choice::Plugin || Upstream::of(spec).transpose()?.is_some_and(|upstream| !upstream.is_inert()) {
            self.check_sandbox(package)?;
        }
        self.usage.note(|meta| _ = meta.providers.insert(package.to_owned(), choice.name().to_owned())).await?;
        let open = async || match source {
            Source::Azure => azure::source(&self.wiring).await,
            Source::Terraform => terraform::source(&self.wiring),
            Source::Components => Ok(components::source(&self.wiring)),
            Source::Kubernetes => Ok(kubernetes::source(&self.wiring)),
            Source::Plugin => Ok(Arc::new(plugin::host(&self.wiring)) as Arc<dyn PackageSource>),
        };
        self.sources[source as usize].get_or_try_init(open).await?.load(spec).await
    }
}

fn built_in(package: &str) -> Option<Source> {
    BUILT_IN.iter().find(|(name, _)| *name == package).map(|(_, source)| *source)
}

fn requested(config: &Config) -> Result<BTreeMap<String, Choice>> {
    let Some(text) = config.get(SETTING) else { return Ok(BTreeMap::new()) };
    serde_json::from_str(text).map_err(|_| {
        Diagnostic::error(format!("`{SETTING}` must map package names to `builtin` or `plugin`"))
            .with_help(format!("for example, `purlin config set --path {SETTING}.aws plugin`"))
    })
}

/// The packages whose resources the state holds or may hold. Providers alone bind a stack to nothing.
fn packages_in_use(state: &State) -> BTreeSet<&str> {
    let snapshot = &state.snapshot;
    let resources = snapshot.resources.iter().chain(snapshot.pending.iter().map(|operation| &operation.resource));
    let bound = resources.filter(|resource| !resource.is_provider() && resource.kind != ResourceKind::External);
    bound.map(|resource| resource.urn.package()).collect()
}

/// What the config asks for, and for each package in use, what has served it. With no record, that was Pulumi.
fn choose(
    mut choices: BTreeMap<String, Choice>,
    in_use: &BTreeSet<&str>,
    meta: &StackMeta,
) -> Result<BTreeMap<String, Choice>> {
    let mut problems = Vec::new();
    for (package, _) in choices.iter().filter(|(name, choice)| **choice == Choice::Builtin && built_in(name).is_none())
    {
        let names = BUILT_IN.map(|(name, _)| name).join(", ");
        let problem = Diagnostic::error(format!("`{SETTING}` asks for a built-in `{package}`, and there is none"));
        problems.push(problem.with_help(format!("the built-in packages are {names}")));
    }
    for &package in in_use {
        let was_built_in = meta.providers.get(package).is_some_and(|name| name == Choice::Builtin.name());
        let serving = if was_built_in { Choice::Builtin } else { Choice::Plugin };
        if choices.insert(package.to_owned(), serving).is_some_and(|asked| asked != serving) {
            let message = format!("`{SETTING}` cannot switch `{package}` while the stack has resources of it");
            let help = format!("set it back to `{}`, or destroy those resources first", serving.name());
            problems.push(Diagnostic::error(message).with_help(help));
        }
    }
    Diagnostic::fail_on(problems).map(|()| choices)
}

/// A setting that is a list of names.
pub fn list_setting(config: &Config, key: &str) -> Result<Vec<String>> {
    config.get(key).map_or(Ok(Vec::new()), serde_json::from_str).map_err(|_| {
        Diagnostic::error(format!("`{key}` must be a list of package names"))
            .with_help(format!("remove it, then run `purlin config set --path '{key}[0]' NAME`"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(asked: Option<Choice>, in_use: bool, recorded: Option<&str>) -> Result<Option<Choice>> {
        let providers = recorded.map(|name| ("aws".to_owned(), name.to_owned())).into_iter().collect();
        let asked = asked.map(|choice| ("aws".to_owned(), choice)).into_iter().collect();
        let in_use = in_use.then_some("aws").into_iter().collect();
        Ok(choose(asked, &in_use, &StackMeta { providers, sandbox: None })?.get("aws").copied())
    }

    #[test]
    fn a_stack_keeps_what_has_served_it() {
        assert_eq!(outcome(None, true, None), Ok(Some(Choice::Plugin)));
        assert_eq!(outcome(None, true, Some("plugin")), Ok(Some(Choice::Plugin)));
        assert_eq!(outcome(None, true, Some("builtin")), Ok(Some(Choice::Builtin)));
    }

    #[test]
    fn a_switch_is_refused_only_under_resources() {
        assert!(outcome(Some(Choice::Plugin), true, Some("builtin")).is_err());
        assert!(outcome(Some(Choice::Builtin), true, None).is_err());
        assert_eq!(outcome(Some(Choice::Plugin), false, Some("builtin")), Ok(Some(Choice::Plugin)));
        assert_eq!(outcome(None, false, Some("plugin")), Ok(None));
    }
}

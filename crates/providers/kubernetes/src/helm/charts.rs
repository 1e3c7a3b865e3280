//! `Chart`, versions 3 and 4: a chart's objects as resources of the stack, with no release.

use std::sync::Arc;

use purlin_model::json::properties;
use purlin_model::{Diagnostic, Mode, Properties, Registered, Registrar, Registration, Result, Value};
use serde_json::{Value as Json, json};

use super::Helm;
use super::inputs::Shape::{self, Asset, Fields, Flag, List, Map, Text};
use super::render::{Lookups, Rendering, doubt};
use super::source::{self, Source};
use super::tool::PostRenderer;
use super::values::{self, Values};
use crate::children::{Brood, Child, Family};
use crate::manifest::{self, items};
use crate::secrets::Secrets;

const HOOK: &str = "helm.sh/hook";

const VERSION_4: Shape = Fields(&[
    (source::CHART, Text),
    ("dependencyUpdate", Flag),
    ("devel", Flag),
    ("includeHooks", Flag),
    ("keyring", Asset),
    ("name", Text),
    ("namespace", Text),
    ("plainHttp", Flag),
    ("postRenderer", Fields(&[("command", Text), ("args", List(&Text))])),
    (
        source::REPOSITORY,
        Fields(&[
            ("caFile", Asset),
            ("certFile", Asset),
            ("keyFile", Asset),
            ("password", Text),
            ("repo", Text),
            ("username", Text),
        ]),
    ),
    ("resourcePrefix", Text),
    ("skipAwait", Flag),
    ("skipCrds", Flag),
    (values::FILES, List(&Asset)),
    (values::VALUES, Map),
    ("verify", Flag),
    (source::VERSION, Text),
]);

impl Helm {
    /// `kubernetes:helm:template`, from whose result the SDK's version 3 `Chart` registers the objects itself.
    pub(crate) async fn template(&self, arguments: &Properties) -> Result<Properties> {
        let text = arguments.get("jsonOpts").and_then(Value::as_str).unwrap_or_default();
        let options = serde_json::from_str(text).ok().filter(Json::is_object);
        let options: Json = options.ok_or_else(|| Diagnostic::error("`jsonOpts` must hold a JSON object"))?;
        let inputs = as_inputs(&options);
        let inputs = self.inputs(&inputs);
        let tool = self.tool().await?;
        let chart = Source::of(inputs)?.fetch(tool).await?;

        let mut flags: Vec<_> = items(&options["api_versions"])
            .filter_map(Json::as_str)
            .map(|name| format!("--api-versions={name}"))
            .collect();
        flags.extend(text_at(&options, "kube_version").map(|version| format!("--kube-version={version}")));
        flags.extend((options["skip_crd_rendering"] != true).then(|| "--include-crds".to_owned()));
        flags.extend((options["include_test_hook_resources"] != true).then(|| "--skip-tests".to_owned()));
        let asks = chart.asks_capabilities && !self.target.unreachable().await;
        let cluster = if asks { Some(self.target.cluster().await?) } else { None };
        let rendering = Rendering {
            chart: &chart,
            name: text_at(&options, "release_name").unwrap_or(&chart.name),
            namespace: &self.namespace(inputs).await,
            values: &Values::of(inputs)?,
            cluster: cluster.as_deref(),
            renderer: None,
            flags,
        };
        let (mut objects, _) = rendering.objects(tool, Lookups::Empty).await?;
        let hooks = objects.iter().filter(|object| is_hook(object));
        if let Some(warning) = self.about_hooks(&chart.name, hooks, "are created like any other object") {
            self.target.host.events.report(warning);
        }
        if let Some(namespace) = inputs.text("namespace") {
            manifest::default_to(&mut objects, namespace);
        }
        let is_secret = arguments.values().any(Value::contains_secret);
        Ok([("result".to_owned(), objects.into_iter().collect::<Value>().secret_if(is_secret))].into())
    }

    pub(crate) async fn chart(&self, registrar: Arc<dyn Registrar>, component: Registration) -> Result<Registered> {
        VERSION_4.check(&component.inputs)?;
        let family = Family::open(registrar.clone(), &component).await?;
        let is_known = !component.inputs.values().any(Value::contains_unknown);
        let brood = if is_known { self.brood(&*registrar, &component).await? } else { None };
        family.close(&self.target, brood).await
    }

    /// `None` in a preview that cannot tell.
    async fn brood(&self, registrar: &dyn Registrar, component: &Registration) -> Result<Option<Brood>> {
        let (inputs, mode) = (self.inputs(&component.inputs), registrar.info().mode);
        let tool = self.tool().await?;
        let chart = Source::of(inputs)?.fetch(tool).await?;
        let cluster = if chart.needs_cluster() { self.target.cluster_for(mode).await? } else { None };
        let renderer = inputs.within("postRenderer");
        let find = |command| PostRenderer::find(&self.target, command, renderer.texts("args"));
        let renderer = renderer.text("command").map(find).transpose()?;
        let (namespace, values) = (self.namespace(inputs).await, Values::of(inputs)?);
        let crds = (!inputs.flag("skipCrds")).then_some("--include-crds");
        let rendering = Rendering {
            chart: &chart,
            name: inputs.text("name").unwrap_or(&component.name),
            namespace: &namespace,
            values: &values,
            cluster: cluster.as_deref(),
            renderer: renderer.as_ref(),
            flags: crds.into_iter().chain(["--skip-tests"]).map(str::to_owned).collect(),
        };
        let (objects, lookups) = match rendering.objects(tool, Lookups::Answered).await {
            Err(error) if mode == Mode::Preview && rendering.may_yet_succeed(&error) => {
                registrar.log(doubt(error).at(component.position.clone()));
                return Ok(None);
            }
            rendered => rendered?,
        };
        if lookups == Lookups::Empty {
            let warning = Diagnostic::warning(format!("the lookups of the chart `{}` are not answered", chart.name))
                .with_detail(
                    "It has a kind that the cluster does not serve yet, and then Helm 4 does not ask the cluster.",
                )
                .with_help(
                    "if the chart keeps a generated password that way, create the definitions first, or use Helm 3",
                );
            registrar.log(warning.at(component.position.clone()));
        }
        let (hooks, objects): (Vec<_>, Vec<_>) = objects.into_iter().partition(is_hook);
        if let Some(warning) = self.about_hooks(&chart.name, hooks.iter(), "are left out") {
            registrar.log(warning.at(component.position.clone()));
        }
        Ok(Some(Brood {
            children: objects.into_iter().map(|object| child(object, &values.secrets)).collect(),
            prefix: inputs.get("resourcePrefix").and_then(Value::as_str).unwrap_or(&component.name).to_owned(),
            namespace: Some(namespace),
            skip_await: inputs.flag("skipAwait"),
        }))
    }

    fn about_hooks<'a>(&self, chart: &str, hooks: impl Iterator<Item = &'a Json>, fate: &str) -> Option<Diagnostic> {
        let names: Vec<_> =
            hooks.map(|hook| format!("{} {}", manifest::group_kind(hook).1, manifest::name(hook))).collect();
        (!names.is_empty() && !self.target.settings.suppress_helm_hook_warnings).then(|| {
            Diagnostic::warning(format!("the hooks of the chart `{chart}` {fate}"))
                .with_detail(names.join(", "))
                .with_help(
                    "a `helm.v3.Release` runs hooks; `suppressHelmHookWarnings` on the provider ends this warning",
                )
        })
    }
}

fn text_at<'a>(options: &'a Json, key: &str) -> Option<&'a str> {
    options[key].as_str().filter(|text| !text.is_empty())
}

/// Version 3's options, under the names that version 4 and `Release` have for them.
fn as_inputs(options: &Json) -> Properties {
    let fetch = &options["fetch_opts"];
    let (url, alias) = match text_at(options, "repo") {
        Some(url) if url.contains("://") => (Some(url), None),
        alias => (text_at(fetch, "repo"), alias),
    };
    let name = text_at(options, "chart");
    let chart = match (text_at(options, "path"), alias.filter(|_| url.is_none()).zip(name)) {
        (Some(path), _) => Some(std::path::Path::new(".").join(path).display().to_string()),
        (None, Some((alias, name))) => Some(format!("{alias}/{name}")),
        (None, None) => name.map(str::to_owned),
    };
    // The SDK for Node leaves nested keys in its own case.
    let file = |snake, camel| text_at(fetch, snake).or(text_at(fetch, camel));
    properties(json!({
        "chart": chart,
        "version": text_at(options, "version").or(text_at(fetch, "version")),
        "namespace": options["namespace"],
        "values": options["values"],
        "devel": fetch["devel"],
        "verify": fetch["verify"],
        "keyring": fetch["keyring"],
        "repositoryOpts": {
            "repo": url,
            "username": fetch["username"],
            "password": fetch["password"],
            "caFile": file("ca_file", "caFile"),
            "certFile": file("cert_file", "certFile"),
            "keyFile": file("key_file", "keyFile"),
        },
    }))
}

fn is_hook(object: &Json) -> bool {
    object["metadata"]["annotations"][HOOK].is_string()
}

/// What identifies the object stays in the open, as it is in the resource's name.
fn child(object: Json, secrets: &Secrets) -> Child {
    let retain = object["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep";
    let mut object = properties(object);
    for (key, value) in &mut object {
        match (key.as_str(), value) {
            ("apiVersion" | "kind", _) => {}
            ("metadata", Value::Object(metadata)) => {
                let descriptive = metadata.iter_mut().filter(|(key, _)| !["name", "namespace"].contains(&key.as_str()));
                descriptive.for_each(|(_, value)| secrets.mark(value));
            }
            (_, value) => secrets.mark(value),
        }
    }
    Child { object, retain }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_a_version_3_chart_is_understood() {
        let source = |options: Json| {
            let inputs = as_inputs(&options);
            let repository = inputs["repositoryOpts"].get("repo").and_then(Value::as_str).unwrap_or_default();
            format!("{} {repository}", inputs["chart"].as_str().unwrap())
        };
        assert_eq!(source(json!({"path": "charts/web", "fetch_opts": null})), "./charts/web ");
        assert_eq!(source(json!({"path": "/charts/web"})), "/charts/web ");
        assert_eq!(source(json!({"chart": "web", "repo": "stable"})), "stable/web ");
        assert_eq!(
            source(json!({"chart": "web", "repo": "", "fetch_opts": {"repo": "https://a.test"}})),
            "web https://a.test"
        );
    }
}

//! A provider's config, typed.

use std::collections::BTreeMap;
use std::time::Duration;

use purlin_model::json::{Secrets, to_plain};
use purlin_model::{Diagnostic, Properties, PropertyPath, Result, nearest};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::USE_THE_PLUGIN;
use crate::kubeconfig::Choice;

pub(crate) const KUBECONFIG: &str = "kubeconfig";
pub(crate) const CLUSTER_IDENTIFIER: &str = "clusterIdentifier";
/// The settings that say which cluster is meant.
pub(crate) const SELECTORS: [&str; 3] = [KUBECONFIG, "context", "cluster"];

/// `enableDryRun` and `enableReplaceCRD` are from version 3 of the SDK, and ask for what is always done.
const KEYS: [&str; 23] = [
    "alwaysRender",
    "cluster",
    CLUSTER_IDENTIFIER,
    "context",
    "deleteUnreachable",
    "enableConfigMapMutable",
    "enableDryRun",
    "enablePatchForce",
    "enableReplaceCRD",
    "enableSecretMutable",
    "enableServerSideApply",
    "helmReleaseSettings",
    "kubeClientSettings",
    KUBECONFIG,
    "namespace",
    "pluginDownloadURL",
    "renderYamlToDirectory",
    "skipUpdateUnreachable",
    "strictMode",
    "suppressDeprecationWarnings",
    "suppressHelmHookWarnings",
    "upsertExistingObjects",
    "version",
];

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) choice: Choice,
    pub(crate) cluster_identifier: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) client: ClientSettings,
    /// `helmReleaseSettings`.
    pub(crate) helm: BTreeMap<String, String>,
    pub(crate) await_all: bool,
    pub(crate) config_map_mutable: bool,
    pub(crate) delete_unreachable: bool,
    pub(crate) patch_force: bool,
    pub(crate) secret_mutable: bool,
    pub(crate) skip_update_unreachable: bool,
    pub(crate) suppress_deprecation_warnings: bool,
    pub(crate) suppress_helm_hook_warnings: bool,
    pub(crate) upsert: bool,
}

/// `kubeClientSettings`. With no `qps`, only the server limits the rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClientSettings {
    pub(crate) qps: Option<f64>,
    pub(crate) burst: Option<u32>,
    timeout: Option<u32>,
}

impl ClientSettings {
    /// The limit on one request.
    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.filter(|seconds| *seconds > 0).unwrap_or(60).into())
    }
}

impl Settings {
    /// A setting that is unknown counts as unset. `variable` reads the environment.
    pub(crate) fn parse(config: &Properties, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let flag = |key: &str, name: &str| {
            let from_environment = || variable(&format!("PULUMI_K8S_{name}")).filter(|text| !text.is_empty());
            text(config, key).or_else(from_environment).map(|text| boolean(key, &text)).transpose()
        };
        let is_on = |key, name| flag(key, name).map(Option::unwrap_or_default);
        let refusals = [
            text(config, "renderYamlToDirectory").map(|_| unsupported("renderYamlToDirectory", "rendering to files")),
            is_on("alwaysRender", "ALWAYS_RENDER")?.then(|| unsupported("alwaysRender", "rendering to files")),
            is_on("strictMode", "STRICT_MODE")?.then(|| unsupported("strictMode", "strict mode")),
        ];
        Diagnostic::fail_on(refusals.into_iter().flatten())?;
        // What a program can notice of a client-side apply is that it overwrites the fields of others.
        let overwrites = flag("enableServerSideApply", "ENABLE_SERVER_SIDE_APPLY")? == Some(false);
        let helm: BTreeMap<String, Option<String>> = structured(config, "helmReleaseSettings")?;
        let [kubeconfig, context, cluster] = SELECTORS.map(|key| text(config, key));
        Ok(Self {
            choice: Choice { kubeconfig, context, cluster },
            cluster_identifier: text(config, CLUSTER_IDENTIFIER),
            namespace: text(config, "namespace"),
            client: structured(config, "kubeClientSettings")?,
            helm: helm.into_iter().filter_map(|(key, value)| Some((key, value?))).collect(),
            await_all: is_on("PULUMI_K8S_AWAIT_ALL", "AWAIT_ALL")?,
            config_map_mutable: is_on("enableConfigMapMutable", "ENABLE_CONFIGMAP_MUTABLE")?,
            delete_unreachable: is_on("deleteUnreachable", "DELETE_UNREACHABLE")?,
            patch_force: is_on("enablePatchForce", "ENABLE_PATCH_FORCE")? || overwrites,
            secret_mutable: is_on("enableSecretMutable", "ENABLE_SECRET_MUTABLE")?,
            skip_update_unreachable: is_on("skipUpdateUnreachable", "SKIP_UPDATE_UNREACHABLE")?,
            suppress_deprecation_warnings: is_on("suppressDeprecationWarnings", "SUPPRESS_DEPRECATION_WARNINGS")?,
            suppress_helm_hook_warnings: is_on("suppressHelmHookWarnings", "SUPPRESS_HELM_HOOK_WARNINGS")?,
            upsert: is_on("upsertExistingObjects", "UPSERT_EXISTING_OBJECTS")?,
        })
    }
}

/// One remark for each key that is no setting. A slip could lead to the wrong cluster, so it is an error. Programs also
/// keep config of their own under `kubernetes:`, so any other key is only a warning.
pub(crate) fn strangers(config: &Properties) -> impl Iterator<Item = Diagnostic> {
    config.keys().filter(|key| !key.starts_with("__") && !KEYS.contains(&key.as_str())).map(|key| {
        let message = format!("`kubernetes:{key}` is not a setting of the Kubernetes provider");
        match nearest(key, KEYS).filter(|meant| meant.len().abs_diff(key.len()) <= 2) {
            Some(meant) => Diagnostic::error(message).with_help(format!("did you mean `kubernetes:{meant}`?")),
            None => Diagnostic::warning(message).with_help("if the program reads it, move it to another namespace"),
        }
    })
}

/// A setting as text, which is how stack files and SDKs give most of them.
pub(crate) fn text(config: &Properties, key: &str) -> Option<String> {
    let value = config.get(key).filter(|value| !value.is_null() && !value.contains_unknown())?;
    let text = value.as_str().map_or_else(|| to_plain(value, Secrets::Shown).to_string(), str::to_owned);
    Some(text).filter(|text| !text.is_empty())
}

fn boolean(key: &str, text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(Diagnostic::error(format!("`{key}` must be true or false"))),
    }
}

fn structured<T: DeserializeOwned + Default>(config: &Properties, key: &str) -> Result<T> {
    let parsed = text(config, key).map(|text| serde_json::from_str(&text)).transpose();
    parsed
        .map(Option::unwrap_or_default)
        .map_err(|error| Diagnostic::error(format!("cannot read `{key}`")).caused_by(&error))
}

fn unsupported(key: &str, what: &str) -> Diagnostic {
    Diagnostic::error(format!("the built-in Kubernetes provider does not support {what}"))
        .with_property(PropertyPath::of(key))
        .with_help(format!("remove `{key}`, or {USE_THE_PLUGIN}"))
}

#[cfg(test)]
mod tests {
    use purlin_model::Severity;
    use purlin_model::json::properties;
    use serde_json::json;

    use super::*;

    fn parse(config: serde_json::Value) -> Result<Settings> {
        Settings::parse(&properties(config), |name| (name == "PULUMI_K8S_ENABLE_PATCH_FORCE").then(|| "true".into()))
    }

    #[test]
    fn config_outranks_the_environment_and_may_be_text() {
        assert!(parse(json!({})).unwrap().patch_force);
        assert!(!parse(json!({"enablePatchForce": false})).unwrap().patch_force);
        assert!(parse(json!({"enablePatchForce": false, "enableServerSideApply": "false"})).unwrap().patch_force);
        let settings = parse(json!({"kubeClientSettings": r#"{"timeout": 5}"#, "deleteUnreachable": "true"})).unwrap();
        assert_eq!((settings.client.timeout().as_secs(), settings.delete_unreachable), (5, true));
    }

    #[test]
    fn what_is_not_implemented_is_refused_by_name() {
        for config in [json!({"strictMode": "true"}), json!({"renderYamlToDirectory": "out"})] {
            let key = config.as_object().unwrap().keys().next().unwrap().clone();
            assert_eq!(parse(config).err().unwrap().property, Some(PropertyPath::of(key)));
        }
        assert!(parse(json!({"kubeClientSettings": {"qsp": 1}})).is_err());
        assert!(parse(json!({"deleteUnreachable": "yes"})).is_err());
    }

    #[test]
    fn a_slip_is_an_error_and_a_programs_own_key_a_warning() {
        let config = properties(json!({"cluster_name": "east", "kubeconfg": "x", "version": "4.0.0"}));
        let found: Vec<_> = strangers(&config).map(|remark| remark.severity).collect();
        assert_eq!(found, [Severity::Warning, Severity::Error]);
    }
}

//! The AWS provider's configuration.

use std::collections::BTreeMap;

use purlin_model::{Diagnostic, Properties, Value};

use super::settle::TOKEN_TAG;
use crate::host::{self, Schema};

/// The only settings that a sandbox stack keeps. The rest say where AWS is, or who the caller is.
const KEPT_IN_SANDBOX: [&str; 4] = ["default_tags", "ignore_tags", "region", "user_agent"];

/// A simulated AWS on loopback.
#[derive(Clone, Debug)]
pub struct Sandbox {
    /// Where it listens. It is also an HTTP proxy that lets nothing out.
    pub endpoint: String,
    /// The standard variables that give its endpoint, credentials and region.
    pub variables: BTreeMap<String, String>,
}

impl Sandbox {
    /// Removes whatever could lead the provider to a real account. Some calls put a prefix before the endpoint's host
    /// name, and some have an address of their own, so everything goes through the sandbox as a proxy.
    pub fn environment(&self) -> BTreeMap<String, Option<String>> {
        let leads_away = |name: &String| {
            ["AWS_", "TF_AWS_"].iter().any(|prefix| name.starts_with(prefix) && !name.contains("_TAGS_"))
                || name.to_uppercase().ends_with("_PROXY")
        };
        let removed = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(leads_away);
        let forced = [
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("HTTP_PROXY", &self.endpoint),
            ("HTTPS_PROXY", &self.endpoint),
        ];
        let set = self.variables.clone().into_iter().chain(forced.map(|(name, value)| (name.into(), value.into())));
        removed.map(|name| (name, None)).chain(set.map(|(name, value)| (name, Some(value)))).collect()
    }
}

/// Rewrites the settings of older SDKs as the current one has them.
pub(crate) fn modernise(settings: &mut Properties) {
    if let Some(role) = settings.remove("assumeRole").filter(|role| !role.is_null()) {
        settings.entry("assumeRoles".to_owned()).or_insert(Value::Array(vec![role]));
    }
    if let Some(path_style) = settings.remove("s3ForcePathStyle") {
        settings.entry("s3UsePathStyle".to_owned()).or_insert(path_style);
    }
    settings.remove("skipGetEc2Platforms");
}

/// The provider does not declare these sensitive.
pub(crate) fn mark_credentials(config: &mut Properties) {
    for name in ["accessKey", "secretKey", "token", "assumeRoleWithWebIdentity"] {
        if let Some(credential) = config.get_mut(name).filter(|credential| !credential.is_null()) {
            *credential = std::mem::take(credential).secret();
        }
    }
}

/// Fills in purlin's defaults, and confines a sandbox stack.
pub(crate) fn complete(config: &mut host::Value, schema: &Schema, sandbox: Option<&Sandbox>) {
    if sandbox.is_some() {
        let given = std::mem::replace(config, schema.root.blank());
        KEPT_IN_SANDBOX.iter().for_each(|key| config.insert(key, given.get(key).clone()));
        config.insert("s3_use_path_style", host::Value::Bool(true));
        config.insert("skip_metadata_api_check", "true".into());
        // What the simulator lacks fails at once and for good, so the usual 25 tries would only look like a hang.
        config.insert("max_retries", host::Value::Number(2.into()));
    }
    if config.get("skip_region_validation").is_null() {
        config.insert("skip_region_validation", host::Value::Bool(true));
    }
    if config.get("skip_metadata_api_check").is_null() && std::env::var_os("AWS_EC2_METADATA_DISABLED").is_none() {
        config.insert("skip_metadata_api_check", "true".into());
    }
    // Ignored tags are written by a create, and then neither read back nor removed.
    let mut ignored = config.get("ignore_tags").elements().first().cloned().unwrap_or_default();
    let keys = ignored.get("keys").elements().iter().cloned().chain([TOKEN_TAG.into()]);
    ignored.insert("keys", host::Value::set(keys.collect()));
    config.insert("ignore_tags", host::Value::List(vec![ignored]));
}

/// Says what to do about the usual reasons why the provider cannot be configured.
pub(crate) fn explain(failure: Diagnostic) -> Diagnostic {
    let text = failure.to_string().to_lowercase();
    if text.contains("no valid credential") {
        Diagnostic::error("no AWS credentials were found").with_help(
            "run `aws configure` or `aws sso login`, or set `aws:profile`; on an EC2 instance, set \
             `aws:skipMetadataApiCheck` to false to use its role; to try the stack with no account, add --sandbox",
        )
    } else if text.contains("invalid aws region") || text.contains("missing region") {
        failure.with_help("run `purlin config set aws:region <region>`, or set AWS_REGION")
    } else {
        failure
    }
}

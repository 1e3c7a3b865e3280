//! What a resource's type says about its object.

use purlin_model::{Diagnostic, Properties, Result, Urn, Value};

use crate::cluster::{is_built_in, lasting_group};
use crate::manifest::group_of;

/// The type under which a program with no SDK declares an object of any kind.
const ANY_KIND: &str = "kubernetes:apiextensions.k8s.io:CustomResource";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Subject {
    pub(super) api_version: String,
    pub(super) kind: String,
    pub(super) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// The resource stands for the whole object.
    Owner,
    /// It stands for some fields of an object that is another's.
    Patch,
}

impl Subject {
    /// A custom kind may itself end in `Patch`, which the inputs tell apart.
    pub(super) fn of(urn: &Urn, inputs: &Properties) -> Result<Self> {
        let (token, given) = (urn.token(), |key: &str| inputs.get(key).and_then(Value::as_str));
        if let Some(suffix @ ("" | "Patch")) = token.as_str().strip_prefix(ANY_KIND) {
            let (api_version, kind) = given("apiVersion")
                .zip(given("kind"))
                .ok_or_else(|| Diagnostic::error("a custom resource needs an `apiVersion` and a `kind`"))?;
            let role = if suffix.is_empty() { Role::Owner } else { Role::Patch };
            return Ok(Self { api_version: api_version.into(), kind: kind.into(), role });
        }
        let api_version = token.module().strip_prefix("core/").unwrap_or(token.module());
        if api_version != "v1" && !api_version.contains('/') {
            return Err(Diagnostic::error(format!("`{token}` is not the type of a Kubernetes object"))
                .with_help("write it as `kubernetes:GROUP/VERSION:Kind`, as in `kubernetes:core/v1:Service`"));
        }
        let is_patched = |kind: &&str| is_built_in(group_of(api_version)) || given("kind") == Some(kind);
        let (kind, role) = match token.name().strip_suffix("Patch").filter(is_patched) {
            Some(kind) => (kind, Role::Patch),
            None => (token.name(), Role::Owner),
        };
        Ok(Self { api_version: api_version.into(), kind: kind.into(), role })
    }

    /// The same for every version of the kind.
    pub(super) fn group(&self) -> &str {
        lasting_group(group_of(&self.api_version), &self.kind)
    }

    pub(super) fn group_kind(&self) -> (&str, &str) {
        (self.group(), &self.kind)
    }

    pub(super) fn is_secret(&self) -> bool {
        self.group_kind() == ("", "Secret")
    }

    pub(super) fn is_definition(&self) -> bool {
        self.group_kind() == ("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether its objects are or make pods.
    pub(super) fn is_workload(&self) -> bool {
        matches!(
            self.group_kind(),
            ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
                | ("batch", "CronJob" | "Job")
                | ("", "Pod" | "ReplicationController")
        )
    }
}

/// A field of `metadata` that has a value, which may be unknown.
pub(crate) fn metadata<'a>(properties: &'a Properties, key: &str) -> Option<&'a Value> {
    let metadata = properties.get("metadata")?;
    let field = if metadata.is_unknown() { metadata } else { metadata.get(key)? };
    Some(field).filter(|field| !field.is_null() && field.as_str() != Some(""))
}

/// The object under `key`, which is made if there is none. `None` if something else is there, such as an unknown.
pub(crate) fn object_at<'a>(fields: &'a mut Properties, key: &str) -> Option<&'a mut Properties> {
    let value = fields.entry(key.to_owned()).or_default().unmarked_mut();
    if value.is_null() {
        *value = Value::Object(Properties::new());
    }
    if let Value::Object(fields) = value { Some(fields) } else { None }
}

//! Which kinds a cluster serves, and where. Only the group versions in use are asked for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use purlin_model::Result;
use serde_json::Value as Json;
use tokio::time::Instant;

use super::{ApiError, Cluster, escaped};
use crate::manifest::{group_of, items};

/// A kind in one version of its group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Kind {
    pub(crate) api_version: String,
    pub(crate) name: String,
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
}

impl Kind {
    pub(crate) fn new(api_version: &str, name: &str, plural: &str, namespaced: bool) -> Self {
        Self { api_version: api_version.into(), name: name.into(), plural: plural.into(), namespaced }
    }

    pub(crate) fn pods() -> Self {
        Self::new("v1", "Pod", "pods", true)
    }

    /// Gives an item of a list the `apiVersion` and `kind` that lists leave out.
    pub(crate) fn stamp(&self, mut object: Json) -> Json {
        if let Some(fields) = object.as_object_mut() {
            fields.insert("apiVersion".into(), self.api_version.as_str().into());
            fields.insert("kind".into(), self.name.as_str().into());
        }
        object
    }

    /// The path of an object, or of a collection. A cluster-scoped kind ignores the namespace.
    pub(crate) fn path(&self, namespace: Option<&str>, name: Option<&str>) -> String {
        let scope =
            namespace.filter(|_| self.namespaced).map(|namespace| format!("/namespaces/{}", escaped(namespace)));
        let name = name.map(|name| format!("/{}", escaped(name)));
        format!("{}{}/{}{}", root(&self.api_version), scope.unwrap_or_default(), self.plural, name.unwrap_or_default())
    }
}

fn root(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escaped(group), escaped(version)),
        None => format!("/api/{}", escaped(api_version)),
    }
}

/// By group version.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Served>>>>);

#[derive(Default)]
struct Served {
    kinds: Vec<Kind>,
    asked: Option<Instant>,
}

impl Cluster {
    /// A kind that is missing is asked for again each time, since a definition may have added it.
    pub(crate) async fn kind(&self, api_version: &str, name: &str) -> Result<Option<Kind>, ApiError> {
        let wanted = Instant::now();
        let entry = self.discovery.0.lock().entry(api_version.to_owned()).or_default().clone();
        let mut served = entry.lock().await;
        let find = |served: &Served| served.kinds.iter().find(|kind| kind.name == name).cloned();
        if find(&served).is_none() && served.asked.is_none_or(|asked| asked <= wanted) {
            let asked = Some(Instant::now());
            *served = Served { kinds: self.kinds(api_version).await?, asked };
        }
        Ok(find(&served))
    }

    pub(crate) async fn kind_of(&self, object: &Json) -> Result<Option<Kind>, ApiError> {
        let [api_version, name] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
        self.kind(api_version, name).await
    }

    pub(crate) async fn kinds(&self, api_version: &str) -> Result<Vec<Kind>, ApiError> {
        let list = self.get(&root(api_version)).await?.unwrap_or_default();
        let kind = |resource: &Json| {
            Some(Kind {
                api_version: api_version.to_owned(),
                name: resource["kind"].as_str()?.to_owned(),
                plural: resource["name"].as_str().filter(|plural| !plural.contains('/'))?.to_owned(),
                namespaced: resource["namespaced"] == true,
            })
        };
        Ok(items(&list["resources"]).filter_map(kind).collect())
    }

    /// The kind in `api_version`, or else in the version that the cluster prefers. They are the same objects.
    pub(crate) async fn kind_in_any_version(&self, api_version: &str, name: &str) -> Result<Option<Kind>, ApiError> {
        if let Some(kind) = self.kind(api_version, name).await? {
            return Ok(Some(kind));
        }
        let group = match lasting_group(group_of(api_version), name) {
            "" => return self.kind("v1", name).await,
            group => self.get(&format!("/apis/{}", escaped(group))).await?.unwrap_or_default(),
        };
        for version in group_versions(&group).filter(|version| *version != api_version) {
            if let Some(kind) = self.kind(version, name).await? {
                return Ok(Some(kind));
            }
        }
        Ok(None)
    }

    /// Every group version that is served.
    pub(crate) async fn api_versions(&self) -> Result<Vec<String>> {
        let list =
            self.get("/apis").await.map_err(|error| error.explain("list the cluster's APIs"))?.unwrap_or_default();
        Ok(["v1"].into_iter().chain(items(&list["groups"]).flat_map(group_versions)).map(str::to_owned).collect())
    }
}

fn group_versions(group: &Json) -> impl Iterator<Item = &str> {
    items(&group["versions"]).filter_map(|version| version["groupVersion"].as_str())
}

/// The group in which a kind lives on. Those of `extensions` all moved out.
pub(crate) fn lasting_group<'a>(group: &'a str, kind: &str) -> &'a str {
    match (group, kind) {
        ("extensions", "DaemonSet" | "Deployment" | "ReplicaSet") => "apps",
        ("extensions", "Ingress" | "NetworkPolicy") => "networking.k8s.io",
        ("extensions", "PodSecurityPolicy") => "policy",
        _ => group,
    }
}

/// Whether a group is part of Kubernetes itself, so that no definition can add a kind to it.
pub(crate) fn is_built_in(group: &str) -> bool {
    const QUALIFIED: [&str; 13] = [
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "networking",
        "node",
        "rbac.authorization",
        "scheduling",
        "storage",
    ];
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|name| QUALIFIED.contains(&name))
}

/// Whether a kind's objects live in namespaces, as far as that is known with no cluster to ask.
pub(crate) fn is_namespaced(group: &str, kind: &str) -> Option<bool> {
    let is_global = match group {
        "" => matches!(kind, "Namespace" | "Node" | "PersistentVolume"),
        "networking.k8s.io" => matches!(kind, "IngressClass" | "IPAddress" | "ServiceCIDR"),
        "certificates.k8s.io" => kind != "PodCertificateRequest",
        "rbac.authorization.k8s.io" => kind.starts_with("Cluster"),
        "storage.k8s.io" => kind != "CSIStorageCapacity",
        "coordination.k8s.io" | "discovery.k8s.io" | "events.k8s.io" => false,
        _ => group.contains('.') || kind == "PodSecurityPolicy",
    };
    is_built_in(group).then_some(!is_global)
}

//! What changes between two sets of inputs, and which changes an object cannot take in place.

use purlin_model::{
    ChangeKind, Diff, Object, Properties, PropertyChange, PropertyPath, ReplaceOrder, Segment, Value, diff,
};
use serde_json::json;

use super::annotations::Annotations;
use super::body::canonical;
use super::subject::{Role, Subject, metadata, object_at};
use crate::manifest::split_id;
use crate::readiness::{self, Verdict};
use crate::settings::Settings;

/// Paths are dotted, with `*` for any key or index.
#[derive(Default)]
struct Fixed {
    paths: &'static [&'static str],
    /// What can change within those.
    but: &'static [&'static str],
}

fn fixed(subject: &Subject, old: &Properties, settings: &Settings) -> Fixed {
    let is_frozen = old.get("immutable").and_then(Value::as_bool) == Some(true);
    let only = |paths| Fixed { paths, but: &[] };
    match subject.group_kind() {
        _ if subject.role == Role::Patch => Fixed::default(),
        ("", "ConfigMap") if is_frozen => only(&["data", "binaryData", "immutable"]),
        ("", "ConfigMap") if !settings.config_map_mutable => only(&["data", "binaryData"]),
        ("", "Secret") if is_frozen => only(&["data", "type", "immutable"]),
        ("", "Secret") if !settings.secret_mutable => only(&["data", "type"]),
        ("", "Secret") => only(&["type"]),
        ("", "Service") => only(&["spec.clusterIP"]),
        ("", "ResourceQuota") => only(&["spec.scopes"]),
        ("", "PersistentVolumeClaim") => {
            only(&["spec.accessModes", "spec.selector", "spec.storageClassName", "spec.volumeName"])
        }
        ("", "PersistentVolume") => Fixed {
            paths: &["spec"],
            but: &[
                "spec.accessModes",
                "spec.capacity",
                "spec.claimRef",
                "spec.mountOptions",
                "spec.nodeAffinity",
                "spec.persistentVolumeReclaimPolicy",
                "spec.storageClassName",
                "spec.volumeAttributesClassName",
            ],
        },
        ("", "Pod") => Fixed {
            paths: &["spec"],
            but: &[
                "spec.activeDeadlineSeconds",
                "spec.containers.*.image",
                "spec.initContainers.*.image",
                "spec.schedulingGates",
            ],
        },
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet") => only(&["spec.selector"]),
        ("apps", "StatefulSet") => only(&[
            "spec.podManagementPolicy",
            "spec.revisionHistoryLimit",
            "spec.selector",
            "spec.serviceName",
            "spec.volumeClaimTemplates",
        ]),
        ("batch", "Job") => {
            only(&["spec.completionMode", "spec.completions", "spec.parallelism", "spec.selector", "spec.template"])
        }
        ("networking.k8s.io", "IngressClass") => only(&["spec.controller"]),
        ("node.k8s.io", "RuntimeClass") => only(&["handler"]),
        ("rbac.authorization.k8s.io", "ClusterRoleBinding" | "RoleBinding") => only(&["roleRef"]),
        ("scheduling.k8s.io", "PriorityClass") => only(&["preemptionPolicy", "value"]),
        ("storage.k8s.io", "StorageClass") => {
            only(&["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"])
        }
        _ => Fixed::default(),
    }
}

fn pattern(dotted: &str) -> PropertyPath {
    dotted.split('.').map(|key| if key == "*" { Segment::Wildcard } else { Segment::Key(key.into()) }).collect()
}

/// `default_namespace` is for inputs that name none.
pub(super) fn between(
    subject: &Subject,
    prior: &Object,
    inputs: &Properties,
    default_namespace: &str,
    settings: &Settings,
) -> Diff {
    let (namespace, name) = split_id(&prior.id);
    let wanted = namespace.map(|_| metadata(inputs, "namespace").cloned().unwrap_or_else(|| default_namespace.into()));
    let old = placed(canonical(subject, &prior.inputs), namespace.map(Value::from));
    let new = placed(canonical(subject, inputs), wanted.clone().map(Value::without_marks));

    let fixed = fixed(subject, &old, settings);
    let replaces = |change: &PropertyChange| {
        // Spelling out what the server had filled in changes nothing.
        let [live, given] = [&prior.outputs, &new].map(|fields| change.path.find(fields));
        let is_spelt_out = change.kind == ChangeKind::Add && live.zip(given).is_some_and(|(a, b)| diff::same(a, b));
        let is_touched = |path: &PropertyPath| {
            path.covers(&change.path) || (change.path.covers(path) && differs_at(path, &old, &new))
        };
        let mut paths = ["kind", "metadata.name", "metadata.namespace"].iter().chain(fixed.paths).map(|it| pattern(it));
        !is_spelt_out && paths.any(|it| is_touched(&it)) && !fixed.but.iter().any(|it| pattern(it).covers(&change.path))
    };
    let mut changes: Vec<PropertyChange> = Vec::new();
    for change in diff::between(&old, &new) {
        let change = visible(PropertyChange { replaces: replaces(&change), ..change }, subject, &prior.inputs, inputs);
        match changes.last_mut().filter(|last| last.path == change.path) {
            Some(last) => last.replaces |= change.replaces,
            None => changes.push(change),
        }
    }
    if Annotations::of(inputs).replace_unready && subject.role == Role::Owner && is_unfinished_job(subject, prior) {
        changes.push(PropertyChange { path: PropertyPath::of("status"), kind: ChangeKind::Update, replaces: true });
    }

    let may_be = |value: Option<&Value>, text| value.is_none_or(|it| it.is_unknown() || it.as_str() == text);
    let keeps_name = may_be(metadata(inputs, "name"), Some(name)) && may_be(wanted.as_ref(), namespace);
    let is_in_the_way = keeps_name && !Annotations::of(inputs).autonamed;
    Diff { changes, order: if is_in_the_way { ReplaceOrder::DeleteFirst } else { ReplaceOrder::CreateFirst } }
}

fn placed(mut fields: Properties, namespace: Option<Value>) -> Properties {
    if let Some(metadata) = object_at(&mut fields, "metadata") {
        metadata.insert("namespace".into(), namespace.unwrap_or_default());
    }
    fields
}

/// An unknown whole is not taken to add a field that was never there.
fn differs_at(path: &PropertyPath, old: &Properties, new: &Properties) -> bool {
    match (path.find(old).filter(|old| !old.is_null()), path.find(new)) {
        (None, new) => new.is_some_and(|new| !new.is_unknown() && !new.is_null()),
        (Some(old), new) => !new.is_some_and(|new| diff::same(old, new)),
    }
}

/// A change as it may be shown: in the program's own spelling, and with nothing of what is inside a secret.
fn visible(change: PropertyChange, subject: &Subject, old: &Properties, new: &Properties) -> PropertyChange {
    let segments = change.path.segments();
    let mut prefixes = (1..=segments.len()).map(|length| segments[..length].iter().cloned().collect::<PropertyPath>());
    let is_secret = |path: &PropertyPath| [old, new].iter().any(|it| path.find(it).is_some_and(Value::is_secret));
    let path = if subject.is_secret() && change.path.root_key() == Some("data") {
        let differs =
            |key: &&str| differs_at(&PropertyPath::of(*key), old, new) || new.get(*key).is_some_and(Value::is_unknown);
        PropertyPath::of(["stringData"].into_iter().find(differs).unwrap_or("data"))
    } else {
        let Some(path) = prefixes.find(is_secret) else { return change };
        path
    };
    let kind = match (path.find(old), path.find(new)) {
        (None, Some(_)) => ChangeKind::Add,
        (Some(_), None) => ChangeKind::Delete,
        _ => ChangeKind::Update,
    };
    PropertyChange { path, kind, ..change }
}

fn is_unfinished_job(subject: &Subject, prior: &Object) -> bool {
    let plain = |key: &str| prior.outputs.get(key).map(super::body::plain);
    let job = || json!({"apiVersion": "batch/v1", "kind": "Job", "spec": plain("spec"), "status": plain("status")});
    subject.group_kind() == ("batch", "Job") && readiness::judge(&job()) != Verdict::Ready
}

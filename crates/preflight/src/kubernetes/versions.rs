//! API versions that clusters have stopped serving.

use purlin_model::Diagnostic;

use super::EVERY_TYPE;
use crate::Rule;
use crate::rule::Subject;

pub(super) const REMOVED_API: Rule = Rule {
    id: "kubernetes-removed-api",
    summary: "An object has an API version that Kubernetes has removed",
    explanation: "A cluster stops serving a beta version a few releases after its successor arrives, and then answers \
        that it has no such kind.\n\nA version that went in Kubernetes 1.25 or before is an error; switch the rule off \
        for a cluster that is older still. One that went later is a warning.",
    source: "https://kubernetes.io/docs/reference/using-api/deprecation-guide/",
    types: &[EVERY_TYPE],
    check: |object| removed(object).into_iter().collect(),
};

/// What went in this release or before is taken to be gone from every cluster.
const LONG_GONE: u8 = 25;

/// An API version, its kind or `*` for the rest of its kinds, the release 1.x that dropped it, and its successor.
const REMOVED: &[(&str, &str, u8, Option<&str>)] = &[
    (
        "admissionregistration.k8s.io/v1beta1",
        "MutatingWebhookConfiguration",
        22,
        Some("admissionregistration.k8s.io/v1"),
    ),
    (
        "admissionregistration.k8s.io/v1beta1",
        "ValidatingWebhookConfiguration",
        22,
        Some("admissionregistration.k8s.io/v1"),
    ),
    ("apiextensions.k8s.io/v1beta1", "*", 22, Some("apiextensions.k8s.io/v1")),
    ("apiregistration.k8s.io/v1beta1", "*", 22, Some("apiregistration.k8s.io/v1")),
    ("apps/v1beta1", "*", 16, Some("apps/v1")),
    ("apps/v1beta2", "*", 16, Some("apps/v1")),
    ("autoscaling/v2beta1", "*", 25, Some("autoscaling/v2")),
    ("autoscaling/v2beta2", "*", 26, Some("autoscaling/v2")),
    ("batch/v1beta1", "CronJob", 25, Some("batch/v1")),
    ("certificates.k8s.io/v1beta1", "CertificateSigningRequest", 22, Some("certificates.k8s.io/v1")),
    ("coordination.k8s.io/v1beta1", "Lease", 22, Some("coordination.k8s.io/v1")),
    ("discovery.k8s.io/v1beta1", "EndpointSlice", 25, Some("discovery.k8s.io/v1")),
    ("events.k8s.io/v1beta1", "Event", 25, Some("events.k8s.io/v1")),
    ("extensions/v1beta1", "Ingress", 22, Some("networking.k8s.io/v1")),
    ("extensions/v1beta1", "NetworkPolicy", 16, Some("networking.k8s.io/v1")),
    ("extensions/v1beta1", "PodSecurityPolicy", 16, None),
    ("extensions/v1beta1", "*", 16, Some("apps/v1")),
    ("flowcontrol.apiserver.k8s.io/v1beta1", "*", 26, Some("flowcontrol.apiserver.k8s.io/v1")),
    ("flowcontrol.apiserver.k8s.io/v1beta2", "*", 29, Some("flowcontrol.apiserver.k8s.io/v1")),
    ("flowcontrol.apiserver.k8s.io/v1beta3", "*", 32, Some("flowcontrol.apiserver.k8s.io/v1")),
    ("networking.k8s.io/v1beta1", "Ingress", 22, Some("networking.k8s.io/v1")),
    ("networking.k8s.io/v1beta1", "IngressClass", 22, Some("networking.k8s.io/v1")),
    ("node.k8s.io/v1beta1", "RuntimeClass", 25, Some("node.k8s.io/v1")),
    ("policy/v1beta1", "PodDisruptionBudget", 25, Some("policy/v1")),
    ("policy/v1beta1", "PodSecurityPolicy", 25, None),
    ("rbac.authorization.k8s.io/v1beta1", "*", 22, Some("rbac.authorization.k8s.io/v1")),
    ("scheduling.k8s.io/v1beta1", "PriorityClass", 22, Some("scheduling.k8s.io/v1")),
    ("storage.k8s.io/v1beta1", "CSIDriver", 22, Some("storage.k8s.io/v1")),
    ("storage.k8s.io/v1beta1", "CSINode", 22, Some("storage.k8s.io/v1")),
    ("storage.k8s.io/v1beta1", "CSIStorageCapacity", 27, Some("storage.k8s.io/v1")),
    ("storage.k8s.io/v1beta1", "StorageClass", 22, Some("storage.k8s.io/v1")),
    ("storage.k8s.io/v1beta1", "VolumeAttachment", 22, Some("storage.k8s.io/v1")),
];

fn removed(object: &Subject<'_>) -> Option<Diagnostic> {
    let token = object.token();
    let (version, kind) = (token.module(), token.name().strip_suffix("Patch").unwrap_or(token.name()));
    let (.., release, successor) = REMOVED.iter().find(|row| row.0 == version && [kind, "*"].contains(&row.1))?;
    let message = format!("Kubernetes has not served {kind} in `{version}` since 1.{release}");
    let finding = if *release <= LONG_GONE { Diagnostic::error(message) } else { Diagnostic::warning(message) };
    Some(finding.with_help(match successor {
        Some(successor) => format!("use `{successor}`, and check the fields: some changed with the version"),
        None => "label the namespace for Pod Security admission instead".to_owned(),
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assert_error, assert_warning, findings, resource};

    fn object(kind: &str) -> [purlin_model::ResourceState; 1] {
        [resource(&format!("kubernetes:{kind}"), "web", json!({}))]
    }

    #[test]
    fn a_version_that_is_long_gone_is_an_error_and_a_later_one_a_warning() {
        let ingress = "Kubernetes has not served Ingress in `extensions/v1beta1` since 1.22";
        assert_error(&REMOVED_API, object("extensions/v1beta1:Ingress"), ingress);
        assert_error(&REMOVED_API, object("extensions/v1beta1:IngressPatch"), ingress);
        let deployment = "Kubernetes has not served Deployment in `extensions/v1beta1` since 1.16";
        assert_error(&REMOVED_API, object("extensions/v1beta1:Deployment"), deployment);
        let policy = "Kubernetes has not served PodSecurityPolicy in `policy/v1beta1` since 1.25";
        assert_error(&REMOVED_API, object("policy/v1beta1:PodSecurityPolicy"), policy);
        let scaler = "Kubernetes has not served HorizontalPodAutoscaler in `autoscaling/v2beta2` since 1.26";
        assert_warning(&REMOVED_API, object("autoscaling/v2beta2:HorizontalPodAutoscaler"), scaler);
    }

    #[test]
    fn a_newer_kind_in_an_old_version_and_a_custom_one_pass() {
        for kind in [
            "networking.k8s.io/v1:Ingress",
            "networking.k8s.io/v1beta1:ServiceCIDR",
            "storage.k8s.io/v1beta1:VolumeAttributesClass",
            "apps.example.com/v1beta1:Deployment",
        ] {
            assert_eq!(findings(&REMOVED_API, object(kind)), [], "{kind}");
        }
    }
}

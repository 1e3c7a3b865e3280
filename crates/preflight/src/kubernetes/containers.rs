//! What a container refers to by name.

use purlin_model::Diagnostic;

use super::{POD, WORKLOADS, containers, pod, runs_to_completion};
use crate::Rule;
use crate::node::Node;
use crate::rule::Subject;

/// The name at `keys` in each item that has one, if all are known.
fn names<'a>(list: &Node<'a>, keys: &str) -> Option<Vec<&'a str>> {
    let named = list.all_items()?.into_iter().map(|item| item.at(keys)).filter(Node::is_set);
    named.map(|name| name.text()).collect()
}

/// The help for a name that is not among `known`.
fn correction(name: &Node<'_>, known: &[&str], list: &Node<'_>, otherwise: &str) -> String {
    let nearest = name.text().and_then(|name| purlin_model::nearest(name, known.iter().copied()));
    let quotable = nearest.filter(|_| !name.holds_secret() && !list.holds_secret());
    quotable.map_or_else(|| otherwise.to_owned(), |nearest| format!("did you mean `{nearest}`?"))
}

pub(super) const MOUNT_VOLUME: Rule = Rule {
    id: "kubernetes-mount-volume",
    summary: "A container mounts a volume that its pod does not have",
    explanation: "Each of a container's `volumeMounts` must name one of the pod's `volumes`, or one of a stateful \
        set's `volumeClaimTemplates`. For a bare pod this is a warning, since an admission webhook may add the volume.",
    source: "https://github.com/grafana/helm-charts/issues/1428",
    types: WORKLOADS,
    check: |workload| mounts(workload).unwrap_or_default(),
};

fn mounts(workload: &Subject<'_>) -> Option<Vec<Diagnostic>> {
    let volumes = pod(workload).at("spec.volumes");
    let known = [names(&volumes, "name")?, names(&workload.at("spec.volumeClaimTemplates"), "metadata.name")?].concat();
    let mounted = containers(workload).flat_map(|container| container.at("volumeMounts").items());
    let missing =
        mounted.map(|mount| mount.at("name")).filter(|name| name.text().is_some_and(|name| !known.contains(&name)));
    let finding = |name: Node<'_>| {
        let message = format!("the pod has no volume {name}");
        let finding = if workload.is_type(POD) { name.warning(message) } else { name.error(message) };
        finding.with_help(correction(&name, &known, &workload.at("spec"), "add it to the pod's `volumes`"))
    };
    Some(missing.map(finding).collect())
}

pub(super) const PROBE_PORT: Rule = Rule {
    id: "kubernetes-probe-port",
    summary: "A probe names a port that its container does not have",
    explanation: "The cluster accepts the pod, but its node cannot run the probe. With such a readiness or startup \
        probe the pod is never ready, and the update waits until it times out. A liveness probe, or any probe of a \
        job, only goes unused, which is a warning.",
    source: "https://github.com/helm/helm/issues/4009",
    types: WORKLOADS,
    check: |workload| containers(workload).filter_map(|container| probes(workload, &container)).flatten().collect(),
};

fn probes(workload: &Subject<'_>, container: &Node<'_>) -> Option<Vec<Diagnostic>> {
    let ports = container.at("ports");
    let known = names(&ports, "name")?;
    let mut findings = Vec::new();
    for probe in ["readinessProbe", "startupProbe", "livenessProbe"] {
        for port in ["httpGet.port", "tcpSocket.port"].map(|keys| container.at(probe).at(keys)) {
            if port.number().is_none() && port.text().is_some_and(|name| !known.contains(&name)) {
                let message = format!("the container has no port named {port} for its `{probe}`");
                let is_awaited = probe != "livenessProbe" && !runs_to_completion(workload);
                let finding = if is_awaited { port.error(message) } else { port.warning(message) };
                let help = "give one of its `ports` that name, or use the port's number";
                findings.push(finding.with_help(correction(&port, &known, &ports, help)));
            }
        }
    }
    Some(findings)
}

#[cfg(test)]
mod tests {
    use purlin_model::signature::UNKNOWN;
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::kubernetes::workload;
    use crate::testing::{assert_rule, assert_warning, resource};

    fn mounting(volumes: Json) -> Json {
        json!({"initContainers": [{"volumeMounts": [{"name": "data"}]}], "volumes": volumes})
    }

    #[test]
    fn a_mount_names_a_volume() {
        let near_misses = [json!([{"name": "data"}]), json!([{"name": UNKNOWN}]), json!([UNKNOWN])];
        let misspelt = (json!([{"name": "date"}]), "the pod has no volume `data`");
        assert_rule(&MOUNT_VOLUME, |volumes| workload("CronJob", mounting(volumes)), misspelt, near_misses);
    }

    #[test]
    fn a_claim_template_is_a_volume_and_a_bare_pod_may_yet_get_one() {
        let with_claims = |claims| {
            let spec = json!({"template": {"spec": mounting(json!(null))}, "volumeClaimTemplates": claims});
            [resource("kubernetes:apps/v1:StatefulSet", "db", json!({"spec": spec}))]
        };
        let none = (json!([]), "the pod has no volume `data`");
        assert_rule(&MOUNT_VOLUME, with_claims, none, [json!([{"metadata": {"name": "data"}}])]);
        assert_warning(&MOUNT_VOLUME, workload("Pod", mounting(json!(null))), "the pod has no volume `data`");
    }

    #[test]
    fn a_probe_names_a_port_of_its_own_container() {
        let probing = |probe: &str, port| {
            let web = json!({"ports": [{"name": "web"}, {"containerPort": 81}], probe: {"httpGet": {"port": port}}});
            workload("Deployment", json!({"containers": [web, {"ports": [{"name": "http"}]}]}))
        };
        let foreign = (json!("http"), "the container has no port named `http` for its `readinessProbe`");
        assert_rule(&PROBE_PORT, |port| probing("readinessProbe", port), foreign, [json!("web"), json!(8080)]);
        let unused = "the container has no port named `http` for its `livenessProbe`";
        assert_warning(&PROBE_PORT, probing("livenessProbe", json!("http")), unused);
    }
}

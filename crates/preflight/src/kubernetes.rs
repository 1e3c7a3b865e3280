//! Rules for `kubernetes`. They need no cluster, so they also hold in the preview that is to create one.
//!
//! A `Patch` resource is a type of its own, and a part of an object, so only the rules for every type look at it.

mod containers;
mod metadata;
mod ports;
mod quantities;
mod secrets;
mod versions;
mod workloads;

use crate::Rule;
use crate::node::Node;
use crate::rule::Subject;

pub(crate) const RULES: &[Rule] = &[
    versions::REMOVED_API,
    metadata::NAME,
    metadata::LABEL,
    workloads::SELECTOR,
    workloads::RESTART_POLICY,
    containers::MOUNT_VOLUME,
    containers::PROBE_PORT,
    quantities::QUANTITY,
    quantities::REQUEST_ABOVE_LIMIT,
    ports::PORT_NAME,
    ports::SERVICE_PORTS,
    secrets::BASE64,
];

const EVERY_TYPE: &str = "kubernetes:*";
const CRON_JOB: &str = "kubernetes:batch:CronJob";
const DAEMON_SET: &str = "kubernetes:apps:DaemonSet";
const DEPLOYMENT: &str = "kubernetes:apps:Deployment";
const JOB: &str = "kubernetes:batch:Job";
const POD: &str = "kubernetes:core:Pod";
const REPLICA_SET: &str = "kubernetes:apps:ReplicaSet";
const SECRET: &str = "kubernetes:core:Secret";
const SERVICE: &str = "kubernetes:core:Service";
const STATEFUL_SET: &str = "kubernetes:apps:StatefulSet";

/// The types that describe a pod.
const WORKLOADS: &[&str] = &[DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET, JOB, CRON_JOB, POD];

/// A workload's pod or pod template: what has the pod's `metadata` and `spec`.
fn pod<'a>(workload: &Subject<'a>) -> Node<'a> {
    if workload.is_type(POD) {
        workload.inputs()
    } else if workload.is_type(CRON_JOB) {
        workload.at("spec.jobTemplate.spec.template")
    } else {
        workload.at("spec.template")
    }
}

/// A workload's containers, with its init containers.
fn containers<'a>(workload: &Subject<'a>) -> impl Iterator<Item = Node<'a>> {
    let pod = pod(workload);
    ["spec.initContainers", "spec.containers"].into_iter().flat_map(move |list| pod.at(list).items())
}

fn runs_to_completion(workload: &Subject<'_>) -> bool {
    workload.is_type(JOB) || workload.is_type(CRON_JOB)
}

/// A workload of a kind in [`WORKLOADS`], with this pod spec.
#[cfg(test)]
fn workload(kind: &str, spec: serde_json::Value) -> [purlin_model::ResourceState; 1] {
    use serde_json::json;
    let template = json!({"spec": {"template": {"spec": spec}}});
    let (group, inputs) = match kind {
        "Pod" => ("core", json!({"spec": spec})),
        "CronJob" => ("batch", json!({"spec": {"jobTemplate": template}})),
        "Job" => ("batch", template),
        _ => ("apps", template),
    };
    [crate::testing::resource(&format!("kubernetes:{group}/v1:{kind}"), "web", inputs)]
}

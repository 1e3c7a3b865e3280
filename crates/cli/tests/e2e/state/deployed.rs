//! YAML programs on the simulated Azure, and holding a stack's state against that cloud.

use std::collections::BTreeSet;

use purlin_sandbox::azure::{Effect, Fault};
use serde_json::{Value, json};

use crate::harness::{Lab, Running, wait_until};
use crate::sandbox::Azure;

/// Writes a program of one group, with `resources` in it.
pub(crate) fn write_program(lab: &Lab, mut resources: Value) {
    resources["group"] = json!({"type": "azure-native:resources:ResourceGroup", "properties": {"location": "westus"}});
    lab.write("Pulumi.yaml", format!("{:#}", json!({"name": "demo", "runtime": "yaml", "resources": resources})));
}

/// A resource in the program's group that is made after those in `after`.
pub(crate) fn resource(token: &str, mut properties: Value, after: &[&str]) -> Value {
    properties["resourceGroupName"] = "${group.name}".into();
    let after: Vec<_> = after.iter().map(|name| format!("${{{name}}}")).collect();
    json!({"type": format!("azure-native:{token}"), "properties": properties, "options": {"dependsOn": after}})
}

/// The cheapest resource.
pub(crate) fn identity(after: &[&str]) -> Value {
    resource("managedidentity:UserAssignedIdentity", json!({"location": "westus"}), after)
}

/// A group, and then `first`, `gate` and `last`, one after the other.
pub(crate) fn write_chain(lab: &Lab) {
    write_program(lab, json!({"first": identity(&[]), "gate": identity(&["first"]), "last": identity(&["gate"])}));
}

/// Holds every `method` request for the resource `gate`, until the faults are cleared.
pub(crate) fn close_gate(azure: &Azure, method: &str) {
    azure.clear_requests();
    azure.inject(Fault::new(Effect::Throttle { retry_after: Some(1) }).method(method).path("/gate"));
}

/// Waits until a run is being held at the gate.
#[track_caller]
pub(crate) fn wait_at_gate(azure: &Azure, run: &mut Running) {
    wait_until("a run reaches the gate", || {
        run.has_ended() || azure.requests().iter().any(|request| request.status == 429)
    });
    assert!(!run.has_ended(), "{}", run.printed());
}

/// How many writes Azure has accepted since its log was cleared.
pub(crate) fn writes(azure: &Azure) -> usize {
    azure
        .requests()
        .iter()
        .filter(|request| request.method != "GET" && request.status < 300 && request.path.starts_with("/subscriptions"))
        .count()
}

pub(crate) fn deployment(lab: &Lab) -> Value {
    lab.ok("stack export").never_says("warning").json()["deployment"].take()
}

/// The state and the cloud hold the same `count` objects, and nothing is left to settle.
#[track_caller]
pub(crate) fn assert_converged(lab: &Lab, azure: &Azure, count: usize, story: &str) {
    let ids = |objects: &[Value]| -> Vec<String> {
        let ids = objects.iter().filter_map(|object| object["id"].as_str());
        ids.filter(|id| id.starts_with("/subscriptions")).map(str::to_lowercase).collect()
    };
    let deployment = deployment(lab);
    let tracked = ids(deployment["resources"].as_array().map_or(&[], Vec::as_slice));
    assert_eq!(BTreeSet::from_iter(&tracked), BTreeSet::from_iter(&ids(&azure.objects())), "{story}");
    assert_eq!(tracked.len(), count, "{story}");
    assert_eq!(deployment["pending_operations"], Value::Null, "{story}");
}

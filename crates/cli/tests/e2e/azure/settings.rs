//! The provider's settings, and a resource's time limits.

use purlin_sandbox::azure::{CLIENT_SECRET, Effect, Fault};

use super::{in_state, sandboxed, writes};
use crate::harness::Lab;
use crate::sandbox::Azure;

const PROGRAM: &str = "\
name: demo
runtime: yaml
resources:
  group:
    type: azure-native:resources:ResourceGroup
  apps:
    type: azure-native:containerinstance:ContainerGroup
    properties:
      resourceGroupName: ${group.name}
      osType: Linux
      containers:
        - {name: app, image: nginx, resources: {requests: {cpu: 1, memoryInGB: 1}}}
    options:
      customTimeouts: {create: 3s}
";

#[test]
fn an_ordinary_stack_follows_the_variables_and_a_sandbox_stack_does_not() {
    let elsewhere = Lab::new();
    let cloud = Azure::start(&elsewhere);
    let mut lab = Lab::new().env("ARM_LOCATION", "westus").envs(elsewhere.sandbox_variables());
    lab.write("Pulumi.yaml", PROGRAM.replace("3s", "10m"));
    lab.ok("stack init dev");
    lab.ok(["config", "set", "azure-native:metadataHost", &cloud.endpoint]);
    lab.set_env("ARM_CLIENT_SECRET", "not-the-secret");
    lab.fails("preview").says_once("cannot log in to Azure with a client secret").never_says("not-the-secret");

    cloud.clear_requests();
    lab.ok("up --sandbox --yes");
    assert!(cloud.requests().is_empty());
    assert_eq!(Azure::start(&lab).objects().len(), 2);

    lab.set_env("ARM_CLIENT_SECRET", CLIENT_SECRET);
    lab.ok("up --yes");
    assert_eq!(writes(&cloud).len(), 2);
}

#[test]
fn a_slow_create_says_what_it_waits_for_and_is_kept_past_its_timeout() {
    let (lab, azure) = sandboxed(Lab::of_project(PROGRAM).env("ARM_LOCATION", "westus"));
    azure.inject(Fault::new(Effect::SlowOperation { millis: 3_600_000 }).method("PUT").path("containerGroups"));
    let mut terminal = lab.terminal("up --yes", 120);
    terminal.expect("waiting for Azure (");
    terminal.expect("Azure did not create the resource within 3s");
    assert!(!terminal.wait().success());
    assert_eq!(in_state(&lab, "containerinstance:ContainerGroup").len(), 1);
}

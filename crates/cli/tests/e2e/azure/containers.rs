//! The `azure-containers` example.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::{assert_not_stored, in_state, outputs, sandboxed, writes};
use crate::harness::Lab;
use crate::sandbox::Azure;

const CONTAINER_GROUP: &str = "containerinstance:ContainerGroup";

fn example(sdk: &str) -> (Lab, Azure) {
    sandboxed(Lab::example("azure-containers").python(sdk))
}

/// Asserts that the group runs at the exported address, and that the key that it was given stayed secret.
#[track_caller]
fn assert_deployed(lab: &Lab, azure: &Azure) {
    let (outputs, groups) = (outputs(lab), azure.of_type("Microsoft.ContainerInstance/containerGroups"));
    let [group] = groups.as_slice() else { panic!("expected one container group: {groups:?}") };
    assert_eq!(group["properties"]["provisioningState"], "Succeeded");
    assert_eq!(group["properties"]["ipAddress"]["ip"], outputs["publicIP"]);
    outputs["publicIP"].as_str().unwrap().parse::<Ipv4Addr>().unwrap();
    assert_eq!(group["properties"]["volumes"].as_array().unwrap().len(), 7);
    assert_not_stored(lab, outputs["storageKey"].as_str().unwrap());
}

#[test]
fn it_deploys_stays_put_shows_drift_and_guards_its_protected_resources() {
    let (lab, azure) = example("current");
    let up = lab.ok("up --yes");
    up.says("publicIP: [unknown]").says("storageKey: [secret]").never_says("warning");
    up.never_says(outputs(&lab)["storageKey"].as_str().unwrap());
    assert_deployed(&lab, &azure);

    azure.clear_requests();
    lab.ok("up --yes --skip-preview --expect-no-changes");
    lab.ok("refresh --yes --expect-no-changes");
    lab.ok("preview --expect-no-changes");
    assert_eq!(writes(&azure), [""; 0]);

    lab.edit("__main__.py", r#"{"team": "platform"}"#, r#"{"team": "platform", "tier": "gold"}"#);
    let summary = &lab.ok("preview --json").json()["changeSummary"];
    assert_eq!(*summary, json!({"same": 10, "update": 1}));

    let account = azure.of_type("Microsoft.Storage/storageAccounts").remove(0);
    let edit = json!({"properties": {"minimumTlsVersion": "TLS1_0"}});
    azure.ok("PATCH", account["id"].as_str().unwrap(), &edit);
    lab.ok("refresh --yes").says(r#"minimumTlsVersion: "TLS1_2" → "TLS1_0""#);
    assert_eq!(in_state(&lab, "storage:StorageAccount")[0]["inputs"]["minimumTlsVersion"], "TLS1_0");

    azure.clear_requests();
    let refused = lab.fails("destroy --yes");
    refused.says("protected").says("monitoring").says("metrics-data").says("alerts-data");
    lab.fails("destroy --yes --skip-preview").says("protected");
    assert_eq!(writes(&azure), [""; 0]);
    assert_deployed(&lab, &azure);
}

#[test]
fn it_deploys_with_the_first_major_version_of_the_sdk() {
    let (lab, azure) = example("azure-1.103.0");
    lab.ok("up --yes").says("publicIP: [unknown]");
    assert_deployed(&lab, &azure);
    let put = azure.requests().into_iter().rfind(|request| request.method == "PUT").unwrap();
    assert_eq!(put.query, "api-version=2021-03-01");
}

#[test]
fn a_mount_on_a_file_is_refused_before_any_write() {
    let (lab, azure) = example("current");
    lab.ok("config set mountFiles true");
    let line = lab.read("__main__.py").lines().position(|line| line.contains("aci.ContainerGroup(")).unwrap() + 1;
    for command in ["preview", "up --yes"] {
        let refused = lab.fails(command);
        refused.says_once("error").says("`proxy`").says("/etc/nginx/nginx.conf").says(&format!("__main__.py:{line}"));
        refused.says("/etc/nginx`");
        assert_eq!(refused.printed().matches("warning").count(), 3, "{refused}");
        refused
            .says("/config/config.yml")
            .says("/etc/prometheus/prometheus.yml")
            .says("/etc/alertmanager/alertmanager.yml");
    }
    assert_eq!(writes(&azure), [""; 0]);
}

#[test]
fn a_group_that_failed_is_kept_and_the_corrected_program_converges() {
    let (lab, azure) = example("current");
    lab.ok("config set mountFiles true");
    lab.ok("config set --path purlin:ignoreRules[0] azure-mount-on-file");
    lab.fails("up --yes --skip-preview").says("not a directory");
    let failed = in_state(&lab, CONTAINER_GROUP).remove(0);
    assert_eq!(failed["outputs"]["provisioningState"], "Failed");
    assert_ne!(failed["initErrors"], Value::Null);

    lab.ok("config set mountFiles false");
    lab.ok("up --yes");
    assert_deployed(&lab, &azure);
    let mended = in_state(&lab, CONTAINER_GROUP).remove(0);
    assert_eq!((&mended["id"], &mended["initErrors"]), (&failed["id"], &Value::Null));
}

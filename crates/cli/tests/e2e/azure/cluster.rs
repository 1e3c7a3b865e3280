//! The `aks-identity` example.

use super::{assert_not_stored, outputs, sandboxed};
use crate::harness::Lab;

const PASSWORD: &str = "Example-only-4-rehearsal";

fn previews_without_the_look_up_and_then_deploys(sdk: &str) {
    let (lab, azure) = sandboxed(Lab::example("aks-identity").python(sdk));
    lab.ok("preview --show-secrets").says("nodeIdentityId: [unknown]").says("kubeconfig: [unknown]");
    let asked: Vec<_> =
        azure.requests().into_iter().filter(|request| request.path.starts_with("/subscriptions")).collect();
    assert!(asked.iter().all(|request| !request.path.contains("/providers/")), "{asked:?}");

    lab.ok("up --yes --diff").says("adminPassword: [secret]").says("kubeconfig: [secret]").never_says(PASSWORD);
    let outputs = outputs(&lab);
    let cluster = azure.of_type("Microsoft.ContainerService/managedClusters").remove(0);
    let (group, name) =
        (cluster["properties"]["nodeResourceGroup"].as_str().unwrap(), cluster["name"].as_str().unwrap());
    let identity = format!("/{group}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{name}-agentpool");
    assert!(outputs["nodeIdentityId"].as_str().unwrap().ends_with(&identity), "{outputs}");
    assert!(outputs["kubeconfig"].as_str().unwrap().contains("clusters:"));

    let sent = azure.requests().into_iter().rfind(|request| request.method == "PUT").unwrap().body;
    assert_eq!(sent["properties"]["windowsProfile"]["adminPassword"], PASSWORD);
    lab.ok("refresh --yes --expect-no-changes").never_says(PASSWORD);
    lab.ok("stack export").never_says(PASSWORD);
    assert_not_stored(&lab, PASSWORD);

    lab.ok("destroy --yes");
    assert!(azure.objects().is_empty());
}

#[test]
fn with_the_current_sdk() {
    previews_without_the_look_up_and_then_deploys("current");
}

#[test]
fn with_the_sdk_that_sent_the_look_up_too_early() {
    previews_without_the_look_up_and_then_deploys("azure-2.64.1");
}

#[test]
fn with_the_sdk_that_hung() {
    previews_without_the_look_up_and_then_deploys("azure-2.64.0");
}

//! Programs that deploy to Azure.

mod cluster;
mod containers;
mod settings;
mod site;
mod updates;

use purlin_sandbox::azure::LoggedRequest;
use serde_json::Value;

use crate::harness::Lab;
use crate::sandbox::Azure;

/// Gives the lab a selected sandbox stack.
fn sandboxed(lab: Lab) -> (Lab, Azure) {
    lab.ok("stack init dev --sandbox");
    let azure = Azure::start(&lab);
    (lab, azure)
}

/// The requests that could have changed something.
fn writes(azure: &Azure) -> Vec<String> {
    let is_write = |request: &&LoggedRequest| ["PUT", "PATCH", "DELETE"].contains(&request.method.as_str());
    azure.requests().iter().filter(is_write).map(|request| format!("{} {}", request.method, request.path)).collect()
}

fn outputs(lab: &Lab) -> Value {
    lab.ok("stack output --json --show-secrets").json()
}

/// The resources in state that have this type, given without the package.
fn in_state(lab: &Lab, token: &str) -> Vec<Value> {
    let state = lab.ok("stack export").json();
    let resources = state["deployment"]["resources"].as_array().cloned().unwrap_or_default();
    resources.into_iter().filter(|resource| resource["type"] == format!("azure-native:{token}")).collect()
}

/// Asserts that `secret` is in no file but the simulator's own data and the program that spells it out.
#[track_caller]
fn assert_not_stored(lab: &Lab, secret: &str) {
    let mut files = lab.files_containing(secret);
    let exempt = [lab.pulumi_home().join("sandbox/azure"), lab.path("__main__.py"), lab.path("__pycache__")];
    files.retain(|file| !exempt.iter().any(|exempt| file.starts_with(exempt)));
    assert!(files.is_empty(), "the secret is in {files:?}");
}

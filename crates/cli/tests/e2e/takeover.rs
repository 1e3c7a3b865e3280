//! A stack that Pulumi made. `fixtures/pulumi` holds the files that its CLI, 3.260.0, wrote for `programs/takeover`.
//! Only the paths of the Python installation in them are shortened.

use serde_json::{Value, json};

use crate::harness::{Lab, copy_folder, repository};
use crate::languages::disk;
use crate::plugins::write_python_executable;

fn made_by_pulumi() -> Lab {
    let lab = Lab::copy_of("crates/cli/tests/programs/takeover").python("current");
    copy_folder(&repository("crates/cli/tests/fixtures/pulumi"), &lab.project());
    write_python_executable(&lab, "bin/pulumi-resource-files", &repository("crates/cli/tests/e2e/plugins/files"));
    let backend = format!("file://{}", lab.project().display());
    let lab = lab.env("PULUMI_BACKEND_URL", backend);
    lab.ok("stack select dev");
    lab
}

/// The key of the checkpoint's secrets, and what ties its resources together, by URN.
fn outline(lab: &Lab) -> Value {
    let checkpoint: Value = serde_json::from_str(&lab.read(".pulumi/stacks/takeover/dev.json")).unwrap();
    let latest = &checkpoint["checkpoint"]["latest"];
    let mut outline = json!({"version": checkpoint["version"], "key": latest["secrets_providers"]});
    for resource in latest["resources"].as_array().unwrap() {
        for field in ["custom", "id", "parent", "provider", "dependencies", "protect", "retainOnDelete", "created"] {
            outline[resource["urn"].as_str().unwrap()][field] = resource[field].clone();
        }
    }
    outline
}

#[test]
fn pulumis_stack_previews_empty_and_is_updated_in_place() {
    let lab = made_by_pulumi();
    let before = outline(&lab);
    lab.ok("preview --expect-no-changes").never_says("warning");
    assert_eq!(lab.ok("config get --path database.password").stdout, "canary-password\n");
    let outputs = lab.ok("stack output --json --show-secrets").json();
    assert_eq!(outputs, json!({"page": "page", "login": "page:canary-password"}));

    lab.ok("config set greeting goodbye");
    lab.ok("config set --secret token canary-renewed");
    lab.ok("up --yes --skip-preview").says("2 updated").never_says("canary");
    assert_eq!(disk(&lab), ["page=goodbye", "token=canary-renewed"]);
    assert_eq!(outline(&lab), before);
    assert_eq!(lab.files_containing("canary-"), [lab.path("disk/token")]);

    let history = lab.ok("stack history --json --show-secrets").json();
    let tokens: Vec<_> =
        history.as_array().unwrap().iter().map(|run| &run["config"]["takeover:token"]["value"]).collect();
    assert_eq!(tokens, ["canary-renewed", "canary-token"]);
}

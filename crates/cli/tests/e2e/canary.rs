//! A secret goes everywhere that a value can, and is then looked for in every output and every file.

use std::cell::RefCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use purlin_sandbox::azure::Fault;
use serde_json::json;

use crate::harness::{Lab, Output, files_under, wait_until};
use crate::sandbox::Azure;

const CANARY: &str = "canary-7f3a9c1e-sings";

/// A lab whose stack has the canary as its secret setting `token`, and which checks whatever passes through it.
struct Cage {
    lab: Lab,
    secrets: RefCell<Vec<String>>,
}

impl Cage {
    fn new(lab: Lab) -> Self {
        let cage = Self { lab, secrets: RefCell::default() };
        cage.watch_for(CANARY);
        cage.lab.ok("stack init sandbox --sandbox");
        cage.check(cage.lab.ok(["config", "set", "--secret", "token", CANARY]));
        cage
    }

    /// Looks for `secret` from now on: as it is, and in base64 at each of the three offsets that it can have.
    fn watch_for(&self, secret: &str) {
        let encoded = (0..3).map(|skipped| {
            let bytes = &secret.as_bytes()[skipped..];
            STANDARD_NO_PAD.encode(&bytes[..bytes.len() / 3 * 3])
        });
        self.secrets.borrow_mut().extend(encoded.chain([secret.to_owned()]));
    }

    /// Asserts that no secret is in `output`, nor in a file other than the simulated cloud's own data.
    #[track_caller]
    fn check(&self, output: Output) -> Output {
        let cloud = self.lab.pulumi_home().join("sandbox/azure");
        for secret in self.secrets.borrow().iter() {
            output.never_says(secret);
            let mut files = self.lab.files_containing(secret);
            files.retain(|file| !file.starts_with(&cloud));
            assert!(files.is_empty(), "{secret} is in {files:?} after\n{output}");
        }
        output
    }

    #[track_caller]
    fn ok(&self, line: &str) -> Output {
        self.check(self.lab.ok(line))
    }

    #[track_caller]
    fn fails(&self, line: &str) -> Output {
        self.check(self.lab.fails(line))
    }

    fn journal(&self) -> String {
        let files = files_under(&self.lab.pulumi_home()).into_iter();
        let segments = files.filter(|file| file.extension().is_some_and(|extension| extension == "journal"));
        segments.map(|file| fs_err::read_to_string(file).unwrap_or_default()).collect()
    }
}

const LOUDLY: &str = "--yes --diff --debug --show-config --event-log events.jsonl";

const BUILT_IN: &str = r#"name: demo
runtime: yaml
config:
  token: {type: string, secret: true}
variables:
  keys:
    fn::invoke:
      function: azure-native:storage:listStorageAccountKeys
      arguments: {resourceGroupName: "${main.name}", accountName: "${logs.name}"}
resources:
  password:
    type: random:RandomPassword
    properties: {length: 24, special: false, keepers: {token: "${token}"}}
  main:
    type: azure-native:resources:ResourceGroup
    properties: {location: westus, tags: {token: "${token}", password: "${password.result}"}}
  logs:
    type: azure-native:storage:StorageAccount
    properties: {resourceGroupName: "${main.name}", kind: StorageV2, sku: {name: Standard_LRS}}
  user:
    type: azure-native:managedidentity:UserAssignedIdentity
    properties:
      resourceGroupName: ${main.name}
      tags: {url: "db://${token}@host", encoded: {fn::toBase64: "${token}"}, key: "${keys.keys[0].value}"}
outputs:
  token: ${main.tags.token}
  password: ${password.result}
  key: ${keys.keys[0].value}
"#;

#[test]
fn through_built_in_providers_a_refusal_and_a_kill() {
    let lab = Lab::of_project(BUILT_IN).with_terraform_providers();
    let azure = Azure::start(&lab);
    let cage = Cage::new(lab);
    let on_identity = |effect| -> Fault {
        serde_json::from_value(json!({"effect": effect, "method": "PUT", "path": "userAssignedIdentities"})).unwrap()
    };
    cage.ok("preview --diff --save-plan plan.json");

    let quoting = format!("bad tags {CANARY}, {}", base64::engine::general_purpose::STANDARD.encode(CANARY));
    azure.inject(on_identity(json!({"kind": "status", "status": 400, "code": "Invalid", "message": quoting})));
    cage.fails(&format!("up {LOUDLY}")).says("bad tags [secret], [secret]");

    azure.clear_faults();
    azure.inject(on_identity(json!({"kind": "lateReply", "millis": 600_000})));
    let update = cage.lab.spawn(format!("up --skip-preview {LOUDLY}"));
    let identity = || azure.of_type("Microsoft.ManagedIdentity/userAssignedIdentities").pop();
    wait_until("the identity is created", || identity().is_some());
    let killed = update.kill();
    cage.watch_for(identity().unwrap()["tags"]["key"].as_str().unwrap());
    cage.watch_for(azure.objects().iter().find_map(|object| object["tags"]["password"].as_str()).unwrap());
    assert!(cage.journal().contains("ciphertext"));
    cage.check(killed);
    cage.ok("stack export").says("creating");

    azure.clear_faults();
    cage.ok("up --yes --json");
    assert_eq!(cage.lab.ok("stack output token --show-secrets").stdout.trim(), CANARY);
    cage.lab.edit("Pulumi.yaml", "db://", "postgres://");
    for line in [
        "preview --json",
        "preview --diff --format markdown",
        "refresh --yes --diff",
        "config --json",
        "stack output --json",
        "stack history --json",
        "stack export",
        "destroy --yes --diff --event-log events.jsonl",
    ] {
        cage.ok(line);
    }
}

const CRASHING: &str = r#"
import os, pulumi
from pulumi.dynamic import CreateResult, Resource, ResourceProvider

class Crashing(ResourceProvider):
    def create(self, inputs):
        import os, sys
        if os.path.exists("crash-provider"):
            print("dying with", inputs["token"], file=sys.stderr, flush=True)
            os._exit(3)
        return CreateResult("id", {"token": inputs["token"], "url": "db://" + inputs["token"]})

class Thing(Resource):
    pass

def crash(token):
    if os.path.exists("crash-program"):
        raise ValueError({"token": token})

token = pulumi.Config().require_secret("token")
thing = Thing(Crashing(), "first", {"token": token, "url": None})
pulumi.export("url", thing.url)
thing.token.apply(crash)
if os.path.exists("crash-provider"):
    Thing(Crashing(), "second", {"token": thing.token})
"#;

#[test]
fn through_a_program_and_a_provider_that_crash() {
    let cage = Cage::new(Lab::python_program(CRASHING));
    cage.lab.write("crash-program", "");
    cage.fails(&format!("up --skip-preview {LOUDLY}")).says("ValueError: {'token': '[secret]'");

    fs_err::rename(cage.lab.path("crash-program"), cage.lab.path("crash-provider")).unwrap();
    cage.fails(&format!("up --skip-preview {LOUDLY}")).says("dying with [secret]");
    cage.ok("stack export").says("::second");
}

#[test]
fn an_output_that_exposes_a_secret_setting_is_pointed_out() {
    let program = "import pulumi\npulumi.export('url', 'db://' + pulumi.Config().require('token'))";
    let cage = Cage::new(Lab::python_program(program));
    insta::assert_snapshot!(cage.ok("preview").snapshot());
}

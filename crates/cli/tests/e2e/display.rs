//! What runs print: on a pipe, on a terminal, as Markdown and as Pulumi's JSON.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::harness::Lab;

/// A group, and an account in it. Each step depends on the one before, so their order is fixed.
const SHOP: &str = r#"name: shop
runtime: yaml
resources:
  main:
    type: azure-native:resources:ResourceGroup
    properties:
      resourceGroupName: shop
      location: westus
      tags:
        team: web
        policy: '{"allow": ["read"], "version": 1}'
  logs:
    type: azure-native:storage:StorageAccount
    properties:
      resourceGroupName: ${main.name}
      location: westus
      kind: StorageV2
      sku:
        name: Standard_LRS
outputs:
  group: ${main.name}
"#;

pub(crate) fn shop() -> Lab {
    Lab::of_project(SHOP)
}

pub(crate) fn deployed_shop() -> Lab {
    let lab = shop();
    lab.ok("up --sandbox -f");
    lab
}

fn change_the_shop(lab: &Lab) {
    lab.edit("Pulumi.yaml", r#"["read"]"#, r#"["read", "write"]"#);
    lab.edit("Pulumi.yaml", "team: web", "team: platform");
    lab.edit("Pulumi.yaml", "westus\n      kind", "eastus\n      kind");
}

/// A slow machine makes steps say that they are still running, and generated names are random.
fn steady(text: &str) -> String {
    let text: String = text.split_inclusive('\n').filter(|line| !line.starts_with("  still ")).collect();
    regex::Regex::new("logs[0-9a-z]{8}").unwrap().replace_all(&text, "logs[RANDOM]").into()
}

#[test]
fn a_stack_from_its_first_update_to_its_destroy() {
    let lab = shop();
    assert_snapshot!("first_update", steady(&lab.ok("up --sandbox --yes").snapshot()));
    assert_snapshot!("no_changes", steady(&lab.ok("preview --sandbox").snapshot()));
    change_the_shop(&lab);
    assert_snapshot!("markdown", steady(&lab.ok("preview --sandbox --format markdown").snapshot()));
    assert_snapshot!("second_update", steady(&lab.ok("up --sandbox --yes").snapshot()));
    assert_snapshot!("refresh", steady(&lab.ok("refresh --sandbox --yes").snapshot()));
    assert_snapshot!("destroy", steady(&lab.ok("destroy --sandbox --yes").snapshot()));
}

#[test]
fn a_failed_preview_shows_its_error_once_with_the_source_line() {
    let lab = shop();
    lab.edit("Pulumi.yaml", "kind: StorageV2", "knid: StorageV2");
    lab.fails("up --sandbox --yes").says_once("`knid`").says("Pulumi.yaml:").says("Nothing was changed.");
}

#[test]
fn a_renamed_resource_brings_a_command_that_keeps_it() {
    let lab = deployed_shop();
    lab.edit("Pulumi.yaml", "  logs:", "  audit:");
    let preview = lab.ok("preview --sandbox");
    preview.says("audit (StorageAccount) looks like logs, renamed").says("the data in 1 resource will be lost");
    let command = preview.stdout.lines().find_map(|line| line.trim().strip_prefix("purlin ")).unwrap();
    lab.ok(format!("{command} --stack sandbox --yes"));
    lab.ok("preview --sandbox --expect-no-changes");
}

#[test]
fn json_has_pulumis_shapes() {
    let lab = deployed_shop();
    change_the_shop(&lab);

    let digest = lab.ok("preview --sandbox --json").json();
    assert_eq!(digest["changeSummary"], json!({"same": 1, "update": 1, "replace": 1}));
    let steps = digest["steps"].as_array().unwrap();
    let ops: Vec<_> = steps.iter().map(|step| step["op"].as_str().unwrap()).collect();
    assert_eq!(ops, ["same", "update", "create-replacement", "replace", "delete-replaced"]);
    assert_eq!(steps[1]["detailedDiff"]["tags.team"], json!({"kind": "update", "inputDiff": true}));
    assert_eq!(steps[3]["replaceReasons"], json!(["location"]));

    let update = lab.ok("up --sandbox -f --json --event-log events.jsonl");
    assert_eq!(update.stdout, lab.read("events.jsonl"));
    let events: Vec<Value> = update.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events[0]["preludeEvent"].is_object());
    assert_eq!(events[events.len() - 2]["summaryEvent"]["resourceChanges"], digest["changeSummary"]);
    assert!(events[events.len() - 1]["cancelEvent"].is_object());
}

#[test]
fn a_terminal_is_asked_and_can_see_details_first() {
    let lab = shop();
    let mut terminal = lab.terminal("up --sandbox", 80);
    terminal.expect("Go ahead with this update?");
    terminal.send("d\r");
    terminal.expect(r#"+ kind: "StorageV2""#);
    terminal.expect("Go ahead with this update?");
    terminal.send("\r");
    assert_eq!(terminal.wait().code(), Some(1));
    lab.ok("preview --sandbox").says("3 to create");

    let mut terminal = lab.terminal("up --sandbox", 80);
    terminal.expect("Go ahead with this update?");
    terminal.send("\x03");
    assert_eq!(terminal.wait().code(), Some(130));

    let mut terminal = lab.terminal("up --sandbox", 80);
    terminal.expect("Go ahead with this update?");
    terminal.send("y\r");
    terminal.expect("3 created");
    assert!(terminal.wait().success());
}

#[test]
fn a_secret_that_lost_its_mark_is_still_hidden() {
    const CANARIES: [&str; 2] = ["canary-from-config", "canary-from-code"];
    let lab = Lab::python_program(
        r#"
import pulumi
from pulumi.dynamic import CreateResult, Resource, ResourceProvider

class Leaky(ResourceProvider):
    def create(self, inputs):
        if inputs.get("fail"):
            raise Exception(f"refused {inputs['token']} and {inputs['copy']}")
        return CreateResult("id", inputs)

class Thing(Resource):
    pass

unmarked = pulumi.Config().require("token")
print(f"printed \x1b[2J{unmarked}")
pulumi.log.warn(f"logged {unmarked}")
token = pulumi.Output.secret("-".join(["canary", "from", "code"]))
first = Thing(Leaky(), "first", {"token": token, "copy": pulumi.Output.secret(unmarked)})
Thing(Leaky(), "second", {"token": token, "copy": unmarked, "fail": first.id})
"#,
    );
    lab.ok("stack init sandbox --sandbox");
    lab.ok(["config", "set", "--secret", "token", CANARIES[0]]);
    let update = lab.fails("up --yes --diff --show-config --event-log events.jsonl");
    update.says("printed \\u{1b}[2J[secret]").says_once("logged [secret]").says("refused [secret] and [secret]");
    update.says(r#"copy: "[secret]""#).never_says("\u{1b}");
    for canary in CANARIES {
        update.never_says(canary);
        assert!(!lab.read("events.jsonl").contains(canary));
    }
    assert_eq!(lab.files_containing(CANARIES[1]), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_reader_that_goes_away_does_not_stop_an_update() {
    let lab = shop();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = lab.command("up --sandbox --yes");
    assert!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
    lab.ok("preview --sandbox --expect-no-changes");
}

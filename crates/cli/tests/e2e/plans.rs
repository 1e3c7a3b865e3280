//! An update keeps to what was reviewed: its own preview, or a saved plan.

use crate::display::{deployed_shop, shop};
use crate::harness::{Lab, repository};

#[test]
fn a_replacement_that_the_preview_did_not_show_is_asked_about() {
    let lab = shop();
    lab.edit("Pulumi.yaml", "westus\n      kind", "{fn::readFile: location}\n      kind");
    lab.write("location", "westus");
    lab.ok("up --sandbox -f");

    for (answer, outcome) in [("n\r", "The update failed."), ("y\r", "1 replaced")] {
        lab.write("location", "westus");
        let mut terminal = lab.terminal("up --sandbox", 100);
        terminal.expect("No changes.");
        terminal.expect("Go ahead");
        lab.write("location", "eastus");
        terminal.send("y\r");
        terminal.expect("logs (StorageAccount) would be replaced, which the preview did not show");
        terminal.expect("Let it be replaced?");
        terminal.send(answer);
        terminal.expect(outcome);
        terminal.wait();
    }
}

#[test]
fn without_a_terminal_a_delete_that_the_preview_did_not_show_stops_the_update() {
    let lab = Lab::python_program(
        r#"
import os, pulumi
if pulumi.runtime.is_dry_run() or not os.path.exists("drop"):
    pulumi.CustomResource("azure-native:resources:ResourceGroup", "main", {"location": "westus"})
"#,
    );
    lab.ok("up --sandbox -f");
    lab.write("drop", "");
    let stopped = lab.fails("up --sandbox --yes");
    stopped.never_says("1 deleted");
    insta::assert_snapshot!("unforeseen_delete", stopped.stderr);
    lab.ok("up --sandbox --skip-preview").says("1 deleted");
}

#[test]
fn what_is_declared_in_an_apply_may_be_deleted_and_is_not() {
    let lab = Lab::python_program(
        r#"
import pulumi
def group(name, **inputs):
    return pulumi.CustomResource("azure-native:resources:ResourceGroup", name, {"location": "westus", **inputs})
outer = group("outer", location=pulumi.Config().get("location") or "westus")
outer.id.apply(lambda id: group("inner", tags={"beside": id}) and None)
"#,
    );
    lab.ok("up --sandbox -f");
    lab.ok("config set -s sandbox location eastus");
    lab.ok("up --sandbox --yes")
        .says("? may be deleted inner")
        .says("the program may declare it once outer (ResourceGroup) is known")
        .says("1 updated, 1 replaced");
}

#[test]
fn a_plan_keeps_its_generated_names_and_hides_its_secrets() {
    let lab = shop();
    lab.edit("Pulumi.yaml", "team: web", "team: {fn::secret: canary-1}");
    lab.edit("Pulumi.yaml", "group: ${main.name}", "account: ${logs.name}");
    lab.ok("preview --sandbox --save-plan plan.json");
    assert!(!lab.read("plan.json").contains("canary-1"));

    lab.edit("Pulumi.yaml", "canary-1", "canary-2");
    lab.fails("up --sandbox -f --plan plan.json").says("is not as in the plan").says("tags").never_says("canary");

    lab.edit("Pulumi.yaml", "canary-2", "canary-1");
    lab.ok("up --sandbox --yes --plan plan.json");
    assert!(lab.read("plan.json").contains(lab.ok("stack output account -s sandbox").stdout.trim()));
}

#[test]
fn a_step_outside_the_plan_is_refused_before_any_is_taken() {
    let lab = deployed_shop();
    lab.edit("Pulumi.yaml", "team: web", "team: platform");
    lab.ok("preview --sandbox --save-plan plan.json");
    lab.edit("Pulumi.yaml", "westus\n      kind", "eastus\n      kind");
    lab.fails("up --sandbox --yes --plan plan.json")
        .says("the plan has no `create-replacement` step for logs (StorageAccount)")
        .never_says("updated");
    lab.fails("up --sandbox -s other -f --plan plan.json").says("it is for stack organization/shop/sandbox");

    lab.write("pulumis.json", r#"{"manifest": {}, "resourcePlans": {}}"#);
    lab.fails("up --sandbox -f --plan pulumis.json").says("purlin did not write it");
}

#[test]
fn a_strict_update_keeps_to_the_inputs_of_its_preview() {
    let lab = shop();
    lab.edit("Pulumi.yaml", "team: web", "team: {fn::readFile: team}");
    lab.write("team", "web");
    let mut terminal = lab.terminal("up --sandbox --strict", 100);
    terminal.expect("Go ahead");
    lab.write("team", "platform");
    terminal.send("y\r");
    terminal.expect("an input of main (ResourceGroup) is not as in the plan");
    assert_eq!(terminal.wait().code(), Some(1));
}

#[test]
fn a_plan_of_version_1_is_followed() {
    let lab = shop();
    lab.edit("Pulumi.yaml", "team: web", "team: {fn::secret: canary-1}");
    let plan = repository("crates/cli/tests/fixtures/plan-v1.json");
    lab.ok(["up", "--sandbox", "-f", "--plan", plan.to_str().unwrap()]).says("3 created");
}

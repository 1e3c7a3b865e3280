//! Editing and mending the state of a deployed stack.

use serde_json::json;

use super::deployed::{
    assert_converged, close_gate, deployment, identity, wait_at_gate, write_chain, write_program, writes,
};
use crate::harness::{Lab, files_under};
use crate::sandbox::Azure;

fn urn(name: &str) -> String {
    format!("urn:pulumi:dev::demo::azure-native:managedidentity:UserAssignedIdentity::{name}")
}

fn chain() -> (Lab, Azure) {
    let lab = Lab::new();
    write_chain(&lab);
    lab.ok("stack init dev --sandbox");
    let azure = Azure::start(&lab);
    (lab, azure)
}

#[test]
fn each_edit_is_what_the_next_run_acts_on() {
    let (lab, azure) = chain();
    let backups = || files_under(&lab.pulumi_home().join("backups")).len();
    lab.ok("up --yes -f");
    lab.ok("stack --show-urns").says(&urn("gate"));
    lab.ok("stack graph --short-node-name").says("[label=\"gate\"]").says("label=\"resourceGroupName\"");
    lab.ok(["state", "rename", &urn("last"), "\"]<b>\\"]);
    lab.ok("stack graph --short-node-name").says(r#"[label="\"]<b>\\"];"#);
    lab.ok("stack graph --short-node-name --format mermaid").says(r##"["#34;#93;#60;b#62;#92;"]"##).says(" -.-> r0");
    lab.ok(["state", "rename", &urn("\"]<b>\\"), "last"]);
    lab.fails("stack rm --yes").says("still has resources");

    let before = backups();
    lab.fails(["state", "delete", &urn("gate")]).says("these depend on it").says(&urn("last"));
    lab.fails(["state", "taint", &urn("gaet")]).says("no such resource").says(&urn("gate"));
    lab.fails("state protect gate").says("is not a URN");
    lab.ok(["state", "protect", &urn("last")]).says("1 resource protected");
    assert_eq!(backups(), before + 1);
    lab.fails("destroy --yes -f").says("protected");
    lab.fails(["state", "delete", &urn("last")]).says("--force");
    lab.ok("state unprotect --all --yes");

    lab.ok(["state", "taint", &urn("last")]);
    lab.ok("preview").says("1 to replace");
    lab.ok(["state", "untaint", &urn("last")]);
    lab.ok(["state", "rename", &urn("last"), "final"]);
    write_program(&lab, json!({"first": identity(&[]), "gate": identity(&["first"]), "final": identity(&["gate"])}));
    lab.ok("stack rename prod");
    lab.ok("preview --expect-no-changes");
    lab.ok("stack rename dev");

    lab.ok(["state", "delete", &urn("gate"), "--target-dependents"]).says("2 resources deleted");
    lab.ok("preview").says("2 to create");
    assert_eq!(azure.objects().len(), 4);
}

#[test]
fn a_create_that_cannot_be_looked_up_is_settled_by_one_command() {
    let (lab, azure) = chain();
    lab.ok("up --yes -f");
    // This is what Pulumi leaves when it is killed after the cloud has made the object.
    let mut state = deployment(&lab);
    let resources = state["resources"].as_array_mut().unwrap();
    let mut last = resources.remove(resources.iter().position(|resource| resource["urn"] == urn("last")).unwrap());
    let id = last["id"].take();
    last["outputs"].take();
    state["pending_operations"] = json!([{"type": "creating", "resource": last}]);
    let interrupt =
        || lab.run_with_input("stack import", json!({"version": 3, "deployment": state}).to_string()).succeeded();

    interrupt();
    lab.run("preview").says("purlin state settle");
    lab.fails(["state", "settle", &urn("last")]).says("--forget");
    lab.ok(["state", "settle", &urn("last"), "--forget"]);
    lab.ok("preview").says("1 to create").never_says("settle");

    interrupt();
    lab.ok(["state", "settle", &urn("last"), "--id", id.as_str().unwrap()]);
    lab.ok("up --yes -f").says("1 updated");
    assert_converged(&lab, &azure, 4, "settled by id");
}

#[test]
fn a_damaged_checkpoint_stops_every_command_and_its_backup_mends_it() {
    let (lab, azure) = chain();
    lab.ok("up --yes -f");
    let path = lab.pulumi_home().join("stacks/demo/dev.json");
    let sound = fs_err::read_to_string(&path).unwrap();
    let backup = files_under(&lab.pulumi_home().join("backups")).pop().unwrap().display().to_string();
    azure.clear_requests();

    let damages = [
        (sound[..sound.len() / 2].to_owned(), "cut short"),
        (sound.replacen("\"resources\":", "\"resource\":", 1), "holds 0 of the 6 resources"),
        (sound.replacen("::first\"", "::frist\"", 1), "does not come before it"),
    ];
    for (content, damage) in damages {
        fs_err::write(&path, &content).unwrap();
        for command in ["up --yes", "preview", "destroy --yes", "stack output", "state protect --all", "stack rm --yes"]
        {
            lab.fails(command).says("dev.json is damaged").says(damage).says(&backup);
        }
        lab.ok("stack ls").says("unreadable");
        assert_eq!(fs_err::read_to_string(&path).unwrap(), content);
    }
    lab.ok("stack export").says("::frist").says("warning");

    lab.ok(["stack", "import", "--file", &backup]);
    lab.ok("up --yes -f --expect-no-changes");
    assert_eq!(writes(&azure), 0);
}

#[test]
fn cancel_stops_a_live_run_before_its_next_step() {
    let (lab, azure) = chain();
    close_gate(&azure, "PUT");
    let mut run = lab.spawn("up --yes -f");
    wait_at_gate(&azure, &mut run);
    assert_eq!(lab.ok("stack ls --json").json()[0]["updateInProgress"], true);
    lab.ok("stack").says(&format!("creating {}", urn("gate"))).says("Locked");
    lab.fails("state protect --all").says("the stack is currently locked by");

    lab.ok("cancel --yes").says(&format!("(pid {})", run.id()));
    azure.clear_faults();
    run.wait().failed().says_once("lost the stack's lock");
    assert_eq!(azure.objects().len(), 3, "the step in flight ends, and no other begins");
    lab.ok("up --yes -f");
    assert_converged(&lab, &azure, 4, "after cancel");
}

//! What surrounds a run: its stack, its flags, its providers and Ctrl-C.

use rustix::process::Signal;

use crate::display::{deployed_shop, shop};
use crate::harness::{Lab, files_under, wait_until};

#[test]
fn nothing_starts_without_someone_to_confirm_it() {
    let lab = shop();
    lab.fails("up --sandbox").says("pass `--yes`");
    lab.fails("up --yes").says("no stack selected").says("purlin up --sandbox");
    lab.fails("up --yes -s dev").says("no stack named 'dev' found");
    Lab::new().fails("preview").says("Pulumi.yaml");
}

#[test]
fn a_sandbox_stack_copies_plain_config_and_leaves_the_selection_alone() {
    let mut lab = shop();
    lab.ok("stack init dev");
    lab.ok("config set size large");
    lab.ok("config set --secret token canary-1");
    lab.unset_env("PULUMI_CONFIG_PASSPHRASE");

    lab.ok("preview --sandbox").says("a simulation").says("the secrets of stack 'dev' were not copied: token");
    assert_eq!(lab.ok("config get size -s sandbox").stdout, "large\n");
    assert_eq!(lab.ok("stack --show-name").stdout, "dev\n");
    lab.fails("preview --sandbox -s dev").says("stack 'dev' is not a sandbox stack");
}

#[test]
fn a_sandbox_stack_is_local_whatever_the_login() {
    let lab = shop().env("PULUMI_BACKEND_URL", "file://./elsewhere");
    lab.write("elsewhere/.keep", "");
    lab.ok("up --sandbox -f");
    lab.ok("preview -s sandbox --expect-no-changes").says("a simulation");
    assert!(!lab.path("elsewhere/.pulumi/stacks").exists());

    lab.ok("stack init prod");
    lab.fails("preview --sandbox -s prod").says("belongs to a stack that is not a sandbox stack");
}

#[test]
fn a_stack_is_emptied_when_the_sandbox_loses_its_data() {
    let lab = deployed_shop();
    lab.ok("sandbox stop");
    lab.ok("refresh --sandbox --yes --expect-no-changes").never_says("emptied");
    lab.ok("sandbox reset");
    lab.ok("up --sandbox --yes").says_once("has been emptied").says("3 created");
}

#[test]
fn the_choice_of_provider_is_checked() {
    let lab = shop();
    lab.ok("stack init sandbox --sandbox");
    lab.ok("config set --path purlin:providers.azure-native plugin");
    lab.fails("preview").says("the plugin for `azure-native` cannot be pointed at the sandbox");

    lab.ok("config rm purlin:providers");
    lab.ok("up -f");
    lab.ok("config set --path purlin:providers.azure-native plugin");
    lab.fails("preview").says("cannot switch `azure-native` while the stack has resources of it");

    lab.ok("config rm purlin:providers");
    lab.fails("preview -c purlin:provider=x").says("purlin has no setting `purlin:provider`");
}

#[test]
fn flags_choose_what_changes() {
    let lab = deployed_shop();
    lab.edit("Pulumi.yaml", "team: web", "team: platform");
    lab.fails("up --sandbox --yes --expect-no-changes").says("no changes were expected").never_says("updated");
    lab.ok("preview --sandbox --exclude **::main --expect-no-changes");
    lab.ok("up --sandbox -f --target-replace **::logs").says("1 replaced").never_says("updated");
    lab.ok("destroy --sandbox --preview-only").says("3 to delete");
    lab.fails("destroy --sandbox --yes --target **::main").says("logs");
    lab.ok("destroy --sandbox --yes --remove").says("3 deleted");
    assert!(!lab.path("Pulumi.sandbox.yaml").exists());
    lab.fails("preview -s sandbox").says("no stack named 'sandbox' found");
}

#[test]
fn import_takes_in_an_object_and_shows_its_inputs() {
    let lab = shop();
    lab.edit("Pulumi.yaml", "group: ${main.name}", "id: ${main.id}");
    lab.ok("up --sandbox -f");
    let id = lab.ok("stack output id -s sandbox").stdout.trim().to_owned();

    let import = format!("import azure-native:resources:ResourceGroup main {id} --sandbox -s other --yes");
    lab.ok(import).says("1 imported").says(r#"+ location: "westus""#);
    lab.fails("destroy -s other --yes").says("protected");

    let resource = serde_json::json!({"type": "azure-native:resources:ResourceGroup", "name": "main", "id": id});
    lab.write("import.json", serde_json::json!({"resources": [resource]}).to_string());
    lab.ok("import -f import.json --protect=false --generate-code=false --sandbox -s third --yes").says("1 imported");
    lab.ok("destroy -s third --preview-only").says("- delete main");
}

#[test]
fn an_update_leaves_its_tags_and_a_history_with_no_secret_in_it() {
    let lab = shop();
    lab.ok("stack init sandbox --sandbox");
    lab.ok("config set --secret token canary-1");
    lab.ok("up -f --config-path -c pulumi:tags.team=web -m 'first try'");
    assert_eq!(lab.ok("stack tag get team").stdout, "web\n");
    let entry = &lab.ok("stack history --json").json()[0];
    assert_eq!((&entry["message"], &entry["resourceChanges"]["create"]), (&"first try".into(), &3.into()));
    assert!(lab.files_containing("canary-1").is_empty());
}

#[test]
fn about_describes_the_stack_and_survives_having_none() {
    let about = deployed_shop().ok("about --json -s sandbox").json();
    assert_eq!(about["currentStack"]["providers"]["azure-native"], "builtin");
    Lab::new().ok("about -s dev").says("Stands in for").says("warning");
}

#[test]
fn ctrl_c_at_the_passphrase_leaves_no_lock_behind() {
    let mut lab = shop();
    lab.ok("stack init dev");
    lab.ok("config set --secret token canary-1");
    lab.unset_env("PULUMI_CONFIG_PASSPHRASE");
    let locks = || files_under(&lab.pulumi_home().join("locks/organization"));

    let mut terminal = lab.terminal("up", 80);
    terminal.expect("Passphrase");
    assert_eq!(locks().len(), 1);
    terminal.send_hidden("\x03");
    assert_eq!(terminal.wait().code(), Some(130));
    assert_eq!(locks().len(), 0);
}

/// The create of `slow` lasts until the file `go` exists.
fn gated() -> Lab {
    Lab::python_program(
        r#"
import pulumi
from pulumi.dynamic import CreateResult, Resource, ResourceProvider

class Gated(ResourceProvider):
    def create(self, inputs):
        import os, time
        open("begun", "w").close()
        while not os.path.exists("go"):
            time.sleep(0.05)
        return CreateResult("id", {})

class Thing(Resource):
    pass

slow = Thing(Gated(), "slow", {})
Thing(Gated(), "later", {"after": slow.id})
"#,
    )
}

#[test]
fn the_first_ctrl_c_saves_the_step_in_flight_and_starts_no_more() {
    let lab = gated();
    let mut terminal = lab.terminal("up --sandbox -f", 80);
    terminal.expect("creating  slow Resource (");
    wait_until("the create begins", || lab.path("begun").exists());
    terminal.send("\x03");
    terminal.expect("Press Ctrl-C again");
    lab.write("go", "");
    terminal.expect("+ created   slow");
    terminal.expect("The update was interrupted.");
    assert_eq!(terminal.wait().code(), Some(130));
    lab.ok("stack export -s sandbox").says("::slow").never_says("::later").never_says("creating");
}

#[test]
fn the_second_ctrl_c_stops_at_once_and_the_step_stays_on_record() {
    let lab = gated();
    let mut update = lab.spawn("up --sandbox -f");
    update.wait_for("creating  slow");
    wait_until("the create begins", || lab.path("begun").exists());
    update.signal(Signal::INT);
    update.wait_for("Press Ctrl-C again");
    update.signal(Signal::INT);
    assert_eq!(update.wait().status.code(), Some(130));
    lab.ok("stack export -s sandbox").says("creating").says("::slow");
}

#[test]
fn a_secret_setting_that_lost_its_mark_is_hidden_when_quoted_and_reported_when_exported() {
    let lab = Lab::python_program(
        "import json, pulumi
config = pulumi.Config()
pw = config.require('pw')
print(repr(pw), json.dumps(pw))
pulumi.log.warn(repr(ValueError(json.dumps(pw))))
pulumi.export('open', {'urls': ['db://' + pw]})
pulumi.export('closed', config.require_secret('pw'))",
    );
    lab.ok("stack init dev");
    lab.ok(["config", "set", "--secret", "pw", r#"Sup3r"sec\ret-é"#]);
    let up = lab.ok("up --yes --event-log events.json");
    up.says_once("the output `open` holds the secret `demo:pw`").says("require_secret");
    up.never_says("`closed`").never_says("Sup3r");
    assert!(!lab.read("events.json").contains("Sup3r"));
}

#[test]
fn config_flags_that_are_refused_change_nothing() {
    let lab = Lab::of_project(
        "name: demo\nruntime: yaml\nconfig:\n  pw: {type: string, secret: true}\n  count: {type: integer, default: 1}\n",
    );
    lab.ok("stack init dev");
    lab.ok("config set --secret pw canary-1");
    let before = lab.read("Pulumi.dev.yaml");
    lab.fails("up -y -c count=2 -c pw=plainnew").says("`pw` is a secret").never_says("plainnew");
    lab.fails("up -y -c other=2 -c count=many").says("`count` must be");
    assert_eq!(lab.read("Pulumi.dev.yaml"), before);
}

#[test]
fn a_missing_organization_or_checkpoint_is_explained() {
    let lab = shop();
    lab.ok("stack init dev --sandbox");
    lab.ok("stack ls -o organization").says("dev");
    lab.fails("stack ls -o x").says("there is no organization 'x'");
    files_under(&lab.pulumi_home().join("stacks")).iter().for_each(|file| std::fs::remove_file(file).unwrap());
    lab.fails("preview -s dev").says("no stack named 'dev' found").says("a backup of it exists");
}

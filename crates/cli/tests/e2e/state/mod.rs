//! `purlin stack`, `state`, `cancel` and `login`.

pub(crate) mod deployed;
mod edits;
mod login;

use serde_json::{Value, json};

use crate::harness::{Lab, PASSPHRASE};

const OUTPUTS: &str = "\
name: demo
runtime: yaml
config:
  password: {type: string, secret: true}
outputs:
  host: it's example.test
  ports: [80, 443]
  password: ${password}
";

/// A project with outputs, one of them secret, whose stack `dev` has been updated.
pub(crate) fn with_outputs(lab: Lab, init: &str) -> Lab {
    lab.write("Pulumi.yaml", OUTPUTS);
    lab.ok(format!("stack init dev {init}"));
    lab.ok("config set --secret password hunter2-hunter2");
    lab.ok("up --yes -f --message first");
    lab
}

fn listed(lab: &Lab, flags: &str, field: &str) -> Vec<Value> {
    lab.ok(format!("stack ls --json {flags}"))
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(|stack| stack[field].clone())
        .collect()
}

#[test]
fn stacks_are_made_selected_renamed_and_removed() {
    let lab = Lab::of_project("name: demo\nruntime: yaml\n");
    lab.fails("stack select dev").says("no stack named 'dev' found");
    lab.fails("stack init").says("missing stack name");
    lab.fails("stack init ../up --sandbox").says("organization name must be");
    lab.ok("stack init dev --sandbox");
    lab.ok("stack init -s other --sandbox --no-select");
    lab.fails("stack init dev").says("stack 'organization/demo/dev' already exists");
    assert_eq!(listed(&lab, "", "current"), [true, false]);
    assert_eq!(listed(&lab, "-Q", "name"), ["organization/demo/dev", "organization/demo/other"]);
    assert_eq!(listed(&lab, "", "lastUpdate"), [Value::Null, Value::Null]);

    lab.ok("stack select --stack other");
    lab.ok("stack tag set team web");
    lab.fails("stack tag set 'two words' x").says("a tag's name");
    lab.fails("stack rename dev").says("already exists");
    lab.ok("stack rename staging");
    assert_eq!(lab.ok("stack --show-name").stdout, "staging\n");
    assert!(lab.path("Pulumi.staging.yaml").exists() && !lab.path("Pulumi.other.yaml").exists());
    assert_eq!(lab.ok("stack tag get team").stdout, "web\n");
    assert_eq!(listed(&lab, "--tag team=web", "name"), ["staging"]);
    lab.ok("stack tag rm team");
    assert_eq!(lab.ok("stack tag ls --json").json(), json!({}));

    lab.fails("stack rm").says("--yes");
    lab.ok("stack rm --yes");
    lab.ok("stack rm dev --yes --preserve-config");
    assert!(lab.path("Pulumi.dev.yaml").exists() && !lab.path("Pulumi.staging.yaml").exists());
    lab.fails("stack output").says("no stack selected");
}

#[test]
fn only_showing_a_secret_needs_the_passphrase() {
    let mut lab = with_outputs(Lab::new(), "");
    assert_eq!(lab.ok("stack output password --show-secrets").stdout, "hunter2-hunter2\n");
    let run = lab.ok("stack history --json --show-secrets").json()[0].take();
    assert_eq!(run["config"]["demo:password"], json!({"secret": true, "value": "hunter2-hunter2"}));
    assert_eq!((&run["version"], &run["result"], &run["message"]), (&json!(1), &json!("succeeded"), &json!("first")));
    assert!(run["startTime"].as_str().unwrap().ends_with(".000Z"));

    lab.unset_env("PULUMI_CONFIG_PASSPHRASE");
    let outputs = json!({"host": "it's example.test", "password": "[secret]", "ports": [80, 443]});
    assert_eq!(lab.ok("stack output --json").json(), outputs);
    assert_eq!(lab.ok("stack output host --show-secrets").stdout, "it's example.test\n");
    lab.fails("stack --show-secrets output").says("after the subcommand");
    lab.fails("stack output hots").says("does not have output property 'hots'").says("did you mean 'host'");
    lab.fails("stack output --show-secrets").says("PULUMI_CONFIG_PASSPHRASE");
    let script = format!("{}printf '%s|%s' \"$host\" \"$ports\"", lab.ok("stack output --shell").stdout);
    assert_eq!(lab.execute(lab.program("sh").args(["-c", &script])).stdout, "it's example.test|[80,443]");
    lab.ok("stack").says("Current stack is dev").says("pulumi:pulumi:Stack").says("[secret]");
    lab.ok("stack history").says("succeeded").says("first");
    assert_eq!(lab.ok("stack history --json").json()[0]["config"]["demo:password"], json!({"secret": true}));
    lab.run_with_input("stack import", lab.ok("stack export").stdout).succeeded();
    lab.ok("state protect --all");
    assert!(lab.files_containing("hunter2").is_empty());
}

#[test]
fn secrets_move_between_keys_and_stacks_and_are_never_stored_open() {
    let mut lab = with_outputs(Lab::new(), "");
    let mut export = lab.ok("stack export --show-secrets").says("hunter2").json();
    export["deployment"]["secrets_providers"] = json!({"type": "service", "state": {}});
    lab.run_with_input("stack import", export.to_string()).succeeded();

    lab.fails("stack change-secrets-provider passphrase").says("no new passphrase");
    lab.fails("stack change-secrets-provider gcpkms://key").says("`gcpkms` is not supported");
    lab.run_with_input("stack change-secrets-provider passphrase", "another\n").succeeded();
    lab.fails("stack output --show-secrets").says("incorrect passphrase").never_says(PASSPHRASE);
    lab.set_env("PULUMI_CONFIG_PASSPHRASE", "another");
    lab.ok("stack output --show-secrets").says("hunter2");

    lab.ok("stack init copy --copy-config-from dev");
    lab.ok("config get password").says("hunter2");
    lab.run_with_input("stack import", export.to_string()).failed().says("is from a different stack (dev != copy)");
    lab.run_with_input("stack import", "{}").failed().says("not a stack's export");
    assert!(lab.files_containing("hunter2").is_empty());
}

#[test]
fn a_change_of_passphrase_that_is_killed_between_its_two_writes_is_finished_by_running_it_again() {
    let mut lab = with_outputs(Lab::new(), "");
    let config = lab.read("Pulumi.dev.yaml");
    let change = |lab: &Lab, new: &str| lab.run_with_input("stack change-secrets-provider passphrase", new);
    change(&lab, "another\n").succeeded();
    // The state is written first.
    lab.write("Pulumi.dev.yaml", &config);

    let way_out = "run `purlin stack change-secrets-provider passphrase` again";
    lab.fails("up --yes").says_once(way_out);
    lab.execute(lab.command("up --yes").env("PULUMI_CONFIG_PASSPHRASE", "another")).failed().says_once(way_out);
    change(&lab, "a third\n").failed().says(way_out);
    assert_eq!(lab.read("Pulumi.dev.yaml"), config);

    change(&lab, "another\n").succeeded();
    lab.set_env("PULUMI_CONFIG_PASSPHRASE", "another");
    lab.ok("up --yes -f --expect-no-changes");
    lab.ok("stack output password --show-secrets").says("hunter2");
}

//! `purlin fleet`.

mod blobs;
mod probe;
mod soak;

use std::process::Command;

use purlin_sandbox::azure::{Effect, Fault, SUBSCRIPTION_ID};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Lab, repository, tool, wait_until};
use crate::sandbox::Azure;

const MACHINES: &str = "Microsoft.Compute/virtualMachines";
const INTERFACES: &str = "Microsoft.Network/networkInterfaces";
const DISKS: &str = "Microsoft.Compute/disks";

/// The example's config, with no rate limit, no grace period and short intervals.
fn lab() -> Lab {
    let lab = Lab::example("fleet").env("PURLIN_FLEET_CONFIG", "config.yml");
    let quick = "MaxCloudOpsPerSecond: 0\n        SyncInterval: 200ms\n        ProbeInterval: 200ms";
    lab.edit("config.yml", "MaxCloudOpsPerSecond: 10", quick);
    lab.edit("config.yml", "After: 20s", "After: 0s");
    lab
}

fn id(kind: &str, name: &str) -> String {
    format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/compute/providers/{kind}/{name}")
}

/// How many machines, interfaces and disks there are.
fn census(azure: &Azure) -> [usize; 3] {
    [MACHINES, INTERFACES, DISKS].map(|kind| azure.of_type(kind).len())
}

fn leave_disk(azure: &Azure, name: &str) {
    let body = json!({"location": "centralus", "properties": {"creationData": {"createOption": "Empty"}}});
    azure.ok("PUT", &id(DISKS, name), &body);
}

/// A script of `tests/programs/fleet`, run with Microsoft's clients.
fn script(lab: &Lab, name: &str) -> Command {
    let mut command = lab.program(tool("microsoft-clients/bin/python"));
    command.arg(repository("crates/cli/tests/programs/fleet").join(name));
    command
}

#[test]
fn the_example_passes_a_check_in_the_sandbox_which_says_what_it_skipped() {
    let lab = Lab::example("fleet");
    let checked = lab.ok("fleet --config config.yml --sandbox check");
    checked.says("simulation").says("Skipped the SSH probe").says("The check passed.");
    assert_eq!(census(&Azure::start(&lab)), [0, 0, 0]);
}

#[test]
fn machines_are_made_listed_tagged_scaled_and_removed() {
    let lab = lab();
    lab.ok("fleet --sandbox ls").says("Set 'purlin' has no machines.");
    let made = lab.ok("fleet --sandbox --json create --type large.spot --tag job=7").json();
    let name = made["name"].as_str().unwrap();
    assert_eq!((&made["spot"], &made["tags"]), (&json!(true), &json!({"job": "7", "team": "batch"})));
    lab.ok("fleet --sandbox ls").says(name).says("large.spot (spot)").says("10.0.0.4").says("job=7, team=batch");
    assert_eq!(lab.ok("fleet --sandbox --set-id other ls --json").json(), json!([]));

    lab.ok(format!("fleet --sandbox tag {name} idle=drain"));
    assert_eq!(lab.ok("fleet --sandbox ls --json").json()[0]["tags"], json!({"idle": "drain", "team": "batch"}));
    assert_eq!(lab.ok("fleet --sandbox scale 3 --json").json().as_array().unwrap().len(), 3);

    let azure = Azure::start(&lab);
    lab.fails(format!("fleet --sandbox rm {name} typo")).says("the set has no machine named `typo`");
    assert_eq!(census(&azure), [3, 3, 3]);
    assert_eq!(lab.ok(format!("fleet --sandbox rm {name} --json")).json(), json!({"destroyed": [name]}));
    lab.ok("fleet --sandbox scale 0").says("The set has 0 machines.");
    assert_eq!(census(&azure), [0, 0, 0]);
    assert_eq!(lab.ok("fleet --sandbox check --json").json()["ssh"], "skipped");
}

#[test]
fn gc_says_what_goes_and_why_and_a_dry_run_deletes_nothing() {
    let lab = lab();
    let azure = Azure::start(&lab);
    azure.inject(Fault::new(Effect::Throttle { retry_after: Some(1) }).method("PUT").path(MACHINES));
    let create = lab.spawn("fleet --sandbox create");
    wait_until("the machine is refused", || azure.requests().iter().any(|request| request.status == 429));
    create.kill();
    let disk = "compute-purlin-xxxxxxxxxxxxxxx-os";
    leave_disk(&azure, disk);

    lab.ok("fleet --sandbox gc --dry-run").says(disk).says("no machine has it").says("a create may still use it until");
    assert_eq!(census(&azure), [0, 1, 1]);
    let rows = lab.ok("fleet --sandbox gc --json").json();
    let rows: Vec<_> = rows.as_array().unwrap().iter().map(|row| json!([row["action"], row["kind"]])).collect();
    assert_eq!(rows, [json!(["deleted", "disk"]), json!(["kept", "nic"])]);
    assert_eq!(census(&azure), [0, 1, 0]);
}

#[test]
fn a_watch_keeps_the_count_and_collects_until_it_is_interrupted() {
    let lab = lab();
    let azure = Azure::start(&lab);
    let mut watch = lab.spawn("fleet --sandbox --type large.spot --json scale 2 --watch");
    watch.wait_for("The set has 2 machines.");
    let evicted = azure.of_type(MACHINES)[0]["id"].as_str().unwrap().to_owned();
    azure.ok("POST", &format!("{evicted}/simulateEviction"), &Value::Null);
    leave_disk(&azure, "compute-purlin-xxxxxxxxxxxxxxx-os");
    watch.wait_for("\"collected\"");
    wait_until("the machine is replaced", || watch.printed().matches("\"settled\"").count() == 2);

    watch.signal(Signal::TERM);
    let lines = watch.wait().stdout;
    let events: Vec<_> =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take()).collect();
    assert_eq!(events.iter().filter(|event| *event == "created").count(), 3);
    assert_eq!(census(&azure), [2, 2, 2]);
}

#[test]
fn a_create_that_is_interrupted_or_over_quota_leaves_nothing() {
    let lab = lab();
    let azure = Azure::start(&lab);
    azure.inject(Fault::new(Effect::SlowOperation { millis: 3_600_000 }).method("PUT").path(MACHINES));
    let mut create = lab.spawn("fleet --sandbox create");
    wait_until("the machine exists", || census(&azure)[0] == 1);
    create.signal(Signal::INT);
    assert_eq!((create.wait().status.code(), census(&azure)), (Some(130), [0, 0, 0]));

    azure.configure(&json!({"coreQuota": 1}));
    lab.fails("fleet --sandbox create").says_once("a quota is used up").says("ask Azure for a higher quota");
    assert_eq!(census(&azure), [0, 0, 0]);
}

#[test]
fn a_wrong_config_or_flag_is_explained_and_no_secret_is_shown() {
    let mut lab = lab();
    lab.fails("fleet --sandbox --type huge create").says("it has small, large.spot");
    lab.fails("fleet --sandbox --set-id Batch ls").says("lower-case");
    lab.fails("fleet --sandbox create --tag idle").says("KEY=VALUE");
    lab.fails("fleet --sandbox --config missing.yml ls").says("cannot use missing.yml");
    lab.edit("config.yml", "Subnet: nodes", "StorageAccount: disks");
    lab.fails("fleet --sandbox ls").says("DriverParameters.Subnet is missing").says("BlobContainer is missing");
    lab.edit("config.yml", "replace-me", "replace-me: x");
    lab.fails("fleet --sandbox ls").says("not valid YAML at line").never_says("replace-me");
    lab.unset_env("PURLIN_FLEET_CONFIG");
    lab.fails("fleet --sandbox ls").says("--config FILE");
}

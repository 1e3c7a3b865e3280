//! Resource options and run flags, from the published Python SDK to the simulator. The engine's own tests have the
//! finer points.

use purlin_sandbox::azure::{Effect, Fault};
use serde_json::json;

use crate::harness::Lab;
use crate::sandbox::Azure;

const OPTIONS: &str = r#"
import pulumi
from pulumi import ResourceOptions as Options
from pulumi_azure_native.managedidentity import UserAssignedIdentity
from pulumi_azure_native.resources import ResourceGroup

edition = "first"
group = ResourceGroup("group", resource_group_name="main", location="westus")

def identity(name, **options):
    return UserAssignedIdentity(name, resource_group_name=group.name, tags={"edition": edition}, opts=Options(**options))

identity("ignoring", ignore_changes=["tags.edition"], deleted_with=group)
identity("replacing", replace_on_changes=["tags"], delete_before_replace=True)
ResourceGroup("kept", resource_group_name="kept", location="westus", opts=Options(retain_on_delete=True))
ResourceGroup("found", location="westus", opts=Options(import_="FOUND_ID"))
"#;

const GROUPS: &str = "\
name: demo
runtime: yaml
resources:
  bad: {type: 'azure-native:resources:ResourceGroup', properties: {resourceGroupName: bad, location: westus}}
  good: {type: 'azure-native:resources:ResourceGroup', properties: {resourceGroupName: good, location: westus}}
  inside-bad: {type: 'azure-native:managedidentity:UserAssignedIdentity', properties: {resourceGroupName: '${bad.name}'}}
  inside-good:
    type: azure-native:managedidentity:UserAssignedIdentity
    properties: {resourceGroupName: '${good.name}'}
    options: {protect: true}
outputs:
  group: ${good.name}
  key: {'fn::secret': hunter2}
";

/// The writes since the last call, each as its method and its object's name without the generated part.
fn writes(azure: &Azure, names: &[&str]) -> Vec<String> {
    let requests =
        azure.requests().into_iter().filter(|request| ["PUT", "PATCH", "DELETE"].contains(&&*request.method));
    let each = requests.map(|request| {
        let last = request.path.rsplit('/').next().unwrap();
        format!("{} {}", request.method, names.iter().find(|name| last.starts_with(**name)).unwrap_or(&last))
    });
    let writes = each.collect();
    azure.clear_requests();
    writes
}

fn group_id(lab: &Lab, name: &str) -> String {
    let subscription = lab.sandbox_variables()["ARM_SUBSCRIPTION_ID"].clone();
    format!("/subscriptions/{subscription}/resourceGroups/{name}")
}

#[test]
fn resource_options_reach_the_engine() {
    let lab = Lab::python_program(OPTIONS);
    let azure = Azure::start(&lab);
    let found = group_id(&lab, "theirs");
    azure.ok("PUT", &found, &json!({"location": "westus"}));
    lab.edit("__main__.py", "FOUND_ID", &found);
    lab.ok("up --sandbox -f").says("1 imported");
    azure.clear_requests();

    lab.edit("__main__.py", "\"first\"", "\"second\"");
    lab.ok("up --sandbox -f");
    assert_eq!(writes(&azure, &["replacing"]), ["DELETE replacing", "PUT replacing"]);

    lab.ok("destroy --sandbox -f");
    let mut deletes = writes(&azure, &["replacing"]);
    deletes.sort();
    assert_eq!(deletes, ["DELETE main", "DELETE replacing", "DELETE theirs"]);
    assert_eq!(azure.objects().iter().map(|object| &object["name"]).collect::<Vec<_>>(), ["kept"]);
}

#[test]
fn a_run_can_go_on_after_an_error_refresh_first_and_spare_what_is_protected() {
    let lab = Lab::of_project(GROUPS);
    let azure = Azure::start(&lab);
    let refusal = Effect::Status { status: 400, code: "InvalidParameter".into(), message: "not today".into() };
    azure.inject(Fault::new(refusal).method("PUT").path("/bad").times(1));
    lab.fails("up --sandbox -f --continue-on-error").says_once("not today");
    assert_eq!(azure.objects().len(), 2);
    lab.ok("up --sandbox -f").says("2 created");

    azure.ok("PUT", &group_id(&lab, "good"), &json!({"location": "westus", "tags": {"edited": "outside"}}));
    lab.ok("preview --sandbox --expect-no-changes");
    lab.ok("up --sandbox -f --refresh").says("1 updated");

    lab.ok("destroy --sandbox -f --exclude-protected").says("2 deleted");
    assert_eq!(azure.objects().len(), 2);
}

#[test]
fn a_stack_reference_reads_another_projects_outputs_and_keeps_its_secrets() {
    let program = "\
import pulumi
base = pulumi.StackReference('organization/base/sandbox')
pulumi.export('group', base.require_output('group'))
pulumi.export('key', base.require_output('key'))
";
    let lab = Lab::python_program(program);
    lab.write("base/Pulumi.yaml", GROUPS.replace("name: demo", "name: base"));
    lab.fails("preview --sandbox").says("base/sandbox");
    lab.ok("-C base up --sandbox -f");
    lab.ok("up --sandbox -f");
    assert_eq!(lab.ok("stack output --json -s sandbox").json(), json!({"group": "good", "key": "[secret]"}));
    assert_eq!(lab.ok("stack output key --show-secrets -s sandbox").stdout, "hunter2\n");
}

#[test]
fn a_group_is_not_deleted_from_around_a_resource_that_only_names_it() {
    let lab = Lab::of_project(GROUPS);
    lab.ok("up --sandbox -f");
    lab.edit("Pulumi.yaml", "'${bad.name}'", "BAD");
    lab.edit("Pulumi.yaml", "  bad: {type", "  # bad: {type");
    lab.fails("up --sandbox --yes").says("are to stay").says("::inside-bad");
    assert_eq!(Azure::start(&lab).objects().len(), 4);
}

//! Blobs, shared lists, role assignments and imports, on a cloud that misbehaves.

use purlin_sandbox::azure::{Effect, Fault, SUBSCRIPTION_ID};
use serde_json::{Value, json};

use super::{in_state, outputs, sandboxed, writes};
use crate::harness::Lab;
use crate::sandbox::Azure;

/// Makes the first requests of each kind of write fail, in each way that it can.
fn disturb(azure: &Azure) {
    let busy = Effect::Status { status: 503, code: "ServiceUnavailable".into(), message: "Try later.".into() };
    for method in ["PUT", "DELETE"] {
        for effect in [Effect::LostReply, Effect::Throttle { retry_after: Some(1) }, busy.clone()] {
            azure.inject(Fault::new(effect).method(method).rate(0.25, 7).times(3));
        }
    }
}

fn page(lab: &Lab) -> String {
    let fetch = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())";
    let url = outputs(lab)["website"].as_str().unwrap().to_owned();
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    lab.execute(lab.program(lab.path("venv/bin/python")).args(["-c", fetch, &url])).succeeded().stdout
}

#[test]
fn a_site_is_deployed_updated_and_destroyed_through_faults() {
    let (lab, azure) = sandboxed(Lab::copy_of("crates/cli/tests/programs/azure-site").python("current"));
    disturb(&azure);
    lab.ok("up --yes").says("bundle: [secret]");
    assert!(page(&lab).contains("Hello"));
    assert_eq!(azure.of_type("Microsoft.Authorization/roleAssignments").len(), 1);
    lab.ok("refresh --yes --expect-no-changes");

    lab.write("www/index.html", "<h1>Goodbye</h1>");
    lab.edit("__main__.py", r#""rev": "1""#, r#""rev": "2""#);
    lab.ok("up --yes").says("4 to update").never_says("replace");
    assert!(page(&lab).contains("Goodbye"));
    let network = azure.of_type("Microsoft.Network/virtualNetworks").remove(0);
    assert_eq!((&network["tags"]["rev"], network["properties"]["subnets"].as_array().unwrap().len()), (&json!("2"), 2));

    lab.ok("destroy --yes");
    assert_eq!(azure.objects(), [Value::Null; 0]);
    let struck: Vec<_> = azure.requests().into_iter().filter_map(|request| request.fault).collect();
    assert!(struck.contains(&Effect::LostReply) && struck.len() > 6, "{struck:?}");
}

#[test]
fn an_existing_object_is_never_taken_over_but_can_be_read_or_imported() {
    let (lab, azure) = sandboxed(Lab::python_program(
        r#"
import pulumi
from pulumi_azure_native import resources

GROUP_ID = pulumi.Config().require("id")
seen = resources.ResourceGroup.get("seen", GROUP_ID)
pulumi.export("owner", seen.tags["owner"])
resources.ResourceGroup("ours", resource_group_name="theirs", location="westus", tags={"owner": "them"}, opts=None)
"#,
    ));
    let id = format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/theirs");
    azure.ok("PUT", &id, &json!({"location": "westus", "tags": {"owner": "them"}}));
    lab.ok(["config", "set", "id", &id]);
    azure.clear_requests();

    lab.fails("up --yes").says("already exists").says(&id).says("import");
    lab.edit("__main__.py", "opts=None", "opts=pulumi.ResourceOptions(import_=GROUP_ID)");
    lab.ok("up --yes").says("1 to import");
    assert_eq!(outputs(&lab)["owner"], "them");
    assert!(
        in_state(&lab, "resources:ResourceGroup").iter().any(|group| group["id"] == id && group["external"] != true)
    );
    assert_eq!(writes(&azure), [""; 0]);
}

mod full {
    use super::super::assert_not_stored;
    use super::*;

    #[test]
    fn the_usual_services_deploy_stay_put_and_go_away() {
        for sdk in ["current", "azure-2.64.1"] {
            let (lab, azure) = sandboxed(Lab::copy_of("crates/cli/tests/programs/azure-services").python(sdk));
            lab.ok("up --yes").says("registryPassword: [secret]").never_says("warning");
            let outputs = outputs(&lab);
            assert!(["shop", "api", "jump"].iter().all(|name| outputs[name].is_string()), "{outputs}");
            lab.ok("refresh --yes --expect-no-changes");
            lab.ok("preview --expect-no-changes");
            assert_not_stored(&lab, "Example-only-4-rehearsal");
            assert_not_stored(&lab, outputs["registryPassword"].as_str().unwrap());
            lab.ok("destroy --yes");
            assert_eq!(azure.objects(), [Value::Null; 0]);
        }
    }
}

//! Updates that fail.

use purlin_sandbox::azure::{Effect, Fault};

use super::{outputs, sandboxed};
use crate::harness::Lab;

const OPEN_PORT: &str = "\
        - {name: ssh, priority: 100, direction: Inbound, access: Allow, protocol: Tcp, destinationPortRange: '22',
           sourcePortRange: '*', sourceAddressPrefix: '*', destinationAddressPrefix: '*'}
";

#[test]
fn a_rule_that_a_failed_update_was_to_remove_goes_with_the_next() {
    let program = |rules: &str| {
        format!(
            "\
name: demo
runtime: yaml
resources:
  group:
    type: azure-native:resources:ResourceGroup
    properties: {{location: westus}}
  firewall:
    type: azure-native:network:NetworkSecurityGroup
    properties:
      resourceGroupName: ${{group.name}}
      securityRules:
        {rules}
outputs:
  firewall: {{rules: '${{firewall.securityRules}}'}}
"
        )
    };
    let rules = |lab: &Lab| outputs(lab)["firewall"]["rules"].as_array().map_or(0, Vec::len);
    let (lab, azure) = sandboxed(Lab::of_project(&program(OPEN_PORT)));
    lab.ok("up --yes");
    assert_eq!(rules(&lab), 1);

    lab.write("Pulumi.yaml", program("[]"));
    for (status, code) in [(500, "InternalError"), (409, "Conflict")] {
        let effect = Effect::Status { status, code: code.into(), message: "No.".into() };
        azure.inject(Fault::new(effect).method("PUT").times(1));
    }
    lab.fails("up --yes").says("Azure failed to update the resource");
    lab.ok("up --yes");
    assert_eq!(rules(&lab), 0);
}

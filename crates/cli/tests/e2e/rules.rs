//! Preflight rules.

mod kubernetes;

use crate::harness::Lab;
use crate::sandbox::Azure;

const THREE_MISTAKES: &str = "\
name: demo
runtime: yaml
resources:
  group:
    type: azure-native:resources:ResourceGroup
    properties: {location: westus}
  network:
    type: azure-native:network:VirtualNetwork
    properties:
      resourceGroupName: ${group.name}
      addressSpace: {addressPrefixes: [10.0.0.0/16]}
  outside:
    type: azure-native:network:Subnet
    properties:
      resourceGroupName: ${group.name}
      virtualNetworkName: ${network.name}
      addressPrefix: 10.1.0.0/24
  front:
    type: azure-native:network:PublicIPAddress
    properties: &dynamic
      resourceGroupName: ${group.name}
      sku: {name: Standard}
      publicIPAllocationMethod: Dynamic
  back:
    type: azure-native:network:PublicIPAddress
    properties: *dynamic
";

#[test]
fn one_preview_reports_every_finding_before_any_write() {
    let lab = Lab::of_project(THREE_MISTAKES);
    let azure = Azure::start(&lab);
    let refusal = lab.fails("up --sandbox --yes");
    refusal
        .says_once("error[azure-subnet-range]")
        .says("Pulumi.yaml:17")
        .says("resource: front")
        .says("resource: back");
    assert!(azure.objects().is_empty());

    lab.ok("config set -s sandbox purlin:ignoreRules azure-subnet-range,azure-static-ip@front");
    insta::assert_snapshot!("one_finding", lab.fails("preview --sandbox").snapshot());
    lab.ok("config set -s sandbox purlin:ignoreRules azure-static-id");
    lab.fails("preview --sandbox").says("did you mean `azure-static-ip`?");
}

#[test]
fn every_rule_is_listed_and_explained() {
    let lab = Lab::new();
    let list = lab.ok("explain");
    for rule in purlin_preflight::rules() {
        list.says(rule.id);
    }
    insta::assert_snapshot!(lab.ok("explain azure-static-ip").stdout, @r"
    azure-static-ip
    A Standard public address is allocated dynamically.

    The Standard SKU has static addresses only. Azure answers
    StandardSkuPublicIPAddressesMustBeStatic.

    Applies to  azure-native:network:PublicIPAddress
    Source      https://github.com/MicrosoftDocs/azure-docs/issues/42889
    Switch off  purlin config set purlin:ignoreRules azure-static-ip[@RESOURCE]
    ");
    lab.fails("explain azure-mount-on-files").says("did you mean `azure-mount-on-file`?");
}

//! The sandbox's AWS part on its own.

use serde_json::json;

use super::{boto, equipped};
use crate::harness::Lab;

#[test]
fn the_gaps_in_moto_are_filled() {
    let lab = equipped(Lab::new());
    let seen = boto(&lab, include_str!("gaps.py"));
    let expected = json!({
        "bucket tags": [{"Key": "team", "Value": "web"}],
        "running": [3, 5],
        "deployment": "SUCCESSFUL",
        "service range": "172.20.0.0/16",
        "cluster": ["API", "1.34", "Successful"],
        "remote access": null,
        "not found": ["No node group absent found", "No cluster absent found"],
        "IPv6 range": {"ipFamily": "ipv6", "serviceIpv6Cidr": "fd5a:4db0:c5::/108"},
        "add-on": ["ACTIVE", "v2", {"a": "b"}],
        "access policies": 1,
        "deleted": "ResourceNotFoundException",
        "node image exists": true,
        "tagged gateways": ["b"],
        "tunnel": 403,
        "whole replies": true,
    });
    assert_eq!(seen, expected);
}

#[test]
fn a_missing_moto_is_named_with_its_install_command() {
    let lab = Lab::new().env("PATH", "/nonexistent");
    lab.fails("sandbox start aws").says("moto_server").says("pipx install 'moto[server]");
}

//! Virtual networks, security groups and addresses.

use ipnet::IpNet;
use purlin_model::Diagnostic;

use super::{NETWORK, SUBNET};
use crate::Rule;
use crate::graph::Resource;
use crate::node::{Node, overlap};
use crate::rule::Subject;

const SECURITY_GROUP: &str = "azure-native:network:NetworkSecurityGroup";
const SECURITY_RULE: &str = "azure-native:network:SecurityRule";
const ADDRESS: &str = "azure-native:network:PublicIPAddress";

pub(super) const SUBNET_RANGE: Rule = Rule {
    id: "azure-subnet-range",
    summary: "A subnet lies outside its network, or overlaps another",
    explanation: "Each subnet must fit in one of the network's address prefixes and share no address with another \
        subnet. Azure answers NetcfgSubnetRangeOutsideVnet or NetcfgSubnetRangesOverlap.",
    source: "https://github.com/MicrosoftDocs/azure-docs/pull/123869",
    types: &[NETWORK, SUBNET],
    check: subnet_ranges,
};

/// A subnet's known ranges.
pub(super) fn ranges<'a>(subnet: &Node<'a>) -> Vec<(Node<'a>, IpNet)> {
    let prefixes = [subnet.at("addressPrefix")].into_iter().chain(subnet.at("addressPrefixes").items());
    prefixes.filter_map(|prefix| prefix.network().map(|range| (prefix, range))).collect()
}

/// A network's address space, if all of it is known.
pub(super) fn address_space(network: &Resource<'_>) -> Option<Vec<IpNet>> {
    let prefixes = network.at("addressSpace.addressPrefixes").all_items()?;
    prefixes.iter().map(Node::network).collect::<Option<Vec<_>>>().filter(|space| !space.is_empty())
}

/// The network that a standalone subnet is in.
pub(super) fn network_of<'a>(subnet: &Resource<'a>) -> Option<Resource<'a>> {
    let is_named =
        |network: &Resource<'_>| !subnet.at("virtualNetworkName").differs_from(&network.at("virtualNetworkName"));
    subnet.source("virtualNetworkName", NETWORK).filter(is_named)
}

fn subnet_ranges(subject: &Subject<'_>) -> Vec<Diagnostic> {
    let (network, own, earlier) = if subject.is_type(NETWORK) {
        (Some(subject.resource), subject.at("subnets").items(), Vec::new())
    } else {
        let siblings = subject.siblings("virtualNetworkName", NETWORK, SUBNET);
        (network_of(subject), vec![subject.inputs()], siblings.iter().map(Resource::inputs).collect())
    };
    let space = network.as_ref().and_then(address_space);
    let mut taken: Vec<_> = earlier.iter().flat_map(ranges).collect();
    let mut findings = Vec::new();
    for (prefix, range) in own.iter().flat_map(ranges) {
        if space.as_ref().is_some_and(|space| !space.iter().any(|part| part.contains(&range))) {
            let message = format!("the subnet {prefix} is outside its network's address space");
            findings.push(prefix.error(message).with_help("choose a range within `addressSpace`, or widen that"));
        } else if let Some((other, _)) = taken.iter().find(|(_, other)| overlap(range, *other)) {
            findings
                .push(prefix.error(format!("the subnet {prefix} overlaps {other}")).with_help("choose a free range"));
        }
        taken.push((prefix, range));
    }
    findings
}

pub(super) const RULE_PRIORITY: Rule = Rule {
    id: "azure-rule-priority",
    summary: "Two rules of a security group share a priority and a direction",
    explanation: "Within one direction, each rule of a network security group needs its own priority. Azure answers \
        SecurityRuleConflict.",
    source: "https://github.com/hashicorp/terraform-provider-azurerm/issues/11137",
    types: &[SECURITY_GROUP, SECURITY_RULE],
    check: rule_priorities,
};

fn rule_priorities(subject: &Subject<'_>) -> Vec<Diagnostic> {
    let (own, mut earlier) = if subject.is_type(SECURITY_GROUP) {
        (subject.at("securityRules").items(), Vec::new())
    } else {
        let siblings = subject.siblings("networkSecurityGroupName", SECURITY_GROUP, SECURITY_RULE);
        (vec![subject.inputs()], siblings.iter().map(Resource::inputs).collect())
    };
    let place = |rule: &Node<'_>| Some((rule.at("priority").number()?, rule.at("direction").text()?.to_lowercase()));
    let mut findings = Vec::new();
    for rule in own {
        if place(&rule).is_some() && earlier.iter().any(|other| place(other) == place(&rule)) {
            let (priority, direction) = (rule.at("priority"), rule.at("direction"));
            let message = format!("another {direction} rule has the priority {priority}");
            findings.push(priority.error(message).with_help("give each rule its own priority"));
        }
        earlier.push(rule);
    }
    findings
}

pub(super) const STATIC_ADDRESS: Rule = Rule {
    id: "azure-static-ip",
    summary: "A Standard public address is allocated dynamically",
    explanation: "The Standard SKU has static addresses only. Azure answers StandardSkuPublicIPAddressesMustBeStatic.",
    source: "https://github.com/MicrosoftDocs/azure-docs/issues/42889",
    types: &[ADDRESS],
    check: static_address,
};

fn static_address(address: &Subject<'_>) -> Vec<Diagnostic> {
    let method = address.at("publicIPAllocationMethod");
    let finding = || method.error("a Standard public address cannot be dynamic").with_help("use `Static`");
    Vec::from_iter((address.at("sku.name").is("Standard") && method.is("Dynamic")).then(finding))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assert_rule, resource};

    #[test]
    fn inline_subnets_fit_and_keep_apart() {
        let network = |second| {
            let subnets = json!([{"addressPrefix": "10.0.0.0/24"}, {"addressPrefixes": [second]}]);
            [resource(
                NETWORK,
                "n",
                json!({"addressSpace": {"addressPrefixes": ["10.0.0.0/16", "fd00::/48"]}, "subnets": subnets}),
            )]
        };
        let outside = (json!("10.1.0.0/24"), "the subnet `10.1.0.0/24` is outside its network's address space");
        assert_rule(&SUBNET_RANGE, network, outside, [json!("10.0.1.0/24"), json!("fd00::/64")]);
        assert_rule(
            &SUBNET_RANGE,
            network,
            (json!("10.0.0.128/25"), "the subnet `10.0.0.128/25` overlaps `10.0.0.0/24`"),
            [],
        );
    }

    #[test]
    fn standalone_subnets_keep_apart_within_one_network() {
        let subnet = |name, network| {
            resource(SUBNET, name, json!({"virtualNetworkName": network, "addressPrefix": "10.0.0.0/24"}))
        };
        let program = |network| {
            [
                resource(NETWORK, "n", json!({})),
                resource(NETWORK, "m", json!({})),
                subnet("a", json!("@n")),
                subnet("b", network),
            ]
        };
        assert_rule(
            &SUBNET_RANGE,
            program,
            (json!("@n"), "the subnet `10.0.0.0/24` overlaps `10.0.0.0/24`"),
            [json!("@m")],
        );
    }

    #[test]
    fn a_priority_is_used_once_in_each_direction() {
        let rule = |direction| json!({"priority": 100, "direction": direction, "networkSecurityGroupName": "@g"});
        let standalone = |direction| {
            [
                resource(SECURITY_GROUP, "g", json!({})),
                resource(SECURITY_RULE, "a", rule(json!("Inbound"))),
                resource(SECURITY_RULE, "b", rule(direction)),
            ]
        };
        let inline = |direction| {
            let rules = json!([{"priority": 100, "direction": "Inbound"}, {"priority": 100, "direction": direction}]);
            [resource(SECURITY_GROUP, "g", json!({"securityRules": rules}))]
        };
        let clash = || (json!("inbound"), "another `inbound` rule has the priority 100");
        assert_rule(&RULE_PRIORITY, standalone, clash(), [json!("Outbound")]);
        assert_rule(&RULE_PRIORITY, inline, clash(), [json!("Outbound")]);
    }

    #[test]
    fn only_a_basic_address_can_be_dynamic() {
        let address =
            |sku| [resource(ADDRESS, "a", json!({"sku": {"name": sku}, "publicIPAllocationMethod": "Dynamic"}))];
        assert_rule(
            &STATIC_ADDRESS,
            address,
            (json!("Standard"), "a Standard public address cannot be dynamic"),
            [json!("Basic"), json!(null)],
        );
    }
}

//! Kubernetes clusters and the networks that they join.

use purlin_model::Diagnostic;

use super::SUBNET;
use super::networks::{address_space, network_of, ranges};
use crate::Rule;
use crate::graph::Resource;
use crate::node::{Node, overlap};
use crate::rule::Subject;

const CLUSTER: &str = "azure-native:containerservice:ManagedCluster";
const POOL: &str = "azure-native:containerservice:AgentPool";
const ROUTE_TABLE: &str = "azure-native:network:RouteTable";
const ROUTE: &str = "azure-native:network:Route";
const POOLS: &str = "agentPoolProfiles";

pub(super) const SERVICE_RANGE: Rule = Rule {
    id: "azure-aks-service-range",
    summary: "A cluster's service range overlaps a subnet of its network",
    explanation: "The `serviceCidr` of a cluster in your own network must not overlap any subnet there. It is \
        10.0.0.0/16 unless the program says otherwise. Azure answers ServiceCidrOverlapExistingSubnetsCidr.\n\n\
        An overlap with only the network's address space is a warning, as a later subnet could fall in it.",
    source: "https://github.com/Azure/AKS/issues/1117",
    types: &[CLUSTER],
    check: |cluster| service_range(cluster).into_iter().collect(),
};

fn service_range(cluster: &Subject<'_>) -> Option<Diagnostic> {
    let (setting, several) = (cluster.at("networkProfile.serviceCidr"), cluster.at("networkProfile.serviceCidrs"));
    let written = setting.text_or("10.0.0.0/16").filter(|_| setting.is_set() || several.is_absent())?;
    let (range, shown) = (written.parse().ok()?, setting.quote(written));
    let help = "set `serviceCidr`, and `dnsServiceIP` within it, to a range outside the network";

    let joined = cluster.sources(POOLS, SUBNET);
    let network = joined.iter().find_map(network_of).or_else(|| cluster.source(POOLS, super::NETWORK))?;
    let standalone = network.users("virtualNetworkName", SUBNET);
    let subnets = standalone.iter().map(Resource::inputs).chain(network.at("subnets").items());
    if let Some((subnet, _)) = subnets.flat_map(|subnet| ranges(&subnet)).find(|(_, subnet)| overlap(range, *subnet)) {
        return Some(setting.error(format!("the service range {shown} overlaps the subnet {subnet}")).with_help(help));
    }
    let message = format!("the service range {shown} overlaps the network `{}`", network.name());
    address_space(&network)?
        .into_iter()
        .any(|part| overlap(range, part))
        .then(|| setting.warning(message).with_help(help))
}

pub(super) const SUBNET_SIZE: Rule = Rule {
    id: "azure-aks-subnet-size",
    summary: "A cluster's subnet has too few addresses for its nodes and pods",
    explanation: "With the `azure` network plugin, and no overlay or pod subnet, each node takes one address for itself \
        and one for each pod that it may hold: 30, unless `maxPods` says otherwise. Azure keeps 5 addresses of every \
        subnet, and answers InsufficientSubnetSize.",
    source: "https://github.com/Azure/AKS/issues/456",
    types: &[CLUSTER],
    check: |cluster| subnet_size(cluster).into_iter().collect(),
};

fn subnet_size(cluster: &Subject<'_>) -> Option<Diagnostic> {
    if !cluster.at("networkProfile.networkPlugin").is("azure")
        || cluster.at("networkProfile.networkPluginMode").is_set()
    {
        return None;
    }
    let pools = cluster.at(POOLS).all_items()?;
    let subnet = cluster.source(POOLS, SUBNET)?;
    let [(prefix, range)] = &ranges(&subnet.inputs())[..] else { return None };
    let demand = |pool: &Node<'_>| {
        let is_in_subnet = pool.at("vnetSubnetID").is_set() && pool.at("podSubnetID").is_absent();
        let is_alike = pools.iter().all(|other| !other.at("vnetSubnetID").differs_from(&pool.at("vnetSubnetID")));
        Some(pool.at("count").number()? * (pool.at("maxPods").number_or(30.0)? + 1.0))
            .filter(|_| is_in_subnet && is_alike)
    };
    let needed: f64 = pools.iter().map(demand).sum::<Option<_>>()?;
    let available = 2_f64.powi((range.max_prefix_len() - range.prefix_len()).into()) - 5.0;
    (needed > available).then(|| {
        let message = format!("the pools need {needed} addresses, and the subnet {prefix} has {available}");
        cluster.at(POOLS).error(message).with_help("use a larger subnet, a lower `maxPods`, or the overlay plugin mode")
    })
}

pub(super) const POOL_NAME: Rule = Rule {
    id: "azure-aks-pool-name",
    summary: "A node pool's name is too long or has the wrong characters",
    explanation: "A pool's name is a lower-case letter followed by lower-case letters and digits, 12 at most, or 6 for \
        a Windows pool.",
    source: "https://github.com/Azure/AKS/issues/3300",
    types: &[CLUSTER, POOL],
    check: pool_names,
};

fn pool_names(subject: &Subject<'_>) -> Vec<Diagnostic> {
    let (pools, key) = if subject.is_type(POOL) {
        (vec![subject.inputs()], "agentPoolName")
    } else {
        (subject.at(POOLS).items(), "name")
    };
    let check = |pool: &Node<'_>| {
        let (name, limit) = (pool.at(key), if pool.at("osType").is("Windows") { 6 } else { 12 });
        let text = name.text()?;
        let is_valid = text.len() <= limit
            && text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9'));
        let help = format!("use a lower-case letter, then up to {} lower-case letters and digits", limit - 1);
        (!is_valid).then(|| name.error(format!("{name} cannot name this node pool")).with_help(help))
    };
    pools.iter().filter_map(check).collect()
}

pub(super) const DEFAULT_ROUTE: Rule = Rule {
    id: "azure-aks-default-route",
    summary: "A cluster with user-defined routing has a default route that skips the appliance",
    explanation: "With `outboundType` set to userDefinedRouting, the subnet's route for 0.0.0.0/0 must lead to a \
        VirtualAppliance or a VirtualNetworkGateway. Azure answers RouteTableInvalidNextHop. The rule looks only at \
        routes that the program declares before the cluster.",
    source: "https://github.com/hashicorp/terraform-provider-azurerm/issues/8609",
    types: &[CLUSTER],
    check: |cluster| default_route(cluster).into_iter().collect(),
};

fn default_route(cluster: &Subject<'_>) -> Option<Diagnostic> {
    let outbound =
        Some(cluster.at("networkProfile.outboundType")).filter(|outbound| outbound.is("userDefinedRouting"))?;
    let table = cluster.source(POOLS, SUBNET)?.source("routeTable", ROUTE_TABLE)?;
    let standalone = table.users("routeTableName", ROUTE);
    let mut routes = standalone.iter().map(Resource::inputs).chain(table.at("routes").items());
    let hop = routes.find(|route| route.at("addressPrefix").is("0.0.0.0/0"))?.at("nextHopType");
    (hop.text().is_some() && !hop.is("VirtualAppliance") && !hop.is("VirtualNetworkGateway")).then(|| {
        let message = format!("the default route of `{}` leads to {hop}", table.name());
        outbound.error(message).with_help("route 0.0.0.0/0 to a VirtualAppliance or a VirtualNetworkGateway")
    })
}

#[cfg(test)]
mod tests {
    use purlin_model::ResourceState;
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::azure::NETWORK;
    use crate::testing::{assert_rule, assert_warning, resource};

    fn cluster(network_profile: Json, count: Json, hop: Json) -> [ResourceState; 4] {
        let pools = json!([{"name": "system", "count": count, "vnetSubnetID": "@nodes"}]);
        [
            resource(NETWORK, "net", json!({"addressSpace": {"addressPrefixes": ["10.0.0.0/8"]}})),
            resource(ROUTE_TABLE, "routes", json!({"routes": [{"addressPrefix": "0.0.0.0/0", "nextHopType": hop}]})),
            resource(
                SUBNET,
                "nodes",
                json!({"virtualNetworkName": "@net", "addressPrefix": "10.0.1.0/24", "routeTable": {"id": "@routes"}}),
            ),
            resource(CLUSTER, "c", json!({"agentPoolProfiles": pools, "networkProfile": network_profile})),
        ]
    }

    #[test]
    fn the_service_range_keeps_out_of_the_network_even_by_default() {
        let program = |range| cluster(json!({"serviceCidr": range}), json!(1), json!(null));
        let clash = (json!(null), "the service range `10.0.0.0/16` overlaps the subnet `10.0.1.0/24`");
        assert_rule(&SERVICE_RANGE, program, clash, [json!("172.16.0.0/16")]);
        let later = "the service range `10.9.0.0/16` overlaps the network `net`";
        assert_warning(&SERVICE_RANGE, program(json!("10.9.0.0/16")), later);
    }

    #[test]
    fn every_pod_needs_an_address_unless_there_is_an_overlay() {
        let program =
            |mode, count| cluster(json!({"networkPlugin": "azure", "networkPluginMode": mode}), count, json!(null));
        let message = "the pools need 279 addresses, and the subnet `10.0.1.0/24` has 251";
        assert_rule(&SUBNET_SIZE, |count| program(json!(null), count), (json!(9), message), [json!(8)]);
        assert_rule(&SUBNET_SIZE, |mode| program(mode, json!(9)), (json!(null), message), [json!("overlay")]);
    }

    #[test]
    fn a_windows_pool_has_a_shorter_name() {
        let pool = |os, name| [resource(POOL, "p", json!({"agentPoolName": name, "osType": os}))];
        let message = "`windows` cannot name this node pool";
        assert_rule(&POOL_NAME, |os| pool(os, json!("windows")), (json!("Windows"), message), [json!("Linux")]);
        let inline = |name| [resource(CLUSTER, "c", json!({"agentPoolProfiles": [{"name": name}]}))];
        assert_rule(
            &POOL_NAME,
            inline,
            (json!("user-pool"), "`user-pool` cannot name this node pool"),
            [json!("twelvechars1")],
        );
    }

    #[test]
    fn user_defined_routing_goes_through_an_appliance() {
        let program = |hop| cluster(json!({"outboundType": "userDefinedRouting"}), json!(1), hop);
        let direct = (json!("Internet"), "the default route of `routes` leads to `Internet`");
        assert_rule(&DEFAULT_ROUTE, program, direct, [json!("VirtualAppliance")]);
    }
}

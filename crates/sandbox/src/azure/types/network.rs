//! Subnets, interfaces, addresses and security rules.

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::azure::arm::Draft;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::record::{Record, host};

const INTERFACE_TYPE: &str = "Microsoft.Network/networkInterfaces";

/// The ranges of a subnet's properties or of an address space.
fn ranges(holder: &Value) -> Outcome<Vec<IpNet>> {
    let texts = holder.items("addressPrefixes").iter().chain([&holder["addressPrefix"]]).filter_map(Value::as_str);
    let parse = |text: &str| {
        let range = text.parse::<IpNet>().ok().filter(|range| *range == range.trunc());
        range.ok_or_else(|| ArmError::bad("InvalidCIDRNotation", format!("'{text}' is not a valid address prefix.")))
    };
    texts.map(parse).collect()
}

fn siblings<'a>(cloud: &'a Cloud, record: &'a Record) -> impl Iterator<Item = &'a Record> {
    let parent = record.id.parent().unwrap_or_else(|| record.id.clone());
    cloud.of_type(&parent, record.body.text("type")).filter(|other| other.id != record.id)
}

pub(super) fn subnet(cloud: &Cloud, draft: &mut Draft) -> Outcome {
    let subnet = &draft.record;
    let own = ranges(&subnet.body["properties"])?;
    if let Some(network) = subnet.id.parent().and_then(|network| cloud.get(&network)) {
        let space = ranges(network.body.at("properties.addressSpace"))?;
        if let Some(range) = own.iter().find(|range| !space.iter().any(|outer| outer.contains(*range))) {
            let message = format!("The range {range} of subnet '{}' is outside its virtual network.", subnet.id.name());
            return Err(ArmError::bad("NetcfgSubnetRangeOutsideVnet", message));
        }
    }
    for other in siblings(cloud, subnet) {
        let theirs = ranges(&other.body["properties"])?;
        if own.iter().any(|range| theirs.iter().any(|their| their.contains(range) || range.contains(their))) {
            let message = format!("Subnet '{}' overlaps subnet '{}'.", subnet.id.name(), other.id.name());
            return Err(ArmError::bad("NetcfgSubnetRangesOverlap", message));
        }
    }
    draft.defaults(json!({
        "delegations": [],
        "privateEndpointNetworkPolicies": "Disabled",
        "privateLinkServiceNetworkPolicies": "Enabled",
    }));
    Ok(())
}

pub(super) fn security_rule(cloud: &Cloud, draft: &Draft) -> Outcome {
    let place = |rule: &Record| ["properties.priority", "properties.direction"].map(|path| rule.body.at(path).clone());
    siblings(cloud, &draft.record).find(|other| place(other) == place(&draft.record)).map_or(Ok(()), |other| {
        let message = format!(
            "Rules '{}' and '{}' have the same priority and direction.",
            draft.record.id.name(),
            other.id.name()
        );
        Err(ArmError::bad("SecurityRuleConflict", message))
    })
}

/// A dynamic address is given only once an interface uses it.
pub(super) fn public_address(draft: &mut Draft) -> Outcome {
    let is_standard = draft.record.body.text("sku.name").starts_with("Standard");
    draft.record.body.fill("sku", json!({"name": "Basic", "tier": "Regional"}));
    draft.defaults(json!({
        "publicIPAllocationMethod": if is_standard { "Static" } else { "Dynamic" },
        "publicIPAddressVersion": "IPv4",
        "idleTimeoutInMinutes": 4,
    }));
    let is_static = draft.record.body.text("properties.publicIPAllocationMethod") == "Static";
    if is_standard && !is_static {
        let message = "A public address of the Standard SKU must have Static allocation.";
        return Err(ArmError::bad("StandardSkuPublicIPAddressesMustBeStatic", message));
    }
    if is_static || draft.previous.as_ref().is_some_and(|previous| previous.at("properties.ipAddress").is_string()) {
        draft.computed(json!({"ipAddress": draft.record.public_address()}));
    }
    let body = &draft.record.body;
    if let Some(label) = body.at("properties.dnsSettings.domainNameLabel").as_str() {
        let name = host(format!("{label}.{}.cloudapp.azure.com", body.text("location")));
        draft.computed(json!({"dnsSettings": {"fqdn": name}}));
    }
    Ok(())
}

pub(super) fn interface(cloud: &mut Cloud, draft: &mut Draft) -> Outcome {
    let id = draft.record.id.clone();
    let previous = draft.previous.take().unwrap_or_default();
    let mut chosen = Vec::new();
    for (index, configuration) in draft.record.body.items_mut("properties.ipConfigurations").iter_mut().enumerate() {
        let defaults =
            json!({"privateIPAllocationMethod": "Dynamic", "privateIPAddressVersion": "IPv4", "primary": index == 0});
        configuration.fill("properties", defaults);
        let before =
            previous.items("properties.ipConfigurations").iter().find(|old| old["name"] == configuration["name"]);
        let address = private_address(cloud, &id, &configuration["properties"], before, &chosen)?;
        configuration.set("properties.privateIPAddress", address.as_str());
        chosen.push(address);
        cloud.edit(&Id::new(configuration.text("properties.publicIPAddress.id")), |public| {
            public.body.set("properties.ipAddress", public.public_address());
        });
    }
    draft.defaults(json!({"enableIPForwarding": false, "enableAcceleratedNetworking": false}));
    draft.computed(json!({"virtualMachine": previous.at("properties.virtualMachine")}));
    Ok(())
}

/// The address that a configuration asks for, or else the one it had, or else the first free one.
fn private_address(
    cloud: &Cloud,
    interface: &Id,
    wanted: &Value,
    before: Option<&Value>,
    chosen: &[String],
) -> Outcome<String> {
    let Some(subnet) = cloud.get(&Id::new(wanted.text("subnet.id"))) else {
        return Err(ArmError::bad(
            "SubnetIsRequired",
            format!("Each IP configuration of '{interface}' needs a subnet."),
        ));
    };
    let is_here = |properties: &&Value| {
        properties["subnet"]["id"].as_str().is_some_and(|id| id.eq_ignore_ascii_case(subnet.id.as_str()))
    };
    let is_static = wanted.text("privateIPAllocationMethod") == "Static";
    if let Some(before) = before.map(|before| &before["properties"]).filter(is_here).filter(|_| !is_static) {
        return Ok(before.text("privateIPAddress").to_owned());
    }
    let others = cloud.of_type(&interface.subscription(), INTERFACE_TYPE).filter(|other| other.id != *interface);
    let configurations =
        others.flat_map(|other| other.body.items("properties.ipConfigurations")).map(|it| &it["properties"]);
    let taken: HashSet<_> = configurations
        .filter(is_here)
        .map(|it| it.text("privateIPAddress"))
        .chain(chosen.iter().map(String::as_str))
        .collect();
    let ranges = ranges(&subnet.body["properties"])?;
    if is_static {
        return check_static(wanted.text("privateIPAddress"), &ranges, &taken);
    }
    // Azure keeps the first three hosts of each subnet.
    let wants_v6 = wanted.text("privateIPAddressVersion") == "IPv6";
    let hosts =
        ranges.iter().filter(|range| range.addr().is_ipv6() == wants_v6).flat_map(|range| range.hosts().skip(3));
    hosts.map(|address| address.to_string()).find(|address| !taken.contains(address.as_str())).ok_or_else(|| {
        ArmError::bad(
            "SubnetIsFull",
            format!("Subnet '{}' does not have enough capacity for 1 IP address.", subnet.id.name()),
        )
    })
}

fn check_static(address: &str, ranges: &[IpNet], taken: &HashSet<&str>) -> Outcome<String> {
    if !address.parse::<IpAddr>().is_ok_and(|address| ranges.iter().any(|range| range.contains(&address))) {
        return Err(ArmError::bad(
            "PrivateIPAddressNotInSubnet",
            format!("The address '{address}' is not in the subnet."),
        ));
    }
    if taken.contains(address) {
        return Err(ArmError::bad("PrivateIPAddressInUse", format!("The address '{address}' is already in use.")));
    }
    Ok(address.to_owned())
}

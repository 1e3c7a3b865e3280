//! Resources that name one another.

use purlin_azure_catalogue::arm::RouteKind;
use serde_json::Value;

use super::lookup;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::record::Record;

/// The services whose references must lead somewhere.
const STRICT: [&str; 4] =
    ["microsoft.network/", "microsoft.compute/", "microsoft.containerinstance/", "microsoft.containerservice/"];

/// The types that cannot be deleted while something refers to them, and the error for each.
const HELD: [(&str, &str); 6] = [
    ("Microsoft.Network/virtualNetworks/subnets", "InUseSubnetCannotBeDeleted"),
    ("Microsoft.Network/networkSecurityGroups", "InUseNetworkSecurityGroupCannotBeDeleted"),
    ("Microsoft.Network/routeTables", "InUseRouteTableCannotBeDeleted"),
    ("Microsoft.Network/publicIPAddresses", "PublicIPAddressCannotBeDeleted"),
    ("Microsoft.Network/natGateways", "CannotDeleteNatGatewayAssociatedToSubnet"),
    ("Microsoft.Network/networkInterfaces", "NicInUse"),
];

/// Records what a resource refers to, and refuses a new reference to something that is not there.
pub(super) fn link(cloud: &Cloud, record: &mut Record) -> Outcome {
    if !is_strict(&record.id) {
        return Ok(());
    }
    let is_embedded = |key: &str| record.embeds.iter().any(|embed| embed.list() == key);
    let mut found = Vec::new();
    let properties = record.body["properties"].as_object().into_iter().flatten();
    properties.filter(|(key, _)| !is_embedded(key)).for_each(|(key, value)| collect(key, value, &mut found));
    found.retain(|target| is_strict(target) && !target.is_within(&record.id));

    if let Some(target) = found.iter().find(|target| !record.references.contains(target) && !exists(cloud, target)) {
        let message = format!("Resource {target} referenced by resource {} was not found.", record.id);
        return Err(ArmError::bad("InvalidResourceReference", message));
    }
    record.references = found;
    Ok(())
}

fn is_strict(id: &Id) -> bool {
    let kind = id.kind();
    id.group().is_some() && STRICT.iter().any(|namespace| kind.starts_with(namespace))
}

fn collect(key: &str, value: &Value, found: &mut Vec<Id>) {
    match value {
        Value::String(text) if key == "id" || key.ends_with("SubnetID") => found.push(Id::new(text)),
        Value::Array(items) => items.iter().for_each(|item| collect(key, item, found)),
        Value::Object(object) => object.iter().for_each(|(key, value)| collect(key, value, found)),
        _ => {}
    }
}

/// An inline item with no record of its own, and an image's `latest` version, exist if their parent does.
fn exists(cloud: &Cloud, id: &Id) -> bool {
    let has_no_record =
        || id.name() == "latest" || !lookup::route(id).is_ok_and(|route| route.kind == RouteKind::Resource);
    let has_parent =
        || id.parent().is_some_and(|parent| id.group().as_ref() != Some(&parent) && cloud.get(&parent).is_some());
    cloud.get(id).is_some() || (has_parent() && has_no_record())
}

/// Refuses to delete `id` while something outside it depends on something inside it.
pub(super) fn check_unused(cloud: &Cloud, id: &Id) -> Outcome {
    for user in cloud.beneath(&id.subscription()).filter(|user| !user.references.is_empty()) {
        for target in user.references.iter().filter(|target| target.is_within(id) && !user.id.is_within(id)) {
            if let Some((_, code)) = HELD.iter().find(|(resource_type, _)| target.is(resource_type)) {
                return Err(ArmError::bad(code, format!("{target} is in use by {} and cannot be deleted.", user.id)));
            }
        }
    }
    Ok(())
}

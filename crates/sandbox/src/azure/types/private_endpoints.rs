//! Private endpoints: each makes an interface for itself, and its zone groups get records for that address.

use serde_json::{Value, json};

use crate::azure::arm::{self, Draft};
use crate::azure::cloud::Cloud;
use crate::azure::error::Outcome;
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::record::{Record, host};

const CONNECTIONS: &str = "properties.privateLinkServiceConnections";

fn interface_id(endpoint: &Record) -> Id {
    let name = format!("{}.nic.{}", endpoint.id.name(), endpoint.guid("interface"));
    endpoint.id.first(4).join("providers/Microsoft.Network/networkInterfaces").join(&name)
}

/// The name of the resource that an endpoint leads to.
fn target(endpoint: &Record) -> String {
    let connections =
        [CONNECTIONS, "properties.manualPrivateLinkServiceConnections"].map(|path| endpoint.body.items(path));
    let first = connections.into_iter().flatten().next().unwrap_or(&Value::Null);
    Id::new(first.text("properties.privateLinkServiceId")).name().to_ascii_lowercase()
}

pub(super) fn endpoint(cloud: &mut Cloud, draft: &mut Draft) -> Outcome {
    for connection in draft.record.body.items_mut(CONNECTIONS) {
        connection.fill(
            "properties.privateLinkServiceConnectionState",
            json!({"status": "Approved", "actionsRequired": "None"}),
        );
    }
    let Record { id, body, .. } = &draft.record;
    let configuration =
        json!({"name": "privateEndpointIpConfig", "properties": {"subnet": {"id": body.at("properties.subnet.id")}}});
    let properties = json!({"ipConfigurations": [configuration]});
    let interface = json!({"location": body["location"], "properties": properties});
    let interface = arm::provide(cloud, &interface_id(&draft.record), interface)?;
    cloud.edit(&interface.id, |record| record.body.set("properties.privateEndpoint.id", id.as_str()));
    let address = &interface.body["properties"]["ipConfigurations"][0]["properties"]["privateIPAddress"];
    draft.computed(json!({
        "networkInterfaces": [{"id": interface.id.as_str()}],
        "customDnsConfigs": [{"fqdn": host(format!("{}.privatelink", target(&draft.record))), "ipAddresses": [address]}],
    }));
    Ok(())
}

pub(super) fn zone_group(cloud: &Cloud, draft: &mut Draft) {
    let Some(endpoint) = draft.record.id.parent().and_then(|endpoint| cloud.get(&endpoint)) else { return };
    let name = target(endpoint);
    for config in draft.record.body.items_mut("properties.privateDnsZoneConfigs") {
        let zone = Id::new(config.text("properties.privateDnsZoneId"));
        let record = json!({
            "recordType": "A",
            "recordSetName": name,
            "fqdn": host(format!("{name}.{}", zone.name())),
            "ttl": 10,
            "ipAddresses": endpoint.body["properties"]["customDnsConfigs"][0]["ipAddresses"],
            "provisioningState": "Succeeded",
        });
        config.set("properties.recordSets", json!([record]));
    }
}

pub(super) fn removed(cloud: &mut Cloud, endpoint: &Record) {
    arm::remove(cloud, &interface_id(endpoint));
}

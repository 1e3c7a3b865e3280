//! The calls that ARM answers itself: the subscription, its providers, and lists across types.

use serde_json::{Value, json};

use super::{list, lookup};
use crate::azure::cloud::Cloud;
use crate::azure::error::Outcome;
use crate::azure::id::Id;
use crate::azure::message::{Reply, Request};
use crate::azure::record::Record;
use crate::azure::{SUBSCRIPTION_ID, TENANT_ID};

/// Answers the request, if it is one of those.
pub(super) fn answer(cloud: &Cloud, request: &Request, path: &Id) -> Option<Outcome<Reply>> {
    let key = Id::new(&path.key());
    let body = match (request.method.as_str(), &key.segments()[..]) {
        ("GET", ["subscriptions"]) => json!({"value": [subscription(SUBSCRIPTION_ID)]}),
        ("GET", ["subscriptions", id]) => subscription(id),
        ("GET", ["subscriptions", _, "providers", _]) | ("POST", ["subscriptions", _, "providers", _, "register"]) => {
            let provider = path.first(4);
            json!({"id": provider.as_str(), "namespace": provider.name(), "registrationState": "Registered"})
        }
        ("GET", ["subscriptions", _, "resources"] | ["subscriptions", _, "resourcegroups", _, "resources"]) => {
            return Some(resources(cloud, request, path));
        }
        _ => return None,
    };
    Some(Ok(Reply::json(200, &body)))
}

fn subscription(id: &str) -> Value {
    json!({
        "id": format!("/subscriptions/{id}"),
        "subscriptionId": id,
        "tenantId": TENANT_ID,
        "displayName": "purlin sandbox",
        "state": "Enabled",
    })
}

/// Every resource that has a location, without its properties.
fn resources(cloud: &Cloud, request: &Request, path: &Id) -> Outcome<Reply> {
    lookup::place(cloud, path)?;
    let scope = path.parent().unwrap_or_else(|| path.subscription());
    let is_tracked = |record: &&Record| record.body["location"].is_string() && record.id.segments().len() > 4;
    list::page(cloud, request, &scope, cloud.beneath(&scope).filter(is_tracked).collect(), |record| {
        let keys = ["id", "name", "type", "location", "tags", "kind", "sku", "identity", "managedBy"];
        keys.into_iter().filter_map(|key| Some((key, record.body.get(key)?.clone()))).collect()
    })
}

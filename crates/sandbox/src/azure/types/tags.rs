//! `Microsoft.Resources/tags/default`, which stands for the tags of whatever is above it.

use purlin_azure_catalogue::Method;
use serde_json::{Value, json};

use super::Action;
use crate::azure::cloud::Cloud;
use crate::azure::json::Json;

pub(super) const TYPE: &str = "Microsoft.Resources/tags";
pub(super) const PATH: &str = "providers/microsoft.resources/tags/default";

pub(super) fn act(cloud: &mut Cloud, action: &Action) -> Value {
    let mut tags = action.owner.body["tags"].as_object().cloned().unwrap_or_default();
    let given = action.body.at("properties.tags").as_object().cloned().unwrap_or_default();
    match (action.method, action.body.text("operation")) {
        (Method::Get, _) => {}
        (Method::Patch, "Merge") => tags.extend(given),
        (Method::Patch, "Delete") => tags.retain(|name, _| !given.contains_key(name)),
        _ => tags = given,
    }
    if action.method != Method::Get {
        let mut owner = action.owner.clone();
        owner.body.set("tags", tags.clone());
        cloud.put(owner);
    }
    let id = action.owner.id.join("providers").join(TYPE).join("default");
    json!({"id": id.as_str(), "name": "default", "type": TYPE, "properties": {"tags": tags}})
}

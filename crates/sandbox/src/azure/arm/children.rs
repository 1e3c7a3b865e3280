//! Children that can be written both inside their parent's body and at their own ids, such as subnets.

use purlin_azure_catalogue::Method;
use purlin_azure_catalogue::arm::{self, Field, Route, Shape};
use serde_json::{Value, json};

use super::{delete, provide, shape};
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::record::{Embed, Record};

const NETWORK: &str = "Microsoft.Network";

/// Notes which of a resource's lists hold children, and gives an id to the items of its other lists.
pub(super) fn find_embeds(record: &mut Record, route: &Route, shape: Option<&Shape>) {
    if record.id.is("Microsoft.ContainerService/managedClusters") {
        record.embeds = vec![Embed::AgentPools];
    }
    let Some(properties) = shape.and_then(shape::properties).filter(|_| route.resource_type.starts_with(NETWORK))
    else {
        return;
    };
    record.embeds.clear();
    for field in properties.fields.iter().filter(|field| holds_sub_resources(field)) {
        if can_be_put(&format!("{}/{}", route.resource_type, field.name)) {
            record.embeds.push(Embed::Whole(field.name.clone()));
            continue;
        }
        for item in record.body.items_mut(&format!("properties.{}", field.name)) {
            if let (Some(name), true) = (item["name"].as_str(), item["properties"].is_object()) {
                item.fill("id", format!("{}/{}/{name}", record.id, field.name));
                item.set("properties.provisioningState", "Succeeded");
            }
        }
    }
}

fn holds_sub_resources(field: &Field) -> bool {
    let Shape::List(item) = &field.shape else { return false };
    !field.read_only
        && item.model().is_some_and(|item| item.field("name").is_some() && item.field("properties").is_some())
}

fn can_be_put(resource_type: &str) -> bool {
    let mut routes = arm::provider(NETWORK).into_iter().flat_map(|provider| &provider.routes);
    routes.any(|route| route.resource_type.eq_ignore_ascii_case(resource_type) && route.endpoint(Method::Put).is_some())
}

/// Takes the inline children out of a parent's body.
pub(super) fn take(record: &mut Record) -> Vec<(Embed, Value)> {
    record
        .embeds
        .iter()
        .map(|embed| (embed.clone(), record.body.cut(&format!("properties.{}", embed.list()))))
        .collect()
}

/// Makes a parent's children match its inline lists. A network resource loses the children that are left out,
/// even if the whole list is; a cluster keeps its other pools.
pub(super) fn write(cloud: &mut Cloud, parent: &Id, lists: Vec<(Embed, Value)>) -> Outcome {
    for (embed, list) in lists {
        let items = list.as_array().map_or(&[][..], Vec::as_slice);
        match embed {
            Embed::Whole(key) => replace_all(cloud, &parent.join(&key), items)?,
            Embed::AgentPools => {
                for (position, profile) in items.iter().enumerate() {
                    let id = child_id(&parent.join("agentPools"), profile)?;
                    write_one(cloud, &id, json!({"properties": profile}), position)?;
                }
            }
        }
    }
    Ok(())
}

fn replace_all(cloud: &mut Cloud, list: &Id, items: &[Value]) -> Outcome {
    let ids = items.iter().map(|item| child_id(list, item)).collect::<Outcome<Vec<_>>>()?;
    let dropped: Vec<_> = cloud
        .beneath(list)
        .map(|child| child.id.clone())
        .filter(|child| child.parent() == list.parent() && !ids.contains(child))
        .collect();
    for child in dropped {
        delete::check(cloud, &child)?;
        delete::remove(cloud, &child);
    }
    // Siblings are checked against each other, so none may be judged by what it was before this request.
    for (id, item) in ids.iter().zip(items) {
        cloud.edit(id, |child| child.body.set("properties", item["properties"].clone()));
    }
    ids.iter()
        .zip(items)
        .enumerate()
        .try_for_each(|(position, (id, item))| write_one(cloud, id, item.clone(), position))
}

fn write_one(cloud: &mut Cloud, id: &Id, body: Value, position: usize) -> Outcome {
    let is_new = cloud.get(id).is_none();
    provide(cloud, id, body)?;
    if is_new {
        cloud.edit(id, |child| child.private.set("position", position));
    }
    Ok(())
}

fn child_id(list: &Id, item: &Value) -> Outcome<Id> {
    match item["name"].as_str().or_else(|| item.text("id").rsplit('/').next()) {
        Some(name) if !name.is_empty() && !name.contains('/') => Ok(list.join(name)),
        _ => Err(ArmError::bad("InvalidResourceName", format!("Each item of '{}' needs a name.", list.name()))),
    }
}

//! Finding a path's route, and the resource that it names.

use purlin_azure_catalogue::arm::{self, Route, RouteKind};
use serde_json::json;

use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::{GROUP_TYPE, Id};
use crate::azure::json::Json;
use crate::azure::record::Record;
use crate::azure::types;

pub(super) fn route(id: &Id) -> Outcome<&'static Route> {
    arm::route(id.as_str()).map(|found| found.route).ok_or_else(|| {
        let resource_type = id.resource_type();
        let namespace = resource_type.split('/').next().unwrap_or_default();
        if arm::provider(namespace).is_some() {
            ArmError::bad("InvalidResourceType", format!("The sandbox has no resource type '{resource_type}'."))
        } else {
            ArmError::bad("InvalidResourceNamespace", format!("The sandbox has no resource namespace '{namespace}'."))
        }
    })
}

/// The resource at `id`, or the error for the outermost thing that is missing.
pub(super) fn find(cloud: &Cloud, id: &Id) -> Outcome<Record> {
    if let Some(record) = cloud.get(id) {
        return Ok(record.clone());
    }
    let id = place(cloud, id)?;
    types::built_in(cloud, &id).or_else(|| implied(cloud, &id)).ok_or_else(|| not_found(&id))
}

/// Settings such as `blobServices/default` exist as soon as their parent does.
fn implied(cloud: &Cloud, id: &Id) -> Option<Record> {
    let route = route(id).ok().filter(|route| route.kind == RouteKind::Singleton)?;
    let is_fixed =
        !route.path.ends_with('}') || matches!(id.name().to_ascii_lowercase().as_str(), "default" | "current");
    is_fixed.then(|| {
        let mut record = Record::new(id.clone(), cloud.now);
        record.body.set("properties", json!({}));
        record
    })
}

/// Checks that everything above `id` exists, and spells that part of it as it was created.
pub(super) fn place(cloud: &Cloud, id: &Id) -> Outcome<Id> {
    let mut missing = None;
    for ancestor in id.ancestors() {
        if let Some(record) = cloud.get(&ancestor) {
            return missing.map_or_else(|| Ok(respell(id, &record.id)), Err);
        }
        if ancestor.is(GROUP_TYPE) {
            return Err(not_found(&ancestor));
        }
        if must_be_created(&ancestor) {
            let message = format!("The parent resource '{ancestor}' could not be found.");
            missing = Some(ArmError::missing("ParentResourceNotFound", message));
        }
    }
    let spelled = if id.is(GROUP_TYPE) { id.subscription().join("resourceGroups").join(id.name()) } else { id.clone() };
    missing.map_or(Ok(spelled), Err)
}

fn must_be_created(id: &Id) -> bool {
    id.group().is_some() && route(id).is_ok_and(|route| route.kind == RouteKind::Resource)
}

fn respell(id: &Id, ancestor: &Id) -> Id {
    ancestor.join(id.as_str().get(ancestor.as_str().len()..).unwrap_or_default())
}

pub(super) fn not_found(id: &Id) -> ArmError {
    let (name, resource_type) = (id.name(), id.resource_type());
    match id.group() {
        Some(_) if id.is(GROUP_TYPE) => {
            ArmError::missing("ResourceGroupNotFound", format!("Resource group '{name}' could not be found."))
        }
        Some(group) => ArmError::missing(
            "ResourceNotFound",
            format!("The resource '{resource_type}/{name}' under resource group '{}' was not found.", group.name()),
        ),
        None => ArmError::missing("ResourceNotFound", format!("The resource '{resource_type}/{name}' was not found.")),
    }
}

//! PUT and PATCH.

use purlin_azure_catalogue::Method;
use purlin_azure_catalogue::arm::{Route, Shape};
use serde_json::{Value, json};

use super::operation::{self, Goal};
use super::shape::{self, Extent};
use super::{Call, children, lookup, references};
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::{GROUP_TYPE, Id};
use crate::azure::json::Json;
use crate::azure::message::Reply;
use crate::azure::record::Record;
use crate::azure::types;

/// A resource on its way into the store.
pub(in crate::azure) struct Draft {
    pub record: Record,
    /// What a GET returned before, unless the resource is new.
    pub previous: Option<Value>,
    /// Set when Azure would accept the request and then fail the operation.
    pub failure: Option<ArmError>,
}

impl Draft {
    /// Adds the server's defaults for the properties that the request left out.
    pub(in crate::azure) fn defaults(&mut self, properties: Value) {
        self.record.body.fill("properties", properties);
    }

    /// Sets properties that are the server's alone.
    pub(in crate::azure) fn computed(&mut self, properties: Value) {
        self.record.body.merge(json!({"properties": properties}));
    }
}

pub(super) fn answer(cloud: &mut Cloud, call: &Call) -> Outcome<Reply> {
    let id = lookup::place(cloud, &call.id)?;
    operation::check_idle(cloud, &id)?;
    types::check_unlocked(cloud, &id, Method::Put)?;
    check_preconditions(cloud, call, &id)?;
    let is_new = lookup::find(cloud, &id).is_err();
    let body = requested_body(cloud, call, &id)?;
    let failure = write(cloud, &id, call.route, body, call.injected_failure())?;

    if !call.endpoint.operation.long_running {
        let status = call.status(if is_new { &[201, 200] } else { &[200, 201] });
        return failure.map_or_else(|| Ok(Reply::json(status, &cloud.view(&lookup::find(cloud, &id)?))), Err);
    }
    let status = call.status(if is_new { &[201, 202, 200] } else { &[200, 201, 202] });
    operation::set_state(cloud, &id, if is_new { "Creating" } else { "Updating" });
    let reply =
        if status == 202 { Reply::empty(202) } else { Reply::json(status, &cloud.view(&lookup::find(cloud, &id)?)) };
    Ok(operation::begin(cloud, call, Goal::Provision, failure, reply))
}

fn check_preconditions(cloud: &Cloud, call: &Call, id: &Id) -> Outcome {
    let etag = cloud.get(id).map(|record| record.body.text("etag"));
    let matches = |wanted: &str| etag.is_some_and(|etag| wanted == "*" || wanted == etag);
    let header = |name| call.request.header(name).filter(|value| !value.is_empty());
    if header("if-match").is_none_or(matches) && !header("if-none-match").is_some_and(matches) {
        return Ok(());
    }
    Err(ArmError::new(412, "PreconditionFailed", format!("A condition on the entity tag of '{id}' does not hold.")))
}

fn requested_body(cloud: &Cloud, call: &Call, id: &Id) -> Outcome<Value> {
    let extent = if call.endpoint.operation.method == Method::Put { Extent::Whole } else { Extent::Changes };
    let mut sent = match call.request.json()? {
        Value::Null => json!({}),
        sent @ Value::Object(_) => sent,
        _ => return Err(ArmError::content("the body must be an object")),
    };
    if let Some(shape) = &call.endpoint.request {
        sent = shape::accept(sent, shape, extent, "")?;
    }
    if extent == Extent::Whole {
        return Ok(sent);
    }
    let mut body = cloud.view(&lookup::find(cloud, id)?);
    if !sent["tags"].is_null() {
        body.cut("tags");
    }
    body.merge(sent);
    Ok(body)
}

/// Writes a resource that another one implies, such as an inline subnet or a machine's disk.
pub(in crate::azure) fn provide(cloud: &mut Cloud, id: &Id, body: Value) -> Outcome<Record> {
    let id = lookup::place(cloud, id)?;
    match write(cloud, &id, lookup::route(&id)?, body, None)? {
        Some(failure) => Err(failure),
        None => lookup::find(cloud, &id),
    }
}

/// Stores a resource and its inline children. Returns the error that its operation is to end in, if any.
fn write(
    cloud: &mut Cloud,
    id: &Id,
    route: &Route,
    body: Value,
    failure: Option<ArmError>,
) -> Outcome<Option<ArmError>> {
    let shape = [Method::Get, Method::Put].into_iter().find_map(|method| route.endpoint(method)?.response.as_ref());
    let previous = cloud.get(id).map(|record| cloud.view(record));
    let mut record = cloud.get(id).cloned().unwrap_or_else(|| Record::new(id.clone(), cloud.now));
    let resource_type = if id.is(&route.resource_type) { route.resource_type.clone() } else { id.resource_type() };
    let envelope = json!({"id": record.id.as_str(), "name": record.id.name(), "type": resource_type});
    record.body = envelope.clone();
    record.body.merge(body);
    record.body.merge(envelope.clone());

    let mut draft = Draft { record, previous, failure };
    locate(&mut draft, route)?;
    children::find_embeds(&mut draft.record, route, shape);
    references::link(cloud, &mut draft.record)?;
    fill_common(&mut draft.record, shape);
    types::admit(cloud, &mut draft)?;

    let Draft { mut record, failure, .. } = draft;
    let inline = children::take(&mut record);
    if let Some(shape) = shape {
        shape::prune(&mut record.body, shape);
    }
    record.body.merge(envelope);
    cloud.put(record);
    children::write(cloud, id, inline)?;
    Ok(failure)
}

/// A location is required of whatever lies directly in a group, is stored in its short form, and never changes.
fn locate(draft: &mut Draft, route: &Route) -> Outcome {
    let Record { id, body, .. } = &mut draft.record;
    let location = body.text("location").replace(' ', "").to_ascii_lowercase();
    let before = draft.previous.as_ref().map_or("", |previous| previous.text("location"));
    if location.is_empty() {
        let model = route.endpoint(Method::Put).and_then(|put| put.request.as_ref()?.model());
        let is_tracked = model.is_some_and(|model| {
            ["location", "tags"].iter().all(|name| model.field(name).is_some_and(|field| !field.read_only))
        }) && id.parent() == id.group()
            && !id.kind().starts_with("microsoft.resources/");
        return if is_tracked { Err(shape::location_required()) } else { Ok(()) };
    }
    if !before.is_empty() && before != location {
        let code = if id.is(GROUP_TYPE) { "InvalidResourceGroupLocation" } else { "InvalidResourceLocation" };
        return Err(ArmError::conflict(code, format!("'{}' already exists in location '{before}'.", id.name())));
    }
    body.set("location", location);
    Ok(())
}

/// Fills the fields that many types share. Those that this type lacks are pruned afterwards.
fn fill_common(record: &mut Record, shape: Option<&Shape>) {
    record.body.set("etag", format!("W/\"{}\"", uuid::Uuid::new_v4()));
    let Some(properties) = shape.and_then(shape::properties) else { return };
    for field in &properties.fields {
        let value = match (field.name.as_str(), &field.shape) {
            ("provisioningState", _) => "Succeeded".to_owned(),
            ("resourceGuid" | "uniqueId", Shape::String) if field.read_only => record.guid(&field.name),
            (name, Shape::DateTime) if field.read_only && name.to_ascii_lowercase().contains("creat") => {
                record.created.to_string()
            }
            _ => continue,
        };
        record.body.set(&format!("properties.{}", field.name), value);
    }
}

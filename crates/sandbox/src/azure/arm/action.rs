//! Calls on a resource that neither write nor delete it, such as `listKeys`.

use purlin_azure_catalogue::Method;
use serde_json::Value;

use super::operation::{self, Goal};
use super::shape::{self, Extent};
use super::{Call, lookup};
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::message::Reply;
use crate::azure::record::Record;
use crate::azure::types::{self, Action};

pub(super) fn answer(cloud: &mut Cloud, call: &Call) -> Outcome<Reply> {
    let owner = owner(cloud, call)?;
    let name = call.id.key().get(owner.id.as_str().len() + 1..).unwrap_or_default().to_owned();
    let mut body = call.request.json()?;
    if let Some(shape) = &call.endpoint.request {
        body = shape::accept(body, shape, Extent::Whole, "")?;
    }
    let is_async = call.endpoint.operation.long_running && call.status(&[202]) == 202;
    if let Some(failure) = call.injected_failure() {
        return if is_async { Ok(begin(cloud, call, Value::Null, Some(failure))) } else { Err(failure) };
    }
    let result = match types::act(
        cloud,
        &Action { method: call.endpoint.operation.method, owner: &owner, name: &name, body: &body },
    ) {
        Some(result) => result?,
        None => unscripted(cloud, call, &owner)?,
    };
    Ok(match result {
        result if is_async => begin(cloud, call, result, None),
        Value::Null => Reply::empty(call.status(&[204, 200])),
        result => Reply::json(call.status(&[200]), &result),
    })
}

fn begin(cloud: &mut Cloud, call: &Call, result: Value, failure: Option<ArmError>) -> Reply {
    operation::begin(cloud, call, Goal::Act(result), failure, Reply::empty(202))
}

/// The nearest resource above the action, or else its subscription.
fn owner(cloud: &Cloud, call: &Call) -> Outcome<Record> {
    if let Err(error) = lookup::place(cloud, &call.id) {
        let parent = call.id.parent().map(|parent| lookup::find(cloud, &parent));
        return Err(parent.and_then(Result::err).unwrap_or(error));
    }
    let stored = call.id.ancestors().find_map(|ancestor| lookup::find(cloud, &ancestor).ok());
    Ok(stored.unwrap_or_else(|| Record { seed: String::new(), ..Record::new(call.id.subscription(), cloud.now) }))
}

/// An action with no behaviour of its own gets a made-up answer if it only reads, and is refused if not.
fn unscripted(cloud: &Cloud, call: &Call, owner: &Record) -> Outcome<Value> {
    let name = call.id.name().to_ascii_lowercase();
    let method = call.endpoint.operation.method;
    if method == Method::Get && call.route.path.ends_with('}') {
        return Ok(cloud.view(&lookup::find(cloud, &call.id)?));
    }
    if name == "list" && call.id.parent().as_ref() == Some(&owner.id) {
        return Ok(cloud.view(owner));
    }
    let only_reads =
        method == Method::Get || name.starts_with("list") || name.starts_with("get") || name.ends_with("keys");
    match &call.endpoint.response {
        Some(shape) if only_reads && !name.starts_with("regenerate") => Ok(shape::invent(shape, owner, "")),
        _ => Err(ArmError::not_simulated(format!("the action '{}' of {}", call.id.name(), owner.id.resource_type()))),
    }
}

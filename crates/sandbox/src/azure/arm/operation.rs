//! Long-running operations. Nothing runs in the background: each request first ends those that are due.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Call, delete, lookup};
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::faults::Effect;
use crate::azure::id::{GROUP_TYPE, Id};
use crate::azure::json::Json;
use crate::azure::message::Reply;
use crate::azure::types;

const STATUS: &str = "operationStatuses";
const RESULT: &str = "operationResults";
/// How long an operation can be polled after it has ended.
const KEPT: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(in crate::azure) struct Operation {
    resource: Id,
    goal: Goal,
    started: Timestamp,
    due: Timestamp,
    status: Status,
    failure: Option<ArmError>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Goal {
    Provision,
    Delete,
    /// An action, with its result.
    Act(Value),
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
enum Status {
    InProgress,
    Succeeded,
    Failed,
    Canceled,
}

/// Starts an operation, and adds to `reply` the headers that say where to poll.
pub(super) fn begin(cloud: &mut Cloud, call: &Call, goal: Goal, failure: Option<ArmError>, mut reply: Reply) -> Reply {
    let millis = match call.effect {
        Some(Effect::SlowOperation { millis }) => *millis,
        _ => cloud.settings.operation_millis,
    };
    if goal == Goal::Delete {
        cancel_provisioning(cloud, &call.id);
    }
    // Keys sort by starting time, so the oldest operations are found first.
    let key = format!("{:016x}{:08x}", cloud.now.as_nanosecond(), fastrand::u32(..));
    let (resource, started, due) = (call.id.clone(), cloud.now, cloud.after(millis));
    let operation = Operation { resource, goal, started, due, status: Status::InProgress, failure };
    let version = call.request.parameter("api-version").unwrap_or_default();
    let query = url::form_urlencoded::Serializer::new(String::new()).append_pair("api-version", &version).finish();
    let url = |kind| format!("{}/providers/Microsoft.Resources/{kind}/{key}?{query}", cloud.endpoint);

    let gives_location_only = call.id.is(GROUP_TYPE) || call.id.kind().starts_with("microsoft.storage/");
    if reply.status == 202 {
        reply = reply.header("location", url(RESULT));
    }
    if reply.status != 202 || !gives_location_only {
        reply = reply.header("azure-asyncoperation", url(STATUS));
    }
    reply = reply.header("retry-after", operation.retry_after(cloud.now));
    cloud.store.operations.put(key.clone(), operation);
    cloud.running.insert(key);
    reply
}

impl Operation {
    fn retry_after(&self, now: Timestamp) -> i64 {
        self.due.duration_since(now).as_secs().clamp(0, 1)
    }
}

fn running(cloud: &Cloud) -> impl Iterator<Item = (&String, &Operation)> {
    cloud.running.iter().filter_map(|key| Some((key, cloud.store.operations.get(key)?)))
}

fn end(cloud: &mut Cloud, key: String, operation: Operation, status: Status) {
    cloud.running.remove(&key);
    cloud.store.operations.put(key, Operation { status, ..operation });
}

fn cancel_provisioning(cloud: &mut Cloud, id: &Id) {
    let overtaken = running(cloud).filter(|(_, other)| other.goal == Goal::Provision && other.resource.is_within(id));
    for (key, operation) in overtaken.map(|(key, other)| (key.clone(), other.clone())).collect::<Vec<_>>() {
        let failure = ArmError::conflict("OperationPreempted", "A delete has taken the place of this operation.");
        end(cloud, key, Operation { failure: Some(failure), ..operation }, Status::Canceled);
    }
}

/// Refuses a write to a resource that is busy, or whose group is being deleted.
pub(super) fn check_idle(cloud: &Cloud, id: &Id) -> Outcome {
    for (_, Operation { resource, goal, .. }) in running(cloud) {
        if *goal == Goal::Delete && id.is_within(resource) && resource.is(GROUP_TYPE) {
            let message = format!("The resource group '{}' is being deleted.", resource.name());
            return Err(ArmError::conflict("ResourceGroupBeingDeleted", message));
        }
        if resource == id || (*goal == Goal::Delete && id.is_within(resource)) {
            let message = format!("Another operation on '{resource}' is in progress.");
            return Err(ArmError::conflict("AnotherOperationInProgress", message));
        }
    }
    Ok(())
}

pub(super) fn set_state(cloud: &mut Cloud, id: &Id, state: &str) {
    const PATH: &str = "properties.provisioningState";
    if cloud.get(id).is_some_and(|record| !record.body.at(PATH).is_null()) {
        cloud.edit(id, |record| record.body.set(PATH, state));
    }
}

/// Finds the operations that the store says are running.
pub(in crate::azure) fn resume(cloud: &mut Cloud) {
    let operations = cloud.store.operations.under("");
    cloud.running = operations.filter(|(_, it)| it.status == Status::InProgress).map(|(key, _)| key.clone()).collect();
}

/// Ends the operations that are due, and forgets old ones.
pub(in crate::azure) fn settle(cloud: &mut Cloud) {
    let due = running(cloud).filter(|(_, operation)| operation.due <= cloud.now);
    for (key, operation) in due.map(|(key, operation)| (key.clone(), operation.clone())).collect::<Vec<_>>() {
        let id = &operation.resource;
        match (&operation.goal, &operation.failure) {
            (Goal::Act(_), _) => {}
            (Goal::Provision, None) => set_state(cloud, id, "Succeeded"),
            (Goal::Delete, None) => remove_if_older(cloud, id, operation.started),
            (Goal::Provision | Goal::Delete, Some(_)) => {
                set_state(cloud, id, "Failed");
                types::failed(cloud, id);
            }
        }
        let status = if operation.failure.is_some() { Status::Failed } else { Status::Succeeded };
        end(cloud, key, operation, status);
    }
    let old = cloud.store.operations.under("").take_while(|(_, it)| cloud.now.duration_since(it.due) > KEPT);
    for key in old.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
        cloud.store.operations.remove(&key);
    }
}

/// A second delete of one resource must not take its successor.
fn remove_if_older(cloud: &mut Cloud, id: &Id, started: Timestamp) {
    if cloud.get(id).is_some_and(|record| record.created <= started) {
        delete::remove(cloud, id);
    }
}

/// Answers a poll, if `path` is one.
pub(super) fn poll(cloud: &Cloud, path: &Id) -> Option<Outcome<Reply>> {
    let ["providers", "Microsoft.Resources", kind @ (STATUS | RESULT), key] = path.segments()[..] else { return None };
    let Some(operation) = cloud.store.operations.get(key) else {
        return Some(Err(ArmError::missing("OperationNotFound", format!("There is no operation '{key}'."))));
    };
    let reply = if kind == STATUS { Ok(status_reply(key, operation)) } else { result_reply(cloud, operation) };
    Some(reply.map(|reply| match operation.status {
        Status::InProgress => reply.header("retry-after", operation.retry_after(cloud.now)),
        _ => reply,
    }))
}

fn status_reply(key: &str, operation: &Operation) -> Reply {
    let mut body = json!({"name": key, "status": operation.status, "startTime": operation.started});
    if let Some(failure) = operation.failure.as_ref().filter(|_| operation.status != Status::InProgress) {
        body.set("error", failure.to_json());
    }
    Reply::json(200, &body)
}

fn result_reply(cloud: &Cloud, operation: &Operation) -> Outcome<Reply> {
    match (operation.status, &operation.failure, &operation.goal) {
        (Status::InProgress, ..) => Ok(Reply::empty(202)),
        (_, Some(failure), _) => Err(failure.clone()),
        (_, None, Goal::Provision) => Ok(Reply::json(200, &cloud.view(&lookup::find(cloud, &operation.resource)?))),
        (_, None, Goal::Delete | Goal::Act(Value::Null)) => Ok(Reply::empty(200)),
        (_, None, Goal::Act(result)) => Ok(Reply::json(200, result)),
    }
}

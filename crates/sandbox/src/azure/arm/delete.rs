//! DELETE.

use purlin_azure_catalogue::Method;

use super::operation::{self, Goal};
use super::{Call, lookup, references};
use crate::azure::cloud::Cloud;
use crate::azure::error::Outcome;
use crate::azure::id::Id;
use crate::azure::message::Reply;
use crate::azure::types;

pub(super) fn answer(cloud: &mut Cloud, call: &Call) -> Outcome<Reply> {
    let id = lookup::place(cloud, &call.id)?;
    let Some(record) = cloud.get(&id) else {
        return if call.status(&[204]) == 204 { Ok(Reply::empty(204)) } else { Err(lookup::not_found(&id)) };
    };
    let last_view = cloud.view(record);
    types::check_unlocked(cloud, &id, Method::Delete)?;
    check(cloud, &id)?;
    if call.endpoint.operation.long_running && call.status(&[202]) == 202 {
        operation::set_state(cloud, &id, "Deleting");
        return Ok(operation::begin(cloud, call, Goal::Delete, call.injected_failure(), Reply::empty(202)));
    }
    if let Some(failure) = call.injected_failure() {
        return Err(failure);
    }
    remove(cloud, &id);
    Ok(match call.status(&[200, 204]) {
        200 if call.endpoint.response.is_some() => Reply::json(200, &last_view),
        status => Reply::empty(status),
    })
}

pub(super) fn check(cloud: &Cloud, id: &Id) -> Outcome {
    references::check_unused(cloud, id)?;
    cloud.get(id).map_or(Ok(()), |record| types::check_removal(cloud, record))
}

/// Removes a resource, everything beneath it, and what those made for themselves elsewhere.
pub(in crate::azure) fn remove(cloud: &mut Cloud, id: &Id) {
    let records: Vec<_> = cloud.get(id).into_iter().chain(cloud.beneath(id)).cloned().collect();
    for record in &records {
        cloud.store.resources.remove(&record.id.key());
    }
    for record in &records {
        types::removed(cloud, record);
    }
}

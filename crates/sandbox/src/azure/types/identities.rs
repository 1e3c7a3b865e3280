//! Managed identities.

use serde_json::{Value, json};

use crate::azure::TENANT_ID;
use crate::azure::arm::Draft;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::record::Record;

pub(super) fn user_assigned(draft: &mut Draft) {
    let (principal, client) = (draft.record.guid("principal"), draft.record.guid("client"));
    draft.computed(json!({"tenantId": TENANT_ID, "principalId": principal, "clientId": client}));
}

/// Fills in the `identity` of any resource that has one.
pub(super) fn assign(cloud: &Cloud, record: &mut Record) -> Outcome {
    if record.body.text("identity.type").contains("SystemAssigned") {
        record.body.merge(json!({"identity": {"principalId": record.guid("principal"), "tenantId": TENANT_ID}}));
    }
    let assigned = record.body.pointer_mut("/identity/userAssignedIdentities").and_then(Value::as_object_mut);
    for (id, entry) in assigned.into_iter().flatten() {
        let Some(identity) = cloud.get(&Id::new(id)) else {
            return Err(ArmError::bad("FailedIdentityOperation", format!("The identity '{id}' was not found.")));
        };
        *entry = json!({"principalId": identity.guid("principal"), "clientId": identity.guid("client")});
    }
    Ok(())
}

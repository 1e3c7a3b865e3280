//! Roles and locks. Roles are recorded and grant nothing, since every caller may do everything.

use purlin_azure_catalogue::Method;
use serde_json::json;

use crate::azure::arm::Draft;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::record::Record;

const DEFINITION_TYPE: &str = "Microsoft.Authorization/roleDefinitions";
const ASSIGNMENT_TYPE: &str = "Microsoft.Authorization/roleAssignments";
const LOCK_TYPE: &str = "Microsoft.Authorization/locks";

const BUILT_IN_ROLES: [(&str, &str); 9] = [
    ("8e3af657-a8ff-443c-a75c-2fe8c4bcb635", "Owner"),
    ("b24988ac-6180-42a0-ab88-20f7382dd24c", "Contributor"),
    ("acdd72a7-3385-48ef-bd42-f606fba81ae7", "Reader"),
    ("7f951dda-4ed3-4680-a7ca-43fe172d538d", "AcrPull"),
    ("8311e382-0749-4cb8-b61a-304f252e45ec", "AcrPush"),
    ("4d97b98b-1d4f-4787-a291-c67834d212e7", "Network Contributor"),
    ("4633458b-17de-408a-b874-0445c86b69e6", "Key Vault Secrets User"),
    ("ba92f5b4-2d11-453d-a403-e96b0029c9fe", "Storage Blob Data Contributor"),
    ("2a2b9908-6ea1-4ae2-8e65-a410df84e7d1", "Storage Blob Data Reader"),
];

/// The built-in role at `id`, if it is one.
pub(in crate::azure) fn built_in(cloud: &Cloud, id: &Id) -> Option<Record> {
    let (_, name) =
        BUILT_IN_ROLES.iter().find(|(guid, _)| guid.eq_ignore_ascii_case(id.name()) && id.is(DEFINITION_TYPE))?;
    let mut record = Record::new(id.clone(), cloud.now);
    record.body.set("properties", json!({"roleName": name, "type": "BuiltInRole", "assignableScopes": ["/"]}));
    Some(record)
}

/// The built-in roles, if `list` is a list of roles.
pub(in crate::azure) fn built_in_list(cloud: &Cloud, list: &Id) -> Vec<Record> {
    BUILT_IN_ROLES.iter().filter_map(|(guid, _)| built_in(cloud, &list.join(guid))).collect()
}

pub(super) fn role_assignment(cloud: &Cloud, draft: &mut Draft) -> Outcome {
    let id = &draft.record.id;
    if uuid::Uuid::try_parse(id.name()).is_err() {
        return Err(ArmError::bad("InvalidRoleAssignmentId", format!("The name '{}' must be a GUID.", id.name())));
    }
    let scope = id.parent().unwrap_or_else(|| Id::new(""));
    let grant = |record: &Record| {
        let role = Id::new(record.body.text("properties.roleDefinitionId"));
        (record.id.parent(), role.name().to_ascii_lowercase(), record.body.text("properties.principalId").to_owned())
    };
    if cloud.of_type(&scope, ASSIGNMENT_TYPE).any(|other| other.id != *id && grant(other) == grant(&draft.record)) {
        return Err(ArmError::conflict("RoleAssignmentExists", "The role assignment already exists."));
    }
    draft.defaults(json!({"principalType": "ServicePrincipal"}));
    draft.computed(json!({"scope": scope.as_str()}));
    Ok(())
}

/// Refuses a PUT or a DELETE that a management lock forbids.
pub(in crate::azure) fn check_unlocked(cloud: &Cloud, id: &Id, method: Method) -> Outcome {
    let scopes = std::iter::once(id.clone()).chain(id.ancestors());
    let above = scopes.flat_map(|scope| cloud.beneath(&scope.join("providers").join(LOCK_TYPE)));
    let below = cloud.of_type(id, LOCK_TYPE).filter(|_| method == Method::Delete);
    let forbids = |lock: &&Record| method == Method::Delete || lock.body.text("properties.level") == "ReadOnly";
    match above.chain(below).find(forbids) {
        Some(lock) if !id.is(LOCK_TYPE) => {
            Err(ArmError::conflict("ScopeLocked", format!("The scope '{id}' is locked by '{}'.", lock.id)))
        }
        _ => Ok(()),
    }
}

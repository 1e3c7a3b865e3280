//! Rules that are tables: names, and fields that cannot change.

use serde_json::{Value, json};

use super::ACCOUNT_TYPE;
use super::vaults::VAULT_TYPE;
use crate::azure::arm::Draft;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::GROUP_TYPE;
use crate::azure::json::Json;

/// The names that a type accepts.
struct Names {
    resource_type: &'static str,
    length: (usize, usize),
    capitals: bool,
    /// What is allowed besides letters and digits.
    punctuation: &'static str,
    invalid: &'static str,
    /// The error for a name that is in use, if names are global.
    taken: Option<&'static str>,
}

const fn names(
    resource_type: &'static str,
    length: (usize, usize),
    punctuation: &'static str,
    invalid: &'static str,
) -> Names {
    Names { resource_type, length, capitals: false, punctuation, invalid, taken: None }
}

impl Names {
    const fn capitals(self) -> Self {
        Self { capitals: true, ..self }
    }

    const fn global(self, taken: &'static str) -> Self {
        Self { taken: Some(taken), ..self }
    }

    fn check(&self, cloud: &Cloud, name: &str) -> Outcome {
        let (shortest, longest) = self.length;
        let allows = |c: char| {
            c.is_ascii_lowercase()
                || c.is_ascii_digit()
                || self.punctuation.contains(c)
                || (self.capitals && c.is_alphabetic())
        };
        if !(shortest..=longest).contains(&name.chars().count()) || !name.chars().all(allows) {
            let letters = if self.capitals { "letters" } else { "lower-case letters" };
            let others =
                if self.punctuation.is_empty() { String::new() } else { format!(" and '{}'", self.punctuation) };
            let message = format!("The name '{name}' must be {shortest} to {longest} {letters}, digits{others}.");
            return Err(ArmError::bad(self.invalid, message));
        }
        match self.taken {
            Some(code) if cloud.named(self.resource_type, name).is_some() => {
                Err(ArmError::conflict(code, format!("The name '{name}' is already taken.")))
            }
            _ => Ok(()),
        }
    }
}

const NAMES: [Names; 11] = [
    names(GROUP_TYPE, (1, 90), "-_.()", "InvalidResourceGroup").capitals(),
    names(ACCOUNT_TYPE, (3, 24), "", "AccountNameInvalid").global("StorageAccountAlreadyTaken"),
    names("Microsoft.Storage/storageAccounts/blobServices/containers", (3, 63), "-$", "ContainerOperationFailure"),
    names("Microsoft.Storage/storageAccounts/fileServices/shares", (3, 63), "-", "InvalidResourceName"),
    names("Microsoft.ContainerInstance/containerGroups", (1, 63), "-_.", "InvalidContainerGroupName").capitals(),
    names("Microsoft.ContainerService/managedClusters/agentPools", (1, 12), "", "InvalidParameter"),
    names("Microsoft.App/containerApps", (2, 32), "-", "ContainerAppInvalidName"),
    names("Microsoft.ContainerRegistry/registries", (5, 50), "", "ResourceNameInvalid")
        .capitals()
        .global("AlreadyInUse"),
    names(VAULT_TYPE, (3, 24), "-", "VaultNameNotValid").capitals().global("VaultAlreadyExists"),
    names("Microsoft.Sql/servers", (1, 63), "-", "InvalidServerName").capitals().global("NameAlreadyExists"),
    names("Microsoft.Web/sites", (2, 60), "-", "BadRequest").capitals().global("Conflict"),
];

fn check(cloud: &Cloud, resource_type: &str, name: &str) -> Outcome {
    if name.contains(['<', '>', '%', '&', '\\', '?', '{', '}']) {
        return Err(ArmError::bad(
            "InvalidResourceName",
            format!("The name '{name}' has a character that no name may."),
        ));
    }
    let rule = NAMES.iter().find(|rule| rule.resource_type.eq_ignore_ascii_case(resource_type));
    rule.map_or(Ok(()), |rule| rule.check(cloud, name))
}

pub(super) fn check_name(cloud: &Cloud, draft: &Draft) -> Outcome {
    let id = &draft.record.id;
    if draft.previous.is_some() { Ok(()) } else { check(cloud, &id.resource_type(), id.name()) }
}

pub(super) fn name_availability(cloud: &Cloud, asked: &Value) -> Value {
    match check(cloud, asked.text("type"), asked.text("name")) {
        Ok(()) => json!({"nameAvailable": true}),
        Err(error) => {
            let reason = if error.status == 409 { "AlreadyExists" } else { "Invalid" };
            json!({"nameAvailable": false, "reason": reason, "message": error.message})
        }
    }
}

/// The properties that are set once. An update that leaves one out keeps it.
fn fixed_fields(kind: &str) -> &'static [&'static str] {
    match kind {
        "microsoft.storage/storageaccounts" => &["isHnsEnabled"],
        "microsoft.authorization/roleassignments" => &["principalId", "roleDefinitionId"],
        "microsoft.compute/virtualmachines" => {
            &["osProfile.adminUsername", "osProfile.computerName", "storageProfile.osDisk.name", "priority"]
        }
        "microsoft.containerservice/managedclusters" => {
            &["dnsPrefix", "nodeResourceGroup", "windowsProfile.adminUsername", "networkProfile.serviceCidr"]
        }
        "microsoft.containerservice/managedclusters/agentpools" => &["vmSize", "osType", "vnetSubnetID"],
        "microsoft.network/publicipaddresses" => &["publicIPAddressVersion"],
        "microsoft.sql/servers" => &["administratorLogin"],
        _ => &[],
    }
}

pub(super) fn keep_fixed_fields(draft: &mut Draft) -> Outcome {
    let Some(previous) = &draft.previous else { return Ok(()) };
    for field in fixed_fields(&draft.record.id.kind()) {
        let path = format!("properties.{field}");
        let before = previous.at(&path);
        if before.is_null() {
            continue;
        }
        draft.record.body.fill(&path, before.clone());
        if !draft.record.body.at(&path).to_string().eq_ignore_ascii_case(&before.to_string()) {
            return Err(ArmError::conflict(
                "PropertyChangeNotAllowed",
                format!("Changing property '{field}' is not allowed."),
            ));
        }
    }
    Ok(())
}

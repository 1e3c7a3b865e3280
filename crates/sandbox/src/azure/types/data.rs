//! Registries, log workspaces and SQL.

use serde_json::{Value, json};

use super::Action;
use crate::azure::arm::Draft;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::json::Json;
use crate::azure::record::host;

pub(super) fn registry(draft: &mut Draft) {
    let tier = draft.record.body.at("sku.name").clone();
    draft.record.body.set("sku.tier", tier);
    draft.defaults(json!({"adminUserEnabled": false, "publicNetworkAccess": "Enabled"}));
    draft.computed(json!({"loginServer": host(format!("{}.azurecr.io", draft.record.id.name()))}));
}

pub(super) fn act_on_registry(action: &Action) -> Option<Outcome<Value>> {
    let registry = action.owner;
    (action.name == "listcredentials").then(|| {
        if registry.body.at("properties.adminUserEnabled") != true {
            let message = format!("The admin user of registry '{}' is disabled.", registry.id.name());
            return Err(ArmError::bad("UnAuthorizedForCredentialOperations", message));
        }
        let passwords = ["password", "password2"].map(|name| json!({"name": name, "value": registry.key(name)}));
        Ok(json!({"username": registry.id.name(), "passwords": passwords}))
    })
}

pub(super) fn workspace(draft: &mut Draft) {
    draft.defaults(json!({"retentionInDays": 30, "sku": {"name": "PerGB2018"}}));
    draft.computed(json!({"customerId": draft.record.guid("customer")}));
}

pub(super) fn sql_server(draft: &mut Draft) {
    let name = host(format!("{}.database.windows.net", draft.record.id.name()));
    draft.record.body.set("kind", "v12.0");
    draft.defaults(json!({"version": "12.0", "publicNetworkAccess": "Enabled"}));
    draft.computed(json!({"state": "Ready", "fullyQualifiedDomainName": name}));
}

pub(super) fn sql_database(draft: &mut Draft) {
    draft.record.body.fill("sku.name", "GP_Gen5_2");
    draft.defaults(json!({"collation": "SQL_Latin1_General_CP1_CI_AS"}));
    let record = &draft.record;
    draft.computed(json!({
        "status": "Online",
        "databaseId": record.guid("database"),
        "currentServiceObjectiveName": record.body.at("sku.name"),
    }));
}

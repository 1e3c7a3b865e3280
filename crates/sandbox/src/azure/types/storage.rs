//! Storage accounts, as ARM shows them.

use serde_json::{Value, json};

use super::Action;
use crate::azure::arm::Draft;
use crate::azure::blob;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::json::Json;
use crate::azure::record::{Record, host};

pub(in crate::azure) const ACCOUNT_TYPE: &str = "Microsoft.Storage/storageAccounts";
const KEY_NAMES: [&str; 2] = ["key1", "key2"];

pub(super) fn account(cloud: &Cloud, draft: &mut Draft) {
    let body = &mut draft.record.body;
    let tier = if body.text("sku.name").starts_with("Premium") { "Premium" } else { "Standard" };
    body.set("sku.tier", tier);
    if matches!(body.text("kind"), "StorageV2" | "BlobStorage") {
        body.fill("properties.accessTier", "Hot");
    }
    let (name, location) = (body.text("name").to_owned(), body.text("location").to_owned());
    let elsewhere = |service| format!("https://{}/", host(format!("{name}.{service}.core.windows.net")));
    let encrypted = json!({"enabled": true, "keyType": "Account"});
    draft.defaults(json!({
        "supportsHttpsTrafficOnly": true,
        "allowBlobPublicAccess": false,
        "minimumTlsVersion": "TLS1_0",
        "networkAcls": {"bypass": "AzureServices", "defaultAction": "Allow", "ipRules": [], "virtualNetworkRules": []},
        "encryption": {"keySource": "Microsoft.Storage", "services": {"blob": encrypted, "file": encrypted}},
    }));
    draft.computed(json!({
        "primaryLocation": location,
        "statusOfPrimary": "available",
        "primaryEndpoints": {
            "blob": format!("{}/blob/{name}/", cloud.endpoint),
            "web": format!("{}/web/{name}/", cloud.endpoint),
            "dfs": elsewhere("dfs"),
            "file": elsewhere("file"),
            "queue": elsewhere("queue"),
            "table": elsewhere("table"),
        },
    }));
}

pub(super) fn container(cloud: &Cloud, draft: &mut Draft) {
    draft.defaults(json!({"publicAccess": "None"}));
    draft.computed(json!({
        "lastModifiedTime": cloud.now,
        "leaseState": "Available",
        "leaseStatus": "Unlocked",
        "hasImmutabilityPolicy": false,
        "hasLegalHold": false,
    }));
}

pub(super) fn share(cloud: &Cloud, draft: &mut Draft) {
    draft.defaults(json!({"shareQuota": 5120, "accessTier": "TransactionOptimized"}));
    draft.computed(json!({"lastModifiedTime": cloud.now, "leaseState": "available", "leaseStatus": "unlocked"}));
}

/// An account's two keys, in base64.
pub(in crate::azure) fn account_keys(account: &Record) -> [String; 2] {
    KEY_NAMES.map(|name| account.key(&format!("{name}{}", account.private.text(name))))
}

fn key_list(account: &Record) -> Value {
    let keys = KEY_NAMES.into_iter().zip(account_keys(account));
    let describe =
        |(name, key)| json!({"keyName": name, "value": key, "permissions": "FULL", "creationTime": account.created});
    json!({"keys": keys.map(describe).collect::<Vec<_>>()})
}

pub(super) fn act(cloud: &mut Cloud, action: &Action) -> Option<Outcome<Value>> {
    let account = action.owner;
    Some(match action.name {
        "listkeys" => Ok(key_list(account)),
        "regeneratekey" => regenerate(cloud, account, action.body.text("keyName")),
        "listaccountsas" => Ok(json!({"accountSasToken": blob::account_sas(account, action.body)})),
        "listservicesas" => Ok(json!({"serviceSasToken": blob::service_sas(account, action.body)})),
        _ => return None,
    })
}

fn regenerate(cloud: &mut Cloud, account: &Record, name: &str) -> Outcome<Value> {
    if !KEY_NAMES.contains(&name) {
        return Err(ArmError::bad("InvalidValuesForRequestParameters", "keyName must be key1 or key2."));
    }
    let mut account = account.clone();
    account.private.set(name, uuid::Uuid::new_v4().to_string());
    let keys = key_list(&account);
    cloud.put(account);
    Ok(keys)
}

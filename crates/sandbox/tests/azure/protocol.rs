//! What holds for every type.

use purlin_sandbox::azure::{CLIENT_ID, CLIENT_SECRET, TENANT_ID};
use serde_json::{Value, json};

use crate::client::{Answer, Azure, GROUP, id};

#[tokio::test]
async fn the_metadata_leads_to_a_login_that_checks_the_secret() {
    let azure = Azure::start().await;
    let metadata = azure.get("/metadata/endpoints").await;
    let url =
        format!("{}/{TENANT_ID}/oauth2/v2.0/token", metadata["authentication"]["loginEndpoint"].as_str().unwrap());
    let login = |secret| {
        let form =
            [("grant_type", "client_credentials"), ("client_id", CLIENT_ID), ("scope", "x"), ("client_secret", secret)];
        Answer::to(azure.http.post(&url).form(&form))
    };
    assert_eq!(login(CLIENT_SECRET).await.body["token_type"], "Bearer");
    assert_eq!(login("wrong").await.body["error"], "invalid_client");

    let group = format!("{}{GROUP}", azure.simulator.endpoint());
    assert_eq!(Answer::to(azure.http.get(&group)).await.code(), "AuthenticationFailed");
    assert_eq!(azure.send("GET", &group, Value::Null).await.code(), "MissingApiVersionParameter");
}

#[tokio::test]
async fn ids_ignore_case_and_keep_their_first_spelling() {
    let azure = Azure::start().await;
    let path = id("ManagedIdentity/userAssignedIdentities/App");
    let made = azure.put(&path.replace("resourceGroups/Web", "resourcegroups/WEB"), json!({})).await;
    let again = azure.put(&path.to_lowercase(), json!({"tags": {"a": "b"}})).await;
    assert_eq!((&made["id"], &again["id"]), (&json!(path), &json!(path)));
    assert_eq!((&again["name"], &again["location"]), (&json!("App"), &json!("westus")));
    assert_eq!(again["properties"]["principalId"].as_str().unwrap(), made["properties"]["principalId"]);
}

#[tokio::test]
async fn a_missing_group_parent_or_resource_each_has_its_error() {
    let azure = Azure::start().await;
    let share = id("Storage/storageAccounts/nothing/fileServices/default/shares/data");
    assert_eq!(azure.try_put(&share.replace("Web", "other"), json!({})).await.code(), "ResourceGroupNotFound");
    assert_eq!(azure.try_put(&share, json!({})).await.code(), "ParentResourceNotFound");
    let account = id("Storage/storageAccounts/nothing");
    assert_eq!(azure.send("GET", &account, Value::Null).await.code(), "ResourceNotFound");
    assert_eq!(azure.send("POST", &format!("{account}/listKeys"), Value::Null).await.code(), "ResourceNotFound");
    assert_eq!(azure.delete(&account).await.status, 204);
    assert_eq!(azure.delete("/subscriptions/1/resourceGroups/other").await.code(), "ResourceGroupNotFound");
    assert_eq!(azure.try_put(&id("Nothing/things/a"), json!({})).await.code(), "InvalidResourceNamespace");
}

#[tokio::test]
async fn a_body_that_does_not_fit_microsofts_model_is_refused_by_field() {
    let azure = Azure::start().await;
    let path = id("Storage/storageAccounts/files");
    let with = |properties| json!({"kind": "StorageV2", "sku": {"name": "Standard_LRS"}, "properties": properties});
    for (body, field) in [
        (with(json!({"enableHttpsTrafficOnly": true})), "properties.enableHttpsTrafficOnly"),
        (with(json!({"isHnsEnabled": "yes"})), "properties.isHnsEnabled"),
        (json!({"kind": "StorageV2"}), "sku"),
    ] {
        let answer = azure.try_put(&path, body).await;
        assert!(answer.status == 400 && answer.text.contains(&format!("'{field}'")), "{}", answer.text);
    }
    assert_eq!(azure.send("PUT", &path, with(json!({}))).await.code(), "LocationRequired");
    assert_eq!(azure.send("PUT", &path, json!([])).await.code(), "InvalidRequestContent");
    assert_eq!(azure.try_put(&id("Storage/storageAccounts/Files"), with(json!({}))).await.code(), "AccountNameInvalid");
    assert_eq!(azure.try_put(GROUP, json!({"location": "eastus"})).await.code(), "InvalidResourceGroupLocation");
    assert_eq!(azure.simulator.control().objects().len(), 1);
}

#[tokio::test]
async fn a_running_operation_shows_in_the_resource_and_blocks_writes() {
    let azure = Azure::start().await;
    azure.simulator.control().configure(|settings| settings.operation_millis = 3_600_000);
    let (path, body) = (id("Network/routeTables/t"), json!({"location": "westus"}));
    let first = azure.send("PUT", &path, body.clone()).await;
    let status = first.header("azure-asyncoperation").unwrap();
    assert_eq!((first.status, &first.body["properties"]["provisioningState"]), (201, &json!("Creating")));
    assert_eq!(azure.get(status).await["status"], "InProgress");
    assert_eq!(azure.send("PUT", &path, body.clone()).await.code(), "AnotherOperationInProgress");

    assert_eq!(azure.send("DELETE", GROUP, Value::Null).await.status, 202);
    assert_eq!(azure.get(status).await["status"], "Canceled");
    assert_eq!(azure.send("PUT", &id("Network/routeTables/u"), body).await.code(), "ResourceGroupBeingDeleted");
}

#[tokio::test]
async fn paging_returns_each_item_once_while_others_are_deleted() {
    let azure = Azure::start().await;
    let list = id("ManagedIdentity/userAssignedIdentities");
    for name in ["a", "b", "c", "d", "e"] {
        azure.put(&format!("{list}/{name}"), json!({})).await;
    }
    azure.simulator.control().configure(|settings| settings.page_size = 2);
    let (mut next, mut pages) = (Some(list), Vec::new());
    while let Some(url) = next {
        let page = azure.get(&url).await;
        let items = page["value"].as_array().unwrap();
        pages.push(items.iter().map(|item| item["name"].as_str().unwrap()).collect::<String>());
        azure.delete(items[0]["id"].as_str().unwrap()).await;
        next = page["nextLink"].as_str().map(str::to_owned);
    }
    assert_eq!(pages, ["ab", "cd", "e"]);
    assert_eq!(azure.get(&format!("{GROUP}/resources")).await["value"][1]["name"], "d");
}

#[tokio::test]
async fn deleting_a_group_takes_everything_in_it_unless_it_is_locked() {
    let azure = Azure::start().await;
    azure.put(&format!("{GROUP}2"), json!({})).await;
    azure.subnet().await;
    let lock = id("Network/virtualNetworks/net/providers/Microsoft.Authorization/locks/keep");
    azure.put(&lock, json!({"properties": {"level": "CanNotDelete"}})).await;
    assert_eq!(azure.delete(GROUP).await.code(), "ScopeLocked");
    azure.delete(&lock).await;
    assert_eq!(azure.delete(GROUP).await.status, 200);
    let left: Vec<_> = azure.simulator.control().objects().into_iter().map(|object| object["name"].clone()).collect();
    assert_eq!(left, ["Web2"]);
}

#[tokio::test]
async fn a_patch_merges_properties_and_replaces_tags() {
    let azure = Azure::start().await;
    let path = azure.account("files").await["id"].as_str().unwrap().to_owned();
    azure.run("PATCH", &path, json!({"tags": {"a": "1"}, "properties": {"accessTier": "Cool"}})).await;
    let patched = azure.run("PATCH", &path, json!({"tags": {"b": "2"}})).await.body;
    assert_eq!((&patched["tags"], &patched["properties"]["accessTier"]), (&json!({"b": "2"}), &json!("Cool")));

    let tags = format!("{path}/providers/Microsoft.Resources/tags/default");
    azure.run("PATCH", &tags, json!({"operation": "Merge", "properties": {"tags": {"c": "3"}}})).await;
    assert_eq!(azure.get(&path).await["tags"], json!({"b": "2", "c": "3"}));
}

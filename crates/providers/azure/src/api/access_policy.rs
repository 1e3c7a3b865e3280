//! `keyvault:AccessPolicy`: one entry in a vault's list of access policies.

use std::sync::LazyLock;

use async_trait::async_trait;
use purlin_arm::{Error, Request};
use purlin_azure_catalogue::{Object, Property, Resource, Sdk, Type};
use serde_json::{Value as Json, json};

use super::describe::{field, parameter, resource, text};
use super::{Api, Target, VAULT, Write, before_writing};
use crate::kind::Kind;
use crate::schema::mapping;

const PRINCIPAL: &str = "policy.objectId";

pub(crate) fn kind() -> Option<Kind> {
    static RESOURCE: LazyLock<Option<Resource>> = LazyLock::new(describe);
    Some(Kind { resource: RESOURCE.as_ref()?, api: &AccessPolicy })
}

fn describe() -> Option<Resource> {
    let vault = Sdk::LATEST.resource("azure-native:keyvault:Vault")?;
    let policy = |top| Some(Property { required: true, ..field("policy", entry_type(top)?) });
    let mut entry = resource(
        "azure-native:keyvault:AccessPolicy",
        format!("{VAULT}/accessPolicy/{{{PRINCIPAL}}}"),
        vec![parameter("resourceGroupName"), parameter("vaultName"), policy(&vault.inputs)?],
        vec![text("resourceGroupName"), text("vaultName"), policy(&vault.outputs)?],
    );
    entry.api_version.clone_from(&vault.api_version);
    entry.replace_on_change.extend([PRINCIPAL, "policy.applicationId", "policy.tenantId"].map(str::to_owned));
    Some(entry)
}

/// The type of the items of a vault's `properties.accessPolicies`.
fn entry_type(vault: &Object) -> Option<Type> {
    let Type::Object(properties) = &vault.property("properties")?.ty else { return None };
    let Type::List(entry) = &properties.get().property("accessPolicies")?.ty else { return None };
    Some((**entry).clone())
}

struct AccessPolicy;

impl AccessPolicy {
    /// `operation` is `add`, `replace` or `remove`. Each leaves the entries of other principals alone.
    async fn edit(target: &Target<'_>, operation: &str, entry: &Json) -> Result<(), Error> {
        let path = target.ancestor(VAULT)?.join("accessPolicies")?.join(operation)?;
        let body = json!({"properties": {"accessPolicies": [entry]}});
        target.client.send(Request::put(&path, &target.kind.resource.api_version, body)).await.map(drop)
    }
}

#[async_trait]
impl Api for AccessPolicy {
    async fn get(&self, target: &Target<'_>) -> Result<Option<Json>, Error> {
        let vault = target.client.get(&target.ancestor(VAULT)?, &target.kind.resource.api_version).await?;
        let mut entries = vault.iter().filter_map(|vault| vault["properties"]["accessPolicies"].as_array()).flatten();
        let ours = |id: &str| id.eq_ignore_ascii_case(target.parameter(PRINCIPAL));
        Ok(entries.find(|entry| entry["objectId"].as_str().is_some_and(ours)).map(|entry| {
            let (group, vault) = (target.parameter("resourceGroupName"), target.parameter("vaultName"));
            json!({"resourceGroupName": group, "vaultName": vault, "policy": entry})
        }))
    }

    async fn put(&self, target: &Target<'_>, write: Write<'_>) -> Result<Json, Error> {
        let _turn = target.connection.vault_edits.lock().await;
        let entry = &mapping::encode(&target.kind.resource.inputs, write.inputs)["policy"];
        // `add` only ever grants more, and `replace` needs an entry to replace.
        let exists = write.prior.is_some() && self.get(target).await.map_err(before_writing)?.is_some();
        Self::edit(target, if exists { "replace" } else { "add" }, entry).await?;
        target.read_back().await
    }

    async fn delete(&self, target: &Target<'_>) -> Result<(), Error> {
        let _turn = target.connection.vault_edits.lock().await;
        match self.get(target).await.map_err(before_writing)? {
            Some(found) => Self::edit(target, "remove", &found["policy"]).await,
            None => Ok(()),
        }
    }
}

//! Objects that Resource Manager serves, which is nearly all of them.

use async_trait::async_trait;
use purlin_arm::{Error, Request, ResourcePath, if_found};
use purlin_azure_catalogue::{Operation, Removal, Resource};
use serde_json::Value as Json;

use super::{Api, Target, VAULT, Write, after_writing, before_writing, method};
use crate::connection::unexpected;
use crate::schema::{body, mapping};

pub(crate) struct Arm;

impl Target<'_> {
    fn request(&self, operation: &Operation, path: &ResourcePath) -> Request {
        let request = Request::new(method(operation), path, &self.kind.resource.api_version).idempotent();
        if operation.long_running { request } else { request.immediate() }
    }

    /// What to send for a write. An update first reads the object, if other resources keep their items in its lists.
    async fn body(&self, write: Write<'_>) -> Result<Json, Error> {
        let inputs = &self.kind.resource.inputs;
        let mut wanted = mapping::encode(inputs, write.inputs);
        let Some(prior) = write.prior.map(|prior| mapping::encode(inputs, prior)) else { return Ok(wanted) };
        body::clear_removed_tags(&mut wanted, &prior);
        let lists = body::shared_lists(inputs);
        if !lists.is_empty()
            && let Some(live) = Arm.get(self).await?
        {
            lists.iter().for_each(|keys| body::keep_foreign_items(keys, &mut wanted, &prior, &live));
        }
        Ok(wanted)
    }

    /// Some services keep an identity that a PUT leaves out, and drop it only when a PATCH sets it to null.
    async fn detach_identities(&self, write: Write<'_>, sent: &Json, written: Json) -> Result<Json, Error> {
        let resource = self.kind.resource;
        let prior = write.prior.map(|prior| mapping::encode(&resource.inputs, prior)).unwrap_or_default();
        let Some((patch, removal)) = resource.patch.as_ref().zip(body::identity_removal(&prior, sent, &written)) else {
            return Ok(written);
        };
        self.client.run(self.request(patch, &self.address.path).body(removal)).await.map_err(after_writing)
    }
}

#[async_trait]
impl Api for Arm {
    async fn get(&self, target: &Target<'_>) -> Result<Option<Json>, Error> {
        let resource = target.kind.resource;
        let mut suffix = resource.read_suffix.split('/').filter(|segment| !segment.is_empty());
        let path = suffix.try_fold(target.address.path.clone(), |path, segment| path.join(segment))?;
        let found = if_found(target.client.send(target.request(&resource.read, &path)).await)?;
        Ok(found.map(|response| response.body).filter(|body| !body.is_null()))
    }

    async fn put(&self, target: &Target<'_>, write: Write<'_>) -> Result<Json, Error> {
        let resource = target.kind.resource;
        let body = target.body(write).await.map_err(before_writing)?;
        let request = target.request(&resource.put, &target.address.path).body(body.clone());
        let request = mapping::query(&resource.inputs, write.inputs)
            .fold(request, |request, (key, value)| request.query(key, &value));
        let operation = target.client.begin(request).await?;
        let answers_with_a_read = operation.is_pending();
        let mut written = operation.wait().await?;
        // The answer to a PUT often differs from a read, and a later refresh would take the difference for drift.
        if !answers_with_a_read && let Ok(Some(read)) = self.get(target).await {
            written = read;
        }
        target.detach_identities(write, &body, written).await
    }

    async fn delete(&self, target: &Target<'_>) -> Result<(), Error> {
        let resource = target.kind.resource;
        let request = match &resource.removal {
            Removal::Delete(delete) => target.request(delete, &target.address.path),
            // A PUT would make the object again if it were gone.
            Removal::Reset(_) if self.get(target).await.map_err(before_writing)?.is_none() => return Ok(()),
            Removal::Reset(body) => target.request(&resource.put, &target.address.path).body(body.clone()),
        };
        target.client.run(request).await.map(drop)
    }

    fn is_setting(&self, resource: &Resource) -> bool {
        resource.always_exists || (matches!(resource.removal, Removal::Reset(_)) && resource.naming.is_none())
    }

    /// An object that cannot be deleted gives up its name when a delete has switched it off.
    fn is_vacant(&self, resource: &Resource, found: &Json) -> bool {
        matches!(&resource.removal, Removal::Reset(reset) if resource.naming.is_some() && body::includes(found, reset))
    }
}

/// A web app or one of its slots.
pub(crate) struct WebApp;

impl WebApp {
    /// An app's own answer has little of its `siteConfig`.
    async fn with_config(target: &Target<'_>, mut app: Json) -> Result<Json, Error> {
        let path = target.address.path.join("config")?.join("web")?;
        let config = target.client.get(&path, &target.kind.resource.api_version).await?;
        if let (Some(properties), Some(config)) = (app.get_mut("properties").and_then(Json::as_object_mut), config) {
            properties.insert("siteConfig".to_owned(), config["properties"].clone());
        }
        Ok(app)
    }
}

#[async_trait]
impl Api for WebApp {
    async fn get(&self, target: &Target<'_>) -> Result<Option<Json>, Error> {
        let Some(app) = Arm.get(target).await? else { return Ok(None) };
        Self::with_config(target, app).await.map(Some)
    }

    async fn put(&self, target: &Target<'_>, write: Write<'_>) -> Result<Json, Error> {
        Self::with_config(target, Arm.put(target, write).await?).await.map_err(after_writing)
    }

    /// By default, deleting a plan's last app deletes the plan as well.
    async fn delete(&self, target: &Target<'_>) -> Result<(), Error> {
        let request = Request::delete(&target.address.path, &target.kind.resource.api_version);
        target.client.run(request.query("deleteEmptyServerFarm", "false")).await.map(drop)
    }
}

/// A secret or key, which ARM can write and only the vault itself can delete.
pub(crate) struct VaultItem;

#[async_trait]
impl Api for VaultItem {
    async fn get(&self, target: &Target<'_>) -> Result<Option<Json>, Error> {
        Arm.get(target).await
    }

    async fn put(&self, target: &Target<'_>, write: Write<'_>) -> Result<Json, Error> {
        Arm.put(target, write).await
    }

    async fn delete(&self, target: &Target<'_>) -> Result<(), Error> {
        let vault = target.ancestor(VAULT)?;
        let read = Request::get(&vault, &target.kind.resource.api_version);
        let found = target.client.send(read).await.map_err(before_writing)?.body;
        let uri = found["properties"]["vaultUri"].as_str().ok_or_else(|| unexpected(&vault, "has no URI"))?;
        let item = target.address.path.segments().iter().skip(vault.segments().len());
        let item = ResourcePath::from_id(&item.flat_map(|segment| ["/", segment]).collect::<String>())?;
        target.client.delete_from_vault(uri, &item).await
    }
}

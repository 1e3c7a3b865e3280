//! The blob container that holds the disks of machines made from a VHD.

use purlin_arm::Request;
use purlin_arm::blob::{Blob, BlobAuth, BlobClient};
use tokio::sync::Mutex;

use super::Fleet;
use super::layout::Place;
use crate::{Error, Storage};

/// The client for the storage account, from when it is first needed until its key stops working.
#[derive(Default)]
pub(super) struct Blobs(Mutex<Option<BlobClient>>);

impl Fleet {
    async fn blob_client(&self, storage: &Storage) -> Result<BlobClient, Error> {
        let mut cached = self.blobs.0.lock().await;
        if let Some(client) = &*cached {
            return Ok(client.clone());
        }
        let account = self.layout.account(storage)?;
        let Place { path, version } = account.join("listKeys")?;
        let shown = self.client.send(account.get()).await?.body;
        let keys = self.client.send(Request::post(&path, version).idempotent()).await?.body;
        let found = shown["properties"]["primaryEndpoints"]["blob"].as_str().zip(keys["keys"][0]["value"].as_str());
        let (endpoint, key) = found
            .ok_or_else(|| Error::Invalid(format!("storage account `{}` has no blob service", storage.account)))?;
        let auth = BlobAuth::SharedKey { account: storage.account.clone(), key: key.into() };
        Ok(cached.insert(self.client.blobs(endpoint, auth)?).clone())
    }

    /// Makes a call, and once more with a fresh key if the account's has been rotated.
    async fn with_blobs<T, F>(&self, storage: &Storage, call: impl Fn(BlobClient) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, purlin_arm::Error>>,
    {
        match call(self.blob_client(storage).await?).await {
            Err(error) if error.status() == Some(403) => {
                self.blobs.0.lock().await.take();
                Ok(call(self.blob_client(storage).await?).await?)
            }
            outcome => Ok(outcome?),
        }
    }

    pub(super) async fn blob_url(&self, storage: &Storage, name: &str) -> Result<String, Error> {
        Ok(self.blob_client(storage).await?.url(&storage.container, name)?.into())
    }

    /// The blobs whose names start as the set's do. A container that does not exist has none.
    pub(super) async fn list_blobs(&self) -> Result<Vec<Blob>, Error> {
        let Some(storage) = &self.layout.placement.storage else { return Ok(Vec::new()) };
        match self
            .with_blobs(storage, |blobs| async move { blobs.list(&storage.container, &self.names.prefix).await })
            .await
        {
            Err(Error::Azure(error)) if error.is_not_found() => Ok(Vec::new()),
            outcome => outcome,
        }
    }

    pub(super) async fn delete_blob(&self, name: &str, etag: Option<&str>) -> Result<(), Error> {
        let lacking = || Error::Invalid(format!("the config has no StorageAccount from which to delete {name}"));
        let storage = self.layout.placement.storage.as_ref().ok_or_else(lacking)?;
        self.with_blobs(storage, |blobs| async move { blobs.delete(&storage.container, name, etag).await }).await
    }
}

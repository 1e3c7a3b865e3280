//! One login to Azure, and the answers that many steps would otherwise each ask it for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use purlin_arm::blob::{BlobAuth, BlobClient};
use purlin_arm::{Client, Error, ErrorKind, Outcome, Request, ResourcePath};
use purlin_model::Reporter;
use tokio::sync::OnceCell;

const GROUP_API_VERSION: &str = "2022-09-01";
const STORAGE_API_VERSION: &str = "2023-05-01";

pub(crate) struct Connection {
    pub(crate) client: Client,
    /// Held while a vault's access policies are edited, as Azure refuses concurrent edits.
    pub(crate) vault_edits: tokio::sync::Mutex<()>,
    group_locations: Memo<String>,
    blob_services: Memo<BlobClient>,
}

impl Connection {
    pub(crate) fn new(client: Client) -> Self {
        Self {
            client,
            vault_edits: tokio::sync::Mutex::default(),
            group_locations: Memo::new(),
            blob_services: Memo::new(),
        }
    }

    /// A client that tells the user what a step is waiting for, each time that changes.
    pub(crate) fn reporting_to(&self, reporter: &Reporter) -> Client {
        let (reporter, last) = (reporter.clone(), Mutex::new(None));
        self.client.observed(move |wait| {
            if last.lock().replace(wait.clone()).as_ref() != Some(wait) {
                reporter.waiting(wait.to_string());
            }
        })
    }

    /// Drops what is known of an object that was just written or deleted.
    pub(crate) fn forget(&self, path: &ResourcePath) {
        self.group_locations.forget(path);
        self.blob_services.forget(path);
    }

    pub(crate) async fn group_location(&self, group: &ResourcePath) -> Result<String, Error> {
        let read = async {
            let found = self.client.send(Request::get(group, GROUP_API_VERSION)).await?.body;
            found["location"].as_str().map(str::to_owned).ok_or_else(|| unexpected(group, "has no location"))
        };
        self.group_locations.get(group, read).await
    }

    /// The blob service of a storage account: with its key where we may have that, else with our own token.
    pub(crate) async fn blob_service(&self, account: &ResourcePath) -> Result<BlobClient, Error> {
        let connect = async {
            let found = self.client.send(Request::get(account, STORAGE_API_VERSION)).await?.body;
            let properties = &found["properties"];
            let endpoint = properties["primaryEndpoints"]["blob"].as_str();
            let endpoint = endpoint.ok_or_else(|| unexpected(account, "has no blob service"))?;
            let key =
                if properties["allowSharedKeyAccess"] == false { None } else { self.account_key(account).await? };
            self.client.blobs(endpoint, key.unwrap_or_else(|| BlobAuth::Bearer(self.client.credential().clone())))
        };
        self.blob_services.get(account, connect).await
    }

    async fn account_key(&self, account: &ResourcePath) -> Result<Option<BlobAuth>, Error> {
        let request = Request::post(&account.join("listKeys")?, STORAGE_API_VERSION).idempotent();
        let keys = match self.client.send(request).await {
            Err(error) if error.status() == Some(403) || error.has_code("ScopeLocked") => return Ok(None),
            answer => answer?.body,
        };
        let name = account.segments().last().map(|name| name.to_lowercase());
        let key = keys["keys"][0]["value"].as_str();
        Ok(name.zip(key).map(|(account, key)| BlobAuth::SharedKey { account, key: key.into() }))
    }
}

/// An answer about `path` that lacks something needed before any write.
pub(crate) fn unexpected(path: &ResourcePath, problem: &str) -> Error {
    Error::new(ErrorKind::Protocol(format!("{path} {problem}")), Outcome::Rejected)
}

/// Answers by resource id. Concurrent askers share one request, and errors are not kept.
struct Memo<T>(Mutex<HashMap<String, Arc<OnceCell<T>>>>);

impl<T: Clone> Memo<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    async fn get(&self, path: &ResourcePath, ask: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let cell = self.0.lock().entry(key(path)).or_default().clone();
        cell.get_or_try_init(|| ask).await.cloned()
    }

    fn forget(&self, path: &ResourcePath) {
        self.0.lock().remove(&key(path));
    }
}

fn key(path: &ResourcePath) -> String {
    path.to_string().to_lowercase()
}

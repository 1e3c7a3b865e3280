//! Reading, writing and removing one object.

pub(crate) mod access_policy;
mod arm;
pub(crate) mod blob;
mod describe;
pub(crate) mod static_website;

use async_trait::async_trait;
use purlin_arm::{Client, Error, Method, Outcome, Parameter, ResourcePath};
use purlin_azure_catalogue::{Method as Verb, Operation, Resource};
use purlin_model::Properties;
use serde_json::Value as Json;

pub(crate) use arm::{Arm, VaultItem, WebApp};

use crate::connection::{Connection, unexpected};
use crate::kind::Kind;
use crate::schema::address::Address;

const ACCOUNT: &str = "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}\
                       /providers/Microsoft.Storage/storageAccounts/{accountName}";
const VAULT: &str = "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}\
                     /providers/Microsoft.KeyVault/vaults/{vaultName}";

/// How the objects of a type are reached. They are exchanged as the JSON that the type's description maps.
#[async_trait]
pub(crate) trait Api: Sync {
    async fn get(&self, target: &Target<'_>) -> Result<Option<Json>, Error>;

    /// Creates or overwrites the object, and returns it as `get` would.
    async fn put(&self, target: &Target<'_>, write: Write<'_>) -> Result<Json, Error>;

    /// Removes the object. "Not found" may be passed on as an error.
    async fn delete(&self, target: &Target<'_>) -> Result<(), Error>;

    /// Refuses inputs that the description's types are too coarse to refuse.
    fn check(&self, _inputs: &Properties) -> purlin_model::Result<()> {
        Ok(())
    }

    /// Whether the type is a setting of its parent, which is there before any create.
    fn is_setting(&self, _resource: &Resource) -> bool {
        false
    }

    /// Whether deleting an object deletes those whose ids continue its own. Deleting a setting only resets it.
    fn holds_others(&self, resource: &Resource) -> bool {
        !self.is_setting(resource)
    }

    /// Whether `body` is what Azure answers for a name that nobody uses.
    fn is_vacant(&self, _resource: &Resource, _body: &Json) -> bool {
        false
    }

    /// Removes inputs that are never returned, if the outputs show that they no longer hold.
    fn drop_stale_inputs(&self, _inputs: &mut Properties, _before: &Properties, _now: &Properties) {}
}

/// The checked inputs of a write, and for an update the ones before them.
#[derive(Clone, Copy)]
pub(crate) struct Write<'a> {
    pub(crate) inputs: &'a Properties,
    pub(crate) prior: Option<&'a Properties>,
}

/// One object, and the way to it.
pub(crate) struct Target<'a> {
    pub(crate) kind: Kind,
    pub(crate) address: Address,
    pub(crate) connection: &'a Connection,
    pub(crate) client: Client,
}

impl Target<'_> {
    /// The object that holds the name, if one does.
    pub(crate) async fn occupant(&self) -> Result<Option<Json>, Error> {
        let Kind { resource, api } = self.kind;
        Ok(api.get(self).await?.filter(|body| !api.is_vacant(resource, body)))
    }

    /// Reads the object that was just written.
    async fn read_back(&self) -> Result<Json, Error> {
        let found = self.kind.api.get(self).await.map_err(after_writing)?;
        found.ok_or_else(|| after_writing(unexpected(&self.address.path, "is gone again")))
    }

    /// The value of one of the id's placeholders. It is empty, and so refused by the client, if there is no such one.
    fn parameter(&self, placeholder: &str) -> &str {
        self.address.parameters.get(placeholder).map_or("", String::as_str)
    }

    /// The path of an ancestor, whose template has the same placeholders.
    fn ancestor(&self, template: &str) -> Result<ResourcePath, Error> {
        ResourcePath::expand(template, |placeholder| Some(Parameter::Name(self.parameter(placeholder).to_owned())))
    }
}

pub(crate) fn method(operation: &Operation) -> Method {
    match operation.method {
        Verb::Get => Method::GET,
        Verb::Head => Method::HEAD,
        Verb::Put => Method::PUT,
        Verb::Patch => Method::PATCH,
        Verb::Post => Method::POST,
        Verb::Delete => Method::DELETE,
    }
}

/// For an error before the write was sent, whatever became of the request that failed.
fn before_writing(error: Error) -> Error {
    error.with_outcome(Outcome::Rejected)
}

/// For an error once the write has been accepted.
fn after_writing(error: Error) -> Error {
    error.with_outcome(Outcome::Unknown)
}

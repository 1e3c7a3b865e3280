//! Everything that a checkpoint says about a stack.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use purlin_model::{Cipher, Crypter, ResourceState, Result, Snapshot, Value};
use serde::{Deserialize, Serialize};

use crate::format::{self, Kept};

/// A stack's state. As it is read, and as it must be written, its secrets are sealed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    /// The resources and the pending operations.
    pub snapshot: Snapshot,
    /// Where the key to the secrets comes from.
    pub secrets_provider: Option<SecretsProvider>,
    /// What purlin records beyond what Pulumi does.
    pub meta: StackMeta,
    /// Who wrote this and when, unless the stack has never been written to.
    pub manifest: Option<Manifest>,
    pub(crate) kept: Kept,
}

/// The last write of a state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Manifest {
    /// When it was.
    pub time: Timestamp,
    /// The version of the program that made it.
    pub version: String,
}

/// How to get a stack's key, in the form that Pulumi stores.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecretsProvider {
    /// `passphrase`, `cloud` or `service`.
    #[serde(rename = "type")]
    pub kind: String,
    /// For a passphrase, `{salt}`. For a cloud key, `{url, encryptedkey}`.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub state: serde_json::Value,
}

/// A [`Crypter`] that can say what state should record about it.
pub trait Keyring: Crypter {
    /// `None` only while the stack has no key yet, which is never after [`Crypter::unlock`] has succeeded.
    fn provider(&self) -> Option<SecretsProvider>;
}

/// Purlin's own record of a stack. It travels with an export. Pulumi drops it when it writes, so a copy is kept.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StackMeta {
    /// Present for a sandbox stack, for all its life.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
    /// Which implementation serves each package.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub providers: BTreeMap<String, String>,
}

/// What a sandbox stack knows about the sandbox.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sandbox {
    /// For each part that the stack has used, a mark of the data that the part had then.
    pub parts: BTreeMap<String, String>,
}

impl State {
    /// The state of a stack that has nothing in it yet.
    pub fn new(secrets_provider: Option<SecretsProvider>, meta: StackMeta) -> Self {
        Self { secrets_provider, meta, ..Self::default() }
    }

    /// Whether this is a sandbox stack.
    pub fn is_sandbox(&self) -> bool {
        self.meta.sandbox.is_some()
    }

    /// Whether any value is a secret, sealed or not.
    pub fn has_secrets(&self) -> bool {
        entries(&self.snapshot).any(|resource| holds(resource, Value::is_secret))
    }

    /// Whether any secret is sealed.
    pub fn has_sealed_secrets(&self) -> bool {
        entries(&self.snapshot).any(|resource| holds(resource, is_sealed))
    }

    /// Whether any secret is in plain text, as in an export that showed them.
    pub fn has_open_secrets(&self) -> bool {
        entries(&self.snapshot).any(|resource| holds(resource, is_open))
    }

    /// The snapshot in plain text, in the same order. The key is asked for only if something is sealed.
    pub async fn unsealed(&self, crypter: &dyn Crypter) -> Result<Snapshot> {
        let mut snapshot = self.snapshot.clone();
        for resource in entries_mut(&mut snapshot) {
            recrypt(resource, crypter, is_sealed, Value::unseal).await?;
        }
        Ok(snapshot)
    }

    /// Seals the secrets that are in plain text, and records the key's provider. Any that are sealed already must
    /// have been sealed by this key.
    pub async fn seal(&mut self, key: &dyn Keyring) -> Result<()> {
        for resource in entries_mut(&mut self.snapshot) {
            seal(resource, key).await?;
        }
        self.secrets_provider = key.provider().or(self.secrets_provider.take());
        Ok(())
    }

    /// Moves every secret from the key that sealed it to `new`.
    pub async fn rekey(&mut self, old: &dyn Crypter, new: &dyn Keyring) -> Result<()> {
        self.snapshot = self.unsealed(old).await?;
        self.seal(new).await
    }

    /// The document of `stack export`, with the secrets sealed.
    pub fn export(&self) -> Result<String> {
        format::encode_export(self)
    }

    /// The document of `stack export --show-secrets`.
    pub async fn export_with_secrets(&self, crypter: &dyn Crypter) -> Result<String> {
        let mut snapshot = self.unsealed(crypter).await?;
        for resource in entries_mut(&mut snapshot).filter(|resource| holds(resource, is_open)) {
            Arc::make_mut(resource).values_mut().try_for_each(Value::expose)?;
        }
        Self { snapshot, ..self.clone() }.export()
    }

    /// Reads an export or a checkpoint, compressed or not. An export may hold secrets in plain text.
    pub fn import(document: &[u8]) -> Result<Self> {
        format::decode_any(document)
    }
}

/// Seals one entry's secrets. The key is asked for only if it has any.
pub(crate) async fn seal(resource: &mut Arc<ResourceState>, crypter: &dyn Crypter) -> Result<()> {
    recrypt(resource, crypter, is_open, Value::seal).await
}

async fn recrypt(
    resource: &mut Arc<ResourceState>,
    crypter: &dyn Crypter,
    needs_it: fn(&Value) -> bool,
    change: fn(&mut Value, &dyn Cipher) -> Result<()>,
) -> Result<()> {
    if holds(resource, needs_it) {
        let cipher = crypter.unlock().await?;
        let changed = Arc::make_mut(resource).values_mut().try_for_each(|value| change(value, cipher.as_ref()));
        changed.map_err(|error| error.on(&resource.urn))?;
    }
    Ok(())
}

fn holds(resource: &ResourceState, mut test: fn(&Value) -> bool) -> bool {
    resource.values().any(|value| value.any(&mut test))
}

fn is_sealed(value: &Value) -> bool {
    matches!(value, Value::Sealed(_))
}

fn is_open(value: &Value) -> bool {
    matches!(value, Value::Secret(_))
}

/// Every entry, those of pending operations included.
pub(crate) fn entries(snapshot: &Snapshot) -> impl Iterator<Item = &Arc<ResourceState>> {
    snapshot.resources.iter().chain(snapshot.pending.iter().map(|operation| &operation.resource))
}

/// [`entries`], to edit in place.
pub(crate) fn entries_mut(snapshot: &mut Snapshot) -> impl Iterator<Item = &mut Arc<ResourceState>> {
    snapshot.resources.iter_mut().chain(snapshot.pending.iter_mut().map(|operation| &mut operation.resource))
}

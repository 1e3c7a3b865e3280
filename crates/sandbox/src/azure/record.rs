//! One stored resource.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use ring::digest::{Digest, SHA512, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::id::Id;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Record {
    pub id: Id,
    pub created: Timestamp,
    /// Its keys, addresses and GUIDs derive from this, so they last as long as the resource and no longer.
    pub seed: String,
    /// What a GET returns, less the lists in `embeds`.
    pub body: Value,
    /// What only an action returns, and the simulator's own notes.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub private: Value,
    /// The lists under `properties` whose items are child resources.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub embeds: Vec<Embed>,
    /// The other resources that its body names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Id>,
}

/// How a parent's body shows its children.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Embed {
    /// Whole, in the list of this name, which is also their key in an id.
    Whole(String),
    /// A cluster's pools: each one's name and properties in one object.
    AgentPools,
}

impl Embed {
    /// The list's key in the parent's `properties`.
    pub(super) fn list(&self) -> &str {
        match self {
            Self::Whole(key) => key,
            Self::AgentPools => "agentPoolProfiles",
        }
    }
}

impl Record {
    pub(super) fn new(id: Id, now: Timestamp) -> Self {
        Self {
            body: json!({"id": id.as_str(), "name": id.name(), "type": id.resource_type()}),
            id,
            created: now,
            seed: uuid::Uuid::new_v4().simple().to_string(),
            private: Value::Null,
            embeds: Vec::new(),
            references: Vec::new(),
        }
    }

    fn derive(&self, purpose: &str) -> Digest {
        digest(&SHA512, format!("{}/{purpose}", self.seed).as_bytes())
    }

    fn bytes<const N: usize>(&self, purpose: &str) -> [u8; N] {
        let digest = self.derive(purpose);
        std::array::from_fn(|index| digest.as_ref()[index])
    }

    pub(super) fn guid(&self, purpose: &str) -> String {
        uuid::Builder::from_random_bytes(self.bytes(purpose)).into_uuid().to_string()
    }

    /// 64 bytes in base64, like a storage key.
    pub(super) fn key(&self, purpose: &str) -> String {
        STANDARD.encode(self.derive(purpose))
    }

    /// Eight hex digits, for host names.
    pub(super) fn label(&self, purpose: &str) -> String {
        hex::encode(self.bytes::<4>(purpose))
    }

    /// A stand-in for a public address, from a range that is set aside for tests and never routed.
    pub(super) fn public_address(&self) -> String {
        let [third, fourth] = self.bytes("address");
        format!("198.18.{third}.{}", fourth % 254 + 1)
    }
}

/// A stand-in for one of Azure's host names. It never resolves, since the real name may be a stranger's.
pub(super) fn host(name: impl AsRef<str>) -> String {
    format!("{}.invalid", name.as_ref().to_ascii_lowercase())
}

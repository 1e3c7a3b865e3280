use std::collections::BTreeMap;
use std::net::IpAddr;

use async_trait::async_trait;
use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use serde::Serialize;

use crate::Error;

/// Where a machine keeps its instance secret, for root alone to read.
pub(crate) const SECRET_FILE: &str = "/var/run/arvados-instance-secret";

/// A machine's tags.
pub type Tags = BTreeMap<String, String>;

/// The machines of one scheduler. Several processes may work on one set at once.
#[async_trait]
pub trait InstanceSet: Send + Sync {
    /// Makes a machine, and waits until the cloud has provisioned it.
    ///
    /// If this fails or is dropped, what it made is removed: at once if possible, else in the background.
    async fn create(&self, spec: &InstanceSpec) -> Result<Instance, Error>;

    /// Every machine of this set, and no other. A failure gives no list, never part of one.
    async fn list(&self) -> Result<Vec<Instance>, Error>;

    /// Replaces the caller's tags on a machine. The tags by which the set knows it stay.
    async fn set_tags(&self, name: &str, tags: &Tags) -> Result<(), Error>;

    /// Removes a machine and all that was made for it. It is no error if the machine is gone already.
    async fn destroy(&self, name: &str) -> Result<(), Error>;

    /// A machine's private address, if it has one yet.
    async fn address(&self, name: &str) -> Result<Option<IpAddr>, Error>;

    /// Ends the set's background work, after waiting for removals that are under way. Machines keep running.
    async fn stop(&self) -> Result<(), Error>;
}

/// The machine to make.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct InstanceSpec {
    /// The scheduler's name for this kind of machine.
    pub instance_type: String,
    /// The cloud's name for its size, such as `Standard_D2s_v3`.
    pub size: String,
    /// Whether it is a spot machine, which the cloud may take back.
    pub spot: bool,
    /// The URL of a VHD, the name of a managed image or of an image in the configured gallery, or an image's full id.
    pub image: String,
    /// The caller's tags.
    pub tags: Tags,
    /// The administrator's key, as a line of `authorized_keys`. Without one, only keys in the image work.
    pub public_key: Option<String>,
    /// Shell commands that run as root at first boot.
    pub init_command: String,
}

/// A machine.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Instance {
    /// Its name in the set, and its host name.
    pub name: String,
    /// The cloud's id for it.
    pub id: String,
    /// The scheduler's name for its kind.
    pub instance_type: String,
    /// The cloud's name for its size.
    pub size: String,
    /// Whether it is a spot machine.
    pub spot: bool,
    /// How far the cloud has got with it.
    pub state: State,
    /// Its private address.
    pub address: Option<IpAddr>,
    /// When its creation began.
    pub created_at: Option<Timestamp>,
    /// The caller's tags.
    pub tags: Tags,
    /// The SHA-256 of its instance secret, in hex. Only the machine itself has the secret.
    #[serde(skip)]
    pub secret_digest: String,
}

impl Instance {
    /// Whether a host that presents `secret` is this machine.
    pub fn has_secret(&self, secret: &str) -> bool {
        secret_digest(secret) == self.secret_digest
    }
}

pub(crate) fn secret_digest(secret: &str) -> String {
    hex::encode(digest(&SHA256, secret.as_bytes()))
}

/// How far the cloud has got with a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// Being provisioned.
    Creating,
    /// Provisioned. It may still be booting.
    Ready,
    /// The cloud's last operation on it failed.
    Failed,
    /// Being destroyed.
    Deleting,
}

impl State {
    /// The state in one lower-case word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Creating => "creating",
            Self::Ready => "ready",
            Self::Failed => "failed",
            Self::Deleting => "deleting",
        }
    }
}

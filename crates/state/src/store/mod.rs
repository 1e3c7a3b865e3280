//! Where bytes are kept: a flat space of keys, with writes that can depend on what is there.

mod local;
#[cfg(feature = "testing")]
mod memory;

use std::{error::Error, fmt};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;

pub use local::LocalStore;
#[cfg(feature = "testing")]
pub use memory::{Fault, MemoryStore};

/// A folder or a bucket. Keys are relative paths with `/` between their parts.
///
/// A write is atomic, and durable once it returns. After any error but [`StoreError::Conflict`], it may or may not
/// have happened.
#[async_trait]
pub trait Store: Send + Sync {
    /// Where a person would find `key`, free of credentials.
    fn locate(&self, key: &str) -> String;

    /// Reads an object, if it exists.
    async fn get(&self, key: &str) -> Result<Option<Object>, StoreError>;

    /// Writes an object, provided that `condition` holds.
    async fn put(&self, key: &str, bytes: Bytes, condition: Condition) -> Result<Version, StoreError>;

    /// Copies an object that exists, without downloading it.
    async fn copy(&self, from: &str, to: &str) -> Result<(), StoreError>;

    /// Removes objects. One that does not exist is no error.
    async fn delete(&self, keys: &[String]) -> Result<(), StoreError>;

    /// Lists the objects at any depth under `folder`, in the order of their keys.
    async fn list(&self, folder: &str) -> Result<Vec<Listed>, StoreError>;

    /// The store's way to extend an object in place, if it has one.
    fn appender(&self) -> Option<&dyn Append> {
        None
    }
}

/// Extends objects in place, which is cheaper than making new ones.
#[async_trait]
pub trait Append: Send + Sync {
    /// Durably adds `bytes` to the end of `key`. A crash may leave only the first of them.
    ///
    /// This is a [`StoreError::Conflict`] if `key` is gone, or if `fence` exists once the bytes are written. So
    /// whoever creates `fence` and then reads `key` sees every append that ever succeeds.
    async fn append(&self, key: &str, bytes: Bytes, fence: &str) -> Result<(), StoreError>;
}

/// A stored object.
#[derive(Debug, Clone)]
pub struct Object {
    /// Its content.
    pub bytes: Bytes,
    /// What [`Condition::Unchanged`] compares.
    pub version: Version,
    /// When it was written, by the store's clock.
    pub modified: Timestamp,
}

/// One line of a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    /// The whole key.
    pub key: String,
    /// The length of the content.
    pub size: u64,
    /// When it was written, by the store's clock.
    pub modified: Timestamp,
}

/// Identifies one content of an object. Only the store that gave it out knows what it means.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Version(pub String);

/// What must be true of a key for a write to it to happen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Condition {
    /// Nothing.
    Always,
    /// There is no such object.
    Absent,
    /// The object exists, at this version.
    Unchanged(Version),
}

impl Condition {
    fn holds_for(&self, current: Option<&Version>) -> bool {
        match self {
            Self::Always => true,
            Self::Absent => current.is_none(),
            Self::Unchanged(version) => current == Some(version),
        }
    }
}

/// Why a store did not do what was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The condition of a write did not hold.
    #[error("{0} was changed by another process")]
    Conflict(String),
    /// The store writes whether or not a condition holds, so no lock on it would exclude anyone.
    #[error("the server of {place} ignores the condition {header}, so two runs could overwrite each other's state")]
    IgnoresConditions {
        /// The store.
        place: String,
        /// The request header that it ignores.
        header: &'static str,
    },
    /// The store could not be reached, or refused.
    #[error("could not {action} {place}: {cause}")]
    Failed {
        /// What was tried: "read", "write".
        action: &'static str,
        /// The object, as [`Store::locate`] names it.
        place: String,
        /// What the system or the server said.
        cause: String,
    },
}

impl StoreError {
    /// A failure to `action` the object at `place`.
    pub fn failed(action: &'static str, place: impl fmt::Display, cause: &dyn Error) -> Self {
        let mut text = cause.to_string();
        for source in std::iter::successors(cause.source(), |error| (*error).source()).map(ToString::to_string) {
            if !text.contains(&source) {
                text = format!("{text}: {source}");
            }
        }
        Self::Failed { action, place: place.to_string(), cause: text }
    }
}
